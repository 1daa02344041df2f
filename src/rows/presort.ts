import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { freeBytes } from '../bytes/free.js';
import { KeyColumn, type PresortKey } from './presort-keys.js';

/**
 * PostgreSQL in WebAssembly sorts slowly, but notices input that is already in order. As it still sorts these tuples
 * itself, an order that is only nearly right, as for integers beyond 2^53, costs time and nothing else.
 */

export interface SortedTuples {
  readonly bytes: Buffer;
  /** Of each tuple, and then the end of the last. */
  readonly starts: Uint32Array;
}

/** More than PostgreSQL sorts in memory at once. */
const BATCH_BYTES = 64 * 2 ** 20;
export const CHUNK_BYTES = 256 * 1024;
const DIGIT_VALUES = 2 ** 16;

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

  get isExact(): boolean {
    return this.#columns.every((column) => column.isExact);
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

  async sort(): Promise<SortedTuples> {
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
    const starts = this.#place(order, spare);
    const bytes = this.#scatter(spare);
    freeBytes(this.#bytes);
    return { bytes, starts };
  }

  /** Notes where each row belongs, and returns those places in order. */
  #place(order: Uint32Array, places: Uint32Array): Uint32Array {
    const starts = this.#starts;
    const sorted = new Uint32Array(order.length + 1);
    for (let i = 0, at = 0; i < order.length; i++) {
      const row = order[i]!;
      places[row] = at;
      sorted[i + 1] = at += starts[row + 1]! - starts[row]!;
    }
    return sorted;
  }

  /** Writing out of order is much faster than reading so. */
  #scatter(places: Uint32Array): Buffer {
    const starts = this.#starts;
    const sorted = Buffer.allocUnsafeSlow(starts[this.#rows]!);
    const [source, target] = [new DataView(this.#bytes.buffer), new DataView(sorted.buffer)];
    for (let row = 0; row < places.length; row++)
      copyWords(source, starts[row]!, starts[row + 1]!, target, places[row]!);
    return sorted;
  }
}

/** Tuples are too short to be worth a call into Node each. */
export function copyWords(source: DataView, from: number, end: number, target: DataView, to: number): void {
  for (; from + 4 <= end; from += 4, to += 4) target.setInt32(to, source.getInt32(from, true), true);
  while (from < end) target.setUint8(to++, source.getUint8(from++));
}

function* chunksOf({ bytes }: SortedTuples): Generator<Buffer> {
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES) yield Buffer.copyBytesFrom(bytes, at, CHUNK_BYTES);
  freeBytes(bytes);
}

export interface Run {
  readonly chunks: Iterable<Buffer>;
  /** The same tuples, if they are all that there are, and in PostgreSQL's very order. */
  readonly whole?: SortedTuples;
}

/** The same tuples of binary COPY, in long sorted runs. No two keys have the same position. */
export async function* sortedRuns(
  chunks: AsyncIterable<Buffer>,
  keys: readonly PresortKey[],
  batchBytes = BATCH_BYTES,
): AsyncGenerator<Run, undefined> {
  let batch: Batch | undefined = new Batch(keys, batchBytes);
  let isFirst = true;
  for await (const chunk of chunks) {
    if (batch && (batch.isTooVaried || !batch.add(chunk))) {
      yield { chunks: chunksOf(await batch.sort()) };
      isFirst = false;
      batch = batch.isTooVaried ? undefined : new Batch(keys, Math.max(batchBytes, chunk.length));
      batch?.add(chunk);
    }
    if (!batch) yield { chunks: [chunk] };
  }
  if (!batch) return;
  const sorted = await batch.sort();
  yield { chunks: chunksOf(sorted), whole: isFirst && batch.isExact ? sorted : undefined };
}
