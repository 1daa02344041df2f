import { digest } from '../bytes/digest.js';
import type { ColumnType } from '../sql/types.js';

/** One name for each slot and list of types, so that statements of the same shape share a table. Needs no quotes. */
export function scanTableName(slot: number, columns: readonly ColumnType[]): string {
  const shape = columns.map(({ type, isArray }) => (isArray ? `${type}[]` : type)).join();
  return `scan_${slot}_${digest(shape).slice(0, 16)}`;
}
