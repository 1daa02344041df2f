import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { cluster } from '../support/services.js';
import { hold, isBulk, range, rowsOf, Site, startProxy } from './support.js';

test('loads files and directories, plain and gzip, and then only later dates', async (t) => {
  const site = new Site(t, { parameters: { batch: 2 } });
  await site.put({
    '20190102/a.csv': rowsOf([1, 2, 3]),
    '20190102/part/b.gz': Buffer.concat([gzipSync(rowsOf([4])), gzipSync(rowsOf([5]))]),
    '20190102/empty.gz': '',
    '20190102/_SUCCESS': 'not,rows',
    '2019-01-03/a': rowsOf([99]),
  });
  assert.match(await site.load(), /2019-01-03 not loaded: only directories named yyyyMMdd/);
  assert.deepEqual(await site.lastDates(), ['20190102']);
  await site.put({ '20190101/a': rowsOf([0]), '20190104/a': rowsOf([6]) });
  assert.match(await site.load(), /20190101 not loaded: StatusConfig was already at 20190102[^]*files=1 indexed=1 /);
  assert.deepEqual([await site.numbers(), await site.lastDates()], [range(1, 7), ['20190104']]);
  assert.match(await site.load(), /20190101 not loaded[^]*files=0/);
});

test('periodic mode makes an index for each period', async (t) => {
  const site = new Site(t, { table: { Mode: 'Periodic', Period: 'WEEK' } });
  await site.put({ '20181230/a': rowsOf([1]), '20181231/a': rowsOf([2]), '20190106/a': rowsOf([3]) });
  await site.load();
  assert.deepEqual(await site.indices(), [`${site.name}_2018052`, `${site.name}_2019001`]);
  assert.deepEqual(await site.numbers(`${site.name}_2019001`), [2, 3]);
});

test('a directory that is being written waits, and so do later ones', async (t) => {
  const site = new Site(t);
  await site.put({ '20190101/a': rowsOf([1]), '20190102/a': rowsOf([2]), '20190103/a': rowsOf([3]) });
  for (const sign of ['b._COPYING_', 'sub/_temporary/0/part']) {
    await site.put({ [`20190102/${sign}`]: '9' });
    assert.match(await site.load(), /20190102 waits, because it holds/);
    assert.deepEqual([await site.numbers(), await site.lastDates()], [[1], ['20190101']]);
    await site.remove(`in/20190102/${sign.split('/')[0]}`);
  }
  await site.load();
  assert.deepEqual(await site.numbers(), [1, 2, 3]);
});

test('late files, a late directory and a directory that was empty are loaded', async (t) => {
  const site = new Site(t);
  await site.put({ '20190101/_SUCCESS': '', '20190102/a': rowsOf([2]), '20190105/a': rowsOf([5]) });
  await site.load();
  await site.put({ '20190101/a': rowsOf([1]), '20190102/b': rowsOf([3]), '20190104/a': rowsOf([4]) });
  assert.match(await site.load(), /files=3 indexed=3 /);
  assert.deepEqual([await site.numbers(), await site.lastDates()], [range(1, 6), ['20190105']]);
});

test('dates that the user skips by moving the status stay skipped', async (t) => {
  const site = new Site(t);
  await site.put({ '20190101/a': rowsOf([1]) });
  await site.load();
  await site.put({ '20190102/a': rowsOf([2]), '20190103/a': rowsOf([3]) });
  await site.files.rename(site.pathOf('status/20190101'), site.pathOf('status/20190102'));
  await site.load();
  await site.load();
  assert.deepEqual(await site.numbers(), [1, 3]);
});

for (const deleted of [undefined, 'status/20190102', 'status']) {
  test(`a rewritten file leaves none of its old rows${deleted ? `, though ${deleted} was deleted` : ''}`, async (t) => {
    const site = new Site(t);
    await site.put({ '20190101/a': rowsOf(range(0, 20)), '20190101/b': rowsOf([50]), '20190102/a': rowsOf([60, 61]) });
    await site.load();
    await site.put({ '20190101/a': rowsOf(range(5, 12), 'longer'), '20190102/a': `\r\n${rowsOf([60, 61, 62])}` });
    if (deleted) await site.remove(deleted);
    await site.load();
    assert.deepEqual(await site.numbers(), [...range(5, 12), 50, 60, 61, 62]);
    assert.match(await site.load(), /files=0/);
  });
}

for (const sign of ['_temporary/part', '_SUCCESS']) {
  test(`a rewritten file leaves no old row, though the status was deleted while its date held only ${sign}`, async (t) => {
    const site = new Site(t);
    await site.put({ '20190101/a': rowsOf([1]), '20190102/a': rowsOf([2, 3]), '20190103/a': rowsOf([4, 5]) });
    await site.load();
    await Promise.all(['status', 'in/20190102/a'].map(site.remove));
    await site.put({ [`20190102/${sign}`]: '', '20190103/a': rowsOf([4, 5], 'longer') });
    await site.load();
    await site.remove('in/20190102');
    await site.put({ '20190102/a': rowsOf([2, 3], 'longer') });
    await site.load();
    assert.deepEqual(await site.numbers(), range(1, 6));
    assert.match(await site.load(), /files=0/);
  });
}

test("a stalled loader's rows of a file that another has loaded anew meanwhile are removed", async (t) => {
  const proxy = await startProxy(t);
  const site = new Site(t, { parameters: { EsNodes: proxy.url } });
  await site.put({ '20190101/a': rowsOf([1, 2]) });
  const { reached, release } = hold(proxy, isBulk);
  const stalled = site.load();
  await reached;
  await site.put({ '20190101/a': rowsOf([3, 4], 'longer') });
  await site.load();
  release();
  assert.match(await stalled, /changed during the load/);
  await site.load();
  await cluster('POST', `${site.name}/_refresh`);
  assert.deepEqual(await site.numbers(), [3, 4]);
});

test('deleting the last date loads again, without doubling rows or rejects', async (t) => {
  const site = new Site(t);
  await site.put({ '20190101/a': `${rowsOf([1])}bad,row\n`, '20190102/a': rowsOf([2]) });
  await site.load(2);
  for (const isIndexDeleted of [false, true]) {
    if (isIndexDeleted) await cluster('DELETE', site.name);
    await site.remove('status/20190102');
    assert.match(await site.load(2), /indexed=2 rejected=1 seconds/);
    assert.deepEqual([await site.numbers(), (await site.rejects()).length], [[1, 2], 1]);
  }
});

test('loading again with other settings leaves no row of the first reading', async (t) => {
  const site = new Site(t);
  await site.put({ '20190101/a': rowsOf([0, 1]) });
  await site.load();
  site.configure({ table: { Header: true } });
  await site.remove('status/20190101');
  await site.load();
  assert.deepEqual(await site.numbers(), [1]);
});

for (const [before, after] of [
  [undefined, 'n'],
  ['n', undefined],
  ['n', 'word'],
]) {
  test(`files loaded with IdField=${before ?? ''} are not loaded again with IdField=${after ?? ''}, until the index is gone`, async (t) => {
    const site = new Site(t, { table: { IdField: before } });
    await site.put({ '20190101/a': rowsOf([1]) });
    await site.load();
    site.configure({ table: { IdField: after } });
    await site.put({ '20190102/a': rowsOf([2]) });
    await site.load();
    await site.remove('status/20190102');
    assert.match(await site.load(1), /20190101 was loaded with another IdField/);
    assert.deepEqual(await site.numbers(), [1, 2]);
    await cluster('DELETE', site.name);
    await site.load();
    assert.deepEqual(await site.numbers(), [1, 2]);
  });
}

for (const [choice, expected] of Object.entries({ remove: [1, 2], keep: [1, 1, 2] })) {
  test(`files that others replace need a choice: ${choice}`, async (t) => {
    const site = new Site(t);
    await site.put({ '20190101/part-old': rowsOf([1]) });
    await site.load();
    await site.remove('in/20190101/part-old');
    await site.put({ '20190101/part-new': rowsOf([1, 2]) });
    assert.match(await site.load(1), /part-old is gone and part-new is new/);
    site.configure({ table: { ReplacedFiles: choice } });
    await site.load();
    assert.deepEqual(await site.numbers(), expected);
  });
}

test('a file that grows during the load is loaded again before the status moves', async (t) => {
  const proxy = await startProxy(t);
  const site = new Site(t, { parameters: { EsNodes: proxy.url } });
  await site.put({ '20190101/a': '1,whole\n2,ha' });
  const { reached, release } = hold(proxy, isBulk);
  const loading = site.load();
  await reached;
  await site.put({ '20190101/a': '1,whole\n2,half\n' });
  release();
  assert.match(await loading, /waits, because it changed during the load/);
  assert.deepEqual(await site.lastDates(), []);
  await site.load();
  assert.deepEqual(await site.documents(), [
    { n: 1, word: 'whole' },
    { n: 2, word: 'half' },
  ]);
});

test('among many small dates, the status stops before one that fails, and then goes on', async (t) => {
  const site = new Site(t);
  const dateOf = (day: number) => new Date(Date.UTC(2019, 0, 1 + day)).toISOString().slice(0, 10).replaceAll('-', '');
  await site.put(Object.fromEntries(range(0, 60).map((day) => [`${dateOf(day)}/a.gz`, gzipSync(rowsOf([day]))])));
  await site.put({ [`${dateOf(54)}/a.gz`]: 'broken' });
  assert.match(await site.load(1), /not whole gzip/);
  assert.deepEqual([await site.lastDates(), (await site.numbers()).slice(0, 54)], [[dateOf(53)], range(0, 54)]);
  await site.put({ [`${dateOf(54)}/a.gz`]: gzipSync(rowsOf([54])) });
  assert.match(await site.load(), /files=6 indexed=6 /);
  assert.deepEqual([await site.lastDates(), await site.numbers()], [[dateOf(59)], range(0, 60)]);
  assert.equal((await site.files.list(site.pathOf('status/_files'))).length, 60);
});

test('truncated gzip fails the table, indexes no cut row, and loads once it is whole', async (t) => {
  const site = new Site(t, { parameters: { batch: 100 } });
  const whole = gzipSync(rowsOf(range(0, 3000)));
  await site.put({ '20190101/a.gz': whole.subarray(0, whole.length >> 1) });
  assert.match(await site.load(1), /a\.gz: it is not whole gzip/);
  assert.deepEqual([await site.lastDates(), await site.rejects()], [[], []]);
  await site.put({ '20190101/a.gz': whole });
  await site.load();
  assert.deepEqual(await site.numbers(), range(0, 3000));
});

test('gzip that goes on after a run of zeros fails the table', async (t) => {
  const site = new Site(t);
  for (const zeros of [8, 1 << 20]) {
    const padded = Buffer.concat([gzipSync(rowsOf([1])), Buffer.alloc(zeros)]);
    await site.put({ '20190101/a.gz': Buffer.concat([padded, gzipSync(rowsOf([2]))]) });
    assert.match(await site.load(1), /a\.gz: it is not whole gzip/);
  }
});

test('with an IdField the latest row of a key wins, whichever arrives last', async (t) => {
  const proxy = await startProxy(t);
  const site = new Site(t, { table: { IdField: 'n' }, parameters: { EsNodes: proxy.url, batch: 1 } });
  await site.put({ '20190101/a': '2,early\n', '20190102/a': '1,first\n3,other\n1,second\n' });
  const slow = hold(proxy, ({ body }) => body.includes('first'));
  proxy.inject(
    ({ body }) => body.includes('other'),
    (forward) => forward().finally(() => setTimeout(slow.release, 200)),
  );
  await site.load();
  await site.put({ '20190101/late': '1,stale\n' });
  await site.load();
  const words = (await site.hits()).map(({ _id, _source }) => [_id, _source.word].join());
  assert.deepEqual(words, ['1,second', '2,early', '3,other']);
});

test('a load goes on after its last whole job, unless the index was deleted', async (t) => {
  const site = new Site(t, { parameters: { inputFileSize: 1 } });
  await site.put({ '20190101/a': rowsOf([1]) + '\n'.repeat(1 << 20), '20190101/b.gz': 'broken' });
  assert.match(await site.load(1), /files=1 indexed=1/);
  assert.match(await site.load(1), /goes on from an earlier run: indexed=1[^]*files=0/);
  await cluster('DELETE', site.name);
  await site.put({ '20190101/b.gz': gzipSync(rowsOf([2])) });
  await site.load();
  assert.deepEqual(await site.numbers(), [1, 2]);
});

test('an index deleted during the load does not move the status', async (t) => {
  const proxy = await startProxy(t);
  const site = new Site(t, { parameters: { EsNodes: proxy.url } });
  await site.put({ '20190101/a': rowsOf([1]) });
  proxy.inject(isBulk, (forward) => cluster('DELETE', site.name).then(forward));
  assert.match(await site.load(1), /was deleted during the load/);
  assert.deepEqual(await site.lastDates(), []);
});

test('three loaders at once leave each row and each reject once', async (t) => {
  const site = new Site(t, { parameters: { batch: 50 } });
  for (const day of range(1, 5))
    await site.put({ [`2019010${day}/a`]: `${rowsOf(range(100 * day, 100 * day + 100))}x\n` });
  for (const { status, said } of await Promise.all([site.scan(), site.scan(), site.scan()]))
    assert.notEqual(status, 1, said);
  assert.deepEqual([await site.numbers(), await site.lastDates()], [range(100, 500), ['20190104']]);
  assert.equal((await site.rejects()).length, 4);
  assert.match(await site.load(), /files=0/);
});

test('a status of a later release, or a directory of data in its place, is left alone', async (t) => {
  const site = new Site(t);
  await site.put({ '20190102/a': rowsOf([1]) });
  await site.files.create(site.pathOf('status/_files/20190101-1.json'), '{"version":2,"files":{}}');
  assert.match(await site.load(1), /from a later release/);
  await site.files.create(site.pathOf('status/20190101/data'), 'x');
  assert.match(await site.load(1), /is not an empty directory/);
});

test('a status as version 1 wrote it is understood', async (t) => {
  const site = new Site(t);
  await site.put({ '20190102/a': rowsOf([1]), '20190102/b': rowsOf([2]) });
  const { path, length, modified } = (await site.files.stat(site.pathOf('in/20190102/a')))!;
  const files = { [path]: { length, modified, counts: { indexed: 1, rejected: 0 } } };
  const record = { version: 1, state: 'loaded', input: site.pathOf('in'), index: site.name, indexUuid: 'u', files };
  await site.files.create(site.pathOf('status/_files/20190102-3.json'), JSON.stringify(record));
  await site.files.mkdirs(site.pathOf('status/20190102'));
  await site.load();
  assert.deepEqual(await site.numbers(), [2]);
});
