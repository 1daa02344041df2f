import type { Node, TypeName } from 'libpg-query';
import { SqlError, SqlState } from '../sql/error.js';
import { keyOf } from '../sql/names.js';
import { namesOf } from '../sql/nodes.js';
import type { Statement } from '../sql/parser.js';
import { tableReferences } from '../sql/table-references.js';
import { selectsIn, walk } from '../sql/tree.js';

/** What a statement may use, read off its text before PostgreSQL has bound it. It errs toward too much. */
export interface References {
  readonly tables: readonly { readonly schema?: string; readonly name: string }[];
  readonly columns: ReadonlySet<string>;
  /** It has a star, or uses columns in some other way that does not name them. */
  readonly wantsAllColumns: boolean;
  /** It can see which tables there are. */
  readonly needsCatalog: boolean;
  /** It can see more of the tables than their names: their columns, comments or sizes. */
  readonly needsDetails: boolean;
  /** A table's name is also that of a type, which has its columns. */
  readonly typeNames: ReadonlySet<string>;
}

const CATALOG_FUNCTIONS =
  /reg(class|type)|\b(has_\w+_privilege|(obj|col)_description|\w+_to_xml|pg_(get_|input_|\w+_(is_visible|size|object))|((record|array|domain)_in|ts_stat|ts_rewrite)\b)/i;
const NAMES_ONLY_FUNCTIONS =
  /reg(class|type)|pg_get_(userbyid|expr|function|keywords|(constraint|index|partkey|rule|statisticsobj|trigger|view)def)|_is_visible|(?<!has_column)_privilege|_size/gi;
/** The same whatever columns the tables have, since none has a default, a constraint, an index or the like. */
const NAMES_ONLY =
  /^(pg_(am\w*|attrdef|auth_members|cast|class|collation|constraint|depend|enum|foreign_\w+|index|indexes|inherits|language|(mat)?views|namespace|op\w+|partitioned_table|policy|proc|publication(_namespace|_rel)?|range|rewrite|sequences?|shdescription|stat_(all|user)_tables|statistic_ext|tables|tablespace|trigger|ts_\w+|type)|\w+_constraints|(constraint|key)_column_usage|schemata|tables|views)$/;
/** They can spell any function's name. */
const UNICODE_ESCAPES = /\bu&"/i;
/** Any other name after its alias is a function of the whole row, as in `c.to_jsonb`. */
const COLUMN_OF_CLASS = /^(rel|(table)?oid$|ctid$|[xc]m(in|ax)$)/;
export const DETAILS_OF_CLASS = ['relnatts', 'reltuples'];
/** Clients read these often, and they say nothing of tables. */
const WITHOUT_TABLES =
  /^pg_(settings|database|roles|user|extension|timezone_\w+|stat_activity|stat_ssl|cursors|prepared_statements)$/;
const WRITES: Record<string, string> = {
  InsertStmt: 'INSERT',
  UpdateStmt: 'UPDATE',
  DeleteStmt: 'DELETE',
  MergeStmt: 'MERGE',
};

/** Whether a system relation may show more of the tables than their names. Of pg_class, some columns do. */
export function showsDetails(relation: string): boolean {
  return !NAMES_ONLY.test(relation) && !WITHOUT_TABLES.test(relation);
}

/** Whether the text may name a function that sees more of the tables than their names. */
export function readsDetails(text: string): boolean {
  return CATALOG_FUNCTIONS.test(text.replaceAll(NAMES_ONLY_FUNCTIONS, ''));
}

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
  const [columns, ranges] = [new Set<string>(), new Set<string>()];
  const tables = new Map<string, References['tables'][number]>();
  let wantsAllColumns = false;
  let needsDetails = 'DoStmt' in tree || readsDetails(text) || UNICODE_ESCAPES.test(text);
  const systemRelations = new Set<string>();
  const typeNames = new Set<string>();
  const otherRanges = new Set<string>();
  walk(tree, (node) => {
    if ('ColumnRef' in node) {
      const [name, range] = namesOf(node.ColumnRef.fields).toReversed();
      columns.add(name!);
      if (range !== undefined && !COLUMN_OF_CLASS.test(name!)) otherRanges.add(range);
    }
    const { typeName, output } = Object.values(node)[0] as { typeName?: TypeName; output?: { typeName?: TypeName } };
    const type = typeName ?? output?.typeName;
    // An array type's name starts with an underscore.
    if (type) typeNames.add(namesOf(type.names).at(-1)!.replace(/^_/, ''));
    if ('JoinExpr' in node) {
      for (const name of namesOf(node.JoinExpr.usingClause)) columns.add(name);
      wantsAllColumns ||= Boolean(node.JoinExpr.isNatural ?? node.JoinExpr.alias);
    }
  });
  for (const node of tableReferences(tree)) {
    const { schemaname, relname = '', alias } = node.RangeVar;
    const isSystem = schemaname
      ? schemaname === 'pg_catalog' || schemaname === 'information_schema'
      : isSystemRelation(relname);
    if (!isSystem)
      tables.set(keyOf({ schema: schemaname ?? '', name: relname }), { schema: schemaname, name: relname });
    else if (!WITHOUT_TABLES.test(relname)) systemRelations.add(relname);
    ranges.add(alias?.aliasname ?? relname);
    needsDetails ||= isSystem && relname === 'pg_class' && otherRanges.has(alias?.aliasname ?? relname);
    wantsAllColumns ||= alias?.colnames !== undefined;
  }
  wantsAllColumns ||= columns.has('*') || [...ranges].some((range) => columns.has(range));
  needsDetails ||=
    [...systemRelations].some(showsDetails) ||
    (systemRelations.has('pg_class') && (wantsAllColumns || DETAILS_OF_CLASS.some((name) => columns.has(name))));
  const needsCatalog = needsDetails || systemRelations.size > 0 || CATALOG_FUNCTIONS.test(text);
  return { tables: [...tables.values()], columns, wantsAllColumns, needsCatalog, needsDetails, typeNames };
}

/** A statement uses all that its views use. */
export function includingViews(own: References, views: readonly References[]): References {
  const all = [own, ...views];
  return {
    ...own,
    columns: new Set(all.flatMap(({ columns }) => [...columns])),
    wantsAllColumns: all.some(({ wantsAllColumns }) => wantsAllColumns),
    needsCatalog: all.some(({ needsCatalog }) => needsCatalog),
    needsDetails: all.some(({ needsDetails }) => needsDetails),
    typeNames: new Set(all.flatMap(({ typeNames }) => [...typeNames])),
  };
}
