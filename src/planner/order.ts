import type { SelectStmt, SortBy } from 'libpg-query';
import { hasNegativeZero } from '../catalog/probes.js';
import type { Column } from '../catalog/table.js';
import { fieldType } from '../rows/field-types.js';
import { constantOf } from './constants.js';
import type { PlanContext } from './context.js';
import { hasSubquery, isRowByRow, isVolatile } from './expressions.js';
import { sortsAsIndexed } from './filters/strings.js';
import type { Planning } from './planning.js';
import { readsOnly } from './ranges.js';
import type { Scan } from './scan.js';

/** Each page of a sorted scroll searches all matches again, so a deep one loses to sorting them once in PostgreSQL. */
const MAX_SORTED_ROWS = 50_000;
/** A filter that is checked again may reject them all, and then the whole sorted scroll is read. */
const MAX_LAZY_MATCHES = 200_000;
const LAZY_FACTOR = 10;

export interface RowWindow {
  readonly offset: number;
  readonly limit: number;
}

/** Undefined where PostgreSQL must decide, or raise its error. */
export async function windowOf(select: SelectStmt, context: PlanContext): Promise<RowWindow | undefined> {
  if (select.limitOption === 'LIMIT_OPTION_WITH_TIES') return undefined;
  const [offset, limit] = await Promise.all(
    [select.limitOffset, select.limitCount].map(async (node) => {
      const isAbsent = !node || ('A_Const' in node && node.A_Const.isnull);
      const text = isAbsent ? null : await constantOf(node, 'decimal', context);
      return text === null ? null : /^\d{1,15}$/.test(text ?? '') ? Number(text) : undefined;
    }),
  );
  return offset === undefined || limit === undefined ? undefined : { offset: offset ?? 0, limit: limit ?? Infinity };
}

export function directionOf({ sortby_dir, sortby_nulls }: SortBy): { isDescending: boolean; nullsFirst: boolean } {
  const isDescending = sortby_dir === 'SORTBY_DESC';
  return {
    isDescending,
    nullsFirst: sortby_nulls === 'SORTBY_NULLS_DEFAULT' ? isDescending : sortby_nulls === 'SORTBY_NULLS_FIRST',
  };
}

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
      return isLastKey || (copy.isSearchable && scan.table.holds(hasNegativeZero, column, (found) => !found));
    case 'date':
      // Nanoseconds would break ties that the next key must break.
      return copy.type === 'date' || (isLastKey && !(await scan.mayHaveGaps(column)));
    default:
      return family === 'boolean';
  }
}

async function sortOf(scan: Scan, select: SelectStmt, { context, types }: Planning): Promise<object[] | undefined> {
  const keys = select.sortClause!.flatMap((node) => ('SortBy' in node ? [node.SortBy] : []));
  const sort: object[] = [];
  for (const key of keys) {
    const column = key.useOp ? undefined : scan.columnOf(types.withoutLosslessCasts(key.node!));
    if (!column || !(await sortsExactly(scan, column, key === keys.at(-1), context))) return undefined;
    const { name, type } = column.copy!;
    const { isDescending, nullsFirst } = directionOf(key);
    const missing = (await scan.mayHaveGaps(column)) && nullsFirst ? '_first' : undefined;
    // A column that has been sorted by cannot break a tie.
    if (!sort.some((other) => name in other))
      sort.push({ [name]: { order: isDescending ? 'desc' : 'asc', missing, unmapped_type: type } });
  }
  return sort;
}

/** Lets the cluster sort and cut the rows of a SELECT that reads one scan. */
export async function pushOrderAndLimit(scan: Scan, select: SelectStmt, planning: Planning): Promise<void> {
  const { context } = planning;
  if (!readsOnly(select, scan.node) || !select.limitCount || !isRowByRow(select, context)) return;
  const { offset = 0, limit = Infinity } = (await windowOf(select, context)) ?? {};
  const rows = offset + limit;
  const isRechecked = select.whereClause !== undefined;
  if (rows === Infinity) return;
  if (select.sortClause) {
    // PostgreSQL may turn a subquery into a join, which keeps no order.
    const keepsOrder = !hasSubquery(select.whereClause) && !isVolatile(select, context);
    const sort = keepsOrder && rows <= MAX_SORTED_ROWS ? await sortOf(scan, select, planning) : undefined;
    if (!sort || (isRechecked && scan.table.documents > MAX_LAZY_MATCHES && (await scan.rows()) > MAX_LAZY_MATCHES)) {
      scan.notes.push(
        () =>
          `Not pushed down: ORDER BY, as ${sort ? 'a filter is checked again' : 'the index cannot give these rows in this order'}`,
      );
      return;
    }
    scan.sort = sort;
    select.sortClause = undefined;
  }
  if (isRechecked) scan.softLimit = rows * LAZY_FACTOR;
  else scan.limit = rows;
}
