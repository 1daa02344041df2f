import { readBlocks } from '../avro/container.js';
import { AvroError } from '../avro/contract.js';
import { failureOf } from './failures.js';
import type { DataFile } from './storage.js';
import type { TupleEncoder } from './tuple-encoder.js';
import { ahead } from './waiting.js';

export const CONCURRENT_REQUESTS = 16;
/** This much of each file is fetched before its turn. Most files of a sink that commits often end sooner. */
const HEAD_BYTES = 1 << 20;

export interface ScannedFile extends DataFile {
  /** Its partition's keys, as fields of binary COPY. */
  readonly keys: readonly Buffer[];
}

async function headOf({ system, path, length }: DataFile): Promise<Buffer[]> {
  const chunks: Buffer[] = [];
  // The length of a file that is being written lags, so a small one is read to its real end.
  for await (const chunk of system.read(path, length > HEAD_BYTES ? { length: HEAD_BYTES } : {})) chunks.push(chunk);
  return chunks;
}

async function* bytesOf({ system, path, length }: DataFile, head: readonly Buffer[]): AsyncGenerator<Buffer> {
  let offset = 0;
  for (const chunk of head) {
    offset += chunk.length;
    yield chunk;
  }
  if (length > HEAD_BYTES) {
    for await (const chunk of system.read(path, { offset })) {
      offset += chunk.length;
      yield chunk;
    }
  }
  if (offset < length) throw new AvroError(`it had ${length} bytes, and now has ${offset}`);
}

export async function* scan(
  files: readonly ScannedFile[],
  encoder: TupleEncoder,
  signal: AbortSignal,
): AsyncGenerator<Buffer> {
  const fail = ({ system, path }: DataFile, error: unknown): never => failureOf(`file ${system.urlOf(path)}`)(error);
  const fetch = async (file: ScannedFile): Promise<[ScannedFile, Buffer[]]> => [
    file,
    await headOf(file).catch((error) => fail(file, error)),
  ];
  for await (const [file, head] of ahead(files, CONCURRENT_REQUESTS, fetch)) {
    signal.throwIfAborted();
    encoder.keys = file.keys;
    try {
      for await (const block of readBlocks(bytesOf(file, head))) yield* encoder.encode(block);
    } catch (error) {
      fail(file, error);
    }
  }
  const rest = encoder.take();
  if (rest.length > 0) yield rest;
}
