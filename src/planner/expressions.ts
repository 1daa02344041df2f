import type { Node, SelectStmt } from 'libpg-query';
import { asCall, asColumn } from '../sql/nodes.js';
import { selectsIn, some, walk, walkLevel } from '../sql/tree.js';
import { rangesIn } from './ranges.js';
import type { Schema } from './schema.js';

export function isAggregate(node: Node, schema: Schema): boolean {
  if ('JsonArrayAgg' in node) return !node.JsonArrayAgg.constructor?.over;
  if ('JsonObjectAgg' in node) return !node.JsonObjectAgg.constructor?.over;
  const found = asCall(node);
  if (!found || found.call.over) return false;
  return found.call.agg_within_group === true || schema.traitsOf(found.name)?.isAggregate === true;
}

function isWindowCall(node: Node): boolean {
  if ('JsonArrayAgg' in node) return node.JsonArrayAgg.constructor?.over !== undefined;
  if ('JsonObjectAgg' in node) return node.JsonObjectAgg.constructor?.over !== undefined;
  return 'FuncCall' in node && node.FuncCall.over !== undefined;
}

/** The clauses that are computed after FROM and WHERE. */
export function outputClauses(select: SelectStmt): unknown[] {
  const { targetList, groupClause, havingClause, windowClause, distinctClause, sortClause } = select;
  return [targetList, groupClause, havingClause, windowClause, distinctClause, sortClause];
}

export function hasAggregates(tree: unknown, schema: Schema): boolean {
  return some(tree, (node) => isAggregate(node, schema) || 'GroupingFunc' in node, walkLevel);
}

export function isGrouped(select: SelectStmt, schema: Schema): boolean {
  return Boolean(select.groupClause ?? select.havingClause) || hasAggregates(outputClauses(select), schema);
}

/** The aggregates that belong to a SELECT. */
export function aggregatesOf(select: SelectStmt, schema: Schema): Node[] {
  const aggregates: Node[] = [];
  walkLevel(outputClauses(select), (node) => !(isAggregate(node, schema) && aggregates.push(node)));
  return aggregates;
}

/** Whether an aggregate gives the same answer however often each value occurs. */
export function ignoresDuplicates(aggregate: string): boolean {
  return ['min', 'max', 'bool_and', 'bool_or', 'every', 'bit_and', 'bit_or', 'any_value'].includes(aggregate);
}

/** The expressions of a GROUP BY clause, those in grouping sets included. */
export function groupKeys(items: readonly Node[] = []): Node[] {
  return items.flatMap((item) => {
    if ('GroupingSet' in item) return groupKeys(item.GroupingSet.content);
    return 'RowExpr' in item && item.RowExpr.row_format === 'COERCE_IMPLICIT_CAST'
      ? groupKeys(item.RowExpr.args)
      : [item];
  });
}

export function hasGroupingSets(select: SelectStmt): boolean {
  return select.groupClause?.some((item) => 'GroupingSet' in item) ?? false;
}

export function windowCalls(select: SelectStmt): Node[] {
  const calls: Node[] = [];
  walkLevel(outputClauses(select), (node) => !(isWindowCall(node) && calls.push(node)));
  return calls;
}

export function hasWindows(select: SelectStmt): boolean {
  return windowCalls(select).length > 0;
}

/** A function that we do not know may. */
export function returnsSets(tree: unknown, schema: Schema): boolean {
  return some(
    tree,
    (node) => 'FuncCall' in node && schema.traitsOf(asCall(node)!.name)?.returnsSet !== false,
    walkLevel,
  );
}

export function isVolatile(tree: unknown, schema: Schema): boolean {
  return some(tree, (node) => {
    const found = asCall(node);
    return (
      'RangeTableSample' in node ||
      (found !== undefined && (schema.traitsOf(found.name)?.volatility ?? 'volatile') === 'volatile')
    );
  });
}

export function hasSubquery(tree: unknown): boolean {
  return some(tree, (node) => 'SelectStmt' in node);
}

export function hasCollation(tree: unknown): boolean {
  return some(tree, (node) => 'CollateClause' in node);
}

export function isLimited({ limitCount, limitOffset }: SelectStmt): boolean {
  return Boolean(limitCount ?? limitOffset);
}

/** Each row that passes WHERE gives one row of output, computed from that row alone. */
export function isRowByRow(select: SelectStmt, schema: Schema): boolean {
  if (select.larg || select.valuesLists || select.distinctClause) return false;
  return !isGrouped(select, schema) && !hasWindows(select) && !returnsSets(outputClauses(select), schema);
}

/** These are stable, yet another statement would give another value. */
const PER_STATEMENT = new Set(['statement_timestamp', 'current_setting']);

export function variesByStatement(tree: unknown): boolean {
  return some(tree, (node) => PER_STATEMENT.has(asCall(node)?.name ?? ''));
}

/** Then no stable expression need have the value that planning would find for it. */
export function changesSettings(tree: unknown): boolean {
  return some(tree, (node) => asCall(node)?.name === 'set_config');
}

/** Has one value throughout a statement, which can be known before any row is read. */
export function isConstant(node: Node, schema: Schema): boolean {
  const varies = (part: Node): boolean => {
    if ('ColumnRef' in part || 'SelectStmt' in part || isWindowCall(part) || isAggregate(part, schema)) return true;
    const name = asCall(part)?.name;
    if (name === undefined) return false;
    const traits = schema.traitsOf(name);
    return !traits || traits.returnsSet || traits.volatility === 'volatile' || PER_STATEMENT.has(name);
  };
  return !some(node, varies);
}

/** The aliases whose columns a tree uses. */
export function rangesUsed(tree: unknown): Set<string> {
  const ranges = new Set<string>();
  walk(tree, (node) => {
    if ('ColumnRef' in node) ranges.add(asColumn(node)?.range ?? '');
  });
  return ranges;
}

/** The references to one alias's columns. */
export function referencesTo(range: string, tree: unknown): Node[] {
  const references: Node[] = [];
  walk(tree, (node) => {
    if (asColumn(node)?.range === range) references.push(node);
  });
  return references;
}

/** In `SELECT (SELECT sum(t.x)) FROM t` the sum belongs to the outer query, which our rules would not see. */
export function hasOuterAggregates(tree: Node, schema: Schema): boolean {
  return selectsIn(tree).some((select) => {
    if (select.larg) return false;
    const own = new Set(rangesIn(select.fromClause).keys());
    const isOuter = (node: Node): boolean => {
      const used = isAggregate(node, schema) || 'GroupingFunc' in node ? [...rangesUsed(node)] : [];
      return used.length > 0 && !used.some((range) => own.has(range));
    };
    return some({ ...select, withClause: undefined }, isOuter, walkLevel);
  });
}
