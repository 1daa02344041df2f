import { setTimeout as sleep } from 'node:timers/promises';
import { retrying } from '../config/backoff.js';
import { nameOf, UNTIL_DONE, type Kafka } from '../kafka/client.js';
import { describe, isPassing } from '../kafka/errors.js';
import { isOutOfRange, type Fetcher } from '../kafka/fetcher.js';
import type { KafkaRecord } from '../kafka/record.js';
import {
  Fenced,
  SinkFailure,
  type FlatConfig,
  type PartitionWriter,
  type Sink,
  type WriterHooks,
} from '../sink/contract.js';
import { settingOf } from './connector-config.js';
import { DeadLetters, type Origin } from './dead-letters.js';
import { startAgainAdvice } from './partitions.js';

/** What the partitions of one task have in common. */
export interface CopierContext {
  readonly kafka: Kafka;
  readonly fetcher: Fetcher;
  readonly sink: Sink;
  readonly config: FlatConfig;
  /** Waits for the next heartbeat that finds the task's assignment in force. */
  confirmed(signal: AbortSignal): Promise<unknown>;
  used(topic: string): void;
  warn(message: string): void;
}

const TICK_MS = 1000;

/** Copies one partition from where its committed files end, until the signal. */
export class PartitionCopier {
  #writer: PartitionWriter<KafkaRecord> | undefined;
  #hasSkipped = false;

  constructor(
    private readonly context: CopierContext,
    readonly origin: Origin,
  ) {}

  get committedOffset(): number | undefined {
    return this.#writer?.committedOffset;
  }

  /** Rejects only at a fault that needs a person. */
  async run(signal: AbortSignal): Promise<void> {
    const { context } = this;
    while (!signal.aborted) {
      try {
        await this.#attempt(signal);
      } catch (error) {
        if (signal.aborted) return;
        if (error instanceof SinkFailure || !isPassing(error)) throw error;
        if (!(error instanceof Fenced)) {
          context.warn(`cannot store ${nameOf(this.origin)}, and will try again: ${describe(error)}.`);
          await sleep(context.sink.retryBackoffMs, undefined, { signal }).catch(() => {});
        }
        // Opening the partition fences its writer, who may by now be the rightful one.
        await context.confirmed(signal).catch(() => {});
      }
    }
  }

  async #attempt(stopping: AbortSignal): Promise<void> {
    const attempt = new AbortController();
    const { signal } = attempt;
    const stop = (): void => attempt.abort();
    const { topic, partition } = this.origin;
    const deadLetters = this.#deadLetters(signal);
    const writer = await this.context.sink.openPartition(topic, partition, this.#hooks(deadLetters));
    this.#writer = writer;
    stopping.addEventListener('abort', stop);
    let ticking = false;
    const ticker = setInterval(() => {
      if (ticking) return;
      ticking = true;
      writer.tick().then(
        () => (ticking = false),
        (error: unknown) => attempt.abort(error),
      );
    }, TICK_MS);
    try {
      if (!stopping.aborted) await this.#copy(writer, deadLetters, signal);
    } finally {
      clearInterval(ticker);
      stopping.removeEventListener('abort', stop);
      stop();
      await writer.abandon();
    }
  }

  async #copy(
    writer: PartitionWriter<KafkaRecord>,
    deadLetters: DeadLetters | undefined,
    signal: AbortSignal,
  ): Promise<never> {
    const { context, origin } = this;
    const place = { topic: origin.topic, partition: origin.partition };
    let position = writer.committedOffset;
    for (;;) {
      try {
        for await (const { records, nextOffset } of context.fetcher.read(place, position ?? 0, signal)) {
          if (records.length > 0) context.used(origin.topic);
          await writer.write(records, nextOffset);
          await deadLetters?.drained();
          position = nextOffset;
        }
      } catch (error) {
        if (!isOutOfRange(error)) throw error;
        position = await this.#nearestTo(position, signal);
      }
    }
  }

  async #nearestTo(position: number | undefined, signal: AbortSignal): Promise<number> {
    const { context, origin } = this;
    const offsetAt = (end: 'earliest' | 'latest'): Promise<number> =>
      retrying(UNTIL_DONE, () => context.kafka.offsetAt(origin, end), { isPassing, signal });
    const earliest = await offsetAt('earliest');
    if (position === undefined) return earliest;
    if (position < earliest) {
      context.warn(`offsets ${position} to ${earliest - 1} of ${nameOf(origin)} expired before they were stored.`);
      return earliest;
    }
    const latest = await offsetAt('latest');
    if (position <= latest) return position;
    throw new SinkFailure(
      `${nameOf(origin)} ends at offset ${latest}, but is stored up to ${position}. If the topic was made anew, ` +
        `${startAgainAdvice}.`,
    );
  }

  #deadLetters(signal: AbortSignal): DeadLetters | undefined {
    const { kafka, config } = this.context;
    const name = settingOf(config, 'errors.deadletterqueue.topic.name');
    if (!name) return undefined;
    const replicas = settingOf(config, 'errors.deadletterqueue.topic.replication.factor');
    const withContext = settingOf(config, 'errors.deadletterqueue.context.headers.enable');
    return new DeadLetters(kafka, { name, replicas, withContext }, this.origin, signal);
  }

  #hooks(deadLetters: DeadLetters | undefined): WriterHooks<KafkaRecord> {
    const { context, origin } = this;
    const tolerant = settingOf(context.config, 'errors.tolerance') === 'all';
    const logsEach = settingOf(context.config, 'errors.log.enable');
    return {
      badRecord: (record, error) => {
        const problem = `offset ${record.offset} of ${nameOf(origin)}: ${error.message.replace(/\.$/, '')}.`;
        if (!tolerant) throw new SinkFailure(`Cannot store ${problem} With errors.tolerance=all it would be skipped.`);
        if (logsEach || !this.#hasSkipped) context.warn(`skipped ${problem}`);
        this.#hasSkipped = true;
        return deadLetters?.send(record, error);
      },
    };
  }
}
