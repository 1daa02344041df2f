import type { Catalog } from '../catalog/catalog.js';
import type { LiveTable } from '../catalog/live-table.js';
import type { Table } from '../catalog/table.js';
import type { EngineJob, TableDefinition } from '../engine/contract.js';
import type { StatementContext } from '../sql/result.js';
import type { References } from './references.js';

const definitions = new WeakMap<Table, TableDefinition>();

function definitionOf(table: Table): TableDefinition {
  const { schema, name, version, comment } = table;
  const definition = definitions.get(table) ?? {
    schema,
    name,
    version,
    comment,
    columns: table.columns.map(({ name, type, isArray, comment }) => ({ name, type, isArray, comment })),
  };
  definitions.set(table, definition);
  return definition;
}

/** What an engine must know of the tables to bind or run a statement. */
export async function jobFor(
  catalog: Catalog,
  own: readonly Table[],
  needsCatalog: boolean,
  context: StatementContext,
): Promise<EngineJob> {
  if (!needsCatalog) return { context, tables: own.map(definitionOf) };
  const tables = new Map<string, TableDefinition>();
  for (const { table, rowEstimate } of await catalog.list())
    tables.set(table.name, { ...definitionOf(table), rowEstimate });
  for (const table of own)
    tables.set(table.name, { ...definitionOf(table), rowEstimate: tables.get(table.name)?.rowEstimate });
  return { context, tables: [...tables.values()], isWholeCatalog: true };
}

/**
 * The tables that a statement names, with the types of the columns that it uses settled. Unless `isFresh`, a table seen
 * before is taken as it was, and a name that a CTE has is not looked up.
 */
export async function resolveTables(
  catalog: Catalog,
  references: References,
  isFresh: boolean,
): Promise<Map<string, LiveTable>> {
  const resolve = async (name: string): Promise<[string, LiveTable][]> => {
    const live = isFresh
      ? await catalog.find(name)
      : (catalog.peek(name) ?? (references.ctes.has(name) ? undefined : await catalog.find(name)));
    if (!live) return [];
    const used = live.table.columns.filter(
      (column) => references.wantsAllColumns || references.columns.has(column.name),
    );
    await live.settleTypes(new Set(used.map(({ path }) => path)), false);
    return [[name, live]];
  };
  return new Map((await Promise.all([...references.tables].map(resolve))).flat());
}
