// Workers as processes, Java's producer, and a reader of committed files that shares no code with the writer.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import avsc from 'avsc';
import { readHadoopSettings } from '#src/config/hadoop.js';
import { failedWith, type FileSystem } from '#src/hdfs/contract.js';
import { openFileSystem } from '#src/hdfs/open.js';
import { loopback, reservePort } from '#src/local/port.js';
import { propertiesText, startJavaClient } from '../support/kafka.js';
import { runCli, temporaryDirectory } from '../support/processes.js';
import { exactType } from '../support/registry.js';

export const broker = process.env.KAFKA_BROKER ?? assert.fail('Run these tests with npm run test:sink.');
export const java = await startJavaClient(broker);
after(java.stop);

export const unique = (prefix: string) => `${prefix}_${randomUUID().slice(0, 8)}`;
export const sinkClass = 'io.confluent.connect.hdfs.HdfsSinkConnector';

export async function newTopic(partitions = 1, topic = unique('topic')) {
  await java.run('create', { topic, partitions });
  return topic;
}

/** Repeats a check until it stops throwing. */
export async function until<Result>(check: () => Result | Promise<Result>, timeoutMs = 180_000) {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 20; ; pause = Math.min(500, pause * 1.3)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(pause);
  }
}

export function restClient(url: string) {
  return async (method: string, path: string, body?: unknown) => {
    const headers = body === undefined ? undefined : { 'content-type': 'application/json' };
    const text = typeof body === 'string' ? body : JSON.stringify(body);
    const response = await fetch(url + path, { method, headers, body: text });
    const answer = await response.text();
    return { status: response.status, headers: response.headers, body: answer ? JSON.parse(answer) : undefined };
  };
}

export type Properties = Record<string, string | number | boolean>;

const workerFiles = temporaryDirectory();

export function workerFile(properties: Properties) {
  const file = join(workerFiles, `${unique('connect')}.properties`);
  const usual = {
    'bootstrap.servers': broker,
    'group.id': unique('workers'),
    listeners: `http://${loopback}:0`,
    'heartbeat.interval.ms': 200,
    'consumer.heartbeat.interval.ms': 200,
    'consumer.metadata.max.age.ms': 200,
    'elastigres.log.format': 'text',
  };
  writeFileSync(file, propertiesText({ ...usual, ...properties }));
  return file;
}

/** With these, a worker that is started again is the same member of the same group. */
export const identity = async (group = unique('workers')) => ({
  'group.id': group,
  listeners: `http://${loopback}:${await reservePort()}`,
});

export async function startWorker(properties: Properties = {}) {
  const { child, ended, printed } = runCli(['connect', '--config', workerFile(properties)]);
  let log = '';
  child.stderr.on('data', (chunk) => (log += chunk));
  const [, url] = await printed(/API is at (\S+)\n/);
  const call = restClient(url);
  const status = async (name: string) => (await call('GET', `/connectors/${name}/status`)).body;
  const end = (signal: NodeJS.Signals) => (child.kill(signal), ended);
  return {
    url,
    child,
    call,
    status,
    log: () => log,
    stop: () => end('SIGTERM'),
    kill: () => end('SIGKILL'),
    async create(config: Properties, name = unique('sink')) {
      const answer = await call('POST', '/connectors', { name, config: { 'connector.class': sinkClass, ...config } });
      assert.equal(answer.status, 201, answer.body.message);
      return name;
    },
    /** Waits for the tasks to be in these states, and gives them. */
    tasksAre: (name: string, ...states: string[]) =>
      until(async () => {
        const { tasks } = await status(name);
        assert.deepEqual(
          tasks.map(({ state }: { state: string }) => state),
          states,
          JSON.stringify(tasks),
        );
        return tasks;
      }),
    /** The next offset of each partition, as the REST API has it. */
    async offsets(name: string) {
      const { offsets } = (await call('GET', `/connectors/${name}/offsets`)).body;
      const found: number[] = [];
      for (const { partition, offset } of offsets) found[partition.kafka_partition] = offset.kafka_offset;
      return found;
    },
  };
}

export type TestWorker = Awaited<ReturnType<typeof startWorker>>;

export async function readAvro(bytes: Buffer) {
  const decoder = new avsc.streams.BlockDecoder({ parseHook: exactType });
  const values: ReturnType<typeof JSON.parse>[] = [];
  decoder.on('data', (value) => values.push(value)).end(bytes);
  await once(decoder, 'end');
  return values;
}

/** The committed files under a URL's `topics` directory. */
export class Archive {
  readonly files: FileSystem;
  readonly #contents = new Map<string, ReturnType<typeof readAvro>>();

  constructor(
    readonly url = `file://${temporaryDirectory()}`,
    confDirectory?: string,
  ) {
    this.files = openFileSystem(url, readHadoopSettings(confDirectory));
    after(() => this.files.close());
  }

  async paths(table: string, directory = join(this.files.base, 'topics', table)): Promise<string[]> {
    const entries = await this.files.list(directory).catch((error) => {
      if (failedWith(error, 'not-found')) return [];
      throw error;
    });
    const visible = entries.filter(({ name }) => !/^[_.]/.test(name));
    const inner = visible.map(async ({ path, type }) => (type === 'file' ? [path] : this.paths(table, path)));
    return (await Promise.all(inner)).flat();
  }

  /** Each file's name and values, in the order of partitions and offsets. */
  async read(table: string) {
    const found = [];
    for (const path of await this.paths(table)) {
      const [partition, first, last] = /\+(\d+)\+(\d+)\+(\d+)\.avro$/.exec(path)!.slice(1).map(Number);
      if (!this.#contents.has(path)) {
        const chunks = [];
        for await (const chunk of this.files.read(path)) chunks.push(chunk);
        this.#contents.set(path, readAvro(Buffer.concat(chunks)));
      }
      found.push({ path, partition, first, last, values: await this.#contents.get(path)! });
    }
    return found.sort((a, b) => a.partition - b.partition || a.first - b.first);
  }

  /** A value that is no record is stored as a record's one field. */
  holds(table: string, expected: string[]) {
    return until(async () =>
      assert.deepEqual(
        (await this.read(table)).flatMap(({ values }) => values.map(({ value }) => value)),
        expected,
      ),
    );
  }
}

export const strings = (archive: Archive, topics: string, flushSize = 1) => ({
  topics,
  'hdfs.url': archive.url,
  'flush.size': flushSize,
  'value.converter': 'org.apache.kafka.connect.storage.StringConverter',
});

export const send = (topic: string, values: unknown[], producer = {}): Promise<number[]> =>
  java.run('send', { topic, producer, records: values.map((value) => ({ value })) });

export const numbered = (count: number, from = 0) => Array.from({ length: count }, (_, index) => `r${from + index}`);
