import { exists, not } from '../dsl.js';
import { isTooManyBuckets } from '../error.js';
import { summarize, type Target } from '../search.js';
import {
  countDocuments,
  isPartition,
  metricsOf,
  sourceOf,
  toGroup,
  TRUTH_VALUES,
  type Bucket,
  type Group,
  type GroupKey,
  type GroupSearch,
  type KeyValue,
} from './buckets.js';

/** Nested aggregations are the fastest, but cannot be paged. Many terms are split over requests by their hashes. */

/** Under half the cluster's default limit, as the number of buckets is an estimate. */
const BUCKETS_PER_REQUEST = 30_000;
const MAX_TERMS = 60_000;
/** Each partition reads all matching documents, and all groups are held in memory. */
const MAX_PARTITIONS = 12;
/** Each key with gaps doubles the request. */
const MAX_GAPS = 3;

/** How many requests it takes. Undefined if nested aggregations will not do. */
export function countPartitions({ keys, pageSize = BUCKETS_PER_REQUEST }: GroupSearch): number | undefined {
  const partitions = Math.max(1, Math.ceil(keys.reduce((product, key) => product * key.buckets, 1) / pageSize));
  const fits = partitions === 1 || (partitions <= MAX_PARTITIONS && keys.at(-1)?.kind === 'terms');
  return fits && keys.filter((key) => key.kind !== 'condition' && key.hasGaps).length <= MAX_GAPS
    ? partitions
    : undefined;
}

function bucketing(key: GroupKey, search: GroupSearch, include: object | undefined): object {
  if (key.kind === 'condition') return { filters: { filters: [key.whenTrue, key.whenFalse], other_bucket: true } };
  // Ordering by key spares the cluster from ranking the terms.
  const options = key.kind === 'terms' ? { size: MAX_TERMS, order: { _key: 'asc' }, include } : { min_doc_count: 1 };
  return { [key.kind]: { ...sourceOf(key, search), ...options } };
}

export function nestedAggregations(search: GroupSearch, partition: number, partitions: number): object {
  return search.keys.reduceRight<object>((aggs, key, i) => {
    const isSplit = partitions > 1 && i === search.keys.length - 1;
    const groups = { ...bucketing(key, search, isSplit ? { partition, num_partitions: partitions } : undefined), aggs };
    const hasGaps = key.kind !== 'condition' && key.hasGaps && !(isSplit && partition > 0);
    // In an index that lacks the field, a `missing` aggregation mixes up the inner buckets of different outer ones.
    return hasGaps ? { groups, gaps: { filter: not(exists(key.field)), aggs } } : { groups };
  }, metricsOf(search));
}

/** Undefined if there were more groups than expected. */
export async function readNested(
  target: Target,
  search: GroupSearch,
  partitions: number,
): Promise<Group[] | undefined> {
  const groups: Group[] = [];
  const totals = new Set<number>();
  let isCut = false;
  const collect = (bucket: Bucket, keys: readonly KeyValue[]): void => {
    if (bucket.doc_count === 0) return;
    const key = search.keys[keys.length];
    if (!key) return void groups.push(toGroup(bucket, keys, search));
    isCut ||= (bucket.groups?.sum_other_doc_count ?? 0) > 0;
    bucket.groups?.buckets.forEach((inner, i) =>
      collect(inner, [...keys, (key.kind === 'condition' ? TRUTH_VALUES[i] : inner.key) as KeyValue]),
    );
    if (bucket.gaps) collect(bucket.gaps, [...keys, null]);
  };
  const readPartition = async (_: unknown, partition: number): Promise<void> => {
    const { total, aggregations } = await summarize<Bucket>(target, search.query, {
      aggs: nestedAggregations(search, partition, partitions),
    });
    totals.add(total);
    collect({ ...aggregations, doc_count: total }, []);
  };
  try {
    await Promise.all(Array.from({ length: partitions }, readPartition));
  } catch (error) {
    if (isTooManyBuckets(error)) return undefined;
    throw error;
  }
  // Between the requests to an index that is being written to, the total moves.
  const addsUp = totals.size > 1 || !isPartition(search) || totals.has(countDocuments(groups));
  return !isCut && addsUp ? groups : undefined;
}
