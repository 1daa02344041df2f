import { createHmac, randomBytes } from 'node:crypto';
import { ClusterLogin } from '../auth/cluster-login.js';
import { Leases } from '../auth/leases.js';
import type { ExternalCatalog } from '../catalog/external.js';
import type { Authentication } from '../config/security.js';
import type { Engines } from '../engine/contract.js';
import type { Queries } from '../query/contract.js';
import { QueryService } from '../query/queries.js';
import type { Access, Grant } from '../session/access.js';
import { reachCluster } from './reach.js';
import { mainCluster, openCatalog, openExternal, readSources, type SourceOptions, type Sources } from './sources.js';

export interface AccessOptions extends SourceOptions {
  readonly authentication?: Authentication;
  readonly hiveUsers?: readonly string[];
  readonly log: (message: string) => void;
}

export interface ClosableAccess extends Access {
  /** Open sessions use the new settings from their next statement on. Changes nothing if it rejects. */
  reload(options: AccessOptions): Promise<void>;
  close(): Promise<void>;
}

/** What one reading of the configuration gave. */
interface Generation {
  readonly sources: Sources;
  readonly external: ExternalCatalog | undefined;
  /** Present when passwords go to the cluster. */
  readonly login: ClusterLogin | undefined;
  readonly hiveUsers: readonly string[];
}

/** A login that the cluster has accepted. */
interface PassedLogin {
  readonly user: string;
  readonly authorization: string;
}

const MAX_IDLE_REALMS = 64;
const REALM_IDLE_MS = 10 * 60_000;
/** How long a statement may go on reading after its settings have been replaced. */
const RETIREMENT_MS = 60 * 60_000;

/** Closes what a reload has replaced, once its readers have had their time. */
class Retirements {
  readonly #waiting = new Set<() => Promise<void>>();

  add(close: () => Promise<void>): void {
    this.#waiting.add(close);
    setTimeout(() => this.#waiting.delete(close) && void close(), RETIREMENT_MS).unref();
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.#waiting, (close) => close()));
    this.#waiting.clear();
  }
}

async function readGeneration(options: AccessOptions): Promise<Generation> {
  const sources = readSources(options);
  const passesLogins = options.authentication?.kind === 'cluster';
  const login = passesLogins ? new ClusterLogin(mainCluster(sources), options.log) : undefined;
  return { sources, login, hiveUsers: options.hiveUsers ?? [], external: await openExternal(sources) };
}

function warnOfHindrances({ sources, login, hiveUsers }: Generation, log: AccessOptions['log']): void {
  if (login && sources.hive && hiveUsers.length === 0)
    log('with --auth cluster, Hive tables are shown to nobody until elastigres.hive.users names who may read them.');
  const cluster = mainCluster(sources);
  if (cluster.nodes.length === 0) return;
  reachCluster(cluster, login !== undefined).catch((error: Error) =>
    log(`${error.message} Queries will fail until that is mended.`),
  );
}

/** The cluster's permissions say nothing of Hive, whose tables are read as the server's own user. */
function externalFor({ external, hiveUsers }: Generation, login?: PassedLogin): ExternalCatalog | undefined {
  return !login || hiveUsers.includes(login.user) || hiveUsers.includes('*') ? external : undefined;
}

/** The cluster need not be up yet. */
export async function startAccess(options: AccessOptions, engines: Engines): Promise<ClosableAccess> {
  const { authentication, log } = options;
  const users =
    authentication?.kind === 'users'
      ? new (await import('../auth/user-login.js')).UserLogin(authentication.file, log)
      : undefined;
  let generation = await readGeneration(options);
  warnOfHindrances(generation, log);
  const retirements = new Retirements();

  /** The tables as one credential sees them, under the latest settings. */
  const openRealm = (login?: PassedLogin): { queries: Queries; close(): Promise<void> } => {
    let opened: { generation: Generation; queries: Queries; close: () => Promise<void> } | undefined;
    const current = (): Queries => {
      if (opened?.generation === generation) return opened.queries;
      if (opened) retirements.add(opened.close);
      const { catalog, close } = openCatalog(generation.sources, externalFor(generation, login), login?.authorization);
      opened = { generation, queries: new QueryService(catalog, engines), close };
      return opened.queries;
    };
    return {
      queries: {
        describe: (...args) => current().describe(...args),
        defineView: (...args) => current().defineView(...args),
        run: (...args) => current().run(...args),
      },
      close: async () => opened?.close(),
    };
  };
  const shared = openRealm();
  const realms = new Leases<typeof shared>(MAX_IDLE_REALMS, REALM_IDLE_MS);
  // A realm's name travels with every statement, so it must not give the password away.
  const namingKey = randomBytes(32);

  return {
    checksPasswords: authentication !== undefined,
    async admit(connection, user, isExposed): Promise<Grant> {
      await users?.check(connection, user);
      if (!generation.login) return { queries: shared.queries };
      const authorization = await generation.login.check(connection, user, isExposed);
      const realm = createHmac('sha256', namingKey).update(authorization).digest('base64');
      const { resource, release } = realms.take(realm, () => openRealm({ user, authorization }));
      return { queries: resource.queries, realm, release };
    },
    async reload(latest) {
      const { external } = generation;
      generation = await readGeneration(latest);
      if (external) retirements.add(() => external.close());
      warnOfHindrances(generation, log);
    },
    async close() {
      await Promise.all([shared.close(), realms.close(), retirements.close(), generation.external?.close()]);
    },
  };
}
