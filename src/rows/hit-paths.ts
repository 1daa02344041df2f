/** What the walker saw of a value's spelling. `digits` is a number without sign, point or exponent. */
export const Form = { plainString: 0, escapedString: 1, digits: 2, otherLiteral: 3 } as const;

/** The strings, numbers and booleans that the current hit holds at one path, with arrays flattened. */
export class Scalars {
  count = 0;
  /** The first value, or the one that was selected since. A string includes its quotes. */
  start = 0;
  end = 0;
  form = 0;
  /** All values, three numbers each, if there are several. */
  private readonly all: number[] = [];

  add(start: number, end: number, form: number): void {
    if (this.count++ > 0) return this.addAnother(start, end, form);
    this.start = start;
    this.end = end;
    this.form = form;
  }

  private addAnother(start: number, end: number, form: number): void {
    if (this.count === 2) this.store(0, this.start, this.end, this.form);
    this.store(3 * (this.count - 1), start, end, form);
  }

  private store(at: number, start: number, end: number, form: number): void {
    this.all[at] = start;
    this.all[at + 1] = end;
    this.all[at + 2] = form;
  }

  select(index: number): void {
    this.start = this.all[3 * index]!;
    this.end = this.all[3 * index + 1]!;
    this.form = this.all[3 * index + 2]!;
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

/** One spelling of a member's name, from the end of the value before it to the start of its own, and where it leads. */
export class Key {
  /** The key that came next last time. Documents mostly repeat their order, so it is tried first. */
  next: Key | undefined = undefined;
  readonly length: number = 0;
  /** The spelling in 32-bit words, which may overlap. Most keys need only these three, which are quickest to reach. */
  private readonly firstWord: number = 0;
  private readonly middleWord: number = 0;
  private readonly lastWord: number = 0;
  private readonly words: number[] = [];
  readonly scalars: Scalars | undefined;
  readonly needsFragments: boolean;

  constructor(
    spelling: Buffer,
    readonly target: PathNode | undefined,
    /** The JSON fields that a dotted key passes through. */
    readonly crossings: readonly { readonly fragments: Fragment[]; readonly member: string }[],
  ) {
    this.length = spelling.length;
    this.firstWord = spelling.readInt32LE(0);
    this.middleWord = spelling.readInt32LE((spelling.length >> 1) - 2);
    this.lastWord = spelling.readInt32LE(spelling.length - 4);
    for (let at = 4; at < spelling.length - 4; at += 4) this.words.push(spelling.readInt32LE(at));
    this.scalars = target?.scalars;
    this.needsFragments = crossings.length > 0 || target?.fragments !== undefined;
  }

  /** The view must reach to the key's end. */
  isAt(view: DataView, at: number): boolean {
    const { length } = this;
    if (view.getInt32(at, true) !== this.firstWord || view.getInt32(at + length - 4, true) !== this.lastWord)
      return false;
    if (length <= 12) return view.getInt32(at + (length >> 1) - 2, true) === this.middleWord;
    const { words } = this;
    for (let i = 0; i < words.length; i++) if (view.getInt32(at + 4 + 4 * i, true) !== words[i]) return false;
    return true;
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
  readonly opening = new Key(Buffer.alloc(4), undefined, []);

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
    const key = new Key(spelling, node, crossings);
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
