// Closed indices, and users with few rights.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { apiKeyAuthorization, clusterAt } from '#src/config/cluster-settings.js';
import { connect, fields, range, serve, write } from '../server/support.js';
import { lacksApi } from '../support/features.js';
import { cluster, clusterUrl, createIndex } from '../support/services.js';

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

describe("under the cluster's own security", { skip: await lacksApi('_security/_authenticate') }, () => {
  async function connectWith(privileges: string[]) {
    const role_descriptors = { reader: { indices: [{ names: ['rights_open*'], privileges }] } };
    const { encoded } = await cluster('POST', '_security/api_key', { name: 'reader', role_descriptors });
    return connect(
      await serve({ cluster: { ...clusterAt(clusterUrl()), authorization: apiKeyAuthorization(encoded) } }),
    );
  }

  test('read and view_index_metadata are enough, and show nothing else', async () => {
    const mappings = fields({ k: { type: 'keyword', ignore_above: 2 }, n: 'integer' });
    const documents = range(300).map((n) => ({ k: 'a', n }));
    await createIndex('rights_open', { mappings, aliases: { rights_open_alias: {} } }, documents);
    await createIndex('rights_secret', {}, [{ n: 1 }]);
    const db = await connectWith(['read', 'view_index_metadata']);
    assert.deepEqual(await db.lines(LISTING, ['rights%']), ['rights_open', 'rights_open_alias']);
    const groups = 'SELECT k, count(*) FROM rights_open_alias GROUP BY 1 ORDER BY 1';
    assert.deepEqual(await db.lines(groups), ['a|300']);
    await write('rights_open', 1, { k: 'long', n: 1 });
    assert.deepEqual(await db.lines(groups), ['a|299', 'long|1']);
    assert.equal((await db.rows('SELECT * FROM "rights_*"')).length, 300);
    assert.equal((await db.failure('SELECT * FROM rights_secret')).code, '42501');
  });

  test('with read alone, the error names the missing right', async () => {
    const { code, message } = await (await connectWith(['read'])).failure('SELECT * FROM rights_open');
    assert.equal(code, '42501');
    assert.match(message, /view_index_metadata/);
  });
});
