import { setMaxListeners } from 'node:events';
import { onBehalf } from '../auth/cluster-login.js';
import { Catalog } from '../catalog/catalog.js';
import { ClusterCatalog } from '../catalog/cluster-catalog.js';
import { DescribedTable } from '../catalog/described-table.js';
import type { ExternalCatalog } from '../catalog/external.js';
import type { Reach } from '../catalog/live-table.js';
import { readViewFiles } from '../catalog/view-files.js';
import { nodeUrl, type ClusterSettings } from '../config/cluster-settings.js';
import { readHiveSettings, type HiveSettings } from '../config/hive-settings.js';
import type { ServeSettings } from '../config/serve-settings.js';
import { readTableFiles, type TableDescription } from '../config/table-files.js';
import { Cluster } from '../elastic/cluster.js';
import { SqlError, SqlState } from '../sql/error.js';
import { keyOf, PUBLIC_SCHEMA } from '../sql/names.js';
import { searchPathFor } from '../sql/search-path.js';
import type { View } from '../sql/view.js';

export type SourceOptions = Pick<
  ServeSettings,
  'cluster' | 'defaultSchema' | 'tableDirectory' | 'configDirectory' | 'metastore' | 'ignoresHiveFile'
>;

/** What the configuration says of where tables are. */
export interface Sources {
  readonly cluster: ClusterSettings;
  readonly schema: string;
  readonly tables: readonly TableDescription[];
  readonly views: readonly View[];
  readonly hive?: HiveSettings;
}

export interface OpenCatalog {
  readonly catalog: Catalog;
  close(this: void): Promise<void>;
}

function requireDistinct(definitions: readonly (TableDescription | View)[]): void {
  const origins = new Map<string, string | undefined>();
  for (const definition of definitions) {
    const { schema, name, origin } = definition;
    const earlier = origins.get(keyOf(definition));
    if (earlier) throw new Error(`${origin}: ${schema}.${name} is already defined in ${earlier}. Rename one of them.`);
    origins.set(keyOf(definition), origin);
  }
}

export function readSources(options: SourceOptions): Sources {
  const { cluster, defaultSchema: schema = PUBLIC_SCHEMA, tableDirectory, configDirectory, metastore } = options;
  const tables = tableDirectory ? readTableFiles(tableDirectory, schema, cluster.nodes.length > 0) : [];
  const views = configDirectory ? readViewFiles(configDirectory, schema) : [];
  requireDistinct([...tables, ...views]);
  const wantsHive = metastore !== undefined || (configDirectory !== undefined && !options.ignoresHiveFile);
  const hive = wantsHive ? readHiveSettings(configDirectory, metastore) : undefined;
  return { cluster, schema, tables, views, hive };
}

/** A table file's host that is one of the catalog's nodes gets the others to fall back on. */
export function clusterOf({ cluster }: Sources, { node }: TableDescription): ClusterSettings {
  const url = node && nodeUrl(cluster, node.host, node.port);
  return url === undefined || cluster.nodes.includes(url) ? cluster : { ...cluster, nodes: [url] };
}

/** The cluster whose health counts, and that checks passwords. */
export function mainCluster(sources: Sources): ClusterSettings {
  const [table] = sources.tables;
  return sources.cluster.nodes.length === 0 && table ? clusterOf(sources, table) : sources.cluster;
}

export async function openExternal({ hive }: Sources): Promise<ExternalCatalog | undefined> {
  return hive && (await import('../hive/catalog.js')).openHiveCatalog(hive);
}

/** The tables as one credential sees them. Nothing is asked of a cluster yet. */
export function openCatalog(
  sources: Sources,
  external: ExternalCatalog | undefined,
  authorization?: string,
): OpenCatalog {
  const { cluster, schema, tables, views } = sources;
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const reaches = new Map<string, Reach>();
  const reach = (settings: ClusterSettings): Reach => {
    const key = settings.nodes.join();
    const known = reaches.get(key) ?? {
      cluster: new Cluster(
        authorization === undefined ? settings : { ...settings, authorization: onBehalf(settings, authorization) },
      ),
      signal: closing.signal,
      pageSize: settings.scrollSize,
    };
    reaches.set(key, known);
    return known;
  };
  return {
    catalog: new Catalog({
      views,
      described: tables.map((table) => new DescribedTable(table, reach(clusterOf(sources, table)))),
      indices: cluster.nodes.length > 0 ? new ClusterCatalog(schema, reach(cluster)) : undefined,
      external,
      searchPath: searchPathFor(schema),
    }),
    async close() {
      closing.abort(new SqlError(SqlState.adminShutdown, 'the server is shutting down'));
      await Promise.all(Array.from(reaches.values(), (opened) => opened.cluster.close()));
    },
  };
}
