import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { lacksScripts } from '../support/features.js';
import { sourcesOf } from './support.js';
import { EVENTS, loadTwin } from './twin.js';

const { db, named, plan, compare, withSettings } = await loadTwin('push_groups');
const hasScripts = !(await lacksScripts());

const eventSources = async (sql: string) =>
  sourcesOf(await plan(sql)).filter((source) => source['Relation Name'] === named('$events'));

/** The cluster aggregates, and delivers at most this many groups. */
async function requireGroups(sql: string, most: number) {
  const sources = await eventSources(sql);
  assert.ok(sources.length > 0);
  for (const source of sources) {
    assert.equal(source['Node Type'], 'Cluster Aggregation', source.Notes?.join());
    assert.ok(source['Actual Rows']! <= most, `${source['Actual Rows']} groups`);
  }
}

function pushes(cases: Record<string, number>) {
  for (const [sql, most] of Object.entries(cases)) {
    test(sql, async () => {
      await compare(sql);
      await requireGroups(sql, most);
    });
  }
}

describe('aggregates', () => {
  pushes({
    'SELECT count(*), count(bytes), sum(bytes), avg(bytes), min(at), max(took) FROM $events': 1,
    // Without a script to round them, the 40 prices are groups.
    'SELECT count(*), sum(bytes), sum(price) FROM $events': hasScripts ? 1 : 40,
    'SELECT count(*), sum(bytes), min(at) FROM $events WHERE id < 0': 1,
    'SELECT host, ok, avg(took), sum(status) FROM $events GROUP BY 1, 2': 18,
    'SELECT count(DISTINCT host), sum(DISTINCT status), max(host) FROM $events': 27,
    'SELECT DISTINCT status FROM $events': 3,
    'SELECT upper(host), count(*) FILTER (WHERE status >= 500) FROM $events GROUP BY 1': 27,
    'SELECT sum(CASE WHEN ok THEN bytes ELSE 0 END), bool_and(ok) FROM $events': 2,
    'SELECT host FROM $events GROUP BY host HAVING sum(bytes) > 150000': 9,
    "SELECT status, count(*) FROM $events WHERE md5(host) < '8' GROUP BY 1": 27,
    'SELECT host, ok, grouping(host, ok), count(*) FROM $events GROUP BY CUBE (host, ok)': 18,
    'SELECT status, count(*), rank() OVER (ORDER BY sum(bytes)) FROM $events GROUP BY 1': 3,
    'SELECT s, count(*) FROM (SELECT status / 100 AS s FROM $events) e GROUP BY s': 3,
    'WITH e AS (SELECT * FROM $events WHERE ok) SELECT host, max(id) FROM e GROUP BY 1': 9,
    'SELECT host, count(*) FROM (SELECT host FROM $events WHERE ok UNION ALL SELECT host FROM $events) u GROUP BY 1': 9,
    'SELECT region, count(*), avg(bytes) FROM $events JOIN $hosts USING (host) GROUP BY 1': 9,
    'SELECT h.host, count(*), count(e.id), sum(e.bytes) FROM $hosts h LEFT JOIN $events e ON e.host = h.host GROUP BY 1': 9,
    'SELECT region, count(*) FROM $events e FULL JOIN $hosts h ON e.host = h.host GROUP BY 1': 9,
    'SELECT count(*) FILTER (WHERE id > 1234), sum(CASE WHEN bytes < 500 THEN 1 END) FROM $events': 6,
    'SELECT avg(id), count(DISTINCT ok) FROM (SELECT * FROM $events UNION ALL SELECT * FROM $events) u': 2,
    'SELECT id / 500, count(*) FROM $events GROUP BY 1': 9,
    'SELECT floor(bytes / 100.0) * 100, count(*) FROM $events GROUP BY 1': 11,
  });
});

describe('the elements of arrays', () => {
  pushes({
    'SELECT tag, count(*), sum(bytes), max(at) FROM $events, unnest(tags) tag GROUP BY 1': 5,
    'SELECT upper(tag), ok, avg(id) FROM $events CROSS JOIN LATERAL unnest(tags) tag GROUP BY 1, 2': 10,
    "SELECT count(*) FROM $events JOIN unnest(tags) tag ON tag LIKE 'u%' WHERE 't1' = ANY (tags)": 4,
    'SELECT tag, region, count(*) FROM $events e JOIN $hosts h ON h.host = e.host, unnest(tags) tag GROUP BY 1, 2': 45,
    'SELECT tag, count(*) FROM $events LEFT JOIN unnest(tags) tag ON true GROUP BY 1': 5,
    'SELECT unnest(tags), count(*) FROM $events GROUP BY 1': 5,
    'SELECT DISTINCT unnest(tags) FROM $events': 5,
    'SELECT tag, min(id) FROM (SELECT id, unnest(tags) AS tag FROM $events WHERE ok) e GROUP BY 1': 5,
  });

  for (const sql of [
    "SELECT tag, count(*) FROM $events LEFT JOIN unnest(tags) tag ON tag = 'u1' GROUP BY 1",
    'SELECT tag, n, count(*) FROM $events, unnest(tags) WITH ORDINALITY u(tag, n) GROUP BY 1, 2',
    'SELECT a, b, count(*) FROM $events, unnest(tags) a, unnest(tags) b GROUP BY 1, 2',
    'SELECT tag, cardinality(tags), count(*) FROM $events, unnest(tags) tag GROUP BY 1, 2',
    'SELECT unnest(tags), generate_series(1, 3), count(*) FROM $events GROUP BY 1, 2',
    'SELECT unnest(tags), count(*) FROM $events GROUP BY tags',
    'SELECT DISTINCT ON (ok) ok, left(unnest(tags), 1) FROM $events ORDER BY ok',
    'SELECT (SELECT count(*) FROM unnest(tags)), count(*) FROM $events GROUP BY tags',
    'SELECT tag, n, count(*) FROM (SELECT unnest(tags) tag, generate_series(1, 3) n FROM $events) e GROUP BY 1, 2',
    'SELECT x::text, count(*) FROM (SELECT unnest(a) x FROM (SELECT \'{"(1,a,1,)"}\'::pg_namespace[] a FROM $hosts) h) e GROUP BY 1',
  ])
    test(`are not enough for ${sql}`, () => compare(sql));
});

describe('what the index cannot group exactly is scanned, and EXPLAIN says why', () => {
  for (const [sql, reason] of Object.entries({
    'SELECT folded, count(*) FROM $events GROUP BY 1': /cannot group by "folded"/,
    'SELECT message, count(*) FROM $events GROUP BY 1': /cannot group by "message"/,
    'SELECT tags, count(*) FROM $events GROUP BY 1': /cannot group by "tags"/,
    'SELECT visitor, count(*) FROM $events GROUP BY 1': /nearly as many groups as rows/,
    "SELECT string_agg(host, ',' ORDER BY id) FROM $events": /string_agg needs every row/,
  })) {
    test(sql, async () => {
      await compare(sql);
      const [source] = await eventSources(sql);
      assert.equal(source!['Actual Rows'], EVENTS);
      assert.match(source!.Notes!.join(), reason);
    });
  }
});

test('texts over ignore_above are read as rows beside the groups of the others', async () => {
  const sql = 'SELECT path, ok, count(*), avg(bytes), max(at), sum(price) FROM $events WHERE id > 50 GROUP BY 1, 2';
  await compare(sql);
  const read = (await eventSources(sql)).map((source) => [source['Node Type'], source['Actual Rows']]);
  assert.deepEqual(read, [
    ['Cluster Aggregation', hasScripts ? 10 : 80],
    ['Cluster Search', EVENTS / 100],
  ]);
});

describe('leading groups', () => {
  pushes({
    'SELECT visitor, count(*) FROM $events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3': 20,
    'SELECT visitor, count(*), max(at) FROM $events WHERE ok GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2 OFFSET 2': 20,
  });

  test('that tie with those left out are not guessed', () =>
    compare('SELECT visitor, count(*) FROM $events GROUP BY 1 ORDER BY 2 DESC, 1 DESC LIMIT 25'));
});

const HOURS = 194;

for (const [timezone, perHour] of Object.entries({ UTC: 1, 'Europe/Berlin': 1, 'Asia/Kathmandu': 4 })) {
  describe(`time buckets in ${timezone}`, () => {
    for (const [bucket, reference = bucket] of [
      ["date_trunc('hour', at)"],
      ["date_trunc('day', at)"],
      ["date_trunc('week', at)"],
      ["date_trunc('month', at AT TIME ZONE 'America/New_York')"],
      ['at::date'],
      ['extract(dow FROM at)'],
      ["to_char(at, 'YYYY-MM-DD')"],
      ["date_bin('6 hours', at, '2024-01-01 01:00Z')"],
      ['floor(extract(epoch FROM at) / 7200) * 7200'],
      ["time_bucket('3 hours', at)", "date_bin('3 hours', at, '2000-01-03 00:00Z')"],
      ["time_bucket('1 week', at)", "date_trunc('week', at, 'UTC')"],
      ["time_bucket('1 month', at)", "date_trunc('month', at, 'UTC')"],
    ]) {
      test(bucket, () =>
        withSettings({ timezone }, async () => {
          const by = (key?: string) => `SELECT ${key} AS bucket, count(*), sum(bytes) FROM $events GROUP BY 1`;
          await compare(by(bucket), [], by(reference));
          await requireGroups(by(bucket), HOURS * perHour);
        }),
      );
    }
  });
}

test('a bucket whose cast rounds has the edges that PostgreSQL gives it', () =>
  compare('SELECT extract(epoch FROM at)::bigint / 3600, count(*) FROM $events GROUP BY 1'));

describe('elastigres.approximate', () => {
  for (const [sql, estimator] of Object.entries({
    'SELECT count(DISTINCT visitor) FROM $events': 'cardinality',
    'SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY id) FROM $events': 'percentiles',
  })) {
    test(`lets the cluster estimate ${sql}`, async () => {
      const isEstimated = async () => JSON.stringify((await eventSources(sql))[0]!.Request).includes(estimator);
      await compare(sql);
      assert.ok(!(await isEstimated()));
      const exact = Number(await db.value(named(sql)));
      await withSettings({ 'elastigres.approximate': 'on' }, async () => {
        assert.ok(await isEstimated());
        assert.ok(Math.abs(Number(await db.value(named(sql))) / exact - 1) < 0.05);
      });
    });
  }

  test('never adds estimates up', () =>
    withSettings({ 'elastigres.approximate': 'on' }, async () => {
      await compare('SELECT status >= 400, count(DISTINCT host) FROM $events GROUP BY 1');
      await compare('SELECT ok, count(DISTINCT host) FROM $events GROUP BY ROLLUP (ok)');
    }));
});
