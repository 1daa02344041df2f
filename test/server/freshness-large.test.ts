// Beyond 100,000 documents the server does not read every source, and after a write it examines only the tail.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { FaultProxy } from '../support/proxy.js';
import { cluster, createIndex } from '../support/services.js';
import { loadScenarios } from './freshness-scenarios.js';
import { atEnd, connect, fields, range, serve, write } from './support.js';

const SIZE = 100_100;
const proxy = await new FaultProxy().start();
atEnd(() => proxy.stop());
const watched = await connect(await serve({ clusterUrl: proxy.url }));
const db = await connect(await serve());

const mappings = fields({ n: 'integer', early: 'text', late: 'text', counted: 'text' });
const [declareScenarios] = await Promise.all([
  loadScenarios(db, 'fresh_large', SIZE),
  // An asynchronous translog would report these writes as done only some seconds later.
  createIndex('fresh_texts', { mappings, settings: { 'translog.durability': 'request' } }, [
    { n: 0, early: ['x', 'y'] },
    ...range(SIZE).map((n) => `{"n":${n}}`),
    { n: 0, late: ['x', 'y'], counted: ['x', 'y'] },
  ]),
]);
atEnd(() => cluster('DELETE', 'fresh_large,fresh_texts'));

describe('the next query sees', declareScenarios);

describe('a scan that meets an array in a text field', () => {
  test('starts again if it has sent no rows', async () => {
    assert.deepEqual(await db.lines('SELECT early FROM fresh_texts LIMIT 1'), ['{x,y}']);
    assert.deepEqual(await db.lines('SELECT max(counted) FROM fresh_texts'), ['{x,y}']);
  });

  test('fails and names the field if it has, and the next query is right', async () => {
    const sql = 'SELECT late FROM fresh_texts';
    const { code, message } = await db.failure(sql);
    assert.equal(code, '42804');
    assert.match(message, /field "late" of table "fresh_texts"/);
    const lines = await db.lines(sql);
    assert.deepEqual([lines.length, lines.filter((line) => line !== 'NULL')], [SIZE + 2, ['{x,y}']]);
  });
});

test('after a write, facts are checked on the new documents alone', async () => {
  const sql = 'SELECT max(n) FROM fresh_texts';
  assert.equal(await watched.value(sql), String(SIZE));
  await write('fresh_texts', SIZE + 3, { n: SIZE + 1 });
  proxy.reset();
  assert.equal(await watched.value(sql), String(SIZE + 1));
  const probes = proxy.requests.filter(({ body }) => /"value_count"|"min"|"exists"/.test(body));
  assert.ok(probes.length > 0);
  for (const { body } of probes) assert.match(body, RegExp(`"_seq_no":\\{"gt":${SIZE + 1}\\}`));
});
