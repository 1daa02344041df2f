import type { SortBy } from 'libpg-query';
import type { Column } from '../catalog/table.js';
import { allOf, anyOf, exists, matchNone, not, type Query } from '../elastic/dsl.js';
import { count } from '../elastic/search.js';
import { fieldType } from '../rows/field-types.js';
import { between } from './filters/whole-numbers.js';
import type { Planning } from './planning.js';
import { directionOf, type RowWindow } from './row-window.js';
import type { Scan } from './scan.js';
import { listedValues, shareBeside, spanOf } from './span.js';

/** Rules that turn a place in the order of rows into a range of the first sort key. Rounding keeps order, so any number will do. */

const MAX_BISECTIONS = 24;
/** The share of the key's span, and the multiple of the wanted rows, that a head start tries. */
const HEAD_SHARE = 0.01;
const HEAD_FACTOR = 50;

interface Axis {
  /** The key's value at the start and at the end of the order. */
  readonly first: number;
  readonly last: number;
  /** The rows that sort before this value. No rows with equal keys lie on both sides. */
  before(value: number): Query;
}

async function axisOf(scan: Scan, column: Column | undefined, key: SortBy): Promise<Axis | undefined> {
  const family = column?.copy?.isSearchable ? fieldType(column.copy.type).family : undefined;
  const copy =
    family === 'integer' || family === 'date' || family === 'float' ? await scan.docValuesOf(column!) : undefined;
  const { min = NaN, max = NaN } = copy ? await spanOf(scan, column!) : {};
  if (!copy || !(max > min) || !Number.isFinite(max - min)) return undefined;
  const { isDescending, nullsFirst } = directionOf(key);
  const nulls = nullsFirst && (await scan.mayHaveGaps(column!)) ? not(exists(copy.name)) : matchNone;
  const side = (value: number): Query => {
    // A bound that rounds to 0 would part it from -0, which is equal.
    const bound = Math.abs(value) < (copy.type === 'half_float' ? 1e-7 : 1e-44) ? '-0.0' : value;
    if (family === 'float') return { range: { [copy.name]: { [isDescending ? 'gte' : 'lt']: bound } } };
    const edge = BigInt(Math.ceil(value)) * (copy.type === 'date_nanos' ? 1000n : 1n);
    return isDescending ? between(copy, edge, undefined) : between(copy, undefined, edge - 1n);
  };
  return {
    first: isDescending ? max : min,
    last: isDescending ? min : max,
    before: (value) => anyOf([side(value), nulls]),
  };
}

/**
 * A sort visits every match, and logs are stored in the worst order for "latest first". The first rows probably lie in a
 * small range, which is tried first.
 */
export async function headStartOf(scan: Scan, column: Column, key: SortBy, rows: number): Promise<Query | undefined> {
  const share = Math.max(HEAD_SHARE, (rows * HEAD_FACTOR) / (scan.table.documents * shareBeside(scan, column)));
  const isWorthIt = scan.isLarge && listedValues(scan, column) === Infinity;
  const axis = isWorthIt && share < 0.5 ? await axisOf(scan, column, key) : undefined;
  return axis?.before(axis.first + (axis.last - axis.first) * share);
}

interface Cut {
  readonly query: Query;
  /** How many rows sort before it. */
  readonly rank: number;
}

/** The nearest cut found on one side of a rank. Counting a range costs the cluster little. */
async function cutNear(
  scan: Scan,
  axis: Axis,
  rank: number,
  tolerance: number,
  side: 'before' | 'after',
): Promise<Cut | undefined> {
  let [near, far] = [axis.first, axis.last];
  let best: Cut | undefined;
  for (let step = 0; step < MAX_BISECTIONS && !(best && Math.abs(best.rank - rank) <= tolerance); step++) {
    const middle = near + (far - near) / 2;
    const query = axis.before(middle);
    const cut = { query, rank: await count(scan.target, allOf([scan.query, query])) };
    if (cut.rank > rank) far = middle;
    else near = middle;
    if (cut.rank > rank === (side === 'after')) best = cut;
  }
  return best;
}

/**
 * For a deep OFFSET, or an order that the cluster cannot give exactly: filters the scan to a range that holds the wanted
 * rows, for PostgreSQL to sort. Returns how many rows before them were cut off.
 */
export async function narrowToRanks(
  scan: Scan,
  key: SortBy,
  { offset, limit }: RowWindow,
  { types }: Planning,
): Promise<number> {
  const tolerance = Math.ceil(scan.table.live.pageSize() / 4);
  const axis =
    !key.useOp && scan.table.documents > 8 * tolerance
      ? await axisOf(scan, scan.columnOf(types.withoutLosslessCasts(key.node!)), key)
      : undefined;
  if (!axis || (await scan.rows()) <= 8 * tolerance || !(await scan.table.assumeUnchanged())) return 0;
  const [start, end] = await Promise.all([
    offset > tolerance ? cutNear(scan, axis, offset, tolerance, 'before') : undefined,
    cutNear(scan, axis, offset + limit - 1, tolerance, 'after'),
  ]);
  if (start) scan.filters.push(not(start.query));
  if (end) scan.filters.push(end.query);
  return start?.rank ?? 0;
}
