import type { Catalog, SourceTable } from '../catalog/catalog.js';
import type { ExternalTable } from '../catalog/external.js';
import { StalePlanError } from '../catalog/reliance.js';
import type { Table } from '../catalog/table.js';
import { OUTLINE, type EngineJob, type TableDefinition } from '../engine/contract.js';
import { SqlState } from '../sql/error.js';
import { keyOf, type QualifiedName } from '../sql/names.js';
import type { StatementContext } from '../sql/result.js';
import type { References } from './references.js';

/** Names a table as it was when a statement was bound. */
export interface TableVersion extends QualifiedName {
  readonly version: string;
}

export function tableOf(source: SourceTable): Table | ExternalTable {
  return source.kind === 'index' ? source.live.table : source.table;
}

export function versionOf(source: SourceTable): TableVersion {
  const { schema, name, version } = tableOf(source);
  return { schema, name, version };
}

function peekUnchanged(catalog: Catalog, known: TableVersion): SourceTable | undefined {
  const source = catalog.peek(known);
  return source && tableOf(source).version === known.version ? source : undefined;
}

export function areUnchanged(catalog: Catalog, tables: readonly TableVersion[]): boolean {
  return tables.every((known) => peekUnchanged(catalog, known));
}

export function requireUnchanged(catalog: Catalog, tables: readonly TableVersion[]): SourceTable[] {
  return tables.map((known) => {
    const source = peekUnchanged(catalog, known);
    if (!source) throw new StalePlanError(known.name, 'its columns changed');
    return source;
  });
}

function definitionOf({ schema, name, version, comment, columns }: TableDefinition): TableDefinition {
  return { schema, name, version, comment, columns };
}

/** What an engine must know of the tables and views to bind or run a statement. */
export async function jobFor(
  catalog: Catalog,
  sources: readonly SourceTable[],
  views: readonly TableDefinition[],
  { needsCatalog, needsDetails, typeNames }: References,
  context: StatementContext,
): Promise<EngineJob> {
  const own = sources.map((source) => definitionOf(tableOf(source)));
  if (!needsCatalog) return { context, tables: [...own, ...views] };
  const tables = new Map<string, TableDefinition>();
  const warn = (message: string): void => context.notify({ severity: 'WARNING', code: SqlState.warning, message });
  const names = needsDetails ? undefined : await catalog.namesOfMany();
  const outlined = names?.some(({ name }) => typeNames.has(name)) ? undefined : names;
  for (const name of outlined ?? []) tables.set(keyOf(name), { ...name, version: OUTLINE, columns: [] });
  for (const { table, rowEstimate } of await catalog.list(warn, !outlined))
    tables.set(keyOf(table), { ...definitionOf(table), rowEstimate });
  for (const table of own) tables.set(keyOf(table), { ...table, rowEstimate: tables.get(keyOf(table))?.rowEstimate });
  return { context, tables: [...tables.values(), ...views], isWholeCatalog: true };
}

/** Settles the types of the columns that a statement may use. */
export async function settleTypes(source: SourceTable | undefined, references: References): Promise<void> {
  if (source?.kind !== 'index') return;
  const used = source.live.table.columns.filter(
    ({ name }) => references.wantsAllColumns || references.columns.has(name),
  );
  await source.live.settleTypes(new Set(used.map(({ path }) => path)), false);
}
