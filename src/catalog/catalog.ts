import { LRUCache } from 'lru-cache';
import { SqlError } from '../sql/error.js';
import { isSystemSchema, keyOf, PUBLIC_SCHEMA, type QualifiedName } from '../sql/names.js';
import type { View } from '../sql/view.js';
import type { ClusterCatalog, ListedTable } from './cluster-catalog.js';
import type { DescribedTable } from './described-table.js';
import type { ExternalCatalog, ExternalTable } from './external.js';
import type { LiveTable } from './live-table.js';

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
const MANY_TABLES = 200;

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

  /** The names of the cluster's tables, if they are so many that their columns would be slow to read. */
  async namesOfMany(): Promise<QualifiedName[] | undefined> {
    const names = (await this.parts.indices?.names()) ?? [];
    const isShown = (name: QualifiedName): boolean => !this.#described.has(keyOf(name)) && !this.views.has(keyOf(name));
    return names.length >= MANY_TABLES ? names.filter(isShown) : undefined;
  }

  /** Every table that no view hides. The second source's failure must not keep clients from finding the indices. */
  async list(
    warn: (message: string) => void,
    wantsIndices: boolean,
  ): Promise<{ table: ListedTable['table'] | ExternalTable; rowEstimate?: number }[]> {
    const { described, indices, external } = this.parts;
    const [lives, listed = [], externals = []] = await Promise.all([
      Promise.all(described.map((table) => table.find())),
      wantsIndices ? indices?.list() : undefined,
      external?.list().catch((error: unknown) => {
        if (!(error instanceof SqlError)) throw error;
        warn(`the tables of ${external.name} are not listed: ${error.message}`);
        return [];
      }),
    ]);
    const others = [
      ...externals.filter(({ schema }) => isOpenToExternal(schema)).map((table) => ({ table })),
      ...listed,
    ];
    const tables = [
      ...others.filter(({ table }) => !this.#described.has(keyOf(table))),
      ...lives.flatMap((live) => (live ? [{ table: live.table, rowEstimate: live.epoch.documents }] : [])),
    ];
    return tables.filter(({ table }) => !this.views.has(keyOf(table)));
  }

  #indicesIn({ schema }: QualifiedName): ClusterCatalog | undefined {
    const { indices } = this.parts;
    return indices?.schema === schema ? indices : undefined;
  }
}
