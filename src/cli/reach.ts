import { NO_RETRIES } from '../config/backoff.js';
import type { ServeSettings } from '../config/serve-settings.js';
import { Cluster } from '../elastic/cluster.js';
import { ClusterError } from '../elastic/error.js';

/** Asks on a connection of its own, so that a pool full of long searches does not pass for a cluster that is down. */
export async function reachCluster(settings: ServeSettings, signal: AbortSignal): Promise<void> {
  // Where only table files name clusters, one that is down must not take the others out of service.
  if (settings.cluster.nodes.length === 0) return;
  const cluster = new Cluster(settings.cluster);
  try {
    await cluster.bytes({ method: 'GET', path: '', retry: NO_RETRIES, signal });
  } catch (error) {
    const status = error instanceof ClusterError ? error.status : undefined;
    // A reader may lack the right to ask, and a server that passes its clients' credentials on has none to show.
    if (status !== 403 && !(status === 401 && settings.authentication?.kind === 'cluster')) throw error;
  } finally {
    void cluster.close();
  }
}
