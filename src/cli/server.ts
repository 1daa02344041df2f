import { Catalog } from '../catalog/catalog.js';
import { Cluster } from '../elastic/cluster.js';
import { startEngines } from '../engine/pool.js';
import { QueryService } from '../query/queries.js';
import { listen, type Listener } from '../session/listener.js';

export interface ServerOptions {
  readonly clusterUrl: string;
  readonly host: string;
  readonly port: number;
  /** Hits or groups to a request. By default it follows the size of the documents. */
  readonly pageSize?: number;
  readonly approximate?: boolean;
  readonly log: (message: string) => void;
}

/** Wires the layers together. The cluster need not be up yet. */
export async function startServer({
  clusterUrl,
  host,
  port,
  pageSize,
  approximate,
  log,
}: ServerOptions): Promise<Listener> {
  const cluster = new Cluster({ url: clusterUrl });
  const catalog = new Catalog(cluster, pageSize);
  const greeting = cluster.bytes({ method: 'GET', path: '', isRepeatable: false });
  greeting.catch((error: Error) =>
    log(`elastigres: ${error.message}. Queries will fail until that is mended; check the URL.`),
  );
  const engines = await startEngines();
  const release = async (): Promise<void> => {
    catalog.close();
    await Promise.all([engines.close(), cluster.close()]);
  };
  try {
    const settings = new Map(approximate ? [['elastigres.approximate', 'on']] : []);
    const listener = await listen({ host, port, queries: new QueryService(catalog, engines), engines, settings, log });
    return { port: listener.port, close: () => listener.close().then(release) };
  } catch (error) {
    await release();
    throw error;
  }
}
