import { Backoff } from '../config/backoff.js';
import { failedWith } from './contract.js';

/** One call's wait for a file system to come back. It starts at the first failure, however long the call had run. */
export class Outage {
  #backoff: Backoff | undefined;

  constructor(
    private readonly patience: number,
    private readonly closed: AbortSignal,
  ) {}

  /** Returns when it is time to try again, or throws the error if there is no point. */
  async endure(error: unknown): Promise<void> {
    this.#backoff ??= new Backoff({ retries: Infinity, firstDelay: 50, maxDelay: 2000, maxTime: this.patience });
    if (!failedWith(error, 'unavailable') || !(await this.#backoff.wait(this.closed))) throw error;
  }

  /** After progress, the next failure starts a new outage. */
  end(): void {
    this.#backoff = undefined;
  }
}
