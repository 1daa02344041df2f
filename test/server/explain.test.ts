import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createIndex } from '../support/services.js';
import { connect, fields, range, serve, sourcesOf } from './support.js';

const db = await connect(await serve());
await createIndex(
  'explained',
  { mappings: fields({ k: 'keyword', n: 'integer' }) },
  range(10).map((n) => ({ k: `k${n % 2}`, n })),
);

test('the first line has a cost, with or without an index', async () => {
  for (const sql of ['SELECT n FROM explained', 'SELECT sum(n) FROM explained', 'SELECT 1']) {
    assert.deepEqual(await db.names(`EXPLAIN ${sql}`), ['QUERY PLAN']);
    assert.match((await db.value(`EXPLAIN ${sql}`))!, /\(cost=\d+\.\d\d\.\.\d+\.\d\d rows=\d+/);
  }
});

test('the text shows the finishing SQL, the request and what was not pushed down', async () => {
  const lines = await db.lines(`EXPLAIN SELECT n FROM explained e WHERE k = 'k1' AND n % 3 = 0`);
  assert.equal(lines.length, 5);
  assert.match(lines[0]!, /^Finish in PostgreSQL/);
  assert.match(lines[1]!, /^ {2}SQL: SELECT .* WHERE .*% 3/);
  assert.doesNotMatch(lines[1]!, /k1/);
  assert.match(lines[2]!, /^ {2}-> {2}Cluster Search on explained e {2}\(cost=[^)]*\)$/);
  assert.match(JSON.stringify(JSON.parse(lines[3]!.replace('Request:', '')).query), /"k":\[?"k1"/);
  assert.match(lines[4]!, /^ +Not pushed down: .*% 3.*, as \w+/);
});

test('only ANALYZE runs the query', async () => {
  const sql = 'SELECT 1 / (n - 5) FROM explained';
  for (const options of ['', '(ANALYZE false)', '(VERBOSE, COSTS)'])
    assert.doesNotMatch((await db.lines(`EXPLAIN ${options} ${sql}`)).join(), /actual/);
  assert.equal((await db.failure(`EXPLAIN ANALYZE ${sql}`)).code, '22012');
});

test('ANALYZE adds rows, requests, bytes and times', async () => {
  const sql = 'SELECT k FROM explained GROUP BY k HAVING sum(n) > 25';
  const text = (await db.lines(`EXPLAIN ANALYZE ${sql}`)).join('\n');
  assert.match(text, /^Finish in PostgreSQL .* \(actual time=[\d.]+ rows=1\)\n/);
  assert.match(text, /Cluster Aggregation on explained .* \(actual time=[\d.]+ rows=2 requests=1 bytes=[1-9]\d+\)/);
  assert.match(text, /\nPlanning Time: [\d.]+ ms\nExecution Time: [\d.]+ ms$/);
  const root = await db.plan(sql);
  const [source] = sourcesOf(root);
  assert.deepEqual([root['Actual Rows'], source!['Actual Rows'], source!.Requests], [1, 2, 1]);
});

test('FORMAT JSON gives one json value', async () => {
  const result = await db.run('EXPLAIN (FORMAT JSON) SELECT n FROM explained');
  assert.deepEqual([result.fields[0]!.dataTypeID, result.rows.length], [114, 1]);
  assert.equal(JSON.parse(result.rows[0]![0]!)[0].Plan['Plan Rows'], 10);
});

test('a prepared statement is explained with its arguments', async () => {
  await db.run('PREPARE above (integer) AS SELECT n FROM explained WHERE n > $1');
  assert.equal(sourcesOf(await db.plan('EXECUTE above (7)'))[0]!['Actual Rows'], 3);
});

test('errors are those of the query, or name the option', async () => {
  const { code, position } = await db.failure('EXPLAIN SELECT nope FROM explained');
  assert.deepEqual([code, position], ['42703', '16']);
  assert.equal((await db.failure('EXPLAIN (FORMAT XML) SELECT n FROM explained')).code, '0A000');
  assert.equal((await db.failure('EXPLAIN (NOPE) SELECT n FROM explained')).code, '42601');
});
