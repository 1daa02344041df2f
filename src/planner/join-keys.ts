import type { Node, SelectStmt } from 'libpg-query';
import { distinctValues } from '../catalog/probes.js';
import type { Column } from '../catalog/table.js';
import { asColumn, asOperation } from '../sql/nodes.js';
import { conditionsOn } from './conditions.js';
import { absence, either, nothing } from './filters/match.js';
import { among, constantKindFor } from './filters/values.js';
import { fieldsOf, holdSmallSide, MAX_HELD_ROWS } from './held-rows.js';
import { readBinary } from './literals.js';
import { narrowTo } from './narrowing.js';
import type { Planning } from './planning.js';
import { hasImplicitColumns, outputNames, rangesIn } from './ranges.js';
import type { Scan } from './scan.js';

/** A join's small side is read first, and its keys filter the large side. */

/** A condition that keeps only the rows whose column has one of the values of a subquery's output. */
interface Link {
  readonly condition: Node;
  readonly column: Column;
  /** The SelectStmt node, or a scan's own. */
  readonly small: Node;
  readonly output: string | number;
  readonly matchesNull: boolean;
  /** Having one of the values is all that the condition asks. */
  readonly isWhole: boolean;
}

function linksOf(condition: Node, scan: Scan, select: SelectStmt, { types }: Planning): Link[] {
  const bare = (node: Node | undefined): Node | undefined => node && types.withoutLosslessCasts(node);
  if ('SubLink' in condition) {
    const { subLinkType, operName, testexpr, subselect } = condition.SubLink;
    if (subLinkType !== 'ANY_SUBLINK' || operName) return [];
    return ('RowExpr' in testexpr! ? testexpr.RowExpr.args! : [testexpr]).flatMap((value, output, row) => {
      const column = scan.columnOf(bare(value));
      return column
        ? [{ condition, column, small: subselect!, output, matchesNull: false, isWhole: row.length === 1 }]
        : [];
    });
  }
  const negated =
    'BoolExpr' in condition && condition.BoolExpr.boolop === 'NOT_EXPR' ? condition.BoolExpr.args![0] : undefined;
  const { operator, left, right } = asOperation(negated, 'AEXPR_DISTINCT') ?? asOperation(condition) ?? {};
  const [near, far] = scan.columnOf(bare(left)) ? [left, right] : [right, left];
  const column = scan.columnOf(bare(near));
  const { range = '', name } = asColumn(bare(far)) ?? {};
  const small = range === scan.range ? undefined : rangesIn(select.fromClause).get(range);
  return operator === '=' && column && small && name !== undefined
    ? [{ condition, column, small, output: name, matchesNull: negated !== undefined, isWhole: !negated }]
    : [];
}

/**
 * Returns the links that each row of the scan now meets, though perhaps not in the same row of the small side. A filter
 * that lets most rows through costs more than it saves, and is sent only if the caller `wantsAll`.
 */
export async function pushJoinKeys(
  scan: Scan,
  parent: SelectStmt,
  planning: Planning,
  wantsAll = false,
): Promise<Link[]> {
  const met: Link[] = [];
  if (hasImplicitColumns(parent) || !scan.isLarge) return met;
  for (const link of conditionsOn(scan.node, parent).flatMap((condition) =>
    linksOf(condition, scan, parent, planning),
  )) {
    const { column, small, output } = link;
    const kind = constantKindFor(column.type);
    if (!column.copy?.isSearchable || !column.copy.hasDocValues || column.isArray) continue;
    if (kind === 'float' || column.type === 'inet') continue;
    const selective = wantsAll ? Infinity : (await scan.table.estimate(distinctValues, column)) / 2;
    const held = await holdSmallSide(small, Math.min(MAX_HELD_ROWS, selective), parent, planning);
    if (!held) continue;
    const position =
      'RangeSubselect' in small ? outputNames(small.RangeSubselect).indexOf(String(output)) : Number(output);
    const type = held.columns[position]?.type;
    if (constantKindFor(type) !== kind) continue;
    const keys = fieldsOf(held.tuples, position).flatMap((field) => (field ? [readBinary(type!, field)] : []));
    if (keys.includes(undefined)) continue;
    const { query, isExact } = either([
      await among(scan, column, keys as string[], kind),
      link.matchesNull ? await absence(scan, column) : nothing,
    ]);
    if (narrowTo(scan, query) && isExact && link.isWhole) met.push(link);
  }
  return met;
}
