// The part of a connector's configuration that is the worker's business. The sink reads the rest.
import { InvalidValue, oneOf, readBoolean, wholeNumber } from '../config/values.js';
import { checkSinkConfig, readEach } from '../sink/config.js';
import type { FlatConfig, SettingDefinition } from '../sink/contract.js';
import { sinkSettings } from '../sink/settings.js';

export const connectorClasses = [
  'io.confluent.connect.hdfs.HdfsSinkConnector',
  'io.confluent.connect.hdfs3.Hdfs3SinkConnector',
] as const;

/** By its full name, its short name, or that without `Connector`. */
export function findClass(name: string): string | undefined {
  return connectorClasses.find((full) => [name, `${name}Connector`].some((it) => `.${full}`.endsWith(`.${it}`)));
}

export function readTopicName(text: string): string {
  if (/^[\w.-]{1,240}$/.test(text)) return text;
  throw new InvalidValue('must be up to 240 letters, digits, dots, dashes and underscores');
}

/** -1 leaves it to the broker. */
export const readReplicas = (text: string): number => (text === '-1' ? -1 : wholeNumber(1, 100)(text));

function readName(text: string): string {
  if (/^[^\p{Cc}\p{Cs}]{1,255}$/u.test(text)) return text;
  throw new InvalidValue('must be up to 255 characters, and no control characters');
}

function readClass(text: string): string {
  const found = findClass(text);
  if (found) return found;
  throw new InvalidValue(`must be ${connectorClasses.join(' or ')}`);
}

/** Passing over one of these would store other data than was asked for. */
function unsupported(): never {
  throw new InvalidValue('is not supported');
}

const common = { group: 'Common', importance: 'HIGH' } as const;
const errors = { group: 'Error Handling', importance: 'MEDIUM' } as const;

// prettier-ignore
const workerDefinitions = {
  name: { ...common, read: readName, type: 'STRING', required: true,
    doc: "The connector's name." },
  'connector.class': { ...common, read: readClass, type: 'STRING', required: true,
    doc: 'HdfsSinkConnector or Hdfs3SinkConnector, which are the same here.' },
  'tasks.max': { ...common, read: wholeNumber(1, 256), type: 'INT', default: '1',
    doc: 'How many tasks share the partitions. Tasks are spread over the workers.' },
  transforms: { ...common, read: unsupported, type: 'LIST', importance: 'LOW',
    doc: 'Not supported.' },
  'errors.tolerance': { ...errors, read: oneOf('none', 'all'), type: 'STRING', default: 'none', recommended: ['none', 'all'],
    doc: 'Whether a bad record fails the task or is skipped.' },
  'errors.log.enable': { ...errors, read: readBoolean, type: 'BOOLEAN', default: 'false',
    doc: "Whether every skipped record is logged, and not only a partition's first." },
  'errors.deadletterqueue.topic.name': { ...errors, read: readTopicName, type: 'STRING',
    doc: 'The topic that gets a copy of each bad record.' },
  'errors.deadletterqueue.topic.replication.factor': { ...errors, read: readReplicas, type: 'INT',
    doc: 'The replicas of that topic, if it has to be created. Three, or as many as there are brokers.' },
  'errors.deadletterqueue.context.headers.enable': { ...errors, read: readBoolean, type: 'BOOLEAN', default: 'false',
    doc: 'Whether a dead letter gets __connect.errors.* headers that say what was wrong.' },
} as const satisfies Record<string, SettingDefinition>;

type Definitions = typeof workerDefinitions;

export const definitions: Readonly<Record<string, SettingDefinition>> = { ...workerDefinitions, ...sinkSettings };

/** Of a configuration that has been checked. */
export function settingOf<Name extends keyof Definitions>(
  config: FlatConfig,
  name: Name,
): ReturnType<Definitions[Name]['read']> | (Definitions[Name] extends { default: string } ? never : undefined) {
  const text = config[name]?.trim() || definitions[name]!.default;
  return (text === undefined ? undefined : workerDefinitions[name].read(text)) as ReturnType<Definitions[Name]['read']>;
}

/** Overrides that ask for what is done anyway, or that only tune Java's consumer. */
const harmlessOverride =
  /^(auto\.offset\.reset=earliest|isolation\.level=read_committed|(max\.poll|fetch|max\.partition\.fetch)\..*)$/;

/** Whole sentences, by setting. Empty if all is well. */
export function checkConnectorConfig(config: FlatConfig, workerDefaults: FlatConfig): Map<string, readonly string[]> {
  const problems = new Map(checkSinkConfig(config, workerDefaults));
  readEach(workerDefinitions, config, (name, problem) => problems.set(name, [`${name} ${problem}.`]));
  for (const [name, text] of Object.entries(config)) {
    const [, override] = /^consumer\.override\.(.*)/.exec(name) ?? [];
    if (override && !harmlessOverride.test(`${override}=${text.trim()}`))
      problems.set(name, [`${name} is not supported: every connector reads as the worker does.`]);
  }
  return problems;
}
