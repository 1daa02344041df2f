import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { test } from 'node:test';
import { unprivilegedAccount } from '#src/local/account.js';
import { createWorkingDirectory, Supervised } from '#src/local/supervised.js';
import { eventually, runModule } from '../support/processes.js';

const shell = (script: string, ...args: string[]) => ({
  name: 'Sample',
  command: ['/bin/sh', '-c', script, 'sh', ...args],
});
const never = () => Promise.reject(new Error('refused'));

function isRunning(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

for (const ending of ['SIGINT', 'SIGTERM', 'SIGKILL', 'exit'] as const) {
  test(`the program ends and its directory goes when its parent ends by ${ending}`, async () => {
    const parent = runModule(`
      import { createWorkingDirectory, Supervised } from '#src/local/supervised.js';
      const directory = createWorkingDirectory();
      const program = new Supervised({ name: 'sleep', command: ['sleep', '600'] }, directory);
      console.log(await program.ready(async () => program.pid || Promise.reject()) + ' ' + directory);
      process.stdin.on('data', () => process.exit());`);
    const [, pid, directory] = await parent.printed(/(\d+) (.*)\n/);
    assert.ok(isRunning(Number(pid)) && existsSync(directory));
    if (ending === 'exit') parent.child.stdin.write('\n');
    else parent.child.kill(ending);
    await eventually(() => !isRunning(Number(pid)) && !existsSync(directory));
  });
}

test('a failed start quotes the end of the log', async () => {
  const program = new Supervised(shell('seq 5000; echo no space left >&2; exit 3'));
  await assert.rejects(program.ready(never), ({ message }: Error) => {
    assert.match(message, /^Sample ended with status 3 while starting.*\n5000\nno space left$/s);
    return message.length < 5000;
  });
});

test('a program that is never ready is stopped', async () => {
  const directory = createWorkingDirectory();
  const program = new Supervised(shell('exec sleep 600'), directory);
  await assert.rejects(program.ready(never, { timeoutMs: 50 }), /Sample was not ready after 0.05 s \(Error: refused\)/);
  assert.equal(existsSync(directory), false);
});

test('arguments reach the program as they are', async () => {
  await assert.rejects(new Supervised(shell('printf "[%s]" "$@"; false', 'a b', '$(id)', '*', '')).succeeded(), {
    message: /\[a b\]\[\$\(id\)\]\[\*\]\[\]$/,
  });
});

test('a server is not root, and may write beside its files', async () => {
  const launch = shell('[ "$(id -u)" != 0 ] && echo more >>a/b/c && touch a/new new');
  assert.equal(await new Supervised({ ...launch, files: { 'a/b/c': '' }, account: unprivilegedAccount() }).ended, 0);
});
