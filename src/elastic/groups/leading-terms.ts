import type { Query } from '../dsl.js';
import { isTooManyBuckets } from '../error.js';
import { summarize, type Target } from '../search.js';
import type { Bucket } from './buckets.js';

export interface LeadingTerms {
  /** Each with the part of its measure that the shards reported, greatest first. */
  readonly terms: readonly { readonly key: string | number; readonly measure: number }[];
  /** No term's true measure exceeds its reported one, or 0 if it is not listed, by more than this. */
  readonly error: number;
}

/** The leading terms, by their number of documents or by a sum of values that are never negative. */
export async function readLeadingTerms(
  target: Target,
  { query, field, sum, size, shards }: { query: Query; field: string; sum?: object; size: number; shards: number },
): Promise<LeadingTerms> {
  const terms = { field, size, ...(sum && { order: { m0: 'desc' } }) };
  const aggs = { groups: { terms, aggs: sum && { m0: sum } } };
  const reply = await summarize<Bucket>(target, query, { aggs }).catch((error: unknown) => {
    if (!isTooManyBuckets(error)) throw error;
  });
  if (!reply) return { terms: [], error: Infinity };
  const { aggregations } = reply;
  const found = (aggregations?.groups?.buckets ?? []).map((bucket) => ({
    key: bucket.key as string | number,
    measure: sum ? (bucket.m0?.value ?? 0) : bucket.doc_count,
  }));
  // A shard that left a term out reported `size` that were no smaller, so none leaves out more than the last one here.
  const last = found[size - 1]?.measure ?? 0;
  const reported = aggregations?.groups?.doc_count_error_upper_bound ?? -1;
  return { terms: found, error: !sum && reported >= 0 ? last + reported : last * shards };
}
