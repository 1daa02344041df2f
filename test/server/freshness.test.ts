import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { serialize } from 'pg-protocol';
import { cluster, createIndex } from '../support/services.js';
import { WireClient } from '../support/wire-client.js';
import { loadScenarios } from './freshness-scenarios.js';
import { connect, fields, range, serve, write } from './support.js';

const url = await serve();
const db = await connect(url);

describe('the next query sees', await loadScenarios(db, 'fresh_small', 20));

test('an index is a table from its creation to its deletion', async () => {
  const [sql, listed] = ['SELECT n FROM fresh_new', `SELECT relname FROM pg_class WHERE relname = 'fresh_new'`];
  const requireGone = async () => {
    await cluster('DELETE', 'fresh_new?ignore_unavailable=true');
    assert.equal((await db.failure(sql)).code, '42P01');
    assert.deepEqual(await db.lines(listed), []);
  };
  await requireGone();
  await createIndex('fresh_new', {}, [{ n: 1 }]);
  assert.deepEqual([await db.lines(sql), await db.lines(listed)], [['1'], ['fresh_new']]);
  await requireGone();
});

test('a pattern takes in a new index', async () => {
  const sql = 'SELECT sum(n) FROM "fresh_day-*"';
  await cluster('DELETE', 'fresh_day-2?ignore_unavailable=true');
  await createIndex('fresh_day-1', {}, [{ n: 1 }]);
  assert.equal(await db.value(sql), '1');
  await createIndex('fresh_day-2', {}, [{ n: 0.5 }]);
  assert.equal(await db.value(sql), '1.5');
});

for (const [sql, answers] of Object.entries({
  'SELECT v FROM fresh_anew ORDER BY v LIMIT 1': ['9', '10', '{9}', '9'],
  'SELECT max(v) FROM fresh_anew': ['10', '9', '{10,11}', '10'],
})) {
  test(`an index made anew with other types: ${sql}`, async () => {
    const versions = [
      ['integer', 10],
      ['keyword', '10'],
      ['long', [10, 11]],
      ['long', 10],
    ] as const;
    for (const [i, [type, v]] of versions.entries()) {
      await createIndex('fresh_anew', { mappings: fields({ v: type }) }, [{ v: 9 }, { v }]);
      assert.equal(await db.value(sql), answers[i], type);
    }
  });
}

test('a query that the old types refused is accepted', async () => {
  await createIndex('fresh_retyped', {}, [{ v: 'x' }]);
  assert.equal((await db.failure('SELECT sum(v) FROM fresh_retyped')).code, '42883');
  await createIndex('fresh_retyped', {}, [{ v: 2 }]);
  assert.equal(await db.value('SELECT sum(v) FROM fresh_retyped'), '2');
});

test('an alias is followed to another index, and to another filter', async () => {
  const mappings = fields({ k: { type: 'keyword', ignore_above: 2 }, n: 'integer' });
  await createIndex('fresh_blue', { mappings, aliases: { fresh_live: {} } }, [{ k: 'a', n: 1 }]);
  await createIndex('fresh_green', { mappings }, [
    { k: 'b', n: 1 },
    { k: 'long', n: 2 },
  ]);
  const repoint = (from: string, n: number) =>
    cluster('POST', '_aliases', {
      actions: [
        { remove: { index: from, alias: 'fresh_live' } },
        { add: { index: 'fresh_green', alias: 'fresh_live', filter: { term: { n } } } },
      ],
    });
  const sql = 'SELECT k, count(*) FROM fresh_live GROUP BY k';
  assert.deepEqual(await db.lines(sql), ['a|1']);
  await repoint('fresh_blue', 1);
  assert.deepEqual(await db.lines(sql), ['b|1']);
  const filtered = `SELECT k FROM fresh_live WHERE k LIKE 'lo%'`;
  assert.deepEqual(await db.lines(filtered), []);
  await repoint('fresh_green', 2);
  assert.deepEqual(await db.lines(filtered), ['long']);
  assert.deepEqual(await db.lines(sql), ['long|1']);
});

describe('a prepared statement', () => {
  const run = async (text: string) => (await db.client.query({ name: text, text, values: [0], rowMode: 'array' })).rows;

  test('goes on working when the mapping changes but its result type does not', async () => {
    const sql = 'SELECT count(*) FROM fresh_prepared WHERE n > $1';
    await createIndex('fresh_prepared', {}, [{ n: 1 }]);
    assert.deepEqual(await run(sql), [['1']]);
    await write('fresh_prepared', 2, { a: 'new', n: 2 });
    assert.deepEqual(await run(sql), [['2']]);
    await createIndex('fresh_prepared', { mappings: fields({ n: 'double' }) }, [{ n: 0.5 }, { n: -0.5 }]);
    assert.deepEqual(await run(sql), [['1']]);
  });

  test('follows a new column if the client asks for the columns at each run', async () => {
    const sql = 'SELECT * FROM fresh_asked WHERE n > $1';
    await createIndex('fresh_asked', {}, [{ n: 1 }]);
    assert.deepEqual(await run(sql), [['1']]);
    await write('fresh_asked', 1, { a: 'new', n: 1 });
    assert.deepEqual(await run(sql), [['new', '1']]);
  });

  for (const [list, document] of [
    ['*', { added: 1, k: 'b', n: 2 }],
    ['k', { k: ['b', 'c'], n: 2 }],
  ] as const) {
    test(`fails as in PostgreSQL when the described type of SELECT ${list} changes`, async () => {
      await createIndex('fresh_promised', {}, [{ k: 'a', n: 1 }]);
      const client = await WireClient.login(url);
      const send = (...messages: Buffer[]) => {
        client.send(...messages, serialize.bind({ statement: 's' }), serialize.execute(), serialize.sync());
        return client.until('Z');
      };
      const parse = serialize.parse({ name: 's', text: `SELECT ${list} FROM fresh_promised` });
      const statement = { type: 'S', name: 's' } as const;
      assert.equal((await send(parse, serialize.describe(statement))).at(-2), 'C SELECT 1');
      await write('fresh_promised', 2, document);
      assert.equal((await send()).at(-2), 'ERROR 0A000 cached plan must not change result type');
      assert.equal((await send(serialize.close(statement), parse, serialize.describe(statement))).at(-2), 'C SELECT 2');
      client.close();
    });
  }
});

test('an unnamed statement with parameters sees a new column and a new array', async () => {
  const sql = 'SELECT * FROM fresh_unnamed WHERE n = $1';
  await createIndex('fresh_unnamed', {}, [{ k: 'a', n: 1 }]);
  assert.deepEqual(await db.lines(sql, [1]), ['a|1']);
  await write('fresh_unnamed', 1, { k: 'a', n: 1, z: 2 });
  assert.deepEqual(await db.lines(sql, [1]), ['a|1|2']);
  await write('fresh_unnamed', 1, { k: ['a', 'b'], n: 1, z: 2 });
  assert.deepEqual(await db.lines(sql, [1]), ['{a,b}|1|2']);
});

test('while a writer runs, each aggregate is right for some moment during its query', async () => {
  const WRITES = 40;
  const documentOf = (i: number) => ({
    k: i > 10 ? 'too long' : i > 5 ? null : 'a',
    n: i,
    big: i > 20 ? 2 ** 52 + i : i,
  });
  const answerAfter = (count: number) => {
    const documents = range(count).map(documentOf);
    const total = documents.reduce((sum, { big }) => sum + BigInt(big), 0n);
    return `${count}|${count}|${documents.filter(({ k }) => k).length}|${total}`;
  };
  const mappings = fields({ k: { type: 'keyword', ignore_above: 4 }, n: 'integer', big: 'long' });
  await createIndex('fresh_busy', { mappings, settings: { number_of_shards: 1 } }, [documentOf(1)]);
  let written = 1;
  const writer = async () => {
    for (; written < WRITES; written++) await write('fresh_busy', written + 1, documentOf(written + 1));
  };
  const reader = async () => {
    const { lines } = await connect(url);
    for (let before = 0; before < WRITES;) {
      before = written;
      const [answer] = await lines('SELECT count(*), max(n), count(k), sum(big) FROM fresh_busy');
      assert.ok(parseInt(answer!) >= before, `${answer} after ${before} writes`);
      assert.equal(answer, answerAfter(parseInt(answer!)));
    }
  };
  await Promise.all([writer(), reader(), reader()]);
});
