import type { Node, SelectStmt } from 'libpg-query';
import { allOf, anyOf, not } from '../../elastic/dsl.js';
import type { Group } from '../../elastic/groups/buckets.js';
import type { Value } from '../../rows/value-encoder.js';
import { asCall } from '../../sql/nodes.js';
import { replace } from '../../sql/tree.js';
import { aggregatesOf, groupKeys, hasWindows, isGrouped, isLimited, isVolatile } from '../expressions.js';
import type { Planning } from '../planning.js';
import { hasImplicitColumns, solidItems } from '../ranges.js';
import type { Scan } from '../scan.js';
import { parentsIn } from '../shapes/climb.js';
import { Combiner } from './combine.js';
import { ConditionKeys } from './condition-keys.js';
import { estimateOf, hasOneBucketEach } from './estimates.js';
import { countGroups, keyFor, usesByColumn, type Key } from './keys.js';
import { narrowingToLeaders, type Narrowing } from './leaders.js';
import { Partials } from './partials.js';
import { readStrays } from './strays.js';

/** This few groups cost too little to be worth counting the rows first. */
const FEW_GROUPS = 3000;
/** A column with this few values is a cheaper key than the conditions on it. */
const FEW_VALUES = 30;
/** Each triples the buckets, or the searches, that the groups take. */
const MAX_TRUTH_KEYS = 8;
/** A group costs the cluster, and us, about as much as this many scanned rows. */
const ROWS_PER_GROUP = 5;

/** Whether a SELECT gives the same answer from groups of equal rows, once its aggregates are rewritten. */
export function isReducible(select: SelectStmt, ignoresDuplicates: boolean, { context }: Planning): boolean {
  if (select.larg || hasImplicitColumns(select) || isVolatile(select, context)) return false;
  if (isGrouped(select, context)) return true;
  return !hasWindows(select) && (select.distinctClause !== undefined || (ignoresDuplicates && !isLimited(select)));
}

function rowMaker(keys: readonly Key[], { list }: Partials): (group: Group) => Value[] {
  const counts = list.map(({ count }) => (count ? list.indexOf(count) : -1));
  return (group) => [
    ...keys.map(({ convert, withoutKey = null }, i) => (group.keys[i] === null ? withoutKey : convert(group.keys[i]!))),
    group.documents,
    ...list.map(({ convert }, i) =>
      group.metrics[i] === null || group.metrics[counts[i]!] === 0 ? null : convert(group.metrics[i]!),
    ),
  ];
}

/** Changes to the tree, which are taken back if the scan cannot be grouped after all. */
class Edits {
  readonly #originals: [node: Node, original: Node][] = [];

  replace(node: Node, replacement: Node): void {
    this.#originals.unshift([node, { ...node }]);
    replace(node, replacement);
  }

  undo(): void {
    for (const [node, original] of this.#originals) replace(node, original);
  }
}

/** The keys for whatever of the scan the rewritten SELECT still uses, or why there are none. */
async function keysOf(
  scan: Scan,
  select: SelectStmt,
  partials: Partials,
  edits: Edits,
  planning: Planning,
): Promise<Key[] | string> {
  const uses = [...usesByColumn(scan, select)].filter(
    ([name]) => !partials.recipes.some(({ column }) => column.name === name),
  );
  const parents = parentsIn(select);
  const conditions = new ConditionKeys(scan, select, partials, planning);
  const keys: Key[] = [];
  for (const [name, references] of uses) {
    let key = await keyFor(references, select, parents, scan, planning);
    // Outside aggregates, PostgreSQL accepts a test of a grouped column, but not a column that stands for the test.
    const isGroupedBy = groupKeys(select.groupClause).some((item) =>
      references.includes(planning.types.withoutLosslessCasts(item)),
    );
    if (!isGroupedBy && (key?.group.buckets ?? Infinity) > FEW_VALUES) {
      const untested: Node[] = [];
      for (const reference of references) {
        const standIn = await conditions.standIn(reference);
        if (standIn) edits.replace(standIn.test, standIn.column);
        else untested.push(reference);
      }
      if (untested.length === 0) continue;
      key = await keyFor(untested, select, parents, scan, planning);
    }
    if (!key) return `the index cannot group by ${name === undefined ? 'a whole row' : `"${name}"`} exactly`;
    keys.push(key);
  }
  // The cluster is fastest with the most buckets innermost.
  return [...keys, ...conditions.keys].sort((a, b) => a.group.buckets - b.group.buckets);
}

/** Rewrites the aggregates in place and groups the scan. Returns why not, if it does not. */
async function tryReducing(
  scan: Scan,
  select: SelectStmt,
  planning: Planning,
  edits: Edits,
  mayEstimate: boolean,
  narrow: Narrowing,
): Promise<string | undefined> {
  const isNullable = !select.fromClause!.flatMap(solidItems).includes(scan.node);
  const partials = new Partials(scan, isNullable, planning.context);
  const combiner = new Combiner(scan, partials, planning);
  let isEstimated = false;
  for (const aggregate of aggregatesOf(select, planning.context)) {
    const estimate = mayEstimate ? await estimateOf(aggregate, scan, partials, planning) : undefined;
    const combined = estimate ?? (await combiner.rewrite(aggregate));
    if (!combined) return `${asCall(aggregate)?.name ?? 'an aggregate'} needs every row`;
    isEstimated ||= estimate !== undefined;
    edits.replace(aggregate, combined);
  }
  const found = await keysOf(scan, select, partials, edits, planning);
  if (typeof found === 'string') return found;
  if (found.filter(({ group }) => group.kind === 'condition').length > MAX_TRUTH_KEYS)
    return 'it depends on too many searches';
  if (isEstimated && !(await hasOneBucketEach(scan, select, found, planning))) return 'estimates cannot be combined';
  if (found.length > 0 && (await scan.hasSummaries())) return 'some documents have a _doc_count';

  const few = Math.min(FEW_GROUPS, scan.table.live.pageSize());
  const strays = found.flatMap((key) => (key.strays ? [key.strays] : []));
  const keys =
    found.length === 1 && strays.length === 0 && countGroups(found) > few ? [await narrow(found[0]!)] : found;
  const groups = countGroups(keys);
  if (groups > FEW_GROUPS && groups * ROWS_PER_GROUP > (await scan.rows()))
    return 'there would be nearly as many groups as rows';
  const recipes = [...keys, ...partials.recipes];
  if (strays.length > 0) {
    const isMadeFromRows = !isEstimated && keys.every(({ input }) => input);
    scan.strays = isMadeFromRows ? await readStrays(scan, strays, recipes, planning) : undefined;
    if (!scan.strays) return `the index cannot group by "${found.find((key) => key.strays)!.column.name}" exactly`;
  }
  scan.groups = {
    columns: recipes.map(({ column }) => column),
    rowEstimate: Math.min(groups, scan.table.documents),
    toRow: rowMaker(keys, partials),
    search: {
      query: allOf([scan.query, not(anyOf(strays))]),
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
  let obstacle: string | undefined;
  for (const mayEstimate of planning.context.isApproximate ? [true, false] : [false]) {
    const edits = new Edits();
    obstacle = await tryReducing(scan, select, planning, edits, mayEstimate, narrow);
    if (!obstacle) return;
    edits.undo();
  }
  scan.notes.push(() => `Not pushed down: grouping, as ${obstacle}`);
}
