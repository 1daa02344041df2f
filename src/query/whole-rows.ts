import type { ColumnDef, CommonTableExpr, Node, SelectStmt } from 'libpg-query';
import { referencesTo } from '../planner/expressions.js';
import { aliasOf, joinsIn, outputNames, rangesIn } from '../planner/ranges.js';
import { searchedRowOf } from '../planner/search/calls.js';
import { SqlError, SqlState } from '../sql/error.js';
import {
  asColumn,
  coalesce,
  columnRef,
  ctesOf,
  nameList,
  namesOf,
  select,
  subquery,
  target,
  typedRow,
} from '../sql/nodes.js';
import type { TableReference } from '../sql/table-references.js';
import { replace, selectsIn, walk } from '../sql/tree.js';

/**
 * Where columns share a name, with each other or with a USING column, PostgreSQL prints a list that tells them apart:
 * `s(id, id_1)`. The names that they had still matter, as the keys of `to_json(s)` and of `jsonb_to_record`.
 */

const WHOLE_ROW = 'pg_elastigres_fields';
const SUFFIX = /_\d+$/;

function isSpeltFor(printed: string, written: string | undefined): boolean {
  return printed === written || printed.replace(SUFFIX, '') === written;
}

/** The columns that are defined for the one function of an item of FROM. */
function definitionsOf(item: Node): ColumnDef[] {
  const { coldeflist, functions: [call, ...others] = [] } = 'RangeFunction' in item ? item.RangeFunction : {};
  const definitions: ColumnDef[] = [];
  walk(coldeflist ?? (call && 'List' in call && others.length === 0 && call.List.items![1]), (node) => {
    if ('ColumnDef' in node) definitions.push(node.ColumnDef);
  });
  return definitions;
}

function listedNames(item: Node): string[] {
  const names = namesOf(aliasOf(item)?.colnames);
  return [
    ...names,
    ...definitionsOf(item)
      .map(({ colname }) => colname!)
      .slice(names.length),
  ];
}

/** Wraps an item of FROM in a subquery that has its whole row as one more column, which an outer join can make NULL. */
function addWholeRow(item: Node, parent: SelectStmt, columns: readonly string[], row: (fields: Node[]) => Node): void {
  const aliasname = aliasOf(item)!.aliasname!;
  const inner = `pg_elastigres_${aliasname}`;
  // Such a join names its columns by position.
  if (joinsIn(parent.fromClause).some((join) => join.alias && rangesIn({ JoinExpr: join }).has(aliasname))) {
    const message = `the whole row of "${aliasname}" cannot be used with a join that has an alias`;
    throw new SqlError(SqlState.featureNotSupported, message, { hint: 'Select its columns in a subquery.' });
  }
  for (const reference of wholeRowsOf(aliasname, parent)) replace(reference, columnRef(aliasname, WHOLE_ROW));
  const targetList = [
    ...columns.map((name) => target(name, columnRef(inner, name))),
    target(WHOLE_ROW, row(columns.map((name) => columnRef(inner, name)))),
  ];
  aliasOf(item)!.aliasname = inner;
  const lateral = 'RangeSubselect' in item ? item.RangeSubselect.lateral : 'RangeVar' in item ? undefined : true;
  const query = select({ targetList, fromClause: [{ ...item }] });
  replace(item, { RangeSubselect: { lateral, subquery: query, alias: { aliasname } } });
}

/** But for those that only tell a search its table. */
function wholeRowsOf(range: string, parent: SelectStmt): Node[] {
  const searched = new Set<Node | undefined>();
  walk(parent, (node) => void searched.add(searchedRowOf(node)));
  return referencesTo(range, parent).filter((row) => asColumn(row)!.name === undefined && !searched.has(row));
}

function namedRow(names: readonly string[], fields: readonly Node[]): Node {
  const star: Node = { ColumnRef: { fields: [{ String: { sval: WHOLE_ROW } }, { A_Star: {} }] } };
  // Alone in a select list, a star would be expanded.
  const subselect = select({
    targetList: [target(WHOLE_ROW, coalesce(star))],
    fromClause: [subquery(WHOLE_ROW, select({ targetList: names.map((name, i) => target(name, fields[i]!)) }))],
  });
  return { SubLink: { subLinkType: 'EXPR_SUBLINK', subselect } };
}

/** The columns' own names, for a subquery or CTE. */
function ownNames(item: Node, ctes: readonly CommonTableExpr[]): string[] {
  if ('RangeSubselect' in item) return outputNames({ subquery: item.RangeSubselect.subquery });
  const cte = ctes.findLast(({ ctename }) => 'RangeVar' in item && ctename === item.RangeVar.relname);
  return cte ? outputNames({ subquery: cte.ctequery, alias: { colnames: cte.aliascolnames } }) : [];
}

/** `f() t(id_1 int)` becomes `ROWS FROM (f() AS (id int)) t(id_1)`. */
function restoreDefinitions(item: Node, sources: readonly Node[]): void {
  if (!('RangeFunction' in item) || !item.RangeFunction.coldeflist) return;
  const range = item.RangeFunction;
  const given = listedNames(item);
  const source = sources
    .filter((each) => definitionsOf(each).length === given.length)
    .find((each) => listedNames(each).every((name, i) => isSpeltFor(given[i]!, name)));
  const names = definitionsOf(source ?? item).map(({ colname }) => colname);
  const [call] = range.functions!;
  if (names.every((name, i) => name === given[i]) || !('List' in call!)) return;
  definitionsOf(item).forEach((definition, i) => (definition.colname = names[i]));
  call.List.items![1] = { List: { items: range.coldeflist } };
  range.alias!.colnames = nameList(...given);
  Object.assign(range, { is_rowsfrom: true, coldeflist: undefined });
}

export function restoreFieldNames(bound: Node, written: Node): void {
  const lists: Node[] = [];
  walk(written, (node) => {
    if (listedNames(node).length > 0) lists.push(node);
  });
  // PostgreSQL leaves this list out.
  if (lists.some((item) => 'JsonTable' in item || 'RangeTableFunc' in item)) {
    throw new SqlError(SqlState.featureNotSupported, 'column aliases after JSON_TABLE or XMLTABLE are not supported', {
      hint: 'Give the names in COLUMNS.',
    });
  }
  const selects = selectsIn(bound);
  for (const parent of selects) {
    for (const [range, item] of rangesIn(parent.fromClause)) {
      const sources = lists.filter((each) => isSpeltFor(range, aliasOf(each)?.aliasname ?? range));
      restoreDefinitions(item, sources);
      const given = namesOf(aliasOf(item)!.colnames);
      if (given.length === 0 || wholeRowsOf(range, parent).length === 0) continue;
      const own = ownNames(item, selects.flatMap(ctesOf));
      // The row of a table or view has the names of its type.
      if ('RangeVar' in item && (item.RangeVar.schemaname || own.length === 0)) continue;
      const taken = [...given, ...joinsIn(parent.fromClause).flatMap(({ usingClause }) => namesOf(usingClause))];
      const names = given.map((name, i) => {
        const stem = name.replace(SUFFIX, '');
        const isWritten = name === own[i] || sources.some((each) => listedNames(each)[i] === name);
        return isWritten || !taken.includes(stem) ? name : stem;
      });
      if (names.every((name, i) => name === given[i])) continue;
      addWholeRow(item, parent, given, (fields) => namedRow(names, fields));
    }
  }
}

/** A view is about to become a subquery, whose whole row would have neither the view's type nor its names. */
export function keepRowType(
  item: TableReference,
  parent: SelectStmt,
  schema: string,
  columns: readonly string[],
): void {
  const { relname, alias } = item.RangeVar;
  if (wholeRowsOf(alias?.aliasname ?? relname!, parent).length === 0) return;
  item.RangeVar.alias ??= { aliasname: relname };
  addWholeRow(item, parent, columns, (fields) => typedRow(fields, schema, relname!));
}
