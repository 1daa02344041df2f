import { setTimeout as sleep } from 'node:timers/promises';
import { failedWith, FileSystemError } from './contract.js';

const FIRST_PAUSE = 50;
const LONGEST_PAUSE = 2000;

/** One call's wait for a file system to come back. It starts at the first failure. */
export class Outage {
  #deadline: number | undefined;
  #pause = FIRST_PAUSE;

  constructor(
    private readonly patience: number,
    private readonly closed: AbortSignal,
  ) {}

  /** Returns when it is time to try again, or throws the error if there is no point. */
  async endure(error: unknown): Promise<void> {
    this.#deadline ??= Date.now() + this.patience;
    const left = this.#deadline - Date.now();
    if (!failedWith(error, 'unavailable') || left <= 0) throw error;
    const pause = Math.min(left, this.#pause * (0.5 + Math.random() / 2));
    this.#pause = Math.min(this.#pause * 2, LONGEST_PAUSE);
    await sleep(pause, undefined, { signal: this.closed }).catch(() => {
      throw new FileSystemError('unavailable', 'the file system is closed');
    });
  }

  /** After progress, the next failure starts a new outage. */
  end(): void {
    this.#deadline = undefined;
    this.#pause = FIRST_PAUSE;
  }
}
