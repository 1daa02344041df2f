import { isIPv6 } from 'node:net';
import type { RetryPolicy } from './backoff.js';
import type { ClientIdentity, Trust } from './key-stores.js';

export interface ClusterTls {
  readonly identity?: ClientIdentity;
  /** Without it, Node's own authorities are trusted. */
  readonly trust?: Trust;
  /** True by default. The certificate's chain is verified in any case. */
  readonly verifyHostnames?: boolean;
}

/** How to reach and read one cluster. It holds secrets. Times are in milliseconds, and `Cluster` has the defaults. */
export interface ClusterSettings {
  /** URLs without credentials, in the order in which they are tried. Each may have a path prefix. */
  readonly nodes: readonly string[];
  /** The Authorization header. */
  readonly authorization?: string;
  /** Present when a node that is named by host and port is reached by HTTPS. */
  readonly tls?: ClusterTls;
  readonly connectTimeout?: number;
  /** How long the cluster may stay silent on a request. */
  readonly requestTimeout?: number;
  readonly retry?: RetryPolicy;
  /** Hits or groups to a request. By default it follows the size of the documents. */
  readonly scrollSize?: number;
  readonly scrollKeepAlive?: number;
  /** The most hits that one request may fetch. */
  readonly maxHits?: number;
}

export const HTTP_PORT = 9200;
export const TRANSPORT_PORT = 9300;

export function nodeUrl({ tls }: Pick<ClusterSettings, 'tls'>, host: string, port = HTTP_PORT): string {
  return `${tls ? 'https' : 'http'}://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

export function basicAuthorization(user: string, password: string | Buffer): string {
  return `Basic ${Buffer.concat([Buffer.from(`${user}:`), Buffer.from(password)]).toString('base64')}`;
}

/** Takes the key in the encoded form that the cluster gives out. Undefined for anything else. */
export function apiKeyAuthorization(key: string): string | undefined {
  return /^[\w+/-]+={0,2}$/.test(key) ? `ApiKey ${key}` : undefined;
}

/** Parts URLs from their user and password. The first that has them speaks for all. */
export function clusterAt(...texts: string[]): Pick<ClusterSettings, 'nodes' | 'authorization'> {
  const urls = texts.map((text) => new URL(text));
  const nodes = urls.map(({ origin, pathname }) => origin + pathname.replace(/\/$/, ''));
  const login = urls.find(({ username }) => username);
  if (!login) return { nodes };
  const authorization = basicAuthorization(decodeURIComponent(login.username), decodeURIComponent(login.password));
  return { nodes, authorization };
}
