import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect, fields, range, serve, sourcesOf } from '../server/support.js';
import { lacks } from '../support/features.js';
import { cluster, createIndex, oracleUrl } from '../support/services.js';

const parts = {
  type: 'nested',
  ...fields({
    sku: 'keyword',
    short: { type: 'keyword', ignore_above: 3 },
    folded: { type: 'keyword', normalizer: 'lowercase' },
    hidden: { type: 'keyword', index: false },
    name: { type: 'text', fields: { keyword: { type: 'keyword', ignore_above: 5 } } },
    note: 'text',
    qty: { type: 'integer', ignore_malformed: true },
    whole: { type: 'integer', coerce: false, ignore_malformed: true },
    big: 'long',
    price: 'float',
    half: 'half_float',
    ok: 'boolean',
    at: 'date',
    size: fields({ w: 'double' }),
    subs: { type: 'nested', ...fields({ code: 'keyword' }) },
    loose: { dynamic: false, properties: {} },
  }),
};

const sources = [
  '[{"sku": "a", "qty": 1}, {"sku": "b", "qty": 2}]',
  '[{"sku": "a", "qty": 2.0}, {"sku": ["c", "d"], "qty": "3"}]',
  '{"sku": "single", "qty": 1}',
  '[{"sku": 7}, {"sku": 1.10}, {"sku": true}, {"sku": null}, {"sku": ""}]',
  '[{"short": "abc"}, {"short": ["ab", "too long"]}, {"folded": "MiXed"}, {"hidden": "h"}]',
  '[{"name": "tiny"}, {"name": "a long name"}, {"note": "The Note"}, {"name": "!"}]',
  '[{"qty": 5.7}, {"qty": "many"}, {"qty": 99999999999}, {"whole": 4.0}, {"whole": 4.5}, {"qty": 1e1}]',
  '[{"big": 9007199254740993}, {"big": 4.99999999999999999999}, {"price": 0.1}, {"price": -0.0}, {"half": 0.1}]',
  '[{"ok": true}, {"ok": "false"}, {"at": "2024-01-01"}, {"size": {"w": 1.5}}, {"size.w": 2.5}]',
  '[{"subs": [{"code": "x"}, {"code": "y"}]}, {"subs": {"code": "z"}}, {"loose": {"any": "thing"}}, {}]',
];
const documents = [
  ...sources.map((json, i) => `{"id": ${i}, "parts": ${json}}`),
  '{"id": 21}',
  ...range(30, 30).map((id) => JSON.stringify({ id, parts: [{ sku: `f${id}`, qty: id, name: 'fill' }] })),
];
await createIndex('nest_parts', { mappings: fields({ id: 'integer', parts }) }, documents);

const [db, postgres] = await Promise.all([serve().then(connect), connect(oracleUrl())]);

async function mirror(table: string) {
  const rows = await db.value(`SELECT jsonb_agg(t) FROM (SELECT id, parts FROM "${table}") t`);
  await postgres.run(`CREATE TEMP TABLE "${table}" AS SELECT * FROM jsonb_to_recordset($1) AS r(id int, parts jsonb)`, [
    rows,
  ]);
}

async function compare(sql: string, values?: unknown[]) {
  const expected = await postgres.lines(sql, values);
  assert.deepEqual(await db.lines(sql, values), expected, `${sql} ${String(values)}`);
  return expected;
}

await mirror('nest_parts');

test('every part of every row, as a pattern, finds what PostgreSQL finds', async () => {
  const patterns = await postgres.lines(`
    WITH shown AS (SELECT parts FROM nest_parts WHERE id < 31 AND parts IS NOT NULL)
    SELECT parts FROM shown
    UNION SELECT jsonb_build_array(part) FROM shown, jsonb_path_query(parts, '$[*]') part WHERE jsonb_typeof(parts) = 'array'`);
  assert.ok(patterns.length > 40);
  const respelt = [
    '[{"qty": 2}]',
    '[{"qty": 1.0}]',
    '[{"sku": 1.1}]',
    '[{"whole": 4}]',
    '[{"price": 0}]',
    '[{"qty": 10}]',
  ];
  const partial = [
    '[{"sku": ["d"]}]',
    '[{"short": ["too long"]}]',
    '[{"subs": [{"code": "y"}]}]',
    '{"qty": 1}',
    '[]',
    '{}',
  ];
  for (const pattern of [...patterns, ...respelt, ...partial]) {
    const found = await compare('SELECT id FROM nest_parts WHERE parts @> $1 ORDER BY id', [pattern]);
    assert.ok(found.length > 0, pattern);
  }
});

for (const [condition, read] of [
  [`parts @> '[{"sku": "a", "qty": 1}]'`, 1],
  [`'[{"sku": "f33"}]' <@ parts`, 1],
  [`parts @> jsonb_build_array(jsonb_build_object('qty', 40))`, 1],
  [`parts @> '[{"name": "tiny"}]' OR id = 21`, 2],
  [`parts @> '[{"subs": [{"code": "x"}]}, {"unmapped": 1}]'`, 1],
  [`parts @> '[{"size": {"w": 1.5}}]'`, 1],
  [`parts @> NULL`, 0],
  [`parts -> 0 ->> 'sku' IN ('a', 'f33')`, 3],
  [`parts #>> '{sku}' = 'single'`, 1],
  [`parts -> 0 -> 'subs' @> '[{"code": "x"}]'`, 1],
  [`parts -> 1 ->> 'sku' = '1.10'`, documents.length],
  [`NOT parts @> '[{"sku": "a"}]'`, documents.length],
  [`parts @> '[{"qty": "x", "ok": 3, "at": "never"}]'`, documents.length],
] as const) {
  test(`${condition} reads ${read}`, async () => {
    const sql = `SELECT id FROM nest_parts WHERE ${condition} ORDER BY id`;
    await compare(sql);
    assert.equal(sourcesOf(await db.plan(sql))[0]!['Actual Rows'] ?? 0, read);
  });
}

const type = (await lacks('flattened')) ? 'flat_object' : 'flattened';
test(`every value in a ${type} field finds its row`, { skip: await lacks(type) }, async () => {
  const texts = ['x y', 'A=b', 'a.b', 'é😀', 'a\nb', 'q"r\\', '*', 'null', ''];
  const values = [
    ...texts.map((k) => ({ k })),
    { k: [null, 'v'], n: null },
    { k: [{ z: 'v' }, { y: [['w']] }] },
    [{ k: 'v' }, { k: 'w' }],
    { 'k.z': 'u', e: {}, size: 100 },
  ];
  const table = `nest_${type}`;
  const rows = values.map((parts, id) => ({ id, parts }));
  await createIndex(table, { mappings: fields({ id: 'integer', parts: type }) }, rows);
  await mirror(table);
  const select = `SELECT id FROM ${table} WHERE`;
  for (const value of values)
    assert.ok((await compare(`${select} parts @> $1 ORDER BY id`, [JSON.stringify(value)])).length > 0);
  for (const text of texts) assert.equal((await compare(`${select} parts ->> 'k' = $1`, [text])).length, 1);
  assert.equal(sourcesOf(await db.plan(`${select} parts ->> 'k' = 'x y'`))[0]!['Actual Rows'], 1);
});

test('nested documents become rows', async () => {
  const from = "FROM nest_parts, jsonb_array_elements(parts) e WHERE jsonb_typeof(parts) = 'array'";
  assert.ok((await compare(`SELECT id, e ${from} ORDER BY 1, 2`)).length > 30);
  await compare(`SELECT id, r.* FROM nest_parts LEFT JOIN jsonb_to_recordset(parts) AS r(sku text, qty int) ON true
    WHERE id > 20 ORDER BY id`);
  await compare(`SELECT name, sum(qty) FROM nest_parts, jsonb_to_recordset(parts) AS r(name text, qty int)
    WHERE parts @> '[{"name": "fill"}]' GROUP BY name`);
});

test('fields that were mapped late, or differ between indices, lose no rows', async () => {
  const early = { id: 1, parts: [{ sku: 'a', name: 'n' }] };
  const nested = (types: Record<string, string | object>) =>
    fields({ id: 'integer', parts: { type: 'nested', ...fields(types) } });
  await createIndex('nest_late_1', { mappings: { dynamic: false, ...fields({ id: 'integer' }) } }, [early]);
  await createIndex('nest_late_2', { mappings: { dynamic: false, ...nested({}) } }, [early]);
  await createIndex('nest_late_3', { mappings: nested({ sku: 'keyword', name: 'text' }) }, [early]);
  for (const index of ['nest_late_1', 'nest_late_2', 'nest_late_3'])
    await cluster(
      'PUT',
      `${index}/_mapping`,
      nested({ sku: 'keyword', name: { type: 'text', fields: { raw: { type: 'keyword' } } } }),
    );
  await createIndex('nest_late_4', { mappings: nested({ sku: 'integer' }) }, [{ id: 2, parts: [{ sku: 1 }] }]);
  await createIndex('nest_late_5', { mappings: fields({ id: 'integer', parts: fields({ sku: 'long' }) }) }, [
    { id: 3 },
  ]);
  for (const table of ['nest_late_1', 'nest_late_2', 'nest_late_3', 'nest_late_*']) {
    await mirror(table);
    for (const pattern of ['[{"sku": "a"}]', '[{"name": "n"}]'])
      assert.ok((await compare(`SELECT id FROM "${table}" WHERE parts @> $1`, [pattern])).length > 0);
  }
});
