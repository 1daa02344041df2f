import assert from 'node:assert/strict';
import { test } from 'node:test';
import { refuse } from '../support/proxy.js';
import { cluster } from '../support/services.js';
import { hold, isBulk, range, rowsOf, Site, startProxy } from './support.js';

test('rejects are kept as bulk JSON, with the reason, file and line beside them', async (t) => {
  const site = new Site(t, { parameters: { batch: 3 } });
  await site.put({ '20190101/a b+%.csv': '1,w\nabc,w\n\n2\n2.5,w\n99999999999999999999,w\n3,w\n' });
  assert.match(
    await site.load(2),
    /rejected rows are in file:.*\/failed\/\d{14}-.*\n.*the first is .*csv:2: [^]*indexed=2 rejected=4/,
  );
  assert.deepEqual([await site.numbers(), await site.lastDates()], [[1, 3], ['20190101']]);
  const rejects = await site.rejects();
  const expected = [
    [2, /field \[n\].*abc/],
    [4, /has 1 cell/],
    [5, /n: "2.5" is not a whole number/],
    [6, /out of range/],
  ] as const;
  assert.equal(rejects.length, expected.length);
  for (const [at, [line, reason]] of expected.entries()) {
    const { version, file, action } = rejects[at];
    assert.deepEqual([version, file, action._index], [1, site.pathOf('in/20190101/a b+%.csv'), site.name]);
    assert.equal(rejects[at].line, line);
    assert.match(rejects[at].reason, reason);
  }
  // Sent as they are, none may slip in with another value than the one meant.
  const [bulk] = (await site.failureFiles('.json')).values();
  await assert.rejects(cluster('POST', '_bulk?refresh', bulk));
  assert.deepEqual(await site.numbers(), [1, 3]);
});

test('reload sends mended rows once, names the others, and changes no file', async (t) => {
  const site = new Site(t);
  await site.put({ '20190101/a': '1,w\ntwo,w\n3.5,w\nfour,w\n5\n' });
  await site.load(2);
  const [[path, bulk]] = await site.failureFiles('.json');
  const mended = bulk.replace('"two"', '2').replace(/"_source":"Mend[^"]*","n":"3.5"/, '"n":3');
  const saved = `\ufeff${mended}\nstray\n{"delete":{"_index":"${site.name}","_id":"1"}}`.replaceAll('\n', '\r\n');
  await site.files.create(path, saved);
  for (const _ of range(0, 2)) {
    const { status, said } = await site.reload();
    assert.equal(status, 2);
    for (const message of [/:6: .*four/, /:8: the row is not mended/, /:10: expected an/, /indexed=2 rejected=4/])
      assert.match(said, message);
    assert.deepEqual(await site.numbers(), [1, 2, 3]);
  }
  await site.remove('status');
  await site.load(2);
  assert.deepEqual([...(await site.failureFiles('.json')).values()], [saved]);
});

test('reload keeps the order of rows with one id, and says when a file was saved as UTF-16', async (t) => {
  const proxy = await startProxy(t);
  const site = new Site(t, { parameters: { EsNodes: proxy.url } });
  await site.put({ '20190101/a': rowsOf([0]) });
  await site.load();
  const rows = [
    [1, 'first'],
    [2, 'b'],
    [3, 'other'],
    [4, 'd'],
    [1, 'second'],
  ] as const;
  const lines = rows.flatMap(([n, word]) => [{ index: { _index: site.name, _id: `${n}` } }, { n, word }]);
  const bulk = lines.map((line) => `${JSON.stringify(line)}\n`).join('');
  await site.files.create(site.pathOf('failed/a.json'), bulk);
  await site.files.create(site.pathOf('failed/b.json'), Buffer.from(`\ufeff${bulk}`, 'utf16le'));
  const slow = hold(proxy, ({ body }) => body.includes('first'));
  proxy.inject(
    ({ body }) => body.includes('other'),
    (forward) => forward().finally(() => setTimeout(slow.release, 200)),
  );
  assert.match((await site.reload()).said, /b\.json: the file is not UTF-8 text[^]*indexed=5 rejected=1/);
  assert.deepEqual((await site.documents())[1], { n: 1, word: 'second' });
});

test('busy answers, for a request or for rows, and lost replies are retried', async (t) => {
  const proxy = await startProxy(t);
  const site = new Site(t, { parameters: { EsNodes: proxy.url, batch: 10 } });
  await site.put({ '20190101/a': `${rowsOf(range(0, 9))}bad,w\n` });
  proxy.inject(isBulk, refuse(429, 'rejected_execution_exception', 'busy'), 2);
  proxy.inject(isBulk, async (forward) => ({ ...(await forward()), hangUpAfter: 5 }), 1);
  const items = range(0, 10).map((at) => ({
    index: at % 2 ? { status: 429, error: { type: 'busy' } } : { status: 201 },
  }));
  proxy.inject(isBulk, () => ({ status: 200, body: JSON.stringify({ errors: true, items }) }), 1);
  await site.load(2);
  const resent = proxy.requests.findLast(isBulk)!.body.match(/(?<="n":)[^,]+/g);
  assert.deepEqual(resent, ['1', '3', '5', '7', '"bad"']);
  assert.deepEqual([await site.numbers(), (await site.rejects()).map(({ line }) => line)], [range(0, 9), [10]]);
});

test('a request that is too large is halved, down to the row that does not fit', async (t) => {
  const proxy = await startProxy(t);
  const site = new Site(t, { parameters: { EsNodes: proxy.url } });
  await site.put({ '20190101/a': `${rowsOf(range(0, 40))}40,${'w'.repeat(2000)}\n` });
  proxy.inject(
    (request) => isBulk(request) && request.body.length > 1000,
    () => ({ status: 413, body: '' }),
  );
  await site.load(2);
  assert.deepEqual([await site.numbers(), (await site.rejects()).map(({ line }) => line)], [range(0, 40), [41]]);
});

test('a blocked or closed index fails the table, and sets no row aside', async (t) => {
  const site = new Site(t);
  await site.put({ '20190101/a': rowsOf([1]) });
  await site.load();
  await site.put({ '20190102/a': rowsOf([2]) });
  await cluster('PUT', `${site.name}/_settings`, { 'blocks.write': true });
  assert.match(await site.load(1), /cluster_block_exception/);
  await cluster('POST', `${site.name}/_close`);
  assert.match(await site.load(1), /closed/);
  await cluster('POST', `${site.name}/_open`);
  assert.deepEqual([await site.rejects(), await site.lastDates()], [[], ['20190101']]);
});

test('the status does not move while rejects cannot be written', async (t) => {
  const site = new Site(t);
  await site.put({ '20190101/a': 'bad\n' });
  await site.files.create(site.pathOf('failed'), 'a file in the way');
  await site.load(1);
  assert.deepEqual(await site.lastDates(), []);
  await site.remove('failed');
  await site.load(2);
  assert.equal((await site.rejects()).length, 1);
});
