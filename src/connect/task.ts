import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { digest as digestOfText } from '../bytes/digest.js';
import { nameOf, type TopicPartition } from '../kafka/client.js';
import { decodeAssignment, encodeAssignment, encodeSubscription } from '../kafka/consumer-protocol.js';
import { isPassing } from '../kafka/errors.js';
import { GroupMember, type Member } from '../kafka/group.js';
import type { GroupOffset } from '../kafka/offsets.js';
import { SinkFailure } from '../sink/contract.js';
import { PartitionCopier, type CopierContext } from './partition-copier.js';
import type { WorkerSettings } from './worker-settings.js';

export interface TaskContext extends Omit<CopierContext, 'confirmed'> {
  readonly worker: WorkerSettings;
  /** The partitions that the connector is to store, in order, as Kafka has them now. */
  partitions(): Promise<TopicPartition[]>;
}

interface Copy {
  readonly copier: PartitionCopier;
  readonly stopping: AbortController;
  /** What the group has been told. */
  reported?: number;
}

export const groupOf = (connector: string): string => `connect-${connector}`;

const digestOf = (places: readonly TopicPartition[]): string => digestOfText(places.map(nameOf).join());

/**
 * One member of a connector's consumer group. The group only shares out the work: exactly-once delivery rests on the
 * sink's fencing. So a task goes on copying through a rebalance, and stops only the partitions that it loses.
 */
export class Task {
  readonly #member: GroupMember;
  readonly #copies = new Map<string, Copy>();
  readonly #running = new Set<Promise<void>>();
  readonly #heartbeats = new EventEmitter().setMaxListeners(0);
  readonly #ending = new AbortController();
  #failure: unknown;
  #known: TopicPartition[] = [];
  #knownAt = -Infinity;
  #assignedDigest = '';

  constructor(
    private readonly context: TaskContext,
    private readonly connector: string,
    private readonly id: number,
  ) {
    this.#member = new GroupMember(context.kafka, {
      ...context.worker.taskTiming,
      group: groupOf(connector),
      instance: `task-${id}`,
      protocolType: 'consumer',
      protocol: 'elastigres',
      metadata: async () =>
        encodeSubscription([...new Set((await this.#look()).map(({ topic }) => topic))], randomUUID()),
      assign: (members) => this.#assign(members),
      assigned: (assignment) => this.#take(assignment),
      confirmed: () => this.#confirmed(),
      lost: () => this.#keepOnly([]),
      warn: (message) => context.warn(message),
    });
  }

  /** Runs until `stop`, or rejects with what made it fail. */
  async run(): Promise<void> {
    await this.#member.run(this.#ending.signal).catch((error: unknown) => this.#fail(error));
    const offsets = this.#unreported();
    this.#keepOnly([]);
    // A file system that hangs must not hold the partitions back from their next owner.
    await Promise.race([Promise.all(this.#running), sleep(this.context.worker.shutdownMs, undefined, { ref: false })]);
    await this.#member.leave(offsets);
    if (this.#failure) throw this.#failure;
  }

  stop(): void {
    this.#ending.abort();
  }

  #fail(error: unknown): void {
    if (!this.#ending.signal.aborted) this.#failure = error;
    this.stop();
  }

  async #look(): Promise<TopicPartition[]> {
    try {
      this.#known = await this.context.partitions();
    } catch (error) {
      if (error instanceof SinkFailure) this.#fail(error);
      throw error;
    }
    this.#knownAt = performance.now();
    return this.#known;
  }

  async #assign(members: readonly Member[]): Promise<Buffer[]> {
    const all = await this.#look();
    const digest = digestOf(all);
    return members.map((_, turn) =>
      encodeAssignment({ places: all.filter((_, index) => index % members.length === turn), digest }),
    );
  }

  #take(assignment: Buffer): void {
    const { places, digest } = decodeAssignment(assignment);
    this.#assignedDigest = digest;
    // The leader may have had an older configuration.
    const known = new Set(this.#known.map(nameOf));
    const wanted = places.filter((place) => known.has(nameOf(place)));
    if (wanted.length < places.length) this.#assignedDigest = '';
    this.#keepOnly(wanted);
    for (const place of wanted) if (!this.#copies.has(nameOf(place))) this.#start(place);
  }

  #start(place: TopicPartition): void {
    const confirmed = (signal: AbortSignal): Promise<unknown> => once(this.#heartbeats, 'beat', { signal });
    const origin = { connector: this.connector, task: this.id, ...place };
    const copy = {
      copier: new PartitionCopier({ ...this.context, confirmed }, origin),
      stopping: new AbortController(),
    };
    this.#copies.set(nameOf(place), copy);
    const running: Promise<void> = copy.copier
      .run(copy.stopping.signal)
      .catch((error: unknown) => this.#fail(error))
      .finally(() => this.#running.delete(running));
    this.#running.add(running);
  }

  #keepOnly(places: readonly TopicPartition[]): void {
    const kept = new Set(places.map(nameOf));
    for (const [name, { stopping }] of this.#copies) {
      if (kept.has(name)) continue;
      stopping.abort();
      this.#copies.delete(name);
    }
  }

  async #confirmed(): Promise<boolean> {
    this.#heartbeats.emit('beat');
    await this.#report();
    // With nothing to read yet, someone is probably waiting for the first record.
    if (this.#known.length === 0 || performance.now() - this.#knownAt >= this.context.worker.metadataAgeMs)
      await this.#look();
    return digestOf(this.#known) === this.#assignedDigest;
  }

  async #report(): Promise<void> {
    const offsets = this.#unreported();
    try {
      await this.#member.commit(offsets);
      for (const committed of offsets) this.#copies.get(nameOf(committed))!.reported = committed.offset;
    } catch (error) {
      // The next heartbeat tries again. If the topic has been deleted, a new assignment must still come.
      if (!isPassing(error)) throw error;
    }
  }

  /** The group's offsets follow the files, for tools that watch lag. Nothing is resumed from them. */
  #unreported(): GroupOffset[] {
    return [...this.#copies.values()].flatMap(({ copier: { origin, committedOffset: offset }, reported }) =>
      offset === undefined || offset === reported ? [] : [{ topic: origin.topic, partition: origin.partition, offset }],
    );
  }
}
