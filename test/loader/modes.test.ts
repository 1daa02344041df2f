import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import pg from 'pg';
import { isBulk, range, rowsOf, Site, startProxy } from '../rowload/support.js';
import { refuse } from '../support/proxy.js';
import { startServer } from '../support/server.js';
import { hadoopWithoutYarn } from './support.js';

const hadoop = await hadoopWithoutYarn();
after(hadoop.stop);

const modes = [
  [{ Mode: 'full' }, { '': [3, 4] }],
  [{ Mode: 'append' }, { '': [1, 2, 3, 4] }],
  [
    { Mode: 'periodic', Period: 'quarter' },
    { _20191: [1, 2], _20192: [3, 4] },
  ],
] as const;
for (const [table, expected] of modes) {
  test(`${table.Mode} mode, with a directory that waits, a late file and a reload`, async (t) => {
    const site = new Site(t, { hadoop, table });
    await site.put({ '20190331/a b+%=.csv': rowsOf([1]), '20190331/parts/b.gz': gzipSync(rowsOf([2])) });
    await site.put({ '20190401/a._COPYING_': rowsOf([3]) });
    assert.match(await site.load(), /20190401 waits/);
    assert.deepEqual(await site.lastDates(), ['20190331']);
    await site.files.rename(site.pathOf('in/20190401/a._COPYING_'), site.pathOf('in/20190401/a'));
    await site.load();
    await site.put({ '20190401/late': 'four,w\n' });
    await site.load(2);
    const [[path, bulk]] = await site.failureFiles('.json');
    await site.files.create(path, bulk.replace('"four"', '4'));
    assert.equal((await site.command(['reload', 'basicConf', site.pathOf('failed'), '10']).ended).status, 0);
    for (const [suffix, numbers] of Object.entries(expected))
      assert.deepEqual(await site.numbers(site.name + suffix), numbers);
    assert.deepEqual(await site.lastDates(), ['20190401']);
  });
}

test('loaded rows read back through the server', async (t) => {
  const types = {
    n: 'long',
    word: 'keyword',
    at: 'date',
    share: 'double',
    ok: 'boolean',
    client: 'ip',
    'a.b': 'short',
  };
  const properties = Object.fromEntries(Object.entries(types).map(([name, type]) => [name, { type }]));
  const site = new Site(t, { hadoop, properties, table: { Mode: 'full', FieldSplit: '/t' } });
  const rows = [
    '9223372036854775807\t "é😀\\ \t2019-01-02 03:04:05.678\t0.1\tTRUE\t10.0.0.1\t007',
    '-9007199254740993\t\t20190102\t\t0\t\t',
  ];
  await site.put({ '20190102/a.tsv': `\ufeff${rows.join('\r\n\r\n')}` });
  await site.load();
  const server = await startServer();
  const client = new pg.Client({ connectionString: server.url, types: { getTypeParser: () => String } });
  await client.connect();
  t.after(() => client.end().then(() => server.close()));
  const text = `SELECT n, word, at, share, ok, client, "a.b" FROM ${site.name} ORDER BY n DESC`;
  assert.deepEqual((await client.query({ text, rowMode: 'array' })).rows, [
    ['9223372036854775807', ' "é😀\\ ', '2019-01-02 03:04:05.678+00', '0.1', 't', '10.0.0.1', '7'],
    ['-9007199254740993', null, '2019-01-02 00:00:00+00', null, 'f', null, null],
  ]);
});

test('a burst of 429s loses and doubles nothing', async (t) => {
  const proxy = await startProxy(t);
  const site = new Site(t, { hadoop, parameters: { EsNodes: proxy.url, batch: 100 } });
  await site.put({ '20190101/a': `${rowsOf(range(0, 2000))}bad,w\n` });
  proxy.inject(isBulk, (forward) => forward(), 4);
  const whole = proxy.inject(isBulk, refuse(429, 'rejected_execution_exception', 'busy'), 9);
  // None of these rows reaches the cluster, so one that is not sent again is missed.
  const byRow = proxy.inject(
    isBulk,
    (_, { body }) => {
      const items = body.match(/^\{"index"/gm)!.map(() => ({ index: { status: 429, error: { type: 'busy' } } }));
      return { status: 200, body: JSON.stringify({ errors: true, items }) };
    },
    9,
  );
  await site.load(2);
  assert.deepEqual([whole.hits, byRow.hits, (await site.rejects()).length], [9, 9, 1]);
  assert.deepEqual(await site.numbers(), range(0, 2000));
});
