// Connectors, kept in a compacted topic. Any worker may write: a record counts only if it lands at the offset that its
// writer expected, so each change is made in the knowledge of all earlier ones, and no leader is needed.
import { randomUUID } from 'node:crypto';
import { Backoff } from '../config/backoff.js';
import { BRIEFLY, type Kafka, type NewTopic } from '../kafka/client.js';
import { KafkaFailure } from '../kafka/errors.js';
import type { KafkaRecord } from '../kafka/record.js';
import { TopicLog, type LogReader } from '../kafka/topic-log.js';
import type { FlatConfig } from '../sink/contract.js';
import { Turns } from '../sink/store/turns.js';

export type TargetState = 'RUNNING' | 'PAUSED' | 'STOPPED';

export interface Connector {
  readonly name: string;
  readonly config: FlatConfig;
  readonly state: TargetState;
  /** One for each task. A task starts afresh when its entry changes. */
  readonly runs: readonly string[];
}

interface Entry {
  readonly version: number;
  readonly offset: number;
  readonly name: string;
  /** Null for a deletion. */
  readonly connector: Omit<Connector, 'name'> | null;
}

const VERSION = 1;
const KEY_PREFIX = 'elastigres-connector-';

export class ConnectorStore {
  readonly #log: TopicLog;
  /** Each record has a key of its own, so that compaction cannot keep one that lost in place of one that won. */
  readonly #current = new Map<string, { key: string; connector: Connector }>();
  /** The keys of this worker's records that are on their way, and whether each has won. */
  readonly #sent = new Map<string, boolean>();
  readonly #changes = new Turns(1);

  constructor(
    kafka: Kafka,
    private readonly topic: NewTopic,
    reader: Omit<LogReader, 'apply'>,
  ) {
    this.#log = new TopicLog(kafka, topic, { ...reader, apply: (record) => this.#apply(record) });
  }

  open(): Promise<void> {
    return this.#log.open();
  }

  catchUp(): Promise<void> {
    return this.#log.catchUp();
  }

  get(name: string): Connector | undefined {
    return this.#current.get(name)?.connector;
  }

  all(): Connector[] {
    return [...this.#current.values()].map(({ connector }) => connector);
  }

  /** Replaces a connector by what `decide` makes of it. If another worker was quicker, `decide` is asked again. */
  change<Next extends Connector | undefined>(name: string, decide: (now?: Connector) => Next): Promise<Next> {
    return this.#changes.take(() => this.#change(name, decide));
  }

  close(): void {
    this.#log.close();
  }

  async #change<Next extends Connector | undefined>(name: string, decide: (now?: Connector) => Next): Promise<Next> {
    const backoff = new Backoff(BRIEFLY);
    do {
      await this.#log.catchUp();
      const earlier = this.#current.get(name);
      const next = decide(earlier?.connector);
      if (next === earlier?.connector) return next;
      const connector = next ? { config: next.config, state: next.state, runs: next.runs } : null;
      const key = KEY_PREFIX + randomUUID();
      const won = await this.#offer(key, { version: VERSION, offset: this.#log.position, name, connector });
      const spent = won ? [earlier?.key, !next && key] : [key];
      await this.#erase(spent.filter((spentKey) => typeof spentKey === 'string'));
      if (won) return next;
    } while (await backoff.wait());
    throw new KafkaFailure('Other workers keep changing the connectors. Try again.');
  }

  async #offer(key: string, entry: Entry): Promise<boolean> {
    this.#sent.set(key, false);
    try {
      const record = { key: Buffer.from(key), value: Buffer.from(JSON.stringify(entry)) };
      await this.#log.reach(await this.#log.append([record]));
      return this.#sent.get(key)!;
    } finally {
      this.#sent.delete(key);
    }
  }

  /** Only tidies up, so a failure does not undo the change. */
  async #erase(keys: readonly string[]): Promise<void> {
    if (keys.length > 0)
      await this.#log.append(keys.map((key) => ({ key: Buffer.from(key), value: null }))).catch(() => {});
  }

  #apply({ key: keyBytes, value, offset }: KafkaRecord): void {
    const key = keyBytes?.toString() ?? '';
    if (!key.startsWith(KEY_PREFIX))
      throw new KafkaFailure(`${this.topic.name} holds another program's records. Choose a new config.storage.topic.`);
    if (!value) {
      for (const [name, held] of this.#current) if (held.key === key) this.#current.delete(name);
      return;
    }
    const { version, offset: expected, name, connector } = JSON.parse(value.toString()) as Entry;
    if (version !== VERSION)
      throw new KafkaFailure(`${this.topic.name} was written by a later release of elastigres. Upgrade this worker.`);
    if (offset !== expected) return;
    if (this.#sent.has(key)) this.#sent.set(key, true);
    if (connector) this.#current.set(name, { key, connector: { name, ...connector } });
    else this.#current.delete(name);
  }
}
