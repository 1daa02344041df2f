// What the members of a consumer group tell each other, in version 0 of the layout that Kafka's own tools can read.
import { Reader, Writer } from '@platformatic/kafka';
import type { TopicPartition } from './client.js';
import { byTopic } from './offsets.js';

export interface Assignment {
  readonly places: readonly TopicPartition[];
  /** Names the partitions that the leader shared out, so that any member can tell when that is out of date. */
  readonly digest: string;
}

const VERSION = 0;
const plain = [false, false] as const;

export function encodeSubscription(topics: readonly string[], note: string): Buffer {
  return Writer.create()
    .appendInt16(VERSION)
    .appendArray([...topics], (writer, topic) => writer.appendString(topic, false), ...plain)
    .appendBytes(Buffer.from(note), false).buffer;
}

export function encodeAssignment({ places, digest }: Assignment): Buffer {
  const writeTopic = (writer: Writer, [topic, same]: [string, TopicPartition[]]): Writer =>
    writer.appendString(topic, false).appendArray(same, (_, { partition }) => writer.appendInt32(partition), ...plain);
  return Writer.create()
    .appendInt16(VERSION)
    .appendArray(byTopic(places), writeTopic, ...plain)
    .appendBytes(Buffer.from(digest), false).buffer;
}

export function decodeAssignment(bytes: Buffer): Assignment {
  if (bytes.length === 0) return { places: [], digest: '' };
  const reader = Reader.from(bytes).skip(2);
  const readTopic = (): TopicPartition[] => {
    const topic = reader.readString(false);
    return reader.readArray(() => ({ topic, partition: reader.readInt32() }), ...plain);
  };
  return { places: reader.readArray(readTopic, ...plain).flat(), digest: reader.readBytes(false).toString() };
}
