import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { countClauses, type Query } from '#src/elastic/dsl.js';
import { range, sourcesOf } from './support.js';
import { loadTwin } from './twin.js';

const { db, postgres, named, plan, compare } = await loadTwin('joins');

async function eventsRead(sql: string) {
  const sources = sourcesOf(await plan(sql)).filter((source) => source['Relation Name'] === named('$events'));
  return sources.reduce((sum, source) => sum + source['Actual Rows']!, 0);
}

function readsAtMost(queries: Record<string, number>) {
  for (const [sql, most] of Object.entries(queries)) {
    test(sql, async () => {
      await compare(sql);
      const read = await eventsRead(sql);
      assert.ok(read <= most, `${read} rows`);
    });
  }
}

function answersRight(queries: string[]) {
  for (const sql of queries) test(sql, () => compare(sql));
}

const latest = 'ORDER BY e.at DESC LIMIT 5';

describe('a limit goes below joins that keep every row', () => {
  readsAtMost({
    [`SELECT e.*, region FROM $events e LEFT JOIN $hosts USING (host) ${latest}`]: 5,
    [`SELECT e.id, region FROM $hosts h RIGHT JOIN $events e ON h.host = e.host AND region = 'eu' ${latest}`]: 5,
    [`SELECT e.id, region FROM $events e JOIN $hosts USING (host) WHERE NOT ok ${latest} OFFSET 7`]: 12,
    [`SELECT e.id, region FROM $hosts h, $events e WHERE h.host = e.host AND region = 'us' ${latest}`]: 5,
    [`SELECT e.id FROM $events e WHERE host IN (SELECT host FROM $hosts) ${latest}`]: 5,
    [`SELECT e.id FROM $events e LEFT JOIN $hosts h ON h.host < e.host ${latest}`]: 5,
    [`SELECT e.id, next.id FROM $events e LEFT JOIN $events next ON next.id = e.bytes ${latest}`]: 10,
    'SELECT count(*) FROM (SELECT region FROM $events JOIN $hosts USING (host) LIMIT 30) some_rows': 30,
    'SELECT e.id FROM $events e LEFT JOIN $hosts h USING (host) ORDER BY e.id LIMIT 2100': 4000,
  });
});

describe('a limit stays above joins that may drop a row', () => {
  answersRight([
    `SELECT e.id FROM $events e JOIN $hosts h ON h.host = e.host AND length(region) + 1 = e.id % 50 ${latest}`,
    `SELECT e.id FROM $events e JOIN $hosts h ON h.host = e.host WHERE md5(h.host) < '8' ${latest}`,
    `SELECT e.id FROM $events e LEFT JOIN $hosts h USING (host) WHERE region IS NULL ${latest}`,
    `SELECT e.id FROM $events e JOIN $hosts h ON h.host IS NOT DISTINCT FROM e.host ORDER BY e.id LIMIT 30`,
    `SELECT e.id FROM $hosts h LEFT JOIN $events e USING (host) ${latest}`,
    `SELECT e.id, h.host FROM $events e FULL JOIN $hosts h USING (host) ${latest}`,
    `SELECT e.id FROM $events e JOIN $events o ON o.bytes = e.bytes AND o.status = e.status WHERE o.id < 40 ${latest}`,
    `SELECT e.id FROM $events e JOIN $events o ON o.bytes = e.bytes AND o.host = e.host WHERE o.id < 40 ${latest}`,
    `SELECT e.id FROM $events e WHERE (host, status) IN (SELECT host, status FROM $events WHERE id < 6) ${latest}`,
    `SELECT e.id FROM $events e JOIN $events o ON o.folded = e.folded WHERE o.id = 1 ${latest}`,
    `SELECT e.id FROM $events e WHERE host NOT IN (SELECT host FROM $hosts) ${latest}`,
    `SELECT e.id, count(*) OVER () FROM $events e LEFT JOIN $hosts USING (host) ${latest}`,
    'SELECT e.id, region FROM $events e JOIN $hosts USING (host) ORDER BY e.ok, region DESC, e.id LIMIT 5',
  ]);
});

describe('the length of a shape is no integer', () => {
  const length = (to: string) => `length(lseg(point(0, 0), point(${to}, 0)))`;
  answersRight([
    `SELECT id FROM $events WHERE id IN (SELECT ${length('id')} FROM $events WHERE id < 5)`,
    `SELECT sum(${length('took')}) FROM $events WHERE id < 9`,
  ]);
});

test('the keys of many joins stay within the 1,024 clauses that a cluster may allow', async () => {
  const lists = range(6).map((i) => `at IN (SELECT at FROM $events WHERE id BETWEEN ${i} AND ${i + 190})`);
  const sql = `SELECT id FROM $events e WHERE ${lists.join(' AND ')} ${latest}`;
  await compare(sql);
  for (const { Request } of sourcesOf(await plan(sql))) assert.ok(countClauses(Request!.query as Query) <= 1024);
});

describe('the total beside a page is counted', () => {
  readsAtMost({
    [`SELECT id, count(*) OVER () FROM $events e ${latest}`]: 5,
    [`SELECT *, ceil(count(*) OVER w / 5.0) FROM $events e WHERE ok WINDOW w AS () ${latest} OFFSET 10`]: 15,
  });
  answersRight([
    `SELECT id, count(*) OVER () FROM $events e WHERE id % 7 = 1 ${latest}`,
    `SELECT id, count(*) OVER (), count(bytes) OVER () FROM $events e ${latest}`,
    `SELECT id, count(*) FILTER (WHERE ok) OVER () FROM $events e ${latest}`,
    `SELECT id, count(*) OVER (PARTITION BY ok) FROM $events e ${latest}`,
    `SELECT id, count(*) OVER (ROWS CURRENT ROW) FROM $events e ${latest}`,
    'SELECT DISTINCT status, count(*) OVER () FROM $events ORDER BY 1 LIMIT 2',
    'SELECT status, count(*) OVER () FROM $events GROUP BY 1 ORDER BY 1 LIMIT 2',
    'SELECT DISTINCT ON (count(*) OVER (), ok) id FROM $events ORDER BY count(*) OVER (), ok, id LIMIT 2',
    `SELECT ARRAY(SELECT 100.0 / count(*) OVER () FROM $events e WHERE id < 0 ${latest})`,
    `SELECT CASE WHEN id < 0 THEN 1 / (count(*) OVER () - 4000) END FROM $events e ${latest}`,
  ]);
});

describe('a subquery for the first rows of each outer row', () => {
  answersRight([
    `SELECT h.host, l.* FROM $hosts h LEFT JOIN LATERAL (SELECT id FROM $events e WHERE e.host = h.host ${latest}) l ON true`,
    'SELECT (SELECT id FROM $events e WHERE e.host > h.host ORDER BY price DESC, id OFFSET 2 LIMIT 1) FROM $hosts h',
    'SELECT n, (SELECT id FROM $events WHERE id < n * 100 ORDER BY id DESC LIMIT 1) FROM generate_series(0, 9) n',
  ]);
  readsAtMost({
    'SELECT (SELECT id FROM $events e WHERE e.host = h.host ORDER BY id DESC, message LIMIT 1) FROM $hosts h': 9,
  });
});

describe('a correlated aggregate becomes a join', () => {
  const ofHost = 'FROM $events x WHERE x.host = e.host';
  readsAtMost({
    [`SELECT * FROM $events e WHERE at = (SELECT max(at) ${ofHost})`]: 20,
    [`SELECT id FROM $events e WHERE id = (SELECT min(id) ${ofHost} AND e.ok = x.ok AND x.status <> 200)`]: 40,
    'SELECT * FROM $events WHERE (host, at) IN (SELECT host, max(at) FROM $events GROUP BY 1)': 20,
    'SELECT id FROM $events JOIN (SELECT bytes, max(at) AS at FROM $events WHERE bytes < 250 GROUP BY 1) m USING (at)': 700,
  });
  answersRight([
    `SELECT count(*) FROM $events e WHERE took > (SELECT 1.5 * avg(took) ${ofHost})`,
    `SELECT id FROM $events e WHERE (SELECT count(*) ${ofHost}) = 0`,
    `SELECT id, (SELECT coalesce(sum(bytes), -1) + count(DISTINCT status) ${ofHost}) FROM $events e WHERE id < 30`,
    `SELECT host, (SELECT count(*) FILTER (WHERE ok) ${ofHost}), (SELECT min(id) ${ofHost}) FROM $hosts e`,
    `SELECT DISTINCT (SELECT count(*) ${ofHost}) FROM $hosts e ORDER BY 1`,
    `SELECT host, (SELECT count(*) ${ofHost}) FROM $hosts e GROUP BY host`,
    `SELECT host, (SELECT count(*) + length(e.region) ${ofHost}) FROM $hosts e`,
    `SELECT host, (SELECT count(*) ${ofHost} HAVING count(*) > 0) FROM $hosts e`,
    `SELECT host, (SELECT count(*) ${ofHost} AND e.region = 'eu') FROM $hosts e`,
    `SELECT e.host, t, (SELECT max(id) ${ofHost}) FROM $hosts e, string_to_table(e.host, '-') t ORDER BY 1, 2`,
    'SELECT n, (SELECT sum(100 / id) FROM $events WHERE status = n) FROM (VALUES (404), (7)) v(n) ORDER BY n',
    'SELECT n, (SELECT count(*) FROM $events WHERE status = n) FROM (VALUES (404.0), (404.5), (NULL)) v(n) ORDER BY n',
    `SELECT host FROM $hosts e WHERE (2, 3994) = (SELECT min(id), max(id) ${ofHost})`,
    `SELECT host FROM $hosts e WHERE ROW(2) = (SELECT min(id) ${ofHost})`,
    `SELECT (SELECT ROW(min(id)) ${ofHost}) = ROW(NULL::int) FROM $hosts e`,
  ]);

  test('in a subquery that is merged late', () =>
    compare(`SELECT * FROM (SELECT q.host FROM $hosts a LEFT JOIN (
        SELECT host, length(host) AS size FROM $hosts e WHERE (SELECT count(*) ${ofHost}) > 0
      ) q ON q.size = 5 AND q.host = a.host) s,
      (SELECT region FROM $hosts e WHERE (SELECT max(id) ${ofHost}) > 3 LIMIT 9) t WHERE s.host IS NOT NULL`));

  describe('a group that no row asks for raises no error', () => {
    answersRight([
      `SELECT host FROM $hosts e WHERE (SELECT 100 / (min(id) - 1) ${ofHost}) > 1`,
      `SELECT host FROM $hosts e WHERE length(host) = 20 / (SELECT min(id) - 1 ${ofHost})`,
      `SELECT * FROM (SELECT (SELECT min(id) ${ofHost}) AS first FROM $hosts e) s WHERE 100 / (first - 1) > 1`,
    ]);
  });

  for (const source of [
    '(SELECT id FROM $events ORDER BY at DESC LIMIT 6) e',
    'generate_series(1, 9) e(id)',
    '(VALUES (5), (3), (9), (-1), (4)) e(id)',
  ]) {
    test(`the rows of ${source} keep their order`, async () => {
      const sql = named(`SELECT id, (SELECT count(*) FROM $events x WHERE x.id = e.id) FROM ${source}`);
      assert.deepEqual(await db.rows(sql), await postgres.rows(sql));
    });
  }
});

describe('the other side of a join bounds a scan', () => {
  const hours = "generate_series('2024-10-27 00:00Z'::timestamptz, '2024-10-27 03:00Z', '1 hour') g";
  readsAtMost({
    [`SELECT g, count(id) FROM ${hours} LEFT JOIN $events ON at >= g AND at < g + interval '1 hour' GROUP BY 1`]: 90,
    "SELECT id FROM (VALUES ('2024-10-25'::date)) d(day), $events WHERE day <= at AND day + 1 > at": 510,
    'SELECT * FROM $events JOIN (VALUES (5), (77), (NULL)) v(id) USING (id)': 2,
    "SELECT id FROM unnest(ARRAY['once-400', 'none']) v JOIN $events ON visitor = v": 1,
    'SELECT a.id, b.id FROM $events a JOIN $events b ON b.id BETWEEN a.id - 3 AND a.id WHERE a.id IN (50, 52)': 8,
  });
  answersRight([
    `SELECT count(g), count(id) FROM ${hours} RIGHT JOIN $events ON at >= g`,
    `SELECT count(*) FROM $hosts h LEFT JOIN (VALUES (3990)) v(n) ON region = 'eu' JOIN $events ON id > coalesce(n, 5)`,
    'SELECT count(*) FROM $hosts h, LATERAL (VALUES (length(h.host))) v(n), $events WHERE id < n',
    'SELECT n, id FROM generate_series(0, 2) n JOIN $events ON id < 6 / nullif(n, 0)',
    'SELECT count(*) FROM generate_series(1, 0) n JOIN $events ON id < n',
  ]);
});

describe('a scaled or filled column is summed by the cluster', () => {
  readsAtMost({
    'SELECT ok, sum(bytes * 8), avg(2 * id), avg(took / 4), avg(took * 2 / 8) FROM $events GROUP BY 1': 2,
    'SELECT ok, sum(coalesce(bytes, 7)), avg(coalesce(bytes, -1)), count(coalesce(bytes, 0)) FROM $events GROUP BY 1': 2,
    'SELECT h.host, sum(coalesce(took, 0.5)), avg(coalesce(id, 3)) FROM $hosts h LEFT JOIN $events USING (host) GROUP BY 1': 9,
    'SELECT ok, count(tags) FROM $events GROUP BY 1': 2,
  });
  answersRight(['SELECT sum(coalesce(id, 1.50)), avg(bytes * NULL::int), sum(coalesce(bytes, NULL, 1)) FROM $events']);
  describe('zero keeps its sign', () => {
    answersRight([
      'SELECT sum(took * -1), avg(took * -1), avg(took / -2), avg(-took) FROM $events WHERE took = 0',
      'SELECT sum(coalesce(bytes::float8, -37) * -1) FROM $events WHERE id IN (1, 11)',
    ]);
  });
  test('a product that is out of range is an error', async () => {
    for (const connection of [db, postgres])
      await assert.rejects(connection.run(named('SELECT sum(id * 1000000) FROM $events')), { code: '22003' });
  });
});
