// Conditions on a field that the indices of a pattern index in different ways.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { lacks } from '../support/features.js';
import { cluster, createIndex } from '../support/services.js';
import { connect, fields, range, serve, sourcesOf } from './support.js';

const url = await serve();
const [db, plain] = await Promise.all([connect(url), connect(url, { 'elastigres.pushdown': 'off' })]);

const nanos = (await lacks({ type: 'date_nanos' })) ? 'date' : 'date_nanos';
const withKeyword = { type: 'text', fields: { keyword: { type: 'keyword', ignore_above: 8 } } };
const documents = range(20).map((i) => ({
  at: `2024-01-${String(i).padStart(2, '0')}T00:00:00.000123456Z`,
  took: i + 0.5,
  size: i,
  host: i % 10 === 0 ? null : i === 1 ? 'a long name' : `web${i}`,
}));
await cluster('DELETE', 'mixed-4?ignore_unavailable=true');
await Promise.all([
  createIndex('mixed-1', { mappings: fields({ at: 'date', took: 'long', size: 'byte', host: 'keyword' }) }, [
    ...documents,
    '{"took":9007199254740993}',
  ]),
  createIndex(
    'mixed-2',
    { mappings: fields({ at: nanos, took: 'float', size: 'long', host: withKeyword }) },
    documents,
  ),
  createIndex('mixed-3', { mappings: fields({ other: 'keyword' }) }, [{ other: 'x' }]),
]);

/** Gives the same rows as a plain scan, and says how many documents it read. */
async function documentsRead(condition: string) {
  const sql = `SELECT _index, _id FROM "mixed-*" WHERE ${condition} ORDER BY 1, 2`;
  assert.deepEqual(await db.lines(sql), await plain.lines(sql));
  return sourcesOf(await db.plan(sql))[0]!['Actual Rows'];
}

const reads = {
  "at BETWEEN '2024-01-03Z' AND '2024-01-04 12:00Z'": 4,
  "at::date = '2024-01-05'": 2,
  'at IS NULL': 2,
  'took > 19.2': 4,
  'took IN (3, 4.5)': 2,
  'NOT (took <= 20 OR size = 3)': 1,
  'size = 7': 2,
  "host = 'web2'": 3,
  "host LIKE 'a long%'": 2,
  'host IS NULL': 7,
  "coalesce(host, 'none') = 'web3'": 3,
};
for (const [condition, expected] of Object.entries(reads))
  test(`${condition} reads ${expected}`, async () => assert.equal(await documentsRead(condition), expected));

test('a constant may lie beyond what one of the types can hold', async () => {
  for (const condition of [
    'took = 9007199254740992',
    'took < 1e30',
    'size < 1000',
    'size IN (1, 300)',
    "at > '1960-01-01Z'",
    "at < '2300-01-01Z'",
  ])
    assert.ok((await documentsRead(condition))! > 0);
});

test('conditions on several such fields keep their three truth values', async () => {
  for (const condition of [
    'coalesce(took, size) > 18',
    '(took, size) > (18, 18)',
    "(CASE WHEN size > 3 THEN host END = 'web5') IS NOT TRUE",
    "NOT (host = 'web2' OR took < 5)",
    "(host <> 'web2') IS NOT FALSE",
    "host NOT IN ('web2', NULL)",
    'took IS DISTINCT FROM 3',
  ])
    await documentsRead(condition);
});

test('a condition on many such fields is not translated for each mix of their types', async () => {
  const names = range(6).map((i) => `f${i}`);
  for (const [i, type] of ['keyword', withKeyword].entries()) {
    const mappings = fields(Object.fromEntries(names.map((name) => [name, type])));
    await createIndex(`mixed_wide-${i}`, { mappings }, [{ f1: 'a', f2: 'b' }, { f6: 'b' }]);
  }
  const sql = `SELECT _id FROM "mixed_wide-*" WHERE coalesce(${names.join()}) = 'b'`;
  assert.equal(sourcesOf(await db.plan(sql))[0]!['Actual Rows'], 2);
  assert.equal((await db.rows(sql)).length, 2);
});

test('a time filter leaves the groups to the cluster, and takes in an index that joins later', async () => {
  const sql = `SELECT count(*) FROM "mixed-*" WHERE at >= '2024-01-20Z'`;
  assert.equal(sourcesOf(await db.plan(sql))[0]!['Node Type'], 'Cluster Aggregation');
  assert.equal(await db.value(sql), '2');
  await createIndex('mixed-4', { mappings: fields({ at: nanos }) }, [{ at: '2024-02-01T00:00:00Z' }]);
  assert.equal(await db.value(sql), '3');
});
