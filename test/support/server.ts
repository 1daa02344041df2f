import { startServer as start, type ServerOptions } from '#src/cli/server.js';
import { clusterAt } from '#src/config/cluster-settings.js';
import { clusterUrl } from './services.js';

/** The whole server, in this process. */
export async function startServer(options: { clusterUrl?: string; pageSize?: number } & Partial<ServerOptions> = {}) {
  const cluster = { ...clusterAt(options.clusterUrl ?? clusterUrl()), scrollSize: options.pageSize };
  const server = await start({ cluster, host: '127.0.0.1', port: 0, log: console.error, ...options });
  return { ...server, url: `postgres://postgres@127.0.0.1:${server.port}/postgres` };
}
