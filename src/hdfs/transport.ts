// On node:http, because a DataNode sends an unasked `100 Continue`, which undici takes for a bad response.
import http, { type ClientRequest, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import type { TLSSocket } from 'node:tls';
import type { HadoopSettings } from '../config/hadoop.js';
import { readKeyStore, readTrustStore } from '../config/key-stores.js';
import { readDuration, readSetting } from '../config/values.js';
import { FileSystemError, type Chunks, type Delegation } from './contract.js';
import { refusal } from './refusal.js';

export interface WebRequest {
  readonly method: 'GET' | 'PUT' | 'DELETE';
  readonly origin: string;
  /** The path and the query, already escaped. It may hold a token, so no message quotes it. */
  readonly target: string;
  readonly authorization?: string;
  readonly body?: Chunks;
}

function silenceLimit(settings: HadoopSettings): number {
  const name = 'dfs.webhdfs.socket.read-timeout';
  // To Hadoop a bare number is milliseconds, and zero is no limit.
  const time = (settings.get(name)?.toLowerCase() ?? '60s').replace(/^\d+$/, '$&ms');
  return /^0+\D+$/.test(time) ? 0 : readSetting(`the Hadoop setting ${name}`, time, readDuration);
}

function tlsOptions(settings: HadoopSettings): Delegation['tls'] {
  const setting = (name: string): string | undefined => settings.get(`ssl.client.${name}`);
  const [trustStore, keyStore] = [setting('truststore.location'), setting('keystore.location')].map(
    (file) => file && resolve(settings.directory ?? '.', file),
  );
  // Sites name a key store whether or not it is handed out, and Hadoop opens it only with this setting.
  const needsKey = settings.get('hadoop.ssl.require.client.cert') === 'true';
  return {
    ...(trustStore && readTrustStore(trustStore, setting('truststore.password'))),
    ...(keyStore && needsKey && readKeyStore(keyStore, setting('keystore.password'), setting('keystore.keypassword'))),
  };
}

export function connectionFailure(origin: string, error: unknown): FileSystemError {
  const { message, code } = error as NodeJS.ErrnoException;
  return new FileSystemError('unavailable', `the connection to ${origin} failed: ${message || code}`);
}

function requestFailure(origin: string, request: ClientRequest, error: NodeJS.ErrnoException): FileSystemError {
  if ((request.socket as TLSSocket | null)?.authorizationError)
    return new FileSystemError(
      'denied',
      `the certificate of ${origin} is not trusted: ${error.message}. See ssl.client.truststore.location`,
    );
  const { kind, message } = connectionFailure(origin, error);
  return new FileSystemError(
    /^(EPROTO|ERR_SSL_|HPE_INVALID_CONSTANT)/.test(error.code ?? '') ? 'refused' : kind,
    message,
  );
}

/** Each chunk has left before the next is asked for, so the source may use its buffer again. */
async function upload(request: ClientRequest, body: Chunks): Promise<void> {
  for await (const chunk of body) {
    await new Promise<void>((resolve) => {
      const done = (): void => {
        request.off('close', done);
        resolve();
      };
      request.once('close', done).write(chunk, done);
    });
    if (request.destroyed) return;
  }
  request.end();
}

export async function bodyOf(origin: string, response: IncomingMessage): Promise<string> {
  try {
    return await text(response);
  } catch (error) {
    throw connectionFailure(origin, error);
  }
}

export class Transport {
  readonly tls: Delegation['tls'];
  readonly #agent: http.Agent;
  readonly #protocol: string;
  readonly #timeout: number;
  readonly #headers: OutgoingHttpHeaders;

  constructor(origin: string, settings: HadoopSettings, tls: Delegation['tls']) {
    this.#protocol = new URL(origin).protocol;
    this.#timeout = silenceLimit(settings);
    this.tls = this.#protocol === 'https:' ? (tls ?? tlsOptions(settings)) : undefined;
    this.#agent = new (this.tls ? https : http).Agent({ keepAlive: true, ...this.tls });
    this.#headers = {
      'user-agent': 'elastigres',
      [settings.get('dfs.webhdfs.rest-csrf.custom-header') ?? 'X-XSRF-HEADER']: '""',
    };
  }

  /** Resolves with a success or a redirect, whose body the caller must read or destroy. */
  async send(request: WebRequest): Promise<IncomingMessage> {
    const response = await this.#exchange(request);
    const status = response.statusCode!;
    if (status < 300 || status === 307) return response;
    const body = await bodyOf(request.origin, response).catch(() => '');
    throw refusal(request.origin, status, body);
  }

  close(): void {
    this.#agent.destroy();
  }

  #exchange({ method, origin, target, authorization, body }: WebRequest): Promise<IncomingMessage> {
    // A redirect from HTTPS to HTTP would send the data and the token in the clear.
    if (!origin.startsWith(`${this.#protocol}//`))
      throw new FileSystemError('refused', `a redirect to ${origin} would change the protocol`);
    const headers = {
      ...this.#headers,
      ...(authorization && { authorization }),
      ...(body && { 'content-type': 'application/octet-stream' }),
    };
    return new Promise((resolve, reject) => {
      const options = { method, path: target, headers, agent: this.#agent, timeout: this.#timeout };
      const request = http.request(origin, options, (response) => {
        // A DataNode can refuse an upload before it has read it.
        if (!request.writableEnded) response.once('close', () => request.destroy());
        resolve(response);
      });
      request.on('timeout', () => request.destroy(new Error(`silent for ${this.#timeout / 1000} s`)));
      request.on('error', (error) => reject(requestFailure(origin, request, error)));
      upload(request, body ?? []).catch((error: Error) => {
        reject(error);
        request.destroy();
      });
    });
  }
}
