import { execFile } from 'node:child_process';
import { createReadStream, createWriteStream, mkdirSync, mkdtempSync, rmSync, utimesSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { batches } from '#src/demo/indices.js';
import { BulkBody, sendBulk } from '#src/elastic/bulk.js';
import { Cluster } from '#src/elastic/cluster.js';
import { count } from '#src/elastic/search.js';
import { Indices } from '#src/loader/indices.js';
import { RowEncoder } from '#src/loader/rows/encoder.js';
import { feed, RecordReader } from '#src/loader/rows/records.js';
import { readBasicSettings } from '#src/loader/settings/basic.js';
import { readTables } from '#src/loader/settings/tables.js';
import { BULKS_IN_FLIGHT } from '#src/loader/shipper.js';
import { writeConf } from '../test/rowload/conf.js';
import { entryPoint } from './elastigres.js';
import { tablesOf, type Dataset, type Table } from './tables.js';

const date = '20260310';
const reportUsage = 'data:text/javascript,process.on("exit",()=>console.log(JSON.stringify(process.resourceUsage())))';
/** Above this many rows each contender runs once, and the first run is not discarded as the cluster's warm-up. */
const MAX_REPEATED_ROWS = 2_000_000;

function* tabSeparated(table: Table) {
  const line = (row: object) => `${Object.values(row).join('\t')}\n`;
  for (const batch of batches(table.rows(), 10_000)) yield batch.map(line).join('');
}

/** Writes the rows and the loader's settings, and reads the settings as the loader will. */
async function prepare(directory: string, clusterUrl: string, weblogs: Table) {
  const path = join(directory, 'in', date, 'weblogs.tsv');
  mkdirSync(join(path, '..'), { recursive: true });
  await pipeline(tabSeparated(weblogs), createWriteStream(path));
  // Or the loader would wait a second to see whether it still grows.
  utimesSync(path, 0, 0);
  const properties = Object.fromEntries(Object.entries(weblogs.columns).map(([name, [mapping]]) => [name, mapping]));
  writeConf(
    directory,
    { EsNodes: clusterUrl },
    { settings: { number_of_shards: weblogs.shards, number_of_replicas: 0 }, mappings: { properties } },
    {
      TableName: `loader_bench_${process.pid}`,
      InputPath: `file://${directory}/in`,
      StatusConfig: `file://${directory}/status`,
      Mode: 'append',
      FieldSplit: '\\t',
      Fields: Object.keys(properties).join(),
    },
  );
  const { batch, hadoop } = readBasicSettings(join(directory, 'basicConf'));
  return { directory, path, batch, table: readTables(join(directory, 'tableConf'), hadoop)[0]! };
}

type Stage = Awaited<ReturnType<typeof prepare>>;

interface Bodies {
  readonly path: string;
  readonly extents: { position: number; length: number }[];
}

/** The very requests that the loader sends; or the same without ids, which is the quickest way into a cluster. */
async function writeBodies({ directory, path, batch, table }: Stage, hasIds: boolean): Promise<Bodies> {
  const bodies: Bodies = { path: join(directory, `bodies-${hasIds}`), extents: [] };
  const [reader, encoder, body] = [new RecordReader(table.format, path), new RowEncoder(table.format), new BulkBody()];
  let position = 0;
  const take = () => {
    const text = body.bytes.toString();
    const bytes = Buffer.from(hasIds ? text : text.replaceAll(/^\{"index":.*/gm, '{"index":{}}'));
    bodies.extents.push({ position, length: bytes.length });
    position += bytes.length;
    body.clear();
    return bytes;
  };
  async function* encoded() {
    encoder.open({ path, date, length: 0, modified: 0 }, true);
    for await (const _ of feed(reader, createReadStream(path))) {
      while (reader.next()) {
        encoder.encode(reader.bytes, reader.start, reader.end, reader.offset, body);
        if (body.isFull(batch)) yield take();
      }
    }
    if (body.count > 0) yield take();
  }
  await pipeline(encoded(), createWriteStream(bodies.path));
  return bodies;
}

async function replay(indices: Indices, { table }: Stage, { path, extents }: Bodies): Promise<void> {
  await indices.ensure(table.index, table.definition);
  const file = await open(path);
  const queue = extents.values();
  const send = async () => {
    const body = new BulkBody();
    for (const { position, length } of queue) {
      body.clear();
      body.endItem((await file.read(body.reserve(length), 0, length, position)).bytesRead);
      await sendBulk(indices.cluster, table.index, body);
    }
  };
  await Promise.all(Array.from({ length: BULKS_IN_FLIGHT }, send)).finally(() => file.close());
  await indices.refresh(table.index);
}

/** The whole command, from the start of its process. */
async function load({ directory }: Stage): Promise<NodeJS.ResourceUsage> {
  rmSync(join(directory, 'status'), { recursive: true, force: true });
  const command = ['--import', reportUsage, entryPoint, 'load', 'basicConf', 'tableConf', 'false'];
  return JSON.parse((await promisify(execFile)(process.execPath, command, { cwd: directory })).stdout);
}

async function compare(indices: Indices, stage: Stage, rows: number): Promise<void> {
  const { index } = stage.table;
  const [sameBodies, bodiesWithoutIds] = [await writeBodies(stage, true), await writeBodies(stage, false)];
  const usages: NodeJS.ResourceUsage[] = [];
  const contenders = [
    { title: 'replay, same bodies', run: () => replay(indices, stage, sameBodies) },
    { title: 'replay, without ids', run: () => replay(indices, stage, bodiesWithoutIds) },
    { title: 'elastigres load', run: async () => usages.push(await load(stage)) },
  ].map((contender) => ({ ...contender, seconds: [] as number[] }));
  const time = async (run: () => Promise<unknown>) => {
    const start = performance.now();
    await run();
    const seconds = (performance.now() - start) / 1000;
    const found = await count({ cluster: indices.cluster, index }, { match_all: {} });
    if (found !== rows) throw new Error(`${found} rows arrived, not ${rows}`);
    await indices.delete(index);
    return seconds;
  };
  const rounds = rows > MAX_REPEATED_ROWS ? 1 : 3;
  if (rounds > 1) await time(contenders[0]!.run);
  // In turns, so that a cluster that speeds up or slows down favours nobody.
  for (let round = 0; round < rounds; round++) for (const { run, seconds } of contenders) seconds.push(await time(run));

  const medians = contenders.map(({ seconds }) => seconds.sort((a, b) => a - b)[rounds >> 1]!);
  for (const [at, { title }] of contenders.entries()) {
    const rate = Math.round(rows / medians[at]!).toLocaleString('en');
    const share = `${Math.round((100 * medians[0]!) / medians[at]!)}%`;
    console.log(
      `${title.padEnd(24)}${medians[at]!.toFixed(1).padStart(8)} s${rate.padStart(10)} rows/s${share.padStart(7)}`,
    );
  }
  const most = (figure: (usage: NodeJS.ResourceUsage) => number) => Math.max(...usages.map(figure));
  const cpu = (most(({ userCPUTime, systemCPUTime }) => userCPUTime + systemCPUTime) / 1e6).toFixed(1);
  console.log(`the loader's CPU time ${cpu} s, peak memory ${Math.round(most(({ maxRSS }) => maxRSS) / 1024)} MB`);
}

/** Loads weblogs from a local TSV file, beside replays of ready-made bulk bodies. Returns what went wrong. */
export async function measureLoader(clusterUrl: string, dataset: Dataset): Promise<string[]> {
  console.log(`\nload of ${dataset.rows.toLocaleString('en')} rows`);
  const directory = mkdtempSync(join(tmpdir(), 'elastigres-bench-'));
  const indices = new Indices(new Cluster({ url: clusterUrl }));
  try {
    const stage = await prepare(directory, clusterUrl, tablesOf(dataset)[0]!);
    await compare(indices, stage, dataset.rows).finally(() => indices.delete(stage.table.index));
    return [];
  } catch (error) {
    return [`loader: ${(error as Error).message}`];
  } finally {
    rmSync(directory, { recursive: true, force: true });
    await indices.cluster.close();
  }
}
