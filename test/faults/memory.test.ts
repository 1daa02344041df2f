// QUERIES=100000 npm test -- test/faults/memory.test.ts is the long form.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { serialize } from 'pg-protocol';
import { Dice } from '../differential/dice.js';
import { startServer } from '../support/server.js';
import { WireClient } from '../support/wire-client.js';
import { createTable } from './workload.js';

const QUERIES = Number(process.env.QUERIES ?? 1000);
const SAMPLES = 10;
const TABLE = 'faults_memory';
const MEGABYTE = 2 ** 20;
/** Caches are bounded in characters. In a short run, a comment fills them within the first third. */
const PADDING = `/*${' '.repeat(Math.max(0, 3_000_000 / QUERIES - 300))}*/`;

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc') as () => void;
const dice = new Dice(1);

/** The binary digits of the serial number choose the operators, so no two expressions have one tree. */
function expression(serial: number) {
  return serial
    .toString(2)
    .split('')
    .reduce((inner, digit) => `(${inner} ${digit === '1' ? '+' : '-'} m)`, 'n');
}

function condition(depth = 2): string {
  if (depth > 0 && dice.chance(0.6))
    return `(${condition(depth - 1)} ${dice.pick(['AND', 'OR', 'AND NOT'])} ${condition(depth - 1)})`;
  const number = dice.between(0, 600);
  return dice.pick([`n < ${number}`, `m >= ${number}`, `k = 'k${number}'`, `k LIKE 'k${number}%'`, 'k IS NULL']);
}

function query(serial: number) {
  const value = `${expression(serial)} AS v${serial}`;
  const columns = Array.from({ length: dice.between(1, 6) }, () => dice.pick(['n', 'k', 'm', 'note', '_id'])).join();
  const rows = `FROM ${TABLE} t${serial} WHERE n <= 40 AND ${condition()}`;
  return dice.pick([
    `SELECT ${columns} ${rows} AND ${expression(serial)} <> 0`,
    `SELECT ${value}, ${columns} ${rows} ORDER BY n LIMIT 5`,
    `SELECT ${value}, count(*), ${dice.pick(['min', 'max', 'sum'])}(n) ${rows} GROUP BY 1`,
    `WITH w AS (SELECT ${value}, k ${rows}) SELECT * FROM w JOIN ${TABLE} b USING (k) WHERE b.n < 5`,
    `SELECT ${value} FROM (VALUES (1, 2)) AS d (n, m)`,
    `SELECT ${value} FROM "absent${serial}*"`,
  ]);
}

/** How much the later half of the samples lies above the earlier. Engines are replaced, so their memory saws. */
function growth(samples: number[]) {
  const settled = samples.slice(-6);
  return Math.min(...settled.slice(3)) - Math.max(...settled.slice(0, 3));
}

test(`${QUERIES} queries of distinct shapes leave memory flat`, async (t) => {
  const [server] = await Promise.all([startServer(), createTable(TABLE)]);
  t.after(() => server.close());
  const client = await WireClient.login(server.url);
  const samples: Record<'heap' | 'external' | 'engines' | 'resident', number>[] = [];
  for (let serial = 1; serial <= QUERIES; serial++) {
    const text = query(serial) + PADDING;
    if (serial % 2) client.send(serialize.query(text));
    else client.send(serialize.parse({ text }), serialize.bind(), serialize.execute(), serialize.sync());
    const outcome = (await client.until('Z')).at(-2)!;
    assert.match(outcome, text.includes('absent') ? /^ERROR 42P01/ : /^C SELECT/, `${text}: ${outcome}`);
    if (serial % Math.floor(QUERIES / SAMPLES) !== 0) continue;
    collectGarbage();
    const { heapUsed, external, rss } = process.memoryUsage();
    const sample = { heap: heapUsed, external, engines: server.usage().engineMemoryBytes, resident: rss };
    samples.push(sample);
    const figures = Object.entries(sample).map(([name, bytes]) => `${name} ${(bytes / MEGABYTE).toFixed(1)} MB`);
    console.log(`after ${serial}: ${figures.join(', ')}`);
  }
  for (const [name, megabytes] of [
    // What a full cache weighs varies a little with the queries in it.
    ['heap', (0.04 * samples.at(-1)!.heap) / MEGABYTE],
    ['external', 4],
    ['resident', 96],
  ] as const) {
    const grown = growth(samples.map((sample) => sample[name])) / MEGABYTE;
    assert.ok(grown < megabytes, `${name} memory grew by ${grown.toFixed(1)} MB`);
  }
});
