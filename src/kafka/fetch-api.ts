// Fetch, version 12, with each partition's records left as bytes.
import { createAPI, fetchV12, ProtocolError, type Reader } from '@platformatic/kafka';
import { freeUnshared, type AbortedTransaction } from './batches.js';
import type { TopicPartition } from './client.js';

export interface Wanted extends TopicPartition {
  readonly offset: number;
}

export interface Fetched extends TopicPartition {
  readonly error?: Error;
  /** How far a reader of committed records can go. */
  readonly stableOffset: number;
  readonly aborted: AbortedTransaction[];
  readonly bytes: Buffer;
}

const ANSWER_BYTES = 8 << 20;
const PARTITION_BYTES = 1 << 20;
const READ_COMMITTED = 1;
const NO_SESSION = [0, -1] as const;

function createRequest(wanted: readonly Wanted[], waitMs: number): ReturnType<typeof fetchV12.createRequest> {
  // The broker fills its answer in this order, so a topic is named again rather than have a partition jump the queue.
  const topics = wanted.map(({ topic, partition, offset }) => ({
    topicId: topic,
    partitions: [
      {
        partition,
        currentLeaderEpoch: -1,
        fetchOffset: BigInt(offset),
        lastFetchedEpoch: -1,
        partitionMaxBytes: PARTITION_BYTES,
      },
    ],
  }));
  return fetchV12.createRequest(waitMs, 1, ANSWER_BYTES, READ_COMMITTED, ...NO_SESSION, topics, [], '');
}

/** The library misreads tagged fields, which a broker sends when a leader has moved. */
function readList<Item>(reader: Reader, readItem: () => Item): Item[] {
  return Array.from({ length: Math.max(0, reader.readUnsignedVarInt() - 1) }, () => {
    const item = readItem();
    for (let tags = reader.readUnsignedVarInt(); tags > 0; tags--) {
      reader.readUnsignedVarInt();
      reader.skip(reader.readUnsignedVarInt());
    }
    return item;
  });
}

function readPartition(reader: Reader, topic: string): Fetched {
  const partition = reader.readInt32();
  const code = reader.readInt16();
  const stableOffset = Number(reader.skip(8).readInt64());
  const aborted = readList(reader.skip(8), () => ({
    producer: reader.readInt64(),
    firstOffset: Number(reader.readInt64()),
  }));
  const length = Math.max(0, reader.skip(4).readUnsignedVarInt() - 1);
  const pieces = reader.buffer.subarray(reader.position, reader.position + length).buffers;
  const bytes = Buffer.concat(pieces);
  reader.skip(length);
  return { topic, partition, error: code === 0 ? undefined : new ProtocolError(code), stableOffset, aborted, bytes };
}

function parseResponse(_id: number, _key: number, _version: number, reader: Reader): Fetched[] {
  // The pieces that came from the socket have lived long enough for the collector to overlook them. The library is
  // done with them by the next turn, but may keep the two at the ends.
  const pieces = reader.buffer.buffers.slice(1, -1);
  setImmediate(() => pieces.forEach(freeUnshared));
  const code = reader.skip(4).readInt16();
  if (code !== 0) throw new ProtocolError(code);
  return readList(reader.skip(4), () => {
    const topic = reader.readString();
    return readList(reader, () => readPartition(reader, topic));
  }).flat();
}

export const fetchApi = createAPI<Parameters<typeof createRequest>, Fetched[]>(
  fetchV12.api.key,
  fetchV12.api.version,
  createRequest,
  parseResponse,
);
