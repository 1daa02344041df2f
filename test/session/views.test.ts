import assert from 'node:assert/strict';
import { after, test, type TestContext } from 'node:test';
import { serialize } from 'pg-protocol';
import { startEngines } from '#src/engine/pool.js';
import { eventually } from '../support/processes.js';
import { oracleUrl } from '../support/services.js';
import { WireClient } from '../support/wire-client.js';
import { startWatchedServer } from './watched-server.js';

const engines = await startEngines({ maxEngines: 2 });
const server = await startWatchedServer(engines);
after(() => server.close().then(() => engines.close()));

async function login(t: TestContext, parameters = {}, url = server.url) {
  const client = await WireClient.login(url, parameters);
  t.after(() => client.close());
  return client;
}

/** Rows, notices and errors. */
const said = (lines: string[]) => lines.filter((line) => /^(D|ERROR|FATAL|WARNING) /.test(line));
const ask = async (client: WireClient, sql: string) => said(await client.query(sql));
const slow = 'SELECT pg_sleep(600)';
const started = (sql: string, watcher: WireClient) =>
  eventually(async () => (await ask(watcher, `SELECT FROM pg_stat_activity WHERE query = '${sql}'`)).length);

const activity = `SELECT usename, datname, application_name, client_addr, state, wait_event, query, backend_type,
  xact_start IS NULL, query_start >= backend_start, datid = (SELECT oid FROM pg_database WHERE datname = 'postgres')
  FROM pg_stat_activity`;

async function tour(t: TestContext, url: string) {
  const [client, other] = [await login(t, {}, url), await login(t, { application_name: 'toured' }, url)];
  const pid = other.key.processId;
  const replies = [await ask(client, `${activity} WHERE pid = pg_backend_pid()`)];
  for (const sql of ["SELECT 'é'", 'BEGIN']) {
    await other.query(sql);
    // PostgreSQL starts to wait a moment after it has answered.
    await eventually(
      async () => (await ask(client, `${activity} WHERE pid = ${pid} AND wait_event = 'ClientRead'`)).length,
    );
    replies.push(await ask(client, `${activity} WHERE pid = ${pid}`));
  }
  client.send(
    serialize.query('BEGIN ISOLATION LEVEL SERIALIZABLE'),
    serialize.parse({ name: 'parsed', text: 'SELECT $1::int8, true' }),
    serialize.bind({ portal: 'bound', statement: 'parsed', values: ['1'] }),
    serialize.sync(),
  );
  await client.until('Z');
  await client.until('Z');
  for (const sql of [
    "SELECT current_setting('transaction_isolation'), setting FROM pg_settings WHERE name = 'transaction_isolation'",
    'DECLARE a BINARY SCROLL CURSOR WITH HOLD FOR SELECT 1',
    'DECLARE b NO SCROLL CURSOR FOR SELECT 2',
    'PREPARE p (text) AS SELECT $1',
    "EXECUTE p ('x')",
    'SELECT name, statement, is_holdable, is_binary, is_scrollable, creation_time >= now() FROM pg_cursors ORDER BY 1',
    `SELECT name, statement, parameter_types, result_types, from_sql, generic_plans + custom_plans
     FROM pg_prepared_statements ORDER BY 1`,
    'COMMIT; DEALLOCATE p',
    'SELECT name FROM pg_cursors UNION ALL SELECT name FROM pg_prepared_statements',
    `SELECT pg_cancel_backend(${pid}), pg_cancel_backend(NULL), pg_cancel_backend(2147483647)`,
    `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid='${pid}'`,
    'SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(600)',
    'SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(600)',
  ]) {
    replies.push(await ask(client, sql));
  }
  return [...replies, said(await other.until(''))];
}

test('the views and functions say what those of PostgreSQL say', async (t) => {
  assert.deepEqual(await tour(t, server.url), await tour(t, oracleUrl()));
});

test('the ends of the connection are known', async (t) => {
  const client = await login(t);
  const { localAddress, localPort, remoteAddress, remotePort } = client.socket;
  const sql = 'SELECT inet_client_addr(), inet_client_port(), inet_server_addr(), inet_server_port()';
  const ends = [localAddress, localPort, remoteAddress, remotePort].map(String);
  assert.deepEqual(await ask(client, sql), [`D ${JSON.stringify(ends)}`]);
});

test("another user's sessions can be neither seen nor stopped", async (t) => {
  const [ann, bob] = [await login(t, { user: 'ann' }), await login(t, { user: 'bob' })];
  await ann.query('PREPARE p AS SELECT 1; DECLARE c CURSOR WITH HOLD FOR SELECT 1');
  const names = 'SELECT usename FROM pg_stat_activity UNION SELECT name FROM pg_cursors';
  assert.deepEqual(await ask(bob, `${names} UNION SELECT name FROM pg_prepared_statements`), ['D ["bob"]']);
  for (const verb of ['cancel', 'terminate'])
    assert.match((await ask(bob, `SELECT pg_${verb}_backend(${ann.key.processId})`)).join(), /^ERROR 42501/);
  assert.deepEqual(await ask(ann, 'EXECUTE p'), ['D ["1"]']);
});

test('a statement can be found and cancelled while every engine for statements is busy', async (t) => {
  const [running, waiting, admin] = [await login(t), await login(t), await login(t)];
  const first = running.query(slow);
  await started(slow, admin);
  const second = waiting.query('SELECT 2');
  await started('SELECT 2', admin);
  assert.deepEqual(await ask(admin, `SELECT pg_cancel_backend(${running.key.processId})`), ['D ["t"]']);
  assert.deepEqual(said(await first), ['ERROR 57014 canceling statement due to user request']);
  assert.deepEqual(said(await second), ['D ["2"]']);
});

test('a long statement that watches sessions keeps no brief job waiting', async (t) => {
  const [running, watching, other] = [await login(t), await login(t), await login(t)];
  const count = server.runs.length;
  running.send(serialize.query(slow));
  await eventually(() => server.runs.length > count);
  watching.send(serialize.query(`${slow} FROM pg_stat_activity`));
  await eventually(() => server.runs.length > count + 1);
  assert.deepEqual(await other.query("SET timezone = 'Asia/Seoul'"), ['C SET', 'S TimeZone Asia/Seoul', 'Z I']);
});

test('a long query is cut between characters, and a made-up request does nothing', async (t) => {
  const client = await login(t);
  const sql = `SELECT length(query) < 1024 FROM pg_stat_activity WHERE pid = pg_backend_pid() --`.padEnd(101);
  assert.deepEqual(await ask(client, sql + '😀'.repeat(1000)), ['D ["t"]']);
  assert.deepEqual(await ask(client, "SELECT pg_elastigres.ask_sessions('nonsense')"), ['D ["[]"]']);
});
