import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createServer, type Server } from 'node:net';
import { text } from 'node:stream/consumers';
import { after, beforeEach, test } from 'node:test';
import { Backoff, backoffDelay, retrying } from '#src/config/backoff.js';
import { Cluster, type ClusterOptions } from '#src/elastic/cluster.js';
import { readHits } from '#src/elastic/hits.js';
import { reservePort } from '#src/local/port.js';
import { eventually, runCli } from '../support/processes.js';
import { continuesScroll, FaultProxy, opensScroll, refuse } from '../support/proxy.js';
import { clusterUrl, createIndex } from '../support/services.js';

const SIZE = 600;
const ALL = Array.from({ length: SIZE }, (_, n) => n);
await createIndex(
  'config_nodes',
  { settings: { number_of_shards: 2 } },
  ALL.map((n) => ({ n })),
);
const [first, second] = [await new FaultProxy().start(), await new FaultProxy().start()];
after(() => Promise.all([first.stop(), second.stop()]));
beforeEach(() => [first, second].forEach((proxy) => proxy.reset()));

const retry = { retries: 2, firstDelay: 1, maxDelay: 1 };
const root = { method: 'GET', path: '' } as const;
const any = () => true;

function open(options: Partial<ClusterOptions> = {}) {
  const cluster = new Cluster({ nodes: [first.url, second.url], retry, ...options });
  after(() => cluster.close());
  return cluster;
}

async function urlOf(server: Server) {
  const port = await reservePort();
  await once(server.listen(port, '127.0.0.1').unref(), 'listening');
  return `http://127.0.0.1:${port}`;
}

/** Every `n` in order. `between` runs after each page. */
async function readAll(cluster: Cluster, between: (page: number) => unknown = () => {}, maxSlices = 1) {
  const decode = (reply: Buffer) => {
    const { hits } = JSON.parse(reply.toString()).hits as { hits: { _source: { n: number } }[] };
    return { count: hits.length, values: hits.map((hit) => hit._source.n) };
  };
  const search = { query: { match_all: {} }, fetch: {}, expected: SIZE, pageSize: 50, maxSlices };
  const pages: number[][] = [];
  for await (const { values } of readHits({ cluster, index: 'config_nodes' }, search, decode))
    await between(pages.push(values));
  return pages.flat().sort((a, b) => a - b);
}

test('delays double up to their limit', () => {
  for (const [number, delay] of [1000, 2000, 4000, 8000, 10_000, 10_000].entries()) {
    const actual = backoffDelay({ retries: 9, firstDelay: 1000, maxDelay: 10_000 }, number);
    assert.ok(actual <= delay && actual >= 0.8 * delay, `${actual} for ${delay}`);
  }
});

test('retries end with their count, their time, a lasting error or a signal', async () => {
  let tries = 0;
  const fail = async () => assert.fail(`try ${++tries}`);
  await assert.rejects(retrying(retry, fail, { isPassing: any }), /try 3/);
  await assert.rejects(retrying(retry, fail, { isPassing: () => false }), /try 4/);
  const slow = { retries: Infinity, firstDelay: 600_000, maxDelay: 600_000 };
  assert.equal(await new Backoff({ ...slow, maxTime: 1000 }).wait(), false);
  await assert.rejects(new Backoff(slow).wait(AbortSignal.abort(new Error('cancelled'))), /cancelled/);
});

for (const [name, fault] of Object.entries({
  'is busy': refuse(503, 'unavailable', 'not now'),
  'hangs up': () => ({ status: 200, body: '{}', hangUpAfter: 0 }),
})) {
  test(`a node that ${name} is left for the next, which is then kept`, async () => {
    first.inject(any, fault);
    const cluster = open();
    for (let i = 0; i < 3; i++) await cluster.json(root);
    assert.deepEqual([first.requests.length, second.requests.length], [1, 3]);
    second.inject(any, fault);
    await assert.rejects(cluster.json(root));
    assert.deepEqual([first.requests.length, second.requests.length], [4, 6]);
  });
}

test('a later client of the same settings starts at the node that works', async () => {
  first.inject(any, refuse(503, 'unavailable', 'not now'));
  const nodes = [first.url, second.url];
  for (let i = 0; i < 2; i++) await open({ nodes }).json(root);
  assert.deepEqual([first.requests.length, second.requests.length], [1, 2]);
});

test('a node that stalls is asked once', async () => {
  first.inject(any, () => new Promise(() => {}));
  second.inject(any, refuse(429, 'rejected', 'full'));
  await assert.rejects(open({ requestTimeout: 1500 }).json(root));
  assert.equal(first.requests.length, 1);
  assert.ok(second.requests.length > 0);
});

test('a refusal goes to no other node', async () => {
  await assert.rejects(open().json({ method: 'GET', path: 'config_absent' }), { status: 404 });
  assert.equal(second.requests.length, 0);
});

test('a continuation that never left goes to another node', async () => {
  // Each connection serves one request, so that no continuation meets a socket that is about to close.
  const dying = createHttpServer(async (request, response) => {
    dying.close();
    const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body: await text(request) };
    const reply = await (await fetch(clusterUrl() + request.url, init)).text();
    response.writeHead(200, { connection: 'close' }).end(reply);
  });
  assert.deepEqual(await readAll(open({ nodes: [await urlOf(dying), second.url] })), ALL);
  assert.equal(second.requests.filter(opensScroll).length, 0);
});

test('a continuation that may have arrived is never repeated', async () => {
  first.inject(continuesScroll, async (forward) => ({ ...(await forward()), hangUpAfter: 0 }));
  await assert.rejects(readAll(open()), /no answer/);
  assert.equal([...first.requests, ...second.requests].filter(continuesScroll).length, 1);
});

test('max-hits bounds each request, and not the result', async () => {
  assert.deepEqual(await readAll(open({ maxHits: 35 })), ALL);
  assert.equal(JSON.parse(first.requests[0]!.body).size, 35);
});

/** Renews every half second. The cluster is asked for longer, so that a stalled test loses no snapshot. */
function openRenewing() {
  first.inject(any, (forward, request) => {
    for (const part of ['path', 'body'] as const) request[part] = request[part].replace('1500ms', '10m');
    return forward();
  });
  return open({ scrollKeepAlive: 1500 });
}

for (const [slices, pages] of [
  [1, 5],
  [2, SIZE / 50],
] as const) {
  test(`a paused reader's scroll is kept alive: ${slices} slice(s), ${pages} pages ahead`, async () => {
    const continued = () => first.requests.filter(continuesScroll);
    const pause = (page: number) => page === 1 && eventually(() => continued().length >= pages);
    assert.deepEqual(await readAll(openRenewing(), pause, slices), ALL);
    assert.equal(JSON.parse(continued()[0]!.body).scroll, '1500ms');
    await eventually(() => first.scrolls.open.size === 0);
  });
}

test("a paused reader's point in time is kept alive", async () => {
  const packing = { fields: ['n'], shards: 2, size: 100 };
  const search = { query: { match_all: {} }, fetch: {}, expected: SIZE, pageSize: 50, maxSlices: 1, packing };
  const decode = (reply: Buffer) => ({ count: reply.toString().split('+').length - 1 });
  const target = { cluster: openRenewing(), index: 'config_nodes' };
  const renewals = () => first.requests.filter(({ body }) => body.includes('match_none')).length;
  let total = 0;
  for await (const { count } of readHits(target, search, (reply, start) => decode(reply.subarray(start)))) {
    await eventually(() => renewals() >= 4);
    total += count;
  }
  assert.equal(total, SIZE);
});

test('a Buffer goes with its content type, and a header that is made for the host', async () => {
  const echo = createHttpServer(async (request, response) => {
    response.end(JSON.stringify([request.headers['content-type'], request.headers.authorization, await text(request)]));
  });
  const cluster = open({ nodes: [await urlOf(echo)], authorization: async (host) => `Negotiate ${host}` });
  const request = {
    method: 'POST',
    path: '_bulk',
    body: Buffer.from('é\n'),
    contentType: 'application/x-ndjson',
  } as const;
  assert.deepEqual(await cluster.json(request), ['application/x-ndjson', 'Negotiate 127.0.0.1', 'é\n']);
});

test('credentials that a proxy echoes reach no error', async () => {
  const echo = createHttpServer((request, response) => response.writeHead(400).end(request.headers.authorization));
  const cluster = open({ nodes: [await urlOf(echo)], authorization: 'ApiKey aHVudGVyMg==' });
  await assert.rejects(cluster.json(root), { message: 'the cluster answered 400: ApiKey ***' });
});

test('a transport port is known by its answer', async () => {
  const transport = createServer((socket) => socket.once('data', () => socket.end('This is not an HTTP port')));
  await assert.rejects(open({ nodes: [await urlOf(transport)] }).json(root), /needs the HTTP port/);
});

test('check says what it found at each node', async () => {
  const greeting = { cluster_uuid: 'other', version: { number: '7.17.0' } };
  second.inject(any, () => ({ status: 200, body: JSON.stringify(greeting) }));
  const nodes = [first.url, `http://127.0.0.1:${await reservePort()}`, second.url];
  const { status, stdout } = await runCli(['check', '--es', nodes.join()]).ended;
  assert.match(stdout, new RegExp(`^ok +${nodes[0]}: \\w+ \\d.*cluster "`, 'm'));
  assert.match(stdout, new RegExp(`^FAILED +${nodes[1]}: no answer`, 'm'));
  assert.match(stdout, new RegExp(`^FAILED +${nodes[2]}: it is not in the same cluster`, 'm'));
  assert.equal(status, 1);
  assert.equal((await runCli(['check', '--es', first.url]).ended).status, 0);
  assert.match((await runCli(['check', '--es', first.url, '--host', '0.0.0.0']).ended).stdout, /FAILED +logins/);
});
