import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import { refuse, type ProxiedRequest } from '../support/proxy.js';
import { cluster, createIndex } from '../support/services.js';
import { hold, isBulk, rowsOf, Site, startProxy } from './support.js';

const isSwap = ({ path }: ProxiedRequest) => path === '/_aliases';
const forbid = refuse(403, 'security_exception', 'no');

/** A table in full mode, behind a proxy. Unless it is new, it holds the row 1. */
async function setUp(t: TestContext, { isNew = false } = {}) {
  const proxy = await startProxy(t);
  const site = new Site(t, { table: { Mode: 'full' }, parameters: { EsNodes: proxy.url, batch: 1 } });
  if (!isNew) {
    await site.put({ '20190101/a': rowsOf([1]) });
    await site.load();
  }
  const assertHolds = async (numbers: number[], date: string) =>
    assert.deepEqual(
      [await site.numbers(), await site.lastDates(), (await site.indices()).length],
      [numbers, [date], 1],
    );
  return { proxy, site, assertHolds };
}

test('the latest directory replaces everything, and readers see the old rows until then', async (t) => {
  const { proxy, site, assertHolds } = await setUp(t);
  await site.put({ '20190102/a': rowsOf([2]), '20190103/a': rowsOf([3, 4]) });
  const { reached, release } = hold(proxy, isSwap);
  const loading = site.load();
  await reached;
  assert.deepEqual(await site.numbers(), [1]);
  release();
  await loading;
  await assertHolds([3, 4], '20190103');
  assert.match(await site.load(), /files=0/);
  await site.put({ '20190103/late': rowsOf([5]) });
  await site.load();
  await assertHolds([3, 4, 5], '20190103');
});

test('a reader that began before the swap gets all the old rows', async (t) => {
  const { proxy, site, assertHolds } = await setUp(t);
  await site.put({ '20190102/a': rowsOf([2, 3]) });
  await site.load();
  await site.put({ '20190103/a': rowsOf([4]) });
  const { _scroll_id: scroll_id } = await cluster('POST', `${site.name}/_search?scroll=5m&size=1`, {});
  const { reached, release } = hold(proxy, ({ path }) => path.includes('/_stats/'));
  const loading = site.load();
  await reached;
  release();
  assert.deepEqual(await site.numbers(), [4]);
  assert.equal((await cluster('POST', '_search/scroll', { scroll_id, scroll: '5m' })).hits.hits.length, 1);
  await cluster('DELETE', '_search/scroll', { scroll_id });
  await loading;
  await assertHolds([4], '20190103');
});

test('deleting the status loads again, which can go back to an earlier date', async (t) => {
  const { site, assertHolds } = await setUp(t);
  await site.put({ '20190102/a': rowsOf([2]) });
  await site.load();
  await cluster('PUT', `${site.name}/_doc/stray`, { n: 9 });
  await site.remove('status/20190102');
  await site.load();
  await assertHolds([2], '20190102');
  await Promise.all([site.remove('status'), site.remove('in/20190102')]);
  await site.load();
  await assertHolds([1], '20190101');
});

test('an empty, unfinished, all-rejected or unreadable directory leaves the old data', async (t) => {
  const { site, assertHolds } = await setUp(t);
  const cases = [
    ['_SUCCESS', '', 0, /it has no files/],
    ['a._COPYING_', rowsOf([2]), 0, /it holds a._COPYING_/],
    ['a', '\n', 1, /no row of 20190102 could be indexed/],
    ['a', 'bad,row\n', 1, /no row of 20190102 could be indexed/],
    ['a.gz', 'not gzip', 1, /not whole gzip/],
  ] as const;
  for (const [name, content, status, message] of cases) {
    await site.put({ [`20190102/${name}`]: content });
    assert.match(await site.load(status), message);
    assert.deepEqual([await site.numbers(), await site.lastDates()], [[1], ['20190101']]);
    await site.remove(`in/20190102/${name}`);
  }
  await site.put({ '20190102/a': `${rowsOf([2])}bad,row\n` });
  await site.load(2);
  await assertHolds([2], '20190102');
});

test('an index that lacks a row is not swapped in', async (t) => {
  const { proxy, site, assertHolds } = await setUp(t);
  await site.put({ '20190102/a': rowsOf([2, 3]) });
  proxy.inject(isBulk, () => ({ status: 200, body: '{"errors":false,"items":[{"index":{"status":201}}]}' }), 1);
  assert.match(await site.load(1), /had 1 documents after 2 rows/);
  await assertHolds([1], '20190101');
});

test('a failed swap, or a lost reply to it, is finished without sending rows again', async (t) => {
  const { proxy, site, assertHolds } = await setUp(t);
  await site.put({ '20190102/a': rowsOf([2]) });
  proxy.inject(isSwap, forbid, 1);
  await site.load(1);
  proxy.reset();
  proxy.inject(isSwap, async (forward) => ({ ...(await forward()), hangUpAfter: 0 }), 1);
  await site.load();
  await assertHolds([2], '20190102');
  assert.deepEqual(proxy.requests.filter(isBulk), []);
});

test("an index of the table's name is replaced, and the definition's aliases come with the swap", async (t) => {
  const definition = { aliases: {} as Record<string, object> };
  const site = new Site(t, { table: { Mode: 'full' }, definition });
  definition.aliases[`${site.name}_big`] = { filter: { range: { n: { gt: 1 } } } };
  site.configure();
  await createIndex(site.name, {}, [{ n: 7 }]);
  await site.put({ '20190101/a': rowsOf([1, 2]) });
  await site.load();
  assert.deepEqual([await site.numbers(), await site.numbers(`${site.name}_big`)], [[1, 2], [2]]);
});

test("an index that the user put behind the table's alias is not deleted", async (t) => {
  const { site } = await setUp(t, { isNew: true });
  await createIndex(`${site.name}-mine`, { aliases: { [site.name]: {} } }, [{ n: 7 }]);
  await site.put({ '20190101/a': rowsOf([1]) });
  await site.load();
  assert.deepEqual([await site.numbers(), await site.numbers(`${site.name}-mine`)], [[1], [7]]);
});

for (const isNew of [true, false]) {
  for (const [moment, matches] of Object.entries({ 'a bulk': isBulk, 'the swap': isSwap })) {
    for (const newer of [false, true]) {
      const title = `a loader of ${isNew ? 'a new' : 'an old'} table stalls at ${moment}, while another loads`;
      test(`${title} ${newer ? 'a later' : 'the same'} date`, async (t) => {
        const { proxy, site, assertHolds } = await setUp(t, { isNew });
        await site.put({ '20190102/a': rowsOf([2, 3]) });
        const { reached, release } = hold(proxy, matches);
        const stalled = site.load();
        await reached;
        if (newer) await site.put({ '20190103/a': rowsOf([4]) });
        await site.load();
        assert.deepEqual(await site.numbers(), newer ? [4] : [2, 3]);
        release();
        await stalled;
        await (newer ? assertHolds([4], '20190103') : assertHolds([2, 3], '20190102'));
      });
    }
  }
}

test('a loader that finishes first leaves alone the index of one that has a later date', async (t) => {
  const { proxy, site, assertHolds } = await setUp(t);
  await site.put({ '20190102/a': rowsOf([2]) });
  const first = hold(proxy, isSwap);
  const earlier = site.load();
  await first.reached;
  await site.put({ '20190103/a': rowsOf([3, 4]) });
  const second = hold(proxy, isBulk);
  const later = site.load();
  await second.reached;
  first.release();
  await earlier;
  assert.deepEqual([await site.numbers(), (await site.indices()).length], [[2], 2]);
  second.release();
  assert.match(await later, /files=1 indexed=2/);
  await assertHolds([3, 4], '20190103');
});

test('rejects of replaced data are not reloaded into the new data', async (t) => {
  const { site, assertHolds } = await setUp(t);
  await site.put({ '20190102/a': `${rowsOf([2])}bad,row\n` });
  await site.load(2);
  await site.put({ '20190103/a': rowsOf([3]) });
  await site.load();
  assert.match((await site.reload()).said, /does not exist any more/);
  await assertHolds([3], '20190103');
});
