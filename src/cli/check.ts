import { requireDemand, requireNoOwnCredentials } from '../auth/cluster-login.js';
import { tlsPolicy } from '../auth/tls-policy.js';
import { readUsers } from '../auth/user-file.js';
import type { Catalog } from '../catalog/catalog.js';
import type { ExternalCatalog } from '../catalog/external.js';
import { NO_RETRIES } from '../config/backoff.js';
import { catalogFile } from '../config/catalog-file.js';
import type { ClusterSettings } from '../config/cluster-settings.js';
import type { ServeSettings } from '../config/serve-settings.js';
import type { TableDescription } from '../config/table-files.js';
import { exists } from '../config/text-file.js';
import { startEngines } from '../engine/pool.js';
import { QueryService } from '../query/queries.js';
import { listeningAddress, type Access } from '../session/access.js';
import { SqlError } from '../sql/error.js';
import { parseStatement } from '../sql/parser.js';
import { quoteIdentifier } from '../sql/quote.js';
import type { StatementContext } from '../sql/result.js';
import type { View } from '../sql/view.js';
import { log, withoutCredentials } from './output.js';
import { reachCluster } from './reach.js';
import { clusterOf, openCatalog, openExternal, readSources, type Sources } from './sources.js';

const TIMEOUT_MS = 15_000;

/** A line for each thing that was tried. */
class Findings {
  problems = 0;

  async add(subject: string, examine: () => string | Promise<string>): Promise<void> {
    let line: string;
    try {
      line = `ok      ${subject}: ${await examine()}`;
    } catch (error) {
      this.problems++;
      const detail = error instanceof SqlError ? error.diagnostics.detail : undefined;
      line = `FAILED  ${subject}: ${[(error as Error).message, detail].filter(Boolean).join('. ')}`;
    }
    console.log(withoutCredentials(line));
  }
}

function describeCatalog({ configDirectory, defaultSchema }: ServeSettings): string {
  if (!exists(catalogFile(configDirectory))) return 'there is none, so the defaults apply';
  return `valid; the default schema is ${defaultSchema ?? 'public'}`;
}

async function describeLogins({ authentication, cluster, host }: ServeSettings): Promise<string> {
  await listeningAddress(host, { checksPasswords: authentication !== undefined } as Access);
  if (!authentication) return `anyone may log in, on ${host}`;
  if (authentication.kind === 'users')
    return `${authentication.file} has ${readUsers(authentication.file).size} user(s)`;
  requireNoOwnCredentials(cluster);
  return 'passwords go to the cluster';
}

async function describeTls({ tls = { mode: 'on' } }: ServeSettings): Promise<string> {
  await tlsPolicy(tls, log);
  return tls.mode === 'off' ? 'off' : `${tls.mode}, with ${tls.files?.certificate ?? 'a self-signed certificate'}`;
}

/** `first` holds the first node that named its cluster. */
async function describeNode(
  settings: ClusterSettings,
  passesLogins: boolean,
  first: Map<string, string>,
): Promise<string> {
  const identity = await reachCluster(settings, passesLogins);
  if (passesLogins) await requireDemand(settings, false);
  if (!identity) {
    if (passesLogins) return 'it answers, and asks for a password';
    if (settings.authorization !== undefined || settings.tls?.identity)
      return 'it answers, but does not let this user ask for its version';
    throw new Error('the cluster answered 403 to a request without credentials. Give it a user and password.');
  }
  const { product, name, id } = identity;
  if (first.size === 0) first.set(id, settings.nodes.join());
  if (!first.has(id))
    throw new Error(`it is not in the same cluster as ${[...first.values()].join()}. List the nodes of one cluster.`);
  return `${product}, cluster "${name}"`;
}

async function describeTable(catalog: Catalog, table: TableDescription): Promise<string> {
  await catalog.find(table);
  return `${table.schema}.${table.name} reads ${table.index}`;
}

async function describeHive(hive: ExternalCatalog, { authentication, hiveUsers = [] }: ServeSettings): Promise<string> {
  const tables = `${(await hive.list()).length} table(s)`;
  if (authentication?.kind !== 'cluster') return tables;
  return `${tables}, for ${hiveUsers.join(', ') || 'nobody until elastigres.hive.users is set'}`;
}

async function checkNodes(findings: Findings, sources: Sources, passesLogins: boolean): Promise<void> {
  const { cluster, tables } = sources;
  const tried = new Set<string>();
  for (const { nodes } of [cluster, ...tables.map((table) => clusterOf(sources, table))]) {
    const first = new Map<string, string>();
    for (const node of nodes) {
      if (!tried.has(node))
        await findings.add(node, () => describeNode({ ...cluster, nodes: [node] }, passesLogins, first));
      tried.add(node);
    }
  }
}

/** Has PostgreSQL bind each view, as it would for a client. */
async function checkViews(findings: Findings, views: readonly View[], catalog: Catalog): Promise<void> {
  const engines = await startEngines();
  const queries = new QueryService(catalog, engines);
  const context: StatementContext = {
    user: 'check',
    database: 'check',
    processId: 1,
    settings: new Map([['search_path', catalog.searchPath]]),
    transactionStart: Date.now(),
    signal: new AbortController().signal,
    notify: () => {},
  };
  for (const { origin, schema, name } of views) {
    await findings.add(origin!, async () => {
      const statement = parseStatement(`TABLE ${quoteIdentifier(schema)}.${quoteIdentifier(name)}`);
      const { fields = [] } = await queries.describe(statement, [], context, true);
      return `${schema}.${name} has ${fields.length} column(s)`;
    });
  }
  await engines.close();
}

async function checkSources(findings: Findings, sources: Sources, settings: ServeSettings): Promise<void> {
  const { tables, views } = sources;
  const passesLogins = settings.authentication?.kind === 'cluster';
  await checkNodes(findings, sources, passesLogins);
  const hive = await openExternal(sources);
  if (hive) await findings.add('Hive', () => describeHive(hive, settings));
  const { catalog, close } = openCatalog(sources, hive);
  if (passesLogins) {
    for (const { origin } of [...tables, ...views])
      await findings.add(origin!, () => 'its syntax is valid; what it reads cannot be seen without a password');
  } else {
    for (const table of tables) await findings.add(table.origin, () => describeTable(catalog, table));
    if (views.length > 0) await checkViews(findings, views, catalog);
  }
  await Promise.all([close(), hive?.close()]);
}

/** Tries all that `serve` would need. A bad file throws at once, and any other failure at the end. */
export async function check(settings: ServeSettings): Promise<void> {
  const requestTimeout = settings.cluster.requestTimeout ?? TIMEOUT_MS;
  const sources = readSources({ ...settings, cluster: { ...settings.cluster, requestTimeout, retry: NO_RETRIES } });
  const findings = new Findings();
  await findings.add(catalogFile(settings.configDirectory), () => describeCatalog(settings));
  await findings.add('logins', () => describeLogins(settings));
  await findings.add('TLS for clients', () => describeTls(settings));
  await checkSources(findings, sources, settings);
  if (findings.problems > 0) throw new Error(`${findings.problems} of the checks failed.`);
}
