import { bounds, type Bounds } from '../catalog/probes.js';
import type { Column } from '../catalog/table.js';
import type { Query } from '../elastic/dsl.js';
import type { Scan } from './scan.js';

/** Guesses about the values of a column that pass a scan's filters, for choosing between plans. */

type Clause = Record<string, Record<string, unknown> | undefined>;

function requiredClauses(query: Query): Clause[] {
  const filter = (query.bool as { filter?: Query[] } | undefined)?.filter;
  return filter ? filter.flatMap(requiredClauses) : [query as Clause];
}

/** How many values a filter lists for the column; Infinity without such a filter. */
export function listedValues(scan: Scan, column: Column): number {
  const { name } = column.copy!;
  const lengths = requiredClauses(scan.query).map(({ term, terms }) =>
    term?.[name] === undefined ? (terms?.[name] as unknown[] | undefined)?.length : 1,
  );
  return Math.min(...lengths.map((length) => length ?? Infinity));
}

/** Of a number, or of a date in milliseconds. */
export async function spanOf(scan: Scan, column: Column): Promise<Bounds> {
  const { name, type } = column.copy!;
  const read = (bound: string | number): number => (type === 'date_nanos' ? Date.parse(String(bound)) : Number(bound));
  let { min, max } = await scan.table.estimate(bounds, column);
  for (const { range } of requiredClauses(scan.query)) {
    const { gt, gte = gt, lt, lte = lt } = (range?.[name] ?? {}) as Record<string, string | number | undefined>;
    if (gte !== undefined) min = Math.max(min, read(gte));
    if (lte !== undefined) max = Math.min(max, read(lte));
  }
  return { min, max };
}

/** What share of the documents a condition is taken to let through. */
const SELECTIVITY = 0.2;

/** The share of the documents in a range of this column that pass the scan's other filters. */
export function shareBeside(scan: Scan, column: Column): number {
  const others = requiredClauses(scan.query).filter(
    ({ match_all, range }) => !match_all && !range?.[column.copy!.name],
  );
  return SELECTIVITY ** others.length;
}
