import type { Node, SelectStmt } from 'libpg-query';
import {
  and,
  asCall,
  asCast,
  asColumn,
  asOperation,
  asSelect,
  bigint,
  coalesce,
  columnRef,
  conjunctsOf,
  crossJoin,
  select,
  subquery,
  target,
  targetsOf,
} from '../../sql/nodes.js';
import { clone, replace, some, walkLevel } from '../../sql/tree.js';
import {
  aggregatesOf,
  hasCollation,
  hasSubquery,
  hasWindows,
  isAggregate,
  isConstant,
  isGrouped,
  isVolatile,
  outputClauses,
  rangesUsed,
  returnsSets,
} from '../expressions.js';
import { hasImplicitColumns, rangesIn } from '../ranges.js';
import { asTable, type Schema } from '../schema.js';
import type { Types } from '../types.js';
import type { Names } from './aliases.js';
import { isMovable } from './flatten.js';

/**
 * PostgreSQL runs `(SELECT avg(x.took) FROM t x WHERE x.host = t.host)` again for each row. Here it becomes a join with the
 * aggregates of all hosts. That also computes groups which no row asks for, so nothing in them may be able to fail.
 */

const AGGREGATES = new Set(['count', 'sum', 'avg', 'min', 'max']);
const COMPARISONS = new Set(['=', '<>', '<', '<=', '>', '>=']);

/** A column, or comparisons of columns and constants. */
function cannotFail(node: Node, types: Types, schema: Schema): boolean {
  const { operator = '', left, right } = asOperation(node) ?? asOperation(node, 'AEXPR_OP_ANY') ?? {};
  const parts =
    'BoolExpr' in node
      ? node.BoolExpr.args
      : 'NullTest' in node
        ? [node.NullTest.arg!]
        : COMPARISONS.has(operator) && [left!, right!];
  if (parts) return parts.every((part) => cannotFail(part, types, schema));
  return asColumn(types.withoutLosslessCasts(node))?.name !== undefined || isConstant(node, schema);
}

/** The table of a subquery that does nothing but aggregate some of its rows to one value. */
function aggregatedRange(inner: SelectStmt, types: Types, schema: Schema): string | undefined {
  const {
    targetList,
    fromClause: [table, ...others] = [],
    whereClause: _,
    limitOption: _option,
    op: _op,
    ...rest
  } = inner;
  if (!table || !asTable(table, schema) || others.length > 0 || Object.values(rest).some(Boolean)) return undefined;
  if (hasSubquery(inner) || hasCollation(inner) || isVolatile(inner, schema)) return undefined;
  if (hasWindows(inner) || returnsSets(targetList, schema) || !isMovable(targetList, schema)) return undefined;
  const [range] = rangesIn(table).keys();
  const isPlain = (aggregate: Node): boolean => {
    const { name = '', args = [], call } = asCall(aggregate) ?? {};
    const inputs = [...args, ...conjunctsOf(call?.agg_filter)];
    return AGGREGATES.has(name) && !call!.agg_order && inputs.every((input) => cannotFail(input, types, schema));
  };
  const aggregates = aggregatesOf(inner, schema);
  const isOwn = [...rangesUsed(targetList)].every((used) => used === range);
  return isOwn && aggregates.length > 0 && aggregates.every(isPlain) ? range : undefined;
}

/** Whether a condition only compares the subquery's aggregate with a column or constant. */
function onlyCompares(condition: Node, link: Node, types: Types, schema: Schema): boolean {
  const { operator = '', left, right } = asOperation(condition) ?? {};
  return (
    COMPARISONS.has(operator) &&
    [left!, right!].every((side) => {
      const bare = asCast(side)?.type === 'text' ? asCast(side)!.arg : side;
      return bare === link ? isAggregate(targetsOf(queryOf(link))[0]!.val!, schema) : cannotFail(side, types, schema);
    })
  );
}

function queryOf(link: Node): SelectStmt {
  return asSelect('SubLink' in link ? link.SubLink.subselect : undefined)!;
}

function joinAggregates(link: Node, parent: SelectStmt, types: Types, schema: Schema, names: Names): void {
  const inner = queryOf(link);
  const range = aggregatedRange(inner, types, schema);
  const conditions = conjunctsOf(inner.whereClause);
  if (!range || !conditions.every((condition) => cannotFail(condition, types, schema))) return;
  const outer = rangesIn(parent.fromClause);
  const rangeOf = (node: Node | undefined): string => asColumn(node && types.withoutLosslessCasts(node))?.range ?? '';
  const ties = conditions.filter((condition) => [...rangesUsed(condition)].some((used) => used !== range));
  const keys = ties.flatMap((tie) => {
    const { operator, left, right } = asOperation(tie) ?? {};
    const [own, other] = rangeOf(left) === range ? [left, right] : [right, left];
    return operator === '=' && rangeOf(own) === range && outer.has(rangeOf(other)) ? [own!] : [];
  });
  if (ties.length === 0 || keys.length < ties.length) return;

  const alias = names.claim('groups');
  const targetList: Node[] = [];
  const moveInside = (node: Node, outside = (column: Node): Node => column): void => {
    const name = `column${targetList.length + 1}`;
    targetList.push(target(name, clone(node)));
    replace(node, outside(columnRef(alias, name)));
  };
  const groupClause = clone(keys);
  for (const key of keys) moveInside(key);
  // Behind COALESCE the join stays an outer one, so that a condition which may fail is not tried on every group.
  const isHarmless = conjunctsOf(parent.whereClause).some((condition) => onlyCompares(condition, link, types, schema));
  for (const aggregate of aggregatesOf(inner, schema)) {
    if (asCall(aggregate)!.name === 'count') moveInside(aggregate, (column) => coalesce(column, bigint(0)));
    else moveInside(aggregate, isHarmless ? undefined : (column) => coalesce(column, clone(column)));
  }
  const whereClause = and(conditions.filter((condition) => !ties.includes(condition)));
  const rarg = subquery(alias, select({ targetList, fromClause: inner.fromClause, whereClause, groupClause }));
  parent.fromClause = [
    { JoinExpr: { jointype: 'JOIN_LEFT', larg: crossJoin(parent.fromClause!), rarg, quals: and(ties) } },
  ];
  replace(link, targetsOf(inner)[0]!.val!);
}

/** Without ORDER BY, PostgreSQL keeps the order of a sorted subquery, a series or a list. A join would not. */
function mayHaveOrder(node: Node): boolean {
  if ('RangeVar' in node) return !node.RangeVar.schemaname;
  return 'SortBy' in node || 'RangeFunction' in node || 'JsonTable' in node || Boolean(asSelect(node)?.valuesLists);
}

/** Says whether it changed anything. */
export function joinCorrelatedAggregates(parent: SelectStmt, types: Types, schema: Schema, names: Names): boolean {
  const { fromClause } = parent;
  if (!fromClause || hasImplicitColumns(parent) || (!parent.sortClause && some(fromClause, mayHaveOrder))) return false;
  const links: Node[] = [];
  const isRepeated = (id: number | undefined): boolean =>
    id !== undefined && some(outputClauses(parent), (node) => 'SubLink' in node && node.SubLink.subLinkId === -id);
  walkLevel([parent.whereClause, isGrouped(parent, schema) ? undefined : parent.targetList], (node) => {
    if ('SubLink' in node && node.SubLink.subLinkType === 'EXPR_SUBLINK' && !isRepeated(node.SubLink.subLinkId))
      links.push(node);
    // Beside a row, a subquery gives a row.
    return !('RowExpr' in (asOperation(node)?.left ?? {}));
  });
  for (const link of links) joinAggregates(link, parent, types, schema, names);
  return parent.fromClause !== fromClause;
}
