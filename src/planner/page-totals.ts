import type { Node, SelectStmt } from 'libpg-query';
import { count } from '../elastic/search.js';
import { asCall, bigint, cast, select as selectOf, target } from '../sql/nodes.js';
import { replace } from '../sql/tree.js';
import { isGrouped, windowCalls } from './expressions.js';
import type { Planning } from './planning.js';
import { readsOnly } from './ranges.js';
import type { Scan } from './scan.js';
import { windowOfCall } from './sorts.js';

/** The parser's bit for a frame that the query spells out. */
const HAS_FRAME = 1;

function countsAllRows(node: Node, select: SelectStmt): boolean {
  const { name, call } = asCall(node) ?? {};
  const window = name === 'count' && call!.agg_star && !call!.agg_filter ? windowOfCall(node, select) : undefined;
  return window !== undefined && !window.partitionClause && !window.orderClause && !(window.frameOptions! & HAS_FRAME);
}

/** Beside a page of rows, `count(*) OVER ()` is asked of the cluster, so that the other rows need not be read. */
export async function countForPage(scan: Scan, select: SelectStmt, { context }: Planning): Promise<void> {
  if (!select.limitCount || select.whereClause || !readsOnly(select, scan.node) || isGrouped(select, context)) return;
  const calls = windowCalls(select);
  if (calls.length === 0 || !calls.every((call) => countsAllRows(call, select))) return;
  if (!scan.isLarge || !(await scan.table.assumeUnchanged())) return;
  const total = await count(scan.target, scan.query);
  // PostgreSQL would work out `100 / 0` from a bare constant, and raise its error, even where there is no row.
  for (const call of calls) {
    const subselect = selectOf({ targetList: [target('count', bigint(total))] });
    replace(call, cast({ SubLink: { subLinkType: 'EXPR_SUBLINK', subselect } }, 'int8'));
  }
  scan.notes.push(() => 'Counted first: count(*) OVER ()');
}
