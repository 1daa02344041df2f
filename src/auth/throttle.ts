import { isIPv6 } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { SqlError, SqlState } from '../sql/error.js';

export interface ThrottleLimits {
  /** Wrong passwords that may come at once for one user from one address. */
  readonly perUser: number;
  /** The same, for all users together. */
  readonly perAddress: number;
  /** The time in which a spent allowance comes back whole, in milliseconds. */
  readonly recovery: number;
}

const LIMITS: ThrottleLimits = { perUser: 10, perAddress: 100, recovery: 60_000 };
const MAX_REMEMBERED = 20_000;
const TURN_MS = 10;

/** Wrong passwords, which drain away evenly, and checks that are under way. */
class Tally {
  checking = 0;
  #drainedAt = 0;

  constructor(
    readonly limit: number,
    private readonly step: number,
  ) {}

  get failures(): number {
    return Math.ceil(Math.max(0, this.#drainedAt - performance.now()) / this.step);
  }

  fail(): void {
    this.#drainedAt = Math.max(this.#drainedAt, performance.now()) + this.step;
  }
}

/** One machine may hold a whole /64 of IPv6. */
function networkOf(address: string): string {
  if (!isIPv6(address) || address.includes('.')) return address;
  const [head = [], tail = []] = address.split('::').map((part) => part.split(':').filter(Boolean));
  return [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail].slice(0, 4).join(':');
}

/** Limits the rate of guesses. It counts by address, so that nobody can lock a user out from elsewhere. */
export class LoginThrottle {
  readonly #tallies = new LRUCache<string, Tally>({ max: MAX_REMEMBERED });

  constructor(private readonly limits = LIMITS) {}

  /** Runs `verify`, which tells whether a password in hand is right, unless too many have been wrong. */
  async attempt(address = '', user: string, verify: () => boolean | Promise<boolean>): Promise<boolean> {
    const network = networkOf(address);
    const tallies = [
      this.#tally(network, this.limits.perAddress),
      this.#tally(`${network} ${user}`, this.limits.perUser),
    ];
    // Checks under way may all fail, so others wait for their outcome.
    while (tallies.some(({ failures, checking, limit }) => failures + checking >= limit)) {
      if (tallies.some(({ failures, limit }) => failures >= limit)) {
        throw new SqlError(SqlState.invalidAuthorization, 'too many failed logins from this address', {
          hint: 'Wait some seconds, and try again.',
        });
      }
      await sleep(TURN_MS);
    }
    for (const tally of tallies) tally.checking++;
    try {
      const isRight = await verify();
      if (!isRight) for (const tally of tallies) tally.fail();
      return isRight;
    } finally {
      for (const tally of tallies) tally.checking--;
    }
  }

  #tally(key: string, limit: number): Tally {
    const tally = this.#tallies.get(key) ?? new Tally(limit, this.limits.recovery / limit);
    this.#tallies.set(key, tally);
    return tally;
  }
}
