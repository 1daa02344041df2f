import type { Query } from './dsl.js';
import { ClusterError } from './error.js';
import { requireCount, summarize, type Target } from './search.js';

export interface GroupKey {
  readonly kind: 'terms' | 'histogram' | 'date_histogram';
  readonly field: string;
  /** The width of a bucket; in milliseconds for dates. */
  readonly interval?: number;
  /** Whether some documents may lack the field. */
  readonly hasGaps: boolean;
  /** About how many buckets it makes. */
  readonly buckets: number;
}

export interface GroupSearch {
  readonly query: Query;
  readonly keys: readonly GroupKey[];
  /** Bodies of single-value aggregations. */
  readonly metrics: readonly object[];
  readonly pageSize?: number;
}

type KeyValue = string | number | boolean | null;

export interface Group {
  readonly keys: readonly KeyValue[];
  readonly documents: number;
  readonly metrics: readonly (number | null)[];
}

interface Bucket {
  readonly key?: KeyValue | Record<string, KeyValue>;
  readonly doc_count: number;
  readonly groups?: { readonly buckets: Bucket[]; readonly after_key?: object };
  readonly gaps?: Bucket;
  readonly [metric: `m${number}`]: { readonly value?: number | null; readonly values?: { value: number | null }[] };
}

/** The cluster's default limit on buckets; before version 7.9 it was the second figure. */
const PAGE_SIZES = [65_000, 10_000, 1000, 100];
const MAX_NESTED_BUCKETS = 30_000;
/** Each key with gaps doubles a nested request. */
const MAX_NESTED_GAPS = 3;

function sourceOf({ kind, field, interval }: GroupKey): object {
  if (kind === 'date_histogram') return { field, fixed_interval: `${interval}ms` };
  return kind === 'histogram' ? { field, interval } : { field };
}

function metricsOf({ metrics }: GroupSearch): object {
  return Object.fromEntries(metrics.map((metric, i) => [`m${i}`, metric]));
}

function nestedAggregations(search: GroupSearch, depth = 0): object {
  const key = search.keys[depth];
  if (!key) return metricsOf(search);
  const aggs = nestedAggregations(search, depth + 1);
  const options = key.kind === 'terms' ? { size: MAX_NESTED_BUCKETS } : { min_doc_count: 1 };
  const groups = { [key.kind]: { ...sourceOf(key), ...options }, aggs };
  return key.hasGaps ? { groups, gaps: { missing: { field: key.field }, aggs } } : { groups };
}

function compositeAggregation(search: GroupSearch, size: number, after?: object): object {
  const sources = search.keys.map((key, i) => {
    // Without the missing bucket, OpenSearch 2.19 takes a short cut for dates that fails on later pages.
    const missing_bucket = key.hasGaps || key.kind === 'date_histogram';
    return { [`k${i}`]: { [key.kind]: { ...sourceOf(key), missing_bucket } } };
  });
  // JSON.stringify would drop the sign of -0, and so skip the group of 0.
  const signed = after && Object.entries(after).map(([name, value]) => [name, Object.is(value, -0) ? '-0.0' : value]);
  return {
    groups: { composite: { size, sources, after: signed && Object.fromEntries(signed) }, aggs: metricsOf(search) },
  };
}

/** Nested aggregations are faster, and see one snapshot, but cannot be paged. */
function fitsOneReply({ keys, pageSize = MAX_NESTED_BUCKETS }: GroupSearch): boolean {
  const buckets = keys.reduce((product, key) => product * key.buckets, 1);
  return buckets <= pageSize && keys.filter((key) => key.hasGaps).length <= MAX_NESTED_GAPS;
}

/** The first request that `readGroups` sends. */
export function groupSearchBody(search: GroupSearch): object {
  const aggs = fitsOneReply(search)
    ? nestedAggregations(search)
    : compositeAggregation(search, search.pageSize ?? PAGE_SIZES[0]!);
  return { size: 0, query: search.query, aggs };
}

function toGroup(bucket: Bucket, keys: readonly KeyValue[], search: GroupSearch): Group {
  const metrics = search.metrics.map((_, i) => bucket[`m${i}`]?.value ?? bucket[`m${i}`]?.values?.[0]?.value ?? null);
  return { keys, documents: bucket.doc_count, metrics };
}

function isTooManyBuckets(error: unknown): boolean {
  return error instanceof ClusterError && error.type === 'too_many_buckets_exception';
}

/** Absent if there were more groups than expected. */
async function readNested(target: Target, search: GroupSearch): Promise<Group[] | undefined> {
  const groups: Group[] = [];
  const collect = (bucket: Bucket, keys: readonly KeyValue[]): void => {
    if (bucket.doc_count === 0) return;
    if (keys.length === search.keys.length) return void groups.push(toGroup(bucket, keys, search));
    for (const inner of bucket.groups?.buckets ?? []) collect(inner, [...keys, inner.key as KeyValue]);
    if (bucket.gaps) collect(bucket.gaps, [...keys, null]);
  };
  try {
    const { total, aggregations } = await summarize<Bucket>(target, search.query, { aggs: nestedAggregations(search) });
    collect({ ...aggregations, doc_count: total }, []);
    return groups.reduce((sum, group) => sum + group.documents, 0) === total ? groups : undefined;
  } catch (error) {
    if (isTooManyBuckets(error)) return undefined;
    throw error;
  }
}

async function* readComposite(target: Target, search: GroupSearch): AsyncGenerator<Group[]> {
  const sizes = search.pageSize ? [search.pageSize] : [...PAGE_SIZES];
  const totals = new Set<number>();
  let grouped = 0;
  const fetchPage = async (after?: object): Promise<Bucket['groups']> => {
    try {
      const aggs = compositeAggregation(search, sizes[0]!, after);
      const { total, aggregations } = await summarize<Bucket>(target, search.query, { aggs });
      totals.add(total);
      return aggregations?.groups;
    } catch (error) {
      if (!isTooManyBuckets(error) || sizes.length === 1) throw error;
      sizes.shift();
      return fetchPage(after);
    }
  };
  for (let next: Promise<Bucket['groups']> | undefined = fetchPage(); next;) {
    const { buckets = [], after_key }: Partial<Bucket['groups']> = (await next) ?? {};
    next = buckets.length === sizes[0] ? fetchPage(after_key) : undefined;
    // If the reader stops here, nobody will await the next page.
    next?.catch(() => {});
    for (const bucket of buckets) grouped += bucket.doc_count;
    // Between pages of an index that is being written to, the total moves.
    if (!next && totals.size === 1) requireCount(grouped, [...totals][0]!);
    yield buckets.map((bucket) => {
      const key = bucket.key as Record<string, KeyValue>;
      return toGroup(
        bucket,
        search.keys.map((_, i) => key[`k${i}`] ?? null),
        search,
      );
    });
  }
}

/** Every non-empty group, the groups of documents that lack a key included. */
export async function* readGroups(target: Target, search: GroupSearch): AsyncGenerator<Group[]> {
  const groups = fitsOneReply(search) ? await readNested(target, search) : undefined;
  if (groups) yield groups;
  else yield* readComposite(target, search);
}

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
  const { aggregations } = await summarize<{ groups?: { buckets: Bucket[]; doc_count_error_upper_bound: number } }>(
    target,
    query,
    {
      aggs: { groups: { terms, aggs: sum && { m0: sum } } },
    },
  );
  const found = (aggregations?.groups?.buckets ?? []).map((bucket) => ({
    key: bucket.key as string | number,
    measure: sum ? (bucket.m0?.value ?? 0) : bucket.doc_count,
  }));
  // A shard that left a term out reported `size` that were no smaller, so none leaves out more than the last one here.
  const last = found[size - 1]?.measure ?? 0;
  const reported = aggregations?.groups?.doc_count_error_upper_bound ?? -1;
  return { terms: found, error: !sum && reported >= 0 ? last + reported : last * shards };
}
