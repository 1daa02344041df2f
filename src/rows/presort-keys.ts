import type { ColumnType, SqlType } from '../sql/types.js';
import { isSpelled } from './ascii.js';

export interface PresortKey {
  /** The field's place in the tuple. */
  readonly position: number;
  readonly type: SqlType;
  readonly isDescending: boolean;
  readonly nullsFirst: boolean;
}

type NumberReader = (view: DataView, at: number) => number;

const readInt64: NumberReader = (view, at) => view.getInt32(at) * 2 ** 32 + view.getUint32(at + 4);
const NUMBER_READERS: Partial<Record<SqlType, NumberReader>> = {
  bool: (view, at) => view.getUint8(at),
  int2: (view, at) => view.getInt16(at),
  int4: (view, at) => view.getInt32(at),
  int8: readInt64,
  timestamptz: readInt64,
  float8: (view, at) => view.getFloat64(at),
};

/** Ranking more texts than this would cost as much as it saves. */
const MAX_DISTINCT_TEXTS = 200_000;

export function isPresortable({ type, isArray }: ColumnType): boolean {
  return !isArray && (type === 'varchar' || type in NUMBER_READERS);
}

/** FNV-1a. */
function hashOf(bytes: Buffer, start: number, end: number): number {
  let hash = 0x811c9dc5 | 0;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ bytes[at]!, 0x01000193);
  return hash;
}

/** One key's values, as numbers in the key's order. A text is numbered as it comes, and ranked at the end. */
export class KeyColumn {
  /** Whether the numbers order the values as PostgreSQL does, and only the same bytes make equal ones. */
  isExact = true;
  readonly #values: Float64Array<ArrayBuffer>;
  readonly #numbersByHash = new Map<number, number>();
  /** Read as Latin-1, they compare as their bytes do. */
  readonly #texts: string[] = [];
  readonly #read: NumberReader | undefined;

  constructor(
    private readonly key: PresortKey,
    maxRows: number,
  ) {
    this.#read = NUMBER_READERS[key.type];
    this.#values = new Float64Array(maxRows);
  }

  get isTooVaried(): boolean {
    return this.#texts.length > MAX_DISTINCT_TEXTS;
  }

  set(row: number, bytes: Buffer, view: DataView, at: number, length: number): void {
    const value = length < 0 ? NaN : this.#read ? this.#read(view, at) : this.#numberOf(bytes, at, at + length);
    if (length >= 0 && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER && !Object.is(value, -0))) this.isExact = false;
    this.#values[row] = value;
  }

  /** Four 16-bit digits for each tuple, the least significant first. It uses the values up. */
  digits(rows: number): Uint16Array {
    const { isDescending, nullsFirst } = this.key;
    const texts = this.#texts;
    const ranks = new Uint32Array(texts.length);
    [...texts.keys()]
      .sort((a, b) => (texts[a]! < texts[b]! ? -1 : 1))
      .forEach((number, rank) => (ranks[number] = rank));
    const values = this.#values;
    const words = new Int32Array(values.buffer);
    for (let row = 0; row < rows; row++) {
      const value = values[row]!;
      if (Number.isNaN(value)) values[row] = nullsFirst ? -Infinity : Infinity;
      else values[row] = (this.#read ? value : ranks[value]!) * (isDescending ? -1 : 1) + 0;
      // With these bits flipped, doubles are in the order of unsigned integers.
      const sign = words[2 * row + 1]! >> 31;
      words[2 * row]! ^= sign;
      words[2 * row + 1]! ^= sign | (1 << 31);
    }
    return new Uint16Array(values.buffer, 0, 4 * rows);
  }

  #numberOf(bytes: Buffer, start: number, end: number): number {
    let hash = hashOf(bytes, start, end);
    for (let known; (known = this.#numbersByHash.get(hash)) !== undefined; hash++)
      if (isSpelled(this.#texts[known]!, bytes, start, end)) return known;
    this.#numbersByHash.set(hash, this.#texts.length);
    return this.#texts.push(bytes.toString('latin1', start, end)) - 1;
  }
}
