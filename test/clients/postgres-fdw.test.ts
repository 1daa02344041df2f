import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import pg from 'pg';
import { oracleUrl } from '../support/services.js';
import { elastigresUrl } from './support/compare.js';
import { importTables } from './support/foreign-tables.js';

const client = new pg.Client(oracleUrl());

before(async () => {
  await client.connect();
  await importTables(client, elastigresUrl());
});
after(() => client.end());

async function rowsIn(schema: string, sql: string) {
  await client.query(`SAVEPOINT attempt; SET LOCAL search_path = ${schema}`);
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.query('ROLLBACK TO attempt');
  }
}

const queries = {
  'the imported columns': `SELECT table_name, column_name, udt_name, is_nullable, collation_name
    FROM information_schema.columns WHERE table_schema = current_schema ORDER BY 1, ordinal_position`,
  'every type': 'SELECT * FROM things ORDER BY id',
  'a filter and a limit': "SELECT id, at FROM things WHERE name = 'thing-2' AND at > '2026-03-25' ORDER BY at LIMIT 5",
  'an aggregate': 'SELECT status, count(*), sum(bytes), max(ts) FROM weblogs GROUP BY 1 ORDER BY 1',
  'a remote join': 'SELECT region, count(*) FROM weblogs JOIN hosts USING (host) GROUP BY 1 ORDER BY 1',
  'a join with a local table':
    'SELECT id, r.name FROM things r JOIN public.things l USING (id) WHERE l.flag ORDER BY 1',
  'a parameter for each outer row': 'SELECT n, (SELECT name FROM things WHERE id = n) FROM generate_series(1, 6) n',
  'a rescan':
    'SELECT n, (SELECT count(*) FROM things WHERE md5(id::text || random()) > n::text IS NOT NULL) FROM generate_series(1, 3) n',
};

for (const [name, sql] of Object.entries(queries)) {
  test(`postgres_fdw: ${name}`, async () => {
    const expected = await rowsIn('public', sql);
    assert.notEqual(expected.length, 0);
    assert.deepEqual(await rowsIn('remote', sql), expected);
  });
}

test('postgres_fdw: use_remote_estimate reads our EXPLAIN', async () => {
  await client.query("ALTER SERVER elastigres OPTIONS (use_remote_estimate 'true')");
  for (const sql of [queries['a filter and a limit'], queries['a remote join']])
    assert.deepEqual(await rowsIn('remote', sql), await rowsIn('public', sql));
});

test('postgres_fdw: ANALYZE samples a table', async () => {
  await client.query('ANALYZE remote.things');
  const { rows } = await client.query("SELECT reltuples FROM pg_class WHERE oid = 'remote.things'::regclass");
  assert.deepEqual(rows, [{ reltuples: 250 }]);
});
