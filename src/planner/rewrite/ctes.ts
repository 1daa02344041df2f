import type { CommonTableExpr, Node } from 'libpg-query';
import { asSelect, ctesOf, integer, subquery } from '../../sql/nodes.js';
import { branchesOf, clone, replace, selectsIn, walk } from '../../sql/tree.js';
import { hasSubquery, isLimited, isRowByRow, isVolatile } from '../expressions.js';
import { asTable, type Schema } from '../schema.js';
import { makeAliasesUnique, type Names } from './aliases.js';

export function referencesOf(cte: CommonTableExpr, tree: unknown): Node[] {
  const references: Node[] = [];
  walk(tree, (node) => {
    if ('RangeVar' in node && !node.RangeVar.schemaname && node.RangeVar.relname === cte.ctename) references.push(node);
  });
  return references;
}

/** Reading it twice gives the same rows, and lets each reader push down its own filters. */
function isCheapToRepeat(cte: CommonTableExpr, schema: Schema): boolean {
  const body = asSelect(cte.ctequery)!;
  const [item, ...others] = body.fromClause ?? [];
  if (!item || others.length > 0 || !asTable(item, schema)) return false;
  return isRowByRow(body, schema) && !isLimited(body) && !body.sortClause && !hasSubquery(body);
}

/**
 * A recursive CTE may not read itself beside an aggregate, twice, or in a condition's subquery. Queries get round that
 * with a subquery or CTE of their own, which must therefore stay where it is.
 */
function fenceRecursion(tree: Node): void {
  const fence = (cte: CommonTableExpr): void =>
    walk(cte.ctequery, (node) => {
      if (!('RangeSubselect' in node || 'CommonTableExpr' in node) || referencesOf(cte, node).length === 0) return;
      if ('CommonTableExpr' in node) node.CommonTableExpr.ctematerialized = 'CTEMaterializeAlways';
      else for (const branch of branchesOf(asSelect(node.RangeSubselect.subquery)!)) branch.limitOffset ??= integer(0);
    });
  for (const select of selectsIn(tree)) if (select.withClause?.recursive) ctesOf(select).forEach(fence);
}

/** Turns CTEs into subqueries, where that changes no answer. */
export function inlineCtes(tree: Node, schema: Schema, names: Names): void {
  fenceRecursion(tree);
  for (const select of selectsIn(tree).reverse()) {
    if (!select.withClause || select.withClause.recursive) continue;
    const kept = select.withClause.ctes!.filter((node) => {
      if (!('CommonTableExpr' in node)) return true;
      const cte = node.CommonTableExpr;
      const references = referencesOf(cte, select);
      if (cte.ctematerialized === 'CTEMaterializeAlways' || isVolatile(cte, schema)) return true;
      if (references.length > 1 && !isCheapToRepeat(cte, schema)) return true;
      const bodies = references.map((_, i) => (i === 0 ? cte.ctequery! : clone(cte.ctequery!)));
      references.forEach((reference, i) => {
        const { aliasname, colnames = [] } = ('RangeVar' in reference && reference.RangeVar.alias) || {};
        const columns = [...colnames, ...(cte.aliascolnames ?? []).slice(colnames.length)];
        if (i > 0) makeAliasesUnique(asSelect(bodies[i])!, names);
        replace(reference, subquery(aliasname!, bodies[i]!, columns.length > 0 ? columns : undefined));
      });
      // Its body now stands elsewhere, and must not be counted twice among later CTEs' references.
      cte.ctequery = undefined;
      return false;
    });
    select.withClause = kept.length > 0 ? { ctes: kept } : undefined;
  }
}
