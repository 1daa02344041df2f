import { NO_RETRIES } from '../config/backoff.js';
import type { ClusterSettings } from '../config/cluster-settings.js';
import { Cluster } from '../elastic/cluster.js';

const TIMEOUT_MS = 15_000;

/**
 * Asks `GET /` once, which shows whether the cluster is there and takes the credentials. It has a connection of its
 * own, so that a pool full of long searches does not pass for a cluster that is down.
 */
export async function greet(settings: ClusterSettings, signal?: AbortSignal): Promise<Buffer> {
  const cluster = new Cluster({
    ...settings,
    requestTimeout: Math.min(settings.requestTimeout ?? Infinity, TIMEOUT_MS),
  });
  try {
    return await cluster.bytes({ method: 'GET', path: '', retry: NO_RETRIES, signal });
  } finally {
    void cluster.close();
  }
}
