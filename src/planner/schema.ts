import type { Node, RangeVar } from 'libpg-query';
import type { ExternalTable } from '../catalog/external.js';
import type { Column, Table } from '../catalog/table.js';
import { namesOf } from '../sql/nodes.js';
import { sqlTypes, type ColumnType, type SqlType } from '../sql/types.js';

/** What the planner knows without asking anyone. */
export interface Schema {
  /** The table that a bound reference means, unless it is a CTE or one of PostgreSQL's own. */
  tableOf(reference: RangeVar): Table | undefined;
  externalOf(reference: RangeVar): ExternalTable | undefined;
  traitsOf(functionName: string): { volatility: string; isAggregate: boolean; returnsSet: boolean } | undefined;
}

/** Columns that can be named but are not part of `*`. */
export const hiddenColumns = {
  _id: { type: 'varchar', isArray: false },
  _index: { type: 'varchar', isArray: false },
  _score: { type: 'float8', isArray: false },
  _source: { type: 'jsonb', isArray: false },
} as const satisfies Record<string, ColumnType>;

export type HiddenColumn = keyof typeof hiddenColumns;

export function isHiddenColumn(name: string): name is HiddenColumn {
  return Object.hasOwn(hiddenColumns, name);
}

export function typeName({ type, isArray }: ColumnType): string {
  return isArray ? `${type}[]` : type;
}

/** The column type whose binary form is this type's. */
export function columnTypeOf(name: string | undefined): ColumnType | undefined {
  const element = name?.replace('[]', '').replace(/^text$/, 'varchar') ?? '';
  return Object.hasOwn(sqlTypes, element) ? { type: element as SqlType, isArray: name!.endsWith('[]') } : undefined;
}

export function asTable(node: Node, schema: Schema): Table | undefined {
  return 'RangeVar' in node ? schema.tableOf(node.RangeVar) : undefined;
}

/** A table's columns under the names that one reference gives them. */
export function columnsAs(reference: RangeVar, table: Table): ReadonlyMap<string, Column> {
  return reference.alias?.colnames ? renamed(reference, table.columns) : table.columnsByName;
}

export function renamed<Named extends { readonly name: string }>(
  { alias }: RangeVar,
  columns: readonly Named[],
): Map<string, Named> {
  const names = namesOf(alias?.colnames);
  return new Map(columns.map((column, i) => [names[i] ?? column.name, column]));
}
