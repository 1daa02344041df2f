import { catalogFile, readCatalogFile } from './catalog-file.js';
import { securitySettings, type SecurityChoices, type SecuritySettings } from './security.js';
import { readClusterUrl, readHost, readListeningPort, readPageSize, readSetting } from './values.js';

export interface ServeFlags extends SecurityChoices {
  readonly es?: string;
  readonly host: string;
  readonly port: string;
  readonly pageSize?: string;
  readonly config?: string;
}

export interface ServeSettings extends SecuritySettings {
  readonly clusterUrl: string;
  readonly host: string;
  readonly port: number;
  readonly pageSize?: number;
  readonly approximate: boolean;
}

/** A flag wins over the environment, and the environment over the file. */
export function serveSettings(flags: ServeFlags, { ES_URL }: NodeJS.ProcessEnv): ServeSettings {
  const file = readCatalogFile(flags.config);
  let { clusterUrl } = file;
  if (flags.es !== undefined) clusterUrl = readSetting('--es', flags.es, readClusterUrl);
  else if (ES_URL) clusterUrl = readSetting('ES_URL', ES_URL, readClusterUrl);
  if (clusterUrl === undefined) {
    throw new Error(
      `no cluster is named. Pass --es http://localhost:9200, set ES_URL, or set elasticsearch.host in ${catalogFile(flags.config)}. ` +
        'To try it without a cluster, run "elastigres demo".',
    );
  }
  return {
    clusterUrl,
    host: readSetting('--host', flags.host, readHost),
    port: readSetting('--port', flags.port, readListeningPort),
    pageSize: flags.pageSize === undefined ? file.pageSize : readSetting('--page-size', flags.pageSize, readPageSize),
    approximate: file.approximate ?? false,
    ...securitySettings(flags, file, flags.config),
  };
}
