// The partitions that a connector is to store, as Kafka has them now.
import type { Kafka, TopicPartition } from '../kafka/client.js';
import { byTopic } from '../kafka/offsets.js';
import { SinkFailure, type FlatConfig, type Sink } from '../sink/contract.js';
import { claimOf, conflictOf, topicsOf } from './claims.js';
import type { ConnectorStore } from './connector-store.js';
import type { StatusStore } from './status-store.js';
import type { WorkerSettings } from './worker-settings.js';

export interface Surroundings {
  readonly settings: WorkerSettings;
  readonly kafka: Kafka;
  readonly connectors: ConnectorStore;
  readonly statuses: StatusStore;
  warn(this: void, message: string, fields?: Record<string, string | number>): void;
}

export const startAgainAdvice = "stop the connector, move the old files away and reset the connector's offsets";

/** A pattern can come to match a topic that it must not store. */
export async function partitionsOf(config: FlatConfig, surroundings: Surroundings): Promise<TopicPartition[]> {
  const { settings, kafka, connectors } = surroundings;
  const claim = claimOf(config, settings.sinkDefaults);
  const counts = await kafka.partitionCounts(claim.pattern ? undefined : claim.named);
  if (claim.pattern) {
    const conflict = conflictOf(claim, connectors.all(), counts.keys(), settings);
    if (conflict) throw new SinkFailure(`${conflict} Narrow topics.regex.`);
  }
  return topicsOf(claim, counts.keys(), settings)
    .sort()
    .flatMap((topic) => Array.from({ length: counts.get(topic) ?? 0 }, (_, partition) => ({ topic, partition })));
}

/** A new topic's offsets start again at 0, so resuming after the old one's files would pass over its first records. */
export async function refuseRemadeTopics(
  connector: string,
  places: readonly TopicPartition[],
  sink: Sink,
  { kafka, statuses }: Surroundings,
): Promise<void> {
  for (const [topic, same] of byTopic(places)) {
    const id = kafka.topicIds.get(topic)!;
    const isRemade = (): boolean => (statuses.topicId(connector, topic) ?? id) !== id;
    for (const { partition } of isRemade() ? same : []) {
      // Meanwhile another task may have found nothing stored, and begun.
      if ((await sink.readOffset(topic, partition)) !== undefined && isRemade())
        throw new SinkFailure(`The topic ${topic} was deleted and made anew. To store it, ${startAgainAdvice}.`);
    }
    statuses.reportTopicId(connector, topic, id);
  }
}
