import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pool, type Dispatcher } from 'undici';
import { ClusterError, refusal } from './error.js';
import { ReplyBuffer } from './reply-buffer.js';

export interface ClusterOptions {
  /** May hold a user and password, and a path prefix. */
  readonly url: string;
  /** The Authorization header, in place of the URL's user and password. */
  readonly authorization?: string;
  /** How long the cluster may stay silent on a request, in milliseconds. */
  readonly requestTimeout?: number;
}

export interface ClusterRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** Without a leading slash. Names in it are escaped by `pathOf`. */
  readonly path: string;
  readonly query?: Readonly<Record<string, string>>;
  /** A string is sent as it is; anything else as JSON. */
  readonly body?: unknown;
  readonly signal?: AbortSignal;
  /** False where a second try after a lost reply would do harm, as it skips a page of a scroll. */
  readonly isRepeatable?: boolean;
}

const RETRY_DELAYS = [0, 200, 800];
const BUSY_STATUSES = new Set([429, 502, 503, 504]);
const DEFAULT_REQUEST_TIMEOUT = 300_000;

export function pathOf(...segments: string[]): string {
  return segments.map(encodeURIComponent).join('/');
}

/** Nobody waits twice for a cluster that has stalled. */
class StalledError extends ClusterError {}

function isPassing(error: unknown): boolean {
  if (!(error instanceof ClusterError) || error instanceof StalledError) return false;
  // The cluster answers 503 to a request for too many buckets.
  if (error.type === 'too_many_buckets_exception') return false;
  return error.status === undefined || BUSY_STATUSES.has(error.status);
}

export class Cluster {
  /** Keeps our searches on the same copy of each shard, so that what a probe proved holds for the next query. */
  readonly preference = randomUUID();
  readonly #pool: Pool;
  readonly #origin: string;
  readonly #prefix: string;
  readonly #headers: Record<string, string> = { accept: 'application/json', 'content-type': 'application/json' };

  constructor({ url, authorization, requestTimeout = DEFAULT_REQUEST_TIMEOUT }: ClusterOptions) {
    const { origin, pathname, username, password } = new URL(url);
    this.#origin = origin;
    this.#prefix = pathname.replace(/\/?$/, '/');
    if (authorization !== undefined) this.#headers.authorization = authorization;
    else if (username) {
      const credentials = `${decodeURIComponent(username)}:${decodeURIComponent(password)}`;
      this.#headers.authorization = `Basic ${Buffer.from(credentials).toString('base64')}`;
    }
    this.#pool = new Pool(origin, {
      connections: 128,
      keepAliveTimeout: 30_000,
      headersTimeout: requestTimeout,
      bodyTimeout: requestTimeout,
    });
  }

  async bytes(request: ClusterRequest): Promise<Buffer> {
    for (const delay of request.isRepeatable === false ? [] : RETRY_DELAYS) {
      try {
        return await this.#send(request);
      } catch (error) {
        if (!isPassing(error)) throw error;
      }
      await sleep(delay);
    }
    return this.#send(request);
  }

  async json<Reply = unknown>(request: ClusterRequest): Promise<Reply> {
    return parseReply<Reply>((await this.bytes(request)).toString());
  }

  /** Lets requests under way end first, as some of them clear scrolls. */
  async close(): Promise<void> {
    await Promise.race([this.#pool.close(), sleep(2000, undefined, { ref: false })]);
    await this.#pool.destroy();
  }

  #send({ method, path, query, body, signal }: ClusterRequest): Promise<Buffer> {
    const options: Dispatcher.DispatchOptions = {
      method,
      path: this.#prefix + path + (query ? `?${new URLSearchParams(query).toString()}` : ''),
      headers: this.#headers,
      body: typeof body === 'string' ? body : JSON.stringify(body),
    };
    // The handler interface spares each reply a stream, which costs as much as a small request does.
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      let reply = new ReplyBuffer();
      let status = 0;
      let controller: Dispatcher.DispatchController | undefined;
      const abort = (): void => {
        reject(signal?.reason);
        controller?.abort(signal?.reason as Error);
      };
      signal?.addEventListener('abort', abort);
      this.#pool.dispatch(options, {
        onRequestStart: (started) => {
          controller = started;
          if (signal?.aborted) abort();
        },
        onResponseStart: (_, statusCode, headers) => {
          status = statusCode;
          reply = new ReplyBuffer(Number(headers['content-length']) || 0);
        },
        onResponseData: (_, chunk) => reply.append(chunk),
        onResponseEnd: () => {
          signal?.removeEventListener('abort', abort);
          if (status < 300) resolve(reply.bytes);
          else reject(refusal(status, reply.bytes.toString()));
        },
        onResponseError: (_, error: NodeJS.ErrnoException) => {
          signal?.removeEventListener('abort', abort);
          reject(
            error.code === 'UND_ERR_HEADERS_TIMEOUT' || error.code === 'UND_ERR_BODY_TIMEOUT'
              ? new StalledError(`the cluster at ${this.#origin} did not answer in time`)
              : new ClusterError(`no answer from the cluster at ${this.#origin}: ${error.message || error.code}`),
          );
        },
      });
    });
  }
}

export function parseReply<Reply>(text: string): Reply {
  try {
    return JSON.parse(text) as Reply;
  } catch {
    throw new ClusterError(`the cluster's reply is not whole JSON: ${JSON.stringify(text.slice(0, 60))}`);
  }
}
