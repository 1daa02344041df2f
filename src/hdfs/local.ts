import { createReadStream, type Stats } from 'node:fs';
import { link, lstat, mkdir, open, readdir, rename, rm, rmdir, stat, unlink, writeFile } from 'node:fs/promises';
import { posix } from 'node:path';
import {
  FileSystemError,
  type Content,
  type FailureKind,
  type FileStatus,
  type FileSystem,
  type ReadOptions,
} from './contract.js';
import { byName, chunksOf } from './files.js';

const READ_SIZE = 256 * 1024;

const kinds: Readonly<Record<string, FailureKind>> = {
  ENOENT: 'not-found',
  EEXIST: 'exists',
  EACCES: 'denied',
  EPERM: 'denied',
  EROFS: 'denied',
  ENOSPC: 'unavailable',
  EDQUOT: 'unavailable',
  EMFILE: 'unavailable',
  ENFILE: 'unavailable',
  ESTALE: 'unavailable',
};

function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException).code ?? '');
}

function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, ...codes)) throw error;
  };
}

function translate(error: unknown): unknown {
  const { syscall, code = '', message } = error as NodeJS.ErrnoException;
  return syscall ? new FileSystemError(kinds[code] ?? 'refused', message) : error;
}

async function translating<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw translate(error);
  }
}

function statusOf(path: string, stats: Stats): FileStatus {
  const type = stats.isDirectory() ? 'directory' : 'file';
  const length = type === 'file' ? stats.size : 0;
  return { path, name: posix.basename(path), type, length, modified: Math.floor(stats.mtimeMs) };
}

/** Only what has just been deleted is left out. A broken link is listed, so that its reader learns of it. */
async function entryOf(path: string): Promise<FileStatus | undefined> {
  const stats = await stat(path).catch(() => lstat(path).catch(ignoring('ENOENT')));
  if (!stats && path.includes('\ufffd')) throw new FileSystemError('refused', `the name of ${path} is not UTF-8`);
  return stats && statusOf(path, stats);
}

/** A new name outlasts a power cut only once its directory is on disk. */
async function syncDirectory(path: string): Promise<void> {
  const handle = await open(path, 'r');
  await handle.sync().finally(() => handle.close());
}

/** rename(2) replaces its target, but link(2) does not. */
async function moveFile(from: string, to: string, source: Stats): Promise<void> {
  try {
    await link(from, to);
  } catch (error) {
    // A move that was killed between its two steps left both names.
    const target = hasCode(error, 'EEXIST') && from !== to ? await lstat(to).catch(ignoring('ENOENT')) : undefined;
    if (target?.ino !== source.ino || target.dev !== source.dev) throw error;
  }
  await unlink(from).catch(ignoring('ENOENT'));
}

/** mkdir(2) claims the name, and rename(2) may replace an empty directory. */
async function moveDirectory(from: string, to: string): Promise<void> {
  await mkdir(to);
  try {
    await rename(from, to);
  } catch (error) {
    await rmdir(to).catch(ignoring('ENOENT', 'ENOTEMPTY'));
    throw error;
  }
}

export class LocalFileSystem implements FileSystem {
  constructor(readonly base: string) {}

  stat(path: string): Promise<FileStatus | undefined> {
    return translating(() => stat(path).then((stats) => statusOf(path, stats), ignoring('ENOENT', 'ENOTDIR')));
  }

  list(path: string): Promise<FileStatus[]> {
    return translating(async () => {
      const names = await readdir(path).catch(ignoring('ENOTDIR'));
      if (!names) return [statusOf(path, await stat(path))];
      const entries = await Promise.all(names.map((name) => entryOf(posix.join(path, name))));
      return entries.filter((entry) => entry !== undefined).sort(byName);
    });
  }

  async *read(path: string, { offset = 0, length = Infinity }: ReadOptions = {}): AsyncGenerator<Buffer> {
    if (length === 0) return;
    try {
      yield* createReadStream(path, { start: offset, end: offset + length - 1, highWaterMark: READ_SIZE });
    } catch (error) {
      throw translate(error);
    }
  }

  async create(path: string, content: Content): Promise<number> {
    await this.mkdirs(posix.dirname(path));
    return translating(async () => {
      const handle = await open(path, 'w');
      try {
        await writeFile(handle, chunksOf(content));
        await handle.datasync();
        return (await handle.stat()).size;
      } finally {
        await handle.close();
      }
    });
  }

  rename(from: string, to: string): Promise<void> {
    return translating(async () => {
      const source = await lstat(from);
      await (source.isDirectory() ? moveDirectory(from, to) : moveFile(from, to, source));
      await syncDirectory(posix.dirname(to));
    });
  }

  async mkdirs(path: string): Promise<void> {
    await translating(() => mkdir(path, { recursive: true }));
  }

  delete(path: string, { recursive = false } = {}): Promise<void> {
    return translating(async () => {
      const stats = await lstat(path).catch(ignoring('ENOENT', 'ENOTDIR'));
      if (!stats) return;
      if (stats.isDirectory() && !recursive) await rmdir(path).catch(ignoring('ENOENT'));
      else await rm(path, { recursive, force: true });
    });
  }

  urlOf(path: string): string {
    return `file://${path}`;
  }

  async close(): Promise<void> {}
}
