// Runs the test files or folders named on the command line, or else a suite's own, with the servers that they need.
// Arguments that start with a dash go to node's test runner.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import which from 'which';
import { startOpenSearch } from '#src/local/opensearch.js';
import { installPostgres, startPostgres } from './postgres.js';

export interface Suite {
  readonly folder: string;
  /** Folders inside it that run only when they are named. */
  readonly except?: string[];
  readonly flags?: string[];
  /** Starts the suite's own servers. OpenSearch and PostgreSQL follow, unless ES_URL and PG_URL are set by then. */
  readonly start?: () => Promise<{ env: NodeJS.ProcessEnv; stop: () => Promise<unknown> }>;
}

const log = console.error;

function testFiles(path: string) {
  if (!existsSync(path)) throw new Error(`There is no test file or folder ${path}.`);
  if (!statSync(path).isDirectory()) return [path];
  const names = readdirSync(path, { recursive: true, encoding: 'utf8' });
  return names
    .filter((name) => name.endsWith('.test.ts'))
    .map((name) => join(path, name))
    .sort();
}

async function run({ folder, except = [], flags: ownFlags = [], start }: Suite, args: string[]) {
  // Files share the servers, whose memory, scrolls and list of tables they would otherwise take from each other.
  const flags = ['--test-concurrency=1', ...ownFlags, ...args.filter((arg) => arg.startsWith('-'))];
  const named = args.filter((arg) => !arg.startsWith('-'));
  const files =
    named.length > 0
      ? named.flatMap(testFiles)
      : testFiles(folder).filter((file) => !except.some((excepted) => file.startsWith(excepted)));
  if (files.length === 0) throw new Error(`There are no *.test.ts files in ${named.join(', ') || folder}.`);

  const own = await start?.();
  // Drivers would take a password, a time zone or options from PGPASSWORD and its kin.
  const inherited = Object.entries(process.env).filter(([name]) => !/^PG[A-Z]/.test(name));
  const env = { ...Object.fromEntries(inherited), ...own?.env };
  const [cluster, postgres] = await Promise.all([
    env.ES_URL ? undefined : startOpenSearch({ log }),
    env.PG_URL ? undefined : startPostgres({ log }),
  ]);
  env.ES_URL ||= cluster?.url;
  env.PG_URL ||= postgres?.url;
  if (postgres || !which.sync('psql', { nothrow: true }))
    env.PATH = `${await installPostgres(log)}${delimiter}${env.PATH}`;

  const reporter = flags.some((flag) => flag.startsWith('--test-reporter')) ? [] : ['--test-reporter=spec'];
  const runner = spawn(process.execPath, ['--import', 'tsx', '--test', ...reporter, ...flags, ...files], {
    env,
    stdio: 'inherit',
  });
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => runner.kill(signal));
  const [status] = await once(runner, 'exit');
  await Promise.all([cluster?.stop(), postgres?.stop(), own?.stop()]);
  return status ?? 1;
}

export async function runSuite(suite: Suite): Promise<never> {
  try {
    process.exit(await run(suite, process.argv.slice(2)));
  } catch (error) {
    log((error as Error).message);
    process.exit(1);
  }
}
