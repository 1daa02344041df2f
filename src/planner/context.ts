import type { RangeVar } from 'libpg-query';
import type { Reliance } from '../catalog/reliance.js';
import type { Table } from '../catalog/table.js';
import type { ZoneOffsets } from '../rows/contract.js';
import type { Parameter } from '../sql/result.js';
import type { ColumnType } from '../sql/types.js';
import type { Plan } from './plan.js';
import type { Schema } from './schema.js';

/** The years in which we know the offsets of time zones, in milliseconds since 1970. */
export const ZONE_ERA = { from: Date.UTC(1970, 0), to: Date.UTC(2070, 0) };

/** All that the planner may ask while it plans one run of a statement. */
export interface PlanContext extends Schema {
  /** Aborted when the statement ends. */
  readonly signal: AbortSignal;
  readonly parameters: readonly Parameter[];
  readonly isApproximate: boolean;
  /** False where the cluster refuses wildcard and regexp queries, or scripts. */
  readonly allowsPatterns: boolean;
  readonly allowsScripts: boolean;
  relianceOn(table: Table): Reliance;
  /** The engine's table for the source in this place. */
  scanTable(slot: number, columns: readonly ColumnType[]): RangeVar;
  /** Has PostgreSQL evaluate an expression of type text. Undefined if that raises an error. */
  evaluate(sql: string): Promise<string | null | undefined>;
  /** Within ZONE_ERA; of the session's zone unless one is named. Absent for UTC itself. */
  zoneOffsets(name?: string): Promise<ZoneOffsets | undefined>;
  /** Runs a plan to its end, and returns its rows as tuples of binary COPY. */
  run(plan: Plan): Promise<Buffer>;
  /** How many rows the sources of a plan have delivered. */
  rowsRead(plan: Plan): number;
}
