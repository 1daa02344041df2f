import type { Node, SelectStmt } from 'libpg-query';

type Fields = Record<string, unknown>;

/**
 * Calls `visit` on each node, parents first; returning false skips a node's children. A node is an object whose one
 * key, its kind, starts with a capital letter. Column references and constants are leaves.
 */
export function walk(value: unknown, visit: (node: Node) => boolean | void): void {
  if (typeof value !== 'object' || value === null) return;
  if (Array.isArray(value)) {
    for (const item of value) walk(item, visit);
    return;
  }
  for (const key in value) {
    if (key.charCodeAt(0) <= 90 && (visit(value as Node) === false || key === 'ColumnRef' || key === 'A_Const')) return;
    break;
  }
  for (const key in value) {
    const child = (value as Fields)[key];
    if (typeof child === 'object') walk(child, visit);
  }
}

/** Like `walk`, but stays out of subqueries. */
export function walkLevel(value: unknown, visit: (node: Node) => boolean | void): void {
  walk(value, (node) => !('SelectStmt' in node) && visit(node));
}

export function some(value: unknown, test: (node: Node) => boolean, traverse = walk): boolean {
  let isFound = false;
  traverse(value, (node) => !(isFound ||= test(node)));
  return isFound;
}

/** Several times as fast as structuredClone. */
export function clone<Tree>(tree: Tree): Tree {
  if (typeof tree !== 'object' || tree === null) return tree;
  if (Array.isArray(tree)) return tree.map(clone) as Tree;
  const copy: Fields = {};
  for (const key in tree) copy[key] = clone(tree[key]);
  return copy as Tree;
}

/** Changes a node in place, so that its parent need not be known. */
export function replace(node: Node, replacement: Node): void {
  const content = { ...replacement };
  for (const key in node) delete (node as Fields)[key];
  Object.assign(node, content);
}

/** The same for trees that differ only in where their text stood. */
export function fingerprint(tree: unknown): string {
  return JSON.stringify(tree, (key, value: unknown) => (/location$|list_(start|end)$/.test(key) ? undefined : value));
}

/** The SELECTs under a UNION, INTERSECT or EXCEPT, or the SELECT itself. */
export function branchesOf(select: SelectStmt): SelectStmt[] {
  return select.larg && select.rarg ? [...branchesOf(select.larg), ...branchesOf(select.rarg)] : [select];
}

/** Every SELECT in a tree, parents first, set operations and their branches included. */
export function selectsIn(tree: unknown): SelectStmt[] {
  const selects: SelectStmt[] = [];
  const add = (select: SelectStmt | undefined): void => {
    if (!select) return;
    selects.push(select);
    add(select.larg);
    add(select.rarg);
  };
  walk(tree, (node) => add('SelectStmt' in node ? node.SelectStmt : undefined));
  return selects;
}
