import type { Node, SelectStmt } from 'libpg-query';
import { asCall, asColumn, call, coalesce, integer, cast } from '../../sql/nodes.js';
import { numberOf } from '../constants.js';
import { referencesTo } from '../expressions.js';
import type { Planning } from '../planning.js';
import { readsOnly } from '../ranges.js';
import type { Scan } from '../scan.js';
import { climb, parentsIn } from '../shapes/climb.js';
import { isNumberType } from '../types.js';
import type { Key } from './keys.js';
import type { Partials } from './partials.js';

/** With `elastigres.approximate`, the cluster's own estimates for the aggregates that have no partial results. */

/** Estimates do not combine, so each of the query's groups must be exactly one of the cluster's. */
export async function hasOneBucketEach(
  scan: Scan,
  select: SelectStmt,
  keys: readonly Key[],
  planning: Planning,
): Promise<boolean> {
  if (!readsOnly(select, scan.node)) return false;
  const distinguished = await Promise.all(
    (select.groupClause ?? []).map(async (expression) => {
      const [reference, ...others] = referencesTo(scan.range, expression);
      const key = keys.find(({ column }) => column.name === asColumn(reference)?.name);
      if (!key || key.group.kind === 'condition' || others.length > 0) return undefined;
      if (planning.types.withoutLosslessCasts(expression) === reference) return key;
      const { top, shape } = await climb(reference!, parentsIn(expression), scan, planning);
      return top === expression && shape.width !== undefined && shape.width === key.group.interval ? key : undefined;
    }),
  );
  return keys.every((key) => distinguished.includes(key));
}

export async function estimateOf(
  aggregate: Node,
  scan: Scan,
  partials: Partials,
  planning: Planning,
): Promise<Node | undefined> {
  const { name, args = [], call: original } = asCall(aggregate) ?? {};
  if (!original || original.agg_filter) return undefined;
  const [order] = original.agg_order ?? [];
  const sort = order && 'SortBy' in order ? order.SortBy : undefined;
  const isPercentile = name === 'percentile_cont' && sort !== undefined && sort.sortby_dir === 'SORTBY_DEFAULT';
  if (!isPercentile && !(name === 'count' && original.agg_distinct)) return undefined;
  const value = isPercentile ? sort.node! : args[0]!;
  const bare = planning.types.withoutLosslessCasts(value);
  const column = scan.columnOf(isPercentile && 'TypeCast' in bare ? bare.TypeCast.arg : bare);
  const field = column && (await scan.docValuesOf(column))?.name;
  if (!column || !field) return undefined;
  if (!isPercentile) {
    const distinct = partials.estimate(`distinct(${column.name})`, 'int8', { cardinality: { field } });
    return cast(coalesce(call('max', [distinct]), integer(0)), 'int8');
  }
  const isScalar = planning.types.of(args[0]) === 'float8' && isNumberType(column.type);
  const fraction = isScalar ? await numberOf(args[0], planning.context) : undefined;
  if (fraction === undefined || fraction < 0 || fraction > 1) return undefined;
  const metric = { percentiles: { field, percents: [fraction * 100], keyed: false } };
  return call('max', [partials.estimate(`percentile(${column.name})`, 'float8', metric)]);
}
