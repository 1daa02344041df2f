import { setImmediate as nextTurn } from 'node:timers/promises';
import { freeBytes } from '../bytes/free.js';
import { retrying } from '../config/backoff.js';
import { slicesOf, wholeBatches, type Chunk, type Slice } from './batches.js';
import { Channel } from './channel.js';
import { nameOf, UNTIL_DONE, type Kafka, type TopicPartition } from './client.js';
import { codeOf, describe, isPassing } from './errors.js';
import { fetchApi, type Fetched, type Wanted } from './fetch-api.js';
import type { Address } from './settings.js';

/** No fetch starts while readers hold this much. */
const HELD_BYTES = 16 << 20;
/** How many may be working through a chunk. Each holds some of it inflated, and waits on storage meanwhile. */
const BUSY_READERS = 16;
/**
 * Partitions that have caught up are polled apart from those with a backlog, which would otherwise wait for each long
 * poll to end.
 */
const WAIT_MS = { behind: 20, caughtUp: 500 };

interface Demand extends Wanted {
  resolve(this: void, fetched: Fetched): void;
  reject(this: void, error: unknown): void;
}

interface Lane {
  readonly broker: Address;
  readonly waitMs: number;
  readonly channel: Channel;
  /** In the order of arrival, so that every partition gets its turn. */
  readonly demands: Set<Demand>;
  running: boolean;
}

interface Step {
  readonly chunk: Chunk;
  readonly nextOffset: number;
  readonly behind: boolean;
}

export const isOutOfRange = (error: unknown): boolean => codeOf(error) === 'OFFSET_OUT_OF_RANGE';

/** Gathers what its readers want into one request to each broker, and bounds the memory of all of them together. */
export class Fetcher {
  readonly #lanes = new Map<string, Lane>();
  #held = 0;
  /** The readers that have a chunk, in order. Calling one lets it begin. */
  readonly #queue: (() => void)[] = [];

  constructor(
    private readonly kafka: Kafka,
    private readonly warn: (message: string) => void,
  ) {}

  /** A partition's committed records from an offset on, for ever. It outlasts outages, and fetches one chunk ahead. */
  async *read(place: TopicPartition, offset: number, signal: AbortSignal): AsyncGenerator<Slice> {
    const reading = new AbortController();
    const end = (): void => reading.abort(signal.reason);
    signal.throwIfAborted();
    signal.addEventListener('abort', end);
    const fetchFrom = (from: number, behind: boolean): Promise<Step> => {
      const step = this.#step({ ...place, offset: from }, behind, reading.signal);
      step.catch(() => {});
      return step;
    };
    let ahead = fetchFrom(offset, true);
    try {
      for (;;) {
        const { chunk, nextOffset, behind } = await ahead;
        ahead = fetchFrom(nextOffset, behind);
        const leave = await this.#takeTurn();
        try {
          for await (const slice of slicesOf(chunk)) {
            signal.throwIfAborted();
            yield slice;
          }
        } finally {
          leave();
          this.#release(chunk);
        }
      }
    } finally {
      signal.removeEventListener('abort', end);
      end();
      ahead.then(
        ({ chunk }) => this.#release(chunk),
        () => {},
      );
    }
  }

  close(): void {
    for (const { channel } of this.#lanes.values()) channel.close();
  }

  #takeTurn(): Promise<() => void> {
    const queue = this.#queue;
    return new Promise((resolve) => {
      const begin = (): void =>
        resolve(() => {
          queue.splice(queue.indexOf(begin), 1);
          queue[BUSY_READERS - 1]?.();
        });
      if (queue.push(begin) <= BUSY_READERS) begin();
    });
  }

  async #step(wanted: Wanted, behind: boolean, signal: AbortSignal): Promise<Step> {
    const name = nameOf(wanted);
    let failures = 0;
    const mayRetry = (error: unknown): boolean => {
      if (signal.aborted || isOutOfRange(error) || !isPassing(error)) return false;
      this.kafka.forgetLeaders(wanted.topic);
      if (++failures === 5) this.warn(`cannot read ${wanted.topic}, and will keep trying: ${describe(error)}.`);
      return true;
    };
    for (;;) {
      const demand = (): Promise<Fetched> => this.#demand(wanted, behind, signal);
      const { bytes, aborted, stableOffset } = await retrying(UNTIL_DONE, demand, { isPassing: mayRetry, signal });
      const whole = wholeBatches(name, bytes);
      behind = (whole?.nextOffset ?? wanted.offset) < stableOffset;
      if (!whole) continue;
      this.#held += whole.bytes.length;
      return {
        chunk: { name, from: wanted.offset, bytes: whole.bytes, aborted },
        nextOffset: whole.nextOffset,
        behind,
      };
    }
  }

  async #demand(wanted: Wanted, behind: boolean, signal: AbortSignal): Promise<Fetched> {
    const lane = this.#lane(await this.kafka.leaderOf(wanted), behind ? WAIT_MS.behind : WAIT_MS.caughtUp);
    signal.throwIfAborted();
    let demand!: Demand;
    const answer = new Promise<Fetched>((resolve, reject) => (demand = { ...wanted, resolve, reject }));
    const cancel = (): void => demand.reject(signal.reason);
    signal.addEventListener('abort', cancel);
    lane.demands.add(demand);
    void this.#run(lane);
    try {
      return await answer;
    } finally {
      signal.removeEventListener('abort', cancel);
      lane.demands.delete(demand);
    }
  }

  #lane(broker: Address, waitMs: number): Lane {
    const key = `${broker.host}:${broker.port} ${waitMs}`;
    let lane = this.#lanes.get(key);
    if (!lane) {
      lane = { broker, waitMs, channel: new Channel(this.kafka.settings), demands: new Set(), running: false };
      this.#lanes.set(key, lane);
    }
    return lane;
  }

  async #run(lane: Lane): Promise<void> {
    if (lane.running) return;
    lane.running = true;
    for (;;) {
      // Lets the readers of the last answer ask again, so that they share the next request.
      await nextTurn();
      if (lane.demands.size === 0 || this.#held >= HELD_BYTES) break;
      await this.#fetch(lane);
    }
    lane.running = false;
  }

  async #fetch({ broker, waitMs, channel, demands }: Lane): Promise<void> {
    const asked = new Map([...demands].map((demand) => [nameOf(demand), demand]));
    try {
      for (const fetched of await channel.call(broker, fetchApi, [[...asked.values()], waitMs])) {
        const demand = asked.get(nameOf(fetched))!;
        const crowdedOut = fetched.bytes.length === 0 && demand.offset < fetched.stableOffset;
        if (fetched.error) demand.reject(fetched.error);
        else if (fetched.bytes.length > 0 || (waitMs === WAIT_MS.behind && !crowdedOut)) demand.resolve(fetched);
      }
    } catch (error) {
      for (const demand of asked.values()) demand.reject(error);
    }
  }

  #release({ bytes }: Chunk): void {
    this.#held -= bytes.length;
    // Each chunk is a copy, and only a small one comes from the pool that buffers share.
    if (bytes.length >= Buffer.poolSize) freeBytes(bytes);
    for (const lane of this.#lanes.values()) if (lane.demands.size > 0) void this.#run(lane);
  }
}
