import assert from 'node:assert/strict';
import { test } from 'node:test';
import { FaultProxy } from '../support/proxy.js';
import { createIndex } from '../support/services.js';
import { atEnd, connect, fields, range, serve } from './support.js';

const OURS = "~ '^crowd'";

test('among many tables, names are listed without their mappings, and columns stay right', async () => {
  const aliases = Object.fromEntries(range(200).map((i) => [`crowd_${i}`, {}]));
  await createIndex('crowd.base', { aliases, mappings: fields({ a: 'long', b: 'keyword' }) }, [{ a: 1, b: 'x' }]);
  const proxy = await new FaultProxy().start();
  atEnd(() => proxy.stop());
  const db = await connect(await serve({ clusterUrl: proxy.url }));
  atEnd(() => createIndex('crowd.base', {}));

  const listed = `SELECT count(*) FROM information_schema.tables WHERE table_name ${OURS}`;
  assert.equal(await db.value(listed), '201');
  assert.equal(await db.value(`SELECT count(*) FROM pg_type WHERE typname ${OURS}`), '201');
  assert.deepEqual(await db.lines("SELECT t.*, to_regclass('crowd_8') FROM crowd_7 t"), ['1|x|crowd_8']);
  assert.ok(!proxy.requests.some(({ path }) => path.startsWith('/*?flat_settings')));

  for (const [sql, expected] of [
    ["SELECT to_json(json_populate_record(NULL::crowd_9, '{}')) FROM pg_type LIMIT 1", '{"a":null,"b":null}'],
    [`SELECT sum(relnatts) FROM pg_class WHERE relname ${OURS}`, '402'],
    [`SELECT count(*) FROM information_schema.columns WHERE table_name ${OURS}`, '402'],
    [listed, '201'],
  ] as const)
    assert.equal(await db.value(sql), expected, sql);
});
