import { digest } from '../bytes/digest.js';
import { retrying } from '../config/backoff.js';
import { BRIEFLY, Kafka } from '../kafka/client.js';
import { describe, refusedLogin } from '../kafka/errors.js';
import { GroupMember } from '../kafka/group.js';
import { refusal, unreachable } from './advice.js';
import { ConnectorStore } from './connector-store.js';
import { LocalTasks } from './local-tasks.js';
import type { Surroundings } from './partitions.js';
import { StatusStore } from './status-store.js';
import type { WorkerSettings } from './worker-settings.js';

export interface Peer {
  /** Tells workers apart, and survives a restart. */
  readonly instance: string;
  /** What the REST API shows as `worker_id`. */
  readonly address: string;
}

/**
 * Every worker knows the connectors from their topic and the workers from their group, and works out from those two
 * alone which tasks are its own.
 */
export class Worker implements Surroundings {
  readonly kafka: Kafka;
  readonly connectors: ConnectorStore;
  readonly statuses: StatusStore;
  /** Rejects if the worker cannot go on. */
  readonly failure: Promise<never>;
  readonly #tasks: LocalTasks;
  readonly #stopping = new AbortController();
  #fail!: (error: unknown) => void;
  #member: GroupMember | undefined;
  #membership: Promise<void> | undefined;
  #peers: readonly Peer[] = [];
  #isArranging = false;

  constructor(
    readonly settings: WorkerSettings,
    private readonly self: Peer,
    readonly warn: Surroundings['warn'],
  ) {
    this.failure = new Promise((_, reject) => (this.#fail = (error) => reject(refusal(error))));
    this.failure.catch(() => {});
    const reader = { warn, changed: () => this.#arrangeSoon(), failed: this.#fail };
    this.kafka = new Kafka(settings.kafka);
    this.connectors = new ConnectorStore(this.kafka, settings.configTopic, reader);
    this.statuses = new StatusStore(this.kafka, settings.statusTopic, reader);
    this.#tasks = new LocalTasks(this, self.instance, reader.changed);
  }

  get isInGroup(): boolean {
    return this.#peers.length > 0;
  }

  async start(): Promise<void> {
    await this.#reachKafka();
    const opened = Promise.all([this.connectors.open(), this.statuses.open()]).then(() => this.#join());
    await Promise.race([opened.catch((error: unknown) => (this.#fail(error), this.failure)), this.failure]);
  }

  /** Undefined while this worker is outside the group. */
  ownerOf(connector: string, task: number): Peer | undefined {
    const first = parseInt(digest(connector).slice(0, 8), 16);
    return this.#peers[(first + task) % this.#peers.length];
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#tasks.stop();
    await this.#membership;
    await this.#member?.leave();
    for (const part of [this.connectors, this.statuses, this.kafka]) part.close();
  }

  /** The brokers may be starting too. */
  async #reachKafka(): Promise<void> {
    let failures = 0;
    const isPassing = (error: unknown): boolean => {
      if (refusedLogin(error)) return false;
      if (++failures === 1) this.warn(`waiting for Kafka: ${describe(error)}.`);
      return true;
    };
    try {
      await retrying(BRIEFLY, () => this.kafka.partitionCounts([]), { isPassing, signal: this.#stopping.signal });
    } catch (error) {
      throw unreachable(error);
    }
  }

  /** Resolves at the first assignment. */
  #join(): Promise<void> {
    const { settings, self, warn } = this;
    return new Promise((resolve) => {
      const meet = (peers: readonly Peer[]): void => {
        this.#peers = peers;
        this.#arrangeSoon();
      };
      this.#member = new GroupMember(this.kafka, {
        ...settings.workerTiming,
        group: settings.group,
        instance: self.instance,
        protocolType: 'elastigres',
        protocol: 'workers-v1',
        metadata: () => Buffer.from(self.address),
        assign: (members) => {
          const peers = members.map(({ instance, metadata }) => ({ instance, address: metadata.toString() }));
          return members.map(() => Buffer.from(JSON.stringify(peers)));
        },
        assigned: (assignment) => {
          meet(JSON.parse(assignment.toString() || '[]') as Peer[]);
          resolve();
        },
        confirmed: () => this.isInGroup,
        lost: () => {
          warn(`the group ${settings.group} has gone on without this worker, which will join it again.`);
          meet([]);
        },
        warn,
      });
      this.#membership = this.#member.run(this.#stopping.signal).catch(this.#fail);
    });
  }

  #arrangeSoon(): void {
    if (this.#isArranging) return;
    this.#isArranging = true;
    setImmediate(() => {
      this.#isArranging = false;
      if (this.#stopping.signal.aborted) return;
      const tasks = this.connectors.all().flatMap((connector) => connector.runs.map((_, id) => ({ connector, id })));
      this.#tasks.arrange(
        tasks.filter(({ connector, id }) => this.ownerOf(connector.name, id)?.instance === this.self.instance),
      );
    });
  }
}
