import type { IncomingMessage } from 'node:http';
import { userInfo } from 'node:os';
import type { HadoopSettings } from '../config/hadoop.js';
import { KerberosError } from '../kerberos/error.js';
import { failedWith, FileSystemError, type Chunks, type Delegation, type FileSystemOptions } from './contract.js';
import { StaleTokenError } from './refusal.js';
import { bodyOf, Transport, type WebRequest } from './transport.js';

export interface Operation {
  readonly method: WebRequest['method'];
  readonly path: string;
  readonly query: Readonly<Record<string, string | number | boolean | undefined>>;
  /** For the DataNode that the NameNode redirects to. */
  readonly body?: () => Chunks;
  /** Called each time the request goes out. */
  readonly onSend?: () => void;
}

export interface Answer {
  readonly origin: string;
  readonly response: IncomingMessage;
}

const CANCEL_TIMEOUT = 2000;

function targetOf({ path, query }: Operation): string {
  // Some releases do not decode %3D in a path.
  const escaped = encodeURIComponent(path).replaceAll('%2F', '/').replaceAll('%3D', '=');
  const parameters = Object.entries(query).flatMap(([name, value]) =>
    value === undefined ? [] : [`${name}=${encodeURIComponent(value)}`],
  );
  return `/webhdfs/v1${escaped}?${parameters.join('&')}`;
}

export async function jsonOf<Reply>({ origin, response }: Answer): Promise<Reply> {
  const body = await bodyOf(origin, response);
  try {
    return JSON.parse(body || '{}') as Reply;
  } catch {
    // A long listing is sent as it is made, so it can break off after its status line.
    throw new FileSystemError('unavailable', `the answer of ${origin} is not whole JSON`);
  }
}

/** The NameNodes of one file system: finds the active one, says who we are, and follows it to a DataNode. */
export class NameNodes {
  readonly #origins: readonly string[];
  readonly #transport: Transport;
  readonly #authorization: FileSystemOptions['authorization'];
  readonly #user: string | undefined;
  readonly #givenToken: string | undefined;
  #active = 0;
  #isClosed = false;
  /** Without a token of ours, the NameNode would make and store a new one for every file read or written. */
  #token: Promise<string | undefined> | undefined;
  #failedDataNode: string | undefined;

  constructor(origins: readonly string[], settings: HadoopSettings, options: FileSystemOptions) {
    const { authorization, user, token, tls } = options;
    this.#origins = origins;
    this.#transport = new Transport(origins[0]!, settings, tls);
    this.#authorization = authorization;
    this.#givenToken = token;
    this.#user = authorization || token ? undefined : user || process.env.HADOOP_USER_NAME || userInfo().username;
  }

  /** Has a token once a request has been answered. */
  async delegation(): Promise<Delegation> {
    return { user: this.#user, token: await this.#token, tls: this.#transport.tls };
  }

  /** Tries each NameNode once, starting with the last one that answered. */
  async ask(operation: Operation): Promise<Answer> {
    const first = this.#active;
    const failures = new Set<string>();
    for (const step of this.#origins.keys()) {
      const index = (first + step) % this.#origins.length;
      try {
        const answer = await this.#askWithToken(this.#origins[index]!, operation);
        this.#active = index;
        return answer;
      } catch (error) {
        if (!failedWith(error, 'unavailable')) {
          this.#active = index;
          throw error;
        }
        failures.add((error as Error).message);
      }
    }
    throw new FileSystemError('unavailable', [...failures].join('; '));
  }

  async close(): Promise<void> {
    const giveUp = (): void => {
      this.#isClosed = true;
      this.#transport.close();
    };
    const timer = setTimeout(giveUp, CANCEL_TIMEOUT);
    // A token that cannot be cancelled expires by itself.
    await this.#cancelToken().catch(() => {});
    clearTimeout(timer);
    giveUp();
  }

  async #cancelToken(): Promise<void> {
    const token = await this.#token;
    if (!token) return;
    const query = { op: 'CANCELDELEGATIONTOKEN', token };
    await jsonOf(await this.#send(this.#origins[this.#active]!, { method: 'PUT', path: '/', query }));
  }

  async #fetchToken(origin: string): Promise<string | undefined> {
    const answer = await this.#send(origin, { method: 'GET', path: '/', query: { op: 'GETDELEGATIONTOKEN' } });
    return (await jsonOf<{ Token?: { urlString: string } | null }>(answer)).Token?.urlString;
  }

  async #askWithToken(origin: string, operation: Operation, mayReplaceToken = true): Promise<Answer> {
    if (!this.#authorization) return this.#send(origin, operation, this.#givenToken);
    const token = (this.#token ??= this.#fetchToken(origin));
    const forget = (): void => {
      if (this.#token === token) this.#token = undefined;
    };
    const delegation = await token.catch((error: unknown) => {
      forget();
      throw error;
    });
    try {
      return await this.#send(origin, operation, delegation);
    } catch (error) {
      if (!(error instanceof StaleTokenError) || !mayReplaceToken) throw error;
      forget();
      return this.#askWithToken(origin, operation, false);
    }
  }

  async #negotiate(origin: string): Promise<string | undefined> {
    try {
      return await this.#authorization?.(new URL(origin).hostname);
    } catch (error) {
      if (!(error instanceof KerberosError)) throw error;
      throw new FileSystemError(error.isPassing ? 'unavailable' : 'denied', error.message);
    }
  }

  #exchange(request: WebRequest): Promise<IncomingMessage> {
    if (this.#isClosed) throw new FileSystemError('unavailable', 'the file system is closed');
    return this.#transport.send(request);
  }

  async #send(origin: string, operation: Operation, delegation?: string): Promise<Answer> {
    const { method, query } = operation;
    // The NameNode takes ten minutes to give a DataNode up. It may be the only one, so it is passed over just once.
    const excludedatanodes = this.#failedDataNode;
    this.#failedDataNode = undefined;
    const target = targetOf({
      ...operation,
      query: { ...query, 'user.name': this.#user, delegation, excludedatanodes },
    });
    const authorization = delegation ? undefined : await this.#negotiate(origin);
    operation.onSend?.();
    const response = await this.#exchange({ method, origin, target, authorization });
    if (response.statusCode !== 307) return { origin, response };
    await bodyOf(origin, response);
    return this.#follow(response.headers.location ?? '', operation);
  }

  async #follow(location: string, { method, body }: Operation): Promise<Answer> {
    // A URL parser would change the escapes.
    const [, origin = '', target = ''] = /^(https?:\/\/[^/]+)(\/.*)$/.exec(location) ?? [];
    if (!URL.canParse(origin))
      throw new FileSystemError('refused', 'the NameNode redirected to something that is no URL');
    try {
      return { origin, response: await this.#exchange({ method, origin, target, body: body?.() }) };
    } catch (error) {
      if (failedWith(error, 'unavailable')) this.#failedDataNode = new URL(origin).hostname;
      throw error;
    }
  }
}
