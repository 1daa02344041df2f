import type { IndexedCopy } from '../../catalog/indexed-copy.js';
import type { Column } from '../../catalog/table.js';
import { allOf, anyOf, exists, matchNone, type Query } from '../../elastic/dsl.js';
import { fieldType } from '../../rows/field-types.js';
import { docValueRounding, shortestFloat32 } from '../../rows/numbers.js';
import { MAX_SCALED, type Scan } from '../scan.js';
import { exact, inexact, terms, unsupported, type Match } from './match.js';
import { RANGE_KEYS, type Order } from './whole-numbers.js';

const MAX_ROUNDED_VALUES = 100;
const ROUNDED = 'the index holds rounded copies of its values';

/** Beyond this a bound would be refused, or overflow a scaled_float's long. */
function reach({ type, scalingFactor }: IndexedCopy): number {
  return scalingFactor ? MAX_SCALED / scalingFactor : fieldType(type).overflow! * 0.99;
}

/** More than indexing can move a value. */
function slack({ type, scalingFactor }: IndexedCopy, value: number): number {
  if (scalingFactor) return 2 / scalingFactor + Math.abs(value) * 2 ** -40;
  return type === 'half_float' ? Math.abs(value) * 2 ** -8 + 2 ** -22 : Math.abs(value) * 2 ** -21 + 2 ** -140;
}

function exactRange({ name }: IndexedCopy, order: Order, value: number): Query {
  // The index tells -0 from 0.
  const bound = value === 0 ? (order === '>=' || order === '<' ? '-0.0' : '0.0') : value;
  return { range: { [name]: { [RANGE_KEYS[order]]: bound } } };
}

function roundedRange(copy: IndexedCopy, order: Order, value: number): Query {
  const isLower = order === '>' || order === '>=';
  const bound = value + (isLower ? -1 : 1) * slack(copy, value);
  return Math.abs(bound) < reach(copy)
    ? { range: { [copy.name]: { [isLower ? 'gte' : 'lte']: bound } } }
    : exists(copy.name);
}

/** The bound is a quarter step beyond the last value that passes, as some clusters round it inward and some to the nearest. */
function scaledRange({ name }: IndexedCopy, scalingFactor: number, order: Order, value: number): Query {
  const nearest = Math.round(value * scalingFactor);
  const isLower = order === '>' || order === '>=';
  const inward = takesNearest(order, nearest / scalingFactor, value) ? -0.25 : 0.75;
  const bound = (nearest + (isLower ? inward : -inward)) / scalingFactor;
  return { range: { [name]: { [isLower ? 'gte' : 'lte']: bound } } };
}

/** Of all values that the index can hold, only the nearest can lie on either side of a constant. */
function takesNearest(order: Order, nearest: number, value: number): boolean {
  return nearest === value ? order.endsWith('=') : order.startsWith('>') === nearest > value;
}

export async function floatOrder(scan: Scan, column: Column, order: Order, value: number): Promise<Match> {
  const copy = column.copy!;
  const isLower = order === '>' || order === '>=';
  // Indexed values are finite, and SQL puts NaN above them all.
  if (!Number.isFinite(value)) return exact(isLower === (value === -Infinity) ? exists(copy.name) : matchNone);
  if (Math.abs(value) >= reach(copy) || !(await scan.keepsDigits(column)))
    return inexact(roundedRange(copy, order, value), ROUNDED);
  if (copy.type === 'double') return exact(exactRange(copy, order, value));
  if (copy.scalingFactor) return exact(scaledRange(copy, copy.scalingFactor, order, value));
  const isInclusive = takesNearest(order, shortestFloat32(value), value);
  return exact(exactRange(copy, `${isLower ? '>' : '<'}${isInclusive ? '=' : ''}`, Math.fround(value)));
}

export async function floatAmong(scan: Scan, column: Column, all: readonly number[]): Promise<Match> {
  const copy = column.copy!;
  const values = all.filter(Number.isFinite);
  if (await scan.keepsDigits(column)) {
    const round = docValueRounding(copy);
    const possible = values.filter((value) => !round || round(value) === value);
    return exact(
      terms(
        scan,
        copy.name,
        possible.flatMap((value) => (value === 0 ? ['0.0', '-0.0'] : [String(value)])),
      ),
    );
  }
  if (values.length > MAX_ROUNDED_VALUES) return unsupported(ROUNDED);
  return inexact(
    anyOf(values.map((value) => allOf([roundedRange(copy, '>=', value), roundedRange(copy, '<=', value)]))),
    ROUNDED,
  );
}
