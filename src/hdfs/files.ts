import { randomUUID } from 'node:crypto';
import { posix } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Chunks, Content, FileStatus, FileSystem } from './contract.js';

export function chunksOf(content: Content): Chunks {
  if (typeof content === 'function') return content();
  return [typeof content === 'string' ? Buffer.from(content) : content];
}

export function byName(first: FileStatus, second: FileStatus): number {
  return first.name < second.name ? -1 : Number(first.name > second.name);
}

export function readWhole(files: FileSystem, path: string): Promise<Buffer> {
  return buffer(files.read(path));
}

/** Makes a file appear whole or not at all. Fails with `exists` if the path is taken. */
export async function publish(files: FileSystem, path: string, content: Content): Promise<void> {
  const temporary = posix.join(posix.dirname(path), `.${randomUUID()}.tmp`);
  try {
    await files.create(temporary, content);
    await files.rename(temporary, path);
  } catch (error) {
    await files.delete(temporary).catch(() => {});
    throw error;
  }
}
