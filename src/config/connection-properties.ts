// The keys that say how to connect to a cluster, for any properties file that names one.
import type { RetryPolicy } from './backoff.js';
import { apiKeyAuthorization, basicAuthorization, type ClusterSettings } from './cluster-settings.js';
import { eitherOf, type PropertyFile } from './properties.js';
import { clusterTls, tlsReaders, type Locate } from './tls-properties.js';
import { InvalidValue, oneOf, readDuration, readSecret, wholeNumber } from './values.js';

/** Presto's. */
const DEFAULT_RETRY: RetryPolicy = { retries: 5, firstDelay: 1000, maxDelay: 10_000 };

function readUser(text: string): string {
  if (text === '' || text.includes(':')) throw new InvalidValue('must be a user name, with no colon');
  return text;
}

/** As `id:key`, or in the encoded form. Gives the header. */
function readApiKey(text: string): string {
  const header = apiKeyAuthorization(text.includes(':') ? Buffer.from(text).toString('base64') : text);
  if (header === undefined) throw new InvalidValue('must be the "encoded" value of an API key, or its id:api_key');
  return header;
}

export const NO_AWS =
  "requests are not signed for AWS. Use the domain's own users, with elasticsearch.auth.user, or a signing proxy";

function readSecurity(text: string): string {
  if (/^aws$/i.test(text)) throw new InvalidValue(`cannot be AWS: ${NO_AWS}`);
  return oneOf('password')(text);
}

export const connectionReaders = {
  'elasticsearch.security': readSecurity,
  'elasticsearch.auth.user': readUser,
  'elasticsearch.auth.password': readSecret,
  'elasticsearch.auth.api-key': readApiKey,
  'elasticsearch.connect-timeout': readDuration,
  'elasticsearch.request-timeout': readDuration,
  'elasticsearch.max-request-retries': wholeNumber(0, 1000),
  'elasticsearch.max-request-retry-time': readDuration,
  'elasticsearch.backoff-init-delay': readDuration,
  'elasticsearch.backoff-max-delay': readDuration,
  'elasticsearch.max-retry-time': readDuration,
  ...tlsReaders,
};

type ConnectionFile = PropertyFile<typeof connectionReaders>;

function authorizationOf({ values, placeOf }: ConnectionFile): string | undefined {
  const { 'elasticsearch.auth.user': user, 'elasticsearch.auth.password': password } = values;
  const apiKey = values['elasticsearch.auth.api-key'];
  if (apiKey !== undefined && (user ?? password) !== undefined)
    throw new Error(`${placeOf('elasticsearch.auth.api-key')} is set beside a user or password. Keep one of them.`);
  if (user !== undefined && password !== undefined) return basicAuthorization(user, password);
  const demand = (['elasticsearch.auth.user', 'elasticsearch.auth.password', 'elasticsearch.security'] as const).find(
    (key) => values[key] !== undefined,
  );
  if (demand && apiKey === undefined)
    throw new Error(`${placeOf(demand)} needs both elasticsearch.auth.user and elasticsearch.auth.password.`);
  return apiKey;
}

function retryOf(file: ConnectionFile): RetryPolicy {
  const { values } = file;
  const maxDelay = eitherOf(file, 'elasticsearch.max-request-retry-time', 'elasticsearch.backoff-max-delay');
  const maxTime = values['elasticsearch.max-retry-time'];
  return {
    // Trino counts the time, and not the tries.
    retries: values['elasticsearch.max-request-retries'] ?? (maxTime === undefined ? DEFAULT_RETRY.retries : Infinity),
    firstDelay: values['elasticsearch.backoff-init-delay'] ?? DEFAULT_RETRY.firstDelay,
    maxDelay: maxDelay ?? DEFAULT_RETRY.maxDelay,
    maxTime,
  };
}

/** Opens the key stores. The file's readers include `connectionReaders`, and `nodeUrl` then makes the nodes. */
export function connectionSettings(file: ConnectionFile, locate: Locate): Omit<ClusterSettings, 'nodes'> {
  return {
    authorization: authorizationOf(file),
    tls: clusterTls(file, locate),
    connectTimeout: file.values['elasticsearch.connect-timeout'],
    requestTimeout: file.values['elasticsearch.request-timeout'],
    retry: retryOf(file),
  };
}
