import type { Node } from 'libpg-query';
import { SqlError, SqlState } from '../sql/error.js';
import { namesOf } from '../sql/nodes.js';
import type { Statement } from '../sql/parser.js';
import { selectsIn, walk } from '../sql/tree.js';

/** What a statement may use, read off its text before PostgreSQL has bound it. It errs toward too much. */
export interface References {
  readonly tables: ReadonlySet<string>;
  readonly ctes: ReadonlySet<string>;
  readonly columns: ReadonlySet<string>;
  /** It has a star, or uses columns in some other way that does not name them. */
  readonly wantsAllColumns: boolean;
  /** It can see which tables there are. */
  readonly needsCatalog: boolean;
}

const CATALOG_FUNCTIONS = /reg(class|type)|_privilege|_description|_to_xml|pg_get_|_is_visible|pg_\w*_size/i;
/** Clients read these often, and they say nothing of tables. */
const WITHOUT_TABLES =
  /^pg_(settings|database|roles|user|extension|timezone_\w+|stat_activity|stat_ssl|cursors|prepared_statements)$/;
const WRITES: Record<string, string> = {
  InsertStmt: 'INSERT',
  UpdateStmt: 'UPDATE',
  DeleteStmt: 'DELETE',
  MergeStmt: 'MERGE',
};

function readOnly(command: string): SqlError {
  return new SqlError(SqlState.readOnlySqlTransaction, `cannot execute ${command} in a read-only transaction`);
}

export function refuseWrites(tree: Node): void {
  walk(tree, (node) => {
    const command = WRITES[Object.keys(node)[0]!];
    if (command) throw readOnly(command);
  });
  for (const { intoClause, lockingClause } of selectsIn(tree)) {
    if (intoClause || lockingClause) throw readOnly(intoClause ? 'SELECT INTO' : 'SELECT FOR UPDATE');
  }
}

export function referencesOf({ text, tree }: Statement, isSystemRelation: (name: string) => boolean): References {
  const [tables, ctes, columns, ranges] = [new Set<string>(), new Set<string>(), new Set<string>(), new Set<string>()];
  let wantsAllColumns = false;
  let needsCatalog = 'DoStmt' in tree || CATALOG_FUNCTIONS.test(text);
  walk(tree, (node) => {
    if ('CommonTableExpr' in node) ctes.add(node.CommonTableExpr.ctename!);
    if ('ColumnRef' in node) columns.add(namesOf(node.ColumnRef.fields).at(-1)!);
    if ('JoinExpr' in node) {
      for (const name of namesOf(node.JoinExpr.usingClause)) columns.add(name);
      wantsAllColumns ||= Boolean(node.JoinExpr.isNatural ?? node.JoinExpr.alias);
    }
    if (!('RangeVar' in node)) return;
    const { schemaname, relname = '', alias } = node.RangeVar;
    const isSystem = schemaname
      ? schemaname === 'pg_catalog' || schemaname === 'information_schema'
      : isSystemRelation(relname);
    if (isSystem) needsCatalog ||= !WITHOUT_TABLES.test(relname);
    else if ((schemaname ?? 'public') === 'public') tables.add(relname);
    ranges.add(alias?.aliasname ?? relname);
    wantsAllColumns ||= alias?.colnames !== undefined;
  });
  wantsAllColumns ||= columns.has('*') || [...ranges].some((range) => columns.has(range));
  return { tables, ctes, columns, wantsAllColumns, needsCatalog };
}
