import { setTimeout as sleep } from 'node:timers/promises';

/** Exponential back-off. Times are in milliseconds. */
export interface RetryPolicy {
  /** Tries after the first. May be Infinity. */
  readonly retries: number;
  readonly firstDelay: number;
  readonly maxDelay: number;
  /** No retry begins later than this after the first try. */
  readonly maxTime?: number;
}

export const NO_RETRIES: RetryPolicy = { retries: 0, firstDelay: 0, maxDelay: 0 };

/** The share of a delay that may be cut, so that clients that failed together do not come back together. */
const JITTER = 0.2;

/** The wait before a retry. The first is number 0. */
export function backoffDelay({ firstDelay, maxDelay }: RetryPolicy, retry: number): number {
  return Math.min(firstDelay * 2 ** Math.min(retry, 32), maxDelay) * (1 - JITTER * Math.random());
}

/** The waits of one piece of work, for a loop that `retrying` does not fit. */
export class Backoff {
  readonly #start = performance.now();
  #retry = 0;

  constructor(private readonly policy: RetryPolicy) {}

  /** Gives false, at once, when the policy is spent. Rejects with the signal's reason. */
  async wait(signal?: AbortSignal): Promise<boolean> {
    const { retries, maxTime = Infinity } = this.policy;
    const delay = backoffDelay(this.policy, this.#retry);
    if (this.#retry++ >= retries || performance.now() + delay > this.#start + maxTime) return false;
    await sleep(delay, undefined, { signal }).catch(() => signal?.throwIfAborted());
    return true;
  }
}

export interface RetryOptions {
  /** Whether another try may go better, and can do no harm. */
  readonly isPassing: (error: unknown) => boolean;
  readonly signal?: AbortSignal;
}

/** Rejects with the last error. */
export async function retrying<Result>(
  policy: RetryPolicy,
  attempt: () => Promise<Result>,
  { isPassing, signal }: RetryOptions,
): Promise<Result> {
  const backoff = new Backoff(policy);
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!isPassing(error) || !(await backoff.wait(signal))) throw error;
    }
  }
}
