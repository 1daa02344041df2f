import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type pg from 'pg';
import { loopback, reservePort } from '#src/local/port.js';
import { Supervised } from '#src/local/supervised.js';
import { connect, streamRows } from './client.js';

export interface Elastigres {
  readonly url: string;
  readonly client: pg.Client;
  /** From starting the process to having the answer to a query on an index. */
  readonly firstAnswerMs: number;
  peakMemory(this: void): string;
  kilobytes(this: void, figure: 'VmRSS' | 'VmHWM'): number;
}

export const entryPoint = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));

/** NaN on systems other than Linux. */
export function kilobytesOf(pid: number, figure: string): number {
  const file = `/proc/${pid}/status`;
  return Number(existsSync(file) ? new RegExp(`${figure}:\\s*(\\d+)`).exec(readFileSync(file, 'utf8'))?.[1] : NaN);
}

/** Runs `elastigres serve`, in a process of its own, for as long as `use` takes. */
export async function withElastigres<T>(
  clusterUrl: string,
  use: (server: Elastigres) => Promise<T>,
  { flags = [], env }: { flags?: string[]; env?: Record<string, string> } = {},
): Promise<T> {
  const port = await reservePort();
  const start = performance.now();
  const command = [process.execPath, entryPoint, 'serve', '--port', String(port), ...flags];
  const program = new Supervised({ name: 'elastigres', command, env: { ES_URL: clusterUrl, ...env } });
  const url = `postgres://postgres@${loopback}:${port}/postgres`;
  const client = await program.ready(() => connect(url), { intervalMs: 10 });
  try {
    await streamRows(client, 'SELECT count(*) FROM hosts');
    const kilobytes = (figure: string) => kilobytesOf(program.pid, figure);
    const peakMemory = () => `${Math.round(kilobytes('VmHWM') / 1024)} MB`;
    return await use({ url, client, firstAnswerMs: performance.now() - start, peakMemory, kilobytes });
  } finally {
    await client.end();
    await program.stop();
  }
}
