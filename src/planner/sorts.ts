import type { Node, SelectStmt, SortBy, WindowDef } from 'libpg-query';
import { asCall } from '../sql/nodes.js';

/** Reading the clauses that put rows in order. */

const ASCENDING: SortBy = { sortby_dir: 'SORTBY_DEFAULT', sortby_nulls: 'SORTBY_NULLS_DEFAULT' };

/** A bare expression sorts in ascending order. */
export function sortsOf(list: readonly Node[] = []): SortBy[] {
  return list.map((node) => ('SortBy' in node ? node.SortBy : { ...ASCENDING, node }));
}

/** The expressions of DISTINCT ON. A plain DISTINCT has one empty node. */
export function distinctKeys({ distinctClause = [] }: SelectStmt): Node[] {
  return distinctClause.filter((key) => Object.keys(key).length > 0);
}

/** Undefined for a window that builds on another. */
export function windowOfCall(call: Node, { windowClause = [] }: SelectStmt): WindowDef | undefined {
  const over = asCall(call)?.call.over;
  const named = windowClause.flatMap((node) => ('WindowDef' in node ? node.WindowDef : []));
  const window = over?.name === undefined ? over : named.find(({ name }) => name === over.name);
  return window?.refname === undefined ? window : undefined;
}
