// Fields whose doc values stand for their sources only while those keep within certain bounds.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { lacks } from '../support/features.js';
import { cluster, clusterVersion, createIndex } from '../support/services.js';
import { connect, fields, range, serve, sourcesOf, write } from './support.js';

const [url, pagedUrl] = await Promise.all([serve(), serve({ pageSize: 20 })]);
const [db, paged, plain] = await Promise.all([
  connect(url),
  connect(pagedUrl),
  connect(url, { 'elastigres.pushdown': 'off' }),
]);

/** Gives the same rows as a plain scan, and says whether the cluster grouped them. */
async function isGrouped(sql: string) {
  const expected = await plain.lines(sql);
  assert.deepEqual([await db.lines(sql), await paged.lines(sql)], [expected, expected]);
  return sourcesOf(await db.plan(sql))[0]!['Node Type'] === 'Cluster Aggregation';
}

describe('an array is grouped by its elements', () => {
  const mappings = fields({ tags: { type: 'keyword', ignore_above: 5 }, sizes: 'integer' });
  const documents = [...range(50).map((n) => ({ tags: ['a', `t${n % 3}`], sizes: [n % 4, 9] })), {}, { tags: 'a' }];
  const byTag = (index: string) =>
    `SELECT tag, count(*) FROM ${index} LEFT JOIN unnest(tags) tag ON true GROUP BY 1 ORDER BY 1`;

  for (const [name, tags] of Object.entries({ repeats: ['a', 'a'], is_too_long: ['a', 'longer'] })) {
    test(`until one ${name.replaceAll('_', ' ')}`, async () => {
      const index = `values_${name}`;
      await createIndex(index, { mappings }, documents);
      assert.ok(await isGrouped(byTag(index)));
      await write(index, 100, { tags });
      assert.ok(!(await isGrouped(byTag(index))));
      assert.ok(await isGrouped(`SELECT sum(size), avg(size), count(*) FROM ${index}, unnest(sizes) size`));
    });
  }

  test('unless one was too long before the limit was raised', async () => {
    await createIndex('values_raised', { mappings }, [...documents, { tags: ['a', 'longer'] }]);
    await cluster('PUT', 'values_raised/_mapping', fields({ tags: { type: 'keyword', ignore_above: 50 } }));
    assert.ok(!(await isGrouped(byTag('values_raised'))));
    assert.equal(await db.value("SELECT count(*) FROM values_raised WHERE 'longer' = ANY (tags)"), '1');
  });

  test('with all of them, page by page, where a range holds for only one', async () => {
    const spread = range(200).map((n) => ({ sizes: [n, n + 200], times: [n * 1000, (n + 200) * 1000] }));
    await createIndex('values_spread', { mappings: fields({ sizes: 'long', times: 'date' }) }, [...spread, {}]);
    for (const [array, bound] of Object.entries({ sizes: '300', times: "'1970-01-01 00:05Z'" })) {
      for (const condition of [`${bound} < ANY (${array})`, 'true']) {
        const from = `values_spread LEFT JOIN unnest(${array}) x ON true`;
        assert.ok(await isGrouped(`SELECT x, count(*) FROM ${from} WHERE ${condition} GROUP BY 1 ORDER BY 1`));
      }
    }
  });

  test('between other keys, where an index lacks it', async () => {
    const others = { ok: 'boolean', name: 'keyword' };
    const rows = range(60).map((n) => ({ ok: n % 2 === 0, name: `n${n % 7}` }));
    const tagged = rows.map((row) => ({ ...row, tags: ['a', 'b'] }));
    await createIndex('values_mixed-1', { mappings: fields({ ...others, tags: 'keyword' }) }, tagged);
    await createIndex('values_mixed-2', { mappings: fields(others) }, rows);
    const from = '"values_mixed-*" LEFT JOIN unnest(tags) tag ON true';
    assert.ok(await isGrouped(`SELECT ok, tag, name, count(*) FROM ${from} GROUP BY 1, 2, 3 ORDER BY 1, 2, 3`));
  });

  test('and a document that stands for several is one row', async () => {
    const { isOpenSearch, major } = await clusterVersion();
    await createIndex('values_summaries', { mappings }, [...documents, { tags: ['a', 'b'], _doc_count: 7 }]);
    const isSummary = isOpenSearch || major > 7;
    const grouped = await isGrouped(byTag('values_summaries'));
    assert.ok(!(isSummary && grouped));
  });
});

const skip = await lacks({ type: 'scaled_float', scaling_factor: 100 });

describe('a scaled_float', { skip }, () => {
  const mappings = fields({ k: 'byte', price: { type: 'scaled_float', scaling_factor: 100 }, pad: 'binary' });
  const documents = range(1500, -700).map((n) => ({ k: n & 3, price: ((n * 7) % 300) / 100, pad: 'A'.repeat(200) }));
  const extremes = (index: string) => `SELECT k, min(price), max(price) FROM ${index} GROUP BY 1 ORDER BY 1`;

  test('with no more decimals than its factor keeps is filtered, grouped, summed and read exactly', async () => {
    await createIndex('values_scaled', { mappings }, documents);
    assert.ok(await isGrouped(extremes('values_scaled')));
    assert.ok(await isGrouped('SELECT price, count(*) FROM values_scaled GROUP BY 1 ORDER BY 1'));
    assert.ok(await isGrouped('SELECT floor(price), count(*) FROM values_scaled GROUP BY 1 ORDER BY 1'));
    for (const value of [0, 0.07, 0.29, 0.575, -0.57, -1.1500001, 1e30]) {
      const tests = ['<', '<=', '=', '<>', '>=', '>'].map((test) => `count(*) FILTER (WHERE price ${test} ${value})`);
      assert.ok(await isGrouped(`SELECT ${tests.join()} FROM values_scaled`));
    }
    const exactSum = await plain.value('SELECT sum(price::numeric)::float8 FROM values_scaled WHERE price > 0.1');
    assert.equal(await db.value('SELECT sum(price) FROM values_scaled WHERE price > 0.1'), exactSum);
    for (const rest of ['', 'DESC LIMIT 9'])
      assert.ok(!(await isGrouped(`SELECT price FROM values_scaled ORDER BY price ${rest}`)));
  });

  for (const [name, price] of Object.entries({ finer: '2.999', negative_zero: '-0.0', huge: '1e16' })) {
    test(`is read from the sources once it holds ${price}`, async () => {
      await createIndex(`values_${name}`, { mappings }, [...documents, `{"k":9,"price":${price}}`]);
      assert.ok(!(await isGrouped(extremes(`values_${name}`))));
    });
  }
});

test('a group counts a document with a _doc_count once, from the first one that is written', async () => {
  const mappings = fields({ k: 'keyword', n: 'integer' });
  await createIndex(
    'values_counted',
    { mappings },
    range(100).map((n) => ({ k: `k${n % 3}`, n })),
  );
  const groups = 'SELECT k, count(*), avg(n) FROM values_counted GROUP BY 1 ORDER BY 2 DESC, 1';
  assert.ok(await isGrouped(groups));
  await write('values_counted', 101, { k: 'k0', n: 1, _doc_count: 70 });
  await isGrouped(groups);
  await isGrouped(`${groups} LIMIT 1`);
  await isGrouped('SELECT count(*) FILTER (WHERE n < 50) FROM values_counted');
  assert.deepEqual(await db.lines('SELECT _index, count(*) FROM values_counted GROUP BY 1'), ['values_counted|101']);
  assert.ok(await isGrouped('SELECT count(*), avg(n) FROM values_counted'));
});

test('a keyword that is kept out of the source is filtered and grouped as it reads, not by a multi-field', async () => {
  const k = { type: 'keyword', normalizer: 'lowercase', fields: { raw: { type: 'keyword' } } };
  await createIndex('values_excluded', { mappings: { _source: { excludes: ['k'] }, ...fields({ k }) } }, [{ k: 'A' }]);
  assert.deepEqual(await db.lines("SELECT k, count(*) FROM values_excluded WHERE k = 'a' GROUP BY 1"), ['a|1']);
});

test('a value over ignore_above is found beside one that was copied to its field', async () => {
  const mappings = fields({ a: { type: 'keyword', copy_to: 'k' }, k: { type: 'keyword', ignore_above: 3 } });
  await createIndex('values_copied', { mappings }, [{ a: 'x', k: 'longer' }]);
  assert.equal(await db.value("SELECT count(*) FROM values_copied WHERE k LIKE 'long%'"), '1');
});

test('a plain text without a word is not NULL, and is found by a pattern', async () => {
  const documents = [{ note: '' }, { note: '...' }, { note: 'disk' }, { note: null }, ...range(30).map(() => ({}))];
  await createIndex('values_text', { mappings: fields({ note: 'text' }) }, documents);
  const sql = 'SELECT note FROM values_text WHERE note IS NOT NULL ORDER BY 1';
  assert.deepEqual(await db.lines(sql), ['', '...', 'disk']);
  assert.deepEqual(await paged.lines("SELECT note FROM values_text WHERE note LIKE '%disk%' OR note = '' ORDER BY 1"), [
    '',
    'disk',
  ]);
  assert.deepEqual(await paged.lines("SELECT note FROM values_text WHERE note LIKE '%disk%'"), ['disk']);
  await write('values_text', 100, { note: '' });
  assert.deepEqual(await db.lines(sql), ['', '', '...', 'disk']);
});
