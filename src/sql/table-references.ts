import type { Node, RangeVar, SelectStmt } from 'libpg-query';
import { ctesOf } from './nodes.js';

export type TableReference = Node & { RangeVar: RangeVar };

/** The references in a tree that mean a table or view, not a CTE that is in scope there. */
export function tableReferences(tree: Node): TableReference[] {
  const found: TableReference[] = [];
  const visit = (value: unknown, outer: readonly string[]): void => {
    if (typeof value !== 'object' || value === null) return;
    const { RangeVar: range, withClause } = value as Partial<TableReference> & SelectStmt;
    if (range) {
      if (range.schemaname || !outer.includes(range.relname!)) found.push(value as TableReference);
      return;
    }
    const ctes = withClause && ctesOf({ withClause });
    const all = ctes ? [...outer, ...ctes.map(({ ctename }) => ctename!)] : outer;
    ctes?.forEach((cte, i) => visit(cte, withClause!.recursive ? all : all.slice(0, outer.length + i)));
    for (const child of Object.values(value)) if (child !== withClause) visit(child, all);
  };
  visit(tree, []);
  return found;
}
