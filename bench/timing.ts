interface Phase {
  readonly minRuns: number;
  /** Quick work is repeated until this much time has passed, as its timings are the noisiest. */
  readonly fillMs: number;
}

export interface Schedule {
  readonly warmUp: Phase;
  readonly timed: Phase;
}

export const thorough: Schedule = { warmUp: { minRuns: 1, fillMs: 1000 }, timed: { minRuns: 3, fillMs: 700 } };
export const quick: Schedule = { warmUp: { minRuns: 1, fillMs: 0 }, timed: { minRuns: 1, fillMs: 0 } };

async function repeat(work: () => Promise<unknown>, { minRuns, fillMs }: Phase): Promise<number[]> {
  const times: number[] = [];
  const deadline = performance.now() + fillMs;
  while (times.length < minRuns || performance.now() < deadline) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return times;
}

/** The median time of some work in milliseconds, once it is warm. */
export async function medianTime(work: () => Promise<unknown>, schedule: Schedule): Promise<number> {
  await repeat(work, schedule.warmUp);
  const times = (await repeat(work, schedule.timed)).sort((a, b) => a - b);
  return times[times.length >> 1] ?? NaN;
}

export function geometricMean(values: readonly number[]): number {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}
