import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { log } from '#src/cli/output.js';
import { createWorkingDirectory } from '#src/local/supervised.js';
import { startJavaClient, startKafka } from '../test/support/kafka.js';
import { kilobytesOf } from './elastigres.js';
import { startOurs, startRival, type SinkWorker } from './sink-contenders.js';

const converters = {
  JSON: 'org.apache.kafka.connect.json.JsonConverter',
  string: 'org.apache.kafka.connect.storage.StringConverter',
};

interface Backlog {
  readonly converter: keyof typeof converters;
  readonly partitions: number;
  /** A multiple of the suite's number of records. */
  readonly times: number;
  readonly codec: string;
}

// Strings are quicker, so there are more of them: starting a connector should be a small part of each run.
const backlogs: Backlog[] = [
  { converter: 'JSON', partitions: 4, times: 1, codec: 'none' },
  { converter: 'string', partitions: 4, times: 4, codec: 'none' },
  { converter: 'JSON', partitions: 100, times: 1, codec: 'none' },
  { converter: 'string', partitions: 100, times: 4, codec: 'none' },
  // Compressed, to spare the disk.
  { converter: 'JSON', partitions: 4, times: 10, codec: 'lz4' },
];

const columns = { id: 'int64', time: 'int64', host: 'string', path: 'string', status: 'int32', seconds: 'double' };
const schema = {
  type: 'struct',
  name: 'request',
  fields: Object.entries(columns).map(([field, type]) => ({ field, type })),
};

/** Lines of a web log, which the producer goes round. */
function valuesFor(converter: Backlog['converter']): string[] {
  return Array.from({ length: 5003 }, (_, id) => {
    const payload = {
      id: id * 7919,
      time: 1_700_000_000_000 + id * 137,
      host: `web-${id % 40}.example.com`,
      path: `/shop/items/${(id * 104_729) % 99_991}?page=${id % 9}`,
      status: id % 17 === 0 ? 404 : 200,
      seconds: ((id * 31) % 2000) / 1000,
    };
    return JSON.stringify(converter === 'JSON' ? { schema, payload } : payload);
  });
}

interface Job {
  readonly topic: string;
  readonly converter: Backlog['converter'];
  readonly records: number;
  readonly flushSize: number;
}

async function call(worker: SinkWorker, method: string, path: string, body?: object) {
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(`${worker.url}/connectors/${path}`, { method, headers, body: JSON.stringify(body) });
  const text = await response.text();
  if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
  return text && JSON.parse(text);
}

async function waitUntilStored(worker: SinkWorker, name: string, records: number): Promise<void> {
  const deadline = Date.now() + 30 * 60_000;
  for (let poll = 1; Date.now() < deadline; poll++) {
    await sleep(50);
    const { offsets } = await call(worker, 'GET', `${name}/offsets`);
    let stored = 0;
    for (const { offset } of offsets) stored += offset.kafka_offset;
    if (stored === records) return;
    const [task] = poll % 100 === 0 ? (await call(worker, 'GET', `${name}/status`)).tasks : [];
    if (task?.state === 'FAILED') throw new Error(task.trace);
  }
  throw new Error('the records were not stored in half an hour');
}

/** Records a second, from creating a connector until all are stored. */
async function drain(worker: SinkWorker, { topic, converter, records, flushSize }: Job): Promise<number> {
  const [name, directory] = [randomUUID(), createWorkingDirectory()];
  const config = { ...worker.config(directory, flushSize), topics: topic, 'value.converter': converters[converter] };
  try {
    const start = performance.now();
    await call(worker, 'PUT', `${name}/config`, config);
    await waitUntilStored(worker, name, records);
    const seconds = (performance.now() - start) / 1000;
    await call(worker, 'DELETE', name);
    const found = await worker.count(directory, topic);
    if (found !== records) throw new Error(`${found} records were stored, not ${records}`);
    return records / seconds;
  } finally {
    rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** The better of two runs in one process, the first of which warms it up, and the process's peak memory. */
async function measure(worker: SinkWorker, job: Job): Promise<{ rate: number; megabytes: number }> {
  try {
    const rate = Math.max(await drain(worker, job), await drain(worker, job));
    return { rate, megabytes: Math.round(kilobytesOf(worker.pid, 'VmHWM') / 1024) };
  } finally {
    await worker.stop();
  }
}

const widths = [44, 12, 10, 15, 10, 8];
const row = (...cells: string[]) =>
  console.log(cells.map((cell, at) => (at === 0 ? cell.padEnd(widths[0]!) : cell.padStart(widths[at]!))).join(''));
const whole = (value: number) => Math.round(value).toLocaleString('en');

/** Drains Kafka topics with `elastigres connect` and with Kafka Connect's file sink. Returns what went wrong. */
export async function measureSink(rows: number): Promise<string[]> {
  const failures: string[] = [];
  // Every partition then ends with a full file.
  const flushSize = Math.ceil(rows / 100);
  const kafka = await startKafka(['-Xmx1G']);
  const java = await startJavaClient(kafka.url);
  console.log();
  row('sink, in records a second', 'elastigres', 'memory', 'Kafka Connect', 'memory', 'ratio');
  for (const { converter, partitions, times, codec } of backlogs) {
    const job = {
      topic: `backlog_${converter}_${partitions}_${times}`,
      converter,
      records: flushSize * 100 * times,
      flushSize,
    };
    const label = `${whole(job.records)} ${converter}, ${partitions} partitions${codec === 'none' ? '' : `, ${codec}`}`;
    try {
      log(`Filling a topic with ${label}...`);
      const { topic, records: count } = job;
      await java.run('create', { topic, partitions });
      const producer = { 'compression.type': codec, 'linger.ms': 50, 'batch.size': 65_536 };
      await java.run('fill', { topic, partitions, count, producer, values: valuesFor(converter) });
      const ours = await measure(await startOurs(kafka.url), job);
      const theirs = await measure(await startRival(kafka.url), job);
      const cells = [ours, theirs].flatMap(({ rate, megabytes }) => [whole(rate), `${megabytes} MB`]);
      row(label, ...cells, `${(ours.rate / theirs.rate).toFixed(1)}x`);
      await java.run('delete', { topic });
    } catch (error) {
      failures.push(`sink (${label}): ${(error as Error).message}`);
    }
  }
  java.stop();
  await kafka.stop();
  return failures;
}
