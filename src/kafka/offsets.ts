// A consumer group's committed offsets.
import { deleteGroupsV2, describeGroupsV5, offsetCommitV8, offsetDeleteV0, offsetFetchV8 } from '@platformatic/kafka';
import type { Kafka, TopicPartition } from './client.js';
import { codeOf } from './errors.js';

export interface GroupOffset extends TopicPartition {
  readonly offset: number;
}

export function byTopic<Place extends TopicPartition>(places: Iterable<Place>): [string, Place[]][] {
  const topics = new Map<string, Place[]>();
  for (const place of places) (topics.get(place.topic) ?? topics.set(place.topic, []).get(place.topic)!).push(place);
  return [...topics];
}

export function commitTopics(offsets: readonly GroupOffset[]): offsetCommitV8.OffsetCommitRequestTopic[] {
  return byTopic(offsets).map(([name, places]) => ({
    name,
    partitions: places.map(({ partition, offset }) => ({
      partitionIndex: partition,
      committedOffset: BigInt(offset),
      committedLeaderEpoch: -1,
      committedMetadata: '',
    })),
  }));
}

export async function readOffsets(kafka: Kafka, group: string): Promise<GroupOffset[]> {
  const asked = [{ groupId: group, memberEpoch: -1, topics: null }];
  const { groups } = await kafka.askCoordinator(group, offsetFetchV8.api, [asked, false]);
  return groups[0]!.topics.flatMap(({ name, partitions }) =>
    partitions.map(({ partitionIndex, committedOffset }) => ({
      topic: name,
      partition: partitionIndex,
      offset: Number(committedOffset),
    })),
  );
}

/** Kafka allows this, and the two below, only while the group has no members. */
export async function writeOffsets(kafka: Kafka, group: string, offsets: readonly GroupOffset[]): Promise<void> {
  if (offsets.length > 0)
    await kafka.askCoordinator(group, offsetCommitV8.api, [group, -1, '', null, commitTopics(offsets)]);
}

function unlessMissing(error: unknown): void {
  if (codeOf(error) !== 'GROUP_ID_NOT_FOUND') throw error;
}

export async function deleteOffsets(kafka: Kafka, group: string, places: readonly TopicPartition[]): Promise<void> {
  const topics = byTopic(places).map(([name, same]) => ({
    name,
    partitions: same.map(({ partition }) => ({ partitionIndex: partition })),
  }));
  if (topics.length > 0) await kafka.askCoordinator(group, offsetDeleteV0.api, [group, topics]).catch(unlessMissing);
}

export async function deleteGroup(kafka: Kafka, group: string): Promise<void> {
  await kafka.askCoordinator(group, deleteGroupsV2.api, [[group]]).catch(unlessMissing);
}

export async function checkEmpty(kafka: Kafka, group: string): Promise<void> {
  const { groups } = await kafka.askCoordinator(group, describeGroupsV5.api, [[group], false]);
  if (groups[0]!.members.length > 0) throw new Error(`The group ${group} still has members.`);
}
