import type { Node } from 'libpg-query';
import { inIndices, type Column } from '../../catalog/table.js';
import { optional } from '../../elastic/error.js';
import { summarize } from '../../elastic/search.js';
import { some } from '../../sql/tree.js';
import { referencesTo } from '../expressions.js';
import type { Scan } from '../scan.js';
import { either, every, exact, loosely, unsupported, type Match } from './match.js';

/** Each takes proofs and clauses of its own. */
const MAX_VARIANTS = 8;

async function matchEach(scan: Scan, column: Column, translate: (scan: Scan) => Promise<Match>): Promise<Match> {
  const { name, variants } = column;
  const matches = await Promise.all(variants.map((variant) => translate(scan.withVariant(variant))));
  const isSame = new Set(matches.map(({ query, isExact }) => JSON.stringify([query, isExact]))).size === 1;
  const inGroup = (match: Match, i: number): Match =>
    every([exact(inIndices(scan.table.table, variants[i]!.group!.indices)), match]);
  const match = isSame ? matches[0]! : either(matches.map(inGroup));
  // An index may refuse a clause that is meant for the others, as when its own type cannot hold the constant.
  if (!isSame) await summarize(scan.target, match.query, { terminate_after: 1 });
  // Without doc values, only a read of the rows would notice an array.
  return variants.every(({ copy }) => copy?.hasDocValues)
    ? match
    : loosely(match, `its indices index "${name}" in different ways`);
}

/**
 * Translates a condition for each group of indices that index its column alike. Undefined if there is but one. An index
 * that joins the table later has the statement planned again.
 */
export function matchVariants(
  scan: Scan,
  condition: Node,
  translate: (scan: Scan) => Promise<Match>,
): Promise<Match> | undefined {
  const columns = referencesTo(scan.range, condition).map((reference) => scan.columnOf(reference));
  const [column, other] = new Set(columns.filter((found) => found?.variants.length));
  // Their variants would multiply. A condition on several columns comes here again in parts, if it has any.
  if (!column || other || column.variants.length > MAX_VARIANTS) return undefined;
  if (some(condition, (node) => scan.predicateOf(node) !== undefined)) return undefined;
  return optional(matchEach(scan, column, translate)).then(
    (match) => match ?? unsupported(`some of its indices refuse the query on "${column.name}"`),
  );
}
