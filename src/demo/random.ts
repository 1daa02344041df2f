export interface Random {
  /** From 0 up to, but not including, 1. */
  fraction(this: void): number;
  below(this: void, limit: number): number;
  /** Like `below`, with small numbers the more likely. */
  skewed(this: void, limit: number): number;
}

/** Mulberry32: the same numbers from the same seed, on any machine. */
export function seededRandom(seed: number): Random {
  const fraction = (): number => {
    seed = (seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 15), seed | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  return {
    fraction,
    below: (limit) => Math.floor(fraction() * limit),
    skewed: (limit) => Math.floor(fraction() ** 2 * limit),
  };
}
