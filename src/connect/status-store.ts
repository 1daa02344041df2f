// What workers tell each other about tasks and the topics that they have read, kept in a compacted topic.
import type { Kafka, NewTopic } from '../kafka/client.js';
import { KafkaFailure } from '../kafka/errors.js';
import type { KafkaRecord } from '../kafka/record.js';
import { TopicLog, type LogReader } from '../kafka/topic-log.js';

export interface TaskStatus {
  readonly state: 'RUNNING' | 'PAUSED' | 'FAILED';
  readonly run: string;
  /** The worker's instance. */
  readonly worker: string;
  readonly trace?: string;
}

/** The format's version is in the key, so that releases can share the topic. */
type Key = readonly [kind: 'task-v1' | 'topic-v1' | 'topic-id-v1', connector: string, part: string];

export class StatusStore {
  readonly #log: TopicLog;
  /** Values as JSON, by their keys as JSON. */
  readonly #values = new Map<string, string>();
  readonly #writing = new Set<string>();

  constructor(
    kafka: Kafka,
    private readonly topic: NewTopic,
    private readonly reader: Omit<LogReader, 'apply'>,
  ) {
    this.#log = new TopicLog(kafka, topic, { ...reader, apply: (record) => this.#apply(record) });
  }

  open(): Promise<void> {
    return this.#log.open();
  }

  task(connector: string, task: number): TaskStatus | undefined {
    return this.#get(['task-v1', connector, String(task)]) as TaskStatus | undefined;
  }

  /** The id that a topic had when the connector first saw it. */
  topicId(connector: string, topic: string): string | undefined {
    return (this.#get(['topic-id-v1', connector, topic]) as { id: string } | undefined)?.id;
  }

  topics(connector: string): string[] {
    return this.#keysOf(connector, 'topic-v1').map(([, , topic]) => topic);
  }

  reportTask(connector: string, task: number, status: TaskStatus): void {
    this.#report(['task-v1', connector, String(task)], status);
  }

  reportTopic(connector: string, topic: string): void {
    this.#report(['topic-v1', connector, topic], {});
  }

  reportTopicId(connector: string, topic: string, id: string): void {
    this.#report(['topic-id-v1', connector, topic], { id });
  }

  async forget(connector: string, ...kinds: Key[0][]): Promise<void> {
    const records = this.#keysOf(connector, ...kinds).map((key) => ({
      key: Buffer.from(JSON.stringify(key)),
      value: null,
    }));
    if (records.length > 0) await this.#log.reach(await this.#log.append(records));
  }

  close(): void {
    this.#log.close();
  }

  #get(key: Key): unknown {
    const text = this.#values.get(JSON.stringify(key));
    return text === undefined ? undefined : JSON.parse(text);
  }

  #keysOf(connector: string, ...kinds: Key[0][]): Key[] {
    return [...this.#values.keys()]
      .map((text) => JSON.parse(text) as Key)
      .filter((key) => key[1] === connector && kinds.includes(key[0]));
  }

  /** Does nothing while the key is being written: `changed` follows, and the worker then reports what still differs. */
  #report(key: Key, value: object): void {
    const [keyText, text] = [JSON.stringify(key), JSON.stringify(value)];
    if (this.#values.get(keyText) === text || this.#writing.has(keyText)) return;
    this.#writing.add(keyText);
    this.#log
      .append([{ key: Buffer.from(keyText), value: Buffer.from(text) }], { patient: true })
      .then((position) => this.#log.reach(position, { patient: true }))
      .then(
        () => {
          this.#writing.delete(keyText);
          this.reader.changed();
        },
        (error: unknown) => this.reader.failed(error),
      );
  }

  #apply({ key, value }: KafkaRecord): void {
    const text = key?.toString() ?? '';
    if (!/^\["[\w-]+-v\d+",/.test(text))
      throw new KafkaFailure(`${this.topic.name} holds another program's records. Choose a new status.storage.topic.`);
    if (value) this.#values.set(text, value.toString());
    else this.#values.delete(text);
  }
}
