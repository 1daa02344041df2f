import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { log } from '#src/cli/output.js';
import { createWorkingDirectory } from '#src/local/supervised.js';
import { startJavaClient, startKafka } from '../test/support/kafka.js';
import { startRegistry } from '../test/support/registry.js';
import { kilobytesOf } from './elastigres.js';
import { tablePrinter } from './report.js';
import { startOurs, startRival, type SinkWorker } from './sink-contenders.js';
import { shapesOf, type Shape } from './sink-records.js';

interface Backlog {
  readonly shape: keyof ReturnType<typeof shapesOf>;
  /** A multiple of the suite's number of records. */
  readonly times: number;
  readonly partitions?: number;
  /** Of Kafka's batches. */
  readonly compression?: string;
  /** More settings of our connector, and what to call them. Connect's file sink has nothing like them. */
  readonly files?: readonly [label: string, settings: Record<string, string>];
  /** Connect lacks an Avro converter, and makes no commits. */
  readonly hasNoRival?: boolean;
}

const hourly = { 'partitioner.class': 'Hourly', 'timestamp.extractor': 'RecordField', 'timestamp.field': 'placed' };
const byCity = { 'partitioner.class': 'Field', 'partition.field.name': 'customer.city' };

// Each has records enough that starting a connector is a small part of its run.
const backlogs: Backlog[] = [
  { shape: 'JSON', times: 1 },
  { shape: 'JSON', times: 10, compression: 'lz4' },
  { shape: 'string', times: 4 },
  { shape: 'string', times: 4, partitions: 100 },
  { shape: 'wide JSON', times: 0.04, compression: 'zstd' },
  {
    shape: 'nested JSON',
    times: 0.4,
    compression: 'gzip',
    files: ['by hour, snappy', { ...hourly, 'avro.codec': 'snappy' }],
  },
  { shape: 'plain JSON', times: 1, compression: 'snappy', files: ['by city', byCity] },
  { shape: 'Avro', times: 2, files: ['deflate', { 'avro.codec': 'deflate' }], hasNoRival: true },
  { shape: 'string', times: 0.01, files: ['flush.size=1', { 'flush.size': '1' }], hasNoRival: true },
];

interface Job {
  readonly topic: string;
  readonly converter: Shape['converter'];
  /** For our sink only. */
  readonly settings: Record<string, string>;
  readonly records: number;
  readonly runs: number;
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
async function drain(worker: SinkWorker, { topic, converter, settings, records }: Job): Promise<number> {
  const [name, directory] = [randomUUID(), createWorkingDirectory()];
  const config = { ...worker.config(directory, settings), ...converter, topics: topic };
  try {
    const start = performance.now();
    await call(worker, 'PUT', `${name}/config`, config);
    await waitUntilStored(worker, name, records);
    const seconds = (performance.now() - start) / 1000;
    await call(worker, 'DELETE', name);
    const found = await worker.count(directory, topic);
    if (found !== records) throw new Error(`${worker.name} stored ${found} records, not ${records}`);
    return records / seconds;
  } finally {
    rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** The best of the runs in one process, the first of which warms it up, and the process's peak memory. */
async function measure(worker: SinkWorker, job: Job): Promise<{ rate: number; megabytes: number }> {
  try {
    let rate = 0;
    for (let run = 0; run < job.runs; run++) rate = Math.max(rate, await drain(worker, job));
    return { rate, megabytes: Math.round(kilobytesOf(worker.pid, 'VmHWM') / 1024) };
  } finally {
    await worker.stop();
  }
}

const whole = (value: number) => Math.round(value).toLocaleString('en');

/** Drains Kafka topics with `elastigres connect` and with Kafka Connect's file sink. Returns what went wrong. */
export async function measureSink(rows: number): Promise<string[]> {
  const failures: string[] = [];
  const [kafka, registry] = await Promise.all([startKafka(['-Xmx1G']), startRegistry()]);
  const java = await startJavaClient(kafka.url);
  const shapes = shapesOf(registry);
  const print = tablePrinter('sink (records a second)', ['elastigres', 'memory', 'Connect', 'memory', 'speed-up'], 60);
  for (const [index, backlog] of backlogs.entries()) {
    const { shape, times, partitions = 4, compression = 'none', files: [how, settings] = [] } = backlog;
    // Every partition ends with a full file.
    const flushSize = Math.ceil((rows * Math.min(times, 1)) / 100);
    const [topic, count] = [`backlog_${index}`, flushSize * 100 * Math.max(times, 1)];
    const { converter, values }: Shape = shapes[shape];
    // The longest backlog warms a process up by itself.
    const runs = times < 10 ? 2 : 1;
    const job = { topic, converter, settings: { 'flush.size': String(flushSize), ...settings }, records: count, runs };
    const traits = [`${whole(count)} ${shape}`, backlog.partitions && `${partitions} partitions`, backlog.compression];
    const label = traits.filter(Boolean).join(', ') + (how ? `; ${how}` : '');
    try {
      log(`Filling a topic with ${label}...`);
      await java.run('create', { topic, partitions });
      const producer = { 'compression.type': compression, 'linger.ms': 50, 'batch.size': 65_536 };
      const encoded = values().map((value) => ({ base64: Buffer.from(value).toString('base64') }));
      await java.run('fill', { topic, partitions, count, producer, values: encoded });
      const results = [await measure(await startOurs(kafka.url), job)];
      if (!backlog.hasNoRival) results.push(await measure(await startRival(kafka.url), job));
      const cells = results.flatMap(({ rate, megabytes }) => [whole(rate), `${megabytes} MB`]);
      print(label, results[1] ? [...cells, `${(results[0]!.rate / results[1].rate).toFixed(1)}x`] : cells);
      await java.run('delete', { topic });
    } catch (error) {
      failures.push(`sink (${label}): ${(error as Error).message}`);
    }
  }
  java.stop();
  await Promise.all([kafka.stop(), registry.close()]);
  return failures;
}
