import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type pg from 'pg';
import { loopback, probePort } from '#src/local/port.js';
import { Supervised } from '#src/local/supervised.js';
import { connect, streamRows } from './client.js';

export interface Elastigres {
  readonly client: pg.Client;
  /** From starting the process to having the answer to a query on an index. */
  readonly firstAnswerMs: number;
  peakMemory(this: void): string;
}

const entryPoint = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));

function peakMemory(pid: number): string {
  const file = `/proc/${pid}/status`;
  const kilobytes = existsSync(file) && /VmHWM:\s*(\d+)/.exec(readFileSync(file, 'utf8'))?.[1];
  return kilobytes ? `${Math.round(Number(kilobytes) / 1024)} MB` : 'unknown';
}

/** Runs `elastigres serve`, in a process of its own, for as long as `use` takes. */
export async function withElastigres<T>(clusterUrl: string, use: (server: Elastigres) => Promise<T>): Promise<T> {
  const port = await probePort();
  const start = performance.now();
  const command = [process.execPath, entryPoint, 'serve', '--port', String(port)];
  const program = new Supervised({ name: 'elastigres', command, env: { ES_URL: clusterUrl } });
  const client = await program.ready(() => connect(`postgres://postgres@${loopback}:${port}/postgres`), {
    intervalMs: 10,
  });
  try {
    await streamRows(client, 'SELECT count(*) FROM hosts');
    return await use({ client, firstAnswerMs: performance.now() - start, peakMemory: () => peakMemory(program.pid) });
  } finally {
    await client.end();
    await program.stop();
  }
}
