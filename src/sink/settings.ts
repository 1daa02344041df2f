// The connector's settings. One table serves validation, the REST API's description and the sink itself.
import { posix } from 'node:path';
import { writableCodecs } from '../avro/codecs.js';
import { readPrincipal } from '../config/hive-settings.js';
import { InvalidValue, oneOf, readBoolean, readClusterUrls, wholeNumber } from '../config/values.js';
import type { SettingDefinition } from './contract.js';
import { readList, readTopics } from './names.js';
import { readLocale, readPathFormat, readTimeZone } from './partition/path-format.js';

type Traits = Omit<SettingDefinition, 'read' | 'group'>;

const MAX_INT = 2 ** 31 - 1;
const readText = (text: string): string => text;
const readMilliseconds = wholeNumber(1, Number.MAX_SAFE_INTEGER);
const readInterval = (text: string): number | undefined => (/^(-1|0)$/.test(text) ? undefined : readMilliseconds(text));

/** Takes a class's full name, its short name, or that without `suffix`. */
function classOf<const Choice extends string>(suffix: string, ...choices: Choice[]): (text: string) => Choice {
  return (text) => {
    const [, name] = /^(?:(?:io\.confluent|org\.apache\.kafka)\.connect\.[a-z.]+\.)?(\w+)$/.exec(text) ?? [];
    const choice = choices.find((known) => known === name || known + suffix === name);
    if (choice) return choice;
    const names = choices.map((known) => known + suffix).join(', ');
    throw new InvalidValue(`must be one of ${names}, not ${JSON.stringify(text)}`);
  };
}

function readPattern(text: string): RegExp {
  try {
    // Java's patterns must match the whole name. The `u` flag refuses the escapes that only Java knows.
    const [, caseless, source = ''] = /^(\(\?i\))?(.*)$/s.exec(text) ?? [];
    const plain = source.replace(/\\([^\da-z])/gi, (_, char: string) => `\\u{${char.charCodeAt(0).toString(16)}}`);
    return new RegExp(`^(?:${new RegExp(plain, 'u').source})$`, caseless ? 'iu' : 'u');
  } catch (error) {
    throw new InvalidValue(`is not a regular expression: ${(error as Error).message}`);
  }
}

function readDirectory(text: string): string {
  if (text.split('/').includes('..') || text.includes(':'))
    throw new InvalidValue('must be a plain path, without .. or :');
  return posix.resolve('/', text);
}

function readDatabase(text: string): string {
  if (/^\w{1,128}$/.test(text)) return text;
  throw new InvalidValue('must be up to 128 letters, digits and underscores');
}

function setting<Value, const Given extends Traits>(
  group: string,
  read: (text: string) => Value,
  traits: Given,
): Given & SettingDefinition<Value> {
  return { group, read, ...traits };
}

// prettier-ignore
export const sinkSettings = {
  topics: setting('Common', readTopics, { type: 'LIST', importance: 'HIGH',
    doc: 'The topics to store. /stream:topic reads the Kafka topic stream_topic.' }),
  'topics.regex': setting('Common', readPattern, { type: 'STRING', importance: 'HIGH',
    doc: 'A pattern for the whole names of the topics to store, instead of topics.' }),

  'value.converter': setting('Records', classOf('Converter', 'Avro', 'Json', 'String'), { type: 'CLASS', default: 'org.apache.kafka.connect.json.JsonConverter', importance: 'LOW',
    doc: "How values are read: AvroConverter, JsonConverter or StringConverter. By default the worker's." }),
  'value.converter.schemas.enable': setting('Records', readBoolean, { type: 'BOOLEAN', default: 'true', importance: 'MEDIUM',
    doc: 'Whether each JSON value is an envelope with schema and payload.' }),
  'value.converter.replace.null.with.default': setting('Records', readBoolean, { type: 'BOOLEAN', default: 'true', importance: 'LOW',
    doc: 'Whether a JSON null in an optional field with a default becomes that default.' }),
  'value.converter.schema.registry.url': setting('Records', readClusterUrls, { type: 'LIST', importance: 'MEDIUM',
    doc: "The schema registry's URLs, for AvroConverter." }),
  'value.converter.basic.auth.user.info': setting('Records', readText, { type: 'PASSWORD', importance: 'LOW',
    doc: 'USER:PASSWORD for the schema registry.' }),
  'behavior.on.null.values': setting('Records', oneOf('ignore', 'fail'), { type: 'STRING', default: 'ignore', importance: 'LOW', recommended: ['ignore', 'fail'],
    doc: 'Whether a tombstone is skipped or is a bad record.' }),
  'schema.compatibility': setting('Records', oneOf('none', 'backward', 'forward', 'full'), { type: 'STRING', default: 'NONE', importance: 'HIGH', recommended: ['NONE', 'BACKWARD', 'FORWARD', 'FULL'],
    doc: 'NONE keeps each schema in files of its own. BACKWARD and FULL write the newest schema, FORWARD the oldest.' }),

  'hdfs.url': setting('Storage', readText, { type: 'STRING', importance: 'HIGH',
    doc: 'The file system: hdfs://, webhdfs://, swebhdfs://, file://, or a scheme that the worker explains.' }),
  'store.url': setting('Storage', readText, { type: 'STRING', importance: 'HIGH',
    doc: 'Replaces hdfs.url.' }),
  'hadoop.conf.dir': setting('Storage', readText, { type: 'STRING', importance: 'HIGH',
    doc: "The directory of core-site.xml and hdfs-site.xml. By default the worker's." }),
  'hdfs.authentication.kerberos': setting('Storage', readBoolean, { type: 'BOOLEAN', default: 'false', importance: 'HIGH',
    doc: 'Whether to log in to HDFS with Kerberos.' }),
  'connect.hdfs.principal': setting('Storage', readPrincipal, { type: 'STRING', importance: 'HIGH',
    doc: "The Kerberos principal. _HOST stands for the worker's host name." }),
  'connect.hdfs.keytab': setting('Storage', readText, { type: 'STRING', importance: 'HIGH',
    doc: "The path of the principal's keytab." }),
  'topics.dir': setting('Storage', readDirectory, { type: 'STRING', default: '/topics', importance: 'HIGH',
    doc: "The directory of the topics' directories." }),
  'format.class': setting('Storage', classOf('Format', 'Avro'), { type: 'CLASS', default: 'io.confluent.connect.hdfs.avro.AvroFormat', importance: 'HIGH',
    doc: 'The file format. Only Avro is written.' }),
  'avro.codec': setting('Storage', oneOf(...writableCodecs), { type: 'STRING', default: 'null', importance: 'LOW', recommended: writableCodecs,
    doc: "The compression of the files' blocks." }),
  'filename.offset.zero.pad.width': setting('Storage', wholeNumber(0, 20), { type: 'INT', default: '10', importance: 'LOW',
    doc: 'The least number of digits of an offset in a file name.' }),
  'retry.backoff.ms': setting('Storage', wholeNumber(0, MAX_INT), { type: 'LONG', default: '5000', importance: 'LOW',
    doc: 'The wait before trying again after an outage.' }),

  'flush.size': setting('Rotation', wholeNumber(1, MAX_INT), { type: 'INT', required: true, importance: 'HIGH',
    doc: 'How many records of a Kafka partition are written before its files are committed.' }),
  'rotate.interval.ms': setting('Rotation', readInterval, { type: 'LONG', default: '-1', importance: 'HIGH',
    doc: "The longest span of a file's record times, and the longest time that a file stays open. -1 is no limit." }),
  'rotate.schedule.interval.ms': setting('Rotation', readInterval, { type: 'LONG', default: '-1', importance: 'MEDIUM',
    doc: 'Commits files at each multiple of this interval after midnight in timezone. -1 is never.' }),

  'partitioner.class': setting('Partitioner', classOf('Partitioner', 'Default', 'Field', 'TimeBased', 'Daily', 'Hourly'), { type: 'CLASS', default: 'io.confluent.connect.storage.partitioner.DefaultPartitioner', importance: 'HIGH',
    doc: 'DefaultPartitioner, FieldPartitioner, TimeBasedPartitioner, DailyPartitioner or HourlyPartitioner.' }),
  'partition.field.name': setting('Partitioner', readList, { type: 'LIST', importance: 'MEDIUM',
    doc: "FieldPartitioner's fields. a.b is a nested field." }),
  'partition.duration.ms': setting('Partitioner', readInterval, { type: 'LONG', default: '-1', importance: 'MEDIUM',
    doc: "The span of one of TimeBasedPartitioner's directories." }),
  'path.format': setting('Partitioner', readPathFormat, { type: 'STRING', importance: 'MEDIUM',
    doc: "TimeBasedPartitioner's directories in Joda's letters, such as 'year'=YYYY/'month'=MM." }),
  locale: setting('Partitioner', readLocale, { type: 'STRING', default: 'en-US', importance: 'MEDIUM',
    doc: 'The language of the names of months and days in path.format.' }),
  timezone: setting('Partitioner', readTimeZone, { type: 'STRING', default: 'UTC', importance: 'MEDIUM',
    doc: 'The time zone of time partitions and of scheduled rotation.' }),
  'timestamp.extractor': setting('Partitioner', oneOf('wallclock', 'record', 'recordfield'), { type: 'STRING', default: 'Wallclock', importance: 'MEDIUM', recommended: ['Wallclock', 'Record', 'RecordField'],
    doc: "A record's time: when it is written, its Kafka timestamp, or timestamp.field." }),
  'timestamp.field': setting('Partitioner', readText, { type: 'STRING', default: 'timestamp', importance: 'MEDIUM',
    doc: 'The field that RecordField reads.' }),

  'hive.integration': setting('Hive', readBoolean, { type: 'BOOLEAN', default: 'false', importance: 'HIGH',
    doc: 'Whether each topic gets an external Hive table.' }),
  'hive.metastore.uris': setting('Hive', readText, { type: 'STRING', importance: 'HIGH',
    doc: "The metastore's thrift:// addresses." }),
  'hive.conf.dir': setting('Hive', readText, { type: 'STRING', importance: 'HIGH',
    doc: 'The directory of hive-site.xml.' }),
  'hive.database': setting('Hive', readDatabase, { type: 'STRING', default: 'default', importance: 'HIGH',
    doc: 'The database of the tables.' }),
} as const;

type Table = typeof sinkSettings;

export type SettingName = keyof Table;

export type SinkSettings = {
  readonly [Name in SettingName]:
    | ReturnType<Table[Name]['read']>
    | (Table[Name] extends { default: string } | { required: true } ? never : undefined);
};
