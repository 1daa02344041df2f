import assert from 'node:assert/strict';
import { test } from 'node:test';
import { scanTableName } from '#src/engine/scan-tables.js';
import { deferred, drain, feed, feedOf, integers, scanName, startPool } from './support.js';

const { stream, rows, value } = await startPool({ maxEngines: 1 });

test('chunks of any size are read in order', async () => {
  const shared = integers(100_001, 4000);
  const chunks = [
    integers(0, 1),
    Buffer.alloc(0),
    integers(1, 100_000),
    shared.subarray(0, 20_000),
    shared.subarray(20_000),
  ];
  const sql = `SELECT count(*), bool_and(c1 = n - 1) FROM (SELECT c1, row_number() OVER () n FROM ${scanName()}) s`;
  assert.deepEqual(await rows(sql, { scans: [feedOf(...chunks)] }), [['104001', 't']]);
});

test('a scan may have no rows or no columns', async () => {
  assert.equal(await value(`SELECT count(*) FROM ${scanName()}`, { scans: [feedOf()] }), '0');
  const scans = [{ ...feedOf(Buffer.alloc(6)), columns: [] }];
  assert.equal(await value(`SELECT count(*) FROM pg_elastigres.${scanTableName(0, [])}`, { scans }), '3');
});

test('two scans are joined by hashing, with their estimates', async () => {
  const sql = `SELECT count(*) FROM ${scanName(0)} a JOIN ${scanName(1)} b USING (c1)`;
  assert.equal(
    await value(sql, { scans: [feedOf(integers(0, 200_000)), feedOf(integers(150_000, 200_000))] }),
    '50000',
  );
  const unopened = () => assert.fail('EXPLAIN opened a feed');
  const plan = await rows(`EXPLAIN ${sql}`, { scans: [feed(unopened, 3e9), feed(unopened, 1000)] });
  assert.match(plan.join(), /Hash Join.* rows=3000000000 .* rows=1000 /);
});

test('LIMIT stops an endless feed after a bounded read-ahead', async () => {
  const stopped = deferred();
  let chunks = 0;
  const endless = feed(async function* () {
    try {
      for (; ; chunks++) yield integers(0, 10_000);
    } finally {
      stopped.resolve();
    }
  });
  assert.equal(await value(`SELECT c1 FROM ${scanName()} LIMIT 1`, { scans: [endless] }), '0');
  await stopped.promise;
  assert.ok(chunks < 20, `read ${chunks} chunks`);
});

test('rows flow while the feed is waiting', async () => {
  const gotRows = deferred();
  const slow = feed(async function* () {
    yield integers(0, 10_000);
    await gotRows.promise;
    yield integers(0, 10_000);
  });
  const output = stream(`SELECT c1 FROM ${scanName()} WHERE c1 = 5`, { scans: [slow] });
  assert.ok('count' in (await output.next()));
  gotRows.resolve();
  assert.equal((await drain(output)).tag, 'SELECT 2');
});

test("a feed's error is the statement's, if PostgreSQL reads that far", async () => {
  const error = new RangeError('shard failed');
  const failing = feed(async function* () {
    yield integers(0, 10_000);
    throw error;
  });
  const failingAtOnce = feed(() => {
    throw error;
  });
  for (const scan of [failing, failingAtOnce]) {
    await assert.rejects(rows(`SELECT count(*) FROM ${scanName()}`, { scans: [scan] }), (thrown) => thrown === error);
  }
  assert.equal(await value(`SELECT c1 FROM ${scanName()} LIMIT 1`, { scans: [failing] }), '0');
});

test('a scan is read once, unless it is materialized', async () => {
  const outer = 'SELECT (SELECT count(*) FROM s WHERE c1 < n) FROM generate_series(1, 2) n';
  const run = (how: string) =>
    rows(`WITH s AS ${how} (TABLE ${scanName()}) ${outer}`, { scans: [feedOf(integers(0, 5))] });
  await assert.rejects(run('NOT MATERIALIZED'), { code: 'XX000', message: /second time/ });
  assert.deepEqual(await run('MATERIALIZED'), [['1'], ['2']]);
});

test('a statement may use more scan tables than are kept', async () => {
  const slots = Array.from({ length: 300 }, (_, slot) => slot);
  const sql = `SELECT sum(c1) FROM (${slots.map((slot) => `TABLE ${scanName(slot)}`).join(' UNION ALL ')}) s`;
  for (let run = 0; run < 2; run++) {
    assert.equal(await value(sql, { scans: slots.map((slot) => feedOf(integers(slot, 1))) }), '44850');
  }
  assert.equal(await value('SELECT count(*) FROM pg_foreign_table'), '256');
});
