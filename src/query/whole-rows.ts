import type { CommonTableExpr, Node } from 'libpg-query';
import { referencesTo } from '../planner/expressions.js';
import { aliasOf, rangesIn } from '../planner/ranges.js';
import { SqlError, SqlState } from '../sql/error.js';
import {
  asColumn,
  asSelect,
  coalesce,
  columnRef,
  ctesOf,
  namesOf,
  outputName,
  select,
  subquery,
  target,
  targetsOf,
} from '../sql/nodes.js';
import { branchesOf, replace, selectsIn, walk } from '../sql/tree.js';

/**
 * Where a subquery's columns share a name, PostgreSQL prints it with a list that tells them apart: `s(id, id_1)`. The
 * whole row must keep the names that it had, as they become the keys of `to_json(s)`.
 */

const WHOLE_ROW = 'pg_elastigres_fields';

function columnListsIn(tree: Node): Set<string> {
  const lists = new Set<string>();
  walk(tree, (node) => void lists.add(namesOf(aliasOf(node)?.colnames).join('\0')));
  return lists;
}

/** Wraps an item of FROM in a subquery that also has its whole row as a column. */
function addWholeRow(item: Node, names: readonly string[]): void {
  const { aliasname, colnames } = aliasOf(item)!;
  const inner = `${WHOLE_ROW}_source`;
  const given = namesOf(colnames);
  const fields = select({ targetList: names.map((name, i) => target(name, columnRef(inner, given[i]!))) });
  const star: Node = { ColumnRef: { fields: [{ String: { sval: WHOLE_ROW } }, { A_Star: {} }] } };
  // Alone in a select list, a star would be expanded.
  const row = select({
    targetList: [target(WHOLE_ROW, coalesce(star))],
    fromClause: [subquery(WHOLE_ROW, fields)],
  });
  const targetList = [
    ...given.map((name) => target(name, columnRef(inner, name))),
    target(WHOLE_ROW, { SubLink: { subLinkType: 'EXPR_SUBLINK', subselect: row } }),
  ];
  aliasOf(item)!.aliasname = inner;
  const lateral = 'RangeSubselect' in item ? item.RangeSubselect.lateral : undefined;
  const query = select({ targetList, fromClause: [{ ...item }] });
  replace(item, { RangeSubselect: { lateral, subquery: query, alias: { aliasname } } });
}

/** The columns' own names, for a subquery or CTE. */
function ownNames(item: Node, ctes: readonly CommonTableExpr[]): string[] | undefined {
  const table = 'RangeVar' in item && !item.RangeVar.schemaname ? item.RangeVar.relname : undefined;
  const cte = ctes.findLast(({ ctename }) => ctename === table);
  const query = asSelect('RangeSubselect' in item ? item.RangeSubselect.subquery : cte?.ctequery);
  const declared = namesOf(cte?.aliascolnames);
  return query && targetsOf(branchesOf(query)[0]!).map((output, i) => declared[i] ?? outputName(output) ?? '?column?');
}

export function restoreFieldNames(bound: Node, written: Node): void {
  const selects = selectsIn(bound);
  for (const parent of selects) {
    for (const [range, item] of rangesIn(parent.fromClause)) {
      const given = namesOf(aliasOf(item)!.colnames);
      if (!given.some((name) => given.includes(`${name}_1`)) || columnListsIn(written).has(given.join('\0'))) continue;
      const rows = referencesTo(range, parent).filter((reference) => asColumn(reference)!.name === undefined);
      if (rows.length === 0) continue;
      const names = ownNames(item, selects.flatMap(ctesOf));
      if (names?.length !== given.length || !names.every((name, i) => given[i]!.startsWith(name))) {
        throw new SqlError(SqlState.featureNotSupported, `the whole row of "${range}" has columns of the same name`, {
          hint: 'Give each column a name of its own.',
        });
      }
      addWholeRow(item, names);
      for (const row of rows) replace(row, columnRef(range, WHOLE_ROW));
    }
  }
}
