import { existsSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { join } from 'node:path';
import { readProperties } from './properties.js';
import { InvalidValue, readBoolean, readClusterPort, readHost, readPageSize } from './values.js';

export interface CatalogSettings {
  readonly clusterUrl?: string;
  readonly pageSize?: number;
  readonly approximate?: boolean;
}

export function catalogFile(directory = 'etc'): string {
  return join(directory, 'catalog', 'elasticsearch.properties');
}

function readConnector(text: string): string {
  if (text === 'elasticsearch') return text;
  throw new InvalidValue(`must be elasticsearch, not ${JSON.stringify(text)}`);
}

const readers = {
  'connector.name': readConnector,
  'elasticsearch.host': readHost,
  'elasticsearch.port': readClusterPort,
  'elasticsearch.scroll-size': readPageSize,
  'elastigres.approximate': readBoolean,
};

/** Reads the file of a configuration directory. Only the default directory may lack it. */
export function readCatalogFile(directory?: string): CatalogSettings {
  const file = catalogFile(directory);
  if (!existsSync(file)) {
    if (directory === undefined) return {};
    throw new Error(`${file} does not exist. Give --config the directory that holds ${catalogFile('')}.`);
  }
  const values = readProperties(file, readers);
  const { 'elasticsearch.host': host, 'elasticsearch.port': port } = values;
  if (port !== undefined && host === undefined)
    throw new Error(`${file} sets elasticsearch.port without elasticsearch.host. Set the host too.`);
  return {
    clusterUrl: host && `http://${isIPv6(host) ? `[${host}]` : host}:${port ?? 9200}`,
    pageSize: values['elasticsearch.scroll-size'],
    approximate: values['elastigres.approximate'],
  };
}
