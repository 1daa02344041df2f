import { createHmac, randomBytes } from 'node:crypto';
import { ClusterLogin } from '../auth/cluster-login.js';
import { Leases } from '../auth/leases.js';
import { Catalog } from '../catalog/catalog.js';
import { NO_RETRIES } from '../config/backoff.js';
import type { ClusterSettings } from '../config/cluster-settings.js';
import type { Authentication } from '../config/security.js';
import { Cluster } from '../elastic/cluster.js';
import type { Engines } from '../engine/contract.js';
import type { Queries } from '../query/contract.js';
import { QueryService } from '../query/queries.js';
import { openAccess, type Access } from '../session/access.js';

export interface AccessOptions {
  readonly cluster: ClusterSettings;
  readonly authentication?: Authentication;
  readonly log: (message: string) => void;
}

export interface ClosableAccess extends Access {
  close(): Promise<void>;
}

/** The cluster as one credential sees it. */
interface Realm {
  readonly cluster: Cluster;
  readonly queries: Queries;
  readonly close: () => Promise<void>;
}

const MAX_IDLE_REALMS = 64;
const REALM_IDLE_MS = 10 * 60_000;

function openRealm(
  { cluster: settings }: AccessOptions,
  engines: Engines,
  authorization = settings.authorization,
): Realm {
  const cluster = new Cluster({ ...settings, authorization });
  const catalog = new Catalog(cluster, settings.scrollSize);
  const close = async (): Promise<void> => {
    catalog.close();
    await cluster.close();
  };
  return { cluster, queries: new QueryService(catalog, engines), close };
}

function passThrough(options: AccessOptions, engines: Engines): ClosableAccess {
  const login = new ClusterLogin(options.cluster, options.log);
  const realms = new Leases<Realm>(MAX_IDLE_REALMS, REALM_IDLE_MS);
  // A realm's name travels with every statement, so it must not give the password away.
  const namingKey = randomBytes(32);
  return {
    checksPasswords: true,
    async admit(connection, user, isExposed) {
      const authorization = await login.check(connection, user, isExposed);
      const realm = createHmac('sha256', namingKey).update(authorization).digest('base64');
      const { resource, release } = realms.take(realm, () => openRealm(options, engines, authorization));
      return { queries: resource.queries, realm, release };
    },
    close: () => realms.close(),
  };
}

/** The cluster need not be up yet. */
export async function startAccess(options: AccessOptions, engines: Engines): Promise<ClosableAccess> {
  const { authentication, log } = options;
  if (authentication?.kind === 'cluster') return passThrough(options, engines);
  const users = authentication && new (await import('../auth/user-login.js')).UserLogin(authentication.file, log);
  const { cluster, queries, close } = openRealm(options, engines);
  cluster
    .bytes({ method: 'GET', path: '', retry: NO_RETRIES })
    .catch((error: Error) =>
      log(`elastigres: ${error.message}. Queries will fail until that is mended; check the URL.`),
    );
  if (!users) return { ...openAccess(queries), close };
  return {
    checksPasswords: true,
    admit: (connection, user) => users.check(connection, user).then(() => ({ queries })),
    close,
  };
}
