import type { Node, RangeSubselect, SelectStmt } from 'libpg-query';
import { and, asColumn, asSelect, cast, conjunctsOf, nullValue, targetsOf } from '../../sql/nodes.js';
import { branchesOf, clone } from '../../sql/tree.js';
import { conditionsOn, removeConditions } from '../conditions.js';
import {
  hasAggregates,
  hasGroupingSets,
  hasWindows,
  isGrouped,
  isLimited,
  rangesUsed,
  referencesTo,
  returnsSets,
} from '../expressions.js';
import { hasImplicitColumns, outputNames, rangesIn } from '../ranges.js';
import type { Schema } from '../schema.js';
import type { Types } from '../types.js';
import { copiesTooMuch, isMovable, substitute } from './flatten.js';

/** Rules for the subqueries that cannot be merged into their parent. */

function subqueriesOf(select: SelectStmt): [string, Node, RangeSubselect][] {
  if (hasImplicitColumns(select)) return [];
  return [...rangesIn(select.fromClause)].flatMap(([alias, node]) =>
    'RangeSubselect' in node ? [[alias, node, node.RangeSubselect]] : [],
  );
}

function isEveryLevel(select: SelectStmt, test: (level: SelectStmt) => boolean): boolean {
  return test(select) && [select.larg, select.rarg].every((side) => !side || isEveryLevel(side, test));
}

/** Its rows are those of its branches, each in full. */
export function isConcatenation(select: SelectStmt): boolean {
  return isEveryLevel(
    select,
    (level) =>
      !level.larg ||
      (level.op === 'SETOP_UNION' && level.all === true && !level.withClause && !level.sortClause && !isLimited(level)),
  );
}

function takesConditionOn(branch: SelectStmt, positions: readonly number[], schema: Schema): boolean {
  const isDistinctOn = branch.distinctClause?.some((item) => Object.keys(item).length > 0);
  if (branch.valuesLists || isDistinctOn || isLimited(branch) || hasWindows(branch) || hasGroupingSets(branch))
    return false;
  // Without GROUP BY, an aggregate gives its row even when WHERE lets nothing through.
  if (isGrouped(branch, schema) && !branch.groupClause) return false;
  // This part of HAVING may be what keeps the condition from failing, and would come after it.
  if (conjunctsOf(branch.havingClause).some((part) => !hasAggregates(part, schema))) return false;
  const values = positions.map((position) => targetsOf(branch)[position]?.val);
  return (
    !values.includes(undefined) &&
    isMovable(values, schema) &&
    !hasAggregates(values, schema) &&
    !returnsSets(values, schema)
  );
}

/** Moves a condition on a subquery's output into the subquery, and into each branch of a UNION ALL. */
export function sinkConditions(select: SelectStmt, types: Types, schema: Schema, entersUnions: boolean): void {
  for (const [alias, item, range] of subqueriesOf(select)) {
    const inner = asSelect(range.subquery)!;
    if (inner.larg && !(entersUnions && isConcatenation(inner))) continue;
    const branches = branchesOf(inner);
    const names = outputNames(range);
    const sunk = conditionsOn(item, select).filter((condition) => {
      const references = referencesTo(alias, condition);
      if (references.length === 0 || rangesUsed(condition).size > 1 || !isMovable(condition, schema)) return false;
      if (branches.length > 1 && !references.every((reference) => types.of(reference))) return false;
      const positions = references.map((reference) => names.indexOf(asColumn(reference)!.name ?? ''));
      return branches.every(
        (branch) => takesConditionOn(branch, positions, schema) && !copiesTooMuch(references, range, branch),
      );
    });
    for (const branch of branches) {
      const copies = clone(sunk);
      substitute(referencesTo(alias, copies), range, branch);
      branch.whereClause = and([...conjunctsOf(branch.whereClause), ...copies]);
    }
    removeConditions(select, sunk);
  }
}

/** Blanks the columns that a subquery selects and nobody reads, so that they are not fetched. */
export function blankUnusedOutputs(select: SelectStmt, types: Types): void {
  for (const [alias, , range] of subqueriesOf(select)) {
    const inner = asSelect(range.subquery)!;
    const used = new Set(referencesTo(alias, select).map((reference) => asColumn(reference)!.name));
    if (used.has(undefined) || !isConcatenation(inner)) continue;
    const names = outputNames(range);
    for (const branch of branchesOf(inner).filter(({ distinctClause }) => !distinctClause)) {
      targetsOf(branch).forEach((target, i) => {
        const type = asColumn(target.val) && !used.has(names[i]) ? types.of(target.val) : undefined;
        if (type && /^\w+(\[\])?$/.test(type)) target.val = cast(nullValue(), type);
      });
    }
  }
}
