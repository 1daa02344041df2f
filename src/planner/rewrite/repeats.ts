import type { Node } from 'libpg-query';
import { asColumn, select, target } from '../../sql/nodes.js';
import { fingerprint, selectsIn, walk, walkLevel } from '../../sql/tree.js';
import { outputClauses } from '../expressions.js';
import { aliasOf } from '../ranges.js';

/**
 * PostgreSQL matches GROUP BY, DISTINCT and ORDER BY to the select list by comparing expressions. A subquery that stands
 * in several of them is therefore planned once, and printed the same in each.
 */

/** Rules must still see which columns of the outer queries a repeat depends on. */
function standIn(query: Node): Node {
  const own = new Set<string | undefined>();
  const references: Node[] = [];
  walk(query, (node) => {
    if ('ColumnRef' in node) references.push(node);
    else own.add(aliasOf(node)?.aliasname ?? ('RangeVar' in node ? node.RangeVar.relname : undefined));
  });
  const outer = references.filter((reference) => !own.has(asColumn(reference)?.range ?? ''));
  return select({ targetList: outer.map((reference) => target('outer', reference)) });
}

export function hideRepeatedSubqueries(tree: Node): void {
  let count = 0;
  for (const parent of selectsIn(tree)) {
    const ids = new Map<string, number>();
    walkLevel(outputClauses(parent), (node) => {
      if (!('SubLink' in node)) return;
      // What is asked of a subquery shapes its plan: IN needs no duplicates, and ARRAY does.
      const text = fingerprint([node.SubLink.subLinkType, node.SubLink.subselect]);
      // A repeat has its original's id, negated.
      if (ids.has(text))
        Object.assign(node.SubLink, { subLinkId: -ids.get(text)!, subselect: standIn(node.SubLink.subselect!) });
      else ids.set(text, (node.SubLink.subLinkId = ++count));
    });
  }
}

export function restoreRepeatedSubqueries(tree: Node): void {
  const originals = new Map<number | undefined, Node | undefined>();
  walk(tree, (node) => {
    if ('SubLink' in node) originals.set(node.SubLink.subLinkId, node.SubLink.subselect);
  });
  walk(tree, (node) => {
    const id = 'SubLink' in node ? (node.SubLink.subLinkId ?? 0) : 0;
    if ('SubLink' in node && id < 0) node.SubLink.subselect = originals.get(-id);
  });
}
