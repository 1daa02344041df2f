// A query over an index is parsed, rewritten and printed again, so every corner of the grammar must survive that.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadTwin } from './twin.js';

const { db, postgres, named, compare } = await loadTwin('unusual');

const queries = [
  'WITH RECURSIVE r(id) AS (SELECT 1 UNION SELECT e.id FROM r JOIN $events e ON e.id = r.id * 3) SELECT * FROM r',
  `WITH RECURSIVE r AS (SELECT id FROM $events WHERE id = 1 UNION ALL SELECT (id + 1) % 3 FROM r)
     SEARCH DEPTH FIRST BY id SET o CYCLE id SET seen USING trail SELECT * FROM r`,
  'WITH e AS MATERIALIZED (SELECT id FROM $events WHERE id < 4) SELECT * FROM e a, e b WHERE a.id < b.id',
  'WITH $events AS (SELECT host FROM $events WHERE id < 4) SELECT * FROM $events',
  'SELECT h.host, l.id FROM $hosts h LEFT JOIN LATERAL (SELECT id FROM $events e WHERE e.host = h.host ORDER BY at DESC LIMIT 2) l ON true',
  'SELECT h.host, c.* FROM $hosts h, LATERAL (SELECT count(*), sum(bytes) FROM $events e WHERE e.host = h.host) c',
  'SELECT tag, n, count(*) FROM $events, unnest(tags) WITH ORDINALITY AS t(tag, n) GROUP BY 1, 2',
  'SELECT id, r.* FROM $events, ROWS FROM (unnest(tags), jsonb_to_recordset(parts) AS (sku text)) r WHERE id < 3',
  `SELECT id, j.* FROM $events, JSON_TABLE(parts, '$[*]' COLUMNS (n FOR ORDINALITY, sku text PATH '$.sku',
     qty integer PATH '$.qty' DEFAULT -1 ON EMPTY, has boolean EXISTS PATH '$.qty')) j WHERE id < 4`,
  `SELECT JSON_VALUE(parts, '$[0].qty' RETURNING integer), JSON_QUERY(parts, '$[*].sku' WITH WRAPPER),
     JSON_EXISTS(parts, '$[*] ? (@.qty > $n)' PASSING id AS n), JSON_OBJECT('h': host ABSENT ON NULL), host IS JSON
   FROM $events WHERE id < 15`,
  'SELECT JSON_ARRAYAGG(host ORDER BY host DESC), JSON_OBJECTAGG(host: region RETURNING jsonb) FROM $hosts',
  `SELECT id, sum(bytes) OVER (w ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW),
     count(*) FILTER (WHERE ok) OVER (ORDER BY at RANGE BETWEEN '10 min' PRECEDING AND CURRENT ROW),
     max(id) OVER (ORDER BY status GROUPS BETWEEN CURRENT ROW AND 1 FOLLOWING EXCLUDE TIES)
   FROM $events WHERE id < 40 WINDOW w AS (PARTITION BY ok ORDER BY id)`,
  'SELECT * FROM (SELECT id, row_number() OVER (ORDER BY id DESC) AS n FROM $events) s WHERE id < 3',
  'SELECT DISTINCT ON (host) host, id FROM $events ORDER BY host, at DESC',
  'SELECT DISTINCT ON (status) status, ok FROM $events ORDER BY status, ok LIMIT 2',
  'SELECT status FROM $events WHERE id < 30 ORDER BY status DESC FETCH FIRST 2 ROWS WITH TIES',
  'SELECT count(*) FROM $events GROUP BY status ORDER BY 1 OFFSET 0 FETCH FIRST ROW WITH TIES',
  'SELECT ok, status, count(*) FROM $events GROUP BY DISTINCT ROLLUP (ok, status), ROLLUP (ok)',
  'SELECT ok, count(*) FROM $events WHERE id < 0 GROUP BY GROUPING SETS ((), (ok), ())',
  'SELECT 1 FROM $events HAVING true',
  'SELECT * FROM $events NATURAL JOIN $hosts WHERE id < 9',
  'SELECT host, count(*) FROM $events NATURAL FULL JOIN $hosts GROUP BY host',
  'SELECT j.region, count(*) FROM ($events JOIN $hosts USING (host)) AS j GROUP BY 1',
  'SELECT j.* FROM ($hosts a JOIN $hosts b ON a.host < b.host) AS j(w, x, y) WHERE x <> region',
  'SELECT u.host, id FROM $events JOIN $hosts USING (host) AS u WHERE id < 9',
  "SELECT region, host FROM $hosts AS h(region, host) WHERE host = 'eu'",
  'SELECT b, count(*) FROM $events e(a, b) WHERE b < 3 GROUP BY b',
  'SELECT x, y FROM (SELECT id, id FROM $events) s(y, x) WHERE x < 3',
  'SELECT * FROM (SELECT id, id, 1, 1 FROM $events WHERE id < 3) s',
  'SELECT (SELECT max(e.id)) FROM $events e',
  'SELECT host, (SELECT count(e.id) + count(*) FROM $hosts h WHERE h.host = e.host) FROM $events e GROUP BY host',
  'SELECT status FROM $events e GROUP BY 1 HAVING EXISTS (SELECT FROM $hosts WHERE length(region) * 400 = count(e.id))',
  'SELECT ARRAY(SELECT id FROM $events WHERE id < 5 ORDER BY id DESC), (SELECT count(*) FROM $hosts)',
  'SELECT id FROM $events WHERE (status, id) > (500, 3980) AND id >= ALL (SELECT length(host) FROM $hosts)',
  'SELECT host FROM $events EXCEPT ALL SELECT host FROM $hosts INTERSECT SELECT host FROM $events WHERE id < 5',
  '(SELECT id FROM $events ORDER BY id LIMIT 2) UNION ALL (SELECT id FROM $events ORDER BY id DESC LIMIT 2) ORDER BY 1 USING >',
  'VALUES ((SELECT max(id) FROM $events)), (0)',
  'TABLE $hosts',
  'SELECT count(*) FROM ONLY $events',
  'SELECT mode() WITHIN GROUP (ORDER BY status), rank(404) WITHIN GROUP (ORDER BY status), var_pop(status) FROM $events',
  `SELECT (tags)[2], tags[1:1], - -id, (-id)::text, 2 ^ -id, (ok IS TRUE) = ok, host COLLATE "POSIX", (NOT ok)::int,
     overlay(host PLACING 'x' FROM 2), trim(LEADING 'w' FROM host), host SIMILAR TO 'w%', E'a\\\\b''c',
     interval '1' day, took::numeric(4, 1), host::char(2), nullif(id, 2), greatest(id, 2) FROM $events WHERE id < 4`,
  'SELECT at AT LOCAL FROM $events WHERE id < 4',
  "SELECT id::bit(2) & B'10' FROM $events WHERE id < 4",
  'SELECT id::bit(4)::varbit, NULL::varbit(2)[] FROM $events WHERE id < 4',
  'SELECT n FROM $hosts, CAST(host AS name) n',
  'SELECT d = d FROM (SELECT xmlparse(CONTENT host PRESERVE WHITESPACE) IS DOCUMENT AS d FROM $hosts) s',
  'SELECT xmlelement(NAME h, xmlattributes(region), host) FROM $hosts',
  'SELECT host AS "select", region AS "a ""b""" FROM $hosts AS "order" ORDER BY "a ""b""" DESC, 1',
  "/* a; /* nested; */ $1 */ SELECT ';', $$;$1$$, host -- b;\n FROM $hosts; -- c;",
  'SELECT host FROM $hosts -- no end of line',
  ';; SELECT host FROM $hosts;;',
];

for (const sql of queries) test(sql.replace(/\s+/g, ' '), () => compare(sql));

test('comments and strings beside a parameter stay as they are', () =>
  compare("SELECT 'é $1;', $1::text /* $2; */ FROM $hosts WHERE host > $1; -- $3", ['web-6']));

test('TABLESAMPLE is refused', async () => {
  assert.equal((await db.failure(named('SELECT id FROM $events TABLESAMPLE BERNOULLI (10)'))).code, '0A000');
});

test('each statement of one message gets its own answer', async () => {
  const sql = named("SELECT count(*) FROM $hosts; SELECT 'é;'; SELECT max(id) FROM $events");
  const answers = await Promise.all([db, postgres].map(({ run }) => run(sql)));
  const [actual, expected] = answers.map((results) => [results].flat().map(({ rows }) => rows));
  assert.deepEqual(actual, expected);
});

for (const sql of [
  'SELECT host, id FROM $events GROUP BY host',
  'SELECT host FROM $events, $hosts',
  "SELECT id FROM $events WHERE at > 'soon'",
  'SELECT id FROM $events LIMIT -1',
  'SELECT (SELECT id FROM $events)',
  'SELECT sum(id) / 0 FROM $events',
  'SELECT max(status * 100::smallint) FROM $events',
  "SELECT id FROM $events WHERE host ~ '('",
]) {
  test(`${sql} fails as in PostgreSQL`, async () => {
    const errors = await Promise.all([db, postgres].map(({ failure }) => failure(named(sql))));
    const [actual, expected] = errors.map(({ code, message, position }) => ({ code, message, position }));
    assert.deepEqual(actual, expected);
  });
}
