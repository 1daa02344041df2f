import type { Alias, JoinExpr, Node, RangeSubselect, SelectStmt } from 'libpg-query';
import { asCall, asSelect, namesOf, targetsOf } from '../sql/nodes.js';
import { branchesOf, some, walk, walkLevel } from '../sql/tree.js';

/** A range is an item of FROM. Once a statement is normalised, no two of its ranges share an alias. */
export function aliasOf(node: Node): Alias | undefined {
  if ('RangeVar' in node) return node.RangeVar.alias;
  if ('RangeSubselect' in node) return node.RangeSubselect.alias;
  if ('RangeFunction' in node) return node.RangeFunction.alias;
  if ('RangeTableFunc' in node) return node.RangeTableFunc.alias;
  if ('JsonTable' in node) return node.JsonTable.alias;
  return 'JoinExpr' in node ? (node.JoinExpr.alias ?? node.JoinExpr.join_using_alias) : undefined;
}

/** The ranges of one FROM clause by alias or, with `walk`, those of all levels. */
export function rangesIn(tree: unknown, traverse = walkLevel): Map<string, Node> {
  const ranges = new Map<string, Node>();
  traverse(tree, (node) => {
    const name = aliasOf(node)?.aliasname;
    if (name !== undefined) ranges.set(name, node);
  });
  return ranges;
}

export function allRanges(tree: unknown): Map<string, Node> {
  return rangesIn(tree, walk);
}

export function readsOnly({ fromClause }: SelectStmt, item: Node): boolean {
  return fromClause?.length === 1 && fromClause[0] === item;
}

export function joinsIn(from: unknown): JoinExpr[] {
  const joins: JoinExpr[] = [];
  walkLevel(from, (node) => {
    if ('JoinExpr' in node) joins.push(node.JoinExpr);
  });
  return joins;
}

/** Whether a join finds columns by name or position, where no reference shows it. */
export function hasImplicitColumns({ fromClause }: SelectStmt): boolean {
  return some(
    fromClause,
    (node) => 'JoinExpr' in node && Boolean(node.JoinExpr.usingClause ?? node.JoinExpr.alias),
    walkLevel,
  );
}

/** Which sides of a join may be filled with NULLs. */
export function nullableSides({ jointype }: JoinExpr): { left: boolean; right: boolean } {
  return {
    left: jointype === 'JOIN_RIGHT' || jointype === 'JOIN_FULL',
    right: jointype === 'JOIN_LEFT' || jointype === 'JOIN_FULL',
  };
}

/** The items of a FROM item that no join within it fills with NULLs. */
export function solidItems(item: Node): Node[] {
  if (!('JoinExpr' in item)) return [item];
  const { left, right } = nullableSides(item.JoinExpr);
  return [...(left ? [] : solidItems(item.JoinExpr.larg!)), ...(right ? [] : solidItems(item.JoinExpr.rarg!))];
}

export function outputNames({ subquery, alias }: RangeSubselect): string[] {
  const given = namesOf(alias?.colnames);
  const first = branchesOf(asSelect(subquery)!)[0]!;
  const [row] = first.valuesLists ?? [];
  if (row && 'List' in row) return row.List.items!.map((_, i) => given[i] ?? `column${i + 1}`);
  return targetsOf(first).map(({ name }, i) => given[i] ?? name ?? '?column?');
}

/** The array of a call of `unnest`. */
export function asUnnest(node: Node | undefined): Node | undefined {
  const { name, args = [] } = asCall(node) ?? {};
  return name === 'unnest' && args.length === 1 ? args[0] : undefined;
}

/** The array whose elements, and nothing else, are the rows of an item of FROM. */
export function unnestedBy(item: Node): Node | undefined {
  const { functions: [first, ...others] = [], ordinality } = 'RangeFunction' in item ? item.RangeFunction : {};
  return first && 'List' in first && others.length === 0 && !ordinality ? asUnnest(first.List.items![0]) : undefined;
}
