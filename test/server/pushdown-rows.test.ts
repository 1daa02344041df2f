import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { lacks } from '../support/features.js';
import { createIndex } from '../support/services.js';
import { fields, range, sourcesOf } from './support.js';
import { EVENTS, loadTwin } from './twin.js';

const { db, postgres, named, plan, compare, withSettings } = await loadTwin('push_rows');

const filters = {
  exact: [
    "host = 'web-1'",
    "host <> 'web-1'",
    "NOT (host = 'web-1' OR bytes > 500)",
    "host IS DISTINCT FROM 'web-1'",
    "host IN ('web-1', 'web-2', NULL)",
    "host >= 'web-6'",
    "host LIKE '%b-_' AND ok",
    'host IS NULL',
    'id BETWEEN 10 AND 20',
    'id < 10.5',
    'id = ANY (ARRAY[1, 2, 3])',
    `id IN (${range(3000).join()})`,
    'status >= 400 AND NOT ok',
    'took > 7.5',
    'price = 2.25',
    "at >= '2024-10-30' AND at < timestamptz '2024-10-30' + interval '1 hour'",
    "at < now() - interval '1 day'",
    "now() - at > interval '1 day'",
    "timestamptz '2024-11-27' - at <= interval '1 month -0.5 seconds'",
    "at - timestamptz '2024-10-29' < interval '-2 days 1 hour'",
    "at::date = '2024-10-27'",
    "date_trunc('hour', at) = '2024-10-27 01:00Z'",
    "'u1' = ANY (tags)",
    "tags && '{u1,u2}'",
    "tags @> '{t1,u2}'",
    "coalesce(host, 'web-1') IN ('web-1', 'web-2')",
    'NOT coalesce(bytes, 0) > 50',
    'nullif(bytes, 37) IS NULL',
    'CASE WHEN bytes > 900 THEN 1 WHEN ok THEN NULL ELSE 0 END = 1',
    "CASE host WHEN 'web-1' THEN 'one' ELSE 'other' END <> 'other'",
    '(bytes > 50) = false',
    'host = coalesce(NULL, host)',
    '(bytes, id) > (990, 2000)',
    "NOT (host, at) >= ('web-1', '2024-10-26')",
    "id::text IN ('7', '08')",
    "host LIKE ANY ('{%1,%2}')",
    "host ~ '^(web-1|db.*)$'",
    "host NOT SIMILAR TO 'web-(1|2)'",
    "strpos(visitor, 'lar-1') > 0",
    "date(at) IN ('2024-10-25', '2024-10-27')",
    "at::date <> '2024-10-27'",
    "to_char(at, 'YYYY-MM-DD HH24') = '2024-10-27 01'",
  ],
  inexact: [
    "folded = 'WEB'",
    "ip = '10.0.1.1'",
    "path = '/p/1'",
    "host ILIKE 'WEB-1%'",
    "lower(host) = 'web-1'",
    "message LIKE '%timed out'",
    "path = '/a/rather/long/path/1'",
    "path LIKE '%/1'",
    'parts @> \'[{"qty": 1}]\'',
    "parts -> 0 ->> 'sku' = 's1'",
    "visitor ~ '^regular-\\d{2}$'",
    "message ~* 'disk.*full|timed'",
    "message = 'Disk is full'",
    "upper(left(visitor, 3)) = 'REG'",
    "split_part(host, '-', 2) = '1'",
    "tags[2] = 'u1'",
    "host(ip) = '10.0.1.1'",
    "ip < '10.0.1.99'",
    "ip >= '10.0.3.7'",
    "ip << ANY ('{10.0.1.0/24,2001:db8::/32}')",
  ],
  unsupported: [
    "md5(host) < '8'",
    'id % 100 = 0',
    'bytes > id',
    "host = 'web-1' OR id % 100 = 0",
    "parts -> 0 ->> 'qty' = '1'",
    "to_char(at, 'DD-MM') > '25-10'",
    "host ~ '[]1[2]'",
  ],
};

for (const [kind, conditions] of Object.entries(filters)) {
  describe(`${kind} filters`, () => {
    for (const condition of conditions) {
      test(condition.slice(0, 80), async () => {
        const sql = `SELECT id FROM $events WHERE ${condition}`;
        await compare(sql);
        const root = await plan(sql);
        const [source] = sourcesOf(root);
        const isSent = !('match_all' in source!.Request!.query);
        const found = root['Node Type'] === 'Send to Client' ? 'exact' : isSent ? 'inexact' : 'unsupported';
        assert.equal(found, kind, JSON.stringify(root));
        assert.equal(source!.Notes!.length, kind === 'exact' ? 0 : 1);
        if (kind === 'inexact') assert.ok(source!['Actual Rows']! < EVENTS);
      });
    }
  });
}

describe('subqueries that run first', () => {
  for (const [condition, isPushed] of Object.entries({
    'id IN (VALUES (1), (2.5), (NULL))': true,
    "at > (SELECT max(at) FROM $events) - interval '1 hour'": true,
    'took > (SELECT avg(took) FROM $events)': true,
    "ok OR host = (SELECT host FROM $hosts WHERE region = 'none')": true,
    'id > (SELECT length(host) FROM $hosts h WHERE h.host = $events.host)': false,
    '(host, id) = (SELECT host, id FROM $events WHERE id = 1)': false,
    "(host, id) IN (VALUES ('web-1', 1))": false,
    'tags = (SELECT tags FROM $events WHERE id = 1)': false,
  })) {
    test(condition, async () => {
      const sql = `SELECT id FROM $events WHERE ${condition}`;
      await compare(sql);
      assert.equal((await plan(sql))['Node Type'] === 'Send to Client', isPushed);
    });
  }

  test('lose no digits to the settings of output', () =>
    withSettings({ datestyle: 'German, MDY', extra_float_digits: '-14', timezone: 'Asia/Kolkata' }, async () => {
      await compare('SELECT id FROM $events WHERE took = (SELECT max(took) FROM $events)');
      await compare('SELECT id FROM $events WHERE at = (SELECT max(at) FROM $events)');
    }));
});

const lacksConstants = await lacks({ type: 'constant_keyword', value: 'a' });

describe('order and limit', () => {
  const cases = [
    { sql: 'SELECT id, at FROM $events ORDER BY at DESC LIMIT 5', isSorted: true, size: 5 },
    { sql: 'SELECT id FROM $events ORDER BY bytes DESC, id LIMIT 5 OFFSET 360', isSorted: true, size: 365 },
    { sql: 'SELECT id FROM $events ORDER BY host NULLS FIRST, price DESC, id LIMIT 3', isSorted: true, size: 3 },
    { sql: 'SELECT id * 2 FROM $events WHERE status = 500 ORDER BY id DESC LIMIT 2', isSorted: true, size: 2 },
    { sql: 'SELECT sum(id) FROM (SELECT id FROM $events ORDER BY at LIMIT 4) s', isSorted: true, size: 4 },
    { sql: 'SELECT id FROM $events WHERE id % 100 = 0 ORDER BY at DESC LIMIT 3', isSorted: true, size: 500 },
    { sql: 'SELECT 1 FROM $events LIMIT 7', isSorted: false, size: 7 },
    { sql: 'SELECT id FROM $events ORDER BY folded, id LIMIT 3', isSorted: false },
    { sql: 'SELECT id FROM $events ORDER BY path, id LIMIT 3', isSorted: false },
    { sql: 'SELECT id FROM $events ORDER BY id % 7, id LIMIT 3', isSorted: false },
    { sql: 'SELECT id, sum(id) OVER () FROM $events ORDER BY id LIMIT 3', isSorted: false },
  ];
  for (const { sql, ...expected } of cases) {
    test(sql, async () => {
      await compare(sql);
      const { sort, size } = sourcesOf(await plan(sql))[0]!.Request!;
      assert.deepEqual({ isSorted: sort![0] !== '_doc', size }, { size: undefined, ...expected });
    });
  }
});

describe('a limit under a condition that PostgreSQL checks', () => {
  const counted = (rows: string) => `SELECT count(*) FROM (SELECT * FROM $events ${rows}) s`;
  for (const [sql, size] of [
    [counted('WHERE id % 10 = 0 LIMIT 20'), 500],
    [counted('WHERE id % 1000 = 0 LIMIT 0'), 500],
    ["SELECT *, at - at FROM $events WHERE message ~ 'Disk' ORDER BY at DESC LIMIT 4 OFFSET 2", 500],
    ["SELECT id FROM $events WHERE lower(visitor) = 'regular-3' ORDER BY id LIMIT 50", 500],
    ['SELECT id FROM $events WHERE id % 100 = 0 ORDER BY id LIMIT 6', 1091],
    ['SELECT id FROM $events WHERE id % 1000 = 0 ORDER BY id LIMIT 3', undefined],
    ['SELECT id FROM $events WHERE id % 1000 = 0 LIMIT 9', undefined],
    ['SELECT id FROM $events WHERE id % 2 = 0 ORDER BY id % 7, id LIMIT 9', undefined],
    ['SELECT id FROM $events WHERE id % 2 = 0 ORDER BY took, id FETCH FIRST 2 ROWS WITH TIES', undefined],
    ['SELECT e::text FROM $events e WHERE id % 2 = 0 ORDER BY id LIMIT 2', undefined],
  ] as const) {
    test(`${size ? `is met within ${size} documents` : 'reads on'}: ${sql}`, async () => {
      await compare(sql);
      assert.equal(sourcesOf(await plan(sql))[0]!.Request!.size, size);
    });
  }

  test('sees the time of its own statement', () => {
    const passes = '(extract(microseconds FROM statement_timestamp())::int + id) % 97 = 0';
    return compare(`SELECT ${passes} FROM $events WHERE ${passes} LIMIT 3`);
  });

  for (const failing of [
    '1 / (id - id)',
    'message::tsquery',
    'visitor::regnamespace',
    "date_trunc('timezone', at)",
    'repeat(visitor, 1000000000)',
  ]) {
    test(`in a subquery that PostgreSQL never runs raises no error: ${failing}`, () =>
      compare(`SELECT CASE WHEN region = 'none' THEN (SELECT id FROM $events WHERE (${failing})::text = '' LIMIT 1) END
        FROM $hosts`));
  }
});

test('a setting that the statement changes holds for the conditions that follow', async () => {
  for (const rows of [
    "SELECT count(*) FROM $events WHERE at::date = '2024-10-24'",
    'SELECT id FROM $events WHERE extract(hour FROM at) + id * 0 = 9 ORDER BY id LIMIT 1',
  ])
    await compare(`SELECT set_config('timezone', 'Asia/Tokyo', true), (${rows})`);
});

describe('the direct path', () => {
  const isDirect = async (sql: string) => (await plan(sql))['Node Type'] === 'Send to Client';

  for (const [sql, expected] of Object.entries({
    'SELECT at, bytes, host, id, ip, message, ok, path, price, status, tags, took FROM $events': true,
    'SELECT id AS a, host, id AS b FROM $events WHERE ok ORDER BY id LIMIT 4 OFFSET 2': true,
    'SELECT host FROM (SELECT * FROM $events WHERE id < 9) s WHERE ok': true,
    'WITH e AS (SELECT id, ok FROM $events) SELECT id FROM e WHERE NOT ok': true,
    'SELECT id + 1 FROM $events': false,
    'SELECT * FROM $events': true,
  })) {
    test(`${expected ? 'serves' : 'leaves'} ${sql}`, async () => {
      await compare(sql);
      assert.equal(await isDirect(sql), expected);
    });
  }

  for (const timezone of ['Europe/Berlin', 'America/St_Johns', 'Asia/Kathmandu', 'UTC+3']) {
    test(`writes times in ${timezone}`, () =>
      withSettings({ timezone }, async () => {
        await compare('SELECT at FROM $events');
        assert.ok(await isDirect('SELECT at FROM $events'));
      }));
  }

  test('gives way to PostgreSQL for other output styles', () =>
    withSettings({ datestyle: 'German', extra_float_digits: '-14', timezone: 'Europe/Berlin' }, () =>
      compare('SELECT at, took FROM $events'),
    ));
});

describe('join keys', () => {
  const cases = {
    "SELECT e.id, region FROM $events e JOIN $hosts h USING (host) WHERE region = 'eu'": 924,
    "SELECT e.id FROM $hosts h LEFT JOIN $events e ON e.host = h.host WHERE region = 'eu'": 924,
    "SELECT id FROM $events WHERE host IN (SELECT host FROM $hosts WHERE region = 'eu')": 924,
    "SELECT id FROM $events e WHERE EXISTS (SELECT 1 FROM $hosts h WHERE h.host = e.host AND region = 'eu' LIMIT 1)": 924,
    'SELECT e.id FROM $events e JOIN (SELECT host FROM $events GROUP BY 1 ORDER BY sum(id), 1 LIMIT 1 OFFSET 1) t USING (host)': 462,
  };
  for (const [sql, mostRows] of Object.entries(cases)) {
    test(sql, async () => {
      await compare(sql);
      const root = await plan(sql);
      for (const source of sourcesOf(root)) assert.ok(source['Actual Rows']! <= mostRows, JSON.stringify(root));
    });
  }

  test('never filter the preserved side of a join', async () => {
    await compare("SELECT e.id, region FROM $events e LEFT JOIN $hosts h ON e.host = h.host AND region = 'eu'");
    await compare("SELECT id FROM $events WHERE host NOT IN (SELECT host FROM $hosts WHERE region = 'eu')");
  });

  test('are not taken from an EXISTS that asks more than membership', async () => {
    for (const subquery of [
      'SELECT count(*) FROM $hosts h WHERE h.host = e.host',
      'SELECT FROM $hosts h WHERE h.host = e.host AND length(region) < e.bytes',
      'SELECT FROM $hosts h LEFT JOIN $hosts i ON i.host > e.host WHERE i.host = e.host OR h.host = e.host',
      'SELECT FROM $events f WHERE f.bytes = e.bytes OFFSET 3',
    ])
      await compare(`SELECT count(*) FROM $events e WHERE EXISTS (${subquery}) AND id < 30`);
    await compare('SELECT count(*) FROM $events e WHERE EXISTS (SELECT FROM $hosts h WHERE h.host = e.host LIMIT 0)');
  });
});

describe('parameters', () => {
  const int4 = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');

  for (const [format, encode] of Object.entries({ text: String, binary: int4 })) {
    test(`150 of them are pushed down, in ${format}`, async () => {
      const sql = `SELECT id FROM $events WHERE id IN (${range(150)
        .map((i) => `$${i}`)
        .join()})`;
      const values = range(150).map((i) => encode(i * 3));
      await compare(sql, values);
      assert.equal(sourcesOf(await plan(sql, values))[0]!['Actual Rows'], 150);
    });
  }

  test('each run has its own values', async () => {
    const sql =
      'SELECT id, $1::text FROM $events WHERE host = $1 AND at > $2 AND status = ANY ($3) ORDER BY id LIMIT $4';
    await compare(sql, ['web-1', '2024-10-28', [404, 500], 3]);
    await compare(sql, ['web-2', '2024-10-25 12:00+05', [200], 5]);
    await compare('SELECT count(*) FROM $events WHERE host = $1 OR id = $2', [null, 1]);
    await compare('SELECT count(*) FROM $events WHERE host = $1 OR id = $2', ['web-1\'"*', 1]);
  });

  test('results in binary are those of PostgreSQL', async () => {
    for (const id of ['id', 'id + 0']) {
      const text = named(`SELECT ${id}, host, ok, status FROM $events WHERE id < $1 ORDER BY at LIMIT 20`);
      const query = { text, values: [100], binary: true, rowMode: 'array' };
      const [actual, expected] = await Promise.all([db.client.query(query), postgres.client.query(query)]);
      assert.deepEqual(actual.rows, expected.rows);
    }
  });
});

test("'now' is the time of each run", async () => {
  for (const now of ["'now'::timestamptz", "timestamptz ' NOW '", "('{now}'::timestamptz[])[1]", 'now()']) {
    const sql = named(`SELECT extract(epoch FROM ${now}) FROM $events WHERE at < ${now} LIMIT 1`);
    const first = Number(await db.value(sql));
    await db.run('SELECT pg_sleep(0.01)');
    assert.ok(Number(await db.value(sql)) > first, now);
  }
});

test('a time without a zone is read in the zone of each run', async () => {
  for (const timezone of ['UTC', 'Asia/Tokyo'])
    await withSettings({ timezone }, () => compare("SELECT count(*) FROM $events WHERE at < '2024-10-26'"));
});

test('with pushdown off, the cluster only delivers rows', () =>
  withSettings({ 'elastigres.pushdown': 'off' }, async () => {
    const sql = 'SELECT host, count(*) FROM $events WHERE ok GROUP BY 1 ORDER BY 1 LIMIT 2';
    await compare(sql);
    assert.equal(sourcesOf(await plan(sql))[0]!['Actual Rows'], EVENTS);
  }));

test('a constant_keyword picks the indices of a pattern', { skip: lacksConstants }, async () => {
  const stages = { a: { type: 'constant_keyword', value: 'prod' }, b: { type: 'constant_keyword', value: 'test' } };
  for (const [name, stage] of Object.entries(stages))
    await createIndex(`push_stage_${name}`, { mappings: fields({ stage }) }, [{ stage: stage.value }]);
  await createIndex('push_stage_c', {}, [{ other: 1 }]);
  for (const [condition, index] of Object.entries({ "= 'prod'": 'a', "<> 'prod'": 'b', 'IS NULL': 'c' })) {
    const sql = `SELECT _index FROM "push_stage_*" WHERE stage ${condition}`;
    assert.deepEqual(await db.rows(sql), [[`push_stage_${index}`]]);
    assert.equal((await db.plan(sql))['Node Type'], 'Send to Client');
  }
});
