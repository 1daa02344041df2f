import { Char } from './ascii.js';
import { type Fragment, type Key, PathNode, Scalars } from './hit-paths.js';
import { decodeString, JsonScanner } from './json-scanner.js';

const NO_BYTES = Buffer.alloc(0);
/** What the cluster writes after a `_source`. */
const AFTER_SOURCE = /,"(?:fields|sort|_ignored|ignored_field_values|matched_queries)":[[{]|\},\{"_\w+":|\}\]\}[,}]/;

/** Goes through a reply's hits, and notes where each holds values at the paths that were asked for. */
export class HitWalker extends JsonScanner {
  private readonly root = new PathNode();
  private readonly source = this.root.descend(['_source']);
  private readonly allScalars: Scalars[] = [];
  private readonly allFragments: Fragment[][] = [];
  private hitStart = 0;
  private element = 0;

  /** A path starts at the hit, as in `['_source', 'host', 'name']`. The result is filled anew for each hit. */
  scalarsAt(path: readonly string[]): Scalars {
    const node = this.root.descend(path);
    if (!node.scalars) this.allScalars.push((node.scalars = new Scalars()));
    return node.scalars;
  }

  fragmentsAt(path: readonly string[]): readonly Fragment[] {
    const node = this.root.descend(path);
    if (!node.fragments) this.allFragments.push((node.fragments = []));
    return node.fragments;
  }

  /** Calls `visit` after each hit of the array at `hitsStart`, and returns how many there were. */
  walk(reply: Buffer, hitsStart: number, visit: () => void): number {
    this.load(reply);
    try {
      return this.walkHits(hitsStart, visit);
    } finally {
      this.load(NO_BYTES);
    }
  }

  /** Reads the current hit once more, for paths that were added since. */
  walkHit(): number {
    const { allScalars, allFragments } = this;
    for (let i = 0; i < allScalars.length; i++) allScalars[i]!.count = 0;
    for (let i = 0; i < allFragments.length; i++) allFragments[i]!.length = 0;
    if (this.bytes[this.hitStart] !== Char.openBrace) this.fail(this.hitStart);
    return this.walkObject(this.root, this.hitStart);
  }

  private walkHits(at: number, visit: () => void): number {
    const { bytes } = this;
    if (bytes[at] !== Char.openBracket) this.fail(at);
    at = this.skipSpace(at + 1);
    if (bytes[at] === Char.closeBracket) return 0;
    for (let count = 1; ; count++) {
      this.hitStart = at;
      at = this.skipSpace(this.walkHit());
      visit();
      if (bytes[at] === Char.closeBracket) return count;
      if (bytes[at] !== Char.comma) this.fail(at);
      at = this.skipSpace(at + 1);
    }
  }

  /** Recurses only as deep as the paths go. */
  private walkObject(node: PathNode, at: number): number {
    const { bytes } = this;
    at = this.skipSpace(at + 1);
    if (bytes[at] === Char.closeBrace) return at + 1;
    for (let previous = node.opening; ;) {
      let key = previous.next;
      if (key === undefined || !this.matches(key.words, key.length, at)) key = previous.next = this.findKey(node, at);
      previous = key;
      const start = this.skipSpace(at + key.length);
      const { target } = key;
      const { irregularities } = this;
      at = target === undefined ? this.skipValue(start) : this.walkValue(target, start);
      if (key.crossings !== undefined || target?.fragments !== undefined) {
        this.addFragments(key, start, at, irregularities === this.irregularities);
      }
      if (bytes[at] !== Char.comma) {
        at = target === this.source ? this.skipAfterSource(at) : this.skipSpace(at);
        if (bytes[at] === Char.closeBrace) return at + 1;
        if (bytes[at] !== Char.comma) this.fail(at);
      }
      at = this.skipSpace(at + 1);
    }
  }

  private walkValue(node: PathNode, start: number): number {
    const byte = this.bytes[start];
    if (byte === Char.openBracket) return this.walkArray(node, start);
    if (byte === Char.openBrace) return node.hasChildren ? this.walkObject(node, start) : this.skipValue(start);
    const { irregularities } = this;
    const end = byte === Char.quote ? this.skipString(start) : this.skipLiteral(start);
    if (byte !== Char.n) node.scalars?.add(start, end, irregularities !== this.irregularities);
    return end;
  }

  /** Inner arrays are flattened, so a count of the open ones is all the stack there is. */
  private walkArray(node: PathNode, at: number): number {
    const { bytes, element } = this;
    for (let depth = 0; ; at = this.skipSpace(at + 1)) {
      let isEmpty = false;
      while (bytes[at] === Char.openBracket) {
        depth++;
        at = this.skipSpace(at + 1);
        isEmpty = bytes[at] === Char.closeBracket;
      }
      this.element = at;
      if (!isEmpty) at = this.skipSpace(this.walkValue(node, at));
      this.element = element;
      for (; bytes[at] === Char.closeBracket; at = this.skipSpace(at + 1)) if (--depth === 0) return at + 1;
      if (bytes[at] !== Char.comma) this.fail(at);
    }
  }

  private findKey(node: PathNode, start: number): Key {
    const { bytes } = this;
    const end = this.skipKey(start);
    let hash = 0;
    for (let at = start; at < end; at++) hash = (Math.imul(hash, 31) + bytes[at]!) & 0x3fffffff;
    const known = node.keys.get(hash);
    if (known && this.matches(known.words, known.length, start)) return known;
    return node.learnKey(hash, bytes.subarray(start, end), decodeString(bytes, start, this.skipString(start)));
  }

  private addFragments({ target, crossings = [] }: Key, start: number, end: number, isClean: boolean): void {
    const { element } = this;
    // A predicted key is not scanned, so what is odd in the keys of a value that was walked goes uncounted.
    if (target?.hasChildren) isClean &&= this.isClean(start);
    target?.fragments?.push({ start, end, isClean, member: undefined, element });
    for (const { fragments, member } of crossings) fragments.push({ start, end, isClean, member, element });
  }

  private isClean(start: number): boolean {
    const { irregularities } = this;
    this.skipValue(start);
    return irregularities === this.irregularities;
  }

  /** A source can end in a `//` comment with no line break, and the cluster carries on in the same line. */
  private skipAfterSource(at: number): number {
    const { bytes } = this;
    for (at = this.skipBlanks(at); bytes[at] === Char.slash; at = this.skipBlanks(at)) {
      const end = this.skipComment(at);
      const rest = bytes[at + 1] === Char.slash ? bytes.toString('latin1', at, end).search(AFTER_SOURCE) : -1;
      at = rest < 0 ? end : at + rest;
    }
    return at;
  }
}
