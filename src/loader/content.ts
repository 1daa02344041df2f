import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { ahead, CONCURRENT_REQUESTS } from '../hdfs/ahead.js';
import type { FileSystem } from '../hdfs/contract.js';
import { collect } from '../hdfs/files.js';
import type { InputFile } from './contract.js';

type StoredFile = Pick<InputFile, 'path' | 'length'>;
export type Bytes = AsyncIterable<Buffer> | Iterable<Buffer>;
type OnRead = (bytes: number) => void;

/** Opening a file of up to this size takes about as long as loading it, so it is fetched before its turn. */
const SMALL_FILE = 256 << 10;

export const isGzip = ({ path }: StoredFile): boolean => path.endsWith('.gz');

/** A file's bytes as they are stored, up to the length that it was listed with. */
export async function* storedBytes(
  files: FileSystem,
  { path, length }: StoredFile,
  offset = 0,
  onRead?: OnRead,
): AsyncGenerator<Buffer> {
  let left = length - offset;
  if (left === 0) return;
  try {
    for await (const chunk of files.read(path, { offset, length: left })) {
      left -= chunk.length;
      onRead?.(chunk.length);
      yield chunk;
    }
  } catch (error) {
    throw new Error(`cannot read ${path}: ${(error as Error).message}`);
  }
  // Ending quietly would pass a cut row for a whole one.
  if (left > 0) throw new Error(`cannot read ${path}: it became shorter while it was being read`);
}

async function* gunzipped({ path, length }: StoredFile, stored: Bytes): AsyncGenerator<Buffer> {
  const damaged = (problem: string): Error => new Error(`cannot read ${path}: it is not whole gzip (${problem})`);
  const gunzip = createGunzip({ chunkSize: 1 << 17 });
  try {
    // A failure of either stream reaches us through the last.
    yield* pipeline(Readable.from(stored, { objectMode: false }), gunzip, () => {});
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw code?.startsWith('Z_') ? damaged(message) : error;
  }
  // Node stops quietly at a zero after a member, whatever follows it.
  if (gunzip.bytesWritten < length) throw damaged(`zeros follow its first ${gunzip.bytesWritten} bytes`);
}

function unpacked(file: StoredFile, stored: Bytes): Bytes {
  return isGzip(file) && file.length > 0 ? gunzipped(file, stored) : stored;
}

/** A file's bytes after gunzip. */
export function contentOf(files: FileSystem, file: StoredFile): Bytes {
  return unpacked(file, storedBytes(files, file));
}

/** Each file with its bytes after gunzip. `onRead` is told of the bytes as they are stored. */
export function contentsOf<File extends StoredFile>(
  files: FileSystem,
  list: readonly File[],
  onRead?: OnRead,
): AsyncGenerator<readonly [File, Bytes]> {
  return ahead(list, CONCURRENT_REQUESTS, async (file) => {
    const stored = storedBytes(files, file, 0, onRead);
    return [file, unpacked(file, file.length <= SMALL_FILE ? await collect(stored) : stored)] as const;
  });
}
