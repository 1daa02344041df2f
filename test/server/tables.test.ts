import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { promisify } from 'node:util';
import { lacks, lacksApi } from '../support/features.js';
import { installPostgres } from '../support/postgres.js';
import { cluster, createIndex } from '../support/services.js';
import { atEnd, connect, fields, serve } from './support.js';

const url = await serve();
const db = await connect(url);
// The \l of psql 15 and 16 names a column that PostgreSQL has since renamed.
const program = join(await installPostgres(console.error), 'psql');
const psql = async (command: string) => (await promisify(execFile)(program, ['-XAt', '-c', command, url])).stdout;
const isListed = async (name: string) =>
  (await db.value(`SELECT count(*) FROM pg_tables WHERE schemaname = 'public' AND tablename = $1`, [name])) === '1';

const total = { type: 'double', meta: { description: 'In euros' } };
const lacksMeta = await lacks(total);
const described = {
  _meta: { description: "The shop's orders" },
  ...fields({ id: 'integer', total: lacksMeta ? 'double' : total }),
};
const aliases = { tables_both: {} };
await createIndex('tables_orders-1', { mappings: described, aliases }, [{ id: 1, total: 2.5 }, { id: 2 }, { id: 3 }]);
await createIndex('tables_orders-2', { mappings: fields({ id: 'long', note: 'text' }), aliases }, [
  { id: 4, note: 'x' },
]);

const lacksStreams = await lacksApi('_data_stream');

test('an alias and a pattern have the rows and columns of all their indices', async () => {
  for (const table of ['tables_both', '"tables_orders-*"', 'public."tables_o*s-*"']) {
    assert.deepEqual(await db.lines(`SELECT *, pg_typeof(id) FROM ${table} WHERE id IN (1, 4) ORDER BY id`), [
      '1|NULL|2.5|bigint',
      '4|x|NULL|bigint',
    ]);
  }
  assert.ok(await isListed('tables_both'));
  assert.ok(!(await isListed('tables_orders-*')));
});

test('a data stream is a table, across a rollover', { skip: lacksStreams }, async () => {
  await cluster('PUT', '_index_template/tables_stream', {
    index_patterns: ['tables_stream'],
    data_stream: {},
    template: { settings: { number_of_replicas: 0 } },
  });
  await cluster('POST', 'tables_stream/_doc?refresh=true', { '@timestamp': '2024-03-01', n: 1 });
  atEnd(async () => {
    await cluster('DELETE', '_data_stream/tables_stream');
    await cluster('DELETE', '_index_template/tables_stream');
  });
  assert.deepEqual(await db.lines('SELECT * FROM tables_stream'), ['2024-03-01 00:00:00+00|1']);
  await cluster('POST', 'tables_stream/_rollover');
  await cluster('POST', 'tables_stream/_doc?refresh=true', { '@timestamp': '2024-03-02', n: 2 });
  assert.deepEqual(await db.lines('SELECT sum(n), count(DISTINCT _index) FROM tables_stream'), ['3|2']);
  assert.deepEqual(await db.lines(`SELECT tablename FROM pg_tables WHERE tablename LIKE '%tables_stream%'`), [
    'tables_stream',
  ]);
});

describe('an index name over 63 bytes', () => {
  const named = (comment: string) =>
    db.value(`SELECT relname FROM pg_class WHERE obj_description(oid, 'pg_class') = $1`, [comment]);

  test('is cut, and is whole in its comment', async () => {
    const name = 'tables_long_'.padEnd(90, 'x');
    await createIndex(name, {}, [{ n: 1 }]);
    assert.equal(await db.value(`SELECT n FROM ${name}`), '1');
    assert.equal(await named(name), name.slice(0, 63));
  });

  test('gets a hash where it would collide', async () => {
    const stem = 'tables_collide_'.padEnd(70, 'x');
    for (const n of [1, 2]) await createIndex(stem + n, {}, [{ n }]);
    for (const n of [1, 2])
      assert.deepEqual(await db.lines(`SELECT n, _index FROM ${await named(stem + n)}`), [`${n}|${stem}${n}`]);
    assert.equal((await db.failure(`SELECT n FROM ${stem}1`)).code, '42P01');
  });

  test('is refused as a pattern, since cutting would change what it matches', async () => {
    assert.equal((await db.failure(`SELECT * FROM "tables_*${'x'.repeat(70)}"`)).code, '42622');
  });
});

test('a closed index fails, is left out of patterns and listings, and is back once opened', async () => {
  await createIndex('tables_shut-1', {}, [{ n: 1 }]);
  await createIndex('tables_shut-2', {}, [{ n: 2 }]);
  const [one, all] = ['SELECT sum(n) FROM "tables_shut-2"', 'SELECT sum(n) FROM "tables_shut-*"'];
  assert.deepEqual([await db.value(one), await db.value(all)], ['2', '3']);
  await cluster('POST', 'tables_shut-2/_close');
  const error = await db.failure(one);
  assert.deepEqual([error.code, error.hint], ['55000', 'Open the index.']);
  assert.equal(await db.value(all), '1');
  assert.ok(!(await isListed('tables_shut-2')));
  await cluster('POST', 'tables_shut-2/_open');
  assert.deepEqual([await db.value(one), await db.value(all)], ['2', '3']);
});

describe('a name that is no index gives 42P01', () => {
  const names = [
    'tables_missing',
    'tables_missing*',
    'TABLES_BOTH',
    'tables_orders-1,tables_orders-2',
    'tables_orders-*,-tables_orders-2',
    'tables_orders-1%2Ctables_orders-2',
    '-tables_both',
    '.',
    '..',
    '%2e%2e',
    '_all',
    '_mapping',
    'tables_both/',
    'tables_both/_mapping',
    'x/../tables_both',
    'tables_both?pretty',
    'tables_both#',
    'tables_both ',
    'tables_both\n',
    '<tables_both>',
    'remote:tables_both',
  ];
  for (const name of names) {
    test(JSON.stringify(name), async () => {
      const { code, message } = await db.failure(`SELECT * FROM "${name}"`);
      assert.deepEqual([code, message], ['42P01', `relation "${name}" does not exist`]);
    });
  }

  test('as does an index in another schema', async () => {
    assert.equal((await db.failure('SELECT * FROM other.tables_both')).code, '42P01');
  });
});

test('a CTE hides an index of its name, unless the schema is given', async () => {
  const sql = `WITH tables_both AS (SELECT 9 AS id) SELECT max(id), (SELECT max(id) FROM public.tables_both) FROM tables_both`;
  assert.deepEqual(await db.lines(sql), ['9|4']);
});

test('descriptions are comments, and reltuples counts documents', { skip: lacksMeta }, async () => {
  const sql = `SELECT relkind, reltuples, obj_description(oid, 'pg_class'), col_description(oid, 2) FROM pg_class WHERE relname = $1`;
  assert.deepEqual(await db.lines(sql, ['tables_orders-1']), ["r|3|The shop's orders|In euros"]);
  assert.equal((await db.rows(sql, ['tables_both']))[0]![1], '4');
});

describe('psql', () => {
  test('\\dt lists indices and aliases', async () => {
    const listing = await psql('\\dt');
    for (const name of ['tables_both', 'tables_orders-1'])
      assert.match(listing, RegExp(`^public\\|${name}\\|table\\|`, 'm'));
    assert.match(await psql('\\dt+ tables_orders-1'), /^public\|tables_orders-1\|table\|.*\|The shop's orders\n$/);
  });

  test('\\d shows columns, and \\d+ their comments', { skip: lacksMeta }, async () => {
    assert.equal(await psql('\\d "tables_orders-1"'), 'id|integer|||\ntotal|double precision|||\n');
    assert.match(await psql('\\d+ "tables_orders-1"'), /^total\|double precision\|.*\|In euros$/m);
  });

  test('\\l lists the database', async () => {
    assert.match(await psql('\\l'), /^postgres\|\w+\|UTF8\|/m);
  });
});

describe('a write gets 25006', () => {
  const table = '"tables_orders-1"';
  for (const sql of [
    `INSERT INTO ${table} (id) VALUES (9)`,
    `UPDATE ${table} SET id = 9`,
    `DELETE FROM ${table}`,
    `MERGE INTO ${table} USING (SELECT) s ON true WHEN MATCHED THEN DELETE`,
    `TRUNCATE ${table}`,
    `DROP TABLE ${table}`,
    `ALTER TABLE ${table} ADD extra integer`,
    `CREATE TABLE tables_copy AS SELECT * FROM ${table}`,
    `WITH added AS (INSERT INTO ${table} (id) VALUES (9) RETURNING id) SELECT * FROM added`,
    `EXPLAIN ANALYZE DELETE FROM ${table}`,
    `SELECT * INTO tables_copy FROM ${table}`,
    `SELECT * FROM ${table} FOR UPDATE`,
    `SELECT count(*) FROM (SELECT * FROM ${table} FOR SHARE) s`,
  ]) {
    test(sql, async () => {
      assert.equal((await db.failure(sql)).code, '25006');
      assert.equal(await db.value(`SELECT sum(id) FROM ${table}`), '6');
    });
  }
});
