import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Cluster } from '#src/elastic/cluster.js';
import { loopback } from '#src/local/port.js';
import { installPostgres } from '../test/support/postgres.js';
import { floors } from './floors.js';
import type { Options } from './options.js';
import { tablePrinter } from './report.js';

const clients = 8;

async function directRate(cluster: Cluster, rows: number, seconds: number): Promise<number> {
  const deadline = performance.now() + seconds * 1000;
  let done = 0;
  const client = async () => {
    for (; performance.now() < deadline; done++) {
      const query = { bool: { filter: { term: { id: Math.floor(Math.random() * rows) } } } };
      await cluster.json({ method: 'POST', path: 'weblogs/_search', body: { ...floors.lookup, query } });
    }
  };
  await Promise.all(Array.from({ length: clients }, client));
  return done / seconds;
}

async function pgbenchRate(
  pgbench: string,
  port: number,
  mode: string,
  rows: number,
  seconds: number,
): Promise<number> {
  const flags = ['-n', '-h', loopback, '-p', port, '-M', mode, '-c', clients, '-T', seconds, '-f', '-', 'postgres'];
  const child = spawn(pgbench, flags.map(String), {
    env: { PGSSLMODE: 'disable', PGUSER: 'postgres' },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  child.stdin.end(`\\set id random(0, ${rows - 1})\nSELECT id, ts, host, path, message FROM weblogs WHERE id = :id;\n`);
  const report = await text(child.stdout);
  const rate = /^tps = ([\d.]+)/m.exec(report)?.[1];
  if (!rate) throw new Error(`pgbench reported no rate:\n${report}`);
  return Number(rate);
}

/** Lookups of random ids per second: through pgbench, and as the same search sent straight to the cluster. */
export async function measureLookups(
  port: number,
  cluster: Cluster,
  { rows, quick }: Options,
  log: (message: string) => void,
): Promise<void> {
  const pgbench = join(await installPostgres(log), 'pgbench');
  const warm = async (measure: (seconds: number) => Promise<number>) => {
    if (!quick) await measure(8);
    return measure(quick ? 1 : 5);
  };
  const print = tablePrinter(`lookups, ${clients} clients`, ['a second', 'share']);
  const direct = await warm((seconds) => directRate(cluster, rows, seconds));
  print('straight to the cluster', [direct.toFixed(0)]);
  for (const mode of ['prepared', 'simple']) {
    const rate = await warm((seconds) => pgbenchRate(pgbench, port, mode, rows, seconds));
    print(`pgbench -M ${mode}`, [rate.toFixed(0), `${(rate / direct).toFixed(2)}x`]);
  }
}
