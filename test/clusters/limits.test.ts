// Lowers the limits of the real cluster, one at a time. The answers must stay PostgreSQL's.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { EVENTS, loadTwin } from '../server/twin.js';
import { lackBehind } from '../support/features.js';
import { cluster } from '../support/services.js';

if (!process.env.OWN_CLUSTER) throw new Error('These tests change cluster settings: use "npm run test:clusters".');

const twin = await loadTwin('limits');
const SCROLL = 'SELECT id, message FROM $events';
const PATTERNS = [
  "SELECT id FROM $events WHERE visitor LIKE 'regular-1%'",
  "SELECT id FROM $events WHERE visitor ILIKE 'REGULAR-1_'",
  "SELECT count(*) FROM $events WHERE message LIKE '%timed out%'",
];
const LIST = `SELECT count(*) FROM $events WHERE id IN (${[3, 5, 8, 13, 21, 34, 55, 89].join()})`;
const CLAUSES = `SELECT id FROM $events WHERE ${Array.from({ length: 30 }, (_, i) => `id BETWEEN ${9 * i} AND ${9 * i + 1}`).join(' OR ')}`;

/** By the setting: its lowered value, and queries that would exceed it. */
const limits: Record<string, [value: unknown, ...queries: string[]]> = {
  'index.max_result_window': [150, SCROLL, 'SELECT id FROM $events ORDER BY id DESC LIMIT 200 OFFSET 160'],
  'index.max_terms_count': [2, LIST, 'SELECT region, count(*) FROM $events JOIN $hosts USING (host) GROUP BY 1'],
  'index.max_docvalue_fields_search': [1, 'SELECT id, status FROM $events'],
  'index.max_slices_per_scroll': [1, SCROLL],
  'index.max_regex_length': [8, ...PATTERNS],
  'search.max_buckets': [
    50,
    'SELECT status, host, ok, count(*) FROM $events GROUP BY 1, 2, 3',
    "SELECT date_trunc('hour', at), count(*) FROM $events GROUP BY 1",
    'SELECT visitor, count(*) FROM $events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3',
  ],
  'search.max_open_pit_context': [0, 'SELECT id FROM $events'],
  'point_in_time.max_keep_alive': ['5m', 'SELECT id FROM $events'],
  'search.max_keep_alive': ['5m', 'SELECT id FROM $events', SCROLL],
  'indices.query.bool.max_clause_count': [10, CLAUSES],
  'search.allow_expensive_queries': [
    false,
    ...PATTERNS,
    "SELECT count(*) FROM $events WHERE host > 'web-3'",
    `SELECT count(*) FROM $events WHERE parts @> '[{"sku": "s1"}]'`,
    'SELECT host FROM $events ORDER BY host DESC NULLS LAST LIMIT 2',
    'SELECT visitor, count(*), sum(price) FROM $events GROUP BY 1',
  ],
};

/** Null puts the default back. */
async function set(name: string, value: unknown) {
  if (!name.startsWith('index.')) return cluster('PUT', '_cluster/settings', { transient: { [name]: value } });
  await cluster('PUT', 'limits_events/_settings', { [name]: value });
  // A star makes the server read the index's definition at once.
  await twin.db.run('SELECT * FROM limits_events LIMIT 1');
}

for (const [name, [value, ...queries]] of Object.entries(limits)) {
  test(`${name} = ${String(value)}`, async (t) => {
    const lack = await set(name, value).then(() => false as const, lackBehind);
    if (lack) return t.skip(lack);
    t.after(() => set(name, name === 'index.max_result_window' ? EVENTS / 2 : null));
    for (const sql of queries) await twin.compare(sql);
  });
}

test('with no room for one scroll, the error names the setting', async (t) => {
  await set('search.max_open_scroll_context', 1);
  t.after(() => set('search.max_open_scroll_context', null));
  const { code, message } = await twin.db.failure(twin.named(SCROLL));
  assert.equal(code, '58000');
  assert.match(message, /search\.max_open_scroll_context/);
});
