// The two sinks, each behind the same REST API and each writing to the local disk.
import { randomUUID } from 'node:crypto';
import { createReadStream, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readBlocks } from '#src/avro/container.js';
import { loopback, reservePort } from '#src/local/port.js';
import { Supervised } from '#src/local/supervised.js';
import { propertiesText, startRealConnect } from '../test/support/kafka.js';
import { entryPoint } from './elastigres.js';

export interface SinkWorker {
  readonly name: string;
  readonly url: string;
  readonly pid: number;
  config(directory: string, ourSettings: Record<string, string>): Record<string, string>;
  /** Reads back what was stored. */
  count(directory: string, topic: string): Promise<number>;
  stop(this: void): Promise<void>;
}

/** Each side's offsets tell when it has finished, so both publish them this often. */
const reportMs = 100;

/** Those of Kafka's own connect-distributed.sh. */
const connectJvm = ['-Xms256M', '-Xmx2G', '-XX:+UseG1GC', '-XX:MaxGCPauseMillis=20', '-XX:MaxInlineLevel=15'];

export async function startRival(broker: string): Promise<SinkWorker> {
  return {
    ...(await startRealConnect(broker, `rival-${randomUUID()}`, { jvm: connectJvm, flushMs: reportMs })),
    name: 'Kafka Connect',
    config: (directory) => ({ 'connector.class': 'FileStreamSink', file: join(directory, 'lines') }),
    async count(directory) {
      let lines = 0;
      for await (const chunk of createReadStream(join(directory, 'lines')) as AsyncIterable<Buffer>)
        for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, at + 1)) lines++;
      return lines;
    },
  };
}

async function countAvro(directory: string): Promise<number> {
  let records = 0;
  for (const name of readdirSync(directory, { recursive: true, encoding: 'utf8' })) {
    if (!name.endsWith('.avro')) continue;
    for await (const { count } of readBlocks(createReadStream(join(directory, name)))) records += count;
  }
  return records;
}

export async function startOurs(broker: string): Promise<SinkWorker> {
  const url = `http://${loopback}:${await reservePort()}`;
  const properties = { 'bootstrap.servers': broker, listeners: url, 'consumer.heartbeat.interval.ms': reportMs };
  const program = new Supervised({
    name: 'elastigres connect',
    command: [process.execPath, entryPoint, 'connect', '--config', 'worker.properties'],
    files: { 'worker.properties': propertiesText(properties) },
  });
  await program.ready(async () => {
    if (!(await fetch(`${url}/health`)).ok) throw new Error('it is still starting');
  });
  return {
    name: 'elastigres',
    url,
    pid: program.pid,
    config: (directory, settings) => ({
      'connector.class': 'HdfsSink',
      'hdfs.url': `file://${directory}`,
      ...settings,
    }),
    count: (directory, topic) => countAvro(join(directory, 'topics', topic)),
    stop: () => program.stop(),
  };
}
