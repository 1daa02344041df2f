import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { digest } from '../bytes/digest.js';
import { parseReply, pathOf, type Cluster } from '../elastic/cluster.js';
import { optional } from '../elastic/error.js';
import { coalesce } from './coalesce.js';
import { fetchDefinitions, fetchDescribed, fetchNames, type IndexDefinitions } from './index-definition.js';
import type { LiveTable } from './live-table.js';
import { readMapping, type IndexMapping } from './mapping.js';
import { sqlNames } from './names.js';
import { buildTable, shapeVersion, type Column, type Table, type TableIdentity } from './table.js';

type ListedColumn = Pick<Column, 'name' | 'path' | 'type' | 'isArray' | 'comment'>;

/** No more of a table than a listing shows, since there may be a million columns. */
interface Summary extends Pick<Table, 'schema' | 'name' | 'version' | 'comment'> {
  readonly columns: readonly ListedColumn[];
  readonly indices: readonly Pick<IndexMapping, 'name' | 'uuid'>[];
}

export interface ListedTable {
  readonly table: Summary;
  readonly rowEstimate?: number;
}

interface DocumentCounts {
  readonly indices?: Record<string, { readonly primaries?: { readonly docs?: { readonly count: number } } }>;
}

/** Every index, alias and data stream, but for those whose names start with a dot. Mappings are read when needed. */
export interface Listing {
  readonly names: readonly TableIdentity[];
  /** What the cluster calls the tables whose mappings may give them a comment. */
  commented(): Promise<ReadonlySet<string>>;
  /** Unless `wantsSizes`, the estimates are those that were last read. */
  all(wantsSizes: boolean): Promise<ListedTable[]>;
  one(identity: TableIdentity): Promise<ListedTable[]>;
}

/** A user's rights can change while the cluster state does not. */
const LISTING_MILLISECONDS = 30_000;
const NO_ARRAYS: ReadonlySet<string> = new Set();

function summaryOf(identity: TableIdentity, members: readonly string[], definitions: IndexDefinitions): Summary {
  const mappings = members.map((index) => readMapping(index, definitions[index]!));
  const { schema, name, version, comment, columns, indices } = buildTable(identity, mappings, NO_ARRAYS);
  return {
    schema,
    name,
    version,
    comment,
    columns: columns.map(({ name, path, type, isArray, comment }) => ({ name, path, type, isArray, comment })),
    indices: indices.map(({ name, uuid }) => ({ name, uuid })),
  };
}

function withArrays(summary: Summary, arrays: ReadonlySet<string>): Summary {
  const columns = summary.columns.map((column) =>
    arrays.has(column.path) && column.type !== 'jsonb' ? { ...column, isArray: true } : column,
  );
  return { ...summary, columns, version: shapeVersion(summary.comment, columns) };
}

/** The indices behind each name that is listed. */
function membersOf(definitions: IndexDefinitions): Map<string, string[]> {
  const members = new Map<string, string[]>();
  for (const index of Object.keys(definitions).sort()) {
    const { data_stream: stream, aliases = {} } = definitions[index]!;
    for (const name of [index, stream, ...Object.keys(aliases)])
      if (name && !name.startsWith('.')) members.set(name, [...(members.get(name) ?? []), index]);
  }
  return members;
}

/** Keeps what `read` gives, unless it fails. */
function once<Value>(read: () => Promise<Value>): () => Promise<Value> {
  let known: Promise<Value> | undefined;
  const forget = (): void => (known = undefined);
  return () => {
    if (!known) (known = read()).catch(forget);
    return known;
  };
}

/** Keeps a listing for as long as the cluster's state stays the same, if we may see that. */
export class Lister {
  #known: { state: string | undefined; listing: Listing; expiry: number } | undefined;
  /** By the digests of their definitions. With dynamic mapping, one of many indices is always changing. */
  #built = { hash: '', tables: new Map<string, Summary>() };
  #counts: DocumentCounts | undefined;
  readonly #refreshTables = coalesce(() => this.#readTables());

  readonly current = coalesce(async () => {
    const request = { method: 'GET', path: '_cluster/state/version', query: { local: 'true' } } as const;
    const state = (await optional(this.cluster.bytes(request)))?.toString();
    if (state === undefined || state !== this.#known?.state || Date.now() >= this.#known.expiry)
      this.#known = { state, listing: await this.#readListing(), expiry: Date.now() + LISTING_MILLISECONDS };
    return this.#known.listing;
  });

  constructor(
    private readonly schema: string,
    private readonly cluster: Cluster,
    private readonly peek: (name: string) => LiveTable | undefined,
  ) {}

  async #readListing(): Promise<Listing> {
    const all = once(this.#refreshTables);
    const singles = new Map<string, () => Promise<Summary[]>>();
    return {
      names: this.#identities(membersOf(await fetchNames(this.cluster))),
      commented: once(async () => new Set(membersOf(await fetchDescribed(this.cluster)).keys())),
      all: async (wantsSizes) => {
        const [tables, counts] = await Promise.all([all(), wantsSizes ? this.#count('_stats/docs') : this.#counts]);
        this.#counts = counts;
        return this.#listed(tables, counts);
      },
      one: async (identity) => {
        const read = singles.get(identity.name) ?? once(() => this.#readTable(identity));
        singles.set(identity.name, read);
        return this.#listed(...(await Promise.all([read(), this.#count(pathOf(identity.index, '_stats', 'docs'))])));
      },
    };
  }

  #count(path: string): Promise<DocumentCounts | undefined> {
    return optional(
      this.cluster.json({ method: 'GET', path, query: { filter_path: 'indices.*.primaries.docs.count' } }),
    );
  }

  #listed(tables: readonly Summary[], counts: DocumentCounts | undefined): ListedTable[] {
    return tables.map((listed) => {
      const live = this.peek(listed.name);
      const arrays = live?.table.indices[0]?.uuid === listed.indices[0]?.uuid ? live?.arrays : undefined;
      const table = arrays?.size ? withArrays(listed, arrays) : listed;
      const sizes = table.indices.map(({ name }) => counts?.indices?.[name]?.primaries?.docs?.count ?? 0);
      return { table, rowEstimate: counts && sizes.reduce((a, b) => a + b) };
    });
  }

  async #readTable(identity: TableIdentity): Promise<Summary[]> {
    const definitions = parseReply<IndexDefinitions>(await fetchDefinitions(this.cluster, identity.index));
    const members = Object.keys(definitions).sort();
    return members.length > 0 ? [summaryOf(identity, members, definitions)] : [];
  }

  async #readTables(): Promise<Summary[]> {
    const text = await fetchDefinitions(this.cluster, '*');
    const hash = digest(text);
    if (hash !== this.#built.hash) this.#built = { hash, tables: await this.#summarize(parseReply(text)) };
    return [...this.#built.tables.values()];
  }

  async #summarize(definitions: IndexDefinitions): Promise<Map<string, Summary>> {
    const members = membersOf(definitions);
    const tables = new Map<string, Summary>();
    const hashes = new Map<string, string>();
    for (const identity of this.#identities(members)) {
      const indices = members.get(identity.index)!;
      for (const index of indices)
        if (!hashes.has(index)) hashes.set(index, digest(JSON.stringify(definitions[index])));
      const hash = digest(JSON.stringify([identity, indices.map((index) => [index, hashes.get(index)])]));
      tables.set(hash, this.#built.tables.get(hash) ?? summaryOf(identity, indices, definitions));
      await yieldToOthers();
    }
    return tables;
  }

  #identities(members: ReadonlyMap<string, unknown>): TableIdentity[] {
    return Array.from(sqlNames([...members.keys()]), ([index, name]) => ({ schema: this.schema, name, index }));
  }
}
