// Installs the drivers, starts servers that hold the same rows, and hands the client tests to test/run.ts.
// Arguments are test files, and flags for node's test runner.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { installDrivers } from './support/drivers.js';
import { startStage } from './support/stage.js';

async function run(args: string[]) {
  await installDrivers();
  const stage = await startStage();
  const files = args.some((arg) => !arg.startsWith('-')) ? [] : ['test/clients'];
  // One file at a time, as some change a table that others list.
  const runner = spawn(
    process.execPath,
    ['--import', 'tsx', 'test/run.ts', '--test-concurrency=1', ...args, ...files],
    {
      env: { ...process.env, ...stage.env },
      stdio: 'inherit',
    },
  );
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => runner.kill(signal));
  const [status] = await once(runner, 'exit');
  await stage.stop();
  return status ?? 1;
}

try {
  process.exit(await run(process.argv.slice(2)));
} catch (error) {
  console.error((error as Error).message);
  process.exit(1);
}
