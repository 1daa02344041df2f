import { InvalidValue } from '../config/values.js';

const MAX_TOPIC_LENGTH = 249;
/** Leaves room for the offsets in a file name of 255 bytes. */
const MAX_TABLE_LENGTH = 195;

/** The Kafka topic that a name reads: `/a/stream:topic` is `a_stream_topic`, and any other name is itself. */
export function kafkaTopicOf(name: string): string {
  return name.replace(/^\//, '').replace(/[/:]/g, '_');
}

/** Names the topic's directory, files and table. */
export function tableNameOf(name: string): string {
  return kafkaTopicOf(name).replace(/\W/g, '');
}

/** Why a topic cannot be stored, if so. */
export function topicProblem(name: string): string | undefined {
  const topic = kafkaTopicOf(name);
  const table = tableNameOf(name);
  if (!/^[\w.-]+$/.test(topic) || topic.length > MAX_TOPIC_LENGTH)
    return `${JSON.stringify(name)} is neither a Kafka topic nor /stream:topic`;
  if (table !== '' && table.length <= MAX_TABLE_LENGTH) return undefined;
  return `${JSON.stringify(name)} must have from 1 to ${MAX_TABLE_LENGTH} letters, digits and underscores to name a table`;
}

/** Why Hive could not read a topic's files, if so. */
export function hiddenProblem(name: string): string | undefined {
  return tableNameOf(name).startsWith('_') ? `Hive ignores the files of ${name}, whose names start with _` : undefined;
}

export function readList(text: string): string[] {
  return text.split(/\s*,\s*/).filter(Boolean);
}

/** Gives Kafka's names. */
export function readTopics(text: string): string[] {
  const byTable = new Map<string, string>();
  for (const name of readList(text)) {
    const problem = topicProblem(name);
    if (problem) throw new InvalidValue(`cannot be used: ${problem}`);
    // Hive ignores letter case.
    const table = tableNameOf(name).toLowerCase();
    const other = byTable.get(table) ?? name;
    if (other !== name) throw new InvalidValue(`lists ${other} and ${name}, which would share the table ${table}`);
    byTable.set(table, name);
  }
  return [...byTable.values()].map(kafkaTopicOf);
}

export interface FileRange {
  readonly partition: number;
  readonly first: number;
  readonly last: number;
}

export function fileNameOf(table: string, { partition, first, last }: FileRange, width: number): string {
  return `${table}+${partition}+${String(first).padStart(width, '0')}+${String(last).padStart(width, '0')}.avro`;
}

/** Takes any extension, since the original connector has other formats too. */
export function rangeOf(table: string, fileName: string): FileRange | undefined {
  const [, name, partition, first, last] = /^(\w+)\+(\d+)\+(\d+)\+(\d+)(?:\.\w+)*$/.exec(fileName) ?? [];
  return name === table ? { partition: Number(partition), first: Number(first), last: Number(last) } : undefined;
}
