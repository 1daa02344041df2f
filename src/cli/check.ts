import { existsSync } from 'node:fs';
import { requireDemand, requireNoOwnCredentials } from '../auth/cluster-login.js';
import { tlsPolicy } from '../auth/tls-policy.js';
import { readUsers } from '../auth/user-file.js';
import type { Catalog } from '../catalog/catalog.js';
import { NO_RETRIES } from '../config/backoff.js';
import { catalogFile } from '../config/catalog-file.js';
import type { ClusterSettings } from '../config/cluster-settings.js';
import type { ServeSettings } from '../config/serve-settings.js';
import type { TableDescription } from '../config/table-files.js';
import { Cluster } from '../elastic/cluster.js';
import { ClusterError } from '../elastic/error.js';
import { listeningAddress, type Access } from '../session/access.js';
import { SqlError } from '../sql/error.js';
import { log, withoutCredentials } from './output.js';
import { clusterOf, openCatalog, openExternal, readSources, type Sources } from './sources.js';

const TIMEOUT_MS = 15_000;

interface Greeting {
  readonly cluster_name?: string;
  readonly cluster_uuid?: string;
  readonly version?: { readonly number?: string; readonly distribution?: string };
}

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
  if (!existsSync(catalogFile(configDirectory))) return 'there is none, so the defaults apply';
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
  const cluster = new Cluster(settings);
  try {
    if (passesLogins) await requireDemand(settings, false);
    const greeting = await cluster.json<Greeting | null>({ method: 'GET', path: '' });
    const { cluster_name: name, cluster_uuid: id = '', version } = greeting ?? {};
    if (!version?.number) throw new Error('it answers, but not as Elasticsearch or OpenSearch does');
    if (first.size === 0) first.set(id, settings.nodes.join());
    if (!first.has(id))
      throw new Error(`it is not in the same cluster as ${[...first.values()].join()}. List the nodes of one cluster.`);
    return `${version.distribution === 'opensearch' ? 'OpenSearch' : 'Elasticsearch'} ${version.number}, cluster "${name}"`;
  } catch (error) {
    const status = error instanceof ClusterError ? error.status : undefined;
    if (status === 401 && passesLogins) return 'it answers, and asks for a password';
    if (status === 403 && settings.authorization !== undefined)
      return 'it answers, but does not let this user ask for its version';
    throw error;
  } finally {
    await cluster.close();
  }
}

async function describeTable(catalog: Catalog, table: TableDescription): Promise<string> {
  await catalog.find(table);
  return `${table.schema}.${table.name} reads ${table.index}`;
}

async function describeHive(sources: Sources): Promise<string> {
  const external = (await openExternal(sources))!;
  return `${(await external.list().finally(() => external.close())).length} table(s)`;
}

async function checkSources(findings: Findings, sources: Sources, passesLogins: boolean): Promise<void> {
  const { cluster, tables, views, hive } = sources;
  const tried = new Set<string>();
  for (const { nodes } of [cluster, ...tables.map((table) => clusterOf(sources, table))]) {
    const first = new Map<string, string>();
    for (const node of nodes) {
      if (!tried.has(node))
        await findings.add(node, () => describeNode({ ...cluster, nodes: [node] }, passesLogins, first));
      tried.add(node);
    }
  }
  const { catalog, close } = openCatalog(sources, undefined);
  for (const table of tables) {
    await findings.add(table.origin, () =>
      passesLogins ? 'valid; its index cannot be seen without a password' : describeTable(catalog, table),
    );
  }
  await close();
  for (const { origin, schema, name } of views)
    await findings.add(origin!, () => `the syntax of ${schema}.${name} is valid`);
  if (hive) await findings.add('Hive', () => describeHive(sources));
}

/** Tries all that `serve` would need. A bad file throws at once, and any other failure at the end. */
export async function check(settings: ServeSettings): Promise<void> {
  const requestTimeout = settings.cluster.requestTimeout ?? TIMEOUT_MS;
  const sources = readSources({ ...settings, cluster: { ...settings.cluster, requestTimeout, retry: NO_RETRIES } });
  const findings = new Findings();
  await findings.add(catalogFile(settings.configDirectory), () => describeCatalog(settings));
  await findings.add('logins', () => describeLogins(settings));
  await findings.add('TLS for clients', () => describeTls(settings));
  await checkSources(findings, sources, settings.authentication?.kind === 'cluster');
  if (findings.problems > 0) throw new Error(`${findings.problems} of the checks failed.`);
}
