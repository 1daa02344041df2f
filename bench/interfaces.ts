import { randomUUID } from 'node:crypto';
import { formatVerifier, makeVerifier } from '#src/auth/verifier.js';
import { loopback, reservePort } from '#src/local/port.js';
import { Supervised } from '#src/local/supervised.js';
import { entryPoint, withElastigres } from './elastigres.js';
import { drainScroll } from './floors.js';
import { errands } from './interfaces/errands.js';
import { logIn } from './interfaces/protocol.js';
import type { Opener, Reader } from './interfaces/reader.js';
import { baseline, interfaces, type Interface } from './interfaces/ways.js';
import { formatTime, tablePrinter } from './report.js';
import type { Stage } from './stage.js';
import { medianTime, quick, type Schedule } from './timing.js';

const USUAL_SHARE = 1 / 5;
/** Shorter than the other suites', as there are some two hundred timings. */
const brisk: Schedule = { warmUp: { minRuns: 1, fillMs: 150 }, timed: { minRuns: 1, fillMs: 250 } };
/** Or the first interface would be timed while the server's code is still being compiled. */
const warming: Schedule = { ...quick, warmUp: { minRuns: 1, fillMs: 2500 } };

interface Servers {
  readonly plain: string;
  readonly secured: string;
  readonly postgres: string;
}

type Query = readonly [sql: string, rows: number];

/** A lookup, a result that takes the direct path, and one that an engine finishes. */
function queriesOver(rows: number): Query[] {
  return [
    ["SELECT * FROM hosts WHERE host = 'web-0007'", 1],
    [`SELECT * FROM weblogs WHERE id < ${rows}`, rows],
    [`SELECT *, bytes / 1024 AS kilobytes FROM weblogs WHERE id < ${rows}`, rows],
  ];
}

/** Runs a server that demands a SCRAM password, and lends a URL that reaches it over TLS. */
async function withSecuredServer<T>(clusterUrl: string, use: (url: string) => Promise<T>): Promise<T> {
  const [port, password] = [await reservePort(), randomUUID()];
  const url = `postgres://postgres:${password}@${loopback}:${port}/postgres?sslmode=no-verify`;
  const program = new Supervised({
    name: 'elastigres',
    command: [process.execPath, entryPoint, 'serve', '--port', String(port)],
    env: { ES_URL: clusterUrl },
    files: { 'etc/users': `postgres:${formatVerifier(makeVerifier(password))}\n` },
  });
  await program.ready(async () => (await logIn(url)).end());
  return use(url).finally(() => program.stop());
}

async function withReader<T>(open: Opener, url: string, use: (read: Reader['read']) => Promise<T>): Promise<T> {
  const { read, close } = await open(url);
  return use(read).finally(close);
}

function timeEach(open: Opener, url: string, queries: readonly Query[], schedule: Schedule): Promise<number[]> {
  return withReader(open, url, async (read) => {
    const times: number[] = [];
    for (const [sql, rows] of queries) {
      const checkedRead = async () => {
        const count = await read(sql);
        if (count !== rows) throw new Error(`${count} rows arrived, not ${rows}`);
      };
      times.push(await medianTime(checkedRead, schedule));
    }
    return times;
  });
}

/** Prints a table's heading. What it returns measures and prints a line, and adds any failure to `failures`. */
function linePrinter(title: string, headings: string[], failures: string[]) {
  const print = tablePrinter(title, headings);
  return async (name: string, measure: () => Promise<string[]>): Promise<void> => {
    const cells = await measure().catch((error: Error) => {
      failures.push(`${name}: ${error.message}`);
      return ['FAILED'];
    });
    print(name, cells);
  };
}

async function timeInterfaces(servers: Servers, allRows: number, schedule: Schedule): Promise<string[]> {
  const failures: string[] = [];
  const timeBoth = async ({ open, repeats = 1, isSecured }: Interface, rows: number) => {
    const timeOn = async (url: string) =>
      (await timeEach(open, url, queriesOver(rows), schedule)).map((time) => time / repeats);
    return { ours: await timeOn(isSecured ? servers.secured : servers.plain), peer: await timeOn(servers.postgres) };
  };
  const baselines = new Map<number, Awaited<ReturnType<typeof timeBoth>>>();
  const printLine = linePrinter(
    'ms, ours/PostgreSQL',
    ['rows', 'lookup', 'gap', 'direct', 'gap', 'engine', 'gap'],
    failures,
  );
  for (const way of interfaces) {
    await printLine(way.name, async () => {
      const rows = Math.ceil(allRows * (way.share ?? USUAL_SHARE));
      const base = baselines.get(rows) ?? (await timeBoth(baseline, rows));
      baselines.set(rows, base);
      const { ours, peer } = way === baseline ? base : await timeBoth(way, rows);
      const cells = ours.flatMap((time, i) => {
        const needed = base.ours[i]! + Math.max(0, peer[i]! - base.peer[i]!);
        return [`${formatTime(time)}/${formatTime(peer[i])}`, `${(time / needed).toFixed(1)}x`];
      });
      return [String(rows), ...cells];
    });
  }
  console.log("gap: our time, over that of our simple protocol plus what the interface adds to PostgreSQL's");
  return failures;
}

async function timeErrands(servers: Servers, schedule: Schedule): Promise<string[]> {
  const failures: string[] = [];
  const printLine = linePrinter('ms', ['rows', 'elastigres', 'PostgreSQL'], failures);
  for (const { name, open, sql, isSecured } of errands) {
    await printLine(name, async () => {
      const rows = await withReader(open, servers.postgres, (read) => read(sql));
      const ours = await timeEach(open, isSecured ? servers.secured : servers.plain, [[sql, rows]], schedule);
      const peer = await timeEach(open, servers.postgres, [[sql, rows]], schedule);
      return [String(rows), ...[...ours, ...peer].map(formatTime)];
    });
  }
  console.log('PostgreSQL is always reached without TLS.');
  return failures;
}

/** Times each way to read a result beside PostgreSQL holding the same rows. Returns what went wrong. */
export function measureInterfaces(stage: Stage): Promise<string[]> {
  const { clusterUrl, cluster, postgresUrl, dataset } = stage;
  const isQuick = stage.schedule === quick;
  const schedule = isQuick ? quick : brisk;
  return withElastigres(clusterUrl, ({ url: plain }) =>
    withSecuredServer(clusterUrl, async (secured) => {
      const servers = { plain, secured, postgres: postgresUrl };
      const rows = Math.ceil(dataset.rows * USUAL_SHARE);
      if (!isQuick) for (const url of [plain, secured]) await timeEach(baseline.open, url, queriesOver(rows), warming);
      const floor = await medianTime(() => drainScroll(cluster, 'weblogs', { range: { id: { lt: rows } } }), schedule);
      console.log(`\nthe cluster alone scrolls ${rows.toLocaleString('en')} rows in ${formatTime(floor)} ms`);
      return [...(await timeInterfaces(servers, dataset.rows, schedule)), ...(await timeErrands(servers, schedule))];
    }),
  );
}
