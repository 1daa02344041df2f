import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { readMapping } from '#src/catalog/mapping.js';
import { createIndex } from '../support/services.js';
import { connect, fields, range, serve, type Connection } from './support.js';

const script = (type: string, source: string) => ({ type, script: { source } });
let db: Connection;

before(async () => {
  const derived = {
    big: script('long', "emit(doc['n'].value + 9007199254740993L)"),
    day: script('date', "emit(doc['n'].value * 86400000L)"),
    even: script('boolean', "if (doc['n'].value > 1) emit(doc['n'].value % 2 == 0)"),
    half: script('double', "emit(doc['n'].value / 2.0)"),
    loud: script('keyword', "emit(params._source['word'].toUpperCase())"),
    twice: script('keyword', "emit('a'); if (doc['n'].value == 3) emit('b')"),
  };
  const documents = range(1500).map((n) => ({ n, word: `w${n % 2}` }));
  await createIndex('runtime', { mappings: { ...fields({ n: 'long', word: 'text' }), derived } }, documents);
  db = await connect(await serve({ pageSize: 400 }));
});

test("a mapping's computed fields are columns", async () => {
  assert.deepEqual(await db.names('TABLE runtime'), ['big', 'day', 'even', 'half', 'loud', 'n', 'twice', 'word']);
  assert.deepEqual(await db.lines('SELECT * FROM runtime WHERE n IN (1, 3) ORDER BY n'), [
    '9007199254740994|1970-01-02 00:00:00+00|NULL|0.5|W1|1|{a}|w1',
    '9007199254740996|1970-01-04 00:00:00+00|f|1.5|W1|3|{a,b}|w1',
  ]);
});

test('they filter, group and sort beside pushed-down work', async () => {
  const sql =
    'SELECT loud, count(*), max(half), sum(n) FROM runtime WHERE n > 100 AND even IS NOT NULL GROUP BY 1 ORDER BY 1';
  assert.deepEqual(await db.lines(sql), ['W0|700|750|560700', 'W1|700|749.5|560000']);
  assert.deepEqual(await db.lines("SELECT n FROM runtime WHERE loud = 'W1' ORDER BY half DESC LIMIT 1"), ['1499']);
});

test("Elasticsearch's runtime section gives a column for each part, and hides a mapped field", () => {
  const runtime = { n: { type: 'keyword' }, http: { type: 'composite', fields: { verb: { type: 'keyword' } } } };
  const { fields: found } = readMapping('i', { mappings: { ...fields({ n: 'long' }), runtime } });
  assert.deepEqual(
    Array.from(found, ([path, { spec, copy }]) => [path, spec.type, copy]),
    [
      ['n', 'keyword', undefined],
      ['http.verb', 'keyword', undefined],
    ],
  );
});
