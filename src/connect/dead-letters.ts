import { retrying } from '../config/backoff.js';
import { UNTIL_DONE, type Kafka, type NewTopic, type OutgoingRecord } from '../kafka/client.js';
import { describe, isPassing, KafkaFailure } from '../kafka/errors.js';
import type { KafkaRecord } from '../kafka/record.js';
import type { BadRecord } from '../sink/contract.js';

export interface Origin {
  readonly connector: string;
  readonly task: number;
  readonly topic: string;
  readonly partition: number;
}

interface Batch {
  readonly letters: OutgoingRecord[];
  readonly delivered: Promise<void>;
  bytes: number;
}

/** Well under a broker's usual limit of 1 MB. */
const BATCH_BYTES = 256 << 10;
const OVERHEAD_BYTES = 16;

const copyOf = (bytes: Buffer | null): Buffer | null => bytes && Buffer.from(bytes);

function contextHeaders(origin: Origin, offset: number, error: BadRecord): [Buffer, Buffer][] {
  const context = {
    topic: origin.topic,
    partition: origin.partition,
    offset,
    'connector.name': origin.connector,
    'task.id': origin.task,
    stage: error.stage,
    'class.name': 'elastigres',
    'exception.class.name': 'BadRecord',
    'exception.message': error.message,
    'exception.stacktrace': `BadRecord: ${error.message}`,
  };
  return Object.entries(context).map(([name, value]) => [
    Buffer.from(`__connect.errors.${name}`),
    Buffer.from(String(value)),
  ]);
}

/** Copies one partition's bad records to the dead-letter topic, in order and at least once. */
export class DeadLetters {
  #last: Promise<void> | undefined;
  #filling: Batch | undefined;

  constructor(
    private readonly kafka: Kafka,
    private readonly topic: NewTopic & { readonly withContext: boolean },
    private readonly origin: Origin,
    private readonly signal: AbortSignal,
  ) {}

  send(record: KafkaRecord, error: BadRecord): Promise<void> {
    const [key, value] = [copyOf(record.key), copyOf(record.value)];
    const headers = record.headers.map(([name, text]): [Buffer, Buffer | null] => [Buffer.from(name), copyOf(text)]);
    if (this.topic.withContext) headers.push(...contextHeaders(this.origin, record.offset, error));
    const bytes = [key, value, ...headers.flat()].reduce((sum, part) => sum + (part?.length ?? 0), OVERHEAD_BYTES);
    if (!this.#filling || this.#filling.bytes + bytes > BATCH_BYTES) this.#filling = this.#startBatch();
    this.#filling.letters.push({ key, value, headers });
    this.#filling.bytes += bytes;
    return this.#filling.delivered;
  }

  async drained(): Promise<void> {
    await this.#last;
  }

  #startBatch(): Batch {
    const { kafka, topic, signal } = this;
    const letters: OutgoingRecord[] = [];
    const delivered = (this.#last ?? kafka.ensureTopic(topic, signal))
      .then(async () => {
        if (this.#filling?.letters === letters) this.#filling = undefined;
        await retrying(UNTIL_DONE, () => kafka.append(topic.name, letters), { isPassing, signal });
      })
      .catch((error: unknown) => {
        if (signal.aborted || error instanceof KafkaFailure) throw error;
        throw new KafkaFailure(`Cannot write to the dead-letter topic ${topic.name}: ${describe(error)}.`);
      });
    delivered.catch(() => {});
    this.#last = delivered;
    return { letters, delivered, bytes: 0 };
  }
}
