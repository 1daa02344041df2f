// The proxy refuses in the cluster's own words, as the settings that cause these refusals hold for a whole cluster.
import assert from 'node:assert/strict';
import { beforeEach, describe, test } from 'node:test';
import { refuse } from '../support/proxy.js';
import { createIndex } from '../support/services.js';
import { faultyCluster } from './faulty-cluster.js';
import { connect, fields, serve, write } from './support.js';

const { proxy, db } = await faultyCluster('refusals_rows');
const unpaged = await connect(await serve({ clusterUrl: proxy.url }));
beforeEach(() => proxy.reset());

const forbid = (action: string) =>
  refuse(403, 'security_exception', `no permissions for [${action}] and User [name=reader, backend_roles=[]]`);

describe('a user who may only read', () => {
  const forbidMonitoring = () =>
    proxy.inject(({ path }) => /\/_(stats|cluster)\b/.test(path), forbid('indices:monitor/stats'));

  test('gets right answers straight after each write', async () => {
    const rule = forbidMonitoring();
    const mappings = fields({ k: { type: 'keyword', ignore_above: 2 } });
    await createIndex('refusals_reader', { mappings }, [{ k: 'a' }]);
    const sql = 'SELECT k, count(*) FROM refusals_reader GROUP BY k';
    assert.deepEqual(await db.lines(sql), ['a|1']);
    await write('refusals_reader', 1, { k: 'long' });
    assert.deepEqual(await db.lines(sql), ['long|1']);
    await write('refusals_reader', 1, { k: ['a', 'b'] });
    assert.deepEqual(await db.lines(sql), ['{a,b}|1']);
    assert.ok(rule.hits > 0);
  });

  test('sees an index made anew with as many documents', async () => {
    forbidMonitoring();
    const sql = 'SELECT v FROM refusals_anew WHERE v IS NOT NULL ORDER BY v LIMIT 1';
    await createIndex('refusals_anew', { mappings: fields({ v: 'integer' }) }, [{ v: 9 }, { v: 10 }]);
    assert.equal(await db.value(sql), '9');
    await createIndex('refusals_anew', { mappings: fields({ v: 'keyword' }) }, [{ v: 9 }, { v: 10 }]);
    assert.equal(await db.value(sql), '10');
  });

  test('can list tables', async () => {
    forbidMonitoring();
    assert.deepEqual(await db.lines(`SELECT relkind FROM pg_class WHERE relname = 'refusals_rows'`), ['r']);
  });
});

test('a user who may not read gets 42501', async () => {
  proxy.inject(({ path }) => path.includes('_search'), forbid('indices:data/read/search'));
  const { code, message } = await db.failure('SELECT count(*) FROM refusals_rows');
  assert.equal(code, '42501');
  assert.match(message, /no permissions for \[indices:data\/read\/search\]/);
});

test('where pattern queries are refused, PostgreSQL matches the patterns', async () => {
  const rule = proxy.inject(
    ({ body }) => /"(wildcard|regexp|prefix)"|"range":\{"k"/.test(body),
    refuse(
      400,
      'exception',
      "[wildcard] queries cannot be executed when 'search.allow_expensive_queries' is set to false.",
    ),
  );
  for (const where of ["k LIKE '%1'", "k ILIKE 'K1%'", "k ~ '^k1'", "k > 'k1'"])
    assert.equal(await db.value(`SELECT count(*) FROM refusals_rows WHERE ${where}`), '800', where);
  assert.deepEqual(await db.lines('SELECT k FROM refusals_rows ORDER BY k DESC LIMIT 1'), ['k2']);
  assert.equal(rule.hits, 1);
});

test('where scripts are refused, floats are still summed from their sources', async () => {
  const rule = proxy.inject(
    ({ body }) => body.includes('"script"'),
    refuse(400, 'illegal_argument_exception', 'cannot execute [inline] scripts'),
  );
  assert.equal(await db.value('SELECT round(sum(price)::numeric, 8) FROM refusals_rows'), '240.00000000');
  assert.equal(rule.hits, 1);
});

test('a filter with too many clauses is left to PostgreSQL', async () => {
  const rule = proxy.inject(
    ({ body }) => body.includes('"should"'),
    refuse(400, 'query_shard_exception', 'failed to create query: maxClauseCount is set to 2'),
  );
  const where = `WHERE n < 3 OR m = 499 OR k = 'none'`;
  assert.equal(await db.value(`SELECT count(*) FROM refusals_rows ${where}`), '6');
  assert.equal((await db.rows(`SELECT n FROM refusals_rows ${where}`)).length, 6);
  assert.equal(rule.hits, 2);
});

test('too many buckets are asked for in smaller pages', async () => {
  const rule = proxy.inject(
    ({ body }) => /"size":\d{4}/.test(body) && body.includes('"aggs"'),
    refuse(
      503,
      'too_many_buckets_exception',
      'Trying to create too many buckets. Must be less than or equal to: [100] but was [101]. ' +
        'This limit can be set by changing the [search.max_buckets] cluster level setting.',
    ),
  );
  const sql = 'SELECT count(*), sum(c) FROM (SELECT m, count(*) AS c FROM refusals_rows GROUP BY m) g';
  assert.deepEqual(await unpaged.lines(sql), ['500|2400']);
  assert.ok(rule.hits > 0);
});
