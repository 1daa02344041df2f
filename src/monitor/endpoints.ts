import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { StatementReport, Usage } from './contract.js';
import { writeLog } from './log.js';
import { Metrics } from './metrics.js';
import { Readiness } from './readiness.js';

const MAX_CONNECTIONS = 100;
const SILENCE_MS = 30_000;

/** The server that is watched. */
export interface Watched {
  readonly usage: () => Usage;
  readonly isStopping: () => boolean;
  /** Rejects if the cluster does not answer. */
  readonly reachCluster: (signal: AbortSignal) => Promise<void>;
}

export interface Monitor {
  readonly port: number;
  count(report: StatementReport): void;
  close(): void;
}

type Answer = readonly [status: number, body: string, contentType?: string];

/** Serves metrics and health over HTTP. Nobody logs in, so no answer names a user, a table or a host. */
export async function startMonitor(address: { host: string; port: number }, watched: Watched): Promise<Monitor> {
  const readiness = new Readiness(watched.reachCluster);
  const hindrance = async (): Promise<string | undefined> => {
    if (watched.isStopping()) return 'stopping';
    return (await readiness.check()) ? undefined : 'the cluster cannot be reached';
  };

  const answer = async ({ method, url = '' }: IncomingMessage): Promise<Answer> => {
    if (method !== 'GET' && method !== 'HEAD') return [405, 'only GET and HEAD are allowed\n'];
    switch (url.split('?')[0]) {
      case '/metrics':
        return [200, await metrics.text(), metrics.contentType];
      case '/health/live':
        return [200, 'alive\n'];
      case '/health/ready': {
        const reason = await hindrance();
        return reason ? [503, `${reason}\n`] : [200, 'ready\n'];
      }
      default:
        return [404, 'the paths are /metrics, /health/live and /health/ready\n'];
    }
  };

  const server = createServer((request, response) => {
    answer(request).then(
      ([status, body, type = 'text/plain']) => response.writeHead(status, { 'content-type': type }).end(body),
      (error: Error) => {
        writeLog('error', 'the monitor could not answer', { cause: error.message });
        response.writeHead(500).end();
      },
    );
  }).setTimeout(SILENCE_MS);
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(address), 'listening');
  server.on('error', (error) => writeLog('warn', 'the monitor could not accept a client', { cause: error.message }));
  const metrics = new Metrics(watched.usage, async () => (await hindrance()) === undefined);
  return {
    port: (server.address() as AddressInfo).port,
    count: (report) => metrics.count(report),
    close() {
      metrics.close();
      server.close().closeAllConnections();
    },
  };
}
