import assert from 'node:assert/strict';
import { before, describe, test } from 'node:test';
import { readSources } from '#src/cli/sources.js';
import { settingsOf, writeConfiguration } from '../support/configuration.js';
import { startServer } from '../support/server.js';
import { cluster, clusterUrl, createIndex } from '../support/services.js';
import { atEnd, connect, fields, serve, sourcesOf, write, type Connection } from './support.js';
import { loadTwin } from './twin.js';

const VIEWS = `
-- Used before it is defined.
CREATE VIEW failures_by_region AS SELECT region, count(*) AS failures FROM failures JOIN views_hosts USING (host) GROUP BY 1;
CREATE OR REPLACE VIEW failures AS SELECT * FROM views_events WHERE status >= 500;
CREATE VIEW hourly(hour, "Total") AS SELECT date_trunc('hour', at), sum(bytes), count(*) FROM views_events GROUP BY 1;
CREATE VIEW latest AS SELECT id, at FROM views_events ORDER BY at DESC LIMIT 5;
CREATE VIEW regions AS VALUES ('eu', 'Europe'), ('us', 'America');
CREATE RECURSIVE VIEW digits(n) AS SELECT 1 UNION ALL SELECT n + 1 FROM digits WHERE n < 9;`;

let twin: Awaited<ReturnType<typeof loadTwin>>;
let url: string;
let db: Connection;

before(async () => {
  twin = await loadTwin('views');
  await createIndex('views_growing', { mappings: fields({ a: 'integer' }) }, [{ a: 1 }]);
  await cluster('DELETE', 'views_later?ignore_unavailable=true');
  const directory = writeConfiguration({
    'views/reports.sql': `\ufeff${VIEWS.replaceAll('\n', '\r\n')}`,
    'views/OTHER.SQL': `CREATE VIEW sales.ids AS SELECT _id AS key, id FROM views_events;
      CREATE VIEW growing AS SELECT * FROM views_growing;
      CREATE VIEW later AS SELECT a FROM views_later;
      CREATE VIEW ping AS TABLE pong; CREATE VIEW pong AS TABLE ping`,
  });
  url = await serve({ configDirectory: directory });
  db = await connect(url);
  const [byRegion, failures, ...rest] = VIEWS.split(';').filter(Boolean);
  for (const sql of [failures!, byRegion!, ...rest])
    await twin.postgres.run(sql.replace(/(RECURSIVE )?VIEW/, 'TEMP $&'));
});

const answer = async (connection: Connection, sql: string) => {
  const { fields: columns, rows } = await connection.run(sql);
  return { columns: columns.map(({ name, dataTypeID }) => `${name} ${dataTypeID}`), rows: rows.map(String).sort() };
};

describe('views in files', () => {
  for (const sql of [
    'TABLE failures',
    'TABLE failures_by_region',
    'SELECT * FROM hourly WHERE "Total" > 9000',
    'SELECT h.x, h.count FROM hourly AS h(x) ORDER BY 1 LIMIT 3',
    'SELECT * FROM latest WHERE id % 2 = 0',
    'SELECT column2, failures FROM failures_by_region JOIN regions ON region = column1',
    'SELECT a.id FROM failures a JOIN failures b ON a.id = b.id + 5 WHERE a.id < 40',
    'SELECT n, (SELECT count(*) FROM failures WHERE id % 10 = n) FROM digits',
    'WITH views_events AS (SELECT 1), latest AS (SELECT 2 AS id) SELECT count(*), min(latest.id) FROM failures, latest',
    'SELECT latest::text, to_jsonb(latest) FROM latest',
    'SELECT * FROM regions',
  ]) {
    test(sql, async () => assert.deepEqual(await answer(db, sql), await answer(twin.postgres, sql)));
  }

  test('they push down as if written inline', async () => {
    const requests = async (sql: string) => sourcesOf(await db.plan(sql)).map(({ Request }) => Request);
    const inline = await requests('SELECT host, count(*) FROM views_events WHERE status >= 500 AND ok GROUP BY 1');
    assert.ok(inline[0]!.aggs);
    assert.deepEqual(await requests('SELECT host, count(*) FROM failures WHERE ok GROUP BY 1'), inline);
  });

  test('they are listed, with their columns and definitions', async () => {
    const warnings: string[] = [];
    const lister = await connect(url);
    lister.client.on('notice', ({ message }) => warnings.push(message!));
    assert.deepEqual(
      await lister.lines(`SELECT table_schema || '.' || table_name FROM information_schema.tables
        WHERE table_type = 'VIEW' AND table_schema IN ('public', 'sales') ORDER BY 1`),
      ['digits', 'failures', 'failures_by_region', 'growing', 'hourly', 'latest', 'regions']
        .map((name) => `public.${name}`)
        .concat('sales.ids'),
    );
    assert.match(warnings.join(), /view "later" is not listed: relation "views_later" does not exist/);
    assert.deepEqual(
      await db.lines(
        "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'hourly' ORDER BY ordinal_position",
      ),
      ['hour|timestamp with time zone', 'Total|numeric', 'count|bigint'],
    );
    assert.match((await db.value("SELECT pg_get_viewdef('latest'::regclass)"))!, /FROM views_events\s+ORDER BY/);
  });

  test('the search path finds them, and does not change what they read', async () => {
    const other = await connect(url, { search_path: 'sales' });
    assert.deepEqual(await other.lines('SELECT * FROM ids WHERE id = 7'), ['7|7']);
    assert.equal((await other.failure('TABLE failures')).code, '42P01');
    assert.equal(await other.value('SELECT count(*) FROM public.failures'), '800');
  });

  test('a star follows the mapping', async () => {
    assert.deepEqual(await db.lines('TABLE growing'), ['1']);
    await write('views_growing', 1, { a: [1, 2], b: true });
    assert.deepEqual(await db.lines('TABLE growing'), ['{1,2}|t']);
  });

  test('one whose index is missing names its file, and works once the index is there', async () => {
    const { code, where, position } = await db.failure('TABLE later');
    assert.deepEqual([code, position], ['42P01', undefined]);
    assert.match(where!, /view "later", defined at .*OTHER.SQL:3$/);
    await createIndex('views_later', { mappings: fields({ a: 'integer' }) }, [{ a: 4 }]);
    assert.deepEqual(await db.lines('TABLE later'), ['4']);
    assert.deepEqual(await db.lines("SELECT viewname FROM pg_views WHERE viewname = 'later'"), ['later']);
  });

  test('a cycle is an error, and so is reading one where rows cannot reach', async () => {
    assert.equal((await db.failure('TABLE ping')).code, '42P17');
    assert.equal((await db.failure("SELECT query_to_xml('TABLE failures', true, true, '')")).code, '0A000');
    assert.equal((await db.failure('DROP VIEW public.failures')).code, '25006');
  });

  for (const [sql, message] of [
    ['CREATE VIEW a AS SELECT 1;\n\nCREATE VIEW b AS SELEC 2', /x\.sql:3: syntax error at or near "SELEC"/],
    ['CREATE VIEW a AS SELECT 1;\nDROP VIEW a', /x\.sql:2: only CREATE VIEW/],
    ['CREATE VIEW a AS SELECT 1;\nCREATE VIEW A AS SELECT 2', /x\.sql:2: public.a is already defined in .*x\.sql:1/],
    ['CREATE VIEW pg_catalog.a AS SELECT 1', /x\.sql:1: .*own schemas/],
  ] as const) {
    test(`a bad file is refused: ${sql}`, () => {
      const configDirectory = writeConfiguration({ 'views/x.sql': sql });
      assert.throws(() => readSources({ cluster: { nodes: [] }, configDirectory }), message);
    });
  }

  test('a reload shows open sessions the new views, and a bad file changes nothing', async () => {
    const directory = writeConfiguration({ 'views/v.sql': 'CREATE VIEW v AS SELECT 1' });
    const reload = (sql: string) =>
      server.reload({
        ...settingsOf(writeConfiguration({ 'views/v.sql': sql }, directory), clusterUrl()),
        log: console.error,
      });
    const server = await startServer({ configDirectory: directory });
    atEnd(() => server.close());
    const session = await connect(server.url);
    assert.equal(await session.value('TABLE v'), '1');
    await reload('CREATE VIEW v AS SELECT count(*) FROM views_hosts');
    assert.equal(await session.value('TABLE v'), '7');
    await assert.rejects(reload('CREATE VIEW'), /v\.sql:1: syntax error/);
    assert.equal(await session.value('TABLE v'), '7');
  });
});

describe('temporary views', () => {
  const outcome = (connection: Connection, sql: string) =>
    connection.run(sql).then(
      ({ command, rows }) => [command, rows.map(String).sort()],
      ({ code, position }) => [code, position],
    );

  test('a session of them goes as it does in PostgreSQL', async () => {
    const ours = await connect(url);
    for (const sql of [
      'CREATE TEMP VIEW big AS SELECT id, host FROM views_events WHERE bytes > 990',
      'TABLE big',
      'TABLE pg_temp.big',
      'CREATE TEMP VIEW big AS SELECT 1',
      'CREATE TEMP VIEW typo AS SELECT nothing FROM views_events',
      'CREATE TEMP VIEW twice AS SELECT id, id FROM views_events',
      'CREATE TEMP VIEW many(a, b) AS SELECT 1',
      'CREATE TEMP VIEW public.misplaced AS SELECT 1',
      'CREATE TEMPORARY VIEW counts(name) AS SELECT host, count(*) FROM big GROUP BY 1',
      'TABLE counts',
      'WITH big AS (SELECT 0 AS id) SELECT count(*), max(big.id) FROM big, pg_temp.big AS real',
      'SELECT (WITH big AS (SELECT 0) TABLE big), count(*) FROM big',
      'CREATE OR REPLACE TEMP VIEW big AS SELECT id FROM views_events',
      'CREATE OR REPLACE TEMP VIEW big AS SELECT id, host, ok FROM views_events WHERE bytes > 500',
      'TABLE counts',
      "SELECT viewname FROM pg_views WHERE viewname IN ('big', 'counts')",
      'DROP VIEW big',
      'BEGIN',
      'CREATE TEMP VIEW brief AS SELECT 1',
      'SAVEPOINT a',
      'DROP VIEW big CASCADE',
      'TABLE counts',
      'ROLLBACK TO a',
      'SELECT * FROM counts, brief',
      'ROLLBACK',
      'TABLE brief',
      'DROP VIEW IF EXISTS brief, counts, big',
      'DROP VIEW big',
    ]) {
      assert.deepEqual(await outcome(ours, sql), await outcome(twin.postgres, sql), sql);
    }
  });

  test('each connection has its own, which hides a table only there and ends with DISCARD', async () => {
    const [one, two] = await Promise.all([connect(url), connect(url)]);
    await one.run("CREATE TEMP VIEW views_hosts AS SELECT * FROM views_hosts WHERE region = 'eu'");
    await one.run('CREATE TEMP VIEW secret AS SELECT 1');
    await two.run('CREATE TEMP VIEW secret AS SELECT 2');
    for (let round = 0; round < 3; round++) {
      assert.deepEqual(await one.lines('SELECT count(*), (TABLE secret) FROM views_hosts'), ['2|1']);
      assert.deepEqual(await two.lines('SELECT count(*), (TABLE secret) FROM views_hosts'), ['7|2']);
      assert.equal(await db.value("SELECT count(*) FROM pg_class WHERE relname = 'secret'"), '0');
    }
    assert.equal((await db.failure('TABLE secret')).code, '42P01');
    await one.run('DISCARD TEMP');
    assert.equal(await one.value('SELECT count(*) FROM views_hosts'), '7');
  });

  test('they lend no rights, and cannot grow without bound', async () => {
    const ours = await connect(url);
    await ours.run('CREATE TEMP VIEW passwords AS SELECT rolname FROM pg_authid');
    assert.equal((await ours.failure('TABLE passwords')).code, '42501');
    await ours.run('CREATE TEMP VIEW v0 AS SELECT id FROM views_events');
    let failure;
    for (let i = 1; !failure; i++)
      failure = await ours.run(`CREATE TEMP VIEW v${i} AS TABLE v${i - 1} UNION ALL TABLE v${i - 1}`).then(
        () => undefined,
        (error) => error,
      );
    assert.equal(failure.code, '54001');
  });
});
