// What the loader's benchmarks share: a table's files and settings, the command, and the replay that is its floor.
import { execFile } from 'node:child_process';
import { cpSync, createWriteStream, mkdtempSync, rmSync, utimesSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { batches } from '#src/demo/indices.js';
import { BulkBody } from '#src/elastic/bulk.js';
import { Cluster } from '#src/elastic/cluster.js';
import { count } from '#src/elastic/search.js';
import { openFileSystem } from '#src/hdfs/open.js';
import { contentOf } from '#src/loader/content.js';
import { listDates, readDirectory } from '#src/loader/directories.js';
import { indexOf } from '#src/loader/incremental-plan.js';
import { Indices } from '#src/loader/indices.js';
import { BULKS_IN_FLIGHT } from '#src/loader/pipeline.js';
import { RowEncoder } from '#src/loader/rows/encoder.js';
import { feed, RecordReader } from '#src/loader/rows/records.js';
import { readBasicSettings } from '#src/loader/settings/basic.js';
import { readTables } from '#src/loader/settings/tables.js';
import { writeConf } from '../test/rowload/conf.js';
import { entryPoint } from './elastigres.js';

export interface Shape {
  /** The mapping of each cell, in order. */
  readonly properties: Readonly<Record<string, object>>;
  /** Elements of the table's XML file, beyond those of a tab-separated table in `append` mode. */
  readonly table?: Readonly<Record<string, string>>;
  readonly shards?: number;
  /** Paths under InputPath, each with its content. */
  files(): Iterable<readonly [path: string, content: () => Iterable<Buffer>]>;
}

export interface Hdfs {
  readonly url: string;
  readonly confDirectory: string;
}

export interface Bodies {
  readonly path: string;
  readonly extents: { index: string; position: number; length: number }[];
}

export const firstDate = '20260310';
const reportUsage = new URL('loader-usage.js', import.meta.url).href;

export function* delimited(rows: Iterable<object>, line = (cells: unknown[]) => cells.join('\t')): Iterable<Buffer> {
  for (const batch of batches(rows, 10_000))
    yield Buffer.from(batch.map((row) => `${line(Object.values(row))}\n`).join(''));
}

export async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** Runs Node, and gives what it used. An exit status of 2 only tells of rejected rows. */
export function runNode(args: readonly string[], cwd?: string): Promise<NodeJS.ResourceUsage> {
  return new Promise((resolve, reject) => {
    execFile(process.execPath, ['--import', reportUsage, ...args], { cwd }, (error, stdout) =>
      error && error.code !== 2 ? reject(error) : resolve(JSON.parse(stdout)),
    );
  });
}

export const cpuSeconds = ({ userCPUTime, systemCPUTime }: NodeJS.ResourceUsage) => (userCPUTime + systemCPUTime) / 1e6;

export class Stage {
  readonly directory = mkdtempSync(join(tmpdir(), 'elastigres-bench-'));
  readonly indices: Indices;
  readonly files;
  readonly table;
  readonly #batch: number;

  private constructor(clusterUrl: string, { properties, table, shards = 2 }: Shape, hdfs: Hdfs | undefined) {
    const { directory } = this;
    const url = (hdfs?.url ?? 'file://') + directory;
    writeConf(
      directory,
      { EsNodes: clusterUrl },
      { settings: { number_of_shards: shards, number_of_replicas: 0 }, mappings: { properties } },
      {
        TableName: `loader_bench_${process.pid}`,
        InputPath: `${url}/in`,
        StatusConfig: `${url}/status`,
        FailurePath: `${url}/failed`,
        Mode: 'append',
        FieldSplit: '\\t',
        Fields: Object.keys(properties).join(),
        ...table,
      },
    );
    for (const name of hdfs ? ['core-site.xml', 'hdfs-site.xml'] : [])
      cpSync(join(hdfs!.confDirectory, name), join(directory, 'basicConf', name));
    const { batch, hadoop } = readBasicSettings(join(directory, 'basicConf'));
    this.#batch = batch;
    this.table = readTables(join(directory, 'tableConf'), hadoop)[0]!;
    this.files = openFileSystem(`${url}/in`, hadoop);
    this.indices = new Indices(new Cluster({ url: clusterUrl }));
  }

  /** Writes the shape's files and settings, and clears everything away afterwards. */
  static async with(clusterUrl: string, shape: Shape, hdfs: Hdfs | undefined, use: (stage: Stage) => Promise<void>) {
    const stage = new Stage(clusterUrl, shape, hdfs);
    const { files, directory } = stage;
    try {
      for (const group of batches(shape.files(), 16))
        await Promise.all(group.map(([name, content]) => stage.#put(join(files.base, name), content, !hdfs)));
      await use(stage);
    } finally {
      await stage.deleteIndices();
      await files.delete(directory, { recursive: true });
      rmSync(directory, { recursive: true, force: true });
      await Promise.all([files.close(), stage.indices.cluster.close()]);
    }
  }

  /** The very requests that the loader sends, or what `edit` makes of them. */
  async writeBodies(edit?: (body: string) => string): Promise<Bodies> {
    const { table, files } = this;
    const bodies: Bodies = { path: join(mkdtempSync(join(this.directory, 'bodies-')), 'all'), extents: [] };
    const [encoder, body, batch] = [new RowEncoder(table.format), new BulkBody(), this.#batch];
    let position = 0;
    const take = (index: string) => {
      const bytes = Buffer.from(edit?.(body.bytes.toString()) ?? body.bytes);
      bodies.extents.push({ index, position, length: bytes.length });
      position += bytes.length;
      body.clear();
      return bytes;
    };
    async function* encoded() {
      for (const date of (await listDates(files)).dates) {
        for (const file of (await readDirectory(files, date)).files) {
          const reader = new RecordReader(table.format, file.path);
          encoder.open(file);
          for await (const _ of feed(reader, contentOf(files, file))) {
            while (reader.next()) {
              encoder.encode(reader.bytes, reader.start, reader.end, reader.offset, body);
              if (body.isFull(batch)) yield take(indexOf(table, date));
            }
          }
        }
        if (body.count > 0) yield take(indexOf(table, date));
      }
    }
    await pipeline(encoded(), createWriteStream(bodies.path));
    return bodies;
  }

  /** Creates the indices, sends the bodies as the loader would, and refreshes once. */
  async replay({ path, extents }: Bodies): Promise<void> {
    const { indices, table } = this;
    for (const index of new Set(extents.map(({ index }) => index))) await indices.ensure(index, table.definition);
    const file = await open(path);
    const queue = extents.values();
    const send = async () => {
      for (const { index, position, length } of queue) {
        const { buffer: body } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
        const request = { method: 'POST', path: `${index}/_bulk`, body, contentType: 'application/x-ndjson' } as const;
        await indices.cluster.bytes({ ...request, query: { filter_path: 'errors,items.*.status,items.*.error' } });
      }
    };
    await Promise.all(Array.from({ length: BULKS_IN_FLIGHT }, send)).finally(() => file.close());
    await indices.refresh(`${table.index}*`);
  }

  /** The whole command, from the start of its process. */
  command(...args: string[]): Promise<NodeJS.ResourceUsage> {
    return runNode([entryPoint, ...args], this.directory);
  }

  load = () => this.command('load', 'basicConf', 'tableConf', 'false');
  forgetStatus = () => this.files.delete(join(this.directory, 'status'), { recursive: true });
  countDocuments = () => count({ cluster: this.indices.cluster, index: `${this.table.index}*` }, { match_all: {} });

  async deleteIndices(): Promise<void> {
    const names = (await this.indices.uuidsOf(`${this.table.index}*`)).keys();
    for (const group of batches(names, 50)) await this.indices.delete(group.join());
  }

  async #put(path: string, content: () => Iterable<Buffer>, isLocal: boolean): Promise<void> {
    await this.files.create(path, content);
    // Or the loader would wait a second to see whether it still grows.
    if (isLocal) utimesSync(path, 0, 0);
  }
}
