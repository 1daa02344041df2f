import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { Cluster } from '../elastic/cluster.js';
import type { FileSystem } from '../hdfs/contract.js';
import type { InputFile, JobRunner } from './contract.js';
import { Shipper } from './shipper.js';

/** A file's bytes after gunzip. `onRead` is told of the bytes as they are stored. */
export async function* contentOf(
  files: FileSystem,
  { path, length }: Pick<InputFile, 'path' | 'length'>,
  onRead: (bytes: number) => void = () => {},
): AsyncGenerator<Buffer> {
  async function* stored(): AsyncGenerator<Buffer> {
    let read = 0;
    for await (const chunk of files.read(path, { length })) {
      read += chunk.length;
      onRead(chunk.length);
      yield chunk;
    }
    // Ending quietly would pass a cut row for a whole one.
    if (read < length) throw new Error('it became shorter while it was being read');
  }
  if (length === 0) return;
  try {
    if (!path.endsWith('.gz')) return yield* stored();
    // A failure of either stream reaches us through the last.
    yield* pipeline(Readable.from(stored(), { objectMode: false }), createGunzip({ chunkSize: 1 << 17 }), () => {});
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new Error(`cannot read ${path}: ${code?.startsWith('Z_') ? `it is not whole gzip (${message})` : message}`);
  }
}

export function localRunner(cluster: Cluster, files: FileSystem): JobRunner {
  return async (job, events) => {
    const shipper = new Shipper(cluster, job, events);
    const onRead = (bytes: number): void => events.onProgress(0, bytes);
    try {
      for (const file of job.files) await shipper.ship(file, contentOf(files, file, onRead));
      return await shipper.finish();
    } finally {
      await shipper.abandon();
    }
  };
}
