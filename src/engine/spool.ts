import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SqlError, SqlState } from '../sql/error.js';
import type { RowBatch } from '../sql/result.js';
import { requireSpoolRoom } from '../sql/spool-full.js';
import { describeSize, type Budget } from '../bytes/budget.js';
import { freeBytes } from '../bytes/free.js';

const MEMORY_BYTES = 1 << 20;
export const SPOOLS_IN_MEMORY_BYTES = 128 << 20;
/** The overflow is cut into files so that the space of what has been read is freed while more is written. */
const FILE_BYTES = 64 << 20;

interface SpoolSpace {
  /** For each spool. */
  readonly limit: number;
  readonly total: Budget;
  readonly inMemory: Budget;
}

interface SpoolFile {
  readonly descriptor: number;
  readonly batches: { readonly length: number; readonly count: number }[];
  written: number;
  read: number;
}

/**
 * A queue of batches, in memory at first and then in unlinked files. Its I/O is synchronous: a batch takes
 * microseconds to reach the page cache, and so none can pile up behind a slow disk.
 */
export class Spool {
  readonly #inMemory: RowBatch[] = [];
  readonly #files: SpoolFile[] = [];
  #bytes = 0;

  constructor(
    private readonly directory: string,
    private readonly space: SpoolSpace,
  ) {}

  get isEmpty(): boolean {
    return this.#bytes === 0;
  }

  /** Takes over the batch's ArrayBuffer. */
  push(batch: RowBatch): void {
    const { limit, total, inMemory } = this.space;
    const { length } = batch.bytes;
    if (!this.isEmpty && this.#bytes + length > limit) {
      throw new SqlError(
        SqlState.configurationLimitExceeded,
        `unread results exceed the limit of ${describeSize(limit)}`,
        {
          hint: 'Read the rows faster, or ask for fewer.',
        },
      );
    }
    // A small result passes even while others have filled the spool.
    if (!this.isEmpty) requireSpoolRoom(total, length);
    if (this.#files.length === 0 && this.#bytes < MEMORY_BYTES && inMemory.hasRoomFor(length)) {
      this.#inMemory.push(batch);
      inMemory.used += length;
    } else this.#write(batch);
    this.#count(length);
  }

  shift(): RowBatch | undefined {
    const batch = this.#takeFromMemory() ?? this.#read();
    this.#count(-(batch?.bytes.length ?? 0));
    return batch;
  }

  clear(): void {
    while (this.#takeFromMemory());
    for (const { descriptor } of this.#files.splice(0)) closeSync(descriptor);
    this.#count(-this.#bytes);
  }

  #count(bytes: number): void {
    this.#bytes += bytes;
    this.space.total.used += bytes;
  }

  #takeFromMemory(): RowBatch | undefined {
    const batch = this.#inMemory.shift();
    this.space.inMemory.used -= batch?.bytes.length ?? 0;
    return batch;
  }

  #write({ bytes, count }: RowBatch): void {
    try {
      let file = this.#files.at(-1);
      if (!file || file.written >= FILE_BYTES) {
        const path = join(this.directory, randomUUID());
        file = { descriptor: openSync(path, 'wx+', 0o600), batches: [], written: 0, read: 0 };
        this.#files.push(file);
        unlinkSync(path);
      }
      writeFileSync(file.descriptor, bytes);
      file.written += bytes.length;
      file.batches.push({ length: bytes.length, count });
      freeBytes(bytes);
    } catch (error) {
      throw new SqlError(SqlState.systemError, `could not spool unread results: ${(error as Error).message}`);
    }
  }

  #read(): RowBatch | undefined {
    const file = this.#files[0];
    const batch = file?.batches.shift();
    if (!file || !batch) return undefined;
    const bytes = Buffer.allocUnsafeSlow(batch.length);
    if (readSync(file.descriptor, bytes, 0, batch.length, file.read) !== batch.length) {
      throw new SqlError(SqlState.systemError, 'could not read spooled results');
    }
    file.read += batch.length;
    if (file.batches.length === 0) {
      this.#files.shift();
      closeSync(file.descriptor);
    }
    return { bytes, count: batch.count };
  }
}
