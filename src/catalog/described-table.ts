import type { TableDescription } from '../config/table-files.js';
import { optional } from '../elastic/error.js';
import { SqlError, SqlState } from '../sql/error.js';
import { LiveTable, type Reach } from './live-table.js';

/** The table that a table file describes. */
export class DescribedTable {
  readonly #live: LiveTable;
  #isClusterChecked = false;

  constructor(
    readonly description: TableDescription,
    reach: Reach,
  ) {
    this.#live = new LiveTable(description, reach, description);
  }

  /** As it was last seen, without a request. */
  peek(): LiveTable | undefined {
    return this.#live.exists ? this.#live : undefined;
  }

  /** As it is now. Absent while the cluster has no index for it. */
  async find(): Promise<LiveTable | undefined> {
    await this.#checkCluster();
    await this.#live.refresh(true);
    return this.peek();
  }

  async require(): Promise<LiveTable> {
    const live = await this.find();
    if (live) return live;
    const { name, index, origin } = this.description;
    throw new SqlError(SqlState.undefinedTable, `relation "${name}" does not exist`, {
      detail: `${origin} describes it, but no index matches "${index}".`,
    });
  }

  async #checkCluster(): Promise<void> {
    const { clusterName, origin } = this.description;
    if (clusterName === undefined || this.#isClusterChecked) return;
    // A user who may only read indices is not told the name.
    const root = await optional(this.#live.target.cluster.json<{ cluster_name?: string }>({ method: 'GET', path: '' }));
    const actual = root?.cluster_name ?? clusterName;
    if (actual !== clusterName) {
      throw new SqlError(
        SqlState.objectNotInPrerequisiteState,
        `${origin} names the cluster "${clusterName}", but its address leads to "${actual}"`,
        { hint: 'Correct "clusterName", or "host" and "port".' },
      );
    }
    this.#isClusterChecked = true;
  }
}
