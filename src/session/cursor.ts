import { SqlError, SqlState } from '../sql/error.js';
import type { RowBatch } from '../sql/result.js';
import { reverseRows, rowOffsets, sliceRows } from '../wire/data-rows.js';
import type { PlacedBatch, RowFile } from './row-file.js';

export interface Movement {
  readonly direction: 'forward' | 'backward' | 'absolute' | 'relative';
  /** Infinity for ALL. */
  readonly count: number;
}

type Rows = AsyncGenerator<RowBatch, void>;

async function skip(rows: Rows): Promise<void> {
  while (!(await rows.next()).done);
}

/** A position in a result, moved as PostgreSQL's FETCH moves it. Without a file it can only go forward. */
export class Cursor {
  /** The number of the row that it is on, from 1. It is 0 before the first row, and `pulled + 1` after the last. */
  private position = 0;
  private pulled = 0;
  private batch: PlacedBatch | undefined;
  private offsets: Uint32Array | undefined;
  private lastMove: Rows | undefined;

  /** `pull` gives the next rows, and then nothing for ever. */
  constructor(
    private readonly pull: () => Promise<RowBatch | undefined>,
    private readonly file: RowFile | undefined,
  ) {}

  get isAtStart(): boolean {
    return this.position === 0;
  }

  get isOnRow(): boolean {
    return this.position > 0 && this.position <= this.pulled;
  }

  /** A FETCH moves all the way even if the client takes only some of its rows, so the next one finishes it. */
  async *fetch(movement: Movement): Rows {
    const previous = this.lastMove;
    const move = (this.lastMove = this.move(movement));
    if (previous) await skip(previous);
    for (let next = await move.next(); !next.done; next = await move.next()) {
      yield next.value;
      if (this.lastMove !== move) {
        throw new SqlError(SqlState.featureNotSupported, 'a suspended FETCH cannot go on after its cursor has moved');
      }
    }
  }

  /** Reads on without moving, so that a result with no more rows completes. */
  async lookAhead(): Promise<void> {
    await this.load(this.position);
  }

  private async *move({ direction, count }: Movement): Rows {
    if (direction === 'absolute') {
      if (count < 0) await skip(this.forward(Infinity));
      yield* this.jumpTo(count < 0 ? this.position + count : count);
    } else if (count === 0) {
      if (direction === 'backward') this.requireScroll();
      if (this.isOnRow) yield* this.jumpTo(this.position);
    } else if (direction === 'relative') {
      if (count < 0) this.requireScroll();
      yield* this.jumpTo(this.position + count);
    } else {
      yield* (direction === 'forward') === count > 0 ? this.forward(Math.abs(count)) : this.backward(Math.abs(count));
    }
  }

  async *forward(count: number): Rows {
    while (count > 0) {
      const batch = await this.load(this.position);
      if (!batch) {
        this.position = this.pulled + 1;
        return;
      }
      const rows = this.slice(batch, this.position, Math.min(this.position + count, batch.first + batch.count));
      this.position += rows.count;
      count -= rows.count;
      yield rows;
    }
  }

  private async *backward(count: number): Rows {
    this.requireScroll();
    while (count > 0) {
      const end = this.position - 1;
      const batch = end > 0 ? await this.load(end - 1) : undefined;
      if (!batch) {
        this.position = 0;
        return;
      }
      const rows = this.slice(batch, Math.max(end - count, batch.first), end);
      this.position -= rows.count;
      count -= rows.count;
      yield reverseRows(rows);
    }
  }

  private async *jumpTo(row: number): Rows {
    if (row <= this.position && this.position > 0) this.requireScroll();
    if (this.file) this.position = Math.max(0, Math.min(row - 1, this.pulled));
    if (row <= 0) return;
    await skip(this.forward(row - 1 - this.position));
    yield* this.forward(1);
  }

  private requireScroll(): void {
    if (this.file) return;
    throw new SqlError(SqlState.objectNotInPrerequisiteState, 'cursor can only scan forward', {
      hint: 'Declare it with SCROLL option to enable backward scan.',
    });
  }

  /** The batch with the row at this index, if the result is that long. */
  private async load(index: number): Promise<PlacedBatch | undefined> {
    if (this.batch && index >= this.batch.first && index < this.batch.first + this.batch.count) return this.batch;
    this.batch = this.offsets = undefined;
    if (index < this.pulled) return (this.batch = await this.file?.read(index));
    const rows = await this.pull();
    if (!rows) return undefined;
    this.batch = { bytes: rows.bytes, count: rows.count, first: this.pulled };
    this.pulled += rows.count;
    if (this.file) await this.file.append(this.batch);
    return this.batch;
  }

  private slice(batch: PlacedBatch, start: number, end: number): RowBatch {
    if (end - start === batch.count) return batch;
    return sliceRows(batch, (this.offsets ??= rowOffsets(batch)), start - batch.first, end - batch.first);
  }
}
