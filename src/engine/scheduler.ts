import type { Usage } from '../monitor/contract.js';
import { SqlError, SqlState } from '../sql/error.js';
import type { Engine, Request } from './engine.js';
import type { TaskResult } from './messages.js';

export interface PoolLimits {
  /** At least 1. With more than one, long statements leave one to brief jobs. An urgent one may add one more. */
  readonly maxEngines: number;
  /** How long an engine beyond the first two may stay unused. */
  readonly idleTimeoutMs: number;
  /** An engine is replaced after this many, since binding leaves dead rows that nothing vacuums. */
  readonly jobsPerEngine: number;
}

/** One at work and a spare, so that a cancel or a long statement keeps nobody waiting for a start. */
const STANDING_ENGINES = 2;
/** A start takes several times this long, so a shorter wait is not worth another engine's memory. */
const GROWTH_DELAY_MS = 100;
/** An engine with this many tables is costly to replace, so long statements go elsewhere if they can. */
const LARGE_CATALOG = 100;

interface Waiter {
  readonly request: Request;
  readonly since: number;
  readonly grant: (engine: Engine) => void;
  readonly refuse: (error: unknown) => void;
}

/** Decides which engine runs a request, and when engines start and stop. */
export class Scheduler {
  /** Every engine whose thread has not ended. */
  readonly #engines = new Set<Engine>();
  readonly #busy = new Map<Engine, Request>();
  /** The most recently used comes first. */
  #idle: { readonly engine: Engine; readonly since: number }[] = [];
  readonly #waiters = new Set<Waiter>();
  readonly #starts = new Set<Promise<void>>();
  readonly #idleTimer: NodeJS.Timeout;
  #growthTimer: NodeJS.Timeout | undefined;
  #lastGrant = 0;
  #closure: SqlError | undefined;

  constructor(
    private readonly limits: PoolLimits,
    private readonly createEngine: () => Promise<Engine>,
  ) {
    this.#idleTimer = setInterval(() => this.#retireIdle(), limits.idleTimeoutMs / 2).unref();
  }

  get #size(): number {
    return this.#idle.length + this.#busy.size + this.#starts.size;
  }

  get #longCount(): number {
    return [...this.#busy.values()].filter(({ isBrief }) => !isBrief).length;
  }

  get #longShare(): number {
    return Math.max(1, this.limits.maxEngines - 1);
  }

  /** An urgent statement that has taken the engine kept for brief jobs must not starve them. */
  get #hasRoom(): boolean {
    return this.#size < this.limits.maxEngines + Number(this.#longCount > this.#longShare);
  }

  get usage(): Pick<Usage, 'engines' | 'waitingStatements'> {
    return { engines: { busy: this.#busy.size, idle: this.#idle.length }, waitingStatements: this.#waiters.size };
  }

  /** Resolves when the first engine is up. */
  async start(): Promise<void> {
    await this.#launch();
    this.#replenish();
  }

  async run(request: Request): Promise<TaskResult> {
    const engine = await this.#acquire(request);
    try {
      return await engine.run(request);
    } finally {
      this.#release(engine);
    }
  }

  async close(): Promise<void> {
    this.#closure ??= new SqlError(SqlState.adminShutdown, 'the server is shutting down');
    clearInterval(this.#idleTimer);
    clearTimeout(this.#growthTimer);
    for (const waiter of this.#waiters) waiter.refuse(this.#closure);
    for (const engine of this.#engines) engine.stop(this.#closure);
    await Promise.allSettled(this.#starts);
    await Promise.all(Array.from(this.#engines, ({ exited }) => exited));
  }

  #acquire(request: Request): Promise<Engine> {
    return new Promise((resolve, reject) => {
      const { signal } = request;
      signal.throwIfAborted();
      if (this.#closure) throw this.#closure;
      const onAbort = (): void => waiter.refuse(signal.reason);
      const leaving =
        <T>(settle: (value: T) => void) =>
        (value: T): void => {
          this.#waiters.delete(waiter);
          signal.removeEventListener('abort', onAbort);
          settle(value);
        };
      const waiter: Waiter = { request, since: performance.now(), grant: leaving(resolve), refuse: leaving(reject) };
      signal.addEventListener('abort', onAbort);
      this.#waiters.add(waiter);
      this.#dispatch();
    });
  }

  #release(engine: Engine): void {
    this.#busy.delete(engine);
    if (engine.isUsable && engine.jobCount < this.limits.jobsPerEngine) {
      this.#idle.unshift({ engine, since: performance.now() });
    } else {
      engine.stop();
      this.#replenish();
    }
    this.#dispatch();
  }

  /** In order of arrival, passing over long statements beyond their share of the pool. */
  *#eligibleWaiters(): Generator<Waiter> {
    let longCount = this.#longCount;
    for (const waiter of this.#waiters) {
      const { isBrief, isUrgent = false } = waiter.request;
      if (!isBrief && longCount >= this.#longShare + Number(isUrgent)) continue;
      if (!isBrief) longCount++;
      yield waiter;
    }
  }

  #dispatch(): void {
    if (this.#closure) return;
    this.#replaceDead();
    for (const { request, grant } of this.#eligibleWaiters()) {
      const engine = this.#takeIdle(request);
      if (!engine) break;
      this.#busy.set(engine, request);
      this.#lastGrant = performance.now();
      grant(engine);
    }
    if (this.#idle.length === 0 && this.#hasRoom && this.#busy.size + this.#waiters.size > 0) {
      this.#growthTimer ??= setTimeout(() => this.#grow(), GROWTH_DELAY_MS);
    }
  }

  #takeIdle({ job, isBrief }: Request): Engine | undefined {
    const costs = this.#idle.map(
      ({ engine: { tables } }) =>
        tables.countChanges(job) +
        Number(!tables.isOfRealm(job)) +
        (!isBrief && tables.size >= LARGE_CATALOG ? LARGE_CATALOG : 0),
    );
    return this.#idle.splice(costs.indexOf(Math.min(...costs)), 1)[0]?.engine;
  }

  #grow(): void {
    this.#growthTimer = undefined;
    const longAgo = performance.now() - GROWTH_DELAY_MS;
    const overdue = [...this.#eligibleWaiters()].filter(({ since }) => since <= longAgo).length;
    const needsSpare = this.#idle.length === 0 && this.#busy.size > 0 && this.#lastGrant <= longAgo;
    if (overdue + Number(needsSpare) > this.#starts.size && this.#hasRoom) this.#addEngine();
    this.#dispatch();
  }

  #replenish(): void {
    while (!this.#closure && this.#size < Math.min(STANDING_ENGINES, this.limits.maxEngines)) this.#addEngine();
  }

  #addEngine(): void {
    this.#launch().catch((error: unknown) => {
      // While any engine is left, waiters get their turn on it.
      if (this.#size === 0) for (const waiter of this.#waiters) waiter.refuse(error);
    });
  }

  async #launch(): Promise<void> {
    const start = this.createEngine().then(async (engine) => {
      this.#engines.add(engine);
      void engine.exited.then(() => this.#forget(engine));
      if (this.#closure) engine.stop(this.#closure);
      await engine.ready;
      this.#starts.delete(start);
      this.#idle.push({ engine, since: performance.now() });
      this.#dispatch();
    });
    this.#starts.add(start);
    await start.finally(() => this.#starts.delete(start));
  }

  #forget(engine: Engine): void {
    this.#engines.delete(engine);
    this.#replaceDead();
  }

  /** An engine that died while idle must get no job in the time that it takes to remove its files. */
  #replaceDead(): void {
    if (this.#idle.every(({ engine }) => engine.isUsable)) return;
    this.#idle = this.#idle.filter(({ engine }) => engine.isUsable);
    this.#replenish();
  }

  #retireIdle(): void {
    const longAgo = performance.now() - this.limits.idleTimeoutMs;
    while (this.#size > STANDING_ENGINES && this.#idle.length > 1 && (this.#idle.at(-1)?.since ?? 0) <= longAgo) {
      this.#idle.pop()?.engine.stop();
    }
  }
}
