import assert from 'node:assert/strict';
import { after, before, test, type TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { serialize } from 'pg-protocol';
import type { Engines } from '#src/engine/contract.js';
import { startEngines } from '#src/engine/pool.js';
import type { ListenOptions } from '#src/session/listener.js';
import { eventually } from '../support/processes.ts';
import { rawMessage, WireClient } from '../support/wire-client.ts';
import { bind, describePortal, describeStatement, execute, parse } from './transcript.ts';
import { startWatchedServer } from './watched-server.ts';

let engines: Engines;
before(async () => (engines = await startEngines()));
after(() => engines.close());

async function setUp(t: TestContext, options: Partial<ListenOptions> = {}) {
  const server = await startWatchedServer(engines, options);
  const clients: WireClient[] = [];
  const login = async (parameters = {}) => clients[clients.push(await WireClient.login(server.url, parameters)) - 1]!;
  t.after(() => {
    for (const client of clients) client.close();
    return server.close();
  });
  return { server, login, client: await login() };
}

/** The severities and SQLSTATEs of the errors among some replies. */
const errors = (lines: string[]) => lines.flatMap((line) => /^(ERROR|FATAL) \w+/.exec(line)?.[0] ?? []);
const rows = (lines: string[]) => lines.filter((line) => line.startsWith('D '));
const canceled = ['ERROR 57014 canceling statement due to user request'];
const slow = 'SELECT pg_sleep(600)';
const large = "SELECT repeat('x', 1000) FROM generate_series(1, 100000)";
const slowAfterSome = "SELECT repeat('x', 1000), pg_sleep(g / 2000 * 600) FROM generate_series(1, 2000) g";

test('a cancel stops the running statement, and only with the right key', async (t) => {
  const { server, client, login } = await setUp(t);
  const other = await login();
  await client.cancel();
  const replies = client.query(slow);
  await eventually(() => server.runs.length);
  await client.cancel({ ...client.key, secret: ~client.key.secret });
  await client.cancel(other.key);
  assert.equal(server.runs[0]!.context.signal.aborted, false);
  await client.cancel();
  assert.deepEqual((await replies).slice(-2), [...canceled, 'Z I']);
  assert.ok(server.runs[0]!.context.signal.aborted && server.runs[0]!.isClosed);
  assert.deepEqual(rows(await client.query('SELECT 1')), ['D ["1"]']);
});

test('a cancel reaches a portal that is resumed, and spares one that is not', async (t) => {
  const { server, client } = await setUp(t);
  await client.query('BEGIN; DECLARE kept CURSOR FOR VALUES (1), (2); FETCH kept; SAVEPOINT s');
  client.send(parse(slowAfterSome), bind({ portal: 'p' }), execute('p', 1), serialize.sync());
  await client.until('Z');
  client.send(execute('p'), serialize.sync());
  await client.until('D');
  await client.cancel();
  assert.deepEqual((await client.until('Z')).slice(-2), [...canceled, 'Z E']);
  assert.deepEqual(
    server.runs.map((run) => run.isClosed),
    [false, true],
  );
  assert.deepEqual(rows(await client.query('ROLLBACK TO s; FETCH kept')), ['D ["2"]']);
});

test('a result that arrives after its cancel is closed', async (t) => {
  const { server, client } = await setUp(t);
  const { queries } = server;
  const run = queries.run.bind(queries);
  let release = () => {};
  queries.run = async (...args) => {
    const result = await run(...args);
    await new Promise<void>((resolve) => (release = resolve));
    return result;
  };
  const replies = client.query('SELECT 1');
  await eventually(() => server.runs.length);
  await client.cancel();
  assert.deepEqual(await replies, [...canceled, 'Z I']);
  release();
  await eventually(() => server.runs[0]!.isClosed);
});

test('cancels that race with statements never break the session', async (t) => {
  const { server, client } = await setUp(t);
  for (let i = 0; i < 20; i++) {
    const [replies] = await Promise.all([client.query('SELECT 1; SELECT 2'), sleep(i % 5).then(() => client.cancel())]);
    assert.ok(['C SELECT 1', ...canceled].includes(replies.at(-2)!), replies.join());
    assert.deepEqual(errors(await client.query('SHOW timezone')), []);
  }
  await eventually(() => server.runs.every((run) => run.isClosed));
});

test('nothing is pulled for a client that does not read, and it can still be cancelled', async (t) => {
  const { server, client, login } = await setUp(t);
  client.send(serialize.query(large));
  const reader = await login();
  await reader.query(`BEGIN; DECLARE c CURSOR FOR ${large}; MOVE ALL c`);
  const [stalled, finished] = server.runs.toSorted((a, b) => a.context.processId - b.context.processId);
  assert.ok(stalled!.pulls < finished!.pulls / 2, `${stalled!.pulls} of ${finished!.pulls}`);
  await client.cancel();
  await eventually(() => stalled!.isClosed);
  assert.deepEqual((await client.until('Z')).slice(-2), [...canceled, 'Z I']);
});

test('timeouts', async (t) => {
  const { client, login } = await setUp(t);
  const replies = await client.query(`SET statement_timeout = '50ms'; ${slow}`);
  assert.equal(replies.at(-2), 'ERROR 57014 canceling statement due to statement timeout');
  await client.query('BEGIN; SET idle_in_transaction_session_timeout = 20');
  assert.deepEqual(errors(await client.until('')), ['FATAL 25P03']);
  assert.deepEqual(errors(await (await login({ idle_session_timeout: '20' })).until('')), ['FATAL 57P05']);
});

test('a client that never logs in is sent away', async (t) => {
  const server = await startWatchedServer(engines, { limits: { loginTimeoutMs: 20 } });
  t.after(() => server.close());
  assert.deepEqual(errors(await (await WireClient.open(server.url)).until('')), ['FATAL 57014']);
});

test('every stream is closed, however it ends', async (t) => {
  const { server, login } = await setUp(t);
  const open = 'BEGIN; SAVEPOINT s; DECLARE c SCROLL CURSOR FOR VALUES (1), (2); FETCH c';
  for (const ending of ['CLOSE c', 'CLOSE ALL', 'COMMIT', 'ROLLBACK', 'ROLLBACK TO s', 'nonsense']) {
    const client = await login();
    await client.query(open);
    assert.equal(server.runs.at(-1)!.isClosed, false);
    await client.query(ending);
    assert.ok(server.runs.at(-1)!.isClosed, ending);
  }
  const client = await login();
  await client.query(open);
  client.send(serialize.query(slow));
  await eventually(() => server.runs.length === 8);
  client.close();
  await eventually(() => server.runs.every((run) => run.isClosed));
  assert.ok(server.runs.at(-1)!.context.signal.aborted);
  assert.deepEqual(server.logged, []);
});

test('closing the server ends its sessions and their statements', async (t) => {
  const { server, client, login } = await setUp(t);
  const idle = await login();
  client.send(serialize.query(slow));
  await eventually(() => server.runs.length);
  const [busyReplies, idleReplies] = await Promise.all([client.until(''), idle.until(''), server.close()]);
  assert.deepEqual([errors(busyReplies), errors(idleReplies)], [['FATAL 57P01'], ['FATAL 57P01']]);
  assert.ok(server.runs[0]!.isClosed);
});

test('an unexpected exception is logged, and fails one statement', async (t) => {
  const { server, client } = await setUp(t);
  t.mock.method(server.queries, 'run', () => Promise.reject(new TypeError('broken')), { times: 1 });
  assert.deepEqual(errors(await client.query('SELECT 1')), ['ERROR XX000']);
  assert.match(server.logged.join(), /TypeError: broken/);
  assert.deepEqual(rows(await client.query('SELECT 1')), ['D ["1"]']);
});

test('the columns that a client was told of are held against later runs', async (t) => {
  const { server, client } = await setUp(t);
  const run = t.mock.method(server.queries, 'run');
  const rerun = [bind(), execute()];
  client.send(parse('SELECT 1 AS a'), ...rerun, describeStatement(), bind(), describePortal(), execute());
  client.send(
    parse('SELECT 1 AS b'),
    bind(),
    describePortal(),
    execute(),
    ...rerun,
    bind(),
    describePortal(),
    serialize.sync(),
  );
  await client.until('Z');
  const promised = run.mock.calls.map((call) => call.arguments[0].promisedFields?.[0]?.name);
  assert.deepEqual(promised, [undefined, 'a', undefined, 'b', undefined]);
});

test('EXPLAIN EXECUTE explains the prepared query with its arguments', async (t) => {
  const { client } = await setUp(t);
  const replies = await client.query('PREPARE p AS SELECT $1 + 1; EXPLAIN (VERBOSE, COSTS off) EXECUTE p (20 * 2)');
  assert.deepEqual(rows(replies), ['D ["Result"]', 'D ["  Output: 41"]']);
});

test('limits refuse quickly, and the session goes on', async (t) => {
  const limits = {
    preparedStatements: 1,
    portals: 1,
    savepoints: 1,
    settings: 1,
    scrollBytes: 5000,
    queryLength: 100_000,
    retainedBytes: 1000,
  };
  const { client } = await setUp(t, { limits });
  for (const [sql, code] of [
    ['PREPARE a AS SELECT 1; PREPARE b AS SELECT 1', '54000'],
    [`DEALLOCATE a; PREPARE a AS SELECT '${'x'.repeat(1000)}'`, '54000'],
    ['DECLARE a CURSOR FOR SELECT 1; DECLARE b CURSOR FOR SELECT 1', '54000'],
    ['BEGIN; SAVEPOINT a; SAVEPOINT b', '54000'],
    ['SET my.a = 1; SET my.b = 1', '54000'],
    [`SET my.a = '${'x'.repeat(70_000)}'`, '54000'],
    ["DECLARE c SCROLL CURSOR FOR SELECT repeat('x', 5000); FETCH c", '53400'],
    [`SELECT '${'x'.repeat(100_000)}'`, '54000'],
    [`SELECT ${'1+'.repeat(1500)}1`, '54001'],
    [`SELECT ${'1+'.repeat(40_000)}1`, '54001'],
    [`SELECT ${'('.repeat(40_000)}1${')'.repeat(40_000)}`, '54001'],
  ] as const) {
    assert.deepEqual(errors(await client.query(sql)), [`ERROR ${code}`], sql.slice(0, 60));
    const replies = await client.query('ROLLBACK; DECLARE c SCROLL CURSOR FOR SELECT 1; FETCH c');
    assert.deepEqual(rows(replies), ['D ["1"]']);
  }
});

test('a full server refuses sessions but takes cancels, and an oversized message ends one connection', async (t) => {
  const { server, client, login } = await setUp(t, { limits: { connections: 2 } });
  const other = await login();
  assert.deepEqual(errors((await login()).greeting), ['FATAL 53300']);
  const replies = client.query(slow);
  await eventually(() => server.runs.length);
  await client.cancel();
  assert.deepEqual(errors(await replies), ['ERROR 57014']);
  other.send(rawMessage('Q', 'x'.repeat(1 << 20), 2 ** 26 + 1));
  assert.deepEqual(await other.until(''), ['FATAL 08P01 invalid message length', 'closed']);
  assert.deepEqual(errors((await login()).greeting), []);
});

test('what we do not do is refused by name', async (t) => {
  const { client } = await setUp(t);
  for (const [sql, code] of [
    ['VACUUM', '25006'],
    ['PREPARE p AS DELETE FROM t', '25006'],
    ['COPY (DELETE FROM t RETURNING *) TO STDOUT', '25006'],
    ["COPY t TO 'file'", '0A000'],
    ['LISTEN x', '0A000'],
    ["PREPARE TRANSACTION 'x'", '0A000'],
    ["SET TRANSACTION SNAPSHOT 'x'", '0A000'],
    ['SET standard_conforming_strings = off', '0A000'],
    ['SET transaction_timeout = 5', '0A000'],
    ['SET seed = 0.5', '0A000'],
    ['SET ROLE other', '42501'],
    ['SET SESSION AUTHORIZATION other', '42501'],
    ['SET elastigres.nope = on', '42704'],
    ['SET elastigres.pushdown = 2', '22023'],
  ] as const) {
    assert.deepEqual(errors(await client.query(sql)), [`ERROR ${code}`], sql);
  }
  client.send(parse('FETCH p'), bind({ portal: 'p' }), execute('p'), serialize.sync());
  assert.deepEqual(errors(await client.until('Z')), ['ERROR 55000']);
});

test('statements take along only the settings that differ, and checks are shared', async (t) => {
  const { server, login } = await setUp(t, { settings: new Map([['Elastigres.Approximate', 'yes']]) });
  const visit = async (name: string) => {
    const client = await login({
      TimeZone: 'asia/tokyo',
      DateStyle: 'ISO',
      client_encoding: 'LATIN1',
      application_name: name,
    });
    await client.query('BEGIN READ WRITE; SET extra_float_digits = 3; SELECT 1; ROLLBACK; SET ROLE postgres; SELECT 1');
  };
  await visit('a');
  const { settingChecks } = server.counts;
  await visit('b');
  assert.equal(server.counts.settingChecks, settingChecks);
  const common = { 'elastigres.approximate': 'on', timezone: 'Asia/Tokyo', application_name: 'b' };
  assert.deepEqual(
    server.runs.slice(2).map(({ context }) => Object.fromEntries(context.settings)),
    [{ ...common, extra_float_digits: '3' }, common],
  );
});

test('the server does not start on an open address or with a faulty setting', async () => {
  for (const host of ['0.0.0.0', '::', ''])
    await assert.rejects(startWatchedServer(engines, { host }), /only a loopback address/);
  await assert.rejects(startWatchedServer(engines, { settings: new Map([['timezone', 'Nowhere']]) }), {
    code: '22023',
  });
});
