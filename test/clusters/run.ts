// Runs tests on one version of the cluster after another.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Command, Option } from 'commander';
import { startPostgres } from '../support/postgres.js';
import { servers } from './servers.js';

const SHORT = [
  'test/cases',
  'test/clusters/sample.test.ts',
  'test/clusters/defaults.test.ts',
  'test/clusters/closed.test.ts',
  'test/server/first-rows.test.ts',
  'test/server/indexed-values.test.ts',
  'test/server/many-indices.test.ts',
  'test/server/mixed-indices.test.ts',
  'test/server/padding.test.ts',
];
/** The short form runs these on one server of each product. */
const ALSO: Record<string, string[]> = {
  'elasticsearch-8.19': ['test/clusters/rights.test.ts', 'test/clusters/limits.test.ts'],
  'opensearch-3.5': ['test/clusters/limits.test.ts'],
};
const WHOLE = ['cases', 'clusters', 'differential', 'rowload', 'search', 'server'].map((name) => `test/${name}`);
/** `npm test` runs on it. */
const USUAL = 'opensearch-2.19';

const command = new Command('npm run test:clusters --')
  .addOption(new Option('--on <server>', 'only this server').choices([...servers.keys()]))
  .option('--whole', "all tests that depend on the cluster's version, in place of the short form")
  .argument('[files...]', 'these test files or folders instead')
  .parse();
const { on, whole } = command.opts<{ on?: string; whole?: boolean }>();
const isShort = !whole && command.args.length === 0;

async function passesOn(name: string, env: NodeJS.ProcessEnv) {
  const files = isShort ? [...SHORT, ...(ALSO[name] ?? [])] : command.args.length > 0 ? command.args : WHOLE;
  const server = await servers.get(name)!();
  const runner = spawn(process.execPath, ['--import', 'tsx', 'test/run.ts', ...files], {
    env: { ...env, ES_URL: server.url, OWN_CLUSTER: name, ...(isShort && { LARGE_CASES: 'none' }) },
    stdio: 'inherit',
  });
  const stop = (signal: NodeJS.Signals) => runner.kill(signal) && process.exit(1);
  process.once('SIGINT', stop).once('SIGTERM', stop);
  const [status] = await once(runner, 'exit');
  process.off('SIGINT', stop).off('SIGTERM', stop);
  await server.stop();
  return status === 0;
}

const postgres = process.env.PG_URL ? undefined : await startPostgres({ log: console.error });
const env = { ...process.env, PG_URL: process.env.PG_URL || postgres?.url };
const outcomes = [];
for (const name of on ? [on] : [...servers.keys()].filter((other) => other !== USUAL)) {
  const start = performance.now();
  const passes = await passesOn(name, env).catch((error: Error) => console.error(error.message));
  outcomes.push(`${name}: ${passes ? 'passed' : 'FAILED'} in ${Math.round((performance.now() - start) / 1000)} s`);
  if (!passes) process.exitCode = 1;
}
await postgres?.stop();
console.log(outcomes.join('\n'));
