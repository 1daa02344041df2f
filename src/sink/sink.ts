import { loadCodec, type Codec } from '../avro/codecs.js';
import { ContainerFormat } from '../avro/container-writer.js';
import { readSchemaText } from '../avro/container.js';
import { AvroError } from '../avro/contract.js';
import { parseSchemaJson } from '../avro/schema.js';
import { isObject } from '../bytes/json.js';
import { CONCURRENT_REQUESTS } from '../hdfs/ahead.js';
import type { FileSystem, FileSystemOptions } from '../hdfs/contract.js';
import { openFileSystem } from '../hdfs/open.js';
import { seldom } from '../hdfs/outage.js';
import type { HiveTables } from '../hive/contract.js';
import { spnego } from '../kerberos/spnego.js';
import { readSinkConfig } from './config.js';
import {
  SinkFailure,
  type FlatConfig,
  type PartitionWriter,
  type Sink,
  type SinkEnvironment,
  type SinkRecord,
  type Subscription,
  type WriterHooks,
} from './contract.js';
import { recordSchema, type RecordSchema } from './convert/converter.js';
import { createConverters } from './convert/converters.js';
import { rethrow } from './failures.js';
import { HiveSync } from './hive-sync.js';
import { hiddenProblem, topicProblem } from './names.js';
import { createPartitioner } from './partition/partitioner.js';
import type { SinkSettings } from './settings.js';
import { CommitLog } from './store/commit-log.js';
import { TableSchemas } from './store/table-schemas.js';
import { TopicStore, type LastFile } from './store/topic-store.js';
import { Turns } from './store/turns.js';
import { Writer, type Topic } from './writer.js';

export interface SinkParts {
  readonly settings: SinkSettings;
  readonly files: FileSystem;
  readonly hive: HiveTables | undefined;
  readonly codec: Codec;
  readonly warn: (message: string) => void;
}

function offsetAfter(file: LastFile | undefined): number | undefined {
  return file && file.last + 1;
}

/** Continues with the schema of files that are there already. The original connector notes its version inside. */
async function inheritSchema({ store, schemas, settings }: Topic, { path }: LastFile): Promise<void> {
  if (settings['schema.compatibility'] === 'none') return;
  try {
    const text = await readSchemaText(store.files.read(path));
    const json = parseSchemaJson(text);
    if (!isObject(json) || json.type !== 'record') throw new AvroError('its values are not records');
    const version = json['connect.version'];
    await schemas.admit(recordSchema(text, typeof version === 'number' ? version : undefined));
  } catch (error) {
    if (!(error instanceof AvroError)) throw error;
    throw new SinkFailure(`New files cannot form one table with ${store.files.urlOf(path)}: ${error.message}.`);
  }
}

export function createSink({ settings, files, hive, codec, warn }: SinkParts): Sink {
  const turns = new Turns(CONCURRENT_REQUESTS);
  const partitioner = createPartitioner(settings);
  const converterFor = createConverters(settings);
  const formats = new WeakMap<RecordSchema, ContainerFormat>();
  const topics = new Map<string, Topic>();

  const formatOf = (schema: RecordSchema): ContainerFormat => {
    if (!formats.has(schema)) formats.set(schema, new ContainerFormat(schema.text, codec));
    return formats.get(schema)!;
  };

  const topicOf = (name: string): Topic => {
    const problem = topicProblem(name) ?? (hive && hiddenProblem(name));
    if (problem) throw new SinkFailure(`${problem}.`);
    if (!topics.has(name)) {
      const store = new TopicStore(files, turns, settings['topics.dir'], name);
      const schemas = new TableSchemas(store, settings['schema.compatibility'], warn);
      const sync = hive && new HiveSync(hive, store, schemas, partitioner, settings, warn);
      topics.set(name, { settings, store, schemas, partitioner, convert: converterFor(name), formatOf, hive: sync });
    }
    return topics.get(name)!;
  };

  async function openPartition<Input extends SinkRecord>(
    name: string,
    partition: number,
    hooks: WriterHooks<Input>,
  ): Promise<PartitionWriter<Input>> {
    const topic = topicOf(name);
    const log = new CommitLog(topic.store, partition, warn);
    await log.claim(async (committed) => {
      if (committed !== undefined) return committed;
      const file = await topic.store.lastFile(partition);
      if (file) await inheritSchema(topic, file);
      return offsetAfter(file);
    });
    topic.hive?.catchUp();
    return new Writer(topic, partition, log, hooks);
  }

  async function readOffset(name: string, partition: number): Promise<number | undefined> {
    const { store } = topicOf(name);
    await store.checkOwner();
    const { manifest } = await new CommitLog(store, partition, warn).latest();
    return manifest ? (manifest.nextOffset ?? undefined) : offsetAfter(await store.lastFile(partition));
  }

  async function moveOffset(name: string, partition: number, offset: number | undefined): Promise<void> {
    const { store } = topicOf(name);
    const log = new CommitLog(store, partition, warn);
    await log.claim(async () => {
      const file = await store.lastFile(partition, true);
      if (offset === undefined || !file || offset > file.last) return offset ?? offsetAfter(file);
      throw new SinkFailure(
        `Offset ${offset} of partition ${partition} of ${name} would store records twice: ` +
          `${files.urlOf(file.path)} goes up to ${file.last}. Move or delete the files from that offset on first.`,
      );
    });
    await log.release();
  }

  const pattern = settings['topics.regex'];
  const subscription: Subscription = pattern ? { pattern } : { topics: settings.topics! };
  return {
    subscription,
    retryBackoffMs: settings['retry.backoff.ms'],
    openPartition: (name, partition, hooks) => openPartition(name, partition, hooks).catch(rethrow),
    readOffset: (name, partition) => readOffset(name, partition).catch(rethrow),
    moveOffset: (name, partition, offset) => moveOffset(name, partition, offset).catch(rethrow),
    async close() {
      await Promise.all([...topics.values()].map(async (topic) => topic.hive?.close()));
      hive?.close();
      await files.close().catch(() => {});
    },
  };
}

function kerberosLogin(settings: SinkSettings): FileSystemOptions['authorization'] {
  if (!settings['hdfs.authentication.kerberos']) return undefined;
  return spnego({ principal: settings['connect.hdfs.principal']!, keytab: settings['connect.hdfs.keytab']! });
}

export async function openSink(config: FlatConfig, { workerDefaults, warn }: SinkEnvironment): Promise<Sink> {
  const { settings, url, hadoop, metastore } = readSinkConfig(config, workerDefaults);
  const codec = await loadCodec(settings['avro.codec']);
  const hive = metastore && (await import('../hive/tables.js')).openHiveTables(metastore);
  const onOutage = seldom(({ message }) => warn(`waiting for the file system: ${message}.`));
  const files = openFileSystem(url, hadoop, { authorization: kerberosLogin(settings), onOutage });
  return createSink({ settings, files, hive, codec, warn });
}
