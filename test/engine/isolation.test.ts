import assert from 'node:assert/strict';
import { test } from 'node:test';
import { context, feedOf, integers, scanName, startPool, table } from './support.js';

const { engines, rows, value } = await startPool({ maxEngines: 1 });
const tables = [table('t', ['a'])];

const refusals = [
  ['SET ROLE pg_elastigres', '42501'],
  ['RESET SESSION AUTHORIZATION', '42501'],
  ["SELECT set_config('session_authorization', 'pg_elastigres', false)", '42501'],
  ["SELECT pg_elastigres.set_config('role', 'pg_elastigres', false)", '42501'],
  ['DO $$ BEGIN SET SESSION AUTHORIZATION DEFAULT; END $$', '42501'],
  ['DISCARD ALL', '25001'],
  ["SELECT set_config('transaction_read_only', 'off', true)", '25001'],
  ["SELECT set_config('client_encoding', 'LATIN1', true)", '0A000'],
  ['DO $$ BEGIN COMMIT; END $$', '2D000'],
  ['DO $$ BEGIN CREATE TABLE pg_elastigres.mine (); END $$', '25006'],
  ['SELECT lo_create(0)', '25006'],
  ["SELECT pg_read_file('PG_VERSION')", '42501'],
  ['SELECT * FROM pg_authid', '42501'],
  ['SELECT pg_elastigres.pg_terminate_backend(pg_elastigres.pg_backend_pid())', '42501'],
  ["SELECT query_to_xml('SELECT count(*) FROM t', true, true, '')", '0A000'],
  ["SELECT table_to_xml('t', true, true, '')", '0A000'],
  ['DO $$ BEGIN PERFORM 1 WHERE EXISTS (SELECT FROM t); END $$', '0A000'],
] as const;
for (const [sql, code] of refusals) {
  test(`refuses ${sql}`, async () => {
    await assert.rejects(rows(sql, { tables }), { code });
    assert.deepEqual(await rows("SELECT current_user, current_setting('is_superuser')"), [['alice', 'off']]);
  });
}

test("a session's settings cannot change the role, the encoding or the read-only transaction", async () => {
  const settings = new Map([
    ['role', 'pg_elastigres'],
    ['client_encoding', 'LATIN1'],
    ['transaction_read_only', 'off'],
    ['default_transaction_isolation', 'repeatable read'],
  ]);
  const sql = "SELECT user, 'ж', current_setting('transaction_read_only'), current_setting('transaction_isolation')";
  assert.deepEqual(await rows(sql, { settings }), [['alice', 'ж', 'on', 'repeatable read']]);
});

test('a statement leaves nothing for the next', async () => {
  await rows(
    `DO $$ BEGIN
       PERFORM pg_advisory_lock(1), set_config('by' || '.call', 'x', false);
       SET timezone = 'Asia/Tokyo'; SET by.command = 'x'; PREPARE kept AS SELECT 1;
     END $$`,
    { settings: new Map([['by.session', 'x']]) },
  );
  await engines.trySettings(context(), ['SET "by"."trial" = 1'], ['by.trial']);
  const left = await rows(`SELECT current_setting('timezone'),
    (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'), (SELECT count(*) FROM pg_prepared_statement()),
    (SELECT count(current_setting('by.' || name, true)) FROM unnest('{call,command,session,trial}'::text[]) name)`);
  assert.deepEqual(left, [['UTC', '0', '0', '0']]);
  assert.equal(await value('SHOW by.session', { settings: new Map([['by.session', 'y']]) }), 'y');
});

test('the random seed is not inherited', async () => {
  const afterSeeding = async () => {
    await rows('SELECT setseed(0.5)');
    return value('SELECT random()');
  };
  assert.notEqual(await afterSeeding(), await afterSeeding());
});

test("a session's time-out never fires in another's statement", async () => {
  await rows('SELECT 1', { settings: new Map([['statement_timeout', '1ms']]) });
  assert.equal(await value('SELECT 1 FROM pg_sleep(0.02)'), '1');
});

test("an earlier statement's scan cannot be read", async () => {
  await rows(`SELECT * FROM ${scanName()} LIMIT 1`, { scans: [feedOf(integers(0, 50_000))] });
  await assert.rejects(rows(`SELECT * FROM ${scanName()}`), { code: '42501' });
});

for (const name of ['postgres', 'template1', 'none', `O'Neil "x"\\`, 'é'.repeat(40)]) {
  test(`takes on the user and database ${name}`, async () => {
    const sql = `SELECT current_user, session_user, current_database(), current_setting('session_authorization'),
      (SELECT string_agg(datname, ',') FROM pg_database)`;
    assert.deepEqual(await rows(sql, { user: name, database: name }), [Array(5).fill(name.slice(0, 31))]);
  });
}

test("the engine's own role names are refused", async () => {
  await assert.rejects(rows('SELECT 1', { user: 'pg_elastigres' }), { code: '28000' });
  assert.equal(await value('SELECT current_user'), 'alice');
});

test("the process ID and the transaction's start are the session's", async () => {
  const sql = "SELECT pg_backend_pid(), now(), clock_timestamp() > now() + '1 year'";
  assert.deepEqual(await rows(sql, { processId: 2 ** 31 - 1, transactionStart: 1_000_000_000_123 }), [
    ['2147483647', '2001-09-09 01:46:40.123+00', 't'],
  ]);
});

test("one realm learns nothing of another's tables", async () => {
  const shared = table('shared', ['a']);
  const secret = table('payroll', ['salary'], { comment: 'Pay' });
  const define = () =>
    value("SELECT 'payroll'::regclass::oid", { realm: 'a', tables: [secret, shared], scans: [feedOf()] });
  const oid = await define();
  const sql = `SELECT ${oid}::regclass, obj_description(${oid}), format_type(${oid} + 2, NULL),
    (SELECT string_agg(relname, ',') FROM pg_class WHERE oid > 16384), (SELECT sum(n_tup_ins) FROM pg_stat_sys_tables)`;
  const expected = [[oid, null, '???', 'shared', '0']];
  for (const realm of ['b', undefined]) {
    await define();
    assert.deepEqual(await rows(sql, { realm, tables: [shared] }), expected);
  }
  await define();
  await assert.rejects(rows('SELECT', { realm: 'b', tables: [table('faulty', ['a', 'a'])] }), { code: '42701' });
  assert.deepEqual(await rows(sql, { realm: 'b', tables: [shared] }), expected);
});
