// Queries on which a rewrite that looks harmless would change the answer.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { createIndex } from '../support/services.js';
import { fields, range } from './support.js';
import { loadTwin } from './twin.js';

const { db, compare, named, plan } = await loadTwin('rewrites');

const REGION = '(SELECT region FROM $hosts h WHERE h.host = e.host)';
const HOSTS = '(SELECT host FROM $events UNION ALL SELECT host FROM $hosts) u';

for (const sql of [
  `SELECT count(*) FROM $events WHERE host < 'WEB-3' COLLATE "unicode"`,
  `SELECT count(*) FILTER (WHERE visitor < 'P' COLLATE "unicode") FROM $events`,
  'SELECT count(*) FROM (SELECT (host, ok) r FROM $events) e WHERE r = r',
  'SELECT count(*) FROM (SELECT DISTINCT (host, ok) r FROM $events) e WHERE r = (NULL::varchar, true)',
  "SELECT sum(took * 'Infinity'::float8), sum(bytes * 1.5) FROM $events",
  'SELECT host IN (SELECT host FROM $hosts), count(*) FROM $events GROUP BY 1',
  'SELECT (SELECT max(region) FROM $hosts h WHERE h.host = e.host) || 1, count(*) FROM $events e GROUP BY (SELECT max(region) FROM $hosts h WHERE h.host = e.host)',
  'SELECT DISTINCT host, (SELECT count(*) FROM $hosts h WHERE h.host = e.host) n FROM $events e ORDER BY n, host',
  'SELECT array_agg(DISTINCT (SELECT min(host) FROM $hosts) ORDER BY (SELECT min(host) FROM $hosts)) FROM $events',
  'SELECT avg((SELECT count(*) FROM $hosts h WHERE h.host = e.host)) FROM $events e',
  'SELECT count(*) FROM $events JOIN (VALUES (1), (2) LIMIT 2) v(x) ON x = id',
  'SELECT count(DISTINCT 10 / n) FILTER (WHERE n <> 0) FROM (SELECT id % 5 n FROM $events UNION ALL SELECT id FROM $events) u',
  'SELECT count(*) FROM $events WHERE id IN (SELECT 1 / (id - 1) FROM $events WHERE id < 3) AND false',
  'SELECT (information_schema._pg_expandarray(CASE WHEN id > 5 THEN tags END)).n > 0 FROM $events LIMIT 3',
  'SELECT 200 IN (SELECT status FROM $events), cardinality(ARRAY(SELECT status FROM $events))',
  `SELECT * FROM (SELECT ${REGION}, id, row_number() OVER (PARTITION BY ${REGION} ORDER BY id) n FROM $events e) s WHERE n = 1`,
  'SELECT column2 FROM (VALUES (1, 2) UNION ALL SELECT id, id FROM $events) u WHERE column1 = 1',
  'SELECT count(*) FROM (VALUES (1, 2) UNION ALL SELECT id, id FROM $events) u',
  `SELECT string_agg(DISTINCT host, ',') || ',', count(DISTINCT 1) + 1 FROM ${HOSTS}`,
  `SELECT upper(host), count(DISTINCT upper(host)) FROM ${HOSTS} GROUP BY host`,
  `SELECT 2, count(*) + 2 FROM ${HOSTS} GROUP BY ROLLUP (1)`,
  `WITH RECURSIVE r(n) AS (SELECT min(id) FROM $events
     UNION ALL SELECT max(n) + 1 FROM (SELECT n FROM r) s HAVING max(n) < 4) SELECT * FROM r`,
  `WITH RECURSIVE r(n) AS (SELECT 1
     UNION ALL (WITH p AS (SELECT * FROM r) SELECT id FROM $events WHERE id - 1 IN (SELECT n FROM p) AND id < 5)) SELECT * FROM r`,
  'SELECT row_to_json(s), s.* FROM (SELECT *, 1, 1 FROM $hosts a JOIN $hosts b ON a.host < b.host) s',
  'SELECT -id AS id, id AS n FROM (SELECT id FROM $events) a FULL JOIN (VALUES (0)) b(id) USING (id) ORDER BY n LIMIT 2',
  'SELECT DISTINCT -id AS id, id AS n FROM $events FULL JOIN (VALUES (0)) b(id) USING (id) ORDER BY n LIMIT 2',
  "SELECT xmlexists('//h' PASSING xmlelement(NAME h, host)) FROM $hosts",
  'SELECT row_to_json(s) FROM (SELECT host, host FROM $hosts) s(host, host_1)',
  'WITH c AS (SELECT host, region AS host FROM $hosts) SELECT to_jsonb(c) FROM c',
  'SELECT to_json(s) FROM $events e LEFT JOIN LATERAL (SELECT e.host, h.host FROM $hosts h WHERE h.host = e.host) s ON true WHERE id < 4',
  'SELECT count(*) FROM $events WHERE CASE WHEN ok THEN (host, id) ELSE (host, 1) END > (NULL::varchar, 1) IS NULL',
  'SELECT count(*) FROM $events WHERE CASE WHEN id > 0 THEN ok ELSE id = (SELECT id FROM $events) END',
  'SELECT (SELECT max(s.one * length(h.region)) FROM (SELECT 1 AS one FROM $events) s) FROM $hosts h',
  'SELECT n FROM (SELECT id % 5 AS n FROM $events GROUP BY 1 HAVING abs(id % 5) > 0) s WHERE 10 / n > 2',
  `SELECT count(*) FROM (SELECT coalesce(folded, host COLLATE "unicode") AS f FROM $events
     UNION ALL SELECT folded FROM $events) u WHERE f < 'E'`,
  `SELECT min(f) FROM (SELECT (host COLLATE "unicode")::varchar AS f FROM $hosts UNION ALL SELECT folded FROM $events) u`,
  `SELECT sum(count(*)) OVER (ORDER BY host ROWS 2::bigint PRECEDING) FROM ${HOSTS} GROUP BY host, 2::bigint`,
  "SELECT t, count(*) FROM $events e LEFT JOIN ($hosts LEFT JOIN unnest(e.tags) t ON true) ON t = 't1' GROUP BY t",
  "SELECT CASE WHEN status < 0 THEN (at AT TIME ZONE 'nowhere')::date END, count(*) FROM $events GROUP BY 1",
  'SELECT big AND count(*) > 9, a::bigint[] FROM (SELECT id > 5 AND ok AS big, ARRAY[status] a FROM $events) s GROUP BY big, a',
  'SELECT max(DISTINCT bytes ORDER BY bytes) FROM $events',
]) {
  test(sql.replace(/\s+/g, ' '), () => compare(sql));
}

test('a whole row whose names cannot be known is refused', async () => {
  const sql = named('SELECT to_json(j) FROM ($hosts a JOIN $hosts b ON a.host = b.host) j');
  assert.equal((await db.failure(sql)).code, '0A000');
});

test('subqueries that each use the one before twice do not double the query', async () => {
  for (const distinct of ['', 'DISTINCT']) {
    const steps = range(12).map((i) => `s${i} AS (SELECT ${distinct} (id + id) / 2 AS id FROM s${i - 1})`);
    const sql = `WITH s0 AS (SELECT length(host) AS id FROM $hosts), ${steps.join()} SELECT id FROM s12 WHERE id > 1`;
    await compare(sql);
    assert.ok((await plan(sql)).SQL!.length < 40_000);
  }
});

describe('a name that means something else in another index of a pattern', () => {
  const text = { type: 'text', fields: { keyword: { type: 'keyword' } } };
  for (const [name, [column, mine, theirs, document]] of Object.entries({
    object: ['v', { v: 'keyword' }, { v: fields({ z: 'keyword' }) }, { v: { z: 'b' } }],
    field: ['v', { v: text }, { v: fields({ keyword: 'keyword' }) }, { v: { keyword: 'b' } }],
    multi: ['v.keyword', { v: fields({ keyword: 'keyword' }) }, { v: text }, { v: 'b' }],
    flat: ['v.z', { v: fields({ z: 'keyword' }) }, { v: 'flat_object' }, { v: { z: 'b' } }],
  } as const)) {
    test(name, async () => {
      await createIndex(`rewrites_${name}_1`, { mappings: fields(mine) }, [{ [column]: 'a' }]);
      await createIndex(`rewrites_${name}_2`, { mappings: fields(theirs) }, [document]);
      const table = `"rewrites_${name}_*"`;
      assert.deepEqual(await db.rows(`SELECT "${column}" FROM ${table} GROUP BY 1 ORDER BY 1`), [['a'], [null]]);
      assert.equal(await db.value(`SELECT count(*) FROM ${table} WHERE "${column}" <> 'a'`), '0');
    });
  }
});

test('a star in the name of a field that is kept out of the source', async () => {
  const mappings = { _source: { enabled: false }, ...fields({ 'a*': 'integer', ab: 'integer' }) };
  await createIndex('rewrites_star', { mappings }, [{ ab: 2 }]);
  assert.deepEqual(await db.rows('SELECT * FROM rewrites_star'), [['2']]);
});

test('addresses are ordered with IPv4 first, in an array too', async () => {
  const lists = [['1.1.1.1', '11.0.0.0'], ['1.1.1.1', '::1'], ['1.1.1.1'], ['2001:db8::1']];
  const documents = lists.map((ips) => ({ ips }));
  await createIndex('rewrites_ips', { mappings: fields({ ips: 'ip' }) }, documents);
  const where = (test: string) =>
    db.lines(`SELECT _id FROM rewrites_ips WHERE '10.0.0.0' ${test} ANY (ips) ORDER BY 1`);
  assert.deepEqual(await where('<'), ['1', '2', '4']);
  assert.deepEqual(await where('>'), ['1', '2', '3']);
});

test('an alias of a multi-field', async () => {
  const mappings = fields({
    t: { type: 'text', fields: { k: { type: 'keyword' } } },
    a: { type: 'alias', path: 't.k' },
  });
  await createIndex('rewrites_alias', { mappings }, [{ t: 'One two' }]);
  assert.deepEqual(await db.rows("SELECT a FROM rewrites_alias WHERE a = 'One two'"), [['One two']]);
});
