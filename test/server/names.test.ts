// PostgreSQL prints a bound query for us to read, and we print it again. Each name must keep its meaning on that way.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { loadTwin } from './twin.js';

const { db, postgres, compare, named } = await loadTwin('names');

function compareAll(queries: string[]) {
  for (const sql of queries) test(sql.replace(/\s+/g, ' '), () => compare(sql));
}

describe('names that need quotes', () => {
  for (const name of ['"Top Hosts"', '"order"', '"a""b"']) {
    compareAll([
      `WITH ${name}(${name}) AS MATERIALIZED (SELECT host FROM $hosts) SELECT * FROM ${name} a JOIN ${name} USING (${name})`,
      `SELECT count(*) OVER ${name}, rank() OVER (${name} ORDER BY host) FROM $hosts WINDOW ${name} AS (PARTITION BY region)`,
      `SELECT ${name}.host FROM ($hosts a JOIN $hosts b USING (host)) ${name}`,
      `SELECT ${name}.host FROM $hosts a FULL JOIN $hosts b USING (host) AS ${name}`,
      `SELECT sku FROM $events, jsonb_to_recordset(parts) ${name}(sku text) WHERE id < 3`,
    ]);
  }
  compareAll([`SELECT regexp_instr(string => host, pattern => 'b', start => 1, "N" => 1) FROM $hosts`]);
});

const MERGED = '$hosts a FULL JOIN (SELECT host FROM $events WHERE id < 4) b USING (host)';

describe('the merged column of a full join', () => {
  compareAll([
    `SELECT host, (SELECT count(*) FROM (SELECT host AS h FROM $events) s WHERE h = host) FROM ${MERGED}`,
    `SELECT host, (SELECT count(*) FROM $events e WHERE e.host = u.host) FROM ${MERGED} AS u`,
    `SELECT host, n FROM ${MERGED}, LATERAL (SELECT count(*) n FROM (SELECT host AS h FROM $events) s WHERE h = host) l`,
    `SELECT host, c.region FROM ${MERGED} LEFT JOIN (SELECT host AS h, region FROM $hosts) c ON h > host
       FULL JOIN (VALUES ('web-0'::varchar)) d(host) USING (host)`,
    `SELECT host, (SELECT min(host) FROM $hosts c FULL JOIN $events d USING (host)) FROM ${MERGED}`,
  ]);
});

for (const sql of [
  `SELECT u.host FROM ${MERGED} AS u FULL JOIN $events USING (host)`,
  `SELECT to_json(u) FROM ${MERGED} AS u`,
  "SELECT j.* FROM $hosts, JSON_TABLE('[1, 2]', '$' COLUMNS (a integer PATH '$[0]', b integer PATH '$[1]')) j(b, a)",
]) {
  test(`${sql} is refused, as its names are lost`, async () =>
    assert.equal((await db.failure(named(sql))).code, '0A000'));
}

describe('columns that PostgreSQL renames', () =>
  compareAll([
    `SELECT to_json(s) FROM (SELECT * FROM $hosts) s, ${MERGED}`,
    `SELECT to_json(s) FROM (SELECT host, region AS region_1 FROM $hosts) s, ${MERGED}`,
    `SELECT to_json(v) FROM (VALUES (1, 2)) v(host), ${MERGED}`,
    `SELECT r.host, to_json(r) FROM jsonb_to_record('{"host": 1}') r(host integer), ${MERGED}`,
    'SELECT name FROM $events, ROWS FROM (jsonb_to_recordset(parts) AS (sku text)) r(name) WHERE id < 3',
    'SELECT to_json(s) FROM (SELECT host, region, 1 FROM $hosts) s(a, a)',
  ]));

describe('equal outputs that are keys', () => {
  compareAll([
    'SELECT status AS a, status AS b, count(*) FROM $events GROUP BY a, ROLLUP (b)',
    "SELECT 'x', 'x', 'x', count(*) FROM $hosts GROUP BY CUBE (1, 2, 3)",
    'SELECT array_agg(y) = array_agg(y ORDER BY y) FROM (SELECT random() x, random() y FROM $events ORDER BY y) s',
  ]);
});

test("a view's whole row", async () => {
  const view = named('CREATE TEMP VIEW totals AS SELECT host, count(*) AS n FROM $events WHERE id < 4 GROUP BY host');
  await Promise.all([db.run(view), postgres.run(view)]);
  await compare('SELECT t::text, to_json(t) FROM $hosts LEFT JOIN totals t USING (host)');
  await compare('SELECT to_json(t), t.a, pg_typeof(t) FROM totals t(a)');
  await compare('SELECT * FROM unnest((SELECT array_agg(totals) FROM totals))');
  const rows = 'SELECT t FROM $hosts LEFT JOIN totals t USING (host) ORDER BY host';
  assert.deepEqual(await db.rows(named(rows)), await postgres.rows(named(rows)));
});

test('a temporary view keeps what its names meant', async () => {
  const view = named(`CREATE TEMP VIEW kept AS
    SELECT (SELECT count(*) FROM $events e WHERE e.host = u.host), to_json(s)
    FROM ${MERGED} AS u, (SELECT region, region FROM $hosts) s`);
  await Promise.all([db.run(view), postgres.run(view)]);
  await compare('SELECT * FROM kept');
});

test("'now()' in quotes is the time of each run", async () => {
  const sql = named("SELECT 'now()'::timestamptz = now() FROM $hosts LIMIT 1");
  const run = () => db.value(sql);
  assert.deepEqual([await run(), await db.value('SELECT true FROM pg_sleep(0.005)'), await run()], ['t', 't', 't']);
});
