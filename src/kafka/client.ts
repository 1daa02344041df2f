import {
  ConfigResourceTypes,
  createTopicsV7,
  describeConfigsV4,
  findCoordinatorV4,
  listOffsetsV6,
  metadataV10,
  produceV9,
  ResponseError,
  type API,
  type MessageRecord,
} from '@platformatic/kafka';
import { retrying, type RetryPolicy } from '../config/backoff.js';
import { Channel, REQUEST_TIMEOUT_MS } from './channel.js';
import { codeOf, isPassing } from './errors.js';
import type { Address, KafkaSettings } from './settings.js';

export interface TopicPartition {
  readonly topic: string;
  readonly partition: number;
}

export interface OutgoingRecord {
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers?: Iterable<readonly [Buffer, Buffer | null]>;
}

export interface NewTopic {
  readonly name: string;
  /** Three by default, or as many brokers as there are. */
  readonly replicas?: number;
  readonly compacted?: boolean;
}

/** For work that nobody waits on, and that must be done however long Kafka is away. */
export const UNTIL_DONE: RetryPolicy = { retries: Infinity, firstDelay: 50, maxDelay: 3000 };
export const BRIEFLY: RetryPolicy = { ...UNTIL_DONE, maxTime: 20_000 };

const ALL_REPLICAS = -1;
const GROUP_KEY = 0;
const CONSUMER = -1;
const READ_UNCOMMITTED = 0;
const Timestamp = { earliest: -2n, latest: -1n };

export const nameOf = ({ topic, partition }: TopicPartition): string => `${topic}-${partition}`;

/** Finds the cluster's brokers, and makes the requests that are answered at once. */
export class Kafka {
  clusterId = '';
  /** As last seen. A topic that is deleted and made anew has another id. */
  readonly topicIds = new Map<string, string>();
  readonly #channel: Channel;
  #brokers = new Map<number, Address>();
  #turn = 0;
  /** By topic, each partition's leader. */
  readonly #leaders = new Map<string, Promise<Map<number, number>>>();

  constructor(readonly settings: KafkaSettings) {
    this.#channel = new Channel(settings);
  }

  /** The number of partitions of each of these topics that exists, or of every topic but Kafka's own. */
  async partitionCounts(names?: readonly string[]): Promise<Map<string, number>> {
    const topics = await this.#metadata(names);
    return new Map(topics.map(({ name, partitions }) => [name!, partitions.length]));
  }

  async leaderOf({ topic, partition }: TopicPartition): Promise<Address> {
    let leaders = this.#leaders.get(topic);
    if (!leaders) {
      leaders = this.#metadata([topic]).then(
        ([found]) => new Map(found?.partitions.map(({ partitionIndex, leaderId }) => [partitionIndex, leaderId])),
      );
      this.#leaders.set(topic, leaders);
    }
    try {
      const leader = this.#brokers.get((await leaders).get(partition) ?? -1);
      if (!leader) throw new Error(`Partition ${partition} of ${topic} has no leader.`);
      return leader;
    } catch (error) {
      this.forgetLeaders(topic);
      throw error;
    }
  }

  forgetLeaders(topic: string): void {
    this.#leaders.delete(topic);
  }

  async coordinatorOf(group: string): Promise<Address> {
    const { coordinators } = await this.#askAny(findCoordinatorV4.api, [GROUP_KEY, [group]]);
    return coordinators[0]!;
  }

  async askCoordinator<Request extends unknown[], Response>(
    group: string,
    api: API<Request, Response>,
    request: NoInfer<Request>,
  ): Promise<Response> {
    return this.#channel.call(await this.coordinatorOf(group), api, request);
  }

  async offsetAt(place: TopicPartition, end: keyof typeof Timestamp): Promise<number> {
    const partitions = [{ partitionIndex: place.partition, currentLeaderEpoch: -1, timestamp: Timestamp[end] }];
    const asked = [{ name: place.topic, partitions }];
    const { topics } = await this.#askLeader(place, listOffsetsV6.api, [CONSUMER, READ_UNCOMMITTED, asked]);
    return Number(topics[0]!.partitions[0]!.offset);
  }

  /** Writes one batch to a topic's first partition, and gives its offset. After a failure it may be there or not. */
  async append(topic: string, records: readonly OutgoingRecord[]): Promise<number> {
    // The library writes null as Kafka's null, though its types do not say so.
    const messages = records.map(({ key, value, headers }) => ({ topic, key, value, headers: new Map(headers) }));
    const request: produceV9.ProduceRequest = [ALL_REPLICAS, REQUEST_TIMEOUT_MS, messages as MessageRecord[]];
    const answer = await this.#askLeader({ topic, partition: 0 }, produceV9.api, request);
    return Number((answer as produceV9.ProduceResponse).responses[0]!.partitionResponses[0]!.baseOffset);
  }

  /** Creates a topic of one partition, unless it exists. */
  async ensureTopic({ name, replicas, compacted }: NewTopic, signal?: AbortSignal): Promise<void> {
    const attempt = async (): Promise<void> => {
      if ((await this.partitionCounts([name])).has(name)) return;
      const topic = {
        name,
        numPartitions: 1,
        replicationFactor: replicas ?? Math.min(3, this.#brokers.size),
        assignments: [],
        configs: compacted ? [{ name: 'cleanup.policy', value: 'compact' }] : [],
      };
      await this.#askAny(createTopicsV7.api, [[topic], REQUEST_TIMEOUT_MS, false]).catch((error: unknown) => {
        if (codeOf(error) !== 'TOPIC_ALREADY_EXISTS') throw error;
      });
    };
    await retrying(signal ? UNTIL_DONE : BRIEFLY, attempt, { isPassing, signal });
  }

  async settingOf(topic: string, name: string): Promise<string | undefined> {
    const asked = [{ resourceType: ConfigResourceTypes.TOPIC, resourceName: topic, configurationKeys: [name] }];
    const { results } = await this.#askAny(describeConfigsV4.api, [asked, false, false]);
    return results[0]?.configs[0]?.value ?? undefined;
  }

  close(): void {
    this.#channel.close();
  }

  async #metadata(names?: readonly string[]): Promise<metadataV10.MetadataResponseTopic[]> {
    const { brokers, clusterId, topics } = await this.#askAny(metadataV10.api, [
      names ? [...names] : null,
      false,
    ]).catch((error: unknown) => {
      // A topic that is missing or has no leader yet says nothing about the others.
      if (!(error instanceof ResponseError) || !error.errors.every(isPassing)) throw error;
      return error.response as metadataV10.MetadataResponse;
    });
    this.clusterId = clusterId ?? '';
    this.#brokers = new Map(brokers.map(({ nodeId, host, port }) => [nodeId, { host, port }]));
    for (const { name, topicId, partitions } of topics) if (partitions.length > 0) this.topicIds.set(name!, topicId);
    return topics.filter(({ isInternal, partitions }) => partitions.length > 0 && (names || !isInternal));
  }

  async #askLeader<Request extends unknown[], Response>(
    place: TopicPartition,
    api: API<Request, Response>,
    request: NoInfer<Request>,
  ): Promise<Response> {
    try {
      return await this.#channel.call(await this.leaderOf(place), api, request);
    } catch (error) {
      this.forgetLeaders(place.topic);
      throw error;
    }
  }

  /** Stays with a broker until it fails, and then tries each of the others. */
  async #askAny<Request extends unknown[], Response>(
    api: API<Request, Response>,
    request: NoInfer<Request>,
  ): Promise<Response> {
    const known = [...this.settings.brokers, ...this.#brokers.values()];
    const first = this.#turn;
    for (let tried = 1; ; tried++) {
      try {
        return await this.#channel.call(known[(first + tried - 1) % known.length]!, api, request);
      } catch (error) {
        if (error instanceof ResponseError || tried === known.length) throw error;
        this.#turn = first + tried;
      }
    }
  }
}
