import type { Node, SelectStmt } from 'libpg-query';
import { isFaithful, type IndexedCopy } from '../../catalog/indexed-copy.js';
import type { Column } from '../../catalog/table.js';
import { fieldType } from '../../rows/field-types.js';
import type { FieldAudit } from '../../rows/hit-values.js';
import { asCall, asColumn } from '../../sql/nodes.js';
import { walkLevel } from '../../sql/tree.js';
import { outputClauses } from '../expressions.js';
import { asUnnest, joinsIn, rangesIn, solidItems, unnestedBy } from '../ranges.js';
import type { Planning } from '../planning.js';
import type { Scan } from '../scan.js';
import { distinctKeys } from '../sorts.js';

/**
 * The cluster puts a document in the group of each of its values. For a query that only unnests the array, such a group
 * is as good as its rows, with an array of that one value.
 */

function isUnnestedInFrom([reference, ...others]: readonly Node[], { fromClause = [] }: SelectStmt): boolean {
  const item = [...rangesIn(fromClause).values()].find((range) => unnestedBy(range) === reference);
  if (!item || others.length > 0) return false;
  // Any other outer join would give a row of NULLs for each value that fails its condition, not one for them all.
  const keepsEmptyArrays = joinsIn(fromClause).some(
    ({ jointype, larg, rarg, quals }) =>
      jointype === 'JOIN_LEFT' &&
      rangesIn(larg).has(asColumn(reference)!.range) &&
      rarg === item &&
      quals &&
      'A_Const' in quals &&
      quals.A_Const.boolval?.boolval,
  );
  return keepsEmptyArrays || fromClause.flatMap(solidItems).includes(item);
}

/** Sets in a select list advance together, so there must be no other. */
function isUnnestedInOutput(uses: readonly Node[], select: SelectStmt, { context }: Planning): boolean {
  // DISTINCT ON keeps an array's first element.
  if (distinctKeys(select).length > 0) return false;
  const unnested: (Node | undefined)[] = [];
  walkLevel(outputClauses(select), (node) => {
    const name = asCall(node)?.name;
    if (name !== undefined && context.traitsOf(name)?.returnsSet !== false) unnested.push(asUnnest(node));
  });
  return unnested.length === uses.length && uses.every((use) => unnested.includes(use));
}

/** The copy whose groups stand for an array's elements, if the SELECT uses nothing else of the array. */
export async function elementsOf(
  column: Column,
  uses: readonly Node[],
  select: SelectStmt,
  scan: Scan,
  planning: Planning,
): Promise<IndexedCopy | undefined> {
  const { copy } = column;
  if (!copy?.hasDocValues || !isFaithful(copy) || fieldType(copy.type).family === 'float') return undefined;
  if (!isUnnestedInFrom(uses, select) && !isUnnestedInOutput(uses, select, planning)) return undefined;
  const isIndexedOnceEach = (audit: FieldAudit): boolean =>
    !audit.hasRepeats && audit.longestAmongSeveral <= (copy.ignoreAbove ?? Infinity);
  const isExact =
    (await scan.isCovered(column)) &&
    (await scan.sourcesPass(column, isIndexedOnceEach)) &&
    (await scan.hasAllKeywords(column));
  return isExact ? copy : undefined;
}
