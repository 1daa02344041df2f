import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { cluster, createIndex } from '../support/services.js';
import { atEnd, fields, range } from './support.js';
import { loadTwin } from './twin.js';

const { db, plan, compare } = await loadTwin('windows');

const isComputed = async (sql: string, values?: unknown[]) =>
  JSON.stringify(await plan(sql, values)).includes('Sort and Add Window Columns');

function check(queries: string[], expected: boolean) {
  for (const sql of queries) {
    test(sql, async () => {
      await compare(sql);
      assert.equal(await isComputed(sql), expected);
    });
  }
}

const byHost = 'OVER (PARTITION BY host ORDER BY id)';

describe('ranks and neighbours are added while the rows are sorted', () => {
  check(
    [
      `SELECT id, row_number() ${byHost} FROM $events`,
      `SELECT id, lag(at) ${byHost}, lead(tags, 2) ${byHost}, lag(parts, -1) ${byHost}, lag(ip, 0) ${byHost} FROM $events`,
      `SELECT id, lead(message, 2147483647) ${byHost}, lag(bytes, 1 + 2) ${byHost} FROM $events`,
      'SELECT id, rank() OVER w, dense_rank() OVER w FROM $events WINDOW w AS (PARTITION BY ok, host ORDER BY bytes DESC)',
      'SELECT id, rank() OVER (ORDER BY host NULLS FIRST, took DESC NULLS LAST) FROM $events',
      'SELECT id, rank() OVER (PARTITION BY status) FROM $events',
      'SELECT id, dense_rank() OVER (PARTITION BY host, host ORDER BY host DESC, status) FROM $events',
      `SELECT max(gap) FROM (SELECT at - lag(at) ${byHost} AS gap FROM $events) s`,
      `SELECT DISTINCT id - lag(id) ${byHost} FROM $events ORDER BY id - lag(id) ${byHost}`,
      `SELECT id FROM $events ORDER BY row_number() ${byHost} DESC, id LIMIT 5`,
      `SELECT id, unnest(tags), row_number() ${byHost} FROM $events`,
      `SELECT * FROM (SELECT id, host, lag(status) ${byHost} AS was FROM $events) e JOIN $hosts USING (host) WHERE was = 500`,
      `SELECT host, (SELECT max(n) FROM (SELECT host, row_number() ${byHost} AS n FROM $events) e WHERE e.host = h.host) FROM $hosts h`,
    ],
    true,
  );

  test('with a parameter as the offset', async () => {
    const sql = `SELECT id, lag(id, $1) ${byHost} FROM $events`;
    assert.ok(await isComputed(sql, [3]));
    for (const offset of [3, -2, null]) await compare(sql, [offset]);
  });
});

describe('PostgreSQL keeps all other windows', () => {
  check(
    [
      `SELECT id, row_number() ${byHost} FROM $events WHERE length(message) > 11`,
      `SELECT id, row_number() ${byHost}, sum(bytes) ${byHost} FROM $events`,
      `SELECT id, rank() ${byHost}, rank() OVER (ORDER BY host, id) FROM $events`,
      `SELECT id, lag(bytes, 1, -1) ${byHost} FROM $events`,
      `SELECT id, lag(bytes, status / 200) ${byHost} FROM $events`,
      `SELECT id, lag(bytes + 1) ${byHost} FROM $events`,
      `SELECT e::text, row_number() ${byHost} FROM $events e`,
      'SELECT id, rank() OVER (ORDER BY folded COLLATE "unicode") FROM $events',
      'SELECT id, rank() OVER () FROM $events ORDER BY id',
      'SELECT visitor, rank() OVER (ORDER BY visitor) FROM $events GROUP BY visitor',
    ],
    false,
  );

  test('with the error of a bad frame', () =>
    assert.rejects(db.run('SELECT lag(id) OVER (ORDER BY id ROWS -1 PRECEDING) FROM windows_events'), {
      code: '22013',
    }));
});

test('keys that a double cannot tell apart are ranked by PostgreSQL after all', async () => {
  const documents = range(40).map((i) => `{"n":${2n ** 60n + BigInt(i)}}`);
  await createIndex(
    'windows_huge',
    { mappings: fields({ n: 'long' }), settings: { max_result_window: 10 } },
    documents,
  );
  const sql = 'SELECT count(DISTINCT r), max(r) FROM (SELECT rank() OVER (ORDER BY n) AS r FROM windows_huge) s';
  assert.ok(await isComputed(sql));
  assert.deepEqual(await db.lines(sql), ['40|40']);
});

test('a table with no room for another column is ranked by PostgreSQL', async () => {
  const mappings = fields(Object.fromEntries(range(1600).map((i) => [`c${i}`, 'integer'])));
  const settings = { max_result_window: 10, 'mapping.total_fields.limit': 2000 };
  await createIndex(
    'windows_wide',
    { mappings, settings },
    range(40).map((c1) => ({ c1 })),
  );
  atEnd(() => cluster('DELETE', 'windows_wide'));
  const rows = await db.rows('SELECT row_number() OVER (ORDER BY c1 DESC), * FROM windows_wide ORDER BY c1');
  assert.deepEqual(rows[0]!.slice(0, 3), ['40', '1', null]);
});
