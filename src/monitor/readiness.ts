import { writeLog } from './log.js';

/** However often it is asked, the cluster hears of it once in this time. */
const FRESH_MS = 1000;
const TIMEOUT_MS = 3000;

/** Whether the cluster can be reached. The reason why not goes to the log, and only when that changes. */
export class Readiness {
  #answer: Promise<boolean> | undefined;
  #staleAt = 0;
  #wasReachable = true;

  constructor(private readonly reach: (signal: AbortSignal) => Promise<void>) {}

  check(): Promise<boolean> {
    if (this.#answer && performance.now() < this.#staleAt) return this.#answer;
    this.#staleAt = Infinity;
    return (this.#answer = this.reach(AbortSignal.timeout(TIMEOUT_MS)).then(
      () => this.#note(undefined),
      (error: Error) => this.#note(error),
    ));
  }

  #note(failure: Error | undefined): boolean {
    this.#staleAt = performance.now() + FRESH_MS;
    if (failure && this.#wasReachable) writeLog('warn', 'the cluster cannot be reached', { cause: failure.message });
    if (!failure && !this.#wasReachable) writeLog('info', 'the cluster can be reached again');
    return (this.#wasReachable = !failure);
  }
}
