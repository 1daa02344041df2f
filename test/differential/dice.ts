import { seededRandom } from '#src/demo/random.js';

export class Dice {
  readonly #random;

  constructor(seed: number, stream = 0) {
    this.#random = seededRandom(Math.imul(seed, 0x9e3779b1) ^ Math.imul(stream, 0x85ebca6b));
  }

  chance(probability: number) {
    return this.#random.fraction() < probability;
  }

  /** Both ends are included. */
  between(low: number, high: number) {
    return low + this.#random.below(high - low + 1);
  }

  pick<T>(items: readonly T[]) {
    return items[this.#random.below(items.length)]!;
  }

  /** Favours the first items, so that groups differ in size. */
  skewed<T>(items: readonly T[]) {
    return items[this.#random.skewed(items.length)]!;
  }

  /** Calls one of the functions, with odds in proportion to its weight. */
  oneOf<T>(...options: [weight: number, make: () => T][]) {
    let left = this.#random.fraction() * options.reduce((sum, [weight]) => sum + weight, 0);
    return options.find(([weight]) => (left -= weight) < 0)![1]();
  }

  times<T>(low: number, high: number, make: (i: number) => T) {
    return Array.from({ length: this.between(low, high) }, (_, i) => make(i));
  }

  /** Up to `count` different items. */
  sample<T>(items: readonly T[], count: number) {
    const left = [...items];
    return items.slice(0, count).map(() => left.splice(this.#random.below(left.length), 1)[0]!);
  }
}
