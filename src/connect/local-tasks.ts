import { setTimeout as sleep } from 'node:timers/promises';
import type { TopicPartition } from '../kafka/client.js';
import { describe } from '../kafka/errors.js';
import { Fetcher } from '../kafka/fetcher.js';
import { openSink } from '../sink/sink.js';
import type { Connector } from './connector-store.js';
import { partitionsOf, refuseRemadeTopics, type Surroundings } from './partitions.js';
import { Task } from './task.js';

export interface WantedTask {
  readonly connector: Connector;
  readonly id: number;
}

interface Slot {
  readonly run: string;
  stopping?: AbortController;
  trace?: string;
}

/** A message may quote a record, and must fit in one. */
const MAX_TRACE_LENGTH = 4000;

/** The tasks that this worker runs. */
export class LocalTasks {
  readonly #slots = new Map<string, Slot>();
  /** By connector, so that its memory does not grow with its tasks. */
  readonly #fetchers = new Map<string, { fetcher: Fetcher; users: number }>();
  /** The last run of each task, which its next one waits for. */
  readonly #ending = new Map<string, Promise<void>>();

  constructor(
    private readonly surroundings: Surroundings,
    private readonly worker: string,
    private readonly changed: () => void,
  ) {}

  /** Starts and stops tasks until they are these, and reports their states. */
  arrange(wanted: readonly WantedTask[]): void {
    const byKey = new Map(wanted.map((task) => [`${task.id} ${task.connector.name}`, task]));
    for (const [key, slot] of this.#slots) {
      const task = byKey.get(key);
      const isCurrent = task?.connector.runs[task.id] === slot.run;
      if (!isCurrent || task.connector.state !== 'RUNNING') slot.stopping?.abort();
      if (!isCurrent) this.#slots.delete(key);
    }
    for (const [key, { connector, id }] of byKey) {
      const slot = this.#slots.get(key) ?? { run: connector.runs[id]! };
      this.#slots.set(key, slot);
      if (connector.state === 'RUNNING' && !slot.stopping && !slot.trace) this.#start(key, slot, { connector, id });
      const state = slot.trace ? 'FAILED' : slot.stopping || connector.state === 'RUNNING' ? 'RUNNING' : 'PAUSED';
      const status = { state, run: slot.run, worker: this.worker, trace: slot.trace } as const;
      this.surroundings.statuses.reportTask(connector.name, id, status);
    }
  }

  async stop(): Promise<void> {
    this.arrange([]);
    await Promise.all(this.#ending.values());
  }

  #start(key: string, slot: Slot, wanted: WantedTask): void {
    const { signal } = (slot.stopping = new AbortController());
    const ended: Promise<void> = (this.#ending.get(key) ?? Promise.resolve())
      .then(() => this.#run(wanted, signal))
      .catch((error: unknown) => {
        slot.trace = describe(error).slice(0, MAX_TRACE_LENGTH).replace(/\.?$/, '.');
        this.surroundings.warn(`a task failed: ${slot.trace}`, { connector: wanted.connector.name, task: wanted.id });
      })
      .finally(() => {
        if (this.#ending.get(key) === ended) this.#ending.delete(key);
        slot.stopping = undefined;
        this.changed();
      });
    this.#ending.set(key, ended);
  }

  async #run({ connector: { name, config }, id }: WantedTask, signal: AbortSignal): Promise<void> {
    const { surroundings } = this;
    const { settings, kafka, statuses } = surroundings;
    const warn = (message: string): void => surroundings.warn(message, { connector: name });
    const sink = await openSink(config, { workerDefaults: settings.sinkDefaults, warn });
    const shared = this.#fetchers.get(name) ?? { fetcher: new Fetcher(kafka, warn), users: 0 };
    this.#fetchers.set(name, shared);
    shared.users++;
    try {
      const used = (topic: string): void => statuses.reportTopic(name, topic);
      const unchecked = 'topics' in sink.subscription ? [...sink.subscription.topics] : [];
      const partitions = async (): Promise<TopicPartition[]> => {
        const places = await partitionsOf(config, surroundings);
        for (const topic of unchecked.splice(0))
          if (!places.some((place) => place.topic === topic))
            warn(`waiting for the Kafka topic ${topic} to be created.`);
        await refuseRemadeTopics(name, places, sink, surroundings);
        return places;
      };
      const context = { worker: settings, kafka, fetcher: shared.fetcher, sink, config, partitions, used, warn };
      const task = new Task(context, name, id);
      signal.addEventListener('abort', () => task.stop());
      if (!signal.aborted) await task.run();
    } finally {
      if (--shared.users === 0) {
        shared.fetcher.close();
        this.#fetchers.delete(name);
      }
      await Promise.race([sink.close(), sleep(settings.shutdownMs, undefined, { ref: false })]);
    }
  }
}
