import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { after } from 'node:test';
import pg from 'pg';
import { startServer, type ServerOptions } from '#src/cli/server.js';
import { clusterAt } from '#src/config/cluster-settings.js';
import { installPostgres } from '../support/postgres.js';
import { clusterUrl } from '../support/services.js';

const psqlPath = join(await installPostgres(console.error), 'psql');

/** A server that closes, with its clients, after the test or file that starts it. */
export async function startSecured(options: Partial<ServerOptions>) {
  const logged: string[] = [];
  const log = (message: string) => logged.push(message);
  const server = await startServer({ cluster: clusterAt(clusterUrl()), host: '127.0.0.1', port: 0, log, ...options });
  after(() => server.close());
  const { port } = server;
  const connect = async (user: string, password?: string, rest: pg.ClientConfig = {}) => {
    const client = new pg.Client({ host: '127.0.0.1', port, user, password, ...rest }).on('error', () => {});
    await client.connect();
    return client;
  };
  /** All that libpq's psql prints. */
  const psql = (parameters: string, sql: string) =>
    new Promise<string>((resolve) => {
      const target = `host=127.0.0.1 port=${port} ${parameters}`;
      execFile(psqlPath, ['-XAtw', target, '-c', sql], (_, stdout, stderr) => resolve((stdout + stderr).trim()));
    });
  return { port, url: `postgres://127.0.0.1:${port}`, logged, connect, psql };
}

export async function column(client: pg.Client, text: string) {
  return (await client.query({ text, rowMode: 'array' })).rows.map(([value]) => value);
}
