import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { createIndex } from '../support/services.js';
import { connect, fields, range, serve, sourcesOf } from './support.js';
import { EVENTS, loadTwin } from './twin.js';

const { plan, compare } = await loadTwin('first_rows');

const paged = await connect(await serve({ pageSize: 20 }));

const rowsRead = async (sql: string) => sourcesOf(await plan(sql)).at(-1)!['Actual Rows']!;
const ranked = (window: string, condition: string, rest = '') =>
  `SELECT * FROM (SELECT id, message, ${window} AS n FROM $events ${rest}) e WHERE ${condition}`;

describe('of each partition, little more than the first rows are read', () => {
  for (const [sql, most] of Object.entries({
    'SELECT DISTINCT ON (host) host, at, message FROM $events ORDER BY host, at DESC': 9,
    'SELECT DISTINCT ON (ok, status) * FROM $events WHERE id > 100 ORDER BY ok DESC, status, at': 6,
    'SELECT DISTINCT ON (at::date) id FROM $events ORDER BY at::date, id DESC': 10,
    'SELECT DISTINCT ON (ok) id, bytes FROM $events ORDER BY ok, bytes DESC, id': 400,
    'SELECT DISTINCT ON (ok) id, bytes FROM $events ORDER BY ok, bytes DESC NULLS LAST, id': 400,
    [ranked('row_number() OVER (PARTITION BY host ORDER BY at DESC)', 'n <= 3')]: 27,
    [ranked('row_number() OVER (PARTITION BY upper(host), ok ORDER BY id)', '2 = n AND id > 20')]: 36,
    [ranked('row_number() OVER (ORDER BY took DESC, id)', 'n < 5')]: 100,
    [ranked('rank() OVER (PARTITION BY ok ORDER BY price)', 'n <= 2')]: 100,
    [ranked('rank() OVER w', 'n = 1', 'WHERE ok WINDOW w AS (PARTITION BY status ORDER BY took)')]: 70,
  })) {
    test(sql, async () => {
      await compare(sql);
      const read = await rowsRead(sql);
      assert.ok(read <= most, `${read} rows`);
    });
  }
});

describe('all rows are read where later ones count', () => {
  const first = 'row_number() OVER (PARTITION BY host ORDER BY id)';
  for (const sql of [
    ranked(first, 'n >= 400'),
    ranked(first, 'n = 1 OR id = 3000'),
    ranked(`count(*) OVER (PARTITION BY host ORDER BY id DESC) AS later, ${first}`, 'n = 1'),
    ranked(`row_number() OVER (ORDER BY id) AS place, ${first}`, 'n = 2'),
    ranked(`300 - ${first}`, 'n <= 1'),
    ranked('dense_rank() OVER (ORDER BY took)', 'n <= 2'),
    ranked(first, 'n = 1', "WHERE md5(visitor) < '1'"),
    ranked(first, 'n = 1', 'ORDER BY id LIMIT 3999 OFFSET 5'),
    'SELECT DISTINCT ON (host) host, id, count(*) OVER () FROM $events ORDER BY host, id',
    'SELECT DISTINCT ON (message) message, id FROM $events ORDER BY message, id',
  ]) {
    test(sql, async () => {
      await compare(sql);
      assert.equal(await rowsRead(sql), EVENTS);
    });
  }
});

describe('the first rows are found', () => {
  const mappings = fields({ n: 'integer' });

  test('where the index allows fewer top hits', async () => {
    const documents = range(100).map((n) => ({ n }));
    await createIndex('first_rows_limited', { mappings, settings: { max_inner_result_window: 2 } }, documents);
    const ranks = 'SELECT n, rank() OVER (ORDER BY n) FROM first_rows_limited';
    assert.deepEqual(await paged.lines(`SELECT n FROM (${ranks}) r WHERE rank <= 3 ORDER BY n`), ['1', '2', '3']);
  });

  test('among documents that stand for several', async () => {
    const documents = range(100).map((n) => ({ n, odd: n % 2 === 1, _doc_count: 7 }));
    await createIndex('first_rows_summaries', { mappings }, documents);
    const lowest = 'SELECT DISTINCT ON (odd) _id FROM first_rows_summaries ORDER BY odd, n';
    assert.deepEqual(await paged.lines(lowest), ['2', '1']);
  });
});
