// FAULTS sets how many queries meet a fault, and SEED which.
import assert from 'node:assert/strict';
import { readdirSync, readlinkSync } from 'node:fs';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Worker } from 'node:worker_threads';
import { startServer } from '#src/cli/server.js';
import { clusterAt, type ClusterSettings } from '#src/config/cluster-settings.js';
import { Dice } from '../differential/dice.js';
import { eventually, temporaryDirectory } from '../support/processes.js';
import { continuesScroll, cutOff, FaultProxy, refuse, type Fault } from '../support/proxy.js';
import { cluster } from '../support/services.js';
import { WireClient } from '../support/wire-client.js';
import { createTable, documents, PAGE_SIZE, queriesOver, requireAnswerOrError, requireAnswers } from './workload.js';

const FAULTS = Number(process.env.FAULTS ?? 1050);
const SEED = Number(process.env.SEED ?? 1);
const TABLE = 'faults_campaign';

const scratch = (process.env.TMPDIR = temporaryDirectory());
const workers = new Set<Worker>();
process.on('worker', (worker) => workers.add(worker.on('exit', () => workers.delete(worker))));
const dice = new Dice(SEED);
const proxy = await new FaultProxy().start();
const [queries] = await Promise.all([queriesOver(TABLE), createTable(TABLE)]);

async function serve(settings: Partial<ClusterSettings> = {}) {
  const logged: string[] = [];
  const retry = { retries: 3, firstDelay: 1, maxDelay: 2 };
  const server = await startServer({
    cluster: { ...clusterAt(proxy.url), scrollSize: PAGE_SIZE, retry, ...settings },
    host: '127.0.0.1',
    port: 0,
    log: (message) => logged.push(message),
  });
  return { server, logged, client: await WireClient.login(`postgres://127.0.0.1:${server.port}`) };
}

async function release(id: string, kind: 'scroll' | 'pointInTime') {
  const [path, key] = kind === 'scroll' ? ['scroll', 'scroll_id'] : ['point_in_time', 'pit_id'];
  // It may have gone with its index.
  await fetch(`${proxy.url}/_search/${path}`, { method: 'DELETE', body: JSON.stringify({ [key]: [id] }) });
}

async function releaseAll() {
  for (const [id, { kind }] of proxy.snapshots) await release(id, kind);
}

after(async () => {
  proxy.reset();
  await releaseAll();
  await proxy.stop();
});

/** Those that the cluster opened for a reply that was lost cannot be named, and expire by themselves. */
const forgottenSnapshots = () => [...proxy.snapshots.values()].filter(({ isTold }) => isTold);

/** Spools and cursors' files have no names, and show only as descriptors. */
function temporaryFiles() {
  const open = (process.platform === 'linux' ? readdirSync('/proc/self/fd') : []).flatMap((descriptor) => {
    try {
      return readlinkSync(`/proc/self/fd/${descriptor}`);
    } catch {
      return [];
    }
  });
  return [
    ...open.filter((path) => path.startsWith(scratch) && path.endsWith('(deleted)')),
    ...readdirSync(scratch, { recursive: true, encoding: 'utf8' }).filter((path) => path.includes('pgsql_tmp/')),
  ];
}

function hasNoTemporaryFiles() {
  try {
    return temporaryFiles().length === 0;
  } catch (error) {
    // The directory of an idle engine was being removed.
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return false;
    throw error;
  }
}

interface Kind {
  weight: number;
  make: (client: WireClient) => Fault;
  /** It may meet several requests in a row. */
  repeats?: boolean;
  /** Beside a failure of the cluster. */
  error?: RegExp;
  mend?: () => Promise<unknown>;
}

/** Does something, and then lets the request through. */
const meanwhile =
  (act: () => Promise<unknown>): Fault =>
  (forward) =>
    act().then(forward);

const share = () => dice.between(1, 99) / 100;

const kinds: Record<string, Kind> = {
  'a reset': { weight: 14, repeats: true, make: () => () => ({ status: 200, body: '', hangUpAfter: 0 }) },
  'a lost reply': { weight: 14, repeats: true, make: () => cutOff(0) },
  'a body that breaks off': { weight: 14, repeats: true, make: () => cutOff(share()) },
  'a body cut short with a length to match': {
    weight: 14,
    make: () => {
      const kept = share();
      return async (forward) => {
        const { status, body } = await forward();
        return { status, body: body.slice(0, body.length * kept) };
      };
    },
  },
  429: { weight: 10, repeats: true, make: () => refuse(429, 'rejected_execution_exception', 'rejected execution') },
  503: { weight: 10, repeats: true, make: () => refuse(503, 'cluster_block_exception', 'state not recovered') },
  'a late reply': { weight: 4, make: () => meanwhile(() => sleep(30)) },
  'a stall that the client cancels': {
    weight: 6,
    make: (client) => meanwhile(() => client.cancel()),
    error: /^ERROR 57014/,
  },
  'expired scrolls and points in time': { weight: 11, make: () => meanwhile(releaseAll) },
  'a deleted index': {
    weight: 2,
    make: () => meanwhile(() => cluster('DELETE', TABLE)),
    error: /^ERROR (42P01|40001)/,
    mend: () => createTable(TABLE),
  },
  'dead engines': {
    weight: 1,
    make: () => meanwhile(() => Promise.all([...workers].map((worker) => worker.terminate()))),
    error: /^ERROR XX000 the SQL engine failed/,
  },
};
const lots = Object.entries(kinds).flatMap(([name, { weight }]) => Array<string>(weight).fill(name));

/** Spoils requests from the one with this number on, and tells when the spoiling is over. */
function spoil(first: number, fault: Fault, times: number) {
  let seen = 0;
  const underWay: Promise<unknown>[] = [];
  const rule = proxy.inject(
    // While the cluster refuses everything, nothing can be released.
    ({ method }) => (times < Infinity || method !== 'DELETE') && seen++ >= first,
    (forward, request) => {
      const reply = Promise.resolve(fault(forward, request));
      underWay.push(reply);
      return reply;
    },
    times,
  );
  return async () => {
    proxy.reset();
    await Promise.all(underWay);
    return rule.hits > 0;
  };
}

test(`${FAULTS} faulted queries each give the whole answer or an error, and leave nothing behind`, async (t) => {
  const { server, client, logged } = await serve();
  let closed: Promise<void> | undefined;
  const close = () => (closed ??= server.close());
  t.after(close);
  await requireAnswers(client, queries, 'before any fault');
  const requestCounts = new Map<string, number>();
  const sent: string[] = [];
  for (const query of queries) {
    proxy.reset();
    await requireAnswers(client, [query], 'before any fault');
    requestCounts.set(query.name, proxy.requests.length);
    sent.push(...proxy.requests.map(({ body }) => body));
  }
  for (const way of ['"slice"', '"scroll_id"', 'scripted_metric', '"after"', '"partition"'])
    assert.ok(sent.join().includes(way), `no query sends ${way}`);

  const tally = Object.fromEntries(Object.keys(kinds).map((name) => [name, { answers: 0, errors: 0 }]));
  for (let round = 0, faulted = 0; faulted < FAULTS; round++) {
    const [query, name] = [dice.pick(queries), dice.pick(lots)];
    const kind = kinds[name]!;
    const circumstance = `under ${name}, in round ${round} of seed ${SEED}`;
    // After a write the facts are proved anew, so that the fault can meet a probe.
    const isWritten = dice.chance(0.05);
    if (isWritten) await cluster('PUT', `${TABLE}/_doc/1?refresh=true`, documents[0]);
    const first = dice.between(0, requestCounts.get(query.name)! + (isWritten ? 8 : -1));
    const end = spoil(first, kind.make(client), kind.repeats ? dice.pick([1, 2, Infinity]) : 1);
    const error = await requireAnswerOrError(client, query, circumstance);
    if (!(await end())) {
      assert.equal(error, undefined, `${query.sql} failed with no fault, in round ${round}`);
      continue;
    }
    faulted++;
    tally[name]![error ? 'errors' : 'answers']++;
    if (error && !kind.error?.test(error))
      assert.match(error, /^ERROR 58000/, `${query.sql} ${circumstance}: ${error}`);
    await kind.mend?.();
    await eventually(() => forgottenSnapshots().length === 0).catch(() =>
      assert.fail(`${query.sql} left a ${forgottenSnapshots()[0]?.kind} ${circumstance}`),
    );
    await releaseAll();
  }

  await requireAnswers(client, queries, 'after the faults');
  await eventually(() => server.usage().engines.busy === 0 && hasNoTemporaryFiles());
  assert.equal(server.usage().spoolBytes, 0);
  assert.deepEqual(logged, []);
  t.diagnostic(JSON.stringify(tally));
  await close();
  assert.deepEqual(
    readdirSync(scratch).filter((name) => name.startsWith('elastigres')),
    [],
  );
});

test('a cluster that stays silent fails each kind of query', async (t) => {
  const { server, client } = await serve({ requestTimeout: 100 });
  t.after(() => server.close());
  proxy.inject(
    ({ path }) => path.includes('_search'),
    () => new Promise(() => {}),
  );
  for (const query of queries)
    assert.match((await requireAnswerOrError(client, query, 'under a stall')) ?? '', /^ERROR 58000 .*in time/);
  proxy.reset();
});

test('a server that starts while the cluster is down answers once it is up', async (t) => {
  await proxy.stop();
  const { server, client } = await serve();
  t.after(() => server.close());
  try {
    for (const query of queries)
      assert.match((await requireAnswerOrError(client, query, 'with no cluster')) ?? '', /^ERROR 58000/);
  } finally {
    await proxy.start();
  }
  await requireAnswers(client, queries, 'once the cluster is up');
});

test('a server that closes releases the scrolls and points in time of open cursors and running scans', async () => {
  const { server, client } = await serve();
  for (const [i, columns] of ['n, note', 'n, k'].entries())
    await client.query(`BEGIN; DECLARE c${i} CURSOR FOR SELECT ${columns} FROM ${TABLE}; FETCH c${i}`);
  assert.deepEqual(new Set(forgottenSnapshots().map(({ kind }) => kind)), new Set(['scroll', 'pointInTime']));
  const held = proxy.inject(continuesScroll, () => new Promise(() => {}));
  const running = client.query(`SELECT n, note FROM ${TABLE}`);
  await eventually(() => held.hits > 0);
  await server.close();
  assert.deepEqual(forgottenSnapshots(), []);
  assert.match((await running).at(-2)!, /^FATAL 57P01/);
});
