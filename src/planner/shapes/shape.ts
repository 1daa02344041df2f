import type { Column } from '../../catalog/table.js';
import type { Planning } from '../planning.js';
import type { Scan } from '../scan.js';

/**
 * How an expression varies with the one column that it uses. Lengths are in the column's own unit, which for dates is
 * the millisecond.
 */
export interface Shape {
  readonly type: string | undefined;
  /** It never falls as the column grows, but for what `followsClockChanges` says. */
  readonly isMonotone: boolean;
  /** It may step back by some hours when a zone's clocks do. */
  readonly followsClockChanges: boolean;
  /** It is constant within each bucket of this width. */
  readonly grain?: number;
  /** It takes another value in each bucket of this width. */
  readonly width?: number;
  /** It is `(column + offset) / unit`, rounded down if it has a grain, and perhaps modulo `period`. */
  readonly line?: Line;
}

export interface Line {
  readonly unit: number;
  /** The offset is a multiple of this, and changes only at multiples of it. Zero means no offset. */
  readonly shift: number;
  readonly period?: number;
}

/** The column whose expressions are being described. */
export interface Subject {
  readonly scan: Scan;
  readonly column: Column;
  readonly planning: Planning;
}

export function gcd(a: number, b: number): number {
  return b === 0 ? Math.abs(a) : gcd(b, a % b);
}

/** Products such as 1000 × 0.2 are whole in SQL's decimals, and nearly so in ours. */
export function tidy(value: number): number {
  return Number(value.toPrecision(15));
}

export function shifted(shape: Shape, by: number): Shape {
  return { ...shape, line: shape.line && { ...shape.line, shift: gcd(shape.line.shift, by) } };
}
