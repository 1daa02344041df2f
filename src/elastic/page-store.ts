import type { FileHandle } from 'node:fs/promises';
import { Budget } from '../bytes/budget.js';
import { openNameless } from '../bytes/nameless-file.js';
import { ClusterError } from './error.js';

/** Of all scrolls together. */
const budget = new Budget(4 * 2 ** 30);

/** Keeps on disk the replies that a scroll fetched only to stay alive. */
export class PageStore {
  #file: Promise<FileHandle> | undefined;
  #size = 0;

  /** Gives what reads the bytes back, or undefined if there is no room for them. */
  async put(bytes: Buffer): Promise<(() => Promise<Buffer>) | undefined> {
    const { length } = bytes;
    if (!budget.hasRoomFor(length)) return undefined;
    const offset = this.#size;
    this.#size += length;
    budget.used += length;
    try {
      const file = await (this.#file ??= openNameless('scroll'));
      const { bytesWritten } = await file.write(bytes, 0, length, offset);
      return bytesWritten === length ? reader(file, offset, length) : undefined;
    } catch {
      return undefined;
    }
  }

  close(): void {
    budget.used -= this.#size;
    this.#size = 0;
    this.#file?.then((file) => file.close()).catch(() => {});
  }
}

function reader(file: FileHandle, offset: number, length: number): () => Promise<Buffer> {
  return async () => {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, offset);
    if (bytesRead !== length) throw new ClusterError('a page of the scroll could not be read back from disk');
    return buffer;
  };
}
