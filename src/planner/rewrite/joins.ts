import type { JoinExpr, Node, SelectStmt } from 'libpg-query';
import { and, asCast, asColumn, asOperation, columnRef, conjunctsOf, namesOf, operation } from '../../sql/nodes.js';
import { aliasOf, hasImplicitColumns, joinsIn, nullableSides, outputNames, rangesIn } from '../ranges.js';
import { asTable, columnsAs, type Schema } from '../schema.js';

/** The range whose column a USING join above `item` compares. */
function providerOf(item: Node, name: string, schema: Schema): string | undefined {
  if ('JoinExpr' in item) {
    const { jointype, larg, rarg } = item.JoinExpr;
    const providers = [larg!, rarg!].map((side) => providerOf(side, name, schema));
    if (jointype === 'JOIN_FULL' && providers[0] && providers[1]) return undefined;
    return jointype === 'JOIN_RIGHT' ? (providers[1] ?? providers[0]) : (providers[0] ?? providers[1]);
  }
  const table = asTable(item, schema);
  const hasColumn =
    'RangeSubselect' in item
      ? outputNames(item.RangeSubselect).includes(name)
      : table && 'RangeVar' in item && columnsAs(item.RangeVar, table).has(name);
  return hasColumn ? aliasOf(item)?.aliasname : undefined;
}

/** Spells USING as ON, so that every column in use has a reference. */
export function spellOutUsing(select: SelectStmt, schema: Schema): void {
  const joins = joinsIn(select.fromClause).filter((join) => join.usingClause);
  if (joins.length === 0) return;
  // A join whose merged column is in use has an alias, which makes it a range that is not known.
  const isKnown = (range: Node): boolean => 'RangeSubselect' in range || asTable(range, schema) !== undefined;
  if (![...rangesIn(select.fromClause).values()].every(isKnown)) return;
  if (joins.length > 1 && joins.some((join) => join.jointype === 'JOIN_FULL')) return;
  const conditions = joins.map((join) =>
    namesOf(join.usingClause).map((name) => {
      const [left, right] = [join.larg!, join.rarg!].map((side) => providerOf(side, name, schema));
      return left && right ? operation(columnRef(left, name), '=', columnRef(right, name)) : undefined;
    }),
  );
  if (conditions.flat().includes(undefined)) return;
  joins.forEach((join, i) =>
    Object.assign(join, { usingClause: undefined, isNatural: undefined, quals: and(conditions[i] as Node[]) }),
  );
}

const STRICT_OPERATORS = new Set(['=', '<>', '<', '<=', '>', '>=', '~~', '!~~', '~~*', '!~~*', '~', '~*']);

/** The range of a column that, when NULL, makes this value NULL. */
function sourceRange(value: Node | undefined): string[] {
  const column = asColumn(value);
  if (column) return column.name === undefined ? [] : [column.range];
  return asCast(value) ? sourceRange(asCast(value)!.arg) : [];
}

/** The ranges whose NULL-filled rows a condition never lets through. */
function rangesRequiredBy(condition: Node): string[] {
  if ('BoolExpr' in condition && condition.BoolExpr.boolop !== 'NOT_EXPR') {
    const lists = condition.BoolExpr.args!.map(rangesRequiredBy);
    if (condition.BoolExpr.boolop === 'AND_EXPR') return lists.flat();
    return lists.reduce((common, list) => common.filter((range) => list.includes(range)));
  }
  if ('NullTest' in condition)
    return condition.NullTest.nulltesttype === 'IS_NOT_NULL' ? sourceRange(condition.NullTest.arg) : [];
  const anyOf = asOperation(condition, 'AEXPR_OP_ANY');
  const comparison = anyOf ?? asOperation(condition);
  if (!comparison) return sourceRange(condition);
  return STRICT_OPERATORS.has(comparison.operator) ? [comparison.left, comparison.right].flatMap(sourceRange) : [];
}

function tighten(join: JoinExpr, required: readonly string[]): void {
  const isRequired = (side: Node): boolean => [...rangesIn(side).keys()].some((range) => required.includes(range));
  const nullable = nullableSides(join);
  const left = nullable.left && !isRequired(join.larg!);
  const right = nullable.right && !isRequired(join.rarg!);
  join.jointype = left ? (right ? 'JOIN_FULL' : 'JOIN_RIGHT') : right ? 'JOIN_LEFT' : 'JOIN_INNER';
  const own = conjunctsOf(join.quals).flatMap(rangesRequiredBy);
  // ON removes rows only from a side whose partner may go without them.
  if ('JoinExpr' in join.larg!) tighten(join.larg.JoinExpr, right ? required : [...required, ...own]);
  if ('JoinExpr' in join.rarg!) tighten(join.rarg.JoinExpr, left ? required : [...required, ...own]);
}

/** An outer join whose NULL-filled rows are filtered out again is an inner join, and its filters can go down. */
export function tightenOuterJoins(select: SelectStmt): void {
  if (hasImplicitColumns(select)) return;
  const required = conjunctsOf(select.whereClause).flatMap(rangesRequiredBy);
  for (const item of select.fromClause ?? []) if ('JoinExpr' in item) tighten(item.JoinExpr, required);
}
