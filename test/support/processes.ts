import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

export function temporaryDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'elastigres-test-'));
  process.on('exit', () => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Gives up after five minutes or more, which only a hang takes. */
export async function eventually(condition: () => unknown) {
  for (let attempt = 0; !(await condition()); attempt++) {
    if (attempt > 15_000) throw new Error(`never true: ${String(condition)}`);
    await sleep(20);
  }
}

const children: ReturnType<typeof spawn>[] = [];
after(() => children.forEach((child) => child.kill('SIGKILL')));

/** Runs node, and collects what it prints. */
export function runNode(args: string[], env: NodeJS.ProcessEnv = {}) {
  const child = spawn(process.execPath, args, { env: { ...process.env, ...env } });
  children.push(child);
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (chunk) => (output.stdout += chunk));
  child.stderr.on('data', (chunk) => (output.stderr += chunk));
  const ended = new Promise<typeof output & { status: number | null }>((resolve) =>
    child.on('close', (status) => resolve({ ...output, status })),
  );
  const printed = (pattern: RegExp) =>
    new Promise<RegExpExecArray>((resolve, reject) => {
      const look = () => {
        const match = pattern.exec(output.stdout);
        if (match) resolve(match);
      };
      child.stdout.on('data', look);
      look();
      ended.then(({ stderr }) => reject(new Error(`ended without printing ${pattern}: ${stderr}`)));
    });
  return { child, ended, printed };
}

export const runModule = (source: string, env?: NodeJS.ProcessEnv) =>
  runNode(['--input-type=module', '-e', source], env);

export const isGone = (url: string) =>
  fetch(url).then(
    () => false,
    () => true,
  );

export const runCli = (args: string[], env?: NodeJS.ProcessEnv) => runNode(['dist/cli/main.js', ...args], env);

export async function occupyPort() {
  const server = createServer().listen(0, '127.0.0.1').unref();
  await once(server, 'listening');
  return (server.address() as AddressInfo).port;
}
