import assert from 'node:assert/strict';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import fc from 'fast-check';
import type { PresortKey } from '#src/rows/presort-keys.js';
import { sortedRuns } from '#src/rows/presort.js';
import { createValueEncoder } from '#src/rows/value-encoder.js';
import { splitByWindow } from '#src/rows/window-columns.js';

const types = ['varchar', 'int8', 'float8'] as const;
const encode = createValueEncoder(types.map((type) => ({ name: type, type, isArray: false })));
type Row = [string | null, number | null, number | null];

const rows = fc.array(
  fc.tuple(
    fc.option(fc.string({ unit: fc.constantFrom('a', 'b', 'é', '\uffee', '😀'), maxLength: 2 })),
    fc.option(fc.oneof(fc.integer({ min: -2, max: 2 }), fc.maxSafeInteger())),
    fc.option(fc.double({ noNaN: true, noDefaultInfinity: true })),
  ),
  { maxLength: 60, size: 'max' },
);
const keys = fc.uniqueArray(
  fc
    .record({ position: fc.nat(2), isDescending: fc.boolean(), nullsFirst: fc.boolean() })
    .map((key) => ({ ...key, type: types[key.position]! })),
  { minLength: 1, selector: ({ position }) => position },
);

function compare(a: Row, b: Row, order: PresortKey[]) {
  for (const { position, isDescending, nullsFirst } of order) {
    const [x, y] = [a[position], b[position]];
    if (x === y) continue;
    if (x === null || y === null) return (x === null) === nullsFirst ? -1 : 1;
    const sign = typeof x === 'string' ? Buffer.compare(Buffer.from(x), Buffer.from(y as string)) : x! < y! ? -1 : 1;
    return isDescending ? -sign : sign;
  }
  return 0;
}

async function* encoded(groups: Row[][]) {
  for (const group of groups) yield encode(group);
}

async function sort(groups: Row[][], order: PresortKey[], batchBytes: number) {
  const sorted = [];
  for await (const { chunks } of sortedRuns(encoded(groups), order, batchBytes)) sorted.push(...chunks);
  return Buffer.concat(sorted);
}

const ascending = (position: number) => ({ position, type: types[position]!, isDescending: false, nullsFirst: false });

/** How many bytes each stream of a window has. */
async function split(groups: Row[][], position: number, batchBytes = 1 << 16) {
  const window = { keys: [ascending(position)], partitionKeys: 0, columns: [{ kind: 'rank' }] } as const;
  const { finished, unfinished } = splitByWindow(encoded(groups), window, batchBytes);
  return Promise.all([finished, unfinished].map(async (stream) => (await buffer(stream)).length));
}

test('tuples come out whole and in order, also when they fill several batches', async () => {
  await fc.assert(
    fc.asyncProperty(rows, rows, keys, async (one, two, order) => {
      const inOrder = (group: Row[]) => encode(group.toSorted((a, b) => compare(a, b, order)));
      assert.deepEqual(await sort([one, two], order, 1 << 16), inOrder([...one, ...two]));
      assert.deepEqual(await sort([one, two], order, 1), Buffer.concat([inOrder(one), inOrder(two)]));
    }),
    { seed: 1, numRuns: 40 },
  );
});

test('once texts prove too varied, the rest pass as they are', async () => {
  const many = Array.from({ length: 200_100 }, (_, i): Row => [String(1e6 + i), i, 0]);
  const rest: Row[] = [
    ['b', 0, 0],
    ['a', 0, 0],
  ];
  const [sorted, tail] = [await sort([many, rest, rest], [ascending(0)], 1 << 24), encode([...rest, ...rest])];
  assert.equal(sorted.length, encode(many).length + tail.length);
  assert.deepEqual(sorted.subarray(-tail.length), tail);
});

test('texts that share a hash are told apart', async () => {
  const [one, other]: Row[] = [
    ['costarring', 0, 0],
    ['liquid', 0, 0],
  ];
  assert.deepEqual(await sort([[other!, one!, other!]], [ascending(0)], 1 << 16), encode([one!, other!, other!]));
});

test('a window is left to PostgreSQL unless all tuples are in one exact order', async () => {
  const plain: Row[] = [['a', 1, 0.5]];
  const size = encode(plain).length;
  assert.deepEqual(await split([plain, plain], 1), [2 * (size + 12), 0]);
  assert.deepEqual(await split([], 1), [0, 0]);
  assert.deepEqual(await split([plain, plain], 1, size), [0, 2 * size]);
  assert.deepEqual(await split([plain, [['a', 2 ** 53, 0]]], 1), [0, 2 * size]);
  for (const odd of [-0, Infinity, NaN]) assert.deepEqual(await split([plain, [['a', 1, odd]]], 2), [0, 2 * size]);
});
