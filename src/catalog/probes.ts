import { allOf, exists, matchAll, not } from '../elastic/dsl.js';
import { count, summarize } from '../elastic/search.js';
import { withAuditOfTails } from './audits.js';
import type { Check, Scope } from './facts.js';
import type { IndexedCopy } from './indexed-copy.js';
import type { Column } from './table.js';

interface Result {
  readonly doc_count?: number;
  readonly value?: number | null;
  readonly documents?: Result;
}

/** Runs named aggregations for each column, all in one request, and so on the same documents. */
async function probe<Name extends string>(
  { target, query }: Scope,
  columns: readonly Column[],
  aggregationsFor: (column: Column) => Partial<Record<Name, object>>,
  limitPerShard?: number,
): Promise<Partial<Record<Name, number>>[]> {
  const wanted = columns.map((column) => Object.entries(aggregationsFor(column)));
  const aggs = Object.fromEntries(wanted.flatMap((entries, i) => entries.map(([name, body]) => [`${name}${i}`, body])));
  if (Object.keys(aggs).length === 0) return columns.map(() => ({}));
  const { aggregations = {} } = await summarize<Record<string, Result>>(target, query, {
    aggs,
    terminate_after: limitPerShard,
  });
  return wanted.map((entries, i) => {
    const numbers = entries.map(([name]) => {
      const result = aggregations[`${name}${i}`];
      return [name, result?.documents?.value ?? result?.doc_count ?? result?.value ?? undefined];
    });
    return Object.fromEntries(numbers) as Partial<Record<Name, number>>;
  });
}

const copyOf = (column: Column): IndexedCopy => column.copy!;

export interface IndexedCounts {
  /** The documents that have an indexed value. */
  readonly holders: number;
  /** 0 without doc values. */
  readonly values: number;
}

/** Unlike the size of a bucket, this takes no account of `_doc_count`. It is slower. */
const DOCUMENTS = { documents: { value_count: { field: '_index' } } };

export async function countIndexed(
  scope: Scope,
  columns: readonly Column[],
  limitPerShard?: number,
): Promise<IndexedCounts[]> {
  const countWith = (aggs?: object): Promise<Partial<Record<keyof IndexedCounts | 'size' | 'documents', number>>[]> =>
    probe(
      scope,
      columns,
      (column) => ({
        holders: { filter: exists(copyOf(column).name), aggs },
        ...(copyOf(column).hasDocValues && { values: { value_count: { field: copyOf(column).name } } }),
        ...(column === columns[0] && { size: { filter: matchAll }, ...DOCUMENTS }),
      }),
      limitPerShard,
    );
  const quick = await countWith();
  const found = quick[0]?.size === quick[0]?.documents ? quick : await countWith(DOCUMENTS);
  return found.map(({ holders = 0, values = 0 }) => ({ holders, values }));
}

const either = (a: boolean, b: boolean): boolean => a || b;

/** How many values a shard reads, over all columns, when types are wanted and no proof. */
const GLIMPSE_VALUES = 50_000_000;

function severalValuesCheck(name: string, budget?: number): Check<boolean> {
  return {
    name,
    merge: either,
    async examine(scope, columns) {
      const telling = columns.filter(({ copy }) => copy?.hasDocValues && !copy.hasExtraValues);
      const counts = await countIndexed(scope, telling, budget && Math.ceil(budget / columns.length));
      const arrays = new Set(telling.filter((_, i) => counts[i]!.values > counts[i]!.holders));
      return columns.map((column) => arrays.has(column));
    },
  };
}

/** Whether doc values show a document with several values. */
export const severalValues = withAuditOfTails(severalValuesCheck('several'));

/** The same with bounded effort, for columns that are only read: a scan notices any array that this misses. */
export const severalValuesGlimpse = withAuditOfTails(severalValuesCheck('glimpse', GLIMPSE_VALUES));

export function isGlimpseWhole(documents: number, columns: number): boolean {
  return documents * columns <= GLIMPSE_VALUES;
}

/** Whether some document stands for several, by `_doc_count`, which the size of a group would include. */
export const hasSummaries: Check<boolean> = {
  name: 'summaries',
  merge: either,
  async examine({ target, query }, columns) {
    const aggs = { all: { filter: matchAll } };
    const { total, aggregations } = await summarize<{ all: Result }>(target, query, { aggs });
    return columns.map(() => (aggregations?.all.doc_count ?? 0) !== total);
  },
};

/** The least and greatest indexed value, as doubles; Infinity and -Infinity if there is none. Unbounded without doc values. */
export interface Bounds {
  readonly min: number;
  readonly max: number;
}

export const bounds: Check<Bounds> = {
  name: 'bounds',
  merge: (a, b) => ({ min: Math.min(a.min, b.min), max: Math.max(a.max, b.max) }),
  async examine(scope, columns) {
    const found = await probe(scope, columns, ({ copy }) =>
      copy?.hasDocValues ? { min: { min: { field: copy.name } }, max: { max: { field: copy.name } } } : {},
    );
    return found.map(({ min = Infinity, max = -Infinity }, i) =>
      columns[i]!.copy?.hasDocValues ? { min, max } : { min: -Infinity, max: Infinity },
    );
  },
};

function someDocument(name: string, condition: (field: string) => Scope['query']): Check<boolean> {
  return {
    name,
    merge: either,
    examine: ({ target, query }, columns) =>
      Promise.all(
        columns.map(async (column) => (await count(target, allOf([query, condition(copyOf(column).name)]))) > 0),
      ),
  };
}

/** Whether some document has no indexed value. */
export const hasGaps = someDocument('gaps', (field) => not(exists(field)));

/** The index orders -0 before 0, and SQL does not. */
export const hasNegativeZero = someDocument('negative zero', (field) => ({
  range: { [field]: { gte: '-0.0', lt: '0.0' } },
}));

/** A NUL reads as U+FFFD, so such a value sorts elsewhere than its term does. */
export const hasNul = someDocument('nul', (field) => ({ wildcard: { [field]: '*\0*' } }));

/** An estimate of the number of distinct values, good only for choosing between plans. */
export const distinctValues: Check<number> = {
  name: 'distinct',
  merge: Math.max,
  async examine(scope, columns) {
    const found = await probe(scope, columns, (column) => ({
      distinct: { cardinality: { field: copyOf(column).name } },
    }));
    return found.map(({ distinct = 0 }) => distinct);
  },
};
