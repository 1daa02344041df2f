import type { Catalog, SourceTable } from '../catalog/catalog.js';
import type { ExternalTable } from '../catalog/external.js';
import type { Listing } from '../catalog/listing.js';
import { StalePlanError } from '../catalog/reliance.js';
import type { Table, TableIdentity } from '../catalog/table.js';
import { OUTLINE, type EngineJob, type TableDefinition } from '../engine/contract.js';
import { SqlState } from '../sql/error.js';
import { keyOf, type QualifiedName } from '../sql/names.js';
import type { StatementContext } from '../sql/result.js';
import type { References } from './references.js';

/** Names a table as it was when a statement was bound. */
export interface TableVersion extends QualifiedName {
  readonly version: string;
}

/** By key, the tables of which more than the name can affect a statement's result. */
export type TablesSeen = ReadonlyMap<string, 'comment' | 'details'>;

/** With fewer, it is cheaper to give an engine all columns once than to find out which a statement sees. */
const MANY_TABLES = 200;
/** For more tables, one request for all mappings beats a request for each. */
const MAX_READ_SINGLY = 100;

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

function listedDefinition({ table, rowEstimate }: { table: TableDefinition; rowEstimate?: number }): TableDefinition {
  return { ...definitionOf(table), rowEstimate };
}

/** Has the tables whose details are seen in full, and the others as outlines, unless those would save little. */
async function outline(listing: Listing, seen: TablesSeen, typeNames: ReadonlySet<string>): Promise<TableDefinition[]> {
  const comments = [...seen.values()].filter((sight) => sight === 'comment').length;
  const commented = comments > MAX_READ_SINGLY ? await listing.commented() : undefined;
  const outlines: TableDefinition[] = [];
  const detailed: TableIdentity[] = [];
  for (const table of listing.names) {
    const { schema, name, index } = table;
    const sight = typeNames.has(name) ? 'details' : seen.get(keyOf(table));
    // A name that was cut is whole in the comment.
    if (sight === 'details' || (sight && (name !== index || (commented?.has(index) ?? true)))) detailed.push(table);
    else outlines.push({ schema, name, version: OUTLINE, comment: sight && '', columns: [] });
  }
  if (detailed.length > MAX_READ_SINGLY) return (await listing.all(true)).map(listedDefinition);
  const listed = await Promise.all(detailed.map((table) => listing.one(table)));
  return [...outlines, ...listed.flat().map(listedDefinition)];
}

/** What an engine must know of the tables and views to bind or run a statement. */
export async function jobFor(
  catalog: Catalog,
  sources: readonly SourceTable[],
  views: readonly TableDefinition[],
  { needsCatalog, needsDetails, typeNames }: References,
  context: StatementContext,
  findSeen?: (outlined: EngineJob) => Promise<TablesSeen | undefined>,
): Promise<EngineJob> {
  const own = sources.map((source) => definitionOf(tableOf(source)));
  if (!needsCatalog) return { context, tables: [...own, ...views] };
  const warn = (message: string): void => context.notify({ severity: 'WARNING', code: SqlState.warning, message });
  const [listing, others] = await Promise.all([catalog.listIndices(), catalog.listOthers(warn)]);
  const jobWith = (indices: readonly TableDefinition[]): EngineJob => {
    const tables = new Map([...others.map(listedDefinition), ...indices].map((table) => [keyOf(table), table]));
    for (const table of own) tables.set(keyOf(table), { ...table, rowEstimate: tables.get(keyOf(table))?.rowEstimate });
    return { context, tables: [...tables.values(), ...views], isWholeCatalog: true };
  };
  if (listing && listing.names.length >= MANY_TABLES) {
    const outlined = jobWith(await outline(listing, new Map(), typeNames));
    const seen = needsDetails ? await findSeen?.(outlined) : new Map();
    if (seen) return seen.size === 0 ? outlined : jobWith(await outline(listing, seen, typeNames));
  }
  return jobWith((await listing?.all(needsDetails))?.map(listedDefinition) ?? []);
}

/** Settles the types of the columns that a statement may use. */
export async function settleTypes(source: SourceTable | undefined, references: References): Promise<void> {
  if (source?.kind !== 'index') return;
  const used = source.live.table.columns.filter(
    ({ name }) => references.wantsAllColumns || references.columns.has(name),
  );
  await source.live.settleTypes(new Set(used.map(({ path }) => path)), false);
}
