import assert from 'node:assert/strict';
import { test } from 'node:test';
import { lacksIndex } from '../support/features.js';
import { FaultProxy, refuse } from '../support/proxy.js';
import { cluster, createIndex } from '../support/services.js';
import { atEnd, connect, fields, range, serve } from './support.js';

const DAYS = range(5);
const proxy = await new FaultProxy().start();
atEnd(() => proxy.stop());
const db = await connect(await serve({ clusterUrl: proxy.url, pageSize: 20 }));

async function createDays(name: string, settings?: object) {
  const definition = { settings, mappings: fields({ n: 'integer', note: 'text' }), aliases: { [`${name}_all`]: {} } };
  const documentsOf = (day: number) => range(100, 100 * day).map((n) => ({ n, note: 'x' }));
  await Promise.all(DAYS.map((day) => createIndex(`${name}-${day}`, definition, documentsOf(day))));
}

const numbersIn = async (table: string) =>
  (await db.rows(`SELECT n, note FROM ${table}`)).map(([n]) => Number(n)).sort((a, b) => a - b);
const changeAliases = (...actions: object[]) => cluster('POST', '_aliases', { actions });

test('a long read of a pattern scrolls each index by itself', async () => {
  await createDays('days_apart');
  assert.deepEqual(await numbersIn('"days_apart-*"'), range(500, 100));
  for (const day of DAYS) assert.ok(proxy.requests.some(({ path }) => path.startsWith(`/days_apart-${day}/_search`)));
});

test('it follows an alias that has lost an index, or gained a filter', async () => {
  await createDays('days_alias');
  const alias = 'days_alias_all';
  assert.deepEqual(await numbersIn(alias), range(500, 100));
  await changeAliases({ remove: { index: 'days_alias-5', alias } });
  assert.deepEqual(await numbersIn(alias), range(400, 100));
  await changeAliases({ add: { index: 'days_alias-1', alias, filter: { range: { n: { gte: 150 } } } } });
  assert.deepEqual(await numbersIn(alias), range(350, 150));
  assert.deepEqual(await numbersIn('"days_alias_a*"'), range(350, 150));
  // These come from doc values.
  assert.equal((await db.rows('SELECT n FROM "days_alias_a*"')).length, 350);
});

const hidden = { hidden: true };

test(
  'a pattern shows of hidden indices what their alias does',
  { skip: await lacksIndex({ settings: hidden }) },
  async () => {
    await createDays('days_hidden', hidden);
    const filter = { range: { n: { gte: 150 } } };
    await changeAliases(
      ...DAYS.map((day) => ({ add: { index: `days_hidden-${day}`, alias: 'days_hidden-late', filter } })),
    );
    assert.deepEqual(await numbersIn('"days_hidden-*"'), range(450, 150));
  },
);

test('a user with rights to an alias alone reads through it', async () => {
  await createDays('days_rights');
  const denial = refuse(403, 'security_exception', 'no permissions');
  const rule = proxy.inject(({ path }) => path.startsWith('/days_rights-'), denial);
  assert.deepEqual(await numbersIn('days_rights_all'), range(500, 100));
  assert.ok(rule.hits > 0);
});
