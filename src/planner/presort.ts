import type { Node, SelectStmt, SortBy } from 'libpg-query';
import { isPresortable, type PresortKey } from '../rows/presort-keys.js';
import { asCall, asColumn } from '../sql/nodes.js';
import { fingerprint } from '../sql/tree.js';
import { aggregatesOf, isGrouped, windowCalls } from './expressions.js';
import type { HitSource } from './plan.js';
import type { Planning } from './planning.js';
import { directionOf } from './row-window.js';
import type { Schema } from './schema.js';
import { sortsOf, windowOfCall } from './sorts.js';

/** PostgreSQL sorts fewer in no time, unless they are wide. */
const MIN_ROWS = 20_000;

/** The one order that all these sorts are, if there is one. */
function soleSort(sorts: readonly SortBy[][]): SortBy[] {
  return new Set(sorts.map(fingerprint)).size === 1 ? sorts[0]! : [];
}

/** Aggregates that take their input in order rule out hashing. The groups are sorted as ORDER BY wants them, if it can. */
function groupedSortOf(select: SelectStmt, schema: Schema): SortBy[] {
  const inputs = aggregatesOf(select, schema).flatMap((aggregate) => {
    const { agg_order, agg_distinct, agg_within_group, args } = asCall(aggregate)?.call ?? {};
    return (agg_order || agg_distinct) && !agg_within_group ? [sortsOf(agg_order ?? args)] : [];
  });
  if (inputs.length === 0) return [];
  const groups = sortsOf(select.groupClause);
  const wanted = sortsOf(select.sortClause);
  const stranger = wanted.findIndex((sort) => !groups.some(({ node }) => fingerprint(node) === fingerprint(sort.node)));
  return [...(stranger < 0 ? wanted : wanted.slice(0, stranger)), ...groups, ...soleSort(inputs)];
}

/** The order into which PostgreSQL will first put all of a SELECT's rows, if that is plain to see. */
function firstSortOf(select: SelectStmt, schema: Schema): SortBy[] {
  if (isGrouped(select, schema)) return groupedSortOf(select, schema);
  const sorts = windowCalls(select)
    .map((call) => windowOfCall(call, select))
    .map((window) => sortsOf([...(window?.partitionClause ?? []), ...(window?.orderClause ?? [])]))
    .filter((sort) => sort.length > 0);
  if (sorts.length > 0) return soleSort(sorts);
  // For a LIMIT, PostgreSQL keeps only the first rows so far.
  return select.limitCount && !select.distinctClause ? [] : sortsOf(select.sortClause);
}

/** The place of a plain column among a source's, or -1. */
export function positionIn({ range, columns }: HitSource, node: Node | undefined): number {
  const reference = asColumn(node);
  return reference?.range === range ? columns.findIndex(({ name }) => name === reference.name) : -1;
}

/** Undefined unless all sorts are by plain columns. */
export function presortKeysOf(
  sorts: readonly SortBy[],
  source: HitSource,
  { types }: Planning,
): PresortKey[] | undefined {
  const keys: PresortKey[] = [];
  for (const sort of sorts) {
    const position = positionIn(source, types.withoutLosslessCasts(sort.node!));
    const column = source.columns[position];
    if (!column || sort.useOp || !isPresortable(column)) return undefined;
    if (keys.every((key) => key.position !== position))
      keys.push({ position, type: column.type, ...directionOf(sort) });
  }
  return keys;
}

/** Has a long scan's rows sorted on their way to the engine, where the SELECT that reads them is about to sort them. */
export function withPresort(source: HitSource, select: SelectStmt, planning: Planning): HitSource {
  const isLong = source.rowEstimate >= Math.min(MIN_ROWS, 2 * source.table.live.pageSize());
  if (!planning.isPushable || source.search.sort || !isLong) return source;
  const presort = presortKeysOf(firstSortOf(select, planning.context), source, planning);
  return presort?.length ? { ...source, presort } : source;
}
