import { LRUCache } from 'lru-cache';
import { isIndexExpression } from '../config/index-names.js';
import { parseReply } from '../elastic/cluster.js';
import { optional } from '../elastic/error.js';
import { SqlError, SqlState } from '../sql/error.js';
import { coalesce } from './coalesce.js';
import { fetchDefinitions, type IndexDefinitions } from './index-definition.js';
import { LiveTable, type Reach } from './live-table.js';
import { readMapping, type IndexMapping } from './mapping.js';
import { mayBeCut, sqlNames } from './names.js';
import { buildTable, type Table } from './table.js';

export interface ListedTable<Kind = Table> {
  readonly table: Kind;
  readonly rowEstimate?: number;
}

interface Listing {
  /** The cluster state that it was read under, if we may see that. */
  readonly state: string | undefined;
  readonly tables: readonly Table[];
  readonly expiry: number;
}

interface DocumentCounts {
  readonly indices?: Record<string, { readonly primaries?: { readonly docs?: { readonly count: number } } }>;
}

const MAX_LIVE_TABLES = 2000;
/** A user's rights can change while the cluster state does not. */
const LISTING_MILLISECONDS = 30_000;
const NO_ARRAYS: ReadonlySet<string> = new Set();

/** The indices, aliases, data streams and patterns of one cluster, as the tables of one schema. */
export class ClusterCatalog {
  readonly #live = new LRUCache<string, LiveTable>({ max: MAX_LIVE_TABLES });
  #listing: Listing | undefined;
  readonly #refreshListing = coalesce(() => this.#readListing());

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
      const table = arrays?.size ? buildTable(listed, listed.indices, arrays) : listed;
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
    return (await this.#refreshListing()).find((table) => table.name === name)?.index ?? name;
  }

  async #readListing(): Promise<readonly Table[]> {
    const version = await optional(
      this.reach.cluster.bytes({ method: 'GET', path: '_cluster/state/version', query: { local: 'true' } }),
    );
    const state = version?.toString();
    if (state !== undefined && state === this.#listing?.state && Date.now() < this.#listing.expiry)
      return this.#listing.tables;
    const members = new Map<string, IndexMapping[]>();
    const definitions = parseReply<IndexDefinitions>(await fetchDefinitions(this.reach.cluster, '*'));
    for (const index of Object.keys(definitions).sort()) {
      const definition = definitions[index]!;
      const mapping = readMapping(index, definition);
      for (const name of [index, definition.data_stream, ...Object.keys(definition.aliases ?? {})]) {
        if (name && !name.startsWith('.')) members.set(name, [...(members.get(name) ?? []), mapping]);
      }
    }
    const tables = [...sqlNames([...members.keys()])].map(([index, name]) =>
      buildTable({ schema: this.schema, name, index }, members.get(index)!, NO_ARRAYS),
    );
    this.#listing = { state, tables, expiry: Date.now() + LISTING_MILLISECONDS };
    return tables;
  }
}
