import assert from 'node:assert/strict';
import { test } from 'node:test';
import { lacksApi } from '../support/features.js';
import { eventually } from '../support/processes.js';
import { alter, opensScroll, refuse, type ProxiedRequest } from '../support/proxy.js';
import { cluster, createIndex } from '../support/services.js';
import { faultyCluster, SIZE } from './faulty-cluster.js';
import { fields, range } from './support.js';

const { proxy, db } = await faultyCluster('packed_rows', { hasPointsInTime: true });
const options = { skip: await lacksApi('_search/point_in_time/_all') };
const packs = ({ body }: ProxiedRequest) => body.includes('scripted_metric');
const SQL = 'SELECT n, k FROM packed_rows';

async function requireReleased() {
  const { id } = JSON.parse(proxy.requests.findLast(packs)!.body).pit;
  await eventually(() => proxy.requests.some(({ method, body }) => method === 'DELETE' && body.includes(id)));
}

test('packed values read as their sources do', options, async () => {
  const texts = ['', '+', '-', '\x7f', '\x7f!', 'a\x7f\x7fb', '"\\\n', 'a\0b', 'é😀', null];
  const longs = ['9223372036854775807', '-9223372036854775808', '0', null];
  const doubles = ['1e-7', '-0.0', '1e300', '0.1', null];
  const documents = range(1000).map((i) => ({
    b: [true, false, null][i % 3],
    d: doubles[i % 5],
    k: texts[i % 10],
    l: longs[i % 4],
    t: i % 7 === 0 ? null : new Date((i - 500) * 86_400_001).toISOString(),
    pad: 'A'.repeat(400),
  }));
  const mappings = fields({ b: 'boolean', d: 'double', k: 'keyword', l: 'long', t: 'date', pad: 'binary' });
  await createIndex('packed_values', { mappings, settings: { number_of_shards: 2 } }, documents);
  const sorted = async () =>
    (await db.rows('SELECT b, d, k, l, t FROM packed_values')).map((row) => JSON.stringify(row)).sort();
  proxy.reset();
  const packed = await sorted();
  assert.ok(proxy.requests.some(packs));
  await requireReleased();
  await db.run('SET elastigres.pushdown = off');
  assert.deepEqual(packed, await sorted().finally(() => db.run('RESET ALL')));
});

test('a document that is updated during the read is seen once', options, async () => {
  proxy.reset();
  const update = () => cluster('POST', `packed_rows/_update/${SIZE}?refresh=true`, { doc: { m: -1 } });
  proxy.inject(packs, alter(update), 1);
  assert.deepEqual(
    (await db.rows(SQL)).map(([n]) => Number(n)).sort((a, b) => a - b),
    range(SIZE),
  );
});

for (const [name, spoil] of Object.entries({
  'a failed shard': alter((reply) => (reply._shards.failed = 1)),
  'a time-out': alter((reply) => (reply.timed_out = true)),
  "a shard's lost values": alter((reply) => reply.aggregations.packed.value.pop()),
  'a lost range': alter((reply) => ([reply.hits.total.value, reply.aggregations.packed.value] = [0, []])),
})) {
  test(`${name} fails the query, and the point in time is released`, options, async () => {
    proxy.reset();
    proxy.inject(packs, spoil, 1);
    assert.equal((await db.failure(SQL)).code, '58000');
    await requireReleased();
  });
}

test('where scripts are refused, the rows are scrolled', options, async () => {
  proxy.reset();
  proxy.inject(packs, refuse(400, 'illegal_argument_exception', 'cannot execute [inline] scripts'));
  assert.equal((await db.rows(SQL)).length, SIZE);
  assert.ok(proxy.requests.some(opensScroll));
  await requireReleased();
});
