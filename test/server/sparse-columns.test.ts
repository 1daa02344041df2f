import assert from 'node:assert/strict';
import { test } from 'node:test';
import { FaultProxy } from '../support/proxy.js';
import { cluster, createIndex } from '../support/services.js';
import { atEnd, connect, fields, range, serve } from './support.js';

const proxy = await new FaultProxy().start();
atEnd(() => proxy.stop());
const db = await connect(await serve({ clusterUrl: proxy.url, pageSize: 200 }));

test('many sparse columns are proved in one pass, which still notices values that were never indexed', async () => {
  const names = range(30).map((i) => `n${i}`);
  const mappings = { dynamic: false, ...fields(Object.fromEntries(names.map((name) => [name, 'long']))) };
  const documents = range(300).map((id) => ({
    ...Object.fromEntries(names.filter((_, i) => (id + i) % 2 === 0).map((name) => [name, 1])),
    late: 2,
  }));
  await createIndex('sparse_columns', { mappings }, documents);
  await cluster('PUT', 'sparse_columns/_mapping', { dynamic: true, ...fields({ late: 'long' }) });

  const sums = (columns: string[]) => `SELECT ${columns.map((name) => `sum(${name})`).join()} FROM sparse_columns`;
  assert.deepEqual(await db.rows(sums([...names, 'late'])), [[...names.map(() => '150'), '600']]);
  const readsForOneColumn = proxy.requests.filter(({ body }) => /must_not.*"n\d+".*"_doc"/.test(body));
  assert.equal(readsForOneColumn.length, 1);
});
