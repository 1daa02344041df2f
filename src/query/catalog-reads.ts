import type { FuncCall, JoinExpr, Node, RangeVar, SelectStmt } from 'libpg-query';
import type { FunctionTraits } from '../engine/contract.js';
import {
  asCall,
  asCast,
  asColumn,
  asOperation,
  asSelect,
  cast,
  columnRef,
  conjunctsOf,
  operation,
  outputName,
  targetsOf,
} from '../sql/nodes.js';
import { printSql } from '../sql/printer.js';
import { quoteIdentifier } from '../sql/quote.js';
import { tableReferences } from '../sql/table-references.js';
import { walk } from '../sql/tree.js';
import { DETAILS_OF_CLASS, readsDetails, showsDetails } from './references.js';

/** What is known of a relation or subquery from the tables' names alone. */
interface StandIn {
  /** Has at least the rows that it would have. */
  readonly sql: string;
  /** Those of its columns that `sql` has, if not all. */
  readonly columns?: readonly string[];
  /** The column with the OID of the table that a row is about, if not `oid`. */
  readonly key?: string;
}

const IDENTIFIER = 'information_schema.sql_identifier';
const STAND_INS = new Map<string, StandIn>(
  Object.entries({
    pg_attribute: { sql: '(SELECT oid attrelid FROM pg_catalog.pg_class)', columns: ['attrelid'], key: 'attrelid' },
    pg_description: {
      sql: '(SELECT oid objoid FROM pg_catalog.pg_class UNION ALL SELECT objoid FROM pg_catalog.pg_description)',
      columns: ['objoid'],
      key: 'objoid',
    },
    columns: {
      sql: `(SELECT c.oid, current_database()::${IDENTIFIER} table_catalog, nspname::${IDENTIFIER} table_schema,
        relname::${IDENTIFIER} table_name FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace)`,
      columns: ['table_catalog', 'table_schema', 'table_name'],
    },
  }),
);
/** Functions that see the details of one table, and the place of the argument that says which. */
const TABLE_ARGUMENTS = new Map([
  ['obj_description', 0],
  ['col_description', 0],
  ['pg_get_serial_sequence', 0],
  ['has_column_privilege', -3],
]);
const PHYSICAL = /^(ctid|[xc]m(in|ax)|relfrozenxid)$/;
const STRICT_OPERATORS = /^(=|~~?\*?)$/;

/** An item of a FROM clause. */
interface Range {
  readonly alias: string;
  readonly group: Group;
  readonly standIn?: StandIn;
  readonly isClass?: boolean;
  /** Of a table's details, it shows only the comment on the table itself. */
  isComment?: boolean;
}

interface Condition {
  readonly node: Node;
  readonly ranges: readonly Range[];
}

/**
 * The ranges that are in a joined row together or not at all: those of a SELECT, or of an outer join's optional side.
 * Their rows can affect the result only if they meet the conditions, along with rows of the parent that meet its own.
 */
interface Group {
  readonly parent?: Group;
  readonly scope: Map<string, Range>;
  readonly conditions: Condition[];
}

function groupUnder(parent: Group | undefined, scope = new Map(parent?.scope)): Group {
  return { parent, scope, conditions: [] };
}

function lineOf(group: Group | undefined): Group[] {
  return group ? [group, ...lineOf(group.parent)] : [];
}

function withoutCasts(node: Node): Node {
  const arg = asCast(node)?.arg;
  return arg ? withoutCasts(arg) : node;
}

/** Whether a condition fails where an outer join has left the range out. */
function requires(condition: Node, { alias }: Range): boolean {
  const plain = asOperation(condition);
  const { operator = '', left } = plain ?? asOperation(condition, 'AEXPR_OP_ANY') ?? {};
  const operands = STRICT_OPERATORS.test(operator) ? [left, plain?.right] : [];
  return operands.some((operand) => operand && asColumn(withoutCasts(operand))?.range === alias);
}

/** The alias in `alias.objsubid = 0`. */
function ownCommentsOf(condition: Node): string | undefined {
  const { operator, left, right } = asOperation(condition) ?? {};
  const column = asColumn(left);
  return operator === '=' && column?.name === 'objsubid' && printSql(right!) === '0' ? column.range : undefined;
}

/** As LIMIT and aggregates do. The order of the catalog's rows changes as tables get their columns. */
function dependsOnOrder(node: Node): boolean {
  if ('SubLink' in node) return node.SubLink.subLinkType === 'ARRAY_SUBLINK';
  return /^Json(\w+Agg|ArrayQuery)/.test(Object.keys(node)[0]!);
}

/** Whether a probe sees the same in this column as the statement will. */
function isKnown({ standIn, isClass }: Range, name: string): boolean {
  if (isClass && DETAILS_OF_CLASS.includes(name)) return false;
  return standIn !== undefined && (standIn.columns?.includes(name) ?? !PHYSICAL.test(name));
}

/** Joins the ranges to all that the conditions link them with. To leave out a condition only selects more. */
function selection(targets: readonly string[], first: readonly Range[], conditions: readonly Condition[]): string {
  const ranges = new Set(first);
  const linked = new Set<Condition>();
  for (const range of ranges) {
    for (const condition of conditions.filter((candidate) => candidate.ranges.includes(range))) {
      linked.add(condition);
      for (const other of condition.ranges) ranges.add(other);
    }
  }
  return `SELECT ${targets.join()}
    FROM ${Array.from(ranges, ({ standIn, alias }) => `${standIn!.sql} ${quoteIdentifier(alias)}`).join()}
    WHERE ${['true', ...Array.from(linked, ({ node }) => `(${printSql(node)})`)].join(' AND ')}`;
}

/** Selects every table whose rows in `read` can affect the result. */
function probeOf(read: Range): string {
  const groups = new Set(lineOf(read.group));
  for (const { conditions } of groups)
    for (const { group } of conditions.flatMap(({ ranges }) => ranges))
      for (const one of lineOf(group)) groups.add(one);
  const conditions = [...groups].flatMap((group) => group.conditions);
  const table = `${quoteIdentifier(read.alias)}.${read.standIn!.key ?? 'oid'}`;
  return selection([table, String(read.isComment ?? false)], [read], conditions);
}

/** Has the columns that a subquery hands on as they are, from ranges that no outer join can leave out. */
function standInFor(select: SelectStmt, group: Group): StandIn | undefined {
  const outputs = targetsOf(select).flatMap((target) => {
    const { range: alias = '', name = '' } = asColumn(target.val) ?? {};
    const range = group.scope.get(alias);
    if (range?.group !== group || !isKnown(range, name)) return [];
    return [
      { range, name: outputName(target)!, sql: `${printSql(target.val!)} ${quoteIdentifier(outputName(target)!)}` },
    ];
  });
  if (outputs.length === 0) return undefined;
  const own = group.conditions.filter(({ ranges }) => ranges.every((range) => range.group === group));
  const sql = selection(
    outputs.map(({ sql }) => sql),
    outputs.map(({ range }) => range),
    own,
  );
  return { sql: `(${sql})`, columns: outputs.map(({ name }) => name) };
}

/** Finds where a bound query reads more of tables than their names, and under which conditions. */
class Survey {
  readonly reads = new Set<Range>();
  isSure = true;
  /** The columns that have been referred to, in order. A gap is something else that a probe might see differently. */
  readonly #uses: ({ range: Range; name: string } | undefined)[] = [];
  readonly #relations: ReadonlySet<Node>;

  constructor(
    tree: Node,
    private readonly functions: ReadonlyMap<string, FunctionTraits>,
  ) {
    this.#relations = new Set(tableReferences(tree));
    this.#inspect(tree, groupUnder(undefined));
  }

  #inspect(part: unknown, group: Group): void {
    walk(part, (node) => {
      if ('SelectStmt' in node) this.#select(node.SelectStmt, group);
      else if ('ColumnRef' in node) this.#column(node, group);
      else if ('FuncCall' in node) this.#call(asCall(node)!.name, node.FuncCall, group);
      else if ('RangeVar' in node || 'GroupingSet' in node) this.isSure = false;
      else if (dependsOnOrder(node)) this.#uses.push(undefined);
      return !('SelectStmt' in node || 'FuncCall' in node);
    });
  }

  #select({ withClause, larg, rarg, fromClause = [], whereClause, ...rest }: SelectStmt, outer: Group): Group {
    this.#inspect([withClause, ...[larg, rarg].map((SelectStmt) => SelectStmt && { SelectStmt })], outer);
    if (rest.limitCount ?? rest.limitOffset ?? rest.distinctClause) this.#uses.push(undefined);
    const group = groupUnder(outer);
    for (const item of fromClause) this.#from(item, group);
    this.#restrict(group, whereClause);
    this.#inspect(rest, group);
    return group;
  }

  #from(item: Node, group: Group): void {
    if ('JoinExpr' in item) return this.#join(item.JoinExpr, group);
    if ('RangeVar' in item && this.#relations.has(item)) return this.#relation(item.RangeVar, group);
    const { alias: { aliasname, colnames } = {}, relname = '' } = Object.values(item)[0] as RangeVar;
    const select = 'RangeSubselect' in item && !colnames && asSelect(item.RangeSubselect.subquery);
    if ('RangeVar' in item) this.#uses.push(undefined);
    else if (!select) this.#inspect(item, group);
    const alias = aliasname ?? relname;
    group.scope.set(alias, {
      alias,
      group,
      standIn: select ? standInFor(select, this.#select(select, group)) : undefined,
    });
  }

  #join({ jointype, larg, rarg, quals, alias, usingClause }: JoinExpr, group: Group): void {
    if (alias ?? usingClause) this.isSure = false;
    const side = (optionalIn: string): Group =>
      jointype === optionalIn || jointype === 'JOIN_FULL' ? groupUnder(group, group.scope) : group;
    const [left, right] = [side('JOIN_RIGHT'), side('JOIN_LEFT')];
    this.#from(larg!, left);
    this.#from(rarg!, right);
    if (jointype === 'JOIN_FULL') this.#inspect(quals, group);
    else this.#restrict(left === group ? right : left, quals);
  }

  #relation({ schemaname = 'pg_catalog', relname = '', alias }: RangeVar, group: Group): void {
    const isSystem = schemaname === (relname.startsWith('pg_') ? 'pg_catalog' : 'information_schema');
    if (!isSystem || alias?.colnames || (showsDetails(relname) && !STAND_INS.has(relname))) this.isSure = false;
    const standIn = STAND_INS.get(relname) ?? { sql: `${schemaname}.${relname}` };
    const range = { alias: alias?.aliasname ?? relname, group, standIn, isClass: relname === 'pg_class' };
    group.scope.set(range.alias, range);
    if (STAND_INS.has(relname)) this.#read(range);
  }

  #read(range: Range): void {
    this.reads.add(range);
    this.#uses.push(undefined);
  }

  #column(node: Node, { scope }: Group): void {
    const { range: alias = '', name } = asColumn(node) ?? {};
    const range = scope.get(alias);
    if (range?.isClass && (name === undefined || DETAILS_OF_CLASS.includes(name))) return this.#read(range);
    this.#uses.push(range && name !== undefined && !PHYSICAL.test(name) ? { range, name } : undefined);
  }

  #call(name: string, { args = [], ...rest }: FuncCall, outer: Group): void {
    const { volatility = 'volatile', isAggregate } = this.functions.get(name) ?? {};
    if (volatility === 'volatile' || isAggregate || rest.over || name === 'statement_timestamp')
      this.#uses.push(undefined);
    const place = TABLE_ARGUMENTS.get(name);
    const named = place === undefined ? undefined : args.at(place);
    this.#inspect([rest, args.filter((arg) => arg !== named)], outer);
    if (!named) {
      if (name.endsWith('set_config') || readsDetails(name)) this.isSure = false;
      return;
    }
    // It reads what a subquery of pg_attribute would.
    const [group, aliasname] = [groupUnder(outer), `read by ${name}`];
    this.#relation({ relname: 'pg_attribute', alias: { aliasname } }, group);
    group.scope.get(aliasname)!.isComment = name === 'obj_description';
    this.#restrict(group, operation(columnRef(aliasname, 'attrelid'), '=', cast(cast(named, 'regclass'), 'oid')));
  }

  /** Keeps the parts of a clause that a probe can test. */
  #restrict(group: Group, clause: Node | undefined): void {
    const line = lineOf(group);
    for (const node of conjunctsOf(clause)) {
      const described = group.scope.get(ownCommentsOf(node) ?? '');
      if (described?.group === group && described.standIn === STAND_INS.get('pg_description'))
        described.isComment = true;
      const start = this.#uses.length;
      this.#inspect(node, group);
      const uses = this.#uses.slice(start);
      if (!uses.every((use) => use !== undefined)) continue;
      // The others are those of its own subqueries.
      const outer = uses.filter(({ range }) => group.scope.get(range.alias) === range);
      if (
        outer.every(({ range, name }) => isKnown(range, name) && (line.includes(range.group) || requires(node, range)))
      )
        group.conditions.push({ node, ranges: outer.map(({ range }) => range) });
    }
  }
}

/**
 * Queries that need only the tables' names. They select the OID of each table whose details can affect the result of a
 * bound query, and whether only its comment can. Undefined if that cannot be told.
 */
export function probesOf(tree: Node, functions: ReadonlyMap<string, FunctionTraits>): string[] | undefined {
  const { isSure, reads } = new Survey(tree, functions);
  return isSure ? Array.from(reads, probeOf) : undefined;
}
