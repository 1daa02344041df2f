import type { SelectStmt } from 'libpg-query';
import type { PlanContext } from './context.js';
import type { ExternalScan } from './external-scan.js';
import type { HeldSource } from './plan.js';
import { rangesIn } from './ranges.js';
import type { Scan } from './scan.js';
import type { Types } from './types.js';

/** The state that the rules share while they rewrite one statement. */
export interface Planning {
  readonly context: PlanContext;
  readonly types: Types;
  /** By alias. */
  readonly scans: Map<string, Scan>;
  readonly externals: ReadonlyMap<string, ExternalScan>;
  readonly held: Map<string, HeldSource>;
  readonly isPushable: boolean;
}

/** The scans in a SELECT's own FROM clause. */
export function scansOf(select: SelectStmt, { scans }: Planning): Scan[] {
  return [...rangesIn(select.fromClause).keys()].flatMap((range) => scans.get(range) ?? []);
}
