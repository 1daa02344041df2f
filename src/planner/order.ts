import type { SelectStmt, SortBy } from 'libpg-query';
import { hasNegativeZero } from '../catalog/probes.js';
import type { Column } from '../catalog/table.js';
import { fieldType } from '../rows/field-types.js';
import { asColumn, bigint } from '../sql/nodes.js';
import type { PlanContext } from './context.js';
import { hasSubquery, isRowByRow, isVolatile } from './expressions.js';
import { sortsAsIndexed } from './filters/strings.js';
import { holdFirstMatches } from './first-matches.js';
import type { Planning } from './planning.js';
import { readsOnly } from './ranges.js';
import { headStartOf, narrowToRanks } from './ranks.js';
import { directionOf, windowOf, type RowWindow } from './row-window.js';
import type { Scan } from './scan.js';
import { sortsOf } from './sorts.js';

/** Each page of a sorted scroll searches all matches again, so a deep one loses to sorting them once in PostgreSQL. */
const MAX_SORTED_PAGES = 2;
/** A filter that is checked again may reject them all, and then the whole sorted scroll is read. */
const MAX_LAZY_PAGES = 20;
const BEYOND_ALL_DATES = 2n ** 63n - 1n;

async function sortsExactly(scan: Scan, column: Column, isLastKey: boolean, context: PlanContext): Promise<boolean> {
  const copy = await scan.exactDocValuesOf(column);
  if (!copy) return false;
  const { family, range } = fieldType(copy.type);
  switch (family) {
    case 'string':
      return sortsAsIndexed(scan, column, context);
    case 'integer':
      // A missing value sorts as the type's extreme, and would tie with a real one.
      return !(await scan.mayHaveGaps(column)) || scan.isWithin(column, Number(range!.min), Number(range!.max));
    case 'float':
      // OpenSearch 2.19 skips documents by comparing scaled values with unscaled ones.
      if (copy.scalingFactor) return false;
      return isLastKey || (copy.isSearchable && scan.table.holds(hasNegativeZero, column, (found) => !found));
    case 'date':
      // Nanoseconds would break ties that the next key must break.
      return copy.type === 'date' || (isLastKey && !(await scan.mayHaveGaps(column)));
    default:
      return family === 'boolean';
  }
}

/**
 * Where documents without the key go. Under the default, the cluster skips shards whose dates sort after the hits that it
 * has. That loses rows whose key is NULL, and carries the bound in the field's own format, which may cut it.
 */
async function missingOf(scan: Scan, column: Column, key: SortBy): Promise<string | undefined> {
  const { isDescending, nullsFirst } = directionOf(key);
  const hasGaps = await scan.mayHaveGaps(column);
  if (hasGaps && nullsFirst) return '_first';
  const hasFormat = [...column.fields.values()].some(({ spec }) => spec.format !== undefined);
  return column.type === 'timestamptz' && (hasGaps || hasFormat)
    ? `${isDescending ? '-' : ''}${BEYOND_ALL_DATES}`
    : undefined;
}

async function sortOf(
  scan: Scan,
  keys: readonly SortBy[],
  { context, types }: Planning,
): Promise<{ sort: object[]; first?: Column } | undefined> {
  const sort = new Map<Column | undefined, object>();
  for (const key of keys) {
    if (!key.useOp && asColumn(key.node)?.range === scan.range && asColumn(key.node)!.name === '_score') {
      if (!sort.has(undefined)) sort.set(undefined, { _score: directionOf(key).isDescending ? 'desc' : 'asc' });
      continue;
    }
    const column = key.useOp ? undefined : scan.columnOf(types.withoutLosslessCasts(key.node!));
    if (!column || !(await sortsExactly(scan, column, key === keys.at(-1), context))) return undefined;
    const { name, type } = column.copy!;
    const { isDescending } = directionOf(key);
    const missing = await missingOf(scan, column, key);
    // A field that has been sorted by cannot break a tie.
    if ([...sort.keys()].some((other) => other?.copy!.name === name)) continue;
    sort.set(column, { [name]: { order: isDescending ? 'desc' : 'asc', missing, unmapped_type: type } });
  }
  return { sort: [...sort.values()], first: [...sort.keys()][0] };
}

/** Says whether the scan now delivers its rows in the SELECT's order. */
async function pushOrder(scan: Scan, select: SelectStmt, window: RowWindow, planning: Planning): Promise<boolean> {
  const rows = window.offset + window.limit;
  const keys = sortsOf(select.sortClause);
  // PostgreSQL may turn a subquery into a join, which keeps no order.
  if (hasSubquery(select.whereClause) || isVolatile(select, planning.context)) return false;
  const pageSize = scan.table.live.pageSize();
  const found = rows <= MAX_SORTED_PAGES * pageSize ? await sortOf(scan, keys, planning) : undefined;
  const maxMatches = select.whereClause ? MAX_LAZY_PAGES * pageSize : Infinity;
  if (found && (scan.table.documents <= maxMatches || (await scan.rows()) <= maxMatches)) {
    scan.sort = found.sort;
    if (!select.whereClause && found.first) scan.headStart = await headStartOf(scan, found.first, keys[0]!, rows);
    return true;
  }
  scan.notes.push(
    () =>
      `Not pushed down: ORDER BY, as ${found ? 'a filter is checked again' : 'the index cannot give these rows in this order'}`,
  );
  const skipped = select.whereClause ? 0 : await narrowToRanks(scan, keys[0]!, window, planning);
  if (skipped > 0) select.limitOffset = bigint(window.offset - skipped);
  return false;
}

/** Says whether the rows of a SELECT with a condition left were found among the first documents in its order. */
async function tryFirstDocuments(scan: Scan, select: SelectStmt, rows: number, planning: Planning): Promise<boolean> {
  const keys = sortsOf(select.sortClause);
  const order = await sortOf(scan, keys, planning);
  if (!order) return false;
  const cut = async (documents: number): Promise<void> => {
    scan.limit = documents;
    scan.sort = keys.length > 0 ? order.sort : undefined;
    scan.headStart = order.first && (await headStartOf(scan, order.first, keys[0]!, documents));
  };
  return holdFirstMatches(scan, select, rows, cut, planning);
}

/** Lets the cluster sort and cut the rows of a SELECT that reads one scan. */
export async function pushOrderAndLimit(scan: Scan, select: SelectStmt, planning: Planning): Promise<void> {
  if (!readsOnly(select, scan.node) || !select.limitCount || !isRowByRow(select, planning.context)) return;
  const window = await windowOf(select, planning.context);
  if (!window || window.limit === Infinity) return;
  const rows = window.offset + window.limit;
  if (select.whereClause && scan.isLarge && (await tryFirstDocuments(scan, select, rows, planning))) return;
  if (select.sortClause && !(await pushOrder(scan, select, window, planning))) return;
  select.sortClause = undefined;
  if (!select.whereClause) scan.limit = rows;
}
