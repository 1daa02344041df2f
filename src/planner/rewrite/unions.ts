import type { Node, SelectStmt } from 'libpg-query';
import {
  asCall,
  asSelect,
  call,
  cast,
  coalesce,
  columnRef,
  integer,
  nameList,
  operation,
  select,
  subquery,
  target,
} from '../../sql/nodes.js';
import { branchesOf, clone, fingerprint, replace, walk } from '../../sql/tree.js';
import {
  aggregatesOf,
  groupKeys,
  hasGroupingSets,
  hasSubquery,
  ignoresDuplicates,
  isConstant,
  isGrouped,
  isVolatile,
  outputClauses,
  referencesTo,
} from '../expressions.js';
import { allRanges, hasImplicitColumns, outputNames, rangesIn, solidItems } from '../ranges.js';
import { asTable, type Schema } from '../schema.js';
import { isNumberType, type Types } from '../types.js';
import { makeAliasesUnique, type Names } from './aliases.js';
import { isConcatenation } from './subqueries.js';

/** Aggregating a UNION ALL is aggregating each branch and combining the results, and each branch can then go to the cluster. */

/** The columns of the rewritten UNION ALL. */
class Outputs {
  readonly keys: Node[] = [];
  readonly values: Node[] = [];
  readonly #columns = new Map<string, Node>();

  constructor(readonly range: string) {}

  add(value: Node, isKey: boolean): Node {
    const id = fingerprint(value);
    if (!this.#columns.has(id)) {
      this.#columns.set(id, columnRef(this.range, `part${this.values.push(clone(value))}`));
      if (isKey) this.keys.push(clone(value));
    }
    return clone(this.#columns.get(id)!);
  }
}

function combine(aggregate: Node, outputs: Outputs, types: Types): Node | undefined {
  const { name = '', args = [], call: original } = asCall(aggregate) ?? {};
  if (!original || original.agg_order) return undefined;
  const part = (partial: string): Node =>
    outputs.add(call(partial, args, { agg_star: original.agg_star, agg_filter: original.agg_filter }), false);
  const total = (partial: string): Node => call('sum', [part(partial)]);
  if (original.agg_distinct) {
    const filter = original.agg_filter;
    // An argument may fail on the rows that FILTER leaves out. COALESCE keeps a number from being read as a position.
    const guarded = (result: Node): Node =>
      filter ? { CaseExpr: { args: [{ CaseWhen: { expr: filter, result } }] } } : coalesce(result);
    const asKey = (node: Node): Node => outputs.add(filter || 'A_Const' in node ? guarded(node) : node, true);
    return {
      FuncCall: { ...original, args: args.map(asKey), agg_filter: filter && outputs.add(coalesce(filter), true) },
    };
  }
  if (ignoresDuplicates(name)) return call(name, [part(name)]);
  if (name === 'count') return cast(coalesce(total(name), integer(0)), 'int8');
  const type = name === 'sum' || name === 'avg' ? types.of(aggregate) : undefined;
  if (!isNumberType(type)) return undefined;
  const rows = name === 'avg' && cast(operation(total('count'), '=', integer(0), 'AEXPR_NULLIF'), type!);
  return rows ? operation(total('sum'), '/', rows) : cast(total('sum'), type!);
}

/** The one UNION ALL in FROM, if the rest is tables that may be joined to each branch. */
function splittableUnion(parent: SelectStmt, types: Types, schema: Schema): Node | undefined {
  if (!isGrouped(parent, schema) || hasImplicitColumns(parent) || isVolatile(parent, schema)) return undefined;
  // Grouping sets make NULL of a constant that is their key, but not of the same constant elsewhere.
  if (hasGroupingSets(parent) && groupKeys(parent.groupClause).some((key) => isConstant(key, schema))) return undefined;
  const [item, ...others] = [...rangesIn(parent.fromClause).values()].filter((range) => !asTable(range, schema));
  if (
    !item ||
    others.length > 0 ||
    !('RangeSubselect' in item) ||
    !parent.fromClause!.flatMap(solidItems).includes(item)
  )
    return undefined;
  const union = asSelect(item.RangeSubselect.subquery)!;
  const isPlain =
    union.larg &&
    isConcatenation(union) &&
    !item.RangeSubselect.lateral &&
    !hasSubquery([outputClauses(parent), parent.whereClause]);
  const readsTables = [...allRanges(union).values()].some((range) => asTable(range, schema));
  return isPlain &&
    readsTables &&
    referencesTo(item.RangeSubselect.alias!.aliasname!, parent).every((use) => types.of(use))
    ? item
    : undefined;
}

/** Says whether it changed the SELECT. */
export function splitAggregateOverUnion(parent: SelectStmt, types: Types, schema: Schema, names: Names): boolean {
  const item = splittableUnion(parent, types, schema);
  if (!item || !('RangeSubselect' in item)) return false;
  const outputs = new Outputs(names.claim('parts'));
  const keys = new Map(groupKeys(parent.groupClause).map((key) => [fingerprint(key), outputs.add(key, true)]));
  // A constant stays one, as it may also stand where no column can, such as in a window's frame.
  for (const key of groupKeys(parent.groupClause)) if (isConstant(key, schema)) keys.delete(fingerprint(key));
  const aggregates = aggregatesOf(parent, schema);
  const combined = aggregates.map((aggregate) => combine(aggregate, outputs, types));
  if (combined.includes(undefined)) return false;

  const { subquery: union, alias } = item.RangeSubselect;
  const colnames = nameList(...outputNames(item.RangeSubselect));
  const branches = branchesOf(asSelect(union)!).map((branch) => {
    replace(item, subquery(alias!.aliasname!, { SelectStmt: branch }, colnames));
    const targetList = outputs.values.map((value, i) => target(`part${i + 1}`, value));
    const groupClause =
      outputs.keys.length > 0
        ? outputs.keys
        : outputs.values.length > 0
          ? undefined
          : [{ GroupingSet: { kind: 'GROUPING_SET_EMPTY' as const } }];
    const copy = asSelect(
      clone(select({ targetList, fromClause: parent.fromClause, whereClause: parent.whereClause, groupClause })),
    )!;
    makeAliasesUnique(copy, names);
    return copy;
  });
  walk(outputClauses(parent), (node) => {
    const replacement = aggregates.includes(node)
      ? combined[aggregates.indexOf(node)]
      : clone(keys.get(fingerprint(node)));
    if (replacement) replace(node, replacement);
    return !replacement;
  });
  const all = branches.reduce((larg, rarg) => ({ op: 'SETOP_UNION', all: true, larg, rarg }));
  parent.fromClause = [subquery(outputs.range, { SelectStmt: all })];
  parent.whereClause = undefined;
  return true;
}
