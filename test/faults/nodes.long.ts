// Starts OpenSearch four times, so it runs only when named: npm test -- test/faults/nodes.long.ts
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { startServer } from '#src/cli/server.js';
import { clusterAt } from '#src/config/cluster-settings.js';
import { eventually } from '../support/processes.js';
import { FaultProxy } from '../support/proxy.js';
import { startServer as startTestServer } from '../support/server.js';
import { cluster, createIndex } from '../support/services.js';
import { WireClient } from '../support/wire-client.js';
import { twoNodes } from './two-nodes.js';
import { ask, documents, mappings, PAGE_SIZE, queriesOver, requireAnswerOrError, requireAnswers } from './workload.js';

/** The facts of a small table are proved afresh, and those of a large one only for recent writes. */
const SIZES = [100, 12_000];
const LATE = [{ n: 1 }, { n: 2_000_000, k: 'longer than the index keeps', m: 1 }, { n: 2, k: 'k0', m: [1, 2] }];

const { first, second } = await twoNodes();
process.env.ES_URL = first.url;
// The node that is killed first is the one that the server talks to.
const server = await startServer({
  cluster: {
    ...clusterAt(second.url, first.url),
    scrollSize: PAGE_SIZE,
    // What a dead node had opened on the other cannot be released, and must expire.
    scrollKeepAlive: 20_000,
    retry: { retries: 2, firstDelay: 20, maxDelay: 50 },
  },
  host: '127.0.0.1',
  port: 0,
  log() {},
});
after(() => Promise.all([server.close(), first.kill(), second.kill()]));
const login = () => WireClient.login(`postgres://127.0.0.1:${server.port}`);
const client = await login();
const [single, copied] = [await queriesOver('single'), await queriesOver('copied')];

async function whenHealthy(nodes: number, status = 'green') {
  const path = `_cluster/health?wait_for_nodes=${nodes}&wait_for_status=${status}&timeout=120s`;
  await eventually(() => cluster('GET', path).catch(() => false));
}

async function requireErrors(queries: typeof single, circumstance: string) {
  for (const query of queries)
    assert.match((await requireAnswerOrError(client, query, circumstance)) ?? `${query.sql} answered`, /^ERROR 58000/);
}

/** Kills a node while cursors are half read and every query is being asked again and again. */
async function killUnderLoad(node: typeof first, timeoutMs = 0) {
  const circumstance = `while the ${node.name} node died`;
  const cursors = [];
  for (const query of [...single, ...copied].filter(({ name }) => name === 'scroll' || name === 'packed')) {
    const reader = await login();
    const replies = await reader.query(`DECLARE c CURSOR WITH HOLD FOR ${query.sql}; FETCH 1 c`);
    const head = replies.find((reply) => reply.startsWith('D '));
    cursors.push({
      reader,
      rest: { ...query, sql: 'FETCH ALL c', answer: query.answer.filter((row) => row !== head) },
    });
  }
  let isDead = false;
  let asked = 0;
  const errors: (string | undefined)[] = [];
  const loads = [single, copied, single.toReversed(), copied.toReversed()].map(async (queries) => {
    const own = await login();
    await own.query(`SET statement_timeout = ${timeoutMs}`);
    for (let lapsLeft = 2; lapsLeft > 0; lapsLeft -= Number(isDead))
      for (const query of queries) asked = errors.push(await requireAnswerOrError(own, query, circumstance));
  });
  const killing = eventually(() => asked >= 20).then(() => node.kill());
  await Promise.all([...loads, killing.then(() => (isDead = true))]);
  for (const { reader, rest } of cursors) errors.push(await requireAnswerOrError(reader, rest, circumstance));
  for (const error of errors) if (error) assert.match(error, timeoutMs ? /^ERROR (58000|57014)/ : /^ERROR 58000/);
  const survivor = node === first ? second : first;
  await eventually(() => survivor.openContexts().then((count) => count === 0));
  return `${errors.filter((error) => !error).length} answers and ${errors.filter(Boolean).length} errors`;
}

/** Makes recent writes visible in one node's copy alone. */
const refreshOn = (node: string, index: string) =>
  cluster('GET', `${index}/_doc/1?refresh=true&realtime=false&preference=_only_nodes:${node}`);

/** An index that the server reads from the second node, where the last documents are not yet visible. */
async function laggingIndex(size: number) {
  const properties = { ...mappings.properties, k: { type: 'keyword', ignore_above: 10 } };
  const definition = {
    mappings: { properties },
    settings: { 'routing.allocation.require._name': first.name },
  };
  const rows = Array.from({ length: size }, (_, n) => ({ n, k: `k${n % 3}`, m: n % 7 }));
  for (let serial = 0; ; serial++) {
    const name = `lagging_${size}_${serial}`;
    await createIndex(name, definition, rows);
    // With the primary on the first node, the second's death promotes nothing, and so refreshes nothing.
    await cluster('PUT', `${name}/_settings`, { number_of_replicas: 1, 'routing.allocation.require._name': null });
    await whenHealthy(2);
    await cluster('POST', `${name}/_refresh`);
    for (const document of LATE) await cluster('POST', `${name}/_doc`, document);
    await refreshOn(first.name, name);
    if ((await ask(client, `SELECT count(*) FROM ${name}`)).rows[0] === `D ["${size}"]`) return name;
    await cluster('DELETE', name);
  }
}

/** Each leans on a fact that a late document makes untrue. */
const factQueries = (table: string) => [
  `SELECT k, count(*) FROM ${table} GROUP BY k`,
  `SELECT n / 5000, count(*) FROM ${table} GROUP BY 1`,
  `SELECT count(*) FROM ${table} WHERE k = 'longer than the index keeps'`,
  `SELECT n FROM ${table} ORDER BY k DESC NULLS LAST, n LIMIT 2`,
  `SELECT count(m) FROM ${table}`,
  `SELECT m::text, count(*) FROM ${table} WHERE n < 100 GROUP BY m`,
];
const lagging: string[] = [];

test('the server starts before the cluster, and answers once that is up', async () => {
  await requireErrors(single, 'before the cluster started');
  await Promise.all([first.start(), second.start()]);
  await whenHealthy(2);
  for (const [name, number_of_replicas] of Object.entries({ single: 0, copied: 1 })) {
    const settings = {
      number_of_shards: 2,
      number_of_replicas,
      'routing.allocation.total_shards_per_node': 1 + number_of_replicas,
    };
    await createIndex(name, { mappings, settings }, documents);
    await cluster('POST', `${name}/_flush`);
  }
  await whenHealthy(2);
  await cluster('POST', '_refresh');
  await requireAnswers(client, [...single, ...copied], 'with both nodes up');
});

test('while copies differ, answers are those of the copy that SELECT * shows', async () => {
  for (const size of SIZES) lagging.push(await laggingIndex(size));
  await requireFactsHold(client, 0);
});

test('facts hold when a search falls back on another copy, as it does when a node rejects it', async (t) => {
  const proxy = await new FaultProxy().start();
  const proxied = await startTestServer({ clusterUrl: proxy.url });
  t.after(() => proxied.close().then(() => proxy.stop()));
  const reader = await WireClient.login(proxied.url);
  for (const { name } of [second, first]) {
    proxy.reset();
    proxy.inject(
      ({ path }) => /preference=(?!_)/.test(path),
      (forward, request) => {
        request.path = request.path.replace(/preference=[^&]+/, `preference=_only_nodes:${name}`);
        return forward();
      },
    );
    await requireFactsHold(reader, name === first.name ? LATE.length : 0);
  }
});

/** Without pushdown, no fact is used. */
async function requireFactsHold(reader: WireClient, lateRows: number) {
  for (const [i, table] of lagging.entries())
    assert.deepEqual((await ask(reader, `SELECT count(*) FROM ${table}`)).rows, [`D ["${SIZES[i]! + lateRows}"]`]);
  const queries = lagging.flatMap(factQueries);
  const pushed = [];
  for (const sql of queries) pushed.push({ sql, ...(await ask(reader, sql)) });
  const plain = [];
  for (const sql of queries) plain.push({ sql, ...(await ask(reader, `SET LOCAL elastigres.pushdown = off; ${sql}`)) });
  assert.deepEqual(
    pushed.filter((result, i) => !isDeepStrictEqual(result, plain[i])),
    [],
  );
  assert.ok(pushed.every(({ error }) => !error));
}

test('a data node dies: a table with replicas goes on, and one without fails', async (t) => {
  t.diagnostic(await killUnderLoad(second));
  await whenHealthy(1, 'red');
  await requireAnswers(client, copied, 'with one node');
  await requireErrors(single, 'with a shard gone');
});

test('facts that were proved on a lagging copy are not held against the copy that takes over', () =>
  requireFactsHold(client, LATE.length));

test('the data node comes back', async () => {
  await second.start();
  await whenHealthy(2);
  await requireAnswers(client, [...single, ...copied], 'after the second node came back');
});

test('the managing node dies and comes back', async (t) => {
  // With no manager, the cluster lets each request for a mapping wait for 30 s.
  t.diagnostic(await killUnderLoad(first, 1000));
  await first.start();
  await whenHealthy(2);
  await requireAnswers(client, [...single, ...copied], 'after the first node came back');
});
