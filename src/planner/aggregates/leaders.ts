import type { Node, SelectStmt } from 'libpg-query';
import { countShards, type Column } from '../../catalog/table.js';
import { anyOf, exists, matchNone, not } from '../../elastic/dsl.js';
import { readLeadingTerms } from '../../elastic/groups/leading-terms.js';
import { asCall } from '../../sql/nodes.js';
import { hasWindows, outputClauses, returnsSets } from '../expressions.js';
import { terms } from '../filters/match.js';
import { sortsAsIndexed } from '../filters/strings.js';
import { directionOf, windowOf } from '../row-window.js';
import type { Planning } from '../planning.js';
import { readsOnly } from '../ranges.js';
import type { Scan } from '../scan.js';
import { INTEGER_TYPES } from '../types.js';
import type { Key } from './keys.js';
import { SAFE } from './partials.js';

/**
 * `GROUP BY key ORDER BY count(*) DESC LIMIT n` needs only the leading groups. The cluster names candidates, with a bound
 * on its error; if that proves that no other group can be among the first n, the scan is filtered to the candidates.
 */

/** May add a filter that leaves fewer groups of a sole key, and says how many. */
export type Narrowing = (key: Key) => Promise<Key>;

const MAX_LEADERS = 1000;
const unchanged: Narrowing = (key) => Promise.resolve(key);

/** The column to sum, or 'rows'; undefined if the cluster cannot rank by this. */
function rankedBy(node: Node, scan: Scan, { types }: Planning): Column | 'rows' | undefined {
  const { name, args = [], call } = asCall(node) ?? {};
  if (!call || call.agg_distinct || call.agg_filter || call.over) return undefined;
  if (name === 'count') return call.agg_star || ('A_Const' in args[0]! && !args[0].A_Const.isnull) ? 'rows' : undefined;
  const column = name === 'sum' ? scan.columnOf(types.withoutLosslessCasts(args[0]!)) : undefined;
  return column && INTEGER_TYPES.includes(column.type) ? column : undefined;
}

/** Must see the SELECT before its aggregates are rewritten. */
export function narrowingToLeaders(scan: Scan, select: SelectStmt, planning: Planning): Narrowing {
  const { context, types } = planning;
  const { groupClause, sortClause: [first] = [] } = select;
  const isPlain = !select.whereClause && !select.havingClause && !select.distinctClause && !hasWindows(select);
  if (!isPlain || !readsOnly(select, scan.node) || groupClause?.length !== 1) return unchanged;
  const sort = first && 'SortBy' in first && !returnsSets(outputClauses(select), context) ? first.SortBy : undefined;
  const measure = sort && directionOf(sort).isDescending ? rankedBy(sort.node!, scan, planning) : undefined;
  const column = scan.columnOf(types.withoutLosslessCasts(groupClause[0]!));
  if (!measure || !column?.copy?.isSearchable || !(column.type === 'varchar' || INTEGER_TYPES.includes(column.type)))
    return unchanged;

  const canRank = async (): Promise<boolean> => {
    // Terms that differ by a NUL would be one group in SQL.
    if (column.type === 'varchar' && !(await sortsAsIndexed(scan, column, context))) return false;
    if (measure === 'rows') return true;
    if (!(await scan.docValuesOf(measure)) || !(await scan.isWithin(measure, -1, SAFE / (2 * scan.table.documents))))
      return false;
    // A sum of no values is NULL, which may sort first.
    return !directionOf(sort!).nullsFirst || !(await scan.mayHaveGaps(measure));
  };
  return async (key: Key) => {
    const { offset = 0, limit = Infinity } = (await windowOf(select, context)) ?? {};
    const wanted = offset + limit;
    if (key.group.kind !== 'terms' || wanted < 1 || wanted > MAX_LEADERS) return key;
    if (!(await canRank()) || !(await scan.table.assumeUnchanged())) return key;
    const { field, hasGaps } = key.group;
    const shards = countShards(scan.table.table);
    const sum = measure === 'rows' ? undefined : { sum: { field: measure.copy!.name } };
    const size = Math.min(9000, 200 + 10 * wanted * (sum ? shards : 1));
    const { terms: leading, error } = await readLeadingTerms(scan.target, {
      query: scan.query,
      field,
      sum,
      size,
      shards,
    });
    const threshold = leading[wanted - 1]?.measure ?? 0;
    if (threshold <= error) return key;
    const candidates = leading.filter((term) => term.measure + error >= threshold).map((term) => term.key);
    scan.filters.push(anyOf([terms(scan, field, candidates), hasGaps ? not(exists(field)) : matchNone]));
    scan.notes.push(() => `Only the ${candidates.length} groups that can be among the first ${wanted} are read`);
    return { ...key, group: { ...key.group, buckets: candidates.length + 1 } };
  };
}
