import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect, serve } from '../server/support.js';
import { cluster, createIndex } from '../support/services.js';

const LISTING = `SELECT tablename FROM pg_tables WHERE tablename LIKE $1 ORDER BY 1`;

test('a closed index fails alone and in an alias, and is left out of patterns and the listing', async () => {
  const db = await connect(await serve());
  for (const n of [1, 2]) await createIndex(`shut_${n}`, { aliases: { shut_both: {} } }, [{ n }]);
  const sum = (table: string) => `SELECT sum(n) FROM "${table}"`;
  const sums = async () => [await db.value(sum('shut_2')), await db.value(sum('shut_both'))];
  assert.deepEqual(await sums(), ['2', '3']);
  await cluster('POST', 'shut_2/_close');
  for (const table of ['shut_2', 'shut_both']) {
    const { code, hint } = await db.failure(sum(table));
    assert.deepEqual([table, code, hint], [table, '55000', 'Open the index.']);
  }
  assert.equal(await db.value(sum('shut_*')), '1');
  assert.deepEqual(await db.lines(LISTING, ['shut%']), ['shut_1', 'shut_both']);
  await cluster('POST', 'shut_2/_open?wait_for_active_shards=1');
  assert.deepEqual(await sums(), ['2', '3']);
});
