import { Backoff, type RetryPolicy } from '../config/backoff.js';
import { allOf, type Query } from './dsl.js';
import { ClusterError } from './error.js';
import { readPacked, type Packing } from './packed.js';
import { paddedQuery, type Padding } from './padding.js';
import { scroll, type Counted, type Decoder } from './scroll.js';
import { fetchPage, requireComplete, requireCount, searchRequest, totalOf, type Page, type Target } from './search.js';
import { pagingFor, type Divisions, type Paging } from './slicing.js';
import { learnKeepAlive, traitsOf } from './traits.js';

export interface HitSearch extends Divisions {
  readonly query: Query;
  /** What each hit carries: `_source`, `docvalue_fields` and the like. */
  readonly fetch: object;
  /** Absent when any order will do. */
  readonly sort?: readonly object[];
  /** Matches a first part of the sorted hits. If that has `limit` hits, the rest need not be searched. */
  readonly headStart?: Query;
  /** The page that completes this many hits is the last. */
  readonly limit?: number;
  /** About how many hits will be read, if that is known. */
  readonly expected?: number;
  readonly pageSize: number;
  /** Set where the hits carry nothing but doc values that a script may read. */
  readonly packing?: Packing;
  /** Set where hits are read in any order, with their sources and no scores, and the query has no named part. */
  readonly padding?: Padding;
}

/** Most selective searches have no more hits than this, and so need no scroll. */
const GLANCE_SIZE = 200;
const TOO_MANY_SCROLLS = /max_open_scroll_context|max_slices_per_scroll/;
/** Leaves time for the scrolls of a refused try to be cleared. */
const REOPENING: RetryPolicy = { retries: 4, firstDelay: 100, maxDelay: 1000 };

export function hitSearchBody({ query, fetch, sort }: HitSearch): object {
  return { query, sort: sort ?? ['_doc'], ...fetch };
}

async function searchOnce(
  target: Target,
  body: object,
  size: number,
  countsAll: boolean,
): Promise<{ page: Page; total: number }> {
  // Counting up to the size costs nothing, and shows whether the page is short.
  const counted = countsAll || traitsOf(target.cluster).isVersion6 || size;
  const page = await fetchPage(target, searchRequest(target, { ...body, size, track_total_hits: counted }));
  requireComplete(page.envelope);
  return { page, total: totalOf(page.envelope) };
}

/** Where the cluster refuses the keep-alive or the slices, asks for less. */
async function* scrollWithinLimits<Batch extends Counted>(
  target: Target,
  body: object,
  { pageSize, slices }: Paging,
  decode: Decoder<Batch>,
): AsyncGenerator<Batch> {
  const backoff = new Backoff(REOPENING);
  for (let hasRows = false; ;) {
    try {
      for await (const batch of scroll(target, body, { pageSize, slices }, decode)) {
        hasRows = true;
        yield batch;
      }
      return;
    } catch (error) {
      if (!(error instanceof ClusterError)) throw error;
      // A user may have rights to an alias, and none to its indices.
      const refusesNames = typeof slices !== 'number' && (error.status === 403 || error.status === 404);
      const needsOneSlice = refusesNames || TOO_MANY_SCROLLS.test(error.message);
      const mayPass = needsOneSlice || learnKeepAlive(target.cluster, error);
      if (hasRows || !mayPass || !(await backoff.wait(target.signal))) throw error;
      if (needsOneSlice) slices = 1;
    }
  }
}

/** The hits of a search: by one request where that is enough, and otherwise by scrolling. */
export async function* readHits<Batch extends Counted>(
  target: Target,
  search: HitSearch,
  decode: Decoder<Batch>,
): AsyncGenerator<Batch> {
  const { limit = Infinity, headStart } = search;
  const { maxHits } = target.cluster;
  const pageSize = Math.min(search.pageSize, maxHits);
  const packing = search.packing && { ...search.packing, size: Math.min(search.packing.size, maxHits) };
  const body = hitSearchBody(search);
  let expected = Math.min(search.expected ?? 0, limit);
  const isLimited = limit <= pageSize;
  const size = isLimited ? limit : Math.min(GLANCE_SIZE, pageSize);
  if (expected <= size) {
    const head =
      isLimited &&
      headStart &&
      (await searchOnce(target, { ...body, query: allOf([search.query, headStart]) }, size, false));
    const { page, total } = head && head.total >= limit ? head : await searchOnce(target, body, size, !isLimited);
    expected = Math.min(total, limit);
    if (expected <= size) {
      const batch = decode(page.bytes, page.hitsStart);
      requireCount(batch.count, expected);
      if (batch.count > 0) yield batch;
      return;
    }
  }
  if (packing && expected > packing.size && (yield* readPacked(target, search.query, packing, decode))) return;
  const paging = search.sort ? { pageSize, slices: 1 } : pagingFor(expected, pageSize, search);
  const { query, padding } = search;
  const padded = padding && expected > pageSize && (await paddedQuery(target, query, padding, search.limit));
  const decodePage: Decoder<Batch> = (reply, hitsStart) => decode(reply, hitsStart, Boolean(padded));
  let missing = limit;
  for await (const batch of scrollWithinLimits(target, { ...body, query: padded || query }, paging, decodePage)) {
    yield batch;
    if ((missing -= batch.count) <= 0) return;
  }
}
