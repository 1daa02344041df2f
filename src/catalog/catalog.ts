import { LRUCache } from 'lru-cache';
import { SqlError } from '../sql/error.js';
import { isSystemSchema, keyOf, PUBLIC_SCHEMA, type QualifiedName } from '../sql/names.js';
import type { View } from '../sql/view.js';
import type { ClusterCatalog } from './cluster-catalog.js';
import type { DescribedTable } from './described-table.js';
import type { ExternalCatalog, ExternalTable } from './external.js';
import type { Listing } from './listing.js';
import type { LiveTable } from './live-table.js';
import type { Table } from './table.js';

/** A table that has rows, as it was last seen. */
export type SourceTable =
  { readonly kind: 'index'; readonly live: LiveTable } | { readonly kind: 'external'; readonly table: ExternalTable };

/** Where two have a table of one name, the earlier hides the later. */
export interface CatalogParts {
  readonly views: readonly View[];
  readonly described: readonly DescribedTable[];
  readonly indices?: ClusterCatalog;
  readonly external?: ExternalCatalog;
  /** What a view's query finds its tables by. */
  readonly searchPath: string;
}

const MAX_EXTERNAL_TABLES = 2000;

function isOpenToExternal(schema: string): boolean {
  return schema !== PUBLIC_SCHEMA && !isSystemSchema(schema);
}

function asSource(live: LiveTable | undefined): SourceTable | undefined {
  return live && { kind: 'index', live };
}

/** All tables and views that one credential can reach. */
export class Catalog {
  readonly views: ReadonlyMap<string, View>;
  readonly searchPath: string;
  readonly #described: ReadonlyMap<string, DescribedTable>;
  readonly #external = new LRUCache<string, ExternalTable>({ max: MAX_EXTERNAL_TABLES });

  constructor(private readonly parts: CatalogParts) {
    this.views = new Map(parts.views.map((view) => [keyOf(view), view]));
    this.searchPath = parts.searchPath;
    this.#described = new Map(parts.described.map((table) => [keyOf(table.description), table]));
  }

  /** Whether an index or a table file may be found in this schema. */
  hasOwnSchema(schema: string): boolean {
    return (
      this.parts.indices?.schema === schema || this.parts.described.some((table) => table.description.schema === schema)
    );
  }

  /** Without a request. */
  peek(name: QualifiedName): SourceTable | undefined {
    const key = keyOf(name);
    const described = this.#described.get(key);
    if (described) return asSource(described.peek());
    const table = this.#external.get(key);
    return asSource(this.#indicesIn(name)?.peek(name.name)) ?? (table && { kind: 'external', table });
  }

  /** As it is now. */
  async find(name: QualifiedName): Promise<SourceTable | undefined> {
    const key = keyOf(name);
    const described = this.#described.get(key);
    if (described) return asSource(await described.require());
    const index = asSource(await this.#indicesIn(name)?.find(name.name));
    if (index || !isOpenToExternal(name.schema)) return index;
    const table = await this.parts.external?.find(name.schema, name.name);
    this.#external.set(key, table);
    return table && { kind: 'external', table };
  }

  /** The cluster's tables that nothing hides. */
  async listIndices(): Promise<Listing | undefined> {
    const listing = await this.parts.indices?.list();
    return (
      listing && {
        ...listing,
        names: listing.names.filter((name) => this.#isShown(name)),
        all: async (wantsSizes) => (await listing.all(wantsSizes)).filter(({ table }) => this.#isShown(table)),
      }
    );
  }

  /** The other tables that nothing hides. The second source's failure must not keep clients from finding the indices. */
  async listOthers(warn: (message: string) => void): Promise<{ table: Table | ExternalTable; rowEstimate?: number }[]> {
    const { described, external } = this.parts;
    const [lives, externals = []] = await Promise.all([
      Promise.all(described.map((table) => table.find())),
      external?.list().catch((error: unknown) => {
        if (!(error instanceof SqlError)) throw error;
        warn(`the tables of ${external.name} are not listed: ${error.message}`);
        return [];
      }),
    ]);
    return [
      ...externals
        .filter((table) => isOpenToExternal(table.schema) && this.#isShown(table))
        .map((table) => ({ table })),
      ...lives.flatMap((live) =>
        live && !this.views.has(keyOf(live.table)) ? [{ table: live.table, rowEstimate: live.epoch.documents }] : [],
      ),
    ];
  }

  #isShown(name: QualifiedName): boolean {
    return !this.#described.has(keyOf(name)) && !this.views.has(keyOf(name));
  }

  #indicesIn({ schema }: QualifiedName): ClusterCatalog | undefined {
    const { indices } = this.parts;
    return indices?.schema === schema ? indices : undefined;
  }
}
