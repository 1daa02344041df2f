import { freeBytes } from '../bytes/free.js';
import { output } from './output.js';
import { CHUNK_BYTES, copyWords, sortedRuns, type SortedTuples } from './presort.js';
import type { PresortKey } from './presort-keys.js';

/**
 * Window functions whose value is a row's place in the order, or a field of a row nearby. They need no arithmetic of
 * PostgreSQL's, and spare it a second sort.
 */

export const RANKINGS = ['row_number', 'rank', 'dense_rank'] as const;

export type WindowColumn =
  | { readonly kind: (typeof RANKINGS)[number] }
  /** The field at `position` of the row that is `offset` further on. */
  | { readonly kind: 'neighbour'; readonly position: number; readonly offset: number };

export interface Window {
  /** Those of PARTITION BY come first. */
  readonly keys: readonly PresortKey[];
  readonly partitionKeys: number;
  readonly columns: readonly WindowColumn[];
}

/** Walks the tuples in order, and writes each with the window's columns after its own. */
class WindowWriter {
  readonly #view: DataView;
  readonly #starts: Uint32Array;
  readonly #partition: number[];
  readonly #order: number[];
  readonly #columns: readonly WindowColumn[];
  #row = 0;
  #partitionStart = 0;
  #partitionEnd = 0;
  #rank = 0;
  #denseRank = 0;

  constructor({ bytes, starts }: SortedTuples, { keys, partitionKeys, columns }: Window) {
    const positions = keys.map(({ position }) => position);
    this.#view = new DataView(bytes.buffer);
    this.#starts = starts;
    this.#partition = positions.slice(0, partitionKeys);
    this.#order = columns.some(({ kind }) => kind.endsWith('rank')) ? positions.slice(partitionKeys) : [];
    this.#columns = columns;
  }

  get isDone(): boolean {
    return this.#row === this.#starts.length - 1;
  }

  writeRow(): void {
    const row = this.#row++;
    if (row === this.#partitionEnd) this.#beginPartition(row);
    if (row === this.#partitionStart || !this.#areEqual(row - 1, row, this.#order)) {
      this.#rank = row - this.#partitionStart + 1;
      this.#denseRank++;
    }
    const start = this.#starts[row]!;
    output.int16(this.#view.getInt16(start) + this.#columns.length);
    this.#copy(start + 2, this.#starts[row + 1]!);
    for (const column of this.#columns) {
      if (column.kind === 'neighbour') this.#writeField(row + column.offset, column.position);
      else if (column.kind === 'row_number') writeCount(row - this.#partitionStart + 1);
      else writeCount(column.kind === 'rank' ? this.#rank : this.#denseRank);
    }
  }

  #beginPartition(row: number): void {
    let end = row + 1;
    while (end < this.#starts.length - 1 && this.#areEqual(row, end, this.#partition)) end++;
    this.#partitionStart = row;
    this.#partitionEnd = end;
    this.#denseRank = 0;
  }

  #writeField(row: number, position: number): void {
    if (row < this.#partitionStart || row >= this.#partitionEnd) return output.int32(-1);
    const start = this.#startOf(row, position);
    this.#copy(start, this.#endOf(start));
  }

  #copy(start: number, end: number): void {
    const at = output.advance(end - start);
    copyWords(this.#view, start, end, output.view, at);
  }

  /** Under an exact sort, equal keys have the same bytes. */
  #areEqual(row: number, other: number, positions: readonly number[]): boolean {
    const view = this.#view;
    for (const position of positions) {
      let [at, otherAt] = [this.#startOf(row, position), this.#startOf(other, position)];
      // A field begins with its length.
      const end = this.#endOf(at);
      for (; at + 4 <= end; at += 4, otherAt += 4) if (view.getInt32(at) !== view.getInt32(otherAt)) return false;
      while (at < end) if (view.getUint8(at++) !== view.getUint8(otherAt++)) return false;
    }
    return true;
  }

  #startOf(row: number, position: number): number {
    let at = this.#starts[row]! + 2;
    for (let i = 0; i < position; i++) at = this.#endOf(at);
    return at;
  }

  #endOf(field: number): number {
    return field + 4 + Math.max(this.#view.getInt32(field), 0);
  }
}

function writeCount(count: number): void {
  output.int32(8);
  output.int32(0);
  output.int32(count);
}

export interface WindowStreams {
  readonly finished: AsyncGenerator<Buffer>;
  readonly unfinished: AsyncGenerator<Buffer>;
}

/**
 * If all tuples fit one batch and can be sorted exactly, they are `finished`, with the window's columns. Otherwise they
 * are `unfinished`: presorted, for PostgreSQL to do the rest. The other stream is empty.
 */
export function splitByWindow(chunks: AsyncIterable<Buffer>, window: Window, batchBytes?: number): WindowStreams {
  const runs = sortedRuns(chunks, window.keys, batchBytes);
  let first: ReturnType<typeof runs.next> | undefined;

  async function* finished(): AsyncGenerator<Buffer> {
    const whole = (await (first ??= runs.next())).value?.whole;
    if (!whole) return;
    const writer = new WindowWriter(whole, window);
    const writeChunk = (): void => {
      while (!writer.isDone && output.length < CHUNK_BYTES) writer.writeRow();
    };
    while (!writer.isDone) yield output.collect(writeChunk);
    freeBytes(whole.bytes);
  }

  async function* unfinished(): AsyncGenerator<Buffer> {
    try {
      const { value: run } = await (first ??= runs.next());
      if (!run || run.whole) return;
      yield* run.chunks;
      for await (const later of runs) yield* later.chunks;
    } finally {
      await runs.return(undefined);
    }
  }

  return { finished: finished(), unfinished: unfinished() };
}
