import { existsSync } from 'node:fs';
import { hostname, userInfo } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { hiveFile } from './catalog-file.js';
import type { KerberosLogin } from './hadoop-kerberos.js';
import { readHadoopSettings, type HadoopSettings } from './hadoop.js';
import { eitherOf, readPropertyFile, type PropertyFile } from './properties.js';
import { likelyName } from './spelling.js';
import { readBytes } from './text-file.js';
import { InvalidValue, oneOf, readBoolean, readDuration, readPath, readSetting } from './values.js';

export interface MetastoreAddress {
  readonly host: string;
  readonly port: number;
}

export interface MetastoreSettings {
  /** Tried in turn. */
  readonly addresses: readonly MetastoreAddress[];
  readonly framed: boolean;
  readonly timeoutMs: number;
  readonly user: string;
}

export interface HiveSettings {
  readonly metastore: MetastoreSettings;
  /** For the file systems that tables lie on. */
  readonly hadoop: HadoopSettings;
  readonly kerberos?: KerberosLogin;
}

const DEFAULT_PORT = 9083;
const DEFAULT_TIMEOUT_MS = 60_000;
const UNSUPPORTED = {
  'sasl.enabled': 'Kerberos',
  'use.SSL': 'TLS',
  'thrift.compact.protocol.enabled': "Thrift's compact protocol",
};

function readMetastoreUris(text: string): MetastoreAddress[] {
  const uris = text.split(',').filter((uri) => uri.trim());
  return (uris.length > 0 ? uris : ['']).map((uri) => {
    const url = URL.parse(uri.trim());
    const isPlain = url && !url.username && !url.password && url.pathname.length <= 1 && !url.search && !url.hash;
    if (!isPlain || url.protocol !== 'thrift:' || !url.hostname || url.port === '0')
      throw new InvalidValue('must be one or more URIs such as thrift://localhost:9083, with commas between them');
    return { host: url.hostname.replace(/^\[|\]$/g, ''), port: Number(url.port || DEFAULT_PORT) };
  });
}

/** Hive spells its units out, and a bare number is seconds. */
function readTimeout(text: string): number {
  return readDuration(
    text
      .toLowerCase()
      .replace(/^[\d.]+$/, '$&s')
      .replace(/(ms|s|m|h)[a-z]*$/, '$1'),
  );
}

/** Fills in what was not chosen from Hive's own settings, whose names lost their `hive.` in Hive 3. */
function completed(site: HadoopSettings, chosen: Partial<MetastoreSettings>): MetastoreSettings | undefined {
  const get = (name: string): string | undefined => site.get(`metastore.${name}`) ?? site.get(`hive.metastore.${name}`);
  const isOn = (name: string): boolean => get(name)?.toLowerCase() === 'true';
  for (const [name, what] of Object.entries(UNSUPPORTED)) {
    if (isOn(name)) throw new Error(`hive.metastore.${name} is set, but ${what} to the metastore is not supported.`);
  }
  const uris = site.get('metastore.thrift.uris') ?? site.get('hive.metastore.uris');
  const timeout = get('client.socket.timeout');
  const addresses = chosen.addresses ?? (uris && readSetting('hive.metastore.uris', uris, readMetastoreUris));
  if (!addresses) return undefined;
  return {
    addresses,
    framed: isOn('thrift.framed.transport.enabled'),
    timeoutMs:
      chosen.timeoutMs ??
      (timeout ? readSetting('hive.metastore.client.socket.timeout', timeout, readTimeout) : DEFAULT_TIMEOUT_MS),
    user: chosen.user ?? (process.env.HADOOP_USER_NAME || userInfo().username),
  };
}

export interface MetastoreChoices {
  /** The value of hive.metastore.uris. */
  readonly uris?: string;
  /** The value of hive.conf.dir. With `uris` it need not exist. */
  readonly confDirectory?: string;
  readonly user?: string;
}

export function findMetastore({ uris, confDirectory, user }: MetastoreChoices): MetastoreSettings {
  const addresses = uris?.trim() ? readSetting('hive.metastore.uris', uris, readMetastoreUris) : undefined;
  const directory = confDirectory && (!addresses || existsSync(confDirectory)) ? confDirectory : undefined;
  const settings = completed(readHadoopSettings(directory, ['hive-site.xml', 'metastore-site.xml']), {
    addresses,
    user,
  });
  if (settings) return settings;
  const searched = directory ? `, which ${join(directory, 'hive-site.xml')} does not` : ', or hive.conf.dir';
  throw new Error(`the Hive metastore's address is unknown. Set hive.metastore.uris${searched}.`);
}

/** As Hadoop spells a principal that differs from one machine to the next. */
export function readPrincipal(text: string): string {
  return text.replace('/_HOST', `/${hostname().toLowerCase()}`);
}

const readers = {
  'connector.name': oneOf('hive', 'hive-hadoop2'),
  'hive.metastore.uri': readMetastoreUris,
  'hive.metastore-timeout': readTimeout,
  'hive.metastore.username': (text: string): string | undefined => text || undefined,
  'hive.config.resources': (text: string): string[] => text.split(',').map((file) => readPath(file.trim())),
  'hive.hdfs.authentication.type': oneOf('none', 'kerberos'),
  'hive.hdfs.presto.principal': readPrincipal,
  'hive.hdfs.presto.keytab': readPath,
  'hive.hdfs.trino.principal': readPrincipal,
  'hive.hdfs.trino.keytab': readPath,
  'hive.hdfs.impersonation.enabled': (text: string): void => {
    // Ignoring it would show each user what only the server's own login may read.
    if (readBoolean(text)) throw new InvalidValue('is not supported: every table is read as one user. Set it to false');
  },
};

function kerberosOf(file: PropertyFile<typeof readers>, directory: string): KerberosLogin | undefined {
  if (file.values['hive.hdfs.authentication.type'] !== 'kerberos') return undefined;
  const principal = eitherOf(file, 'hive.hdfs.presto.principal', 'hive.hdfs.trino.principal');
  const keytab = eitherOf(file, 'hive.hdfs.presto.keytab', 'hive.hdfs.trino.keytab');
  if (!principal || !keytab)
    throw new Error(
      `${file.placeOf('hive.hdfs.authentication.type')} asks for Kerberos, ` +
        'so set hive.hdfs.presto.principal and hive.hdfs.presto.keytab.',
    );
  // A keytab that cannot be read should stop the start, and not the first query.
  readBytes(resolve(directory, keytab));
  return { principal, keytab: resolve(directory, keytab) };
}

/** Presto's file has many keys on writing, other formats and other stores. One on the metastore may matter to us. */
function readerOfIdleKey(key: string): ((text: string) => unknown) | undefined {
  // Many of its keys end as those on HDFS do, in `enabled` or `type`, and are no slips for them.
  const distinct = Object.keys(readers).filter((name) => !name.startsWith('hive.hdfs.'));
  return key.includes('.') && !/^hive\.(metastore($|\.)|config)/.test(key) && !likelyName(key, distinct)
    ? String
    : undefined;
}

/** Reads catalog/hive.properties and the value of --metastore, which wins. With neither there is no metastore. */
export function readHiveSettings(directory = 'etc', metastoreFlag?: string): HiveSettings | undefined {
  const file = hiveFile(directory);
  if (metastoreFlag === undefined && !existsSync(file)) return undefined;
  const properties = existsSync(file) ? readPropertyFile(file, readers, process.env, readerOfIdleKey) : undefined;
  const values = properties?.values ?? {};
  const resources = values['hive.config.resources']?.map((name) => resolve(directory, name));
  const missing = resources?.find((resource) => !existsSync(resource));
  if (missing) throw new Error(`${file}: hive.config.resources names ${missing}, which does not exist.`);
  const hadoop = resources ? readHadoopFiles(resources) : readHadoopSettings(process.env.HADOOP_CONF_DIR || undefined);
  const metastore = completed(hadoop, {
    addresses:
      metastoreFlag === undefined
        ? values['hive.metastore.uri']
        : readSetting('--metastore', metastoreFlag, readMetastoreUris),
    timeoutMs: values['hive.metastore-timeout'],
    user: values['hive.metastore.username'],
  });
  if (!metastore) throw new Error(`${file} must set hive.metastore.uri, such as thrift://localhost:9083.`);
  return { metastore, hadoop, kerberos: properties && kerberosOf(properties, directory) };
}

function readHadoopFiles(files: readonly string[]): HadoopSettings {
  const directory = dirname(files[0]!);
  return readHadoopSettings(
    directory,
    files.map((file) => relative(directory, file)),
  );
}
