import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { presorted, type PresortKey } from '#src/rows/presort.js';
import { createValueEncoder } from '#src/rows/value-encoder.js';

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

async function sort(groups: Row[][], order: PresortKey[], batchBytes: number) {
  async function* chunks() {
    for (const group of groups) yield encode(group);
  }
  const sorted = [];
  for await (const chunk of presorted(chunks(), order, batchBytes)) sorted.push(chunk);
  return Buffer.concat(sorted);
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
  const key = { position: 0, type: 'varchar', isDescending: false, nullsFirst: false } as const;
  const [sorted, tail] = [await sort([many, rest, rest], [key], 1 << 24), encode([...rest, ...rest])];
  assert.equal(sorted.length, encode(many).length + tail.length);
  assert.deepEqual(sorted.subarray(-tail.length), tail);
});
