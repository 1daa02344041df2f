import { NO_RETRIES } from '../config/backoff.js';
import type { ClusterSettings } from '../config/cluster-settings.js';
import { Cluster } from '../elastic/cluster.js';
import { ClusterError } from '../elastic/error.js';
import { SqlError, SqlState } from '../sql/error.js';
import type { Connection } from '../wire/connection.js';
import { decodePassword } from '../wire/frontend.js';
import { cannotCheck, wrongPassword } from './refusal.js';

/** The user whose password is an API key, in the encoded form that the cluster gives out. */
const API_KEY_USER = '_apikey';
const CHECK_TIMEOUT_MS = 15_000;
const Status = { ok: 200, unauthorized: 401, forbidden: 403 };

/** Undefined for what the header cannot carry. */
function authorizationOf(user: string, password: Buffer): string | undefined {
  if (user === API_KEY_USER) {
    const key = password.toString();
    return /^[\w+/-]+={0,2}$/.test(key) ? `ApiKey ${key}` : undefined;
  }
  if (user.includes(':') || password.length === 0) return undefined;
  return `Basic ${Buffer.concat([Buffer.from(`${user}:`), password]).toString('base64')}`;
}

/** Checks logins by passing the client's user and password to the cluster. */
export class ClusterLogin {
  constructor(
    private readonly settings: ClusterSettings,
    private readonly log: (message: string) => void,
  ) {
    if (settings.authorization !== undefined)
      throw new Error(
        "with --auth cluster each client brings its own password. Take the user out of the cluster's URL.",
      );
  }

  /** Gives the Authorization header that the cluster has accepted. `isExposed`: other machines can reach the server. */
  async check(connection: Connection, user: string, isExposed: boolean): Promise<string> {
    if (!connection.isPrivate) {
      throw new SqlError(SqlState.invalidAuthorization, 'a password is taken in clear only over TLS', {
        hint: 'Connect with sslmode=require or stricter.',
      });
    }
    const password = decodePassword(await connection.challenge({ kind: 'passwordRequest' }));
    const authorization = authorizationOf(user, password);
    if (authorization === undefined) throw wrongPassword(user);
    if (isExposed && (await this.#statusFor(undefined)) !== Status.unauthorized) {
      this.#fail('it does not answer 401 to a request without credentials, so it might take any password');
    }
    const status = await this.#statusFor(authorization);
    if (status === Status.unauthorized) throw wrongPassword(user);
    // A user who may only read indices is known to the cluster, but refused this request.
    if (status !== Status.ok && status !== Status.forbidden) this.#fail(`it answered ${status}`);
    return authorization;
  }

  /** The reply's body is dropped, as a proxy may echo the credentials in it. */
  async #statusFor(authorization: string | undefined): Promise<number> {
    const cluster = new Cluster({ ...this.settings, authorization, requestTimeout: CHECK_TIMEOUT_MS });
    try {
      await cluster.bytes({ method: 'GET', path: '', retry: NO_RETRIES });
      return Status.ok;
    } catch (error) {
      if (!(error instanceof ClusterError)) throw error;
      return error.status ?? this.#fail(error.message);
    } finally {
      await cluster.close();
    }
  }

  #fail(cause: string): never {
    this.log(`elastigres: cannot check a login against the cluster: ${cause}.`);
    throw cannotCheck();
  }
}
