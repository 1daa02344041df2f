import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { digest } from '../bytes/digest.js';
import { isIndexExpression } from '../config/index-names.js';
import { parseReply } from '../elastic/cluster.js';
import { optional } from '../elastic/error.js';
import { SqlError, SqlState } from '../sql/error.js';
import { coalesce } from './coalesce.js';
import { fetchDefinitions, type IndexDefinitions } from './index-definition.js';
import { LiveTable, type Reach } from './live-table.js';
import { readMapping, type IndexMapping } from './mapping.js';
import { mayBeCut, sqlNames } from './names.js';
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

const MAX_LIVE_TABLES = 2000;
/** A user's rights can change while the cluster state does not. */
const LISTING_MILLISECONDS = 30_000;
const NO_ARRAYS: ReadonlySet<string> = new Set();

function summaryOf({ schema, name, version, comment, columns, indices }: Table): Summary {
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

/** The indices, aliases, data streams and patterns of one cluster, as the tables of one schema. */
export class ClusterCatalog {
  readonly #live = new LRUCache<string, LiveTable>({ max: MAX_LIVE_TABLES });
  /** By the digests of their definitions. With dynamic mapping, one of many indices is always changing. */
  #built = { hash: '', tables: new Map<string, Summary>() };
  readonly #refreshListing = this.#remembering(() => this.#readTables());
  /** Of the tables that `list` gives. */
  readonly names = this.#remembering(() => this.#readNames());

  constructor(
    readonly schema: string,
    private readonly reach: Reach,
  ) {}

  /** The table of this SQL name as it was last seen, without a request. */
  peek(name: string): LiveTable | undefined {
    const live = this.#live.get(name);
    return live?.exists ? live : undefined;
  }

  /** The table of this SQL name as it is now. */
  async find(name: string): Promise<LiveTable | undefined> {
    if (!isIndexExpression(name)) return undefined;
    const index = mayBeCut(name) ? await this.#fullName(name) : name;
    const known = this.#live.get(name);
    const live =
      known?.target.index === index ? known : new LiveTable({ schema: this.schema, name, index }, this.reach);
    // Statements that ask at the same time share what is learnt.
    this.#live.set(name, live);
    try {
      await live.refresh(true);
    } finally {
      if (!live.exists) this.#live.delete(name);
    }
    return live.exists ? live : undefined;
  }

  /** Every index, alias and data stream, but for those whose names start with a dot. */
  async list(): Promise<ListedTable[]> {
    const query = { filter_path: 'indices.*.primaries.docs.count' };
    const [tables, counts] = await Promise.all([
      this.#refreshListing(),
      optional(this.reach.cluster.json<DocumentCounts>({ method: 'GET', path: '_stats/docs', query })),
    ]);
    return tables.map((listed) => {
      const live = this.#live.peek(listed.name);
      const arrays = live?.table.indices[0]?.uuid === listed.indices[0]?.uuid ? live?.arrays : undefined;
      const table = arrays?.size ? withArrays(listed, arrays) : listed;
      const sizes = table.indices.map(({ name }) => counts?.indices?.[name]?.primaries?.docs?.count ?? 0);
      return { table, rowEstimate: counts && sizes.reduce((a, b) => a + b) };
    });
  }

  async #fullName(name: string): Promise<string> {
    if (name.includes('*')) {
      throw new SqlError(SqlState.nameTooLong, `pattern "${name}" is too long`, {
        detail: 'PostgreSQL cuts long names, which would change what the pattern matches.',
        hint: 'Use a pattern of under 60 bytes, or an alias.',
      });
    }
    return (await this.names()).find((table) => table.name === name)?.index ?? name;
  }

  /** Keeps what `read` gives for as long as the cluster's state stays the same, if we may see that. */
  #remembering<Value>(read: () => Promise<Value>): () => Promise<Value> {
    let known: { state: string | undefined; value: Value; expiry: number } | undefined;
    return coalesce(async () => {
      const request = { method: 'GET', path: '_cluster/state/version', query: { local: 'true' } } as const;
      const state = (await optional(this.reach.cluster.bytes(request)))?.toString();
      if (state === undefined || state !== known?.state || Date.now() >= known.expiry)
        known = { state, value: await read(), expiry: Date.now() + LISTING_MILLISECONDS };
      return known.value;
    });
  }

  async #readNames(): Promise<TableIdentity[]> {
    const query = { filter_path: '*.aliases,*.data_stream,*.settings.index.uuid' };
    const definitions = await this.reach.cluster.json<IndexDefinitions>({ method: 'GET', path: '*', query });
    return this.#identities(membersOf(definitions));
  }

  async #readTables(): Promise<Summary[]> {
    const text = await fetchDefinitions(this.reach.cluster, '*');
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
      const mappings = (): IndexMapping[] => indices.map((index) => readMapping(index, definitions[index]!));
      tables.set(hash, this.#built.tables.get(hash) ?? summaryOf(buildTable(identity, mappings(), NO_ARRAYS)));
      await yieldToOthers();
    }
    return tables;
  }

  #identities(members: ReadonlyMap<string, unknown>): TableIdentity[] {
    return Array.from(sqlNames([...members.keys()]), ([index, name]) => ({ schema: this.schema, name, index }));
  }
}
