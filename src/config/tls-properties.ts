// TLS towards a cluster, in Search Guard's keys or in Trino's.
import { rootCertificates } from 'node:tls';
import type { ClusterTls } from './cluster-settings.js';
import { readKeyStore, readPemIdentity, readTrustStore, type Trust } from './key-stores.js';
import { eitherOf, type PropertyFile } from './properties.js';
import { exists } from './text-file.js';
import { oneOf, readBoolean, readPath, readSecret } from './values.js';

/** Makes a path of the file absolute. */
export type Locate = (path: string) => string;

const GUARD = 'searchguard.ssl.transport';
const FORMAT = `${GUARD}.certificate_format` as const;
const ENABLED = 'elasticsearch.tls.enabled';

export const tlsReaders = {
  [FORMAT]: oneOf('none', 'pem', 'jks', 'pkcs12'),
  'searchguard.ssl.transport.pemcert_filepath': readPath,
  'searchguard.ssl.transport.pemkey_filepath': readPath,
  'searchguard.ssl.transport.pemkey_password': readSecret,
  'searchguard.ssl.transport.pemtrustedcas_filepath': readPath,
  'searchguard.ssl.transport.keystore_filepath': readPath,
  'searchguard.ssl.transport.keystore_password': readSecret,
  'searchguard.ssl.transport.truststore_filepath': readPath,
  'searchguard.ssl.transport.truststore_password': readSecret,
  'searchguard.ssl.transport.enforce_hostname_verification': readBoolean,
  [ENABLED]: readBoolean,
  'elasticsearch.tls.keystore-path': readPath,
  'elasticsearch.tls.keystore-password': readSecret,
  'elasticsearch.tls.truststore-path': readPath,
  'elasticsearch.tls.truststore-password': readSecret,
  'elasticsearch.tls.verify-hostnames': readBoolean,
};

type TlsFile = PropertyFile<typeof tlsReaders>;
type Key = keyof typeof tlsReaders;

const DEFAULT_FILES = {
  pemcert: 'esnode.pem',
  pemkey: 'esnode-key.pem',
  pemtrustedcas: 'root-ca.pem',
  keystore: 'keystore.jks',
  truststore: 'truststore.jks',
};
type GuardFile = keyof typeof DEFAULT_FILES;

/** A failure is placed at the first of the keys that is set, and names the others. */
function opened<Result>({ values, placeOf }: TlsFile, keys: readonly Key[], open: () => Result): Result {
  try {
    return open();
  } catch (error) {
    const place = placeOf(keys.find((key) => values[key] !== undefined) ?? FORMAT);
    throw new Error(`${place}: ${(error as Error).message} Check ${keys.join(' and ')}.`);
  }
}

function searchGuardTls(file: TlsFile, locate: Locate): ClusterTls {
  const { values } = file;
  const keyOf = <Name extends GuardFile>(name: Name): `${typeof GUARD}.${Name}_filepath` => `${GUARD}.${name}_filepath`;
  const path = (name: GuardFile): string => locate(values[keyOf(name)] ?? `etc/elasticsearch/${DEFAULT_FILES[name]}`);
  // A cluster need not ask for a client certificate.
  const isGiven = (name: GuardFile): boolean => values[keyOf(name)] !== undefined || exists(path(name));
  if (values[FORMAT] === 'pem') {
    const password = `${GUARD}.pemkey_password` as const;
    return {
      identity:
        isGiven('pemcert') || isGiven('pemkey')
          ? opened(file, [keyOf('pemkey'), keyOf('pemcert'), password], () =>
              readPemIdentity(path('pemcert'), path('pemkey'), values[password]),
            )
          : undefined,
      trust: opened(file, [keyOf('pemtrustedcas')], () => readTrustStore(path('pemtrustedcas'))),
    };
  }
  const store = <Result>(name: 'keystore' | 'truststore', read: (file: string, password?: string) => Result): Result =>
    opened(file, [keyOf(name), `${GUARD}.${name}_password`], () =>
      read(path(name), values[`${GUARD}.${name}_password`]),
    );
  return {
    identity: isGiven('keystore') ? store('keystore', readKeyStore) : undefined,
    trust: store('truststore', readTrustStore),
  };
}

/** Without a trust store, Trino trusts what the key store holds. */
function readImpliedTrust(file: string, password?: string): Trust {
  const trust = readTrustStore(file, password);
  return { ...trust, ca: [...trust.ca, ...rootCertificates] };
}

function trinoTls(file: TlsFile, locate: Locate): ClusterTls {
  const store = <Result>(
    name: 'keystore' | 'truststore',
    read: (file: string, password?: string) => Result,
  ): Result | undefined => {
    const keys = [`elasticsearch.tls.${name}-path`, `elasticsearch.tls.${name}-password`] as const;
    const [path, password] = keys.map((key) => file.values[key]);
    return path === undefined ? undefined : opened(file, keys, () => read(locate(path), password));
  };
  return {
    identity: store('keystore', readKeyStore),
    trust: store('truststore', readTrustStore) ?? store('keystore', readImpliedTrust),
  };
}

/** Undefined for plain HTTP. A store that is named while TLS is neither on nor off is not passed over in silence. */
export function clusterTls(file: TlsFile, locate: Locate): ClusterTls | undefined {
  const { values, placeOf } = file;
  const { [FORMAT]: format, [ENABLED]: isEnabled } = values;
  const given = (pattern: RegExp): Key | undefined => (Object.keys(values) as Key[]).find((key) => pattern.test(key));
  const guardStore = given(/^searchguard\..*_filepath$/);
  const trinoStore = given(/^elasticsearch\.tls\..*-path$/);
  if (guardStore && format === undefined)
    throw new Error(`${placeOf(guardStore)} has no effect without ${FORMAT}. Set that to PEM or JKS.`);
  const verifyHostnames = eitherOf(
    file,
    'elasticsearch.tls.verify-hostnames',
    `${GUARD}.enforce_hostname_verification`,
  );
  if (format !== undefined && format !== 'none') {
    const rival = isEnabled === false ? ENABLED : trinoStore;
    if (rival) throw new Error(`${placeOf(rival)} is at odds with ${FORMAT}. Keep one of them.`);
    return { ...searchGuardTls(file, locate), verifyHostnames };
  }
  const isOn = isEnabled ?? trinoStore !== undefined;
  return isOn ? { ...trinoTls(file, locate), verifyHostnames } : undefined;
}
