import type { CommonTableExpr, Node, SelectStmt } from 'libpg-query';
import type { Column, Table } from '../../catalog/table.js';
import { SqlState } from '../../sql/error.js';
import {
  asColumn,
  asOperation,
  asSelect,
  columnRef,
  ctesOf,
  namesOf,
  negation,
  target,
  targetsOf,
} from '../../sql/nodes.js';
import { branchesOf, fingerprint, replace, selectsIn, some, walk, walkLevel } from '../../sql/tree.js';
import { groupKeys, hasGroupingSets, isAggregate, isGrouped, outputClauses, referencesTo } from '../expressions.js';
import { allRanges, outputNames, rangesIn } from '../ranges.js';
import { referencesOf } from '../rewrite/ctes.js';
import { isConcatenation } from '../rewrite/subqueries.js';
import { asTable, columnsAs, type Schema } from '../schema.js';
import {
  asSearchCall,
  misuse,
  searchFunctionOf,
  withoutTextCasts,
  type SearchCall,
  type SearchRequest,
} from './calls.js';
import { fieldOf, searchColumnName, type SearchColumn, type SearchColumns } from './columns.js';

const NOT_A_COLUMN = 'needs a plain column of an index, not a computed value or a column of anything else';

/** A subquery or CTE, and the names of its columns as one reference sees them. */
interface Derived {
  readonly query: SelectStmt;
  readonly names: readonly string[];
}

function requireSearchable({ function: name }: SearchRequest, column: Column | undefined, table: Table): void {
  if (!column) throw misuse(name, NOT_A_COLUMN);
  const field = fieldOf(column);
  if (!table.indices.some((index) => index.answersTo(field)))
    throw misuse(name, `cannot search "${column.name}", which no index maps`);
  const container = [...column.fields.values()].find(({ spec }) => spec.type === 'nested' || spec.type === 'object');
  if (container)
    throw misuse(name, `cannot search "${column.name}", which is of type ${container.spec.type}; es_query() can`);
  // The cluster would read these characters as a pattern or a boost.
  if ((name === 'multi_match' || name === 'highlight') && /[*^]/.test(field))
    throw misuse(name, `cannot name the field "${field}" to the cluster`);
}

/** Replaces calls by columns. A subquery between the call and its table gets one more output, to hand the column up. */
class Lowering {
  readonly columns = new Map<string, SearchColumn>();
  readonly #names = new Map<string, string>();
  readonly #ranges: ReadonlyMap<string, Node>;
  readonly #ctes = new Map<string | undefined, CommonTableExpr>();
  readonly #widened = new Map<SelectStmt, SearchRequest>();

  constructor(
    private readonly tree: Node,
    private readonly schema: Schema,
  ) {
    this.#ranges = allRanges(tree);
    for (const cte of selectsIn(tree).flatMap(ctesOf)) this.#ctes.set(cte.ctename, cte);
  }

  run(): void {
    for (const select of selectsIn(this.tree)) {
      walkLevel({ ...select, larg: undefined, rarg: undefined }, (node) => {
        dropComparisonWithTruth(node);
        const call = asSearchCall(node, this.schema);
        if (call) replace(node, this.#lower(call, select));
      });
    }
    for (const select of selectsIn(this.tree)) if (!select.larg && isGrouped(select, this.schema)) this.#group(select);
    for (const [range, node] of this.#ranges) {
      const request = this.#widened.get(this.#derived(node)?.query ?? {});
      if (request && referencesTo(range, this.tree).some((reference) => asColumn(reference)!.name === undefined))
        throw misuse(request.function, `cannot reach into "${range}", whose whole row is used; search inside it`);
    }
  }

  #lower({ subjects, range: named, ...request }: SearchCall, select: SelectStmt): Node {
    const references = subjects.map((subject) => asColumn(withoutTextCasts(subject)));
    if (references.some((reference) => reference?.name === undefined)) throw misuse(request.function, NOT_A_COLUMN);
    if (new Set(references.map((reference) => reference!.range)).size > 1)
      throw misuse(request.function, 'needs columns of one table');
    const range = named ?? references[0]?.range ?? this.#soleIndex(request, select);
    const columns = references.map((reference) => reference!.name!);
    const node = this.#ranges.get(range);
    const table = node && asTable(node, this.schema);
    if (table && 'RangeVar' in node) {
      for (const name of columns) requireSearchable(request, columnsAs(node.RangeVar, table).get(name), table);
      return columnRef(range, this.#nameOf({ ...request, columns }));
    }
    const derived = node && this.#derived(node);
    if (derived) return columnRef(range, this.#widen(derived, request, columns, range));
    throw misuse(request.function, columns.length > 0 ? NOT_A_COLUMN : `searches an index, and "${range}" is none`);
  }

  #nameOf(column: SearchColumn): string {
    const key = fingerprint(column);
    const name = this.#names.get(key) ?? searchColumnName(column, this.#names.size + 1);
    this.#names.set(key, name);
    this.columns.set(name, column);
    return name;
  }

  #widen({ query, names }: Derived, request: SearchRequest, columns: readonly string[], range: string): string {
    const positions = columns.map((column) => names.indexOf(column));
    const name = this.#nameOf({ ...request, columns: positions.map(String) });
    const branches = branchesOf(query);
    if (targetsOf(branches[0]!).some((output) => output.name === name)) return name;
    const mergesDocuments = (branch: SelectStmt): boolean =>
      isGrouped(branch, this.schema) || branch.distinctClause?.some((item) => Object.keys(item).length === 0) === true;
    if (!isConcatenation(query) || (columns.length === 0 && branches.some(mergesDocuments)))
      throw misuse(request.function, `cannot reach into "${range}", whose rows are not documents; search inside it`);
    for (const branch of branches) {
      const subjects = positions.flatMap((position) => targetsOf(branch)[position]?.val ?? []);
      if (subjects.length < positions.length) throw misuse(request.function, NOT_A_COLUMN);
      const value = this.#lower({ ...request, subjects }, branch);
      branch.targetList = [...(branch.targetList ?? []), target(name, value)];
    }
    this.#widened.set(query, request);
    return name;
  }

  #derived(node: Node): Derived | undefined {
    if ('RangeSubselect' in node)
      return { query: asSelect(node.RangeSubselect.subquery)!, names: outputNames(node.RangeSubselect) };
    const cte = 'RangeVar' in node && !node.RangeVar.schemaname ? this.#ctes.get(node.RangeVar.relname) : undefined;
    if (!cte || !('RangeVar' in node) || referencesOf(cte, cte.ctequery).length > 0) return undefined;
    const given = namesOf(node.RangeVar.alias?.colnames);
    const declared = outputNames({ subquery: cte.ctequery, alias: { colnames: cte.aliascolnames } });
    return { query: asSelect(cte.ctequery)!, names: declared.map((name, i) => given[i] ?? name) };
  }

  #readsIndex(node: Node): boolean {
    if (asTable(node, this.schema)) return true;
    const query = this.#derived(node)?.query;
    return query !== undefined && branchesOf(query).some((branch) => this.#indicesIn(branch).length > 0);
  }

  #indicesIn({ fromClause }: SelectStmt): string[] {
    return [...rangesIn(fromClause)].flatMap(([range, node]) => (this.#readsIndex(node) ? [range] : []));
  }

  #soleIndex({ function: name }: SearchRequest, select: SelectStmt): string {
    const [range, other] = this.#indicesIn(select);
    if (range === undefined) throw misuse(name, 'searches an index, and the FROM clause beside it has none');
    if (other === undefined) return range;
    const problem = `is ambiguous: it could search "${range}" or "${other}", so name the table as its first argument`;
    throw misuse(name, problem, SqlState.ambiguousAlias);
  }

  /** PostgreSQL allows a call on grouped columns, so the column that stands for it must be grouped too. */
  #group(select: SelectStmt): void {
    const own = rangesIn(select.fromClause);
    const keys = new Set(groupKeys(select.groupClause).map(fingerprint));
    walk(outputClauses({ ...select, groupClause: undefined }), (node) => {
      if (isAggregate(node, this.schema) || keys.has(fingerprint(node))) return false;
      const { range = '', name = '' } = asColumn(node) ?? {};
      const column = own.has(range) ? this.columns.get(name) : undefined;
      if (!column) return true;
      if (column.columns.length === 0 || !select.groupClause || hasGroupingSets(select))
        throw misuse(column.function, 'must be in WHERE, GROUP BY or an aggregate here', SqlState.groupingError);
      select.groupClause.push(columnRef(range, name));
      keys.add(fingerprint(node));
      return false;
    });
  }
}

/** Query builders write `match(…) = true`. */
function dropComparisonWithTruth(node: Node): void {
  const { operator, left, right } = asOperation(node) ?? {};
  const truth = operator === '=' && searchFunctionOf(left!) && 'A_Const' in right! ? right.A_Const.boolval : undefined;
  if (truth) replace(node, truth.boolval ? left! : negation(left!));
}

/** Every range must have an alias of its own. Throws where a call cannot be traced to one index. */
export function lowerSearches(tree: Node, schema: Schema): SearchColumns {
  if (!some(tree, (node) => searchFunctionOf(node) !== undefined)) return new Map();
  const lowering = new Lowering(tree, schema);
  lowering.run();
  return lowering.columns;
}
