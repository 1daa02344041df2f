import assert from 'node:assert/strict';
import { test } from 'node:test';
import { FaultProxy } from '../support/proxy.js';
import { cluster, createIndex } from '../support/services.js';
import { atEnd, connect, fields, range, serve } from './support.js';

const OURS = "~ '^crowd'";
const aliases = Object.fromEntries(range(200).map((i) => [`crowd_${i}`, {}]));
await createIndex('crowd.base', { aliases, mappings: fields({ a: 'long', b: 'keyword' }) }, [{ a: 1, b: 'x' }]);
atEnd(() => createIndex('crowd.base', {}));

test('among many tables, only the mappings of those that a listing shows are read', async () => {
  const proxy = await new FaultProxy().start();
  atEnd(() => proxy.stop());
  const db = await connect(await serve({ clusterUrl: proxy.url }));

  const listed = `SELECT count(*) FROM information_schema.tables WHERE table_name ${OURS}`;
  assert.equal(await db.value(listed), '201');
  assert.equal(await db.value(`SELECT count(*) FROM pg_type WHERE typname ${OURS}`), '201');
  assert.deepEqual(await db.lines("SELECT t.*, to_regclass('crowd_8') FROM crowd_7 t"), ['1|x|crowd_8']);
  const asType = "SELECT to_json(json_populate_record(NULL::crowd_9, '{}')) FROM pg_type LIMIT 1";
  assert.equal(await db.value(asType), '{"a":null,"b":null}');
  assert.equal(await db.value('SELECT b AS item_description FROM crowd_7'), 'x');
  assert.deepEqual(await db.lines("SELECT relnatts, reltuples FROM pg_class WHERE relname = 'crowd_10'"), ['2|1']);
  assert.equal(await db.value("SELECT c.to_jsonb -> 'relnatts' FROM pg_class c WHERE relname = 'crowd_12'"), '2');
  const columns = 'SELECT column_name FROM information_schema.columns WHERE table_name = $1 ORDER BY 1';
  assert.deepEqual(await db.lines(columns, ['crowd_11']), ['a', 'b']);
  await cluster('PUT', 'crowd.base/_mapping', fields({ c: 'long' }));
  assert.deepEqual(await db.lines(columns, ['crowd_11']), ['a', 'b', 'c']);
  const comments = `SELECT count(obj_description(oid)) FROM pg_class WHERE relname ${OURS} OR relname = 'amid_crowd'`;
  await createIndex('amid_crowd', { mappings: { _meta: { description: 'one' } } });
  assert.equal(await db.value(comments.replace('obj_description', 'U&"obj\\005fdescription"')), '1');
  assert.equal(await db.value(comments), '1');
  await cluster('PUT', 'amid_crowd/_mapping', { _meta: {} });
  assert.equal(await db.value(comments), '0');
  assert.ok(!proxy.requests.some(({ path }) => path.startsWith('/*?flat_settings')));

  for (const [sql, expected] of [
    [`SELECT sum(relnatts) FROM pg_class WHERE relname ${OURS}`, '603'],
    [`SELECT count(*) FROM information_schema.columns WHERE table_name ${OURS}`, '603'],
    [listed, '201'],
  ] as const)
    assert.equal(await db.value(sql), expected, sql);
});

test('the names of hidden and closed indices and of data streams are listed as their columns are', async () => {
  const mappings = fields({ a: 'long' });
  await createIndex('throng.base', { mappings });
  await createIndex('throng.hidden', { settings: { hidden: true }, aliases: { 'throng.alias': {} }, mappings });
  await createIndex('throng.closed', { aliases: { 'throng.gone': {} }, mappings });
  await cluster('POST', 'throng.closed/_close');
  atEnd(() => cluster('DELETE', 'throng.base,throng.hidden,throng.closed'));
  await cluster('PUT', '_index_template/throng', {
    index_patterns: ['throng.stream'],
    data_stream: {},
    template: { settings: { number_of_replicas: 0 } },
  });
  await cluster('PUT', '_data_stream/throng.stream');
  atEnd(() => cluster('DELETE', '_data_stream/throng.stream').then(() => cluster('DELETE', '_index_template/throng')));

  const db = await connect(await serve());
  const names = await db.lines("SELECT relname FROM pg_class WHERE relname ~ 'throng[.]' ORDER BY 1");
  assert.deepEqual(names, ['throng.base', 'throng.stream']);
  const described = `SELECT relname FROM pg_class WHERE relname ~ 'throng[.]' AND relnatts = 1`;
  assert.deepEqual(await db.lines(`${described} ORDER BY 1`), names);
  assert.deepEqual(await db.lines(`${described} AND set_config('a.b', '', true) = '' ORDER BY 1`), names);
});
