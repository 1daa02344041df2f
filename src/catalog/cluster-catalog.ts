import { LRUCache } from 'lru-cache';
import { isIndexExpression } from '../config/index-names.js';
import { SqlError, SqlState } from '../sql/error.js';
import { Lister, type Listing } from './listing.js';
import { LiveTable, type Reach } from './live-table.js';
import { mayBeCut } from './names.js';

const MAX_LIVE_TABLES = 2000;

/** The indices, aliases, data streams and patterns of one cluster, as the tables of one schema. */
export class ClusterCatalog {
  readonly #live = new LRUCache<string, LiveTable>({ max: MAX_LIVE_TABLES });
  readonly list: () => Promise<Listing>;

  constructor(
    readonly schema: string,
    private readonly reach: Reach,
  ) {
    this.list = new Lister(schema, reach.cluster, (name) => this.#live.peek(name)).current;
  }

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

  async #fullName(name: string): Promise<string> {
    if (name.includes('*')) {
      throw new SqlError(SqlState.nameTooLong, `pattern "${name}" is too long`, {
        detail: 'PostgreSQL cuts long names, which would change what the pattern matches.',
        hint: 'Use a pattern of under 60 bytes, or an alias.',
      });
    }
    return (await this.list()).names.find((table) => table.name === name)?.index ?? name;
  }
}
