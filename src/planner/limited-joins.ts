import type { Node, SelectStmt } from 'libpg-query';
import { asColumn, bigint, conjunctsOf } from '../sql/nodes.js';
import { hasSubquery, isRowByRow, isVolatile } from './expressions.js';
import { pushJoinKeys } from './join-keys.js';
import { pushOrderAndLimit } from './order.js';
import { scansOf, type Planning } from './planning.js';
import { hasImplicitColumns, nullableSides, readsOnly } from './ranges.js';
import { windowOf } from './row-window.js';
import type { Scan } from './scan.js';
import { sortsOf } from './sorts.js';

/** Where each row of a table is sure to come out of its joins, the first rows of the join are made of its first rows. */

/** The items that must give a row, and the conditions that must hold, for an item of FROM to give one. */
function needsOf(item: Node): Node[] {
  if (!('JoinExpr' in item)) return [item];
  const { larg, rarg, quals } = item.JoinExpr;
  const { left, right } = nullableSides(item.JoinExpr);
  if (left && right) return [item];
  return left || right ? needsOf(left ? rarg! : larg!) : [...needsOf(larg!), ...needsOf(rarg!), ...conjunctsOf(quals)];
}

function isTrue(node: Node): boolean {
  return 'A_Const' in node && node.A_Const.boolval?.boolval === true;
}

/** Returns the scan to which it has sent the join keys. */
export async function pushLimitBeforeJoins(select: SelectStmt, planning: Planning): Promise<Scan | undefined> {
  const { context, types } = planning;
  const { fromClause = [], whereClause, sortClause, limitCount } = select;
  if (!limitCount || !isRowByRow(select, context) || hasImplicitColumns(select) || isVolatile(select, context))
    return undefined;
  const needs = [...fromClause.flatMap(needsOf), ...conjunctsOf(whereClause)];
  const [key] = sortsOf(sortClause);
  const [scan] = scansOf(select, planning).filter(
    ({ node, range }) =>
      needs.includes(node) && (!key || asColumn(types.withoutLosslessCasts(key.node!))?.range === range),
  );
  if (!scan || (readsOnly(select, scan.node) && !hasSubquery(whereClause))) return undefined;
  const { offset = 0, limit = Infinity } = (await windowOf(select, context)) ?? {};
  if (limit === Infinity) return undefined;

  const links = await pushJoinKeys(scan, select, planning, true);
  const met = links
    .filter((link) => links.every((other) => other === link || other.small !== link.small))
    .filter(({ condition, small }) => 'SubLink' in condition || needs.includes(small))
    .flatMap(({ condition, small }) => [condition, small]);
  if (needs.every((need) => need === scan.node || isTrue(need) || met.includes(need)))
    await pushOrderAndLimit(
      scan,
      { fromClause: [scan.node], sortClause, limitCount: bigint(offset + limit) },
      planning,
    );
  return scan;
}
