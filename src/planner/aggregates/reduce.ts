import type { Node, SelectStmt } from 'libpg-query';
import type { Group } from '../../elastic/groups.js';
import type { Value } from '../../rows/value-encoder.js';
import { asCall, asColumn } from '../../sql/nodes.js';
import { replace, walkLevel } from '../../sql/tree.js';
import {
  hasWindows,
  isAggregate,
  isGrouped,
  isLimited,
  isVolatile,
  outputClauses,
  referencesTo,
} from '../expressions.js';
import type { Planning } from '../planning.js';
import { hasImplicitColumns, solidItems } from '../ranges.js';
import type { Scan } from '../scan.js';
import { parentsIn } from '../shapes.js';
import { Combiner } from './combine.js';
import { estimateOf, hasOneBucketEach } from './estimates.js';
import { keyFor, type Key } from './keys.js';
import { narrowingToLeaders, type Narrowing } from './leaders.js';
import { Partials } from './partials.js';

/** This few groups cost too little to be worth counting the rows first. */
const FEW_GROUPS = 3000;
/** A group costs the cluster, and us, about as much as this many scanned rows. */
const ROWS_PER_GROUP = 5;

/** Whether a SELECT gives the same answer from groups of equal rows, once its aggregates are rewritten. */
export function isReducible(select: SelectStmt, ignoresDuplicates: boolean, { context }: Planning): boolean {
  if (select.larg || hasImplicitColumns(select) || isVolatile(select, context)) return false;
  if (isGrouped(select, context)) return true;
  return !hasWindows(select) && (select.distinctClause !== undefined || (ignoresDuplicates && !isLimited(select)));
}

export function aggregatesOf(select: SelectStmt, { context }: Planning): Node[] {
  const aggregates: Node[] = [];
  walkLevel(outputClauses(select), (node) => !(isAggregate(node, context) && aggregates.push(node)));
  return aggregates;
}

function usesByColumn(scan: Scan, tree: unknown): Map<string | undefined, Node[]> {
  const uses = new Map<string | undefined, Node[]>();
  for (const reference of referencesTo(scan.range, tree)) {
    const { name } = asColumn(reference)!;
    uses.set(name, [...(uses.get(name) ?? []), reference]);
  }
  return uses;
}

function countGroups(keys: readonly Key[]): number {
  return keys.reduce((product, { group }) => product * group.buckets, 1);
}

function rowMaker(keys: readonly Key[], { list }: Partials): (group: Group) => Value[] {
  const counts = list.map(({ count }) => (count ? list.indexOf(count) : -1));
  return (group) => [
    ...keys.map(({ convert }, i) => (group.keys[i] === null ? null : convert(group.keys[i]!))),
    group.documents,
    ...list.map(({ convert }, i) =>
      group.metrics[i] === null || group.metrics[counts[i]!] === 0 ? null : convert(group.metrics[i]!),
    ),
  ];
}

/** The keys for whatever of the scan the rewritten SELECT still uses, or why there are none. */
async function keysOf(scan: Scan, select: SelectStmt, partials: Partials, planning: Planning): Promise<Key[] | string> {
  const uses = [...usesByColumn(scan, select)].filter(
    ([name]) => !partials.columns.some((column) => column.name === name),
  );
  const parents = parentsIn(select);
  const keys: Key[] = [];
  for (const [name, references] of uses) {
    const key = await keyFor(references, parents, scan, planning);
    if (!key) return `the index cannot group by ${name === undefined ? 'a whole row' : `"${name}"`} exactly`;
    keys.push(key);
  }
  // The cluster is fastest with the most buckets innermost.
  return keys.sort((a, b) => a.group.buckets - b.group.buckets);
}

/** Rewrites the aggregates in place and groups the scan. Returns why not, if it does not. */
async function tryReducing(
  scan: Scan,
  select: SelectStmt,
  planning: Planning,
  mayEstimate: boolean,
  narrow: Narrowing,
): Promise<string | undefined> {
  const isNullable = !select.fromClause!.flatMap(solidItems).includes(scan.node);
  const partials = new Partials(scan, isNullable, planning.context);
  const combiner = new Combiner(scan, partials, planning);
  let isEstimated = false;
  for (const aggregate of aggregatesOf(select, planning)) {
    const estimate = mayEstimate ? await estimateOf(aggregate, scan, partials, planning) : undefined;
    const combined = estimate ?? (await combiner.rewrite(aggregate));
    if (!combined) return `${asCall(aggregate)?.name ?? 'an aggregate'} needs every row`;
    isEstimated ||= estimate !== undefined;
    replace(aggregate, combined);
  }
  const found = await keysOf(scan, select, partials, planning);
  if (typeof found === 'string') return found;
  if (isEstimated && !(await hasOneBucketEach(scan, select, found, planning))) return 'estimates cannot be combined';

  const few = Math.min(FEW_GROUPS, scan.table.live.pageSize());
  const keys = found.length === 1 && countGroups(found) > few ? [await narrow(found[0]!)] : found;
  const groups = countGroups(keys);
  if (groups > FEW_GROUPS && groups * ROWS_PER_GROUP > (await scan.rows()))
    return 'there would be nearly as many groups as rows';
  scan.groups = {
    columns: [...keys.map(({ name, column }) => ({ name, type: column.type, isArray: false })), ...partials.columns],
    rowEstimate: Math.min(groups, scan.table.documents),
    toRow: rowMaker(keys, partials),
    search: {
      query: scan.query,
      keys: keys.map(({ group }) => group),
      metrics: partials.list.map(({ metric }) => metric),
      pageSize: scan.table.live.fixedPageSize,
    },
  };
  return undefined;
}

/** Has the cluster deliver a scan's groups in place of its rows, and PostgreSQL combine them. */
export async function reduceScan(scan: Scan, select: SelectStmt, planning: Planning): Promise<void> {
  const narrow = narrowingToLeaders(scan, select, planning);
  const aggregates = aggregatesOf(select, planning);
  const originals = aggregates.map((aggregate) => ({ ...aggregate }));
  let obstacle: string | undefined;
  for (const mayEstimate of planning.context.isApproximate ? [true, false] : [false]) {
    obstacle = await tryReducing(scan, select, planning, mayEstimate, narrow);
    if (!obstacle) return;
    aggregates.forEach((aggregate, i) => replace(aggregate, originals[i]!));
  }
  scan.notes.push(() => `Not pushed down: grouping, as ${obstacle}`);
}
