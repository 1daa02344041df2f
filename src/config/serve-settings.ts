import { resolve } from 'node:path';
import { catalogFile, hasHiveFile, readCatalogFile } from './catalog-file.js';
import { clusterAt, type ClusterSettings } from './cluster-settings.js';
import { operationSettings, type OperationFlags, type OperationSettings } from './operation.js';
import { securitySettings, type SecurityChoices, type SecuritySettings } from './security.js';
import { filesIn } from './text-file.js';
import { readClusterUrls, readHost, readListeningPort, readPageSize, readSetting } from './values.js';

export interface ServeFlags extends SecurityChoices, OperationFlags {
  readonly es?: string;
  readonly host: string;
  readonly port: string;
  readonly pageSize?: string;
  readonly config?: string;
  readonly metastore?: string;
}

export interface ServeSettings extends SecuritySettings {
  /** It has no nodes when only table files name hosts, or only a metastore is served. */
  readonly cluster: ClusterSettings;
  /** Absent when no catalog file is in use. */
  readonly defaultSchema?: string;
  /** Absolute, as is the next. Neither need exist. */
  readonly tableDirectory?: string;
  readonly configDirectory?: string;
  /** As it was given. */
  readonly metastore?: string;
  readonly ignoresHiveFile?: boolean;
  /** Who may read Hive tables when logins go to the cluster, whose permissions do not cover them. `*` is everyone. */
  readonly hiveUsers?: readonly string[];
  readonly host: string;
  readonly port: number;
  readonly approximate: boolean;
  readonly operation?: OperationSettings;
}

/** URLs take the place of the file's nodes, and of its credentials if they hold any. */
function withUrls(cluster: ClusterSettings, origin: string, text: string): ClusterSettings {
  const named = clusterAt(...readSetting(origin, text, readClusterUrls));
  if (named.nodes.every((node) => node.startsWith('https:'))) return { ...cluster, ...named, tls: cluster.tls ?? {} };
  if (cluster.tls) throw new Error(`${origin} names an http URL, but the catalog file asks for TLS. Use https.`);
  return { ...cluster, ...named };
}

/** A flag wins over the environment, and the environment over the file. */
export function serveSettings(flags: ServeFlags, env: NodeJS.ProcessEnv): ServeSettings {
  const file = readCatalogFile(flags.config, env);
  const { defaultSchema, tableDirectory } = file;
  let { cluster } = file;
  if (flags.es !== undefined) cluster = withUrls(cluster, '--es', flags.es);
  else if (env.ES_URL) cluster = withUrls(cluster, 'ES_URL', env.ES_URL);
  if (flags.pageSize !== undefined)
    cluster = { ...cluster, scrollSize: readSetting('--page-size', flags.pageSize, readPageSize) };
  const hasHive = flags.metastore !== undefined || (!file.ignoresHiveFile && hasHiveFile(flags.config));
  if (cluster.nodes.length === 0 && !hasHive && filesIn(tableDirectory, '.json').length === 0) {
    throw new Error(
      `no cluster is named. Pass --es http://localhost:9200, set ES_URL, set elasticsearch.host in ${catalogFile(flags.config)}, ` +
        `or put table files in ${tableDirectory}. To try it without a cluster, run "elastigres demo".`,
    );
  }
  const security = securitySettings(flags, file, flags.config);
  if (file.hiveUsers && security.authentication?.kind !== 'cluster') {
    throw new Error(
      `${catalogFile(flags.config)}: elastigres.hive.users applies only with --auth cluster. ` +
        'Otherwise all who may log in see the same tables, so remove it.',
    );
  }
  return {
    cluster,
    defaultSchema,
    tableDirectory,
    configDirectory: resolve(flags.config ?? 'etc'),
    metastore: flags.metastore,
    ignoresHiveFile: file.ignoresHiveFile,
    hiveUsers: file.hiveUsers,
    host: readSetting('--host', flags.host, readHost),
    port: readSetting('--port', flags.port, readListeningPort),
    approximate: file.approximate ?? false,
    operation: operationSettings(flags, file.operation),
    ...security,
  };
}
