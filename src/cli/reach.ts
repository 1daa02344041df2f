// Whether an address leads to a cluster that we may use, and what to do if it does not.
import { greet } from '../auth/greeting.js';
import { HTTP_PORT, type ClusterSettings } from '../config/cluster-settings.js';
import { ClusterError } from '../elastic/error.js';
import { NoAnswer } from '../elastic/no-answer.js';

export interface ClusterIdentity {
  /** The product and its version. */
  readonly product: string;
  readonly name: string;
  readonly id: string;
}

interface Greeting {
  readonly cluster_name?: string;
  readonly cluster_uuid?: string;
  readonly version?: { readonly number?: string; readonly distribution?: string };
}

const RIGHT_ADDRESS = `Name the cluster's own HTTP port, usually ${HTTP_PORT}, and not Kibana or an index`;

function parseGreeting(reply: Buffer): Greeting {
  try {
    return (JSON.parse(reply.toString()) as Greeting | null) ?? {};
  } catch {
    return {};
  }
}

function adviceFor(error: ClusterError, { nodes, authorization }: ClusterSettings): string | undefined {
  if (error instanceof NoAnswer) {
    // Its message has the advice.
    if (error.isLasting) return undefined;
    const mayNeedTls = error.maybeReceived && nodes.some((node) => node.startsWith('http:'));
    return mayNeedTls ? 'If the cluster uses TLS, its URL must start with https' : 'Start it, or correct its address';
  }
  if (error.status! >= 500 || error.status === 429) return "See the cluster's log";
  if (error.status !== 401) return RIGHT_ADDRESS;
  if (authorization !== undefined) return 'Check the user and password, or the API key';
  return 'Put a user and password in its URL or in the catalog file, or pass --auth cluster';
}

/**
 * Undefined if the cluster answers but does not say who it is: a reader may lack the right to ask, and a server that
 * passes its clients' logins on has no credentials to show. A rejection says what to do.
 */
export async function reachCluster(
  settings: ClusterSettings,
  passesLogins: boolean,
  signal?: AbortSignal,
): Promise<ClusterIdentity | undefined> {
  let reply: Buffer;
  try {
    reply = await greet(settings, signal);
  } catch (error) {
    if (!(error instanceof ClusterError)) throw error;
    if (error.status === 403 || (error.status === 401 && passesLogins)) return undefined;
    const sentences = [error.message.replace(/[:.\s]+$/, ''), adviceFor(error, settings)];
    throw new Error(`${sentences.filter(Boolean).join('. ')}.`);
  }
  const { cluster_name: name = '', cluster_uuid: id = '', version } = parseGreeting(reply);
  if (!version?.number)
    throw new Error(
      `${settings.nodes.join(' or ')} answers, but not as Elasticsearch or OpenSearch does. ${RIGHT_ADDRESS}.`,
    );
  return {
    product: `${version.distribution === 'opensearch' ? 'OpenSearch' : 'Elasticsearch'} ${version.number}`,
    name,
    id,
  };
}
