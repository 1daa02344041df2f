import { createReadStream, existsSync, mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after } from 'node:test';
import { crc32 } from 'node:zlib';
import { snappyDecompress } from '@platformatic/wasm-utils';
import avsc from 'avsc';
import { loadCodec } from '#src/avro/codecs.js';
import type { FileSystem } from '#src/hdfs/contract.js';
import { LocalFileSystem } from '#src/hdfs/local.js';
import type { HiveTables } from '#src/hive/contract.js';
import { readSinkConfig } from '#src/sink/config.js';
import type { SinkRecord } from '#src/sink/contract.js';
import { createSink } from '#src/sink/sink.js';
import { exactType } from '../support/registry.js';

const scratch = mkdtempSync(join(tmpdir(), 'elastigres-sinkfiles-'));
after(() => rmSync(scratch, { recursive: true, force: true }));

export const newRoot = () => mkdtempSync(join(scratch, 'root-'));
export const strings = { 'value.converter': 'StringConverter' };
export const plainJson = { 'value.converter': 'JsonConverter', 'value.converter.schemas.enable': 'false' };
export const range = (count: number, first = 0) => Array.from({ length: count }, (_, i) => first + i);

export function recordsOf(values: (Buffer | string | null)[], first = 0): SinkRecord[] {
  return values.map((value, i) => ({
    offset: first + i,
    timestamp: -1,
    value: typeof value === 'string' ? Buffer.from(value) : value,
  }));
}

interface Options {
  root?: string;
  wrap?: (files: FileSystem) => FileSystem;
  hive?: HiveTables;
}

/** A sink for the topic `t`, whose writers note bad records and go on. */
export async function sinkOf(config: Record<string, string>, { root = newRoot(), wrap, hive }: Options = {}) {
  const { settings } = readSinkConfig({ topics: 't', 'hdfs.url': 'file:///', 'flush.size': '1000', ...config }, {});
  const local = new LocalFileSystem(root);
  const warnings: string[] = [];
  const bad: string[] = [];
  const codec = await loadCodec(settings['avro.codec']);
  const sink = createSink({
    settings,
    files: wrap?.(local) ?? local,
    hive,
    codec,
    warn: (text) => warnings.push(text),
  });
  const open = (partition = 0, topic = 't') =>
    sink.openPartition(topic, partition, {
      badRecord: ({ offset }, error) => void bad.push(`${offset}: ${error.message}`),
    });
  return { sink, root, open, bad, warnings };
}

/** Stores the values in a new sink, and reads them back. */
export async function store(config: Record<string, string>, values: (Buffer | string | null)[], options?: Options) {
  const rig = await sinkOf(config, options);
  const writer = await rig.open();
  await writer.write(recordsOf(values, writer.committedOffset));
  await writer.flush();
  await writer.abandon();
  const files = await readFiles(rig.root);
  return { ...rig, writer, files, rows: files.flatMap((file) => file.rows) };
}

export function filesIn(root: string, directory = 't') {
  const path = join(root, 'topics', directory);
  if (!existsSync(path)) return [];
  const names = readdirSync(path, { recursive: true, encoding: 'utf8' });
  return names.filter((name) => statSync(join(path, name)).isFile()).sort();
}

const codecs = {
  ...avsc.streams.BlockDecoder.defaultCodecs(),
  snappy(block: Buffer, done: (error: Error | null, data: Buffer) => void) {
    const data = snappyDecompress(block.subarray(0, -4));
    done(crc32(data) === block.readUInt32BE(block.length - 4) ? null : new Error('wrong checksum'), data);
  },
};

/** Makes avsc's records plain objects. */
const plain = (value: unknown): unknown => {
  if (typeof value !== 'object' || value === null || Buffer.isBuffer(value)) return value;
  if (Array.isArray(value)) return value.map(plain);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)]));
};

/** Reads a topic's committed files with avsc, which we did not write. */
export async function readFiles(root: string, directory = 't') {
  const files = [];
  for (const name of filesIn(root, directory)) {
    let schema!: { fields: Record<string, unknown>[] };
    const parseHook = (json: unknown) => exactType((schema = json as typeof schema));
    const decoder = new avsc.streams.BlockDecoder({ codecs, parseHook } as never);
    const rows = await createReadStream(join(root, 'topics', directory, name))
      .pipe(decoder)
      .toArray();
    files.push({ name, schema, rows: plain(rows) as Record<string, unknown>[] });
  }
  return files;
}

/** Runs `around` for each call of a file system. Reads pass through it before they start. */
export function intercept(around: <Result>(name: string, call: () => Promise<Result>) => Promise<Result>) {
  return (files: FileSystem): FileSystem => ({
    base: files.base,
    stat: (path) => around('stat', () => files.stat(path)),
    list: (path) => around('list', () => files.list(path)),
    create: (path, content) => around('create', () => files.create(path, content)),
    rename: (from, to) => around('rename', () => files.rename(from, to)),
    mkdirs: (path) => around('mkdirs', () => files.mkdirs(path)),
    delete: (path, options) => around('delete', () => files.delete(path, options)),
    async *read(path) {
      yield* await around('read', async () => files.read(path));
    },
    urlOf: (path) => files.urlOf(path),
    close: () => files.close(),
  });
}
