// What only some versions have, or do by default.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect, fields, range, serve, write } from '../server/support.js';
import { lacks, lacksIndex } from '../support/features.js';
import { alter, FaultProxy, refuse } from '../support/proxy.js';
import { cluster, clusterVersion, createIndex } from '../support/services.js';

const db = await connect(await serve({ pageSize: 1000 }));

const logs = { settings: { 'index.mode': 'logsdb' } };
test('logsdb leaves out long and malformed values unasked', async (t) => {
  const lack = await lacksIndex(logs);
  if (lack) return t.skip(lack);
  const long = 'x'.repeat(9000);
  const documents = [
    { k: ['b', 'a', 'a'], n: 1, s: 'short' },
    { k: ['a', long], n: 'oops', s: long },
  ].map((document) => ({ '@timestamp': '2024-03-01', ...document }));
  await createIndex(
    'defaults_logs',
    { ...logs, mappings: fields({ k: 'keyword', n: 'long', s: 'keyword' }) },
    documents,
  );
  const lengths = 'SELECT n, cardinality(k), length(s) FROM defaults_logs';
  assert.deepEqual(await db.lines(`${lengths} ORDER BY n`), ['1|3|5', 'NULL|2|9000']);
  for (const where of ['s = $1', '$1 = ANY (k)'])
    assert.deepEqual(await db.lines(`${lengths} WHERE ${where}`, [long]), ['NULL|2|9000'], where);
});

const series = {
  settings: { 'index.mode': 'time_series', 'index.routing_path': 'host' },
  mappings: fields({
    host: { type: 'keyword', time_series_dimension: true },
    sent: { type: 'long', time_series_metric: 'counter' },
    load: { type: 'double', time_series_metric: 'gauge' },
  }),
};
test('a time series, with a counter', async (t) => {
  const lack = await lacksIndex(series);
  if (lack) return t.skip(lack);
  await createIndex('defaults_series', series);
  for (const n of [1, 2, 3]) {
    const document = { '@timestamp': `2024-03-0${n}`, host: `h${n % 2}`, sent: n, load: n / 2 };
    await cluster('POST', 'defaults_series/_doc?refresh=true', document);
  }
  const sql = 'SELECT host, sum(sent), max(load) FROM defaults_series WHERE sent > 0 GROUP BY 1 ORDER BY 1';
  assert.deepEqual(await db.lines(sql), ['h0|2|1', 'h1|4|1.5']);
});

test('a frozen index is searched, which the cluster does only when asked', async (t) => {
  // None of these servers can freeze an index, so the proxy says that one is.
  const proxy = await new FaultProxy().start();
  t.after(() => proxy.stop());
  await createIndex('defaults_frozen', {}, [{ n: 1 }]);
  const freeze = alter((reply) => (reply.defaults_frozen.settings['index.search.throttled'] = 'true'));
  proxy.inject(({ path }) => path.startsWith('/defaults_frozen?'), freeze);
  assert.equal(await (await connect(await serve({ clusterUrl: proxy.url }))).value('TABLE defaults_frozen'), '1');
  const searches = proxy.requests.filter(({ path }) => path.includes('_search'));
  assert.ok(searches.length > 0 && searches.every(({ path }) => path.includes('ignore_throttled=false')));
});

const short = { settings: { 'index.mapping.ignore_above': 3 } };
test('ignore_above as a setting of the index', async (t) => {
  const lack = await lacksIndex(short);
  if (lack) return t.skip(lack);
  await createIndex('defaults_short', { ...short, mappings: fields({ k: 'keyword' }) }, [{ k: ['a', 'long'] }, {}]);
  assert.equal(await db.value(`SELECT count(*) FROM defaults_short WHERE 'long' = ANY (k)`), '1');
});

const unnumbered = { 'index.disable_sequence_numbers': true, 'index.seq_no.index_options': 'doc_values_only' };
test('an index without sequence numbers', async (t) => {
  const lack = await lacksIndex({ settings: unnumbered });
  if (lack) return t.skip(lack);
  // Large enough for only recent writes to be examined again, and with too many groups for one request.
  const documents = range(10_100).map((n) => ({ k: 'a', m: n % 130, n: n % 131 }));
  const mappings = fields({ k: { type: 'keyword', ignore_above: 2 }, m: 'integer', n: 'integer' });
  await createIndex('defaults_unnumbered', { settings: unnumbered, mappings }, documents);
  const proxy = await new FaultProxy().start();
  t.after(() => proxy.stop());
  proxy.inject(({ path }) => path.includes('_stats'), refuse(403, 'security_exception', 'no permissions'));
  const readers = [db, await connect(await serve({ clusterUrl: proxy.url }))];
  const sql = 'SELECT count(k) FROM defaults_unnumbered WHERE length(k) > 1 GROUP BY k';
  for (const reader of readers) assert.deepEqual(await reader.lines(sql), []);
  await write('defaults_unnumbered', 1, { k: 'long', m: 1, n: 1 });
  for (const reader of readers) assert.deepEqual(await reader.lines(sql), ['1']);
  assert.equal((await db.rows('SELECT m, n, count(*) FROM defaults_unnumbered GROUP BY 1, 2')).length, 10_100);
});

const vector = { type: 'dense_vector', dims: 2, index: false };
test('a vector is read, though version 9 keeps it out of sources', async (t) => {
  const lack = await lacks(vector);
  if (lack) return t.skip(lack);
  await createIndex('defaults_vectors', { mappings: fields({ v: vector, x: 'double' }) }, ['{"v":[1.5,2.5],"x":0.1}']);
  assert.deepEqual(await db.lines('SELECT * FROM defaults_vectors'), ['[1.5, 2.5]|0.1']);
});

const runtime = { day: { type: 'date' }, k: { type: 'keyword' }, n: { type: 'long' }, x: { type: 'double' } };
test('runtime fields without a script', async (t) => {
  const lack = await lacksIndex({ mappings: { runtime } });
  if (lack) return t.skip(lack);
  const mappings = { dynamic: false, runtime, ...fields({ id: 'integer' }) };
  await createIndex('defaults_runtime', { mappings }, [
    '{"id":1,"day":"2024-03-01","k":"a","n":9007199254740993,"x":0.1}',
    { id: 2, n: 'oops' },
  ]);
  assert.deepEqual(await db.lines('SELECT * FROM defaults_runtime ORDER BY id'), [
    '2024-03-01 00:00:00+00|1|a|9007199254740993|0.1',
    'NULL|2|NULL|NULL|NULL',
  ]);
  assert.deepEqual(await db.lines(`SELECT id FROM defaults_runtime WHERE k = 'a' AND n > 5`), ['1']);
});

test("dates read as the cluster has indexed them, be its letters Joda's or java.time's", async () => {
  const { major } = await clusterVersion();
  const isJoda = major === 6;
  const dates = [
    ['YYYY-MM-dd', '2024-12-30'],
    ['dd/MMM/YYYY:HH:mm:ss Z', '30/Dec/2024:23:59:01 +0130'],
    ['yyyy-MM-dd HH:mm:ssZZ', isJoda ? '2024-03-01 10:00:00+01:00' : '2024-03-01 10:00:00+0100'],
    ['yy-MM-dd', '95-03-01'],
    ['yyyyMMddHHmmss', '20240301102030'],
    ['HH:mm', '10:20'],
    ['yyyy-MM-dd hh:mm a', '2024-03-01 10:20 PM'],
    ['strict_date_optional_time||epoch_millis', isJoda ? '-86400000' : '-86400000000'],
    ['epoch_second', '1709288430.25'],
    ...(isJoda
      ? [
          ['yyyy-MM-dd HH:mm:ss.SSS', '2024-3-1 1:2:3.4'],
          ['yyyy-MM-dd HH:mm ZZZ', '2024-07-01 10:20 Europe/Berlin'],
          ['xxxx-ww-e', '2025-01-1'],
          ['8uuuu-MM-dd[ HH]', '2024-03-01 10'],
          ['8yy-MM-dd', '95-03-01'],
          ['MM-dd', '03-01'],
          ['yyyy-MM-dd hh:mm', '2024-03-01 10:20'],
          ['yyyy-MM-dd HH:ss', '2024-03-01 10:20'],
        ]
      : []),
    // On version 8, weeks depend on its Java, which no reply shows.
  ].filter(([format]) => major !== 8 || !format!.includes('Y'));
  const mappings = fields(Object.fromEntries(dates.map(([format], i) => [`d${i}`, { type: 'date', format }])));
  await createIndex('defaults_dates', { mappings }, [Object.fromEntries(dates.map(([, text], i) => [`d${i}`, text]))]);
  const aggs = Object.fromEntries(dates.map((_, i) => [i, { min: { field: `d${i}`, format: 'epoch_millis' } }]));
  const { aggregations } = await cluster('POST', 'defaults_dates/_search', { aggs });
  const read = await db.rows(
    `SELECT ${dates.map((_, i) => `extract(epoch FROM d${i}) * 1000`).join()} FROM defaults_dates`,
  );
  assert.deepEqual(
    dates.map(([format], i) => [format, Number(read[0]![i] ?? NaN)]),
    dates.map(([format], i) => [format, aggregations[i].value]),
  );
});
