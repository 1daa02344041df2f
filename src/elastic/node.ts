import type { ConnectionOptions } from 'node:tls';
import { Pool, type Dispatcher } from 'undici';
import type { ClusterSettings } from '../config/cluster-settings.js';
import { refusal } from './error.js';
import { noAnswer } from './no-answer.js';
import { ReplyBuffer } from './reply-buffer.js';

/** The Authorization header, or what makes one for each request to a host. */
export type Authorization = string | ((host: string) => Promise<string>);

export interface NodeOptions extends Pick<ClusterSettings, 'tls' | 'connectTimeout' | 'requestTimeout'> {
  readonly authorization?: Authorization;
}

export interface Message {
  readonly method: Dispatcher.HttpMethod;
  /** With its query string, and without a leading slash. */
  readonly path: string;
  readonly body?: string | Buffer;
  readonly contentType: string;
  readonly signal?: AbortSignal;
}

const DEFAULT_CONNECT_TIMEOUT = 10_000;
/** One request may aggregate a whole index. */
const DEFAULT_REQUEST_TIMEOUT = 300_000;

function tlsOptions({ identity, trust, verifyHostnames = true }: NodeOptions['tls'] = {}): ConnectionOptions {
  return { ...identity, ...trust, ...(!verifyHostnames && { checkServerIdentity: () => undefined }) };
}

/** The connections to one node. */
export class ClusterNode {
  readonly #url: URL;
  readonly #prefix: string;
  readonly #pool: Pool;
  readonly #authorization: Authorization | undefined;

  constructor(
    readonly url: string,
    { authorization, tls, connectTimeout, requestTimeout }: NodeOptions,
  ) {
    this.#url = new URL(url);
    this.#prefix = this.#url.pathname.replace(/\/?$/, '/');
    this.#authorization = authorization;
    const timeout = connectTimeout ?? Math.min(DEFAULT_CONNECT_TIMEOUT, requestTimeout ?? Infinity);
    this.#pool = new Pool(this.#url.origin, {
      connections: 128,
      keepAliveTimeout: 30_000,
      headersTimeout: requestTimeout ?? DEFAULT_REQUEST_TIMEOUT,
      bodyTimeout: requestTimeout ?? DEFAULT_REQUEST_TIMEOUT,
      connect: { ...tlsOptions(tls), timeout },
    });
  }

  /** One try. */
  send(message: Message): Promise<Buffer> {
    const authorization = this.#authorization;
    if (typeof authorization !== 'function') return this.#dispatch(message, authorization);
    return authorization(this.#url.hostname).then((header) => this.#dispatch(message, header));
  }

  close(): Promise<void> {
    return this.#pool.close();
  }

  destroy(): Promise<void> {
    return this.#pool.destroy();
  }

  #dispatch({ method, path, body, contentType, signal }: Message, authorization?: string): Promise<Buffer> {
    const headers = { accept: 'application/json', 'content-type': contentType, authorization };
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
      this.#pool.dispatch(
        { method, path: this.#prefix + path, headers, body },
        {
          // Comes once there is a connection, and before any byte of the request is written to it.
          onRequestStart: (started) => {
            controller = started;
            if (signal?.aborted) abort();
          },
          onResponseStart: (_, statusCode, replyHeaders) => {
            status = statusCode;
            reply = new ReplyBuffer(Number(replyHeaders['content-length']) || 0);
          },
          onResponseData: (_, chunk) => reply.append(chunk),
          onResponseEnd: () => {
            signal?.removeEventListener('abort', abort);
            if (status < 300) resolve(reply.bytes);
            else reject(refusal(status, reply.bytes.toString(), authorization));
          },
          onResponseError: (_, error) => {
            signal?.removeEventListener('abort', abort);
            reject(noAnswer(this.#url, error, controller !== undefined));
          },
        },
      );
    });
  }
}
