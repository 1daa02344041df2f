import { Backoff } from '../config/backoff.js';
import { failedWith, type FileSystemOptions } from './contract.js';

const DEFAULT_PATIENCE = 120_000;
/** About three seconds, which a fail-over may take. */
const QUIET_FAILURES = 6;
const NOTICE_INTERVAL = 60_000;

/** One call's wait for a file system to come back. It starts at the first failure, however long the call had run. */
export class Outage {
  #backoff: Backoff | undefined;
  #failures = 0;

  constructor(
    private readonly options: Pick<FileSystemOptions, 'patience' | 'onOutage'>,
    private readonly closed: AbortSignal,
  ) {}

  /** Returns when it is time to try again, or throws the error if there is no point. */
  async endure(error: unknown): Promise<void> {
    const { patience = DEFAULT_PATIENCE, onOutage } = this.options;
    this.#backoff ??= new Backoff({ retries: Infinity, firstDelay: 50, maxDelay: 2000, maxTime: patience });
    if (!failedWith(error, 'unavailable') || !(await this.#backoff.wait(this.closed))) throw error;
    if (++this.#failures === QUIET_FAILURES) onOutage?.(error as Error);
  }

  /** After progress, the next failure starts a new outage. */
  end(): void {
    this.#backoff = undefined;
    this.#failures = 0;
  }
}

/** Passes on one error a minute, since every call meets the same outage. */
export function seldom(tell: (error: Error) => void): (error: Error) => void {
  let toldAt = -Infinity;
  return (error) => {
    if (performance.now() < toldAt + NOTICE_INTERVAL) return;
    toldAt = performance.now();
    tell(error);
  };
}
