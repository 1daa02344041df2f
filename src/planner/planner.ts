import type { Node, SelectStmt } from 'libpg-query';
import { asSelect } from '../sql/nodes.js';
import { branchesOf, clone, selectsIn, walk } from '../sql/tree.js';
import { isReducible, reduceScan } from './aggregates/reduce.js';
import { assemble } from './assemble.js';
import type { PlanContext } from './context.js';
import { isLimited } from './expressions.js';
import { externalScans } from './external-scan.js';
import { pushFilters } from './filters/push.js';
import { narrowDistinctOn, narrowFilteredLimit, narrowRankedSubqueries } from './first-rows.js';
import { pushJoinBounds } from './join-bounds.js';
import { pushJoinKeys } from './join-keys.js';
import { pushLimitBeforeJoins } from './limited-joins.js';
import type { NormalQuery } from './normalize.js';
import { pushOrderAndLimit } from './order.js';
import { countForPage } from './page-totals.js';
import type { Plan } from './plan.js';
import { scansOf, type Planning } from './planning.js';
import { allRanges } from './ranges.js';
import { Scan } from './scan.js';
import { asTable } from './schema.js';
import { attachSearches } from './search/attach.js';
import { blameSearches } from './search/blame.js';
import { Types } from './types.js';

/** The SELECTs whose readers ask only which rows there are, not how many of each. */
function setsIn(tree: Node): Set<SelectStmt> {
  const sets = new Set<SelectStmt>();
  walk(tree, (node) => {
    const isSet =
      'SubLink' in node && ['ANY_SUBLINK', 'ALL_SUBLINK', 'EXISTS_SUBLINK'].includes(node.SubLink.subLinkType!);
    if (isSet) sets.add(asSelect(node.SubLink.subselect)!);
  });
  for (const { larg, rarg, all } of selectsIn(tree)) {
    for (const side of larg && rarg && !all ? [larg, rarg] : [])
      if (!isLimited(side) && branchesOf(side).length === 1) sets.add(side);
  }
  return sets;
}

async function pushDown(select: SelectStmt, isSet: boolean, planning: Planning): Promise<void> {
  const largestFirst = (): Scan[] => scansOf(select, planning).sort((a, b) => b.table.documents - a.table.documents);
  for (const scan of largestFirst()) await pushFilters(scan, select, planning);
  if (!planning.isPushable) return;
  await narrowRankedSubqueries(select, planning);
  const leader = await pushLimitBeforeJoins(select, planning);
  for (const scan of largestFirst()) {
    // An earlier one may have read it for its keys.
    if (!planning.scans.has(scan.range)) continue;
    if (scan !== leader) await pushJoinKeys(scan, select, planning);
    await pushJoinBounds(scan, select, planning);
  }
  const [largest, ...others] = largestFirst();
  if (!largest) return;
  if (!isReducible(select, isSet, planning)) {
    await countForPage(largest, select, planning);
    await pushOrderAndLimit(largest, select, planning);
    if (!largest.sort) await narrowFilteredLimit(select, planning);
    return;
  }
  for (const scan of [largest, ...others.filter(({ isLarge }) => isLarge)]) await reduceScan(scan, select, planning);
  await narrowDistinctOn(select, planning);
}

/** Decides what the cluster does for one run of a query, and what PostgreSQL does with that. */
export async function planQuery(query: NormalQuery, context: PlanContext): Promise<Plan> {
  const tree = clone(query.tree);
  const ranges = allRanges(tree);
  const scans = new Map<string, Scan>();
  for (const [range, node] of ranges) {
    const table = asTable(node, context);
    if (table && 'RangeVar' in node) scans.set(range, new Scan(node, node.RangeVar, context.relianceOn(table)));
  }
  const planning: Planning = {
    context,
    types: new Types(ranges, context),
    scans,
    externals: externalScans(tree, query.isPushable, context),
    held: new Map(),
    isPushable: query.isPushable,
  };
  await attachSearches(tree, query.searches, planning);
  try {
    const sets = setsIn(tree);
    // Inner SELECTs go first, because an outer one may run them to get its join keys.
    for (const select of selectsIn(tree).reverse()) await pushDown(select, sets.has(select), planning);
    return await assemble(tree, planning);
  } catch (error) {
    for (const { target, search } of scans.values()) await blameSearches(error, target, search.trials);
    throw error;
  }
}
