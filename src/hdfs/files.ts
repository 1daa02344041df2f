import { randomUUID } from 'node:crypto';
import { posix } from 'node:path';
import {
  failedWith,
  type Chunks,
  type Content,
  type FileStatus,
  type FileSystem,
  type ReadOptions,
} from './contract.js';

export function chunksOf(content: Content): Chunks {
  if (typeof content === 'function') return content();
  return [typeof content === 'string' ? Buffer.from(content) : content];
}

export function byName(first: FileStatus, second: FileStatus): number {
  return first.name < second.name ? -1 : Number(first.name > second.name);
}

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

export async function listIfAny(files: FileSystem, path: string): Promise<FileStatus[]> {
  return files.list(path).catch((error: unknown) => {
    if (failedWith(error, 'not-found')) return [];
    throw error;
  });
}

export async function readWhole(files: FileSystem, path: string, options?: ReadOptions): Promise<Buffer> {
  return Buffer.concat(await collect(files.read(path, options)));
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

/** Of those who race to publish one path, one succeeds. It is for the caller to read what is there. */
export async function offer(files: FileSystem, path: string, text: string): Promise<void> {
  await publish(files, path, text).catch((error: unknown) => {
    if (!failedWith(error, 'exists')) throw error;
  });
}
