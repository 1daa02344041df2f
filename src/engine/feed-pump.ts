import type { ScanFeed } from './contract.js';
import type { FeedMessage } from './messages.js';

/** Reading ahead stops at this many bytes that the worker has not begun on. It reports progress in smaller steps. */
const WINDOW_BYTES = 1 << 20;
const MIN_TRANSFER_BYTES = 16 * 1024;

/** A transfer takes the whole ArrayBuffer away, so a chunk that may share it is copied. */
function transferable(chunk: Buffer): Uint8Array {
  return chunk.length >= MIN_TRANSFER_BYTES && chunk.length === chunk.buffer.byteLength ? chunk : new Uint8Array(chunk);
}

/** Carries one feed's chunks to the worker, a little ahead of its reading. */
export class FeedPump {
  /** What the feed threw. It fails the statement only if PostgreSQL reads that far. */
  error: unknown;
  #iterator: AsyncIterator<Buffer> | undefined;
  #bytesAhead = 0;
  #isPumping = false;
  #isOver = false;

  constructor(
    private readonly feed: ScanFeed,
    private readonly send: (item: FeedMessage['item']) => void,
  ) {}

  /** Starts or resumes, once the worker has taken `bytes` more. */
  advance(bytes: number): void {
    this.#bytesAhead -= bytes;
    if (!this.#isPumping) void this.#pump();
  }

  stop(): void {
    if (this.#isOver) return;
    this.#isOver = true;
    // The statement's outcome no longer depends on this feed.
    (async () => this.#iterator?.return?.())().catch(() => {});
  }

  async #pump(): Promise<void> {
    this.#isPumping = true;
    try {
      while (!this.#isOver && this.#bytesAhead < WINDOW_BYTES) {
        const next = await (this.#iterator ??= this.feed.open()).next();
        if (next.done) {
          this.#finish('end');
        } else if (!this.#isOver && next.value.length > 0) {
          this.#bytesAhead += next.value.length;
          this.send(transferable(next.value));
        }
      }
    } catch (error) {
      this.error = error;
      this.#finish('failure');
    }
    this.#isPumping = false;
  }

  #finish(item: 'end' | 'failure'): void {
    if (!this.#isOver) this.send(item);
    this.#isOver = true;
  }
}
