import assert from 'node:assert/strict';
import { describe, test, type TestContext } from 'node:test';
import { serialize } from 'pg-protocol';
import { eventually } from '../support/processes.js';
import { alter, continuesScroll, opensScroll, type ProxiedRequest } from '../support/proxy.js';
import { WireClient } from '../support/wire-client.js';
import { faultyCluster, PAGE_SIZE, SIZE, SLICES } from './faulty-cluster.js';
import { connect } from './support.js';

const { proxy, url, db } = await faultyCluster('scrolls_rows');

function clears(name: string, run: (t: TestContext) => Promise<unknown>) {
  test(name, async (t) => {
    await db.rows('SELECT n, pad FROM scrolls_rows LIMIT 1');
    proxy.reset();
    await run(t);
    await eventually(() => proxy.scrolls.seen.size > 0 && proxy.scrolls.open.size === 0);
    assert.deepEqual([...proxy.scrolls.open], []);
  });
}

/** Starts a query, and lets it go on only after `interrupt`, which runs while a reply is held back. */
async function interrupted(
  sql: string,
  isHeld: (request: ProxiedRequest) => boolean,
  interrupt: (client: WireClient) => unknown,
) {
  const client = await WireClient.login(url);
  let interruption: Promise<unknown> | undefined;
  // A scroll that the cluster is slow to open is cut off, and so never named.
  const whenAllOpen = () => eventually(() => proxy.scrolls.seen.size === SLICES);
  proxy.inject(
    isHeld,
    alter(() => (interruption ??= whenAllOpen().then(() => interrupt(client)))),
  );
  const replies = await client.query(sql);
  client.close();
  return replies;
}

for (const [path, sql] of Object.entries({
  direct: 'SELECT n FROM scrolls_rows',
  finishing: 'SELECT n + 0 FROM scrolls_rows',
})) {
  describe(`on the ${path} path, every scroll is cleared after`, () => {
    clears('the last row', async () => assert.equal((await db.rows(sql)).length, SIZE));
    clears('a LIMIT', async () => assert.equal((await db.rows(`${sql} LIMIT 300`)).length, 300));
    clears('a failed page', async () => {
      proxy.inject(
        continuesScroll,
        alter((reply) => (reply.timed_out = true)),
        1,
      );
      assert.equal((await db.failure(sql)).code, '58000');
    });
    for (const [moment, isHeld] of Object.entries({ first: opensScroll, later: continuesScroll })) {
      clears(`a cancel during a ${moment} page`, async () => {
        const replies = await interrupted(sql, isHeld, (client) => client.cancel());
        assert.match(replies.at(-2)!, /^ERROR 57014/);
      });
      clears(`a disconnect during a ${moment} page`, () => interrupted(sql, isHeld, (client) => client.close()));
    }
    clears('a statement time-out', async (t) => {
      const timed = await connect(url, { statement_timeout: '1h' });
      const { mock } = t.mock.method(globalThis, 'setTimeout');
      const timeOut = () => mock.calls.find(({ arguments: [, delay] }) => delay === 3_600_000)!.arguments[0]!();
      const { promise: failed, resolve } = deferred();
      proxy.inject(
        continuesScroll,
        alter(() => (timeOut(), failed)),
      );
      const { code, message } = await timed.failure(sql).finally(resolve);
      assert.deepEqual([code, message], ['57014', 'canceling statement due to statement timeout']);
    });
    for (const [ending, end] of Object.entries({ CLOSE: 'CLOSE c', ROLLBACK: 'ROLLBACK', 'a disconnect': undefined })) {
      clears(`${ending} with a cursor open`, async () => {
        const own = await connect(url);
        await own.run(`BEGIN; DECLARE c CURSOR FOR ${sql}`);
        assert.equal((await own.rows('FETCH 5 c')).length, 5);
        await (end ? own.run(end) : own.client.end());
      });
    }
    clears('a suspended portal is dropped', async () => {
      const client = await WireClient.login(url);
      client.send(serialize.parse({ text: sql }), serialize.bind(), serialize.execute({ rows: 1 }), serialize.sync());
      assert.deepEqual((await client.until('Z')).slice(-2), ['s', 'Z I']);
      await eventually(() => proxy.scrolls.open.size === 0);
      client.close();
    });
  });
}

function deferred() {
  let resolve!: () => void;
  return { promise: new Promise<void>((settle) => (resolve = settle)), resolve };
}

describe('every scroll is cleared after', () => {
  clears('an error in PostgreSQL', async () =>
    assert.equal((await db.failure('SELECT 1 / (n - 700) FROM scrolls_rows')).code, '22012'),
  );
  clears('a join that stops early', () =>
    db.rows('SELECT a.n FROM scrolls_rows a JOIN scrolls_rows b ON a.n + 0 = b.n + 1 LIMIT 1'),
  );
  clears('EXPLAIN ANALYZE', () => db.plan('SELECT n FROM scrolls_rows'));
});

describe('pages are fetched no faster than they are read', () => {
  const pagesFetched = () =>
    proxy.requests.filter((request) => opensScroll(request) || continuesScroll(request)).length;

  /** Other queries give the stalled one every chance to run ahead. They need no scroll. */
  async function requireStalled() {
    await eventually(() => pagesFetched() > 0);
    for (let i = 0; i < 50; i++) await db.rows('SELECT n FROM scrolls_rows LIMIT 100');
    assert.ok(pagesFetched() <= SIZE / PAGE_SIZE / 2 + 2, `${pagesFetched()} pages were fetched`);
  }

  test('by a client that has stopped reading', async () => {
    const own = await connect(url);
    const socket = own.client.connection.stream;
    proxy.reset();
    socket.pause();
    // Each page makes megabytes of rows, which is more than the sockets hold.
    const result = own.rows(`SELECT ${Array(80).fill('pad').join()} FROM scrolls_rows`);
    await requireStalled().finally(() => socket.resume());
    assert.equal((await result).length, SIZE);
  });

  test('by a cursor', async () => {
    const own = await connect(url);
    proxy.reset();
    await own.run('BEGIN; DECLARE c CURSOR FOR SELECT n FROM scrolls_rows; FETCH 1 c');
    await requireStalled();
    assert.equal((await own.rows('FETCH ALL c')).length, SIZE - 1);
  });
});
