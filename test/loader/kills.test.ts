import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { seededRandom } from '#src/demo/random.js';
import { range, rowsOf, Site, startProxy } from '../rowload/support.js';
import { hadoopWithoutYarn } from './support.js';

const hadoop = await hadoopWithoutYarn();
after(hadoop.stop);

const ROWS_A_DAY = 90;
const dateOf = (day: number) => new Date(Date.UTC(2019, 0, 25 + day)).toISOString().slice(0, 10).replaceAll('-', '');
const numbersOf = (day: number) => range(day * ROWS_A_DAY, (day + 1) * ROWS_A_DAY);

/** Two jobs, since the first file is over a megabyte. Each has a row to reject. */
function filesOf(day: number) {
  const numbers = numbersOf(day);
  return {
    [`${dateOf(day)}/a`]: `bad,w\n${rowsOf(numbers.slice(0, 30))}${`${' '.repeat(1023)}\n`.repeat(1024)}`,
    [`${dateOf(day)}/b.gz`]: gzipSync(rowsOf(numbers.slice(30, 60))),
    [`${dateOf(day)}/c`]: `${rowsOf(numbers.slice(60))}short\n`,
  };
}

const campaigns = [
  { kills: 20, table: { Mode: 'full' } },
  { kills: 20, table: { Mode: 'append' } },
  { kills: 10, table: { Mode: 'periodic', Period: 'month', IdField: 'n' } },
];
for (const [seed, { kills, table }] of campaigns.entries()) {
  test(`kill -9 at ${kills} random moments in ${table.Mode} mode`, async (t) => {
    const { below } = seededRandom(seed + 1);
    const proxy = await startProxy(t);
    const site = new Site(t, { hadoop, table, parameters: { EsNodes: proxy.url, batch: 30, inputFileSize: 1 } });
    const isFull = table.Mode === 'full';
    let days = 0;
    const addDay = () => site.put(filesOf(days++));
    await addDay();
    await site.load(2);
    const swappedIn = new Set([0]);
    for (let killed = 0; killed < kills;) {
      if ((await site.lastDates()).includes(dateOf(days - 1)) || below(5) === 0) await addDay();
      // The moment is counted from a request, so that it falls inside the work however busy the machine is.
      const [request, delay] = [1 + below(isFull ? 18 : 12), below(60)];
      proxy.reset();
      const { child, ended } = site.command();
      proxy.inject(
        () => proxy.requests.length === request,
        (forward) => forward().finally(() => setTimeout(() => child.kill('SIGKILL'), delay)),
      );
      const { status, stderr } = await ended;
      if (status === null) killed++;
      else assert.notEqual(status, 1, stderr);
      if (!isFull) continue;
      const numbers = await site.numbers();
      const day = Number(numbers[0]) / ROWS_A_DAY;
      assert.deepEqual(numbers, numbersOf(day), 'readers see one whole day');
      swappedIn.add(day);
    }
    proxy.reset();
    const { status, said } = await site.scan();
    assert.notEqual(status, 1, said);

    assert.deepEqual(await site.lastDates(), [dateOf(days - 1)]);
    assert.deepEqual(await site.numbers(`${site.name}*`), isFull ? numbersOf(days - 1) : range(0, days * ROWS_A_DAY));
    const places = (await site.rejects()).map(({ file, line }) => `${file}:${line}`);
    assert.equal(new Set(places).size, places.length, 'no reject is doubled');
    for (const day of isFull ? [...swappedIn, days - 1] : range(0, days))
      for (const place of ['a:1', 'c:31']) assert.ok(places.includes(site.pathOf(`in/${dateOf(day)}/${place}`)), place);
    assert.match(await site.load(), /files=0/);
  });
}
