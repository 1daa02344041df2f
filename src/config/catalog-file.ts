import { existsSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { join, resolve } from 'node:path';
import { readProperties } from './properties.js';
import { hasUsersFile, readAuthMode, readTlsMode, type SecurityChoices } from './security.js';
import { oneOf, readBoolean, readClusterPort, readHost, readPageSize, readPath } from './values.js';

export interface CatalogSettings extends SecurityChoices {
  readonly clusterUrl?: string;
  readonly pageSize?: number;
  readonly approximate?: boolean;
}

export function catalogFile(directory = 'etc'): string {
  return join(directory, 'catalog', 'elasticsearch.properties');
}

const readers = {
  'connector.name': oneOf('elasticsearch'),
  'elasticsearch.host': readHost,
  'elasticsearch.port': readClusterPort,
  'elasticsearch.scroll-size': readPageSize,
  'elastigres.approximate': readBoolean,
  'elastigres.auth': readAuthMode,
  'elastigres.tls': readTlsMode,
  'elastigres.tls.certificate': readPath,
  'elastigres.tls.key': readPath,
};

/** Reads the file of a configuration directory. Only the default directory, or one that holds users, may lack it. */
export function readCatalogFile(directory?: string): CatalogSettings {
  const file = catalogFile(directory);
  if (!existsSync(file)) {
    if (directory === undefined || hasUsersFile(directory)) return {};
    throw new Error(`${file} does not exist. Give --config the directory that holds ${catalogFile('')}.`);
  }
  const values = readProperties(file, readers);
  const { 'elasticsearch.host': host, 'elasticsearch.port': port } = values;
  if (port !== undefined && host === undefined)
    throw new Error(`${file} sets elasticsearch.port without elasticsearch.host. Set the host too.`);
  const located = (path?: string): string | undefined => path && resolve(file, '../..', path);
  return {
    clusterUrl: host && `http://${isIPv6(host) ? `[${host}]` : host}:${port ?? 9200}`,
    pageSize: values['elasticsearch.scroll-size'],
    approximate: values['elastigres.approximate'],
    auth: values['elastigres.auth'],
    tls: values['elastigres.tls'],
    tlsCert: located(values['elastigres.tls.certificate']),
    tlsKey: located(values['elastigres.tls.key']),
  };
}
