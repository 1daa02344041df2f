// A dense filter's sources are fetched together with their neighbours, none of which may show.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { FaultProxy, opensScroll, refuse } from '../support/proxy.js';
import { cluster, clusterVersion, createIndex } from '../support/services.js';
import { atEnd, connect, fields, range, serve } from './support.js';

const proxy = await new FaultProxy().start();
atEnd(() => proxy.stop());
const db = await connect(await serve({ clusterUrl: proxy.url, pageSize: 20 }));

const { isOpenSearch, major } = await clusterVersion();
const gainsByIt = isOpenSearch || major > 6;

const mappings = fields({ id: 'integer', at: 'date', level: 'keyword', message: 'text' });
const documentOf = (id: number) => ({
  id,
  at: Date.UTC(2025, 0, 1, id),
  level: id % 4 === 0 ? 'warn' : id % 9 === 0 ? null : 'info',
  message: id % 3 === 0 ? 'disk is full' : 'all is well',
});
const load = (index: string, ids: number[]) =>
  createIndex(index, { mappings, settings: { number_of_shards: 2 } }, ids.map(documentOf));
await Promise.all([load('padded-1', range(400)), load('padded-2', range(400, 400))]);

const wasPadded = () => proxy.requests.filter(opensScroll).some(({ body }) => body.includes('"_name"'));

async function check(sql: string, isPadded: boolean) {
  await db.run('SET elastigres.pushdown = off');
  const expected = await db.lines(sql);
  await db.run('RESET ALL');
  proxy.reset();
  assert.ok(expected.length > 20);
  assert.deepEqual((await db.lines(sql)).sort(), expected.sort());
  assert.equal(wasPadded(), isPadded && gainsByIt);
}

for (const condition of [
  "level = 'info'",
  "level <> 'warn'",
  "level IS DISTINCT FROM 'warn'",
  "level = 'warn' OR id < 300",
  "message LIKE '%well'",
  "level = 'info' AND id BETWEEN 100 AND 300",
  // These hold of all documents of one index, and of few or none of the other.
  "at < '2025-01-19Z' OR id = 700",
  "_index = 'padded-1' OR level = 'warn'",
  'id < 400',
]) {
  test(condition, async () => {
    await check(`SELECT id, message FROM "padded-*" WHERE ${condition}`, true);
    await check(`SELECT id, upper(message) FROM "padded-*" WHERE ${condition}`, true);
  });
}

test('scattered hits and a stretch of time are read by themselves', async () => {
  const few = range(30).map((i) => i * 13);
  await check(`SELECT id, message FROM "padded-*" WHERE id IN (${few.join()})`, false);
  await check(`SELECT id, message FROM "padded-*" WHERE at < '2025-01-19Z'`, false);
  await check(`SELECT id, message FROM "padded-*" WHERE at::date BETWEEN '2025-01-02' AND '2025-01-19'`, false);
});

test('without a search, every score is 1', async () =>
  assert.deepEqual(await db.lines(`SELECT _score, max(message) FROM "padded-*" WHERE level = 'info' GROUP BY 1`), [
    '1|disk is full',
  ]));

test('a cluster that allows fewer buckets than there are indices is read without padding', async () => {
  proxy.reset();
  proxy.inject(
    ({ body }) => body.includes('"terms":{"field":"_index"'),
    refuse(503, 'too_many_buckets_exception', 'Trying to create too many buckets.'),
  );
  assert.equal((await db.rows(`SELECT message FROM "padded-*" WHERE level = 'info'`)).length, 534);
  assert.ok(!wasPadded());
  proxy.reset();
});

test('a LIMIT counts only the hits that are wanted', async () => {
  proxy.reset();
  const levels = await db.lines(`SELECT level, message FROM "padded-*" WHERE level = 'info' LIMIT 150`);
  assert.deepEqual([levels.length, levels.every((row) => row.startsWith('info|'))], [150, true]);
  assert.equal(wasPadded(), gainsByIt);
});

test('a document that is written after the stretch was measured is not lost', async () => {
  await load('padded_late', range(200));
  proxy.reset();
  proxy.inject(
    ({ body }) => body.includes('"max":{"field":"_seq_no"}'),
    async (forward) => {
      const reply = await forward();
      await cluster('PUT', 'padded_late/_doc/late?refresh=true', documentOf(1001));
      return reply;
    },
  );
  const rows = await db.lines("SELECT id, message FROM padded_late WHERE level = 'info'");
  assert.equal(rows.includes('1001|all is well'), gainsByIt);
  assert.equal(wasPadded(), gainsByIt);
  proxy.reset();
});

test('deleted documents leave no neighbours to fetch', async () => {
  await load('padded_holes', range(400));
  await cluster(
    'POST',
    'padded_holes/_bulk?refresh=true',
    (await db.lines('SELECT _id FROM padded_holes WHERE id % 16 = 0'))
      .map((id) => `{"delete":{"_id":"${id}"}}\n`)
      .join(''),
  );
  await db.rows('SELECT count(*) FROM padded_holes');
  await check("SELECT id, message FROM padded_holes WHERE level = 'info'", false);
});
