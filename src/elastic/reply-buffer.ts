import { freeBytes } from '../bytes/free.js';

/** A length is the cluster's word, so more than this is allocated only once it has come. */
const MAX_FIRST_SIZE = 32 << 20;
/** Smaller buffers may share their memory, and cost the collector little. */
const MIN_FREED_SIZE = 64 << 10;

/** Gathers a reply. Copying each chunk at once lets it die young; kept chunks made the collector a quarter of a scan's cost. */
export class ReplyBuffer {
  #bytes: Buffer;
  #length = 0;

  constructor(expectedLength = 0) {
    this.#bytes = Buffer.allocUnsafe(Math.min(expectedLength, MAX_FIRST_SIZE));
  }

  get bytes(): Buffer {
    return this.#bytes.subarray(0, this.#length);
  }

  append(chunk: Buffer): void {
    const length = this.#length + chunk.length;
    if (length > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(Math.max(length, 2 * this.#bytes.length));
      larger.set(this.bytes);
      this.#bytes = larger;
    }
    this.#bytes.set(chunk, this.#length);
    this.#length = length;
  }
}

/** For a reply that has been decoded. */
export function releaseReply(reply: Buffer): void {
  if (reply.length >= MIN_FREED_SIZE) freeBytes(reply);
}
