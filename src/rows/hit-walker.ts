import { Char } from './ascii.js';
import { Form, type Fragment, type Key, PathNode, Scalars } from './hit-paths.js';
import { decodeString, findStringStop, JsonScanner } from './json-scanner.js';

const { quote, comma, dot, zero, nine, e, n, openBrace, closeBrace, openBracket, closeBracket } = Char;
const { plainString, escapedString, digits, otherLiteral } = Form;

const MAX_SKIPPED_KEYS = 4;
const NO_BYTES = Buffer.alloc(0);
/** What the cluster writes after a `_source`. */
const AFTER_SOURCE =
  /,"(?:fields|highlight|sort|_ignored|ignored_field_values|matched_queries)":[[{]|\},\{"_\w+":|\}\]\}[,}]/;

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
    if (this.bytes[this.hitStart] !== openBrace) this.fail(this.hitStart);
    return this.walkObject(this.root, this.hitStart);
  }

  private walkHits(at: number, visit: () => void): number {
    const { bytes } = this;
    if (bytes[at] !== openBracket) this.fail(at);
    at = this.skipSpace(at + 1);
    if (bytes[at] === closeBracket) return 0;
    for (let count = 1; ; count++) {
      this.hitStart = at;
      at = this.skipSpace(this.walkHit());
      visit();
      if (bytes[at] === closeBracket) return count;
      if (bytes[at] !== comma) this.fail(at);
      at = this.skipSpace(at + 1);
    }
  }

  /** Recurses only as deep as the paths go. */
  private walkObject(node: PathNode, at: number): number {
    const { bytes, view } = this;
    const limit = this.lastWord + 4;
    let previous = node.opening;
    do {
      let key = previous.next;
      if (key === undefined || at + key.length > limit || !key.isAt(view, at)) {
        const isFirst = previous === node.opening;
        const after = isFirst ? this.skipSpace(at + 1) : this.skipAfter(previous, at);
        if (bytes[after] === closeBrace) return after + 1;
        if (!isFirst && bytes[after] !== comma) this.fail(after);
        if (!isFirst) at = after;
        key = this.keyAfter(key, at) ?? (previous.next = this.findKey(node, at));
      }
      previous = key;
      at += key.length;
      at = key.needsFragments ? this.walkFragment(key, at) : this.walkValue(key.target, key.scalars, at);
    } while (bytes[at] !== closeBrace);
    return at + 1;
  }

  private walkValue(node: PathNode | undefined, scalars: Scalars | undefined, start: number): number {
    const { bytes } = this;
    let byte = bytes[start]!;
    let end = start;
    let form: number;
    if (byte === quote) {
      end = findStringStop(this.view, start + 1, this.lastWord);
      form = bytes[end] === quote && this.isValidUtf8 ? plainString : escapedString;
      end = form === plainString ? end + 1 : this.skipRestOfString(end);
    } else if (byte >= zero && byte <= nine) {
      if (byte === zero) byte = bytes[++end]!;
      else while (byte >= zero && byte <= nine) byte = bytes[++end]!;
      form = byte === dot || (byte | 0x20) === e ? otherLiteral : digits;
      if (form === otherLiteral) end = this.skipFractionAndExponent(end);
    } else return this.walkOther(node, start);
    if (scalars !== undefined) scalars.add(start, end, form);
    return end;
  }

  private walkOther(node: PathNode | undefined, at: number): number {
    const byte = this.bytes[at];
    if (byte === openBracket) return node ? this.walkArray(node, at) : this.skipValue(at);
    if (byte === openBrace) return node?.hasChildren ? this.walkObject(node, at) : this.skipValue(at);
    // A predicted key may be followed by more space than last time.
    const start = this.skipSpace(at);
    if (start > at) return this.walkValue(node, node?.scalars, start);
    const end = this.skipLiteral(start);
    if (byte !== n) node?.scalars?.add(start, end, otherLiteral);
    return end;
  }

  /** Inner arrays are flattened, so a count of the open ones is all the stack there is. */
  private walkArray(node: PathNode, at: number): number {
    const { bytes, element } = this;
    for (let depth = 0; ; at = this.skipSpace(at + 1)) {
      let isEmpty = false;
      while (bytes[at] === openBracket) {
        depth++;
        at = this.skipSpace(at + 1);
        isEmpty = bytes[at] === closeBracket;
      }
      this.element = at;
      if (!isEmpty) at = this.skipSpace(this.walkValue(node, node.scalars, at));
      this.element = element;
      for (; bytes[at] === closeBracket; at = this.skipSpace(at + 1)) if (--depth === 0) return at + 1;
      if (bytes[at] !== comma) this.fail(at);
    }
  }

  /** A document that lacks the expected field mostly goes on with one of those that follow it. */
  private keyAfter(expected: Key | undefined, at: number): Key | undefined {
    let key = expected?.next;
    for (let tries = 0; key !== undefined && tries < MAX_SKIPPED_KEYS; tries++, key = key.next)
      if (at + key.length <= this.lastWord + 4 && key.isAt(this.view, at)) return key;
    return undefined;
  }

  /** `start` is the brace or comma before the key. */
  private findKey(node: PathNode, start: number): Key {
    const { bytes } = this;
    const nameStart = this.skipSpace(start + 1);
    const end = this.skipBlanks(this.skipKey(nameStart));
    let hash = 0;
    for (let at = start; at < end; at++) hash = (Math.imul(hash, 31) + bytes[at]!) & 0x3fffffff;
    const known = node.keys.get(hash);
    if (known?.length === end - start && known.isAt(this.view, start)) return known;
    return node.learnKey(hash, bytes.subarray(start, end), decodeString(bytes, nameStart, this.skipString(nameStart)));
  }

  private walkFragment({ target, scalars, crossings }: Key, at: number): number {
    const start = this.skipSpace(at);
    const { element, irregularities } = this;
    const end = this.skipValue(start);
    const isClean = irregularities === this.irregularities;
    target?.fragments?.push({ start, end, isClean, member: undefined, element });
    for (const { fragments, member } of crossings) fragments.push({ start, end, isClean, member, element });
    if (scalars || target?.hasChildren) this.walkValue(target, scalars, start);
    return end;
  }

  /** A source can end in a `//` comment with no line break, and the cluster carries on in the same line. */
  private skipAfter({ target }: Key, at: number): number {
    if (target !== this.source) return this.skipSpace(at);
    const { bytes } = this;
    for (at = this.skipBlanks(at); bytes[at] === Char.slash; at = this.skipBlanks(at)) {
      const end = this.skipComment(at);
      const rest = bytes[at + 1] === Char.slash ? bytes.toString('latin1', at, end).search(AFTER_SOURCE) : -1;
      at = rest < 0 ? end : at + rest;
    }
    return at;
  }
}
