import { setImmediate as nextTurn } from 'node:timers/promises';
import { readBlocks } from '../avro/container.js';
import { AvroError } from '../avro/contract.js';
import { ahead, CONCURRENT_REQUESTS } from '../hdfs/ahead.js';
import { collect } from '../hdfs/files.js';
import { failureOf } from './failures.js';
import type { DataFile } from './storage.js';
import type { TupleEncoder } from './tuple-encoder.js';

/** This much of each file is fetched before its turn. Most files of a sink that commits often end sooner. */
const HEAD_BYTES = 1 << 20;
/** Bytes that were fetched ahead need no waiting for, so decoding them must make way for other sessions. */
const TURN_MS = 2;

export interface ScannedFile extends DataFile {
  /** Its partition's keys, as fields of binary COPY. */
  readonly keys: readonly Buffer[];
}

/** A file that was being written may have grown since it was listed, which one more byte shows. */
const headLength = ({ length }: DataFile): number => Math.min(length + 1, HEAD_BYTES);

async function* bytesOf(file: DataFile, head: readonly Buffer[]): AsyncGenerator<Buffer> {
  let offset = 0;
  for (const chunk of head) {
    offset += chunk.length;
    yield chunk;
  }
  if (offset === headLength(file)) {
    for await (const chunk of file.system.read(file.path, { offset })) {
      offset += chunk.length;
      yield chunk;
    }
  }
  if (offset < file.length) throw new AvroError(`it had ${file.length} bytes, and now has ${offset}`);
}

export async function* scan(
  files: readonly ScannedFile[],
  encoder: TupleEncoder,
  signal: AbortSignal,
): AsyncGenerator<Buffer> {
  const fail = ({ system, path }: DataFile, error: unknown): never => failureOf(`file ${system.urlOf(path)}`)(error);
  const fetch = async (file: ScannedFile): Promise<[ScannedFile, Buffer[]]> => [
    file,
    await collect(file.system.read(file.path, { length: headLength(file) })).catch((error) => fail(file, error)),
  ];
  let turnEnd = performance.now() + TURN_MS;
  for await (const [file, head] of ahead(files, CONCURRENT_REQUESTS, fetch)) {
    signal.throwIfAborted();
    encoder.keys = file.keys;
    try {
      for await (const block of readBlocks(bytesOf(file, head))) {
        yield* encoder.encode(block);
        if (performance.now() < turnEnd) continue;
        await nextTurn();
        signal.throwIfAborted();
        turnEnd = performance.now() + TURN_MS;
      }
    } catch (error) {
      fail(file, error);
    }
  }
  const rest = encoder.take();
  if (rest.length > 0) yield rest;
}
