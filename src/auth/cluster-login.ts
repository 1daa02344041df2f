import { apiKeyAuthorization, basicAuthorization, type ClusterSettings } from '../config/cluster-settings.js';
import { ClusterError } from '../elastic/error.js';
import type { Authorization } from '../elastic/node.js';
import { SqlError, SqlState } from '../sql/error.js';
import type { Connection } from '../wire/connection.js';
import { decodePassword } from '../wire/frontend.js';
import { greet } from './greeting.js';
import { cannotCheck, wrongPassword } from './refusal.js';
import { LoginThrottle } from './throttle.js';

/** The user whose password is an API key, in the encoded form that the cluster gives out. */
const API_KEY_USER = '_apikey';
const Status = { ok: 200, unauthorized: 401, forbidden: 403 };

/** Undefined for what the header cannot carry. */
function authorizationOf(user: string, password: Buffer): string | undefined {
  if (user === API_KEY_USER) return apiKeyAuthorization(password.toString());
  return user.includes(':') || password.length === 0 ? undefined : basicAuthorization(user, password);
}

/** The reply's body is dropped, as a proxy may echo the credentials in it. Rejects if no node answers. */
async function statusFor(settings: ClusterSettings, authorization: string | undefined): Promise<number> {
  try {
    await greet({ ...settings, authorization });
    return Status.ok;
  } catch (error) {
    if (error instanceof ClusterError && error.status !== undefined) return error.status;
    throw error;
  }
}

export function requireNoOwnCredentials({ authorization }: ClusterSettings): void {
  if (authorization === undefined) return;
  throw new Error(
    "with --auth cluster each client brings its own password. Take the user out of the cluster's URL, " +
      'and the elasticsearch.auth keys out of the catalog file.',
  );
}

/**
 * Rejects unless the cluster demands a password where it must. One that knows the server by its client certificate may
 * fall back on that when a password is wrong. `isExposed`: other machines can reach the server.
 */
export async function requireDemand(settings: ClusterSettings, isExposed: boolean): Promise<void> {
  const hasCertificate = settings.tls?.identity !== undefined;
  if (!(isExposed || hasCertificate) || (await statusFor(settings, undefined)) === Status.unauthorized) return;
  const risk = hasCertificate ? "give clients the rights of the server's own certificate" : 'take any password';
  throw new ClusterError(
    `${settings.nodes.join(', ')} does not answer 401 to a request without credentials, so it might ${risk}`,
  );
}

/** A client's header for a cluster that its login was not checked against, as a table file or a reload may name. */
export function onBehalf(settings: ClusterSettings, authorization: string): Authorization {
  if (!settings.tls?.identity) return authorization;
  let isProved = false;
  return async () => {
    if (!isProved) await requireDemand(settings, false);
    isProved = true;
    return authorization;
  };
}

/** Checks logins by passing the client's user and password to the cluster. */
export class ClusterLogin {
  readonly #throttle = new LoginThrottle();

  constructor(
    private readonly settings: ClusterSettings,
    private readonly log: (message: string) => void,
  ) {
    requireNoOwnCredentials(settings);
  }

  /** Gives the Authorization header that the cluster has accepted. */
  async check(connection: Connection, user: string, isExposed: boolean): Promise<string> {
    if (!connection.isPrivate) {
      throw new SqlError(SqlState.invalidAuthorization, 'a password is taken in clear only over TLS', {
        hint: 'Connect with sslmode=require or stricter.',
      });
    }
    const password = decodePassword(await connection.challenge({ kind: 'passwordRequest' }));
    const authorization = authorizationOf(user, password);
    if (
      authorization === undefined ||
      !(await this.#throttle.attempt(connection.peer.address, user, () => this.#isAccepted(authorization, isExposed)))
    )
      throw wrongPassword(user);
    return authorization;
  }

  async #isAccepted(authorization: string, isExposed: boolean): Promise<boolean> {
    try {
      await requireDemand(this.settings, isExposed);
      const status = await statusFor(this.settings, authorization);
      // A user who may only read indices is known to the cluster, but refused this request.
      if (!Object.values(Status).includes(status)) throw new ClusterError(`it answered ${status}`);
      return status !== Status.unauthorized;
    } catch (error) {
      if (!(error instanceof ClusterError)) throw error;
      this.log(`cannot check a login against the cluster: ${error.message}.`);
      throw cannotCheck();
    }
  }
}
