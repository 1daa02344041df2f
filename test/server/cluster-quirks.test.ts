// Requests that OpenSearch answers wrongly, and that we must therefore word in another way.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { lacks } from '../support/features.js';
import { createIndex } from '../support/services.js';
import { connect, fields, range, serve } from './support.js';

const db = await connect(await serve({ pageSize: 3 }));

test('a range up to the greatest unsigned_long', { skip: await lacks('unsigned_long') }, async () => {
  await createIndex('quirks_unsigned', { mappings: fields({ u: 'unsigned_long' }) }, [
    '{"u":0}',
    '{"u":18446744073709551615}',
  ]);
  assert.deepEqual(await db.rows('SELECT u FROM quirks_unsigned WHERE u < 18446744073709551615'), [['0']]);
});

test('NULL keys in shards that are searched after the first page is full', async () => {
  // The cluster searches five shards at a time, in the order of their names.
  const mappings = fields({ id: 'integer', ts: 'date' });
  for (const i of range(9)) {
    await createIndex(`quirks_sort_${i}`, { mappings }, [
      { id: 100 - i, ts: i === 1 ? '2024-01-01' : null },
      { id: 200 },
    ]);
  }
  const rows = await db.rows('SELECT id FROM "quirks_sort_*" ORDER BY ts DESC NULLS LAST, id LIMIT 2');
  assert.deepEqual(rows, [['99'], ['91']]);
});

test('paged groups of a field that one index lacks', async () => {
  await createIndex(
    'quirks_groups_1',
    { mappings: fields({ n: 'long' }) },
    range(50).map((n) => ({ n })),
  );
  await createIndex('quirks_groups_2', { mappings: fields({ other: 'long' }) }, [{ other: 1 }]);
  const rows = await db.rows('SELECT n, min(n), count(*) FROM "quirks_groups_*" GROUP BY 1 ORDER BY 1');
  assert.deepEqual(rows, [...range(50).map((n) => [`${n}`, `${n}`, '1']), [null, null, '1']]);
});
