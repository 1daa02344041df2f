import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { freeBytes } from '../bytes/free.js';
import type { ColumnType, SqlType } from '../sql/types.js';

/**
 * PostgreSQL in WebAssembly sorts slowly, but notices input that is already in order. It still sorts these tuples itself,
 * so an order that is only nearly right, as for integers beyond 2^53, costs time and nothing else.
 */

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

/** About what PostgreSQL sorts in memory at once, or more. */
const BATCH_BYTES = 32 * 2 ** 20;
const CHUNK_BYTES = 256 * 1024;
/** Ranking more texts than this would cost as much as it saves. */
const MAX_DISTINCT_TEXTS = 200_000;
const DIGIT_VALUES = 2 ** 16;

export function isPresortable({ type, isArray }: ColumnType): boolean {
  return !isArray && (type === 'varchar' || type in NUMBER_READERS);
}

/** FNV-1a. Two texts that share a hash are taken for equal. */
function hashOf(bytes: Buffer, start: number, end: number): number {
  let hash = 0x811c9dc5 | 0;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ bytes[at]!, 0x01000193);
  return hash;
}

/** One key's values, as numbers in the key's order. A text is numbered as it comes, and ranked at the end. */
class KeyColumn {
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
    this.#values[row] = length < 0 ? NaN : this.#read ? this.#read(view, at) : this.#numberOf(bytes, at, at + length);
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
    const hash = hashOf(bytes, start, end);
    const known = this.#numbersByHash.get(hash);
    if (known !== undefined) return known;
    this.#numbersByHash.set(hash, this.#texts.length);
    return this.#texts.push(bytes.toString('latin1', start, end)) - 1;
  }
}

/** One stable pass of a radix sort. Returns false, having written nothing, if all have the same digit. */
function sortByDigit(digits: Uint16Array, place: number, from: Uint32Array, to: Uint32Array): boolean {
  const next = new Uint32Array(DIGIT_VALUES + 1);
  // Read out of order, these stay in the processor's cache.
  const own = new Uint16Array(from.length);
  for (let row = 0; row < own.length; row++) next[(own[row] = digits[4 * row + place]!) + 1]!++;
  if (next[own[0]! + 1] === from.length) return false;
  for (let digit = 1; digit < DIGIT_VALUES; digit++) next[digit]! += next[digit - 1]!;
  for (let i = 0; i < from.length; i++) to[next[own[from[i]!]!]!++] = from[i]!;
  return true;
}

class Batch {
  readonly #bytes: Buffer;
  readonly #starts: Uint32Array;
  readonly #columns: KeyColumn[];
  readonly #byPosition: (KeyColumn | undefined)[] = [];
  #rows = 0;

  constructor(keys: readonly PresortKey[], capacity: number) {
    // Memory that is never written costs nothing.
    const maxRows = Math.ceil(capacity / (2 + 4 * keys.length));
    this.#bytes = Buffer.allocUnsafeSlow(capacity);
    this.#starts = new Uint32Array(maxRows + 1);
    this.#columns = keys.map((key) => (this.#byPosition[key.position] = new KeyColumn(key, maxRows)));
  }

  get isTooVaried(): boolean {
    return this.#columns.some((column) => column.isTooVaried);
  }

  /** Returns false if there is no room. */
  add(chunk: Buffer): boolean {
    const bytes = this.#bytes;
    let at = this.#starts[this.#rows]!;
    const end = at + chunk.length;
    if (end > bytes.length) return false;
    chunk.copy(bytes, at);
    const view = new DataView(bytes.buffer);
    while (at < end) {
      const fields = view.getInt16(at);
      at += 2;
      for (let position = 0; position < fields; position++) {
        const length = view.getInt32(at);
        this.#byPosition[position]?.set(this.#rows, bytes, view, at + 4, length);
        at += 4 + Math.max(length, 0);
      }
      this.#starts[++this.#rows] = at;
    }
    return true;
  }

  async *sorted(): AsyncGenerator<Buffer> {
    if (this.#rows === 0) return;
    let [order, spare] = [new Uint32Array(this.#rows), new Uint32Array(this.#rows)];
    for (let row = 0; row < order.length; row++) order[row] = row;
    for (const column of this.#columns.toReversed()) {
      const digits = column.digits(this.#rows);
      for (let place = 0; place < 4; place++) {
        if (sortByDigit(digits, place, order, spare)) [order, spare] = [spare, order];
        await yieldToOthers();
      }
      freeBytes(digits);
    }
    const cuts = this.#place(order, spare);
    const sorted = this.#scatter(spare);
    freeBytes(this.#bytes);
    for (let i = 1; i < cuts.length; i++) yield Buffer.copyBytesFrom(sorted, cuts[i - 1], cuts[i]! - cuts[i - 1]!);
    freeBytes(sorted);
  }

  /** Notes where each row belongs, and returns the bounds of the chunks. */
  #place(order: Uint32Array, places: Uint32Array): number[] {
    const starts = this.#starts;
    const cuts = [0];
    for (let i = 0, at = 0, cut = 0; i < order.length; i++) {
      const row = order[i]!;
      places[row] = at;
      at += starts[row + 1]! - starts[row]!;
      if (at - cut >= CHUNK_BYTES || i === order.length - 1) cuts.push((cut = at));
    }
    return cuts;
  }

  /** Writing out of order is much faster than reading so. Tuples are too short to be worth a call into Node each. */
  #scatter(places: Uint32Array): Buffer {
    const starts = this.#starts;
    const sorted = Buffer.allocUnsafeSlow(starts[this.#rows]!);
    const [source, target] = [new DataView(this.#bytes.buffer), new DataView(sorted.buffer)];
    for (let row = 0, from = 0; row < places.length; row++) {
      let to = places[row]!;
      const end = starts[row + 1]!;
      for (; from + 4 <= end; from += 4, to += 4) target.setInt32(to, source.getInt32(from, true), true);
      while (from < end) target.setUint8(to++, source.getUint8(from++));
    }
    return sorted;
  }
}

/** The same tuples of binary COPY, in long sorted runs. No two keys have the same position. */
export async function* presorted(
  chunks: AsyncIterable<Buffer>,
  keys: readonly PresortKey[],
  batchBytes = BATCH_BYTES,
): AsyncGenerator<Buffer> {
  let batch: Batch | undefined = new Batch(keys, batchBytes);
  for await (const chunk of chunks) {
    if (batch && (batch.isTooVaried || !batch.add(chunk))) {
      yield* batch.sorted();
      batch = batch.isTooVaried ? undefined : new Batch(keys, Math.max(batchBytes, chunk.length));
      batch?.add(chunk);
    }
    if (!batch) yield chunk;
  }
  if (batch) yield* batch.sorted();
}
