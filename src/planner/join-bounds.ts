import type { Node, SelectStmt } from 'libpg-query';
import { asOperation, call, cast, operation, select, target } from '../sql/nodes.js';
import { clone, some } from '../sql/tree.js';
import { conditionsOn } from './conditions.js';
import { hasCollation, hasSubquery, rangesUsed } from './expressions.js';
import { MIRRORS } from './filters/operators.js';
import { runSubqueriesFirst } from './filters/subqueries.js';
import { Translator } from './filters/translate.js';
import { holdSmallSide, MAX_HELD_ROWS } from './held-rows.js';
import { narrowTo } from './narrowing.js';
import type { Planning } from './planning.js';
import { aliasOf, hasImplicitColumns, solidItems } from './ranges.js';
import type { Scan } from './scan.js';
import { isNumberType } from './types.js';

/**
 * In `ON t.at >= g.hour AND t.at < g.hour + '1 hour'`, no row before the least hour or after the greatest can match. Nor,
 * in a join with `VALUES`, can one whose key is not among them.
 */

const EXTREMES: Readonly<Record<string, string>> = { '>': 'min', '>=': 'min', '<': 'max', '<=': 'max' };
/** A table with more rows than this share of the scan's is not read first. */
const SMALL_SHARE = 0.1;

function linkTo(value: Node, item: Node, testexpr?: Node): Node {
  const subselect = select({ targetList: [target('value', value)], fromClause: [item] });
  return clone({ SubLink: { subLinkType: testexpr ? 'ANY_SUBLINK' : 'EXPR_SUBLINK', testexpr, subselect } });
}

/** A condition on the scan alone that follows from one of a join. */
async function impliedBy(
  condition: Node,
  scan: Scan,
  parent: SelectStmt,
  planning: Planning,
): Promise<Node | undefined> {
  const { operator: written = '', left, right } = asOperation(condition) ?? {};
  if (!left || !right || hasSubquery(condition) || hasCollation(condition)) return undefined;
  const isOnLeft = rangesUsed(left).has(scan.range);
  const [near, operator = '', far] = isOnLeft ? [left, written, right] : [right, MIRRORS[written], left];
  const column = scan.columnOf(planning.types.withoutLosslessCasts(near));
  const [range = '', ...others] = rangesUsed(far);
  // Where an outer join has filled the item with NULLs, an expression may give a value that none of its rows does.
  const item = parent.fromClause!.flatMap(solidItems).find((solid) => aliasOf(solid)?.aliasname === range);
  if (!column || column.isArray || !item || item === scan.node || others.length > 0) return undefined;
  const readsTables = some(item, (node) => 'RangeVar' in node);
  if (operator === '=') return readsTables ? undefined : linkTo(far, item, near);
  const extreme = EXTREMES[operator];
  if (!extreme || !(column.type === 'timestamptz' || isNumberType(column.type))) return undefined;
  if (readsTables) {
    const budget = Math.min(MAX_HELD_ROWS, (await scan.rows()) * SMALL_SHARE);
    if (!(await holdSmallSide(item, budget, parent, planning))) return undefined;
  }
  // Around a change of the clocks, a later timestamp can be an earlier moment.
  const value = column.type === 'timestamptz' ? cast(far, column.type) : far;
  return operation(clone(near), operator, linkTo(call(extreme, [value]), item));
}

export async function pushJoinBounds(scan: Scan, parent: SelectStmt, planning: Planning): Promise<void> {
  if (hasImplicitColumns(parent) || !scan.isLarge) return;
  for (const condition of conditionsOn(scan.node, parent)) {
    const implied = await impliedBy(condition, scan, parent, planning);
    if (!implied) continue;
    await runSubqueriesFirst(scan, [implied], planning);
    const { query } = await new Translator(scan, planning).rowsWhere(implied);
    narrowTo(scan, query);
  }
}
