import { allOf, anyOf, matchAll, not, type Query } from '../dsl.js';
import { isTooManyBuckets } from '../error.js';
import { count, requireCount, summarize, type Target } from '../search.js';
import { lacksSequenceNumbers } from '../traits.js';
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

/** The cluster's default limit on buckets, that of versions before 7.9, and lowered ones. */
const PAGE_SIZES = [65_000, 10_000, 1000, 100, 10];
/** For a plain `match_all` the cluster walks the terms one by one, which is ten times slower when they are many. */
const EVERY_DOCUMENT: Query = { range: { _seq_no: { gte: 0 } } };

/** A composite aggregation has no key for a condition, so each combination of truth values is searched by itself. */
interface Cell {
  readonly query: Query;
  readonly truths: readonly (KeyValue | undefined)[];
}

/** Most combinations have no documents, and are left out as soon as that shows. */
async function* cellsOf(target: Target, keys: readonly GroupKey[], { query, truths }: Cell): AsyncGenerator<Cell> {
  const key = keys[truths.length];
  if (!key) return yield { query, truths };
  if (key.kind !== 'condition') return yield* cellsOf(target, keys, { query, truths: [...truths, undefined] });
  const parts = [key.whenTrue, key.whenFalse, not(anyOf([key.whenTrue, key.whenFalse]))];
  for (const [i, part] of parts.entries()) {
    const cell = { query: allOf([query, part]), truths: [...truths, TRUTH_VALUES[i]] };
    if ((await count(target, cell.query)) > 0) yield* cellsOf(target, keys, cell);
  }
}

export function compositeAggregation(
  search: GroupSearch,
  size = search.pageSize ?? PAGE_SIZES[0]!,
  after?: object,
): object {
  const sources = search.keys.flatMap((key, i): object | object[] => {
    if (key.kind === 'condition') return [];
    // Without the missing bucket, OpenSearch 2.19 takes a short cut for dates that fails on later pages.
    const missing_bucket = key.hasGaps || key.kind === 'date_histogram';
    return {
      [`k${i}`]: {
        [key.kind]: {
          ...sourceOf(key, search),
          missing_bucket,
          // In ascending order the cluster takes its keys from a range in the query, and so loses an array's other values.
          order: key.isMultiValued ? 'desc' : undefined,
          value_type: key.kind === 'terms' && key.hasGaps ? key.valueType : undefined,
        },
      },
    };
  });
  if (sources.length === 0) return metricsOf(search);
  // JSON.stringify would drop the sign of -0, and so skip the group of 0.
  const signed = after && Object.entries(after).map(([name, value]) => [name, Object.is(value, -0) ? '-0.0' : value]);
  return {
    groups: { composite: { size, sources, after: signed && Object.fromEntries(signed) }, aggs: metricsOf(search) },
  };
}

async function* readCell(target: Target, search: GroupSearch, { query, truths }: Cell): AsyncGenerator<Group[]> {
  const sizes = PAGE_SIZES.filter((size) => size < (search.pageSize ?? Infinity));
  if (search.pageSize) sizes.unshift(search.pageSize);
  const totals = new Set<number>();
  let worded = query === matchAll ? EVERY_DOCUMENT : query;
  const fetchPage = async (after?: object): Promise<NonNullable<Bucket['groups']>> => {
    try {
      const aggs = compositeAggregation(search, sizes[0], after);
      const { total, aggregations } = await summarize<Bucket>(target, worded, { aggs });
      totals.add(total);
      return aggregations?.groups ?? { buckets: total > 0 ? [{ ...aggregations, doc_count: total }] : [] };
    } catch (error) {
      if (lacksSequenceNumbers(error) && worded !== query) worded = query;
      else if (isTooManyBuckets(error) && sizes.length > 1) sizes.shift();
      else throw error;
      return fetchPage(after);
    }
  };
  let grouped = 0;
  for (let next: ReturnType<typeof fetchPage> | undefined = fetchPage(); next;) {
    const { buckets, after_key }: NonNullable<Bucket['groups']> = await next;
    next = after_key && buckets.length === sizes[0] ? fetchPage(after_key) : undefined;
    // If the reader stops here, nobody will await the next page.
    next?.catch(() => {});
    const groups = buckets.map((bucket) => {
      const keys = truths.map((truth, i) =>
        truth === undefined ? ((bucket.key as Record<string, KeyValue>)[`k${i}`] ?? null) : truth,
      );
      return toGroup(bucket, keys, search);
    });
    grouped += countDocuments(groups);
    // Between the pages of an index that is being written to, the total moves.
    if (!next && totals.size === 1 && isPartition(search)) requireCount(grouped, [...totals][0]!);
    yield groups;
  }
}

/** Any number of groups, page by page. */
export async function* readComposite(target: Target, search: GroupSearch): AsyncGenerator<Group[]> {
  for await (const cell of cellsOf(target, search.keys, { query: search.query, truths: [] }))
    yield* readCell(target, search, cell);
}
