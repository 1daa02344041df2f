import { allOf, anyOf, type Query } from './dsl.js';
import { optional } from './error.js';
import { summarize, type Target } from './search.js';

/**
 * The cluster decompresses a block of sources for each hit, unless a page's hits are all neighbours. So where a query
 * matches most documents of a stretch, the others are fetched too, as padding, and only the wanted hits name the query.
 */

export interface Padding {
  /** The indices that store their sources in the order of writing, with their numbers of shards. */
  readonly shards: ReadonlyMap<string, number>;
  readonly hitBytes: number;
}

/** Decompressing a block costs about as much as sending and skipping this many bytes, even over a slow network. */
const BLOCK_COST = 1000;

interface Stretch {
  readonly key: string;
  readonly doc_count: number;
  readonly first: { readonly value: number };
  readonly last: { readonly value: number };
}

/** Undefined if the hits are too scattered for padding to pay. */
export async function paddedQuery(
  target: Target,
  query: Query,
  { shards, hitBytes }: Padding,
  limit?: number,
): Promise<Query | undefined> {
  const ends = { first: { min: { field: '_seq_no' } }, last: { max: { field: '_seq_no' } } };
  const aggs = { indices: { terms: { field: '_index', size: shards.size }, aggs: ends } };
  const reply = await optional(
    summarize<{ indices: { buckets: Stretch[] } }>(target, query, { aggs, terminate_after: limit }),
  );
  const stretches = reply?.aggregations?.indices.buckets.filter(({ key }) => shards.has(key)) ?? [];
  // One range serves all indices, so that any number of them take two clauses.
  const gte = Math.min(...stretches.map(({ first }) => first.value));
  const lte = Math.max(...stretches.map(({ last }) => last.value));
  const dense = stretches.filter(
    ({ key, doc_count: hits }) => hits * (hitBytes + BLOCK_COST) > (lte - gte + 1) * shards.get(key)! * hitBytes,
  );
  if (dense.length === 0) return undefined;
  const padding = allOf([{ terms: { _index: dense.map(({ key }) => key) } }, { range: { _seq_no: { gte, lte } } }]);
  return anyOf([{ bool: { filter: [query], _name: 'wanted' } }, padding]);
}
