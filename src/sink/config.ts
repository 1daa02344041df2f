import { readHadoopSettings, type HadoopSettings } from '../config/hadoop.js';
import { findMetastore, type MetastoreSettings } from '../config/hive-settings.js';
import { InvalidValue } from '../config/values.js';
import { locate } from '../hdfs/location.js';
import { SinkFailure, type ConfigProblems, type FlatConfig, type SettingDefinition } from './contract.js';
import { hiddenProblem } from './names.js';
import { keyProblem } from './partition/path-format.js';
import { sinkSettings, type SettingName, type SinkSettings } from './settings.js';

export interface SinkConfig {
  readonly settings: SinkSettings;
  readonly url: string;
  readonly hadoop: HadoopSettings;
  readonly metastore: MetastoreSettings | undefined;
}

type Report = (name: SettingName, problem: string) => void;

/** The worker's properties that are Hadoop's. */
export const HADOOP_KEY = /^(d?fs|hadoop|ssl\.client)\./;

function pick(config: FlatConfig, names: RegExp): FlatConfig {
  return Object.fromEntries(Object.entries(config).filter(([name, text]) => names.test(name) && text.trim() !== ''));
}

/** As in Connect, a connector that names a converter inherits none of the worker's options for it. */
function withDefaults(config: FlatConfig, worker: FlatConfig): FlatConfig {
  const converter = config['value.converter']?.trim() ? {} : pick(worker, /^value\.converter\b/);
  return { ...pick(worker, /^hadoop\.conf\.dir$/), ...converter, ...pick(config, /./) };
}

/** The values of the settings that can be read. An empty text counts as none. */
export function readEach<Name extends string>(
  definitions: Readonly<Record<Name, SettingDefinition>>,
  config: FlatConfig,
  report: (name: Name, problem: string) => void,
): Partial<Record<Name, unknown>> {
  const values: Partial<Record<Name, unknown>> = {};
  for (const [name, definition] of Object.entries(definitions) as [Name, SettingDefinition][]) {
    const text = config[name]?.trim() || definition.default;
    try {
      if (text !== undefined) values[name] = definition.read(text);
      else if (definition.required) throw new InvalidValue('is required');
    } catch (error) {
      if (!(error instanceof InvalidValue)) throw error;
      report(name, error.message);
    }
  }
  return values;
}

function checkCombinations(settings: SinkSettings, report: Report): void {
  const need = (name: SettingName, why: string): void => {
    const value = settings[name];
    if (value === undefined || (Array.isArray(value) && value.length === 0)) report(name, `is required ${why}`);
  };
  if (!settings['topics.regex']) need('topics', 'unless topics.regex is set');
  else if (settings.topics) report('topics.regex', 'cannot be set together with topics');
  if (!settings['store.url']) need('hdfs.url', 'unless store.url is set');
  if (settings['value.converter'] === 'Avro') need('value.converter.schema.registry.url', 'by AvroConverter');
  if (settings['hdfs.authentication.kerberos'])
    for (const name of ['connect.hdfs.principal', 'connect.hdfs.keytab'] as const) need(name, 'for Kerberos');
  if (settings['partitioner.class'] === 'Field') need('partition.field.name', 'by FieldPartitioner');
  if (settings['partitioner.class'] === 'TimeBased')
    for (const name of ['path.format', 'partition.duration.ms'] as const) need(name, 'by TimeBasedPartitioner');
  if (!settings['hive.integration']) return;
  if (settings['schema.compatibility'] === 'none')
    report('schema.compatibility', 'must be BACKWARD, FORWARD or FULL with hive.integration: a table has one schema');
  const hidden = settings.topics?.map(hiddenProblem).find(Boolean);
  if (hidden) report('topics', `cannot be used: ${hidden}`);
  const problem = settings['partitioner.class'] === 'TimeBased' && keyProblem(settings['path.format'] ?? []);
  if (problem) report('path.format', problem);
}

function examine(given: FlatConfig, worker: FlatConfig): { config: SinkConfig; problems: ConfigProblems } {
  const problems = new Map<string, string[]>();
  const report: Report = (name, problem) => {
    // A value that cannot be read also looks absent, which is no second problem.
    if (!problems.has(name)) problems.set(name, [`${name} ${problem.replace(/\.$/, '')}.`]);
  };
  const attempt = <Value>(name: SettingName, find: () => Value): Value | undefined => {
    try {
      return find();
    } catch (error) {
      report(name, `cannot be used: ${(error as Error).message}`);
      return undefined;
    }
  };
  const settings = readEach(sinkSettings, withDefaults(given, worker), report) as SinkSettings;
  checkCombinations(settings, report);

  const urlName = settings['store.url'] ? 'store.url' : 'hdfs.url';
  const url = settings[urlName];
  const hadoop = attempt('hadoop.conf.dir', () =>
    readHadoopSettings(settings['hadoop.conf.dir']).with(pick(worker, HADOOP_KEY)),
  );
  if (url && hadoop) attempt(urlName, () => locate(url, hadoop));
  const metastore = settings['hive.integration']
    ? attempt('hive.metastore.uris', () =>
        findMetastore({ uris: settings['hive.metastore.uris'], confDirectory: settings['hive.conf.dir'] }),
      )
    : undefined;
  return { config: { settings, url: url!, hadoop: hadoop!, metastore }, problems };
}

export function checkSinkConfig(config: FlatConfig, workerDefaults: FlatConfig): ConfigProblems {
  return examine(config, workerDefaults).problems;
}

export function readSinkConfig(given: FlatConfig, workerDefaults: FlatConfig): SinkConfig {
  const { config, problems } = examine(given, workerDefaults);
  if (problems.size > 0) throw new SinkFailure([...problems.values()].flat().join(' '));
  return config;
}
