// Loads of other shapes than the one that the loader was tuned on, each beside its floor.
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { gzipSync } from 'node:zlib';
import iconv from 'iconv-lite';
import { batches } from '#src/demo/indices.js';
import { listDates } from '#src/loader/directories.js';
import { cpuSeconds, delimited, firstDate, runNode, secondsOf, Stage, type Hdfs, type Shape } from './loader-stage.js';
import { formatTime, tablePrinter } from './report.js';
import { weblogsTable, type Dataset, type Row } from './tables.js';

interface Timing {
  readonly floor: number;
  readonly seconds: number;
  readonly usage: NodeJS.ResourceUsage;
}

interface Trial {
  readonly title: string;
  readonly shape: Shape;
  readonly measure?: (stage: Stage) => Promise<Timing>;
  readonly isOnHdfs?: boolean;
}

const DAY = 86_400_000;
const keyword = { type: 'keyword' };
const dateAfter = (days: number) =>
  new Date(Date.UTC(2026, 2, 10) + days * DAY).toISOString().slice(0, 10).replaceAll('-', '');
const quoted = (cells: unknown[]) => cells.map((cell) => `"${[cell].join().replaceAll('"', '""')}"`).join();

function* mapped<Item, Result>(items: Iterable<Item>, change: (item: Item) => Result) {
  for (const item of items) yield change(item);
}

/** The weblogs as tab-separated text in one file, and the ways in which the trials depart from that. */
export function weblogShapes(dataset: Dataset) {
  const { columns, rows } = weblogsTable(dataset);
  const properties = Object.fromEntries(Object.entries(columns).map(([name, [mapping]]) => [name, mapping]));
  const oneFile = (content: () => Iterable<Buffer>, more?: Partial<Shape>, name = 'rows'): Shape => ({
    properties,
    files: () => [[`${firstDate}/${name}`, content]],
    ...more,
  });
  return {
    properties,
    oneFile,
    plain: oneFile(() => delimited(rows())),
    edited: (edit: (row: Row) => object, line?: typeof quoted) => () => delimited(mapped(rows(), edit), line),
    manyFiles(this: void, count: number, nameOf: (number: number) => string, more?: Partial<Shape>): Shape {
      const groups = () => [...batches(rows(), Math.ceil(dataset.rows / count))];
      return { properties, files: () => groups().map((group, at) => [nameOf(at), () => delimited(group)]), ...more };
    },
  };
}

async function timed(floor: number, command: () => Promise<NodeJS.ResourceUsage>): Promise<Timing> {
  let usage!: NodeJS.ResourceUsage;
  const seconds = await secondsOf(async () => (usage = await command()));
  return { floor: floor + (await secondsOf(() => runNode(['-e', '']))), seconds, usage };
}

/** Times a replay and then the command, which must make as many documents. */
async function beside(stage: Stage, replay: () => Promise<void>, command: Stage['load']): Promise<Timing> {
  const floor = await secondsOf(replay);
  const expected = await stage.countDocuments();
  await stage.deleteIndices();
  const timing = await timed(floor, command);
  const found = await stage.countDocuments();
  if (found !== expected || found === 0) throw new Error(`${found} rows arrived, not ${expected}`);
  return timing;
}

async function measureLoad(stage: Stage): Promise<Timing> {
  const bodies = await stage.writeBodies();
  return beside(stage, () => stage.replay(bodies), stage.load);
}

async function measureReload(stage: Stage): Promise<Timing> {
  const { table, indices, directory } = stage;
  const set: string[] = [];
  const bodies = await stage.writeBodies((body) => {
    set.push(body.replaceAll(/^\{"index":\{/gm, `$&"_index":"${table.index}",`));
    return set.at(-1)!;
  });
  await pipeline(set, createWriteStream(join(directory, 'mended.json')));
  const reload = () =>
    indices.ensure(table.index, table.definition).then(() => stage.command('reload', 'basicConf', 'mended.json'));
  return beside(stage, () => stage.replay(bodies), reload);
}

/** To find late files, a scan cannot do less than list each directory. */
async function measureIdleScan(stage: Stage): Promise<Timing> {
  const { files } = stage;
  await stage.load();
  const listAll = async () => {
    for (const date of (await listDates(files)).dates) await files.list(join(files.base, date));
  };
  return timed(await secondsOf(listAll), stage.load);
}

function trialsOf({ rows, seed }: Dataset): Trial[] {
  const { properties, oneFile, plain, edited, manyFiles } = weblogShapes({ rows, seed });
  const numbers = Array.from({ length: 200 }, (_, at) => at);
  const wide = oneFile(
    weblogShapes({ rows: rows / 20, seed }).edited(({ bytes, client }) =>
      numbers.map((at) => (at % 2 ? bytes : client)),
    ),
    {
      properties: Object.fromEntries(numbers.map((at) => [`g${at % 10}.f${at}`, at % 2 ? { type: 'long' } : keyword])),
    },
  );
  const inChinese = (row: Row) => ({ ...row, message: `请求 "${row.service as string}" 已处理, 缓存未命中` });
  const gbk = () => mapped(edited(inChinese, quoted)(), (text) => gzipSync(iconv.encode(text.toString(), 'gbk')));
  const csv = { FieldSplit: ',', Quote: '"', Encoding: 'GBK' };
  const spaced = (row: Row) => ({ ...row, ts: (row.ts as string).slice(0, 19).replace('T', ' ') });
  const respelled = edited((row) => ({ ...spaced(row), cached: row.cached ? 'TRUE' : 'FALSE' }));
  const formatted = { ...properties, ts: { type: 'date', format: 'yyyy-MM-dd HH:mm:ss' } };
  const repeatedKeys = edited((row) => ({ ...spaced(row), id: (row.id as number) % (rows >> 3) }));
  const spoiled = edited((row) => ({ ...row, bytes: ['many', 1.5][(row.id as number) % 10] ?? row.bytes }));
  const daily = (days: number, more?: Partial<Shape>) => manyFiles(days, (at) => `${dateAfter(at)}/rows`, more);
  const small = (count: number) => manyFiles(count, (at) => `${firstDate}/part-${at}`);
  const tiny = weblogShapes({ rows: 300, seed });
  const loaded = tiny.manyFiles(300, (at) => `${dateAfter(at)}/rows`);
  return [
    { title: '300 rows', shape: tiny.plain },
    { title: '200 dotted fields', shape: wide },
    { title: 'quoted CSV, GBK, gzip', shape: oneFile(gbk, { table: csv }, 'rows.gz') },
    { title: "a spreadsheet's spellings", shape: oneFile(respelled) },
    {
      title: 'repeated ids, date format',
      shape: oneFile(repeatedKeys, { properties: formatted, table: { IdField: 'id' } }),
    },
    { title: 'a fifth rejected', shape: oneFile(spoiled) },
    { title: '2,000 files', shape: small(2000) },
    { title: '100 days, one index', shape: daily(100) },
    { title: '100 daily indices', shape: daily(100, { shards: 1, table: { Mode: 'periodic', Period: 'day' } }) },
    { title: '300 days, nothing new', shape: loaded, measure: measureIdleScan },
    { title: 'reload', shape: plain, measure: measureReload },
    { title: 'WebHDFS: one file', shape: plain, isOnHdfs: true },
    { title: 'WebHDFS: 500 files', shape: small(500), isOnHdfs: true },
    { title: 'WebHDFS: 100 days', shape: daily(100), isOnHdfs: true },
    { title: 'WebHDFS: nothing new', shape: daily(100), measure: measureIdleScan, isOnHdfs: true },
  ];
}

/** Each floor includes the start of a bare Node.js. Without an HDFS, its trials are left out. */
export async function measureShapes(clusterUrl: string, dataset: Dataset, hdfs?: Hdfs, only = /./): Promise<string[]> {
  const title = `${dataset.rows.toLocaleString('en')} rows`;
  const print = tablePrinter(title, ['floor ms', 'ms', 'ratio', 'CPU ms', 'MB'], 28);
  const failures: string[] = [];
  for (const { title, shape, measure = measureLoad, isOnHdfs } of trialsOf(dataset)) {
    if ((isOnHdfs && !hdfs) || !only.test(title)) continue;
    await Stage.with(clusterUrl, shape, isOnHdfs ? hdfs : undefined, async (stage) => {
      const { floor, seconds, usage } = await measure(stage);
      const [floorMs, ms, cpuMs] = [floor, seconds, cpuSeconds(usage)].map((time) => formatTime(1000 * time));
      print(title, [floorMs!, ms!, (seconds / floor).toFixed(2), cpuMs!, (usage.maxRSS / 1024).toFixed(0)]);
    }).catch((error: Error) => failures.push(`loader, ${title}: ${error.message}`));
  }
  return failures;
}
