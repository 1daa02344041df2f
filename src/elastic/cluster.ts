import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Backoff, type RetryPolicy } from '../config/backoff.js';
import { clusterAt, type ClusterSettings } from '../config/cluster-settings.js';
import { ClusterError, isTooManyBuckets } from './error.js';
import { NoAnswer } from './no-answer.js';
import { ClusterNode, type Authorization, type Message } from './node.js';

/** A single `url` may hold a user and password, which `authorization` overrides. */
export type ClusterOptions = Omit<ClusterSettings, 'nodes' | 'authorization'> &
  (Pick<ClusterSettings, 'nodes'> | { readonly url: string }) & { readonly authorization?: Authorization };

export interface ClusterRequest {
  readonly method: 'GET' | 'HEAD' | 'POST' | 'PUT' | 'DELETE';
  /** Without a leading slash. Names in it are escaped by `pathOf`. */
  readonly path: string;
  readonly query?: Readonly<Record<string, string>>;
  /** A string or a Buffer is sent as it is; anything else as JSON. */
  readonly body?: unknown;
  /** JSON by default. */
  readonly contentType?: string;
  readonly signal?: AbortSignal;
  /**
   * False where a second try after a lost reply would do harm, as it skips a page of a scroll. Such a request is sent
   * again only if it surely never left.
   */
  readonly isRepeatable?: boolean;
  /** In place of the cluster's policy. One try goes to each node in turn, until one answers. */
  readonly retry?: RetryPolicy;
}

/** Somebody is waiting at a prompt. */
const DEFAULT_RETRY: RetryPolicy = { retries: 3, firstDelay: 100, maxDelay: 1000 };
const DEFAULT_KEEP_ALIVE = 600_000;
const DEFAULT_MAX_HITS = 1_000_000;
const RELEASE_MILLISECONDS = 5000;
const BUSY_STATUSES = new Set([429, 502, 503, 504]);

export function pathOf(...segments: string[]): string {
  return segments.map(encodeURIComponent).join('/');
}

function isBusy(error: unknown): boolean {
  return error instanceof ClusterError && BUSY_STATUSES.has(error.status!) && !isTooManyBuckets(error);
}

function maySendAgain(error: unknown, { isRepeatable = true }: ClusterRequest): boolean {
  return error instanceof NoAnswer ? isRepeatable || !error.maybeReceived : isRepeatable && isBusy(error);
}

function messageOf({ method, path, query, body, contentType = 'application/json', signal }: ClusterRequest): Message {
  return {
    method,
    path: query ? `${path}?${new URLSearchParams(query).toString()}` : path,
    body: typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body),
    contentType,
    signal,
  };
}

/** Clients made from the same settings, as one is for each passed-through login, learn of a failed node together. */
const nodeOrders = new WeakMap<readonly string[], readonly string[]>();

/** Requests go to one node until it fails, and then to the next. */
export class Cluster {
  /**
   * Keeps our searches on the same copy of each shard, so that what a probe proved holds for the next query. Every
   * node takes it to mean the same copy, and any node can continue a scroll.
   */
  readonly preference = randomUUID();
  /** How long the cluster is to keep a snapshot between two requests, in milliseconds. */
  readonly keepAlive: number;
  readonly maxHits: number;
  readonly #retry: RetryPolicy;
  /** In the order in which they are tried. Replaced, never changed, as requests under way hold it. */
  #nodes: readonly ClusterNode[];
  readonly #urls: readonly string[];
  readonly #snapshots = new Set<Promise<void>>();
  #isClosed = false;

  constructor(options: ClusterOptions) {
    this.#urls = 'url' in options ? [options.url] : options.nodes;
    const named = clusterAt(...this.#urls);
    const authorization = options.authorization ?? named.authorization;
    const order = nodeOrders.get(this.#urls) ?? named.nodes;
    this.#nodes = order.map((url) => new ClusterNode(url, { ...options, authorization }));
    this.#retry = options.retry ?? DEFAULT_RETRY;
    this.keepAlive = options.scrollKeepAlive ?? DEFAULT_KEEP_ALIVE;
    this.maxHits = options.maxHits ?? DEFAULT_MAX_HITS;
  }

  async bytes(request: ClusterRequest): Promise<Buffer> {
    const message = messageOf(request);
    const backoff = new Backoff(request.retry ?? this.#retry);
    let nodes = this.#nodes;
    let failure: unknown;
    do {
      for (const node of nodes) {
        try {
          return await node.send(message);
        } catch (error) {
          if (error instanceof NoAnswer || isBusy(error)) this.#demote(node);
          if (this.#isClosed || !maySendAgain(error, request)) throw error;
          if (error instanceof NoAnswer && error.isLasting) nodes = nodes.filter((other) => other !== node);
          failure = error;
        }
      }
    } while (nodes.length > 0 && (await backoff.wait(request.signal)));
    throw failure ?? new ClusterError('no node of the cluster is named');
  }

  async json<Reply = unknown>(request: ClusterRequest): Promise<Reply> {
    return parseReply<Reply>((await this.bytes(request)).toString());
  }

  /** Announces a scroll or a point in time. `close` waits for the returned function, called once it is released. */
  holdSnapshot(): () => void {
    let release!: () => void;
    const held = new Promise<void>((resolve) => (release = resolve));
    this.#snapshots.add(held);
    void held.then(() => this.#snapshots.delete(held));
    return release;
  }

  /** Lets readers that have been stopped release their snapshots first, and requests under way end. */
  async close(): Promise<void> {
    await Promise.race([Promise.all(this.#snapshots), sleep(RELEASE_MILLISECONDS, undefined, { ref: false })]);
    this.#isClosed = true;
    await Promise.race([Promise.all(this.#nodes.map((node) => node.close())), sleep(2000, undefined, { ref: false })]);
    await Promise.all(this.#nodes.map((node) => node.destroy()));
  }

  #demote(node: ClusterNode): void {
    this.#nodes = [...this.#nodes.filter((other) => other !== node), node];
    const order = this.#nodes.map(({ url }) => url);
    nodeOrders.set(this.#urls, order);
  }
}

export function parseReply<Reply>(text: string): Reply {
  try {
    return JSON.parse(text) as Reply;
  } catch {
    throw new ClusterError(`the cluster's reply is not whole JSON: ${JSON.stringify(text.slice(0, 60))}`);
  }
}
