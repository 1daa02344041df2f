import type { Node, RangeSubselect, SelectStmt } from 'libpg-query';
import { and, asCast, asColumn, asSelect, coalesce, conjunctsOf, crossJoin, targetsOf } from '../../sql/nodes.js';
import { clone, replace, selectsIn, some, walk } from '../../sql/tree.js';
import {
  aggregatesOf,
  hasCollation,
  hasGroupingSets,
  hasSubquery,
  isLimited,
  isRowByRow,
  isVolatile,
  outputClauses,
  rangesUsed,
  referencesTo,
} from '../expressions.js';
import { hasImplicitColumns, nullableSides, outputNames, rangesIn } from '../ranges.js';
import type { Schema } from '../schema.js';

/** Puts the expressions that a subquery selects in place of the references to them. */
export function substitute(references: readonly Node[], range: RangeSubselect, branch: SelectStmt): void {
  const names = outputNames(range);
  const targets = targetsOf(branch);
  for (const reference of references)
    replace(reference, clone(targets[names.indexOf(asColumn(reference)!.name!)]!.val!));
}

/** A subquery that uses the one below it twice doubles the expression, and a few dozen such would fill the memory. */
const MAX_COPIED_NODES = 2000;
/** A reference and its two names. */
const COLUMN_NODES = 3;

function sizeOf(tree: unknown): number {
  let size = 0;
  walk(tree, () => {
    size++;
  });
  return size;
}

/** Whether `substitute` would make the query much larger. */
export function copiesTooMuch(references: readonly Node[], range: RangeSubselect, branch: SelectStmt): boolean {
  const names = outputNames(range);
  const sizes = new Map(targetsOf(branch).map(({ val }, i) => [names[i], sizeOf(val)]));
  const uses = references.map((reference) => asColumn(reference)!.name);
  const total = (list: readonly (string | undefined)[]): number =>
    list.reduce((sum, name) => sum + (sizes.get(name) ?? 0) - COLUMN_NODES, 0);
  return total(uses) - total([...new Set(uses)]) > MAX_COPIED_NODES;
}

/** Outside its subquery, an explicit collation would overrule others, and a ROW would compare NULLs in another way. */
export function isMovable(expression: unknown, schema: Schema): boolean {
  return (
    !hasSubquery(expression) &&
    !isVolatile(expression, schema) &&
    !hasCollation(expression) &&
    !some(expression, (node) => 'RowExpr' in node)
  );
}

interface Position {
  /** An outer join may fill the item's columns with NULLs. */
  readonly isNullable: boolean;
  /** Some clause above can take the item's conditions. */
  readonly takesConditions: boolean;
}

function canFlatten(range: RangeSubselect, parent: SelectStmt, position: Position, schema: Schema): boolean {
  const inner = asSelect(range.subquery)!;
  if (range.lateral || !inner.fromClause || inner.withClause || inner.sortClause || isLimited(inner)) return false;
  if (!isRowByRow(inner, schema) || hasImplicitColumns(inner) || isVolatile(inner, schema)) return false;
  if (!isMovable(inner.targetList, schema) || (inner.whereClause && !position.takesConditions)) return false;

  const alias = range.alias!.aliasname!;
  const names = outputNames(range);
  const own = rangesIn(inner.fromClause);
  const values = targetsOf(inner).map(({ val }) => val!);
  const isOwnColumn = (value: Node): boolean => asColumn(value)?.name !== undefined && own.has(asColumn(value)!.range);
  const nested = new Set(referencesTo(alias, selectsIn(parent)));
  const inGroups = new Set(referencesTo(alias, [parent.groupClause, parent.sortClause, parent.distinctClause]));
  const columns = values.filter(isOwnColumn).map((value) => JSON.stringify(asColumn(value)));
  // Grouping sets tell their keys apart by their text.
  if (hasGroupingSets(parent) && new Set(columns).size < values.length) return false;
  const references = referencesTo(alias, parent);
  if (copiesTooMuch(references, range, inner)) return false;
  const local = rangesIn(parent.fromClause);
  const aggregates = aggregatesOf(parent, schema);
  const correlated = aggregates.filter((aggregate) => [...rangesUsed(aggregate)].some((used) => !local.has(used)));
  const besideOuterColumns = new Set(referencesTo(alias, correlated));
  return references.every((reference) => {
    const value = values[names.indexOf(asColumn(reference)!.name ?? '')];
    if (!value || isOwnColumn(value)) return value !== undefined;
    // A subquery may use a grouped column, but not the columns of a grouped expression.
    if (nested.has(reference) || (position.isNullable && !isOwnColumn(asCast(value)?.arg ?? value))) return false;
    // A bare number there would be taken for a position.
    if ('A_Const' in value && inGroups.has(reference)) return false;
    // An aggregate that is left with only outer columns belongs to the outer query.
    const used = [...rangesUsed(value)];
    return used.length === 0 ? !besideOuterColumns.has(reference) : used.every((name) => own.has(name));
  });
}

/** Returns the conditions that the item leaves to the clauses above it. */
function flattenItem(item: Node, parent: SelectStmt, position: Position, schema: Schema): Node[] {
  if ('JoinExpr' in item) {
    const join = item.JoinExpr;
    const nullable = nullableSides(join);
    const flattenSide = (side: Node, isFilled: boolean, isPreserved: boolean): Node[] => {
      const takesConditions = !isPreserved || (!isFilled && position.takesConditions);
      const conditions = flattenItem(
        side,
        parent,
        { isNullable: position.isNullable || isFilled, takesConditions },
        schema,
      );
      if (isPreserved) return conditions;
      join.quals = and([...conjunctsOf(join.quals), ...conditions]);
      return [];
    };
    return [
      ...flattenSide(join.larg!, nullable.left, nullable.right),
      ...flattenSide(join.rarg!, nullable.right, nullable.left),
    ];
  }
  if (!('RangeSubselect' in item) || !canFlatten(item.RangeSubselect, parent, position, schema)) return [];
  const range = item.RangeSubselect;
  const inner = asSelect(range.subquery)!;
  const alias = range.alias!.aliasname!;
  const outputs = parent.groupClause ? referencesTo(alias, outputClauses(parent)) : [];
  substitute(referencesTo(alias, parent), range, inner);
  // PostgreSQL merges these with an AND, OR or cast around them, and would then not recognise a grouped one.
  for (const value of outputs)
    if ('BoolExpr' in value || 'A_ArrayExpr' in value) replace(value, coalesce({ ...value }));
  replace(item, crossJoin(inner.fromClause!));
  return conjunctsOf(inner.whereClause);
}

/** Merges plain subqueries into the SELECT that reads them, so that one rule sees its aggregates and their scans. */
export function flattenSubqueries(select: SelectStmt, schema: Schema): void {
  if (hasImplicitColumns(select)) return;
  const position = { isNullable: false, takesConditions: true };
  const conditions = (select.fromClause ?? []).flatMap((item) => flattenItem(item, select, position, schema));
  select.whereClause = and([...conditions, ...conjunctsOf(select.whereClause)]);
}
