import type { Node, SelectStmt, SortBy } from 'libpg-query';
import type { IndexedCopy } from '../catalog/indexed-copy.js';
import { allOf, anyOf, exists, not, type Query } from '../elastic/dsl.js';
import { readGroups } from '../elastic/groups/read.js';
import { fieldType } from '../rows/field-types.js';
import { asCall, asColumn, asOperation, asSelect, conjunctsOf, targetsOf } from '../sql/nodes.js';
import { fingerprint } from '../sql/tree.js';
import { countGroups, keyFor, usesByColumn, type Key } from './aggregates/keys.js';
import { SAFE } from './aggregates/partials.js';
import { conditionsOn } from './conditions.js';
import { numberOf } from './constants.js';
import {
  hasWindows,
  isGrouped,
  isLimited,
  isRowByRow,
  isVolatile,
  outputClauses,
  returnsSets,
  windowCalls,
} from './expressions.js';
import { runsOver } from './filters/runs.js';
import { between } from './filters/whole-numbers.js';
import { narrowTo } from './narrowing.js';
import { scansOf, type Planning } from './planning.js';
import { outputNames, rangesIn, readsOnly } from './ranges.js';
import { directionOf, windowOf } from './row-window.js';
import type { Scan } from './scan.js';
import { parentsIn } from './shapes/climb.js';
import { distinctKeys, sortsOf, windowOfCall } from './sorts.js';

/**
 * `DISTINCT ON` and `row_number() <= n` want only the first rows of each partition. The cluster names the values of the
 * first sort key in those rows, and the scan is filtered to them. Any other row that passes still ranks behind them.
 */

const MAX_VALUES = 30_000;
/** Naming a row's value and then reading the row costs as much as scanning this many. */
const ROWS_PER_VALUE = 20;
const RANKS = new Set(['row_number', 'rank']);

interface FirstRows {
  readonly partition: readonly Node[];
  readonly order: SortBy | undefined;
  readonly rank: number;
}

function covering(values: readonly number[], copy: IndexedCopy): Query {
  return anyOf(
    runsOver(values).map(([low, high]) => {
      if (fieldType(copy.type).family !== 'float') return between(copy, BigInt(low), BigInt(high));
      // The index tells -0 from 0.
      return { range: { [copy.name]: { gte: low === 0 ? '-0.0' : low, lte: high } } };
    }),
  );
}

/** Groups that are finer than the partitions will do. */
async function keysOf(
  partition: readonly Node[],
  select: SelectStmt,
  scan: Scan,
  planning: Planning,
): Promise<Key[] | undefined> {
  const keys: Key[] = [];
  for (const uses of usesByColumn(scan, partition).values()) {
    const key = await keyFor(uses, select, parentsIn(partition), scan, planning);
    if (!key || key.strays) return undefined;
    keys.push(key);
  }
  return keys.sort((a, b) => a.group.buckets - b.group.buckets);
}

/** Rounding keeps order, so a rounded copy will do. */
async function rankingCopy(scan: Scan, order: SortBy, { types }: Planning): Promise<IndexedCopy | undefined> {
  const column = order.useOp ? undefined : scan.columnOf(types.withoutLosslessCasts(order.node!));
  const { type = '', isSearchable } = column?.copy ?? {};
  const isWhole = type === 'date' || fieldType(type).family === 'integer';
  if (!column || !isSearchable || !(isWhole || type === 'double' || type === 'float')) return undefined;
  if (isWhole && !(await scan.isWithin(column, -SAFE, SAFE))) return undefined;
  return (await scan.hasSummaries()) ? undefined : scan.docValuesOf(column);
}

async function narrow(select: SelectStmt, { partition, order, rank }: FirstRows, planning: Planning): Promise<void> {
  const { context } = planning;
  const [scan] = scansOf(select, planning);
  if (!scan || !order || !readsOnly(select, scan.node) || scan.groups) return;
  if (rank < 1 || !scan.table.table.indices.every(({ maxTopHits }) => rank <= maxTopHits)) return;
  if (isGrouped(select, context) || isVolatile(select, context)) return;
  if (returnsSets(outputClauses(select), context) || !scan.isLarge) return;
  const copy = await rankingCopy(scan, order, planning);
  // What is left of WHERE keeps or drops each group whole.
  const keys = copy && (await keysOf([...partition, ...conjunctsOf(select.whereClause)], select, scan, planning));
  if (!keys) return;
  const wanted = countGroups(keys) * rank;
  if (wanted > MAX_VALUES || wanted * ROWS_PER_VALUE > (await scan.rows())) return;
  if (!(await scan.table.assumeUnchanged())) return;

  const { name: field, type } = copy;
  const { isDescending } = directionOf(order);
  const sort = { [field]: { order: isDescending ? 'desc' : 'asc', unmapped_type: type } };
  const metric =
    rank === 1
      ? { [isDescending ? 'max' : 'min']: { field } }
      : { top_hits: { size: rank, sort, stored_fields: '_none_' } };
  const search = {
    query: allOf([scan.query, exists(field)]),
    keys: keys.map(({ group }) => group),
    metrics: [metric],
    pageSize: scan.table.live.fixedPageSize,
  };
  const values: number[] = [];
  for await (const groups of readGroups(scan.target, search))
    for (const { metrics } of groups) values.push(...metrics.filter((value) => value !== null));
  if (!narrowTo(scan, anyOf([covering(values, copy), not(exists(field))]))) return;
  await scan.rows();
  scan.notes.push(() => `Only the rows that can be among the first ${rank} of their partition are read`);
}

export async function narrowDistinctOn(select: SelectStmt, planning: Planning): Promise<void> {
  const partition = distinctKeys(select);
  if (partition.length === 0 || hasWindows(select)) return;
  const keys = new Set(partition.map(fingerprint));
  const order = sortsOf(select.sortClause).find(({ node }) => !keys.has(fingerprint(node)));
  await narrow(select, { partition, order, rank: 1 }, planning);
}

/** For a LIMIT under conditions that the cluster cannot decide, such as those of a LATERAL subquery. */
export async function narrowFilteredLimit(select: SelectStmt, planning: Planning): Promise<void> {
  if (!select.whereClause || !select.limitCount || !isRowByRow(select, planning.context)) return;
  const { offset = 0, limit = Infinity } = (await windowOf(select, planning.context)) ?? {};
  await narrow(select, { partition: [], order: sortsOf(select.sortClause)[0], rank: offset + limit }, planning);
}

/** The output that a condition bounds from above, and a whole number that none which passes exceeds. */
async function boundIn(
  condition: Node,
  { types, context }: Planning,
): Promise<[output: Node, rank: number] | undefined> {
  const { operator = '', left, right } = asOperation(condition) ?? {};
  const isReversed = right !== undefined && asColumn(types.withoutLosslessCasts(right)) !== undefined;
  if (!(isReversed ? ['=', '>', '>='] : ['=', '<', '<=']).includes(operator)) return undefined;
  const bound = await numberOf(isReversed ? left : right, context);
  if (bound === undefined) return undefined;
  return [types.withoutLosslessCasts((isReversed ? right : left)!), Math.floor(bound)];
}

/** For the subqueries of a SELECT whose conditions keep only their first ranks. */
export async function narrowRankedSubqueries(parent: SelectStmt, planning: Planning): Promise<void> {
  for (const [alias, item] of rangesIn(parent.fromClause)) {
    if (!('RangeSubselect' in item)) continue;
    const select = asSelect(item.RangeSubselect.subquery)!;
    const calls = windowCalls(select);
    const windows = calls.map((call) => (RANKS.has(asCall(call)?.name ?? '') ? windowOfCall(call, select) : undefined));
    const [window] = windows;
    if (!window || new Set(windows.map(fingerprint)).size > 1 || select.distinctClause || isLimited(select)) continue;
    for (const condition of conditionsOn(item, parent)) {
      const [output, rank = NaN] = (await boundIn(condition, planning)) ?? [];
      const { range, name = '' } = asColumn(output) ?? {};
      const value = range === alias && targetsOf(select)[outputNames(item.RangeSubselect).indexOf(name)]?.val;
      if (!value || !calls.includes(value)) continue;
      await narrow(
        select,
        { partition: window.partitionClause ?? [], order: sortsOf(window.orderClause)[0], rank },
        planning,
      );
      break;
    }
  }
}
