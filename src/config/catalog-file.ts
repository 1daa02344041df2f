import { statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { nodeUrl, type ClusterSettings } from './cluster-settings.js';
import { connectionReaders, connectionSettings, NO_AWS } from './connection-properties.js';
import { operationReaders, type OperationValues } from './operation.js';
import { eitherOf, readPropertyFile, type PropertyFile } from './properties.js';
import { hasUsersFile, readAuthMode, readTlsMode, type SecurityChoices } from './security.js';
import { readSchema } from './sql-names.js';
import { exists, filesIn } from './text-file.js';
import {
  InvalidValue,
  oneOf,
  readBoolean,
  readClusterPort,
  readDuration,
  readHost,
  readPageSize,
  readPath,
  wholeNumber,
} from './values.js';

export interface CatalogSettings extends SecurityChoices {
  readonly cluster: ClusterSettings;
  readonly defaultSchema?: string;
  readonly tableDirectory: string;
  readonly approximate?: boolean;
  readonly ignoresHiveFile: boolean;
  readonly hiveUsers?: readonly string[];
  readonly operation: OperationValues;
}

export function catalogFile(directory = 'etc'): string {
  return join(directory, 'catalog', 'elasticsearch.properties');
}

const TABLE_DIRECTORY = 'etc/elasticsearch';
/** A shorter one could run out while a page is on its way, or while this process collects garbage. */
const MIN_KEEP_ALIVE = 10_000;

/** Each may have a port of its own. */
function readHosts(text: string): { host: string; port?: number }[] {
  return text.split(/\s*,\s*/).map((node) => {
    const [, host = node, port] = /^([^:]+|\[.*\]):(\d+)$/.exec(node) ?? [];
    return { host: readHost(host), port: port === undefined ? undefined : readClusterPort(port) };
  });
}

function refuseAws(): never {
  throw new InvalidValue(`cannot be honoured: ${NO_AWS}`);
}

/** They tune parts of Trino and Presto that have no counterpart here. */
const idleReaders = {
  'elasticsearch.node-refresh-interval': readDuration,
  'elasticsearch.ignore-publish-address': readBoolean,
  'elasticsearch.max-http-connections': wholeNumber(1, 1_000_000),
  'elasticsearch.http-thread-count': wholeNumber(1, 1_000_000),
  'elasticsearch.legacy-pass-through-query.enabled': readBoolean,
};

const readers = {
  'connector.name': oneOf('elasticsearch'),
  'elasticsearch.host': readHosts,
  'elasticsearch.port': readClusterPort,
  'elasticsearch.default-schema': readSchema,
  'elasticsearch.default-schema-name': readSchema,
  'elasticsearch.table-description-directory': readPath,
  'elasticsearch.scroll-size': readPageSize,
  'elasticsearch.scroll-timeout': readDuration,
  'elasticsearch.max-hits': wholeNumber(1, 2 ** 31 - 1),
  ...connectionReaders,
  ...idleReaders,
  'elasticsearch.aws.region': refuseAws,
  'elasticsearch.aws.access-key': refuseAws,
  'elasticsearch.aws.secret-key': refuseAws,
  'elasticsearch.aws.iam-role': refuseAws,
  'elasticsearch.aws.external-id': refuseAws,
  'elasticsearch.aws.use-instance-credentials': refuseAws,
  'elastigres.approximate': readBoolean,
  'elastigres.hive': readBoolean,
  'elastigres.hive.users': (text: string): string[] => text.split(/\s*,\s*/).filter(Boolean),
  'elastigres.auth': readAuthMode,
  'elastigres.tls': readTlsMode,
  'elastigres.tls.certificate': readPath,
  'elastigres.tls.key': readPath,
  ...operationReaders,
};

type Catalog = PropertyFile<typeof readers>;

/** Presto's paths start from the directory above `etc`. Ours may have another name, for which `etc` then stands. */
function locate(directory: string, path: string): string {
  const [, inside] = /^(?:\.\/)?etc(?:\/+|$)(.*)/.exec(path) ?? [];
  return inside === undefined ? resolve(directory, '..', path) : resolve(directory, inside);
}

function clusterOf(file: Catalog, directory: string): ClusterSettings {
  const { values, placeOf } = file;
  const { 'elasticsearch.host': hosts = [], 'elasticsearch.port': port } = values;
  if (port !== undefined && hosts.length === 0)
    throw new Error(`${placeOf('elasticsearch.port')} is set without elasticsearch.host. Set the host too.`);
  const connection = connectionSettings(file, (path) => locate(directory, path));
  const keepAlive = values['elasticsearch.scroll-timeout'];
  return {
    ...connection,
    nodes: hosts.map((node) => nodeUrl(connection, node.host, node.port ?? port)),
    scrollSize: values['elasticsearch.scroll-size'],
    scrollKeepAlive: keepAlive && Math.max(keepAlive, MIN_KEEP_ALIVE),
    maxHits: values['elasticsearch.max-hits'],
  };
}

export function hiveFile(directory = 'etc'): string {
  return join(directory, 'catalog', 'hive.properties');
}

export function hasHiveFile(directory?: string): boolean {
  return exists(hiveFile(directory));
}

function holdsOtherFiles(directory: string): boolean {
  const folders = [join(directory, 'views'), locate(directory, TABLE_DIRECTORY)];
  const catalogs = filesIn(join(directory, 'catalog'), '.properties');
  // Beside Hive's, another catalog's file may be the cluster's under another name.
  const isHiveAlone = hasHiveFile(directory) && catalogs.length === 1;
  return hasUsersFile(directory) || isHiveAlone || (catalogs.length === 0 && folders.some((folder) => exists(folder)));
}

function missingFile(directory: string): Error {
  const others = filesIn(join(directory, 'catalog'), '.properties').map((file) => basename(file));
  const advice =
    others.length > 0
      ? `Copy or link the cluster's file to that name; there is ${others.join(', ')}.`
      : `Give --config the directory that holds ${catalogFile('')}.`;
  return new Error(`${catalogFile(directory)} does not exist. ${advice}`);
}

/** Reads the file of a configuration directory. Only the default directory, or one that holds other files of ours, may lack it. */
export function readCatalogFile(given: string | undefined, env: NodeJS.ProcessEnv): CatalogSettings {
  const directory = given ?? 'etc';
  const path = catalogFile(directory);
  if (given !== undefined && exists(given) && !statSync(given).isDirectory())
    throw new Error(`${given} is a file. Give --config the directory that holds ${catalogFile('')}.`);
  const isThere = exists(path);
  if (!isThere && given !== undefined && !holdsOtherFiles(given)) throw missingFile(given);
  const file: Catalog = isThere ? readPropertyFile(path, readers, env) : { values: {}, placeOf: String };
  const { values } = file;
  // A file of comments, as ours is shipped, changes nothing.
  const isInUse = Object.keys(values).some((key) => !key.startsWith('elastigres.'));
  const schema = eitherOf(file, 'elasticsearch.default-schema', 'elasticsearch.default-schema-name');
  const tables = values['elasticsearch.table-description-directory'];
  const tableDirectory = locate(directory, tables ?? TABLE_DIRECTORY);
  if (tables !== undefined && tableDirectory !== locate(directory, TABLE_DIRECTORY) && !exists(tableDirectory))
    throw new Error(`${file.placeOf('elasticsearch.table-description-directory')}: ${tableDirectory} does not exist.`);
  const own = (name?: string): string | undefined => name && resolve(directory, name);
  return {
    cluster: isInUse ? clusterOf(file, directory) : { nodes: [] },
    defaultSchema: isInUse ? (schema ?? 'default') : undefined,
    tableDirectory,
    approximate: values['elastigres.approximate'],
    operation: values,
    // Presto's directory may have a Hive catalog that nobody meant to show here.
    ignoresHiveFile: !(values['elastigres.hive'] ?? !isInUse),
    hiveUsers: values['elastigres.hive.users'],
    auth: values['elastigres.auth'],
    tls: values['elastigres.tls'],
    tlsCert: own(values['elastigres.tls.certificate']),
    tlsKey: own(values['elastigres.tls.key']),
  };
}
