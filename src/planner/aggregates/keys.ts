import type { Node, SelectStmt } from 'libpg-query';
import { distinctValues } from '../../catalog/probes.js';
import type { Column } from '../../catalog/table.js';
import { matchNone, type Query } from '../../elastic/dsl.js';
import type { FieldKey, Group, GroupKey } from '../../elastic/groups/buckets.js';
import { fieldType, type Family } from '../../rows/field-types.js';
import type { Value } from '../../rows/value-encoder.js';
import { asColumn } from '../../sql/nodes.js';
import { referencesTo } from '../expressions.js';
import type { Planning } from '../planning.js';
import type { Scan } from '../scan.js';
import { hiddenColumns } from '../schema.js';
import { climb } from '../shapes/climb.js';
import { gcd } from '../shapes/shape.js';
import { listedValues, spanOf } from '../span.js';
import { elementsOf } from './elements.js';
import { SAFE, toSourceDigits } from './partials.js';
import { straysOf, type Recipe } from './strays.js';

export interface Key extends Recipe {
  /** The documents that the cluster cannot group by it. */
  readonly strays?: Query;
  readonly group: GroupKey;
  /** The value of the documents in no bucket, unless that is NULL. */
  readonly withoutKey?: Value;
  /** A value of the column that lies in the bucket. The query's expressions cannot tell it from the others there. */
  readonly convert: (key: NonNullable<Group['keys'][number]>) => Value;
}

/** The cluster finds a number's bucket by dividing doubles. */
const MAX_BINNED_INTEGER = 2 ** 40;
/** Below this, whole numbers are floats, so no value is rounded over the edge of a bucket. */
const MAX_BINNED_FLOAT = 2 ** 24;

const VALUE_TYPES: Partial<Record<Family, string>> = { integer: 'long', float: 'double' };

/** The widest bucket within which every use of a column is constant. Undefined if each value must be its own group. */
async function grainOf(
  uses: readonly Node[],
  parents: ReadonlyMap<Node, Node>,
  scan: Scan,
  planning: Planning,
): Promise<number | undefined> {
  const grains: number[] = [];
  for (const use of uses) {
    const { grain } = (await climb(use, parents, scan, planning)).shape;
    if (grain === undefined) return undefined;
    grains.push(grain);
  }
  // Floats round as they divide, so only the query's own divisor gives the query's buckets.
  if (scan.columnOf(uses[0])!.type === 'float8') return new Set(grains).size === 1 ? grains[0] : undefined;
  return grains.reduce(gcd);
}

async function estimateBuckets(scan: Scan, column: Column, interval: number | undefined): Promise<number> {
  if (column.type === 'bool') return 2;
  const listed = listedValues(scan, column);
  if (interval === undefined) return Math.min(listed, await scan.table.estimate(distinctValues, column));
  const { min, max } = await spanOf(scan, column);
  return Math.min(listed, Math.max(1, (max - min) / interval + 2));
}

async function bucketing(
  scan: Scan,
  column: Column,
  grain: number | undefined,
): Promise<(Pick<FieldKey, 'kind' | 'interval'> & Pick<Key, 'convert'>) | undefined> {
  const { type } = column.copy!;
  switch (fieldType(type).family) {
    case 'date':
      if (grain !== undefined) return { kind: 'date_histogram', interval: grain, convert: Number };
      return type === 'date' ? { kind: 'terms', convert: Number } : undefined;
    case 'integer':
      if (grain !== undefined && grain > 1 && (await scan.isWithin(column, -MAX_BINNED_INTEGER, MAX_BINNED_INTEGER))) {
        // The first value of the lowest bucket may lie below the type's range.
        const { min } = fieldType(type).range!;
        return { kind: 'histogram', interval: grain, convert: (key) => Math.max(Number(key), Number(min)) };
      }
      return (await scan.isWithin(column, -SAFE, SAFE)) ? { kind: 'terms', convert: Number } : undefined;
    case 'float': {
      // A scaled float's doc value may lie just below the edge that its source is on.
      const floatLimit = type === 'float' && Number.isInteger(grain) ? MAX_BINNED_FLOAT : 0;
      const limit = grain && (type === 'double' ? grain * MAX_BINNED_INTEGER : floatLimit);
      if (limit && (await scan.isWithin(column, -limit, limit))) {
        return { kind: 'histogram', interval: grain, convert: (key) => Number(key) + grain / 2 };
      }
      return { kind: 'terms', convert: (key) => toSourceDigits(column, Number(key)) };
    }
    case 'boolean':
      return { kind: 'terms', convert: Boolean };
    default:
      return { kind: 'terms', convert: String };
  }
}

function indexKey({ table: { table } }: Scan): Key {
  const buckets = table.indices.length;
  return {
    column: { name: '_index', ...hiddenColumns._index },
    group: { kind: 'terms', field: '_index', valueType: 'string', hasGaps: false, buckets },
    convert: String,
  };
}

/** How the cluster groups by a column, given the references to it. Undefined if it cannot. */
export async function keyFor(
  uses: readonly Node[],
  select: SelectStmt,
  parents: ReadonlyMap<Node, Node>,
  scan: Scan,
  planning: Planning,
): Promise<Key | undefined> {
  const search = scan.predicateOf(uses[0])?.query;
  if (search) {
    // A search is never NULL for a document, so the cluster need not run it a second time to find where it is false.
    const group = { kind: 'condition', whenTrue: search, whenFalse: matchNone, buckets: 2 } as const;
    const truth = { name: asColumn(uses[0])!.name!, type: 'bool', isArray: false } as const;
    return { column: truth, group, convert: Boolean, withoutKey: false };
  }
  const column = scan.columnOf(uses[0]);
  if (!column) return asColumn(uses[0])!.name === '_index' ? indexKey(scan) : undefined;
  const { type, isArray } = column;
  const exactCopy = await (isArray ? elementsOf(column, uses, select, scan, planning) : scan.exactDocValuesOf(column));
  const strays = exactCopy ? undefined : await straysOf(scan, column);
  const copy = strays ? column.copy : exactCopy;
  if (!copy) return undefined;
  const found = await bucketing(scan, column, isArray ? undefined : await grainOf(uses, parents, scan, planning));
  if (!found) return undefined;
  const { kind, interval, convert } = found;
  const { family } = fieldType(copy.type);
  const hasGaps = await scan.mayHaveGaps(column);
  const buckets = (await estimateBuckets(scan, column, interval)) + Number(hasGaps);
  return {
    column: { name: asColumn(uses[0])!.name!, type, isArray },
    group: {
      kind,
      interval,
      field: copy.name,
      valueType: VALUE_TYPES[family] ?? family,
      hasGaps,
      buckets,
      isMultiValued: isArray,
    },
    convert,
    input: isArray ? undefined : column,
    strays,
  };
}

export function usesByColumn(scan: Scan, tree: unknown): Map<string | undefined, Node[]> {
  const uses = new Map<string | undefined, Node[]>();
  for (const reference of referencesTo(scan.range, tree)) {
    const { name } = asColumn(reference)!;
    uses.set(name, [...(uses.get(name) ?? []), reference]);
  }
  return uses;
}

export function countGroups(keys: readonly Key[]): number {
  return keys.reduce((product, { group }) => product * group.buckets, 1);
}
