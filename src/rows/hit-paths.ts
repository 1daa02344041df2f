import { toWords } from './json-scanner.js';

/** The strings, numbers and booleans that the current hit holds at one path, with arrays flattened. */
export class Scalars {
  count = 0;
  /** Three numbers a value: its start, its end, and 1 if it is a string that needs decoding. */
  readonly spans: number[] = [];

  add(start: number, end: number, needsDecoding: boolean): void {
    const at = 3 * this.count++;
    this.spans[at] = start;
    this.spans[at + 1] = end;
    this.spans[at + 2] = needsDecoding ? 1 : 0;
  }
}

/** A whole JSON value that the current hit holds at one path. */
export interface Fragment {
  readonly start: number;
  readonly end: number;
  /** Has no escapes, comments or broken characters. */
  readonly isClean: boolean;
  /** What is left of a dotted key that goes past the path: `size` for `attrs.size` at `attrs`. */
  readonly member: string | undefined;
  /** Tells apart the elements of the arrays above the path. */
  readonly element: number;
}

/** One spelling of a member's name, from its quote to its colon, and where it leads. */
export class Key {
  /** The key that came next last time. Documents mostly repeat their order, so it is tried first. */
  next: Key | undefined = undefined;
  readonly words: Int32Array;
  readonly length: number;

  constructor(
    spelling: Buffer,
    readonly target: PathNode | undefined,
    /** The JSON fields that a dotted key passes through. */
    readonly crossings: readonly { readonly fragments: Fragment[]; readonly member: string }[] | undefined,
  ) {
    this.words = toWords(spelling);
    this.length = spelling.length;
  }
}

/** Documents whose keys are data would otherwise fill memory. */
const MAX_KEYS = 4096;

/** A place in a hit that some column reads, or that leads to one. */
export class PathNode {
  scalars: Scalars | undefined = undefined;
  fragments: Fragment[] | undefined = undefined;
  readonly children = new Map<string, PathNode>();
  hasChildren = false;
  /** The keys met in objects here, by a hash of their spelling. */
  readonly keys = new Map<number, Key>();
  /** Stands before an object's first key. */
  readonly opening = new Key(Buffer.alloc(0), undefined, undefined);

  descend([name, ...rest]: readonly string[]): PathNode {
    if (name === undefined) return this;
    // The caller is about to change what lies below, and with it where the keys lead.
    this.forgetKeys();
    this.hasChildren = true;
    const child = this.children.get(name) ?? new PathNode();
    this.children.set(name, child);
    return child.descend(rest);
  }

  private forgetKeys(): void {
    this.keys.clear();
    this.opening.next = undefined;
  }

  learnKey(hash: number, spelling: Buffer, name: string): Key {
    const names = splitPath(name);
    const crossings = [];
    let node = this.children.get(names[0]!);
    for (let i = 1; node && i < names.length; i++) {
      if (node.fragments) crossings.push({ fragments: node.fragments, member: names.slice(i).join('.') });
      node = node.children.get(names[i]!);
    }
    const key = new Key(spelling, node, crossings.length > 0 ? crossings : undefined);
    if (this.keys.size >= MAX_KEYS) this.forgetKeys();
    this.keys.set(hash, key);
    return key;
  }
}

/** As the cluster splits a name, which drops dots at its end. */
export function splitPath(path: string): string[] {
  const names = path.split('.');
  while (names.length > 1 && names.at(-1) === '') names.pop();
  return names;
}
