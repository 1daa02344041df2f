import type { SentRows } from '../messages.js';
import type { RowSink } from './connection.js';

const BATCH_BYTES = 128 * 1024;
const MAX_DELAY_MS = 20;

/** Gathers DataRow bytes into batches of whole messages. */
export class RowBatcher implements RowSink {
  #buffer = Buffer.allocUnsafeSlow(2 * BATCH_BYTES);
  #length = 0;
  #count = 0;
  #lastFlush = 0;

  constructor(private readonly post: (rows: SentRows) => void) {}

  reset(): void {
    this.#length = 0;
    this.#count = 0;
    this.#lastFlush = performance.now();
    if (this.#buffer.length > 2 * BATCH_BYTES) this.#buffer = Buffer.allocUnsafeSlow(2 * BATCH_BYTES);
  }

  write(bytes: Uint8Array, ended: number): void {
    const length = this.#length + bytes.length;
    if (length > this.#buffer.length) {
      const larger = Buffer.allocUnsafeSlow(Math.max(length, 2 * this.#buffer.length));
      this.#buffer.copy(larger, 0, 0, this.#length);
      this.#buffer = larger;
    }
    this.#buffer.set(bytes, this.#length);
    this.#length = length;
    this.#count += ended;
    if (length >= BATCH_BYTES || performance.now() - this.#lastFlush > MAX_DELAY_MS) this.flush();
  }

  flush(): void {
    const rows = this.take();
    if (!rows) return;
    this.post(rows);
    this.#lastFlush = performance.now();
  }

  /** Removes the whole rows that have been gathered, in memory of their own. */
  take(): SentRows | undefined {
    const count = this.#count;
    if (count === 0) return undefined;
    let end = 0;
    for (let row = 0; row < count; row++) end += 1 + this.#buffer.readUInt32BE(end + 1);
    const bytes = Buffer.allocUnsafeSlow(end);
    this.#buffer.copy(bytes, 0, 0, end);
    this.#buffer.copyWithin(0, end, this.#length);
    this.#length -= end;
    this.#count = 0;
    return { bytes, count };
  }
}
