import type { Node, SelectStmt, SortBy, WindowDef } from 'libpg-query';
import { isPresortable, type PresortKey } from '../rows/presort.js';
import { asColumn } from '../sql/nodes.js';
import { fingerprint, selectsIn, walkLevel } from '../sql/tree.js';
import { isGrouped, outputClauses } from './expressions.js';
import type { HitSource } from './plan.js';
import type { Planning } from './planning.js';
import { readsOnly } from './ranges.js';
import { directionOf } from './row-window.js';
import type { Scan } from './scan.js';

/** PostgreSQL sorts fewer in no time. */
const MIN_ROWS = 20_000;
const ASCENDING: SortBy = { sortby_dir: 'SORTBY_DEFAULT', sortby_nulls: 'SORTBY_NULLS_DEFAULT' };

function sortsIn(list: readonly Node[] = []): SortBy[] {
  return list.map((node) => ('SortBy' in node ? node.SortBy : { ...ASCENDING, node }));
}

/** The order into which PostgreSQL will first put all of a SELECT's rows, if that is plain to see. */
function firstSortOf(select: SelectStmt): SortBy[] {
  const windows: WindowDef[] = (select.windowClause ?? []).flatMap((node) =>
    'WindowDef' in node ? node.WindowDef : [],
  );
  walkLevel(outputClauses(select), (node) => {
    if ('FuncCall' in node && node.FuncCall.over) windows.push(node.FuncCall.over);
  });
  const sorts = windows.map((window) => [...sortsIn(window.partitionClause), ...sortsIn(window.orderClause)]);
  const distinct = new Map(sorts.filter((sort) => sort.length > 0).map((sort) => [fingerprint(sort), sort]));
  if (distinct.size > 0) return distinct.size === 1 ? [...distinct.values()][0]! : [];
  // For a LIMIT, PostgreSQL keeps only the first rows so far.
  return select.limitCount && !select.distinctClause ? [] : sortsIn(select.sortClause);
}

/** Has a long scan's rows sorted on their way to the engine, where that is about to sort them by plain columns. */
export function withPresort(
  source: HitSource,
  scan: Scan,
  tree: Node,
  { types, isPushable, context }: Planning,
): HitSource {
  const isLong = isPushable && !scan.sort && source.rowEstimate >= MIN_ROWS;
  const select = isLong ? selectsIn(tree).find((candidate) => readsOnly(candidate, scan.node)) : undefined;
  if (!select || isGrouped(select, context)) return source;
  const presort: PresortKey[] = [];
  for (const sort of firstSortOf(select)) {
    const { range, name } = asColumn(types.withoutLosslessCasts(sort.node!)) ?? {};
    const position = range === scan.range ? source.columns.findIndex((column) => column.name === name) : -1;
    const column = source.columns[position];
    if (!column || sort.useOp || !isPresortable(column)) return source;
    if (presort.every((key) => key.position !== position))
      presort.push({ position, type: column.type, ...directionOf(sort) });
  }
  return presort.length > 0 ? { ...source, presort } : source;
}
