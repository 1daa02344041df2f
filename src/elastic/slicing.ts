import type { Slicing } from './scroll.js';

/** The ways in which a long read may be split. */
export interface Divisions {
  readonly maxSlices: number;
  /** The indices behind the name, if searching them by their own names gives the same documents. */
  readonly indices?: readonly string[];
}

export interface Paging {
  readonly pageSize: number;
  readonly slices: Slicing;
}

/** Below this many hits a slice, its requests cost more than working in parallel saves. */
const MIN_SLICE_SIZE = 1000;
const PAGES_PER_SLICE = 6;
const MAX_INDEX_SLICES = 48;
/** All slices together hold no more than this many whole pages. */
const PAGES_HELD = 8;
/** The cluster takes 4 kB in the first line of a request. */
const MAX_NAMES_LENGTH = 3000;

/** Neighbours go to different slices, as a filter on time often matches only them. */
function dealOut(indices: readonly string[], slices: number): string[] | undefined {
  const hands = Array.from({ length: slices }, (_, slice) => indices.filter((_, i) => i % slices === slice).join());
  return hands.every((names) => encodeURIComponent(names).length <= MAX_NAMES_LENGTH) ? hands : undefined;
}

/**
 * How to scroll through about `expected` hits in any order. For each page of a scroll, every one of its shards collects
 * a whole page, so many indices are read in many scrolls.
 */
export function pagingFor(expected: number, maxPageSize: number, { maxSlices, indices = [] }: Divisions): Paging {
  const worthwhile = Math.max(1, Math.floor(expected / Math.min(MIN_SLICE_SIZE, maxPageSize)));
  const [byShard, byIndex] = [Math.min(worthwhile, maxSlices), Math.min(worthwhile, indices.length, MAX_INDEX_SLICES)];
  const names = byIndex > byShard ? dealOut(indices, byIndex) : undefined;
  const slices = names?.length ?? byShard;
  // With several pages to a slice, decoding one overlaps with fetching the next.
  const overlapping = Math.max(MIN_SLICE_SIZE, Math.ceil(expected / slices / PAGES_PER_SLICE));
  const share = Math.ceil((maxPageSize * PAGES_HELD) / slices);
  return { pageSize: Math.min(maxPageSize, overlapping, share), slices: names ?? byShard };
}
