import { existsSync } from 'node:fs';
import { requireDemand, requireNoOwnCredentials } from '../auth/cluster-login.js';
import { tlsPolicy } from '../auth/tls-policy.js';
import { readUsers } from '../auth/user-file.js';
import { NO_RETRIES } from '../config/backoff.js';
import { catalogFile } from '../config/catalog-file.js';
import type { ClusterSettings } from '../config/cluster-settings.js';
import type { ServeSettings } from '../config/serve-settings.js';
import { Cluster } from '../elastic/cluster.js';
import { ClusterError } from '../elastic/error.js';
import { listeningAddress, type Access } from '../session/access.js';
import { log, withoutCredentials } from './output.js';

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
      line = `FAILED  ${subject}: ${(error as Error).message}`;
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
    const greeting = await cluster.json<Greeting | null>({ method: 'GET', path: '', retry: NO_RETRIES });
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

/** Tries all that `serve` would need, and throws at the end if anything failed. */
export async function check(settings: ServeSettings): Promise<void> {
  const findings = new Findings();
  await findings.add(catalogFile(settings.configDirectory), () => describeCatalog(settings));
  await findings.add('logins', () => describeLogins(settings));
  await findings.add('TLS for clients', () => describeTls(settings));
  const cluster = { ...settings.cluster, requestTimeout: settings.cluster.requestTimeout ?? TIMEOUT_MS };
  const first = new Map<string, string>();
  for (const node of cluster.nodes) {
    await findings.add(node, () =>
      describeNode({ ...cluster, nodes: [node] }, settings.authentication?.kind === 'cluster', first),
    );
  }
  if (findings.problems > 0) throw new Error(`${findings.problems} of the checks failed.`);
}
