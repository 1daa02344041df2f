import assert from 'node:assert/strict';
import { test } from 'node:test';
import { cluster, createIndex } from '../support/services.js';
import { fields, range, write, type Connection } from './support.js';

const KEYWORD = { type: 'keyword' };

/**
 * Each test has the server learn a fact about a field, makes that fact untrue with one write, and asks again at once.
 * They share an index of `size` documents, and each has fields of its own. Returns what declares the tests.
 */
export async function loadScenarios(db: Connection, index: string, size: number) {
  const mappings = fields({
    tag: KEYWORD,
    twice: KEYWORD,
    short: { type: 'keyword', ignore_above: 4 },
    title: { type: 'text', fields: { keyword: { type: 'keyword', ignore_above: 4 } } },
    full: 'integer',
    big: 'long',
    price: 'float',
    word: KEYWORD,
    plain: 'text',
    loose: { dynamic: false, properties: {} },
  });
  const usual = { tag: 'a', twice: 'a', short: 'a', title: 'a', full: 1, big: 1, price: 0.5, word: 'a', plain: 'a' };
  const documents = range(size).map((i) => (i === 1 ? { ...usual, loose: { n: 7 } } : usual));
  await createIndex(index, { mappings, settings: { number_of_shards: 2 } }, documents);

  const lines = (sql: string) => db.lines(sql.replace('$table', index));
  /** Replaces the second document, so that the number of documents stays the same. */
  const change = (values: object) => write(index, 2, { ...usual, ...values });

  /** `before` and `after` are the answers to each query. */
  const scenario = (name: string, values: object, queries: Record<string, [before: string[], after: string[]]>) =>
    test(name, async () => {
      for (const [sql, [before, after]] of Object.entries(queries)) {
        await change({});
        assert.deepEqual(await lines(sql), before, `before: ${sql}`);
        await change(values);
        assert.deepEqual(await lines(sql), after, `after: ${sql}`);
      }
    });

  return () => {
    scenario(
      'the first array in a field',
      { tag: ['a', 'b'] },
      { 'SELECT tag, count(*) FROM $table GROUP BY 1 ORDER BY 1': [[`a|${size}`], [`{a}|${size - 1}`, '{a,b}|1']] },
    );
    scenario(
      'the first array, of equal values',
      { twice: ['a', 'a'] },
      { 'SELECT twice, count(*) FROM $table GROUP BY 1 ORDER BY 1': [[`a|${size}`], [`{a}|${size - 1}`, '{a,a}|1']] },
    );
    scenario(
      'the first value over ignore_above',
      { short: 'too long' },
      { 'SELECT short, count(*) FROM $table GROUP BY 1 ORDER BY 1': [[`a|${size}`], [`a|${size - 1}`, 'too long|1']] },
    );
    scenario(
      'the first text too long for its keyword',
      { title: 'too long' },
      { "SELECT _id FROM $table WHERE title LIKE 'too%'": [[], ['2']] },
    );
    scenario(
      'the first NULL',
      { full: null },
      {
        'SELECT count("full"), avg("full")::int FROM $table': [[`${size}|1`], [`${size - 1}|1`]],
        'SELECT "full" FROM $table ORDER BY 1 DESC LIMIT 1': [['1'], ['NULL']],
      },
    );
    scenario(
      'a sum that passes 2^53',
      { big: '9007199254740993' },
      { 'SELECT sum(big), max(big) FROM $table': [[`${size}|1`], [`${2n ** 53n + BigInt(size)}|9007199254740993`]] },
    );
    scenario(
      'the first float with more digits than the index keeps',
      { price: 0.500000001 },
      { 'SELECT max(price) FROM $table': [['0.5'], ['0.500000001']] },
    );
    scenario(
      'the first NUL, which sorts as U+FFFD',
      { word: '\0' },
      { 'SELECT word FROM $table ORDER BY 1 DESC LIMIT 1': [['a'], ['\ufffd']] },
    );

    test('a new field', async () => {
      assert.ok(!(await db.names(`SELECT * FROM ${index} LIMIT 1`)).includes('added'));
      assert.equal((await db.failure(`SELECT added FROM ${index}`)).code, '42703');
      await change({ added: 5 });
      assert.ok((await db.names(`SELECT * FROM ${index} LIMIT 1`)).includes('added'));
      await change({ added: 5, second: 6 });
      assert.deepEqual(await lines('SELECT sum(added), sum(second) FROM $table'), ['5|6']);
    });

    test('a multi-field mapped after the documents were indexed', async () => {
      const sql = `SELECT count(*) FROM $table WHERE plain = 'a'`;
      assert.deepEqual(await lines(sql), [`${size}`]);
      await cluster('PUT', `${index}/_mapping`, fields({ plain: { type: 'text', fields: { raw: KEYWORD } } }));
      await change({});
      assert.deepEqual(await lines(sql), [`${size}`]);
      assert.deepEqual(await lines('SELECT plain, count(*) FROM $table GROUP BY 1'), [`a|${size}`]);
    });

    test('a field mapped under dynamic: false after the documents were indexed', async () => {
      await cluster('PUT', `${index}/_mapping`, fields({ loose: { dynamic: false, ...fields({ n: 'integer' }) } }));
      await change({ loose: { n: 7 } });
      assert.deepEqual(await lines('SELECT _id FROM $table WHERE "loose.n" = 7 ORDER BY 1'), ['1', '2']);
      assert.deepEqual(await lines('SELECT sum("loose.n") FROM $table'), ['14']);
    });
  };
}
