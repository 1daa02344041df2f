import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createIndex } from '../support/services.js';
import { connect, fields, serve } from './support.js';

const url = await serve();
const connections = [await connect(url), await connect(url, { 'elastigres.pushdown': 'off' })];
const db = connections[0]!;
await createIndex('hidden_a', { mappings: fields({ k: 'keyword', n: 'integer' }) }, [
  { k: 'x', n: 10 },
  { k: 'y', n: 20 },
  { k: 'x' },
]);
await createIndex('hidden_b', { mappings: fields({ parent: 'keyword' }) }, [{ parent: '2' }, { parent: '9' }]);

const answers: Record<string, string[]> = {
  'SELECT * FROM hidden_a WHERE n = 10': ['x|10'],
  'SELECT _id, _index, _score, _source FROM hidden_a WHERE n = 10': ['1|hidden_a|1|{"k": "x", "n": 10}'],
  'SELECT _id, *, _index FROM hidden_a WHERE n = 20': ['2|y|20|hidden_a'],
  'SELECT a._id, a."_index", a . _ID FROM hidden_a a WHERE n = 20': ['2|hidden_a|2'],
  'SELECT hidden_a._id, public.hidden_a._index FROM hidden_a WHERE n = 20': ['2|hidden_a'],
  'SELECT _a._id, "x._id"._id FROM hidden_a _a, hidden_b "x._id" WHERE n = 20 AND parent = \'9\'': ['2|2'],
  'SELECT a./* _id */_id FROM hidden_a a WHERE n = 20': ['2'],
  "SELECT '_id é', _id FROM hidden_a WHERE n = 20": ['_id é|2'],
  "SELECT n FROM hidden_a WHERE _id = '2'": ['20'],
  "SELECT n FROM hidden_a WHERE _id IN ('1', '2', '7', '') ORDER BY n": ['10', '20'],
  "SELECT _id FROM hidden_a WHERE _id <> '1' AND _id < '3'": ['2'],
  "SELECT n FROM hidden_a WHERE k = 'a long value' OR n = 20 AND _id = '2'": ['20'],
  "SELECT count(*) FROM hidden_a WHERE _id = '01'": ['0'],
  'SELECT count(*) FROM "hidden_*" WHERE _index = \'hidden_b\'': ['2'],
  'SELECT count(*) FROM "hidden_*" WHERE _index = \'hidden_*\'': ['0'],
  "SELECT _id FROM hidden_a WHERE _source ? 'n' AND _score > 0 ORDER BY _id DESC": ['2', '1'],
  'SELECT _id FROM hidden_a ORDER BY _id DESC LIMIT 1': ['3'],
  'SELECT n AS _id FROM hidden_a ORDER BY _id DESC LIMIT 2': ['NULL', '20'],
  'SELECT _index, count(*), max(_id) FROM "hidden_*" GROUP BY _index ORDER BY _index': ['hidden_a|3|3', 'hidden_b|2|2'],
  'SELECT a._index, count(*) FROM hidden_a a GROUP BY _index HAVING min(_id) < a._index': ['hidden_a|3'],
  'SELECT DISTINCT _index FROM hidden_a ORDER BY _index': ['hidden_a'],
  'SELECT a._id, b._id, n FROM hidden_a a JOIN hidden_b b ON b.parent = a._id': ['2|1|20'],
  'SELECT b._id, a._id FROM hidden_b b LEFT JOIN hidden_a a ON b.parent = a._id ORDER BY 1': ['1|2', '2|NULL'],
  'SELECT n FROM hidden_a WHERE _id IN (SELECT parent FROM hidden_b)': ['20'],
  "SELECT n FROM hidden_a a WHERE EXISTS (SELECT FROM hidden_b WHERE parent = a._id AND _id = '1')": ['20'],
  'SELECT s._id FROM (SELECT _id, n FROM hidden_a) s WHERE n = 10': ['1'],
  'WITH c AS (SELECT _id, _index FROM hidden_b) SELECT * FROM c ORDER BY _id': ['1|hidden_b', '2|hidden_b'],
  'SELECT _id FROM (SELECT _id FROM hidden_a) s WHERE _id IN (SELECT _id FROM hidden_b) ORDER BY 1': ['1', '2'],
  'WITH s AS (SELECT _id FROM hidden_a), t AS (SELECT 2 AS x) SELECT _id FROM s WHERE _id IN (SELECT _id FROM hidden_a JOIN t ON n = 10 * x)':
    ['2'],
  "SELECT _id FROM (SELECT _id FROM hidden_a) s WHERE EXISTS (SELECT FROM unnest('{3}'::text[]) x WHERE x = _id)": [
    '3',
  ],
  'SELECT _id, key FROM hidden_a CROSS JOIN jsonb_each(_source) WHERE n IS NULL': ['3|k'],
  "SELECT n FROM hidden_a JOIN (VALUES ('2')) v(x) ON x = _id JOIN hidden_b ON parent = x": ['20'],
  'SELECT b._id FROM hidden_a a JOIN hidden_b b ON n = 10 ORDER BY _id DESC': ['2', '1'],
  'SELECT _id FROM hidden_a WHERE _source ->> \'k\' = \'y\' OR _source @> \'{"k": "x", "n": 10}\' ORDER BY 1': [
    '1',
    '2',
  ],
  'SELECT _id FROM hidden_a EXCEPT SELECT _id FROM hidden_b': ['3'],
  'SELECT lag(_id) OVER (ORDER BY _id) FROM hidden_b': ['NULL', '1'],
  'SELECT key FROM hidden_a a, jsonb_each(a._source) WHERE n IS NULL': ['k'],
  'SELECT a, _id FROM hidden_a a WHERE n = 10': ['(x,10)|1'],
  'SELECT to_jsonb(a), pg_typeof(a), (a).k FROM hidden_a a WHERE n = 20': ['{"k": "y", "n": 20}|hidden_a|y'],
  'SELECT row_to_json(a.*) FROM hidden_a a WHERE NOT a IS NOT NULL': ['{"k":"x","n":null}'],
  'SELECT count(a), count(*) FROM hidden_b b LEFT JOIN hidden_a a ON b.parent = a._id': ['1|2'],
};

for (const [sql, expected] of Object.entries(answers)) {
  test(sql, async () => {
    for (const { lines } of connections) assert.deepEqual(await lines(sql), expected);
  });
}

test('hidden columns have their own names and types', async () => {
  const result = await db.run('SELECT _id, a._index, _score, _source FROM hidden_a a');
  const described = result.fields.map(({ name, dataTypeID }) => `${name} ${dataTypeID}`);
  assert.deepEqual(described, ['_id 1043', '_index 1043', '_score 701', '_source 3802']);
});

test('a hidden column takes a parameter', async () => {
  assert.deepEqual(await db.lines('SELECT n FROM hidden_a WHERE _id = $1 OR _id = ANY ($2)', ['2', ['8']]), ['20']);
});

/** The caret marks where the error must point. */
const errors: Record<string, string> = {
  'SELECT _id, ^nope FROM hidden_a': '42703',
  "SELECT 'é😀', a._id, _index, _source FROM hidden_a a WHERE ^nope": '42703',
  'SELECT _id FROM hidden_a WHERE _id ^+ 1 = 2': '42883',
  "SELECT _id FROM hidden_a WHERE _score > ^'high'": '22P02',
  'SELECT _index, ^_id FROM hidden_a GROUP BY _index': '42803',
  'SELECT ^_id FROM (SELECT * FROM hidden_a) s': '42703',
  'SELECT ^_id FROM hidden_a, hidden_b': '42702',
  'SELECT a._id FROM hidden_a a WHERE EXISTS (SELECT ^_id FROM hidden_a JOIN hidden_b ON true)': '42702',
  'SELECT ^_id FROM pg_class': '42703',
  'SELECT ^_id': '42703',
};

for (const [marked, code] of Object.entries(errors)) {
  test(`${marked} fails with ${code}`, async () => {
    const error = await db.failure(marked.replace('^', ''));
    assert.deepEqual([error.code, Number(error.position)], [code, Array.from(marked).indexOf('^') + 1], error.message);
    assert.doesNotMatch(error.message, /tableoid|elastigres/);
  });
}

test('an index has no system columns', async () => {
  const error = await db.failure('SELECT ctid FROM hidden_a');
  assert.equal(error.code, '0A000');
  assert.match(error.hint!, /_id/);
});
