import type { Query } from './dsl.js';
import { scroll, type Decoder } from './scroll.js';
import { fetchPage, requireComplete, requireCount, searchRequest, totalOf, type Target } from './search.js';

export interface HitSearch {
  readonly query: Query;
  /** What each hit carries: `_source`, `docvalue_fields` and the like. */
  readonly fetch: object;
  /** Absent when any order will do. */
  readonly sort?: readonly object[];
  /** The reader stops after this many hits. More may be delivered. */
  readonly limit?: number;
  /** About how many hits will be read, if that is known. */
  readonly expected?: number;
  readonly pageSize: number;
  readonly maxSlices: number;
}

/** Most selective searches have no more hits than this, and so need no scroll. */
const GLANCE_SIZE = 200;
/** Below this many hits a slice, its requests cost more than working in parallel saves. */
const MIN_SLICE_SIZE = 1000;

export function hitSearchBody({ query, fetch, sort }: HitSearch): object {
  return { query, sort: sort ?? ['_doc'], ...fetch };
}

/** The hits of a search: by one request where that is enough, and otherwise by scrolling. */
export async function* readHits<Batch extends { count: number }>(
  target: Target,
  search: HitSearch,
  decode: Decoder<Batch>,
): AsyncGenerator<Batch> {
  const { limit = Infinity, pageSize } = search;
  const body = hitSearchBody(search);
  let expected = Math.min(search.expected ?? 0, limit);
  const isLimited = limit <= pageSize;
  if (isLimited || expected <= Math.min(GLANCE_SIZE, pageSize)) {
    const size = isLimited ? limit : Math.min(GLANCE_SIZE, pageSize);
    // Counting up to the size costs nothing, and shows whether the page is short.
    const request = searchRequest(target, { ...body, size, track_total_hits: isLimited ? size : true });
    const { envelope, bytes, hitsStart } = await fetchPage(target, request);
    requireComplete(envelope);
    expected = Math.min(totalOf(envelope), limit);
    if (expected <= size) {
      const batch = decode(bytes, hitsStart);
      requireCount(batch.count, expected);
      if (batch.count > 0) yield batch;
      return;
    }
  }
  const slices = search.sort ? 1 : Math.max(1, Math.min(search.maxSlices, Math.floor(expected / MIN_SLICE_SIZE)));
  yield* scroll(target, body, { pageSize, slices }, decode);
}
