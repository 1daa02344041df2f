import { resolve } from 'node:path';
import { readCatalogFile } from '../../config/catalog-file.js';
import { clusterAt, nodeUrl, type ClusterSettings } from '../../config/cluster-settings.js';
import { connectionReaders, connectionSettings } from '../../config/connection-properties.js';
import { readKerberosLogin, type KerberosLogin } from '../../config/hadoop-kerberos.js';
import { readHadoopSettings, type HadoopSettings } from '../../config/hadoop.js';
import { readPropertyFile } from '../../config/properties.js';
import { readBoolean, readClusterPort, readClusterUrl, readHost, wholeNumber } from '../../config/values.js';
import { requiredFile } from './required-file.js';

export interface BasicSettings {
  readonly directory: string;
  readonly hadoop: HadoopSettings;
  readonly cluster: ClusterSettings;
  /** Present where either of the next two is true. */
  readonly login?: KerberosLogin;
  readonly usesKerberosForHadoop: boolean;
  readonly usesKerberosForCluster: boolean;
  readonly tablesAtOnce: number;
  readonly batch: number;
  /** A job takes files until it has this many bytes. */
  readonly jobSize: number;
}

const DEFAULT_BATCH = 5000;
export const readBatch = wholeNumber(1, 1_000_000);

type Node = string | { readonly host: string; readonly port?: number };

function readNode(text: string): Node {
  if (text.includes('://')) return readClusterUrl(text);
  const [, host = text, port] = /^([^:]+|\[.*\]):(\d+)$/.exec(text) ?? [];
  return { host: readHost(host), port: port === undefined ? undefined : readClusterPort(port) };
}

/** HDFS2ES's files list every key, and leave the unused ones empty. */
function unlessEmpty<Value>(read: (text: string) => Value): (text: string) => Value | undefined {
  return (text) => (text === '' ? undefined : read(text));
}

const readers = {
  EsNodes: (text: string) =>
    text
      .split(/\s*,\s*/)
      .filter(Boolean)
      .map(readNode),
  principal: unlessEmpty(String),
  securityMode: unlessEmpty(readBoolean),
  esSecurityMode: unlessEmpty(readBoolean),
  threadNum: unlessEmpty(wholeNumber(1, 256)),
  batch: unlessEmpty(readBatch),
  inputFileSize: unlessEmpty(wholeNumber(0, 2 ** 31)),
  ...connectionReaders,
};

/** With the server's configuration directory, its way to reach the cluster is used wherever this file gives none. */
export function readBasicSettings(directory: string, serverDirectory?: string): BasicSettings {
  const file = readPropertyFile(requiredFile(directory, 'esParams.properties', 'first', 'basicConf'), readers);
  const { EsNodes: named = [], securityMode = false, esSecurityMode = false, ...values } = file.values;
  const own = connectionSettings(file, (name) => resolve(directory, name));
  const server = serverDirectory === undefined ? undefined : readCatalogFile(serverDirectory, process.env).cluster;
  const tls = own.tls ?? server?.tls ?? (esSecurityMode ? {} : undefined);
  const urls = named.map((node) => (typeof node === 'string' ? node : nodeUrl({ tls }, node.host, node.port)));
  const { nodes, authorization } = clusterAt(...(urls.length > 0 ? urls : (server?.nodes ?? [])));
  if (nodes.length === 0) throw new Error(`${file.placeOf('EsNodes')} must name the cluster, as in 10.0.0.1:9200.`);
  if (tls && nodes.some((node) => node.startsWith('http:')))
    throw new Error(`${file.placeOf('EsNodes')} names an http URL, but other settings ask for TLS. Use https.`);
  return {
    directory: resolve(directory),
    hadoop: readHadoopSettings(directory),
    cluster: {
      nodes,
      tls,
      authorization: authorization ?? own.authorization ?? server?.authorization,
      connectTimeout: own.connectTimeout ?? server?.connectTimeout,
      requestTimeout: own.requestTimeout,
      retry: own.retry,
    },
    login: securityMode || esSecurityMode ? readKerberosLogin(directory, values.principal) : undefined,
    usesKerberosForHadoop: securityMode,
    usesKerberosForCluster: esSecurityMode,
    tablesAtOnce: values.threadNum ?? 1,
    batch: values.batch ?? DEFAULT_BATCH,
    jobSize: (values.inputFileSize || Infinity) * 2 ** 20,
  };
}
