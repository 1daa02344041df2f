import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { ClientIdentity } from '../../config/key-stores.js';
import { describe } from '../../kafka/errors.js';
import type { Worker } from '../worker.js';
import { admit, type Authenticate } from './guard.js';
import { readJson, RestError, send, type Answer } from './http.js';
import { findRoute } from './routes.js';

export interface RestOptions {
  readonly host: string;
  readonly port: number;
  readonly identity?: ClientIdentity;
  readonly authenticate?: Authenticate;
}

const MAX_CONNECTIONS = 1000;
const timeouts = { headersTimeout: 20_000, requestTimeout: 60_000 };

export class RestServer {
  /** Until it is set, every call is told to come again. */
  worker: Worker | undefined;
  readonly scheme: 'http' | 'https';
  readonly #server: Server;

  constructor(private readonly options: RestOptions) {
    const { identity } = options;
    const listener = (request: IncomingMessage, response: ServerResponse): void => {
      void this.#answer(request)
        .catch((error: unknown): Answer => {
          const { status, message, headers } = error instanceof RestError ? error : new RestError(500, describe(error));
          return { status, headers, body: { error_code: status, message } };
        })
        .then((answer) => send(response, answer));
    };
    this.scheme = identity ? 'https' : 'http';
    this.#server = identity
      ? createSecureServer({ ...timeouts, ...identity }, listener)
      : createServer(timeouts, listener);
    this.#server.maxConnections = MAX_CONNECTIONS;
  }

  /** Gives the port. */
  async listen(): Promise<number> {
    await once(this.#server.listen(this.options.port, this.options.host), 'listening');
    return (this.#server.address() as AddressInfo).port;
  }

  /** Calls under way may finish. */
  close(): void {
    this.worker = undefined;
    this.#server.close();
  }

  async #answer(request: IncomingMessage): Promise<Answer> {
    await admit(request, this.options.authenticate);
    if (!this.worker) throw new RestError(503, 'The worker is starting or stopping.');
    const [, path = '', query] = /^([^?]*)\??(.*)$/s.exec(request.url!)!;
    const { handler, parts } = findRoute(request.method!, path);
    const origin = `${this.scheme}://${request.headers.host}`;
    return handler(this.worker, { parts, query: new URLSearchParams(query), origin, body: () => readJson(request) });
  }
}
