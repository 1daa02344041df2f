import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { lacks } from '../support/features.js';
import { createIndex } from '../support/services.js';
import { connect, fields, range, serve } from './support.js';

const db = await connect(await serve());

const commentsOf = (table: string) =>
  db.rows(
    'SELECT attname, col_description(attrelid, attnum) FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0 ORDER BY attnum',
    [table],
  );

const lacksConstants = await lacks({ type: 'constant_keyword', value: 'a' });

test('columns keep their spelling, and come in byte order', async () => {
  const document = { b: 1, a: { z: 2, B: 3 }, Z: 4, é: 5, a_: 6, 'a b': 7, '😀': 8, ｚ: 9, 'q"': 10 };
  await createIndex('columns_order', {}, [document]);
  const names = ['Z', 'a b', 'a.B', 'a.z', 'a_', 'b', 'q"', 'é', 'ｚ', '😀'];
  assert.deepEqual(await db.names('SELECT * FROM columns_order'), names);
  assert.deepEqual(await db.lines('TABLE columns_order'), ['4|7|3|2|6|1|10|5|9|8']);
});

test('each field type has its column type', async (t) => {
  const types = {
    keyword: 'character varying',
    text: 'character varying',
    wildcard: 'character varying',
    match_only_text: 'character varying',
    long: 'bigint',
    integer: 'integer',
    short: 'smallint',
    byte: 'smallint',
    unsigned_long: 'numeric',
    double: 'double precision',
    float: 'double precision',
    half_float: 'double precision',
    boolean: 'boolean',
    binary: 'bytea',
    ip: 'inet',
    date: 'timestamp with time zone',
    date_nanos: 'timestamp with time zone',
    nested: 'jsonb',
    flat_object: 'jsonb',
    flattened: 'jsonb',
    geo_point: 'jsonb',
    integer_range: 'jsonb',
  };
  const known: Record<string, string> = {};
  for (const [type, columnType] of Object.entries(types)) {
    const lack = await lacks(type);
    if (lack) t.diagnostic(`left out, as ${lack}`);
    else known[type] = columnType;
  }
  const mappings = fields(Object.fromEntries(Object.keys(known).map((type) => [type, type])));
  await createIndex('columns_types', { mappings });
  const listed = await db.rows(
    `SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'columns_types'`,
  );
  assert.deepEqual(Object.fromEntries(listed), known);
});

test('a multi-field is no column', async () => {
  await createIndex('columns_multi', {}, [{ title: 'x' }]);
  assert.deepEqual(await db.names('SELECT * FROM columns_multi'), ['title']);
  assert.equal((await db.failure('SELECT "title.keyword" FROM columns_multi')).code, '42703');
});

test('an index without fields has rows but no columns', async () => {
  await createIndex('columns_none', {}, [{}, {}]);
  assert.deepEqual(await db.rows('SELECT * FROM columns_none'), [[], []]);
  assert.equal(await db.value('SELECT count(*) FROM columns_none'), '2');
});

describe('a name over 63 bytes', () => {
  test('is cut as PostgreSQL cuts it, and is whole in its comment', async () => {
    const [ascii, accented] = ['a'.repeat(80), 'é'.repeat(40)];
    await createIndex('columns_long', {}, [{ [ascii]: 1, [accented]: 2 }]);
    assert.deepEqual(await commentsOf('columns_long'), [
      ['a'.repeat(63), ascii],
      ['é'.repeat(31), accented],
    ]);
    assert.deepEqual(await db.lines(`SELECT ${ascii}, "${accented}" FROM columns_long WHERE ${ascii} = 1`), ['1|2']);
    assert.equal(await db.value(`SELECT sum(${ascii}) FROM columns_long`), '1');
  });

  test('gets a hash where it would collide, and leaves a name that fits alone', async () => {
    const stem = 'c'.repeat(63);
    const document = { [stem]: 1, [`${stem}x`]: 2, [`${stem}y`]: 3 };
    await createIndex('columns_collide', {}, [document]);
    const columns = await commentsOf('columns_collide');
    assert.deepEqual(columns[0], [stem, null]);
    assert.equal(new Set(columns.map(([name]) => name)).size, 3);
    for (const [name, path] of columns.slice(1)) {
      assert.match(name!, /^c{56}_[\da-f]{6}$/);
      assert.equal(await db.value(`SELECT ${name} FROM columns_collide WHERE ${name} > 0`), String(document[path!]));
    }
  });
});

test("fields may have the names of PostgreSQL's system columns", async () => {
  await createIndex('columns_system', {}, [{ cmax: 1, cmin: 2, ctid: 3, oid: 4, tableoid: 5, xmax: 6, xmin: 7 }]);
  const names = ['cmax', 'cmin', 'ctid', 'oid', 'tableoid', 'xmax', 'xmin'];
  assert.deepEqual(await db.names('SELECT * FROM columns_system'), names);
  assert.deepEqual(await db.lines('SELECT xmin + xmax, ctid, tableoid FROM columns_system WHERE cmin = 2'), ['13|3|5']);
  assert.deepEqual(await db.lines('SELECT _id, tableoid FROM columns_system'), ['1|5']);
});

test('fields beyond 1,600 columns are left out with a warning, and reached through _source', async () => {
  const document = Object.fromEntries(range(1610, 1000).map((i) => [`f${i}`, i]));
  await createIndex('columns_wide', { settings: { 'mapping.total_fields.limit': 2000 } }, [document]);
  const warnings: string[] = [];
  db.client.on('notice', ({ severity, message, hint }) => warnings.push(`${severity}: ${message} ${hint}`));
  assert.deepEqual(await db.rows('SELECT * FROM columns_wide'), [range(1600, 1000).map(String)]);
  assert.match(warnings.join('\n'), /^WARNING: .*"columns_wide" has 10 fields beyond .* 1600 columns.*_source.*$/);
  assert.deepEqual(await db.lines(`SELECT f2599, _source ->> 'f2609' FROM columns_wide`), ['2599|2609']);
  assert.equal(await db.value('SELECT count(*) FROM (SELECT * FROM columns_wide ORDER BY f1000 + 1) w'), '1');
  assert.equal((await db.failure('SELECT f2600 FROM columns_wide')).code, '42703');
});

test('_meta.trino declares arrays, by a tree of names or by a path', async () => {
  const trino = {
    tags: { isArray: true },
    a: { b: { isArray: true } },
    'a.c': { isArray: true },
    n: { isArray: false },
  };
  const mappings = { _meta: { trino }, ...fields({ tags: 'keyword', 'a.b': 'integer', 'a.c': 'long', n: 'integer' }) };
  await createIndex('columns_declared', { mappings }, [{ tags: 'x', a: { b: 1, c: 2 }, n: 1 }, { n: 2 }]);
  assert.deepEqual(await db.lines('SELECT * FROM columns_declared ORDER BY n'), ['{1}|{2}|1|{x}', 'NULL|NULL|2|NULL']);
  assert.deepEqual(await db.lines(`SELECT n FROM columns_declared WHERE 'x' = ANY (tags)`), ['1']);
});

describe('a field kept out of _source', () => {
  const kept = fields({
    id: 'integer',
    day: { type: 'date', store: true, doc_values: false },
    lost: 'text',
    note: { type: 'text', store: true },
    tag: 'keyword',
  });
  const documents = [{ id: 1, day: '2024-03-01', lost: 'x', note: 'Hello, "you"', tag: 'a' }, { id: 2 }];
  const sources = { excluded: { excludes: ['day', 'lost', 'no*', 'tag'] }, disabled: { enabled: false } };

  for (const [name, _source] of Object.entries(sources)) {
    test(`reads its doc values or stored value, or is no column (${name})`, async () => {
      const table = `columns_${name}`;
      await createIndex(table, { mappings: { _source, ...kept } }, documents);
      assert.deepEqual(await db.names(`SELECT * FROM ${table}`), ['day', 'id', 'note', 'tag']);
      assert.deepEqual(await db.lines(`SELECT * FROM ${table} ORDER BY id`), [
        '2024-03-01 00:00:00+00|1|Hello, "you"|a',
        'NULL|2|NULL|NULL',
      ]);
      assert.deepEqual(await db.lines(`SELECT _id, upper(tag) FROM ${table} WHERE note LIKE 'Hello%'`), ['1|A']);
      assert.deepEqual(await db.lines(`SELECT _id FROM ${table} WHERE day IS NULL`), ['2']);
    });
  }

  test('is an array if it holds several values', async () => {
    const mappings = { _source: { enabled: false }, ...kept };
    await createIndex('columns_kept_arrays', { mappings }, [{ note: ['x', 'y'], tag: ['a', 'b'] }]);
    assert.deepEqual(await db.lines('SELECT note, tag, _source FROM columns_kept_arrays'), ['{x,y}|{a,b}|NULL']);
  });
});

test('a constant_keyword reads the constant of its own index', { skip: lacksConstants }, async () => {
  for (const value of ['prod', 'test']) {
    const mappings = fields({ env: { type: 'constant_keyword', value }, n: 'integer' });
    await createIndex(`columns_constant_${value}`, { mappings }, [{ n: 1 }, { n: 2, env: value }]);
  }
  assert.deepEqual(await db.lines('SELECT env FROM columns_constant_prod'), ['prod', 'prod']);
  const both = '"columns_constant_*"';
  assert.deepEqual(await db.lines(`SELECT env, sum(n) FROM ${both} GROUP BY 1 ORDER BY 1`), ['prod|3', 'test|3']);
  assert.deepEqual(await db.lines(`SELECT n FROM ${both} WHERE env <> 'prod' ORDER BY n`), ['1', '2']);
});
