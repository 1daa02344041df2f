import type { JoinExpr, Node } from 'libpg-query';
import { joinsIn } from '../planner/ranges.js';
import { SqlError, SqlState } from '../sql/error.js';
import { columnRef, namesOf, targetsOf } from '../sql/nodes.js';
import { replace, selectsIn, walk, walkLevel } from '../sql/tree.js';

/**
 * The merged column of `FULL JOIN … USING` is the only one that PostgreSQL prints without a table. A nearer table's
 * column, or in ORDER BY an output, would be taken for it, so its join gets an alias.
 */

const ALIAS = 'pg_elastigres_using_';

function refuse(alias: string): never {
  throw new SqlError(SqlState.featureNotSupported, `this use of the USING alias "${alias}" is not supported`, {
    hint: "Name the joined tables' own columns.",
  });
}

/** PostgreSQL prints the whole row of `USING (…) AS u` without the names of its fields. */
function refuseWholeRows(written: Node): void {
  for (const select of selectsIn(written)) {
    const aliases = joinsIn(select.fromClause).map((join) => join.join_using_alias?.aliasname);
    const outputs = targetsOf(select).map(({ val }) => val);
    walkLevel(outputs, (node) => {
      const [alias = '', name = '*'] = 'ColumnRef' in node ? namesOf(node.ColumnRef.fields) : [];
      if (name === '*' && aliases.includes(alias) && !outputs.includes(node)) refuse(alias);
    });
  }
}

export function qualifyMergedColumns(bound: Node, written: Node): void {
  refuseWholeRows(written);
  const aliases = new Map<JoinExpr, string>();

  const qualify = (reference: Node, name: string, scope: readonly JoinExpr[]): void => {
    const [join, ...hidden] = scope.filter(({ usingClause }) => namesOf(usingClause).includes(name));
    // `u.name` is printed as `name` too, so either join may be meant. A view's text has our own aliases.
    for (const { join_using_alias: alias } of hidden)
      if (alias && !alias.aliasname!.startsWith(ALIAS)) refuse(alias.aliasname!);
    if (!join) return;
    if (!aliases.has(join)) aliases.set(join, `${ALIAS}${aliases.size + 1}`);
    replace(reference, columnRef(aliases.get(join)!, name));
  };

  /** Returns the joins whose columns an item of FROM shows, outermost first. `before` are those to its left. */
  const visitItem = (item: Node, before: readonly JoinExpr[], outer: readonly JoinExpr[]): JoinExpr[] => {
    if (!('JoinExpr' in item)) {
      visit(item, 'RangeSubselect' in item && !item.RangeSubselect.lateral ? outer : [...before, ...outer]);
      return [];
    }
    const join = item.JoinExpr;
    const left = visitItem(join.larg!, before, outer);
    const sides = [...left, ...visitItem(join.rarg!, [...left, ...before], outer)];
    visit(join.quals, [...sides, ...outer]);
    return join.alias ? [] : [join, ...sides];
  };

  const visit = (tree: unknown, scope: readonly JoinExpr[]): void =>
    walk(tree, (node) => {
      const names = 'ColumnRef' in node ? namesOf(node.ColumnRef.fields) : [];
      if (names.length === 1) qualify(node, names[0]!, scope);
      if (!('SelectStmt' in node)) return true;
      const { withClause, larg, rarg, fromClause = [], ...clauses } = node.SelectStmt;
      visit([withClause, larg && [{ SelectStmt: larg }, { SelectStmt: rarg }]], scope);
      const own: JoinExpr[] = [];
      for (const item of fromClause) own.push(...visitItem(item, own, scope));
      visit(clauses, [...own, ...scope]);
      return false;
    });

  visit(bound, []);
  walk(bound, (node) => {
    if (!('JoinExpr' in node)) return;
    const aliasname = aliases.get(node.JoinExpr);
    node.JoinExpr.join_using_alias = aliasname === undefined ? undefined : { aliasname };
  });
}
