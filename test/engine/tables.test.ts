import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { TableDefinition } from '#src/engine/contract.js';
import { OidRegistry } from '#src/engine/table-ledger.js';
import { context, feedOf, scanName, startPool, table } from './support.js';

const { engines, rows, value } = await startPool({ maxEngines: 1 });
const whole = (...tables: TableDefinition[]) => ({ tables, isWholeCatalog: true });
const LISTING = `SELECT table_schema || '.' || table_name FROM information_schema.tables
  WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1`;
const OIDS = "SELECT oid, reltype, relnamespace FROM pg_class WHERE relname = 'logs'";

test('a placeholder looks like a plain table', async () => {
  const columns = [{ name: 'a.b', type: 'varchar', isArray: true, comment: "it's\\\0" }] as const;
  const sql = `SELECT relkind, relrowsecurity, reltuples, obj_description(oid), col_description(oid, 1),
      has_table_privilege(oid, 'SELECT'), has_table_privilege(oid, 'INSERT'),
      (SELECT udt_name FROM information_schema.columns WHERE table_name = relname AND column_name = 'a.b')
    FROM pg_class WHERE relname = 'we"b-*'`;
  const definition = table('we"b-*', [], { columns, comment: 'Web', rowEstimate: 12 });
  assert.deepEqual(await rows(sql, whole(definition)), [['r', 'f', '12', 'Web', "it's\\\uFFFD", 't', 'f', '_varchar']]);
  assert.equal((await rows(sql, whole({ ...definition, rowEstimate: 13 })))[0]?.[2], '13');
});

test('OIDs survive redefinition, and agree between pools', async () => {
  const logs = (...columns: string[]) => table('logs', columns, { schema: 'other' });
  const first = await rows(OIDS, whole(logs('a')));
  assert.equal(first.length, 1);
  assert.deepEqual(await rows(OIDS, whole(logs('b', 'c'))), first);
  assert.deepEqual(await rows(OIDS, whole()), []);
  assert.deepEqual(await rows(OIDS, whole(logs('d'))), first);
  const second = await startPool({ maxEngines: 1 });
  assert.deepEqual(await second.rows(OIDS, whole(table('earlier', []), logs('e'))), first);
});

test('names whose hashes collide get OIDs of their own', () => {
  const oids = new OidRegistry();
  const names = Array.from({ length: 80_000 }, (_, index) => `t${index}`);
  const assigned = names.map((name) => oids.oidOf('public', name));
  assert.equal(new Set(assigned).size, names.length);
  assert.ok(names.some((name, index) => new OidRegistry().oidOf('public', name) !== assigned[index]));
});

test('tables and schemas go when absent, and scan tables are never listed', async () => {
  await rows(`TABLE ${scanName()}`, { scans: [feedOf()] });
  const all = whole(table('a', []), table('b', []), table('c', [], { schema: 's' }));
  assert.deepEqual((await rows(LISTING, all)).flat(), ['public.a', 'public.b', 's.c']);
  const absentTables = [{ schema: 'public', name: 'a' }];
  assert.deepEqual((await rows(LISTING, { absentTables })).flat(), ['public.b', 's.c']);
  assert.equal(await value("SELECT to_regnamespace('s')", whole(table('b', []))), null);
});

test('columns may be named like system columns', async () => {
  const names = ['xmin', 'xmax', 'cmin', 'cmax', 'ctid', 'tableoid'];
  for (const version of ['1', '2']) {
    const job = { context: context(), tables: [table('box', names, { version })] };
    const { fields = [] } = await engines.describe(job, 'SELECT *, ctid + 1 AS next FROM box', []);
    assert.deepEqual(
      fields.map(({ name, typeOid }) => [name, typeOid]),
      [...names, 'next'].map((name) => [name, 23]),
    );
    assert.match(await engines.bind(job, 'SELECT xmax FROM box'), /^SELECT box.xmax\s+FROM public.box$/);
  }
});

test('tables may be named like types, array types and catalogs', async () => {
  const names = ['foo', '_foo', '_bar', 'bar', 'int4', 'text', 'pg_class', 'x'.repeat(63)];
  for (const version of ['1', '2']) {
    const listed = await rows(LISTING, whole(...names.map((name) => table(name, ['a'], { version }))));
    assert.deepEqual(listed.flat(), names.map((name) => `public.${name}`).toSorted());
  }
});

test('a table may have 1,600 columns', async () => {
  const columns = Array.from({ length: 1600 }, (_, index) => `c${index}`);
  const { fields } = await engines.describe({ context: context(), tables: [table('wide', columns)] }, 'TABLE wide', []);
  assert.equal(fields?.length, 1600);
});

test('a definition that PostgreSQL refuses does no lasting harm', async () => {
  const [before, after] = [table('before', []), table('after', [])];
  await assert.rejects(rows(LISTING, whole(before, table('bad', ['a', 'a']), after)), { code: '42701' });
  const listed = await rows(LISTING, whole(before, table('bad', ['a']), after));
  assert.deepEqual(listed.flat(), ['public.after', 'public.bad', 'public.before']);
});
