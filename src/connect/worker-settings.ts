// The worker's properties file, under Kafka Connect's own keys.
import { existsSync } from 'node:fs';
import { readKeyStore, type ClientIdentity } from '../config/key-stores.js';
import { readLogFormat, type LogFormat } from '../config/operation.js';
import { readPropertyFile, type PropertyFile } from '../config/properties.js';
import { InvalidValue, readHost, readListeningPort, readPath, readSecret, wholeNumber } from '../config/values.js';
import type { NewTopic } from '../kafka/client.js';
import type { GroupTiming } from '../kafka/group.js';
import { kafkaReaders, kafkaSettings, type KafkaSettings } from '../kafka/settings.js';
import { HADOOP_KEY } from '../sink/config.js';
import type { FlatConfig, SettingDefinition } from '../sink/contract.js';
import { sinkSettings } from '../sink/settings.js';
import { isLoopback } from '../wire/loopback.js';
import { readReplicas, readTopicName } from './connector-config.js';

export interface RestSettings {
  readonly host: string;
  readonly port: number;
  readonly advertisedHost?: string;
  /** Without an identity, the certificate is self-signed. */
  readonly tls?: { readonly identity?: ClientIdentity };
  readonly usersFile?: string;
}

export interface WorkerSettings {
  readonly kafka: KafkaSettings;
  readonly group: string;
  readonly configTopic: NewTopic;
  readonly statusTopic: NewTopic;
  readonly workerTiming: GroupTiming;
  readonly taskTiming: GroupTiming;
  /** How long a new topic or partition may go unnoticed. */
  readonly metadataAgeMs: number;
  readonly shutdownMs: number;
  readonly sinkDefaults: FlatConfig;
  readonly rest: RestSettings;
  readonly logFormat: LogFormat;
}

const DEFAULT_FILE = 'etc/connect.properties';
const readMilliseconds = wholeNumber(1, 3_600_000);

function readListener(text: string): { secure: boolean; host: string; port: number } {
  const [, scheme, host = '', port] = /^(https?):\/\/([^,/]*):(\d+)\/?$/i.exec(text) ?? [];
  if (!scheme) throw new InvalidValue('must be one address, such as http://127.0.0.1:8083');
  return { secure: scheme.length === 5, host: readHost(host || '0.0.0.0'), port: readListeningPort(port!) };
}

/** Checks a default for connectors, and keeps its text. */
function defaultFor({ read }: SettingDefinition): (text: string) => string {
  return (text) => (read(text), text);
}

const sinkReaders = Object.fromEntries(
  Object.entries(sinkSettings)
    .filter(([name]) => /^(value\.converter|hadoop\.conf\.dir)\b/.test(name))
    .map(([name, definition]) => [name, defaultFor(definition)]),
);

/** Hadoop has too many settings to list. */
const readerOfHadoopKey = (key: string): typeof readSecret | undefined =>
  HADOOP_KEY.test(key) ? readSecret : undefined;

/** Keys of Connect's that have nothing to do here: keys are not stored, offsets live in the files, nothing plugs in. */
const idleKeys = [
  'key.converter',
  'key.converter.schemas.enable',
  'key.converter.schema.registry.url',
  'offset.storage.topic',
  'offset.storage.file.filename',
  'offset.storage.replication.factor',
  'offset.storage.partitions',
  'offset.flush.interval.ms',
  'status.storage.partitions',
  'plugin.path',
  'plugin.discovery',
];

const readers = {
  ...kafkaReaders,
  'group.id': readTopicName,
  'config.storage.topic': readTopicName,
  'config.storage.replication.factor': readReplicas,
  'status.storage.topic': readTopicName,
  'status.storage.replication.factor': readReplicas,
  'session.timeout.ms': readMilliseconds,
  'heartbeat.interval.ms': readMilliseconds,
  'consumer.session.timeout.ms': readMilliseconds,
  'consumer.heartbeat.interval.ms': readMilliseconds,
  'consumer.metadata.max.age.ms': readMilliseconds,
  'task.shutdown.graceful.timeout.ms': readMilliseconds,
  listeners: readListener,
  'listeners.https.ssl.keystore.location': readPath,
  'listeners.https.ssl.keystore.password': readSecret,
  'listeners.https.ssl.key.password': readSecret,
  'rest.advertised.host.name': readHost,
  'rest.users.file': readPath,
  'elastigres.log.format': readLogFormat,
};

type WorkerFile = PropertyFile<typeof readers>;

function restSettings({ values, placeOf }: WorkerFile): RestSettings {
  const { secure, host, port } = values.listeners ?? { secure: false, host: '127.0.0.1', port: 8083 };
  const usersFile = values['rest.users.file'];
  if (host !== 'localhost' && !isLoopback(host) && !(usersFile && secure)) {
    const advice = 'Set rest.users.file and use https, or listen on http://127.0.0.1';
    throw new Error(
      `${placeOf('listeners')} is open to other machines, so it needs logins and TLS. ${advice}:${port}.`,
    );
  }
  const store = values['listeners.https.ssl.keystore.location'];
  const passwords = [values['listeners.https.ssl.keystore.password'], values['listeners.https.ssl.key.password']];
  if (store && !secure) throw new Error(`${placeOf('listeners')} must start with https to use a key store.`);
  const tls = secure ? { identity: store ? readKeyStore(store, ...passwords) : undefined } : undefined;
  return { host, port, advertisedHost: values['rest.advertised.host.name'], tls, usersFile };
}

function timingOf({ values, placeOf }: WorkerFile, prefix: '' | 'consumer.', usualSessionMs: number): GroupTiming {
  const sessionMs = values[`${prefix}session.timeout.ms`] ?? usualSessionMs;
  const heartbeatMs = values[`${prefix}heartbeat.interval.ms`] ?? Math.min(3000, Math.ceil(sessionMs / 3));
  if (heartbeatMs < sessionMs) return { sessionMs, heartbeatMs };
  throw new Error(`${placeOf(`${prefix}heartbeat.interval.ms`)} must be less than the session's ${sessionMs}.`);
}

export function workerSettings(path = existsSync(DEFAULT_FILE) ? DEFAULT_FILE : undefined): WorkerSettings {
  const idle = Object.fromEntries(idleKeys.map((key) => [key, readSecret]));
  const file: WorkerFile = path
    ? readPropertyFile(path, { ...readers, ...sinkReaders, ...idle }, process.env, readerOfHadoopKey)
    : { values: {}, placeOf: (key) => key };
  const { values, placeOf } = file;
  const group = values['group.id'] ?? 'elastigres-connect';
  const topicFor = (kind: 'config' | 'status'): NewTopic => ({
    name: values[`${kind}.storage.topic`] ?? `${group}-${kind}`,
    replicas: values[`${kind}.storage.replication.factor`],
  });
  const [configTopic, statusTopic] = [topicFor('config'), topicFor('status')];
  if (configTopic.name === statusTopic.name)
    throw new Error(`${placeOf('status.storage.topic')} must differ from config.storage.topic.`);
  return {
    kafka: kafkaSettings(file),
    group,
    configTopic,
    statusTopic,
    workerTiming: timingOf(file, '', 10_000),
    taskTiming: timingOf(file, 'consumer.', 45_000),
    metadataAgeMs: values['consumer.metadata.max.age.ms'] ?? 10_000,
    shutdownMs: values['task.shutdown.graceful.timeout.ms'] ?? 5000,
    sinkDefaults: Object.fromEntries(
      Object.entries(values).filter(([key]) => key in sinkReaders || HADOOP_KEY.test(key)),
    ) as FlatConfig,
    rest: restSettings(file),
    logFormat: values['elastigres.log.format'] ?? 'auto',
  };
}
