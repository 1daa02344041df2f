import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Notice } from '#src/sql/error.js';
import { context, drain, startPool, table } from './support.js';

const { engines, stream, rows, value } = await startPool({ maxEngines: 1 });
const tables = [table('t', ['a', 'b'])];
const job = (settings: [string, string][] = []) => ({ context: context({ settings: new Map(settings) }), tables });
const bind = async (sql: string, settings?: [string, string][]) =>
  (await engines.bind(job(settings), sql)).replaceAll(/\s+/g, ' ');

const expressions = [
  ["upper('é')", 'É'],
  ["'É' ILIKE 'é' AND 'ж' ~ '^[[:alpha:]]$'", 't'],
  ["'Z' < 'a' AND 'z' < 'é'", 't'],
  ["to_tsvector('Cats ÉTÉ')", "'cat':1 'été':2"],
  ["timestamptz '2026-07-01 12:00' AT TIME ZONE 'Asia/Kathmandu'", '2026-07-01 17:45:00'],
  ["'01/02/2026'::date", '2026-01-02'],
  ["current_setting('search_path')", '"$user", public'],
  ["current_setting('default_transaction_read_only')", 'on'],
  ["current_setting('elastigres.pushdown') || current_setting('elastigres.approximate')", 'onoff'],
  ["version() ~ '^PostgreSQL \\d+\\.\\d+ '", 't'],
  ["time_bucket('300.000s', timestamptz '2026-03-20 08:13:27Z')", '2026-03-20 08:10:00+00'],
  ["time_bucket('1 week', timestamp '2026-03-20 08:13')", '2026-03-16 00:00:00'],
  ["time_bucket('1 week', date '1999-12-31')", '1999-12-27'],
  ["time_bucket('1 week', date '2026-03-20', date '2017-12-31')", '2026-03-15'],
  ["time_bucket('3 months', timestamptz '2026-03-31 23:00-02')", '2026-04-01 00:00:00+00'],
  ["time_bucket('5 months', date '1999-12-31')", '1999-08-01'],
  ["time_bucket('1 year', timestamp '2026-03-20', timestamp '2000-04-01')", '2025-04-01 00:00:00'],
  ["time_bucket('1 month', date '0044-03-15 BC')", '0044-03-01 BC'],
  ["time_bucket('1 month', timestamptz 'infinity')", 'infinity'],
  ["time_bucket('1 month', NULL::timestamptz)", null],
  [
    'ARRAY[time_bucket(10, 27), time_bucket(10, -1), time_bucket(10, -10), time_bucket(10, 5000000001)]',
    '{20,-10,-10,5000000000}',
  ],
] as const;
for (const [expression, expected] of expressions) {
  test(expression, async () => assert.equal(await value(`SELECT ${expression}`), expected));
}

const refusals = [
  ['time_bucket(0, 1)', '22023'],
  ["time_bucket('36 hours', current_date)", '22023'],
  ["time_bucket('1 month 1 day', now())", '0A000'],
  ["time_bucket('0 s', now())", '22008'],
  ['pg_elastigres._id(1)', '0A000'],
] as const;
for (const [expression, code] of refusals) {
  test(`${expression} fails`, () => assert.rejects(rows(`SELECT ${expression}`), { code }));
}

test('time_bucket is inlined, and works in UTC whatever the time zone', async () => {
  const series = "FROM generate_series(timestamptz '2026-03-20 01:00Z', '2026-03-20 02:00Z', '1 day') t";
  const plan = await rows(`EXPLAIN (VERBOSE) SELECT time_bucket('5 min', t) ${series}`);
  assert.match(plan.join(), /Output: date_bin\(/);
  const settings = new Map([['timezone', 'America/New_York']]);
  assert.deepEqual(await rows(`SELECT time_bucket('1 day', t), time_bucket('1 month', t) ${series}`, { settings }), [
    ['2026-03-19 20:00:00-04', '2026-02-28 19:00:00-05'],
  ]);
});

test('describe infers parameter types and names the source of each column', async () => {
  const tableOid = Number(await value("SELECT 't'::regclass::oid", { tables }));
  assert.deepEqual(await engines.describe(job(), 'SELECT b FROM t WHERE a = $2 AND $1', [16]), {
    parameterTypes: [16, 23],
    fields: [{ name: 'b', tableOid, columnNumber: 2, typeOid: 23, typeSize: 4, typeModifier: -1 }],
  });
  assert.deepEqual(await engines.describe(job(), 'DO $$ BEGIN END $$', []), { parameterTypes: [] });
});

test('errors keep their position and hint', async () => {
  for (const attempt of [() => engines.describe(job(), 'SELECT aa FROM t', []), () => bind('SELECT aa FROM t')]) {
    await assert.rejects(attempt, ({ code, diagnostics }) => {
      assert.deepEqual([code, diagnostics.position], ['42703', 8]);
      assert.match(diagnostics.hint, /"t.a"/);
      return true;
    });
  }
});

const bound = [
  ['SELECT * FROM t ORDER BY 2 -- note', 'SELECT t.a, t.b FROM public.t ORDER BY t.b'],
  ["SELECT 1 AS x, 'y' AS x, NULL AS z", "SELECT 1 AS x, 'y'::text AS x, NULL::text AS z"],
  ['SELECT FROM t', 'SELECT FROM public.t'],
  ["SELECT ';' AS s", "SELECT ';'::text AS s"],
  [
    'SELECT pg_sleep(0) AS v, (a, b) AS r FROM t',
    'SELECT pg_sleep((0)::double precision) AS v, ROW(t.a, t.b) AS r FROM public.t',
  ],
  ['SELECT pg_elastigres._id(t.ctid) AS i FROM t', 'SELECT pg_elastigres._id(t.ctid) AS i FROM public.t'],
  ['SELECT pg_elastigres.parameter(1, NULL::date) AS p', 'SELECT pg_elastigres.parameter(1, NULL::date) AS p'],
] as const;
for (const [sql, expected] of bound) test(`binds ${sql}`, async () => assert.equal(await bind(sql), expected));

test("bind reads under the session's settings and writes under fixed ones", async () => {
  const settings: [string, string][] = [
    ['timezone', 'Asia/Tokyo'],
    ['datestyle', 'German, DMY'],
    ['extra_float_digits', '-10'],
    ['quote_all_identifiers', 'on'],
  ];
  assert.equal(
    await bind("SELECT timestamptz '01/02/2026 09:00' AS a, float8 '0.123456789012' AS b", settings),
    "SELECT '2026-02-01 00:00:00+00'::timestamp with time zone AS a, '0.123456789012'::double precision AS b",
  );
});

test('bind takes one whole statement', async () => {
  for (const sql of ['SELECT 1; SELECT 2', 'SELECT 1; END; SELECT 2', 'SELECT 1 /*']) {
    await assert.rejects(bind(sql), { code: '42601' });
  }
});

test('parameters and results each have their own format', async () => {
  const parameters = [
    { typeOid: 23, format: 'binary', value: Buffer.from([0, 0, 0, 65]) },
    { typeOid: 0, format: 'text', value: Buffer.from('é') },
    { typeOid: 23, format: 'text', value: null },
  ] as const;
  const result = await rows('SELECT $1, $1, $2::text, $3', {
    parameters,
    resultFormats: ['binary', 'text', 'text', 'text'],
  });
  assert.deepEqual(result, [['\0\0\0A', '65', 'é', null]]);
});

test('rows of any size arrive whole', async () => {
  const result = await rows("SELECT repeat('x', n * n * n) FROM generate_series(0, 100, 5) n");
  assert.deepEqual(
    result.map(([text]) => text?.length),
    Array.from({ length: 21 }, (_, index) => (5 * index) ** 3),
  );
});

test('rows before an error are delivered', async () => {
  const output = stream('SELECT 6 / n FROM generate_series(2, 0, -1) n');
  let count = 0;
  await assert.rejects(
    async () => {
      for (let next = await output.next(); 'count' in next; next = await output.next()) count += next.count;
    },
    { code: '22012' },
  );
  assert.equal(count, 2);
});

test('notices reach the session', async () => {
  const notices: Notice[] = [];
  const sql = "DO $$ BEGIN RAISE WARNING 'careful' USING HINT = 'look'; END $$";
  assert.equal((await drain(stream(sql, { notify: (notice) => notices.push(notice) }))).tag, 'DO');
  assert.deepEqual(
    notices.map(({ severity, message, hint }) => [severity, message, hint]),
    [['WARNING', 'careful', 'look']],
  );
});

test('set_config is reported, whatever client_min_messages is', async () => {
  const sql = "SELECT set_config('TimeZone', 'Asia/Tokyo', false), set_config('my.x', 'a\"b', true)";
  const { settingChanges } = await drain(stream(sql, { settings: new Map([['client_min_messages', 'error']]) }));
  assert.deepEqual(settingChanges, [
    { name: 'TimeZone', value: 'Asia/Tokyo', isLocal: false },
    { name: 'my.x', value: 'a"b', isLocal: true },
  ]);
  await assert.rejects(
    rows("SELECT set_config('nothing', '', false)"),
    ({ code, diagnostics }) => code === '42704' && !diagnostics.where,
  );
});

test('trySettings gives values as SHOW does', async () => {
  const commands = ["SET timezone = 'asia/tokyo'", 'SET datestyle = DMY', 'SET elastigres.pushdown = false'];
  const session = context({ settings: new Map([['datestyle', 'SQL, MDY']]) });
  assert.deepEqual(
    await engines.trySettings(session, commands, ['timezone', 'datestyle', 'elastigres.pushdown']),
    new Map([
      ['TimeZone', 'Asia/Tokyo'],
      ['DateStyle', 'SQL, DMY'],
      ['elastigres.pushdown', 'off'],
    ]),
  );
  await assert.rejects(engines.trySettings(session, ["SET timezone = 'Mars'"], []), { code: '22023' });
  await assert.rejects(engines.trySettings(session, ["SET client_encoding = 'LATIN1'"], []), { code: '0A000' });
});

test('metadata describes the built-in objects', () => {
  const functions = engines.functions();
  assert.deepEqual(functions.get('sum'), { volatility: 'immutable', isAggregate: true, returnsSet: false });
  assert.deepEqual(functions.get('generate_series'), { volatility: 'stable', isAggregate: false, returnsSet: true });
  assert.equal(functions.get('set_config')?.volatility, 'volatile');
  assert.equal(engines.typeName(1185), 'timestamp with time zone[]');
  assert.deepEqual(
    ['pg_class', 'pg_tables', 'tables'].map((name) => engines.isSystemRelation(name)),
    [true, true, false],
  );
  assert.deepEqual(engines.defaultSettings().get('datestyle'), { name: 'DateStyle', value: 'ISO, MDY' });
});

test('deep recursion is an error, after which the engine works', async () => {
  await assert.rejects(rows("SELECT repeat('[', 1000000)::jsonb"), { code: '54001' });
  await assert.rejects(
    rows(`SELECT 1${' + 1'.repeat(20_000)}`),
    ({ code, diagnostics }) => code === '54001' && /max_stack_depth/.test(diagnostics.hint),
  );
  assert.equal(await value('SELECT 1'), '1');
});
