import assert from 'node:assert/strict';
import { test } from 'node:test';
import { OUTLINE } from '#src/engine/contract.js';
import { findTablesSeen } from '#src/query/catalog-probe.js';
import { keyOf } from '#src/sql/names.js';
import { parseStatement } from '#src/sql/parser.js';
import { Dice } from '../differential/dice.js';
import { context, startPool, table } from './support.js';

const [whole, narrow, outlined] = await Promise.all([1, 2, 3].map(() => startPool({ maxEngines: 1 })));
const tables = ['t1', 't2', 't3'].map((name, i) => ({
  ...table(name, [], { version: 'whole' }),
  columns: ['x', 'y', 'z']
    .slice(i)
    .map((column) => ({ name: column, type: 'int4', isArray: false, comment: column }) as const),
  comment: `about ${name}`,
  rowEstimate: i,
}));
const outlineOf = (name: string) => table(name, [], { version: OUTLINE });

/** Checks that the tables that are found are enough to give the right answer, and names them: in parentheses, for a comment. */
async function seenBy(sql: string) {
  const job = { context: context(), tables: tables.map(({ name }) => outlineOf(name)) };
  const seen = await findTablesSeen(outlined!.engines, job, parseStatement(sql), []);
  if (!seen) return 'all';
  const found = tables.filter((candidate) => seen.has(keyOf(candidate)));
  const some = tables.map((full) => {
    const sight = seen.get(keyOf(full));
    return sight === 'details' ? full : table(full.name, [`wrong ${sight}`], { comment: sight && full.comment });
  });
  assert.deepEqual(await narrow!.rows(sql, { tables: some }), await whole!.rows(sql, { tables }), sql);
  return found.map((one) => (seen.get(keyOf(one)) === 'comment' ? `(${one.name})` : one.name)).join();
}

const columns = 'SELECT count(a.attname) FROM';
const T2 = "'t2'::regclass";
for (const [sql, expected] of [
  [`${columns} pg_attribute a WHERE attrelid = ${T2}`, 't2'],
  [`${columns} pg_attribute a, pg_class c WHERE attrelid = c.oid AND relname ~ 't[13]$' AND attname = 'z'`, 't1,t3'],
  [`${columns} pg_attribute a LEFT JOIN pg_class c ON attrelid = c.oid WHERE relname = 't1'`, 't1'],
  [`${columns} pg_attribute a WHERE attrelid IN (SELECT oid FROM pg_class WHERE relname = 't3')`, 't3'],
  [`${columns} pg_attribute a JOIN (SELECT conrelid FROM pg_constraint) k ON conrelid = attrelid`, ''],
  [
    `SELECT count(description) FROM pg_class c LEFT JOIN pg_attribute ON attrelid = c.oid
     LEFT JOIN pg_description ON objoid = attrelid WHERE relname = 't1'`,
    't1',
  ],
  ["SELECT column_name FROM information_schema.columns WHERE quote_ident(table_name) = 't2' ORDER BY 1", 't2'],
  ["SELECT relnatts, reltuples, obj_description(oid) FROM pg_class WHERE relname = 't3'", 't3'],
  [`SELECT obj_description(${T2}), has_column_privilege('t1', 'x', 'SELECT')`, 't1,(t2)'],
  [`SELECT (SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid) FROM pg_class c WHERE oid = ${T2}`, 't2'],
  [
    'SELECT count(description) FROM pg_class c LEFT JOIN pg_description ON objoid = c.oid AND objsubid = 0',
    '(t1),(t2),(t3)',
  ],
  [
    `${columns} pg_attribute a, (SELECT oid, relnatts FROM pg_class WHERE relname = 't1' LIMIT 1) c WHERE attrelid = oid`,
    't1',
  ],
  [`WITH w AS (${columns} pg_attribute a WHERE attrelid = ${T2}) TABLE w UNION ALL SELECT 0`, 't2'],

  [`${columns} pg_attribute a WHERE attrelid = ${T2} OR attname = 'x'`, 't1,t2,t3'],
  [`${columns} pg_attribute a LEFT JOIN pg_class c ON attrelid = c.oid AND relname = 't1'`, 't1,t2,t3'],
  [`SELECT count(*) FROM pg_class c LEFT JOIN pg_description ON objoid = c.oid WHERE objoid IS NULL`, 't1,t2,t3'],
  [`${columns} pg_attribute a WHERE attrelid IN (SELECT oid FROM pg_class WHERE relname ~ '^t3' LIMIT 1)`, 't1,t2,t3'],
  [`${columns} pg_attribute a, pg_class c WHERE attrelid = c.oid AND relnatts = 2`, 't1,t2,t3'],
  [`SELECT count(*), (${columns} pg_attribute a) FROM pg_class WHERE false`, 't1,t2,t3'],
  [`WITH pg_type AS (SELECT ${T2} oid) ${columns} pg_attribute a, pg_type t WHERE attrelid = t.oid`, 't1,t2,t3'],
  [`${columns} pg_attribute a WHERE attrelid = ${T2} AND set_config('a.b', '', true) = ''`, 'all'],
  [`${columns} pg_attribute a WHERE attrelid::int8 * sign(random()) < 0`, 't1,t2,t3'],
  [`${columns} pg_attribute a (tab, attname, attrelid) WHERE a.attrelid = 23`, 'all'],
  [`SELECT count(*) FROM information_schema.column_privileges WHERE table_name = 't1'`, 'all'],
  [`SELECT pg_describe_object('pg_class'::regclass, ${T2}, 1)`, 'all'],
  [`${columns} pg_attribute a WHERE attnum > 9999 AND 1 / (attrelid::int8 - 1259) = 0`, 'all'],
] as const)
  test(sql.replaceAll(/\s+/g, ' '), async () => assert.equal(await seenBy(sql), expected));

test('random joins and subqueries see no table but those that are found', async () => {
  const dice = new Dice(1);
  const relations = [
    { from: 'pg_class', key: 'oid', detail: 'relname::text' },
    { from: 'pg_class', key: 'oid', detail: 'relnatts::text' },
    {
      from: "(SELECT objoid, description FROM pg_description WHERE objsubid = 0 AND description ~ 't[12]$')",
      key: 'objoid',
      detail: 'description',
    },
    { from: 'pg_description', key: 'objoid', detail: 'description' },
    { from: 'pg_attribute', key: 'attrelid', detail: 'attname::text' },
  ];
  const anyTable = () => `'${dice.pick(tables).name}'::regclass::oid`;
  let narrowed = 0;
  for (let round = 0; round < 60; round++) {
    const ranges = [0, 1, 2].map((i) => {
      const { from, key, detail } = dice.pick(i === round % 3 ? relations.slice(2) : relations.slice(0, 4));
      return { from: `${from} r${i}`, key: `r${i}.${key}`, detail: `r${i}.${detail}` };
    });
    const condition = (scope: typeof ranges) => {
      const { key, detail } = dice.pick(scope);
      return dice.pick([
        `${key} = ${anyTable()}`,
        `${key} IN (${anyTable()}, ${anyTable()})`,
        `coalesce(${key}, ${anyTable()}) = ${anyTable()}`,
        `${key} IS NULL`,
        `${key} <> ${anyTable()}`,
        `${detail} ~ '[2y]$'`,
        `NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = ${key} AND attname = 'y')`,
        'true',
      ]);
    };
    const join = (left: string, lefts: typeof ranges, right: string, rights: typeof ranges) => {
      const { key } = dice.pick(lefts);
      const link = `${dice.pick([key, key, `coalesce(${key}, ${anyTable()})`])} = ${dice.pick(rights).key}`;
      const on = `${link} AND ${condition([...lefts, ...rights])}`;
      return `(${left} ${dice.pick(['', 'LEFT', 'LEFT', 'RIGHT', 'FULL'])} JOIN ${right} ON ${on})`;
    };
    const [a, b, c] = ranges as [(typeof ranges)[0], (typeof ranges)[0], (typeof ranges)[0]];
    const from = dice.pick([
      join(join(a.from, [a], b.from, [b]), [a, b], c.from, [c]),
      join(a.from, [a], join(b.from, [b], c.from, [c]), [b, c]),
    ]);
    const shown = `concat_ws('|', ${ranges.map(({ detail }) => detail).join()})`;
    const seen = await seenBy(
      `SELECT count(*), sum(hashtext(${shown})) FROM ${from} WHERE ${condition(ranges)} AND ${condition(ranges)}`,
    );
    if (seen !== 'all' && seen.split(',').length < tables.length) narrowed++;
  }
  assert.ok(narrowed >= 10, `${narrowed} were narrowed`);
});

test('outlines that are made together are listed as those that are made one by one', async () => {
  const listing = ['pg_class', 'pg_type', 'pg_depend'].map(
    (catalog) => `SELECT to_jsonb(r) - 'relfrozenxid' FROM ${catalog} r
      WHERE ${catalog === 'pg_depend' ? 'objid' : 'oid'} >= ${2 ** 24}`,
  );
  const sql = `${listing.join(' UNION ALL ')} ORDER BY 1`;
  const long = 'l'.repeat(62);
  for (const names of [
    ['a', "it's \\ é", `${long}1`],
    ['b', `${long}2`, `${long}3`, '_b'],
  ]) {
    const [copied, created] = await Promise.all([
      narrow!.rows(sql, { tables: names.map(outlineOf), isWholeCatalog: true }),
      whole!.rows(sql, { tables: names.map((name) => table(name, [])), isWholeCatalog: true }),
    ]);
    assert.equal(created.length, 6 * names.length);
    assert.deepEqual(copied, created);
  }
  assert.deepEqual(await narrow!.rows('SELECT attname FROM pg_attribute WHERE false', { tables }), []);
});
