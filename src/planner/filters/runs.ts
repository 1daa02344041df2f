const MAX_RUNS = 200;

/** A few ranges that hold all the values, with the widest gaps left out. Both ends are included. */
export function runsOver<Value extends number | bigint>(values: readonly Value[]): [low: Value, high: Value][] {
  const sorted = [...new Set(values)].sort((a, b) => (a < b ? -1 : 1));
  const gapBefore = (i: number): number => Number(sorted[i]) - Number(sorted[i - 1] ?? -Infinity);
  const starts = [...sorted.keys()].sort((a, b) => gapBefore(b) - gapBefore(a)).slice(0, MAX_RUNS);
  starts.sort((a, b) => a - b);
  return starts.map((start, i) => [sorted[start]!, sorted[(starts[i + 1] ?? sorted.length) - 1]!]);
}
