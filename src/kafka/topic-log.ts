import { EventEmitter, once } from 'node:events';
import { retrying } from '../config/backoff.js';
import { BRIEFLY, UNTIL_DONE, type Kafka, type NewTopic, type OutgoingRecord, type TopicPartition } from './client.js';
import { isPassing, KafkaFailure } from './errors.js';
import { Fetcher } from './fetcher.js';
import type { KafkaRecord } from './record.js';

export interface LogReader {
  apply(record: KafkaRecord): void;
  /** Called after some records have been applied. */
  changed(this: void): void;
  warn(this: void, message: string): void;
  failed(this: void, error: unknown): void;
}

const CATCH_UP_TIMEOUT_MS = 60_000;

/** A compacted topic of one partition, which every worker reads from its start and follows. */
export class TopicLog {
  readonly #place: TopicPartition;
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #closing = new AbortController();
  readonly #fetcher: Fetcher;
  #position = 0;

  constructor(
    private readonly kafka: Kafka,
    private readonly topic: NewTopic,
    private readonly reader: LogReader,
  ) {
    this.#place = { topic: topic.name, partition: 0 };
    this.#fetcher = new Fetcher(kafka, reader.warn);
  }

  /** The offset after the last record that has been applied. */
  get position(): number {
    return this.#position;
  }

  async open(): Promise<void> {
    await this.kafka.ensureTopic({ ...this.topic, compacted: true });
    await this.#checkCompacted();
    this.#position = await retrying(BRIEFLY, () => this.kafka.offsetAt(this.#place, 'earliest'), { isPassing });
    this.#follow().catch((error: unknown) => {
      if (this.#closing.signal.aborted) return;
      this.#closing.abort(error);
      this.reader.failed(error);
    });
    await this.catchUp();
  }

  /** Waits until all that was written before this call has been applied. */
  async catchUp(): Promise<void> {
    const { signal } = this.#closing;
    await this.reach(await retrying(BRIEFLY, () => this.kafka.offsetAt(this.#place, 'latest'), { isPassing, signal }));
  }

  async reach(position: number, { patient = false } = {}): Promise<void> {
    const deadline = new AbortController();
    const late = new KafkaFailure(`Timed out while reading ${this.topic.name}.`);
    const timer = patient ? undefined : setTimeout(() => deadline.abort(late), CATCH_UP_TIMEOUT_MS);
    try {
      while (this.#position < position) {
        this.#closing.signal.throwIfAborted();
        await once(this.#events, 'moved', { signal: deadline.signal }).catch(() => deadline.signal.throwIfAborted());
      }
    } finally {
      clearTimeout(timer);
    }
  }

  /** Gives the offset after the records. They may be written more than once. */
  async append(records: readonly OutgoingRecord[], { patient = false } = {}): Promise<number> {
    const attempt = (): Promise<number> => this.kafka.append(this.topic.name, records);
    const first = await retrying(patient ? UNTIL_DONE : BRIEFLY, attempt, { isPassing, signal: this.#closing.signal });
    return first + records.length;
  }

  close(): void {
    this.#closing.abort();
    this.#fetcher.close();
  }

  async #checkCompacted(): Promise<void> {
    const { name } = this.topic;
    const policy = await retrying(BRIEFLY, () => this.kafka.settingOf(name, 'cleanup.policy'), { isPassing });
    if (policy !== 'compact')
      throw new KafkaFailure(
        `The topic ${name} has cleanup.policy=${policy}, so it forgets. Set it to compact, or name a new topic.`,
      );
  }

  async #follow(): Promise<void> {
    const { signal } = this.#closing;
    signal.addEventListener('abort', () => this.#events.emit('moved'));
    for await (const { records, nextOffset } of this.#fetcher.read(this.#place, this.#position, signal)) {
      for (const record of records) this.reader.apply(record);
      this.#position = nextOffset;
      this.#events.emit('moved');
      this.reader.changed();
    }
  }
}
