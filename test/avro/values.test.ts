// avsc, which we did not write, encodes the values and says what resolution should give.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { compileCheck } from '#src/avro/check.js';
import { AvroError } from '#src/avro/contract.js';
import { compileDecode } from '#src/avro/decode.js';
import { AvroInput } from '#src/avro/input.js';
import { AvroOutput } from '#src/avro/output.js';
import { compileProjection } from '#src/avro/project.js';
import { parseSchema } from '#src/avro/schema.js';
import { exactType } from '../support/registry.js';

const longs = fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n);
const text = fc.string({ unit: 'grapheme' });
const record = (name: string, fields: Record<string, unknown>, defaults: Record<string, unknown> = {}) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([name, type]) => ({ name, type, default: defaults[name] })),
});
const types = {
  flag: 'boolean',
  small: 'int',
  big: 'long',
  single: 'float',
  real: 'double',
  text: ['null', 'string'],
  blob: 'bytes',
  hash: { type: 'fixed', name: 'Hash', size: 2 },
  color: { type: 'enum', name: 'Color', symbols: ['red', 'green'] },
  list: { type: 'array', items: record('Item', { a: 'int', b: 'string' }) },
  table: { type: 'map', values: 'int' },
};
const schema = record('All', types);
const bytes = (constraints = {}) => fc.uint8Array(constraints).map((array) => Buffer.from(array));
const values = fc.record({
  flag: fc.boolean(),
  small: fc.integer(),
  big: longs,
  single: fc.float(),
  real: fc.double(),
  text: fc.option(text),
  blob: bytes(),
  hash: bytes({ minLength: 2, maxLength: 2 }),
  color: fc.constantFrom('red', 'green'),
  list: fc.array(fc.record({ a: fc.integer(), b: text })),
  table: fc.dictionary(fc.stringMatching(/^[a-z]{1,5}$/), fc.integer()),
});
const seeded = { seed: 8, numRuns: 200 };
const load = (bytes: Buffer) => new AvroInput().load(bytes);
const out = new AvroOutput();
const theirs = exactType(schema);
const ours = parseSchema(schema);

test('longs keep every digit, both ways', () => {
  const long = exactType('long');
  const edges = Array.from({ length: 63 }, (_, i) => 2n ** BigInt(i)).flatMap((n) => [n, n - 1n, -n, -n - 1n]);
  for (const value of [...edges, ...fc.sample(longs, seeded)]) {
    const encoded = long.toBuffer(value);
    assert.equal(load(encoded).long(), value);
    assert.deepEqual(
      out.collect(() => out.long(value)),
      encoded,
    );
    if (Math.abs(Number(value)) < 2 ** 52)
      assert.deepEqual(
        out.collect(() => out.integer(Number(value))),
        encoded,
      );
  }
});

test('decodes every type', () => {
  const property = fc.property(values, (value) => {
    const list = value.list.map(({ a, b }) => [a, b]);
    const expected = Object.values({ ...value, list, table: new Map(Object.entries(value.table)) });
    assert.deepEqual(compileDecode(ours)(load(theirs.toBuffer(value))), expected);
  });
  fc.assert(property, seeded);
});

test('bytes that pass the check are bytes that another reader takes', () => {
  const property = fc.property(values, fc.nat(), fc.nat(255), (value, at, byte) => {
    const whole = theirs.toBuffer(value);
    compileCheck(ours)(load(whole));
    assert.throws(() => compileCheck(ours)(load(whole.subarray(0, at % whole.length))), AvroError);
    whole[at % whole.length] = byte;
    const input = load(whole);
    try {
      compileCheck(ours)(input);
    } catch (error) {
      return assert.ok(error instanceof AvroError);
    }
    assert.equal(theirs.decode(whole).offset, input.at);
  });
  fc.assert(property, { ...seeded, numRuns: 500 });
});

test('projects as another reader resolves: fields dropped, added, reordered and promoted', () => {
  const changed = {
    ...types,
    small: 'double',
    single: ['null', 'double'],
    text: ['string', 'null'],
    color: { type: 'enum', name: 'Color', symbols: ['blue', 'green', 'red'] },
    list: { type: 'array', items: record('Item', { c: 'boolean', b: 'bytes', a: 'double' }, { c: true }) },
    extra: { type: 'map', values: { type: 'array', items: 'string' } },
  };
  const fields = fc.oneof(fc.shuffledSubarray(Object.entries(changed)), fc.subarray(Object.entries(changed)));
  const property = fc.property(values, fields, (value, fields) => {
    const reader = record('All', Object.fromEntries(fields), { extra: { k: ['v'] } });
    const { project, conflicts } = compileProjection(ours, parseSchema(reader));
    const encoded = theirs.toBuffer(value);
    const type = exactType(reader);
    assert.deepEqual(conflicts, []);
    assert.deepEqual(
      type.fromBuffer(out.collect(() => project(load(encoded), out))),
      type.fromBuffer(encoded, type.createResolver(theirs)),
    );
  });
  fc.assert(property, seeded);
});

const decimal = (scale: number) => ({ type: 'bytes', logicalType: 'decimal', precision: 9, scale });
const timestamp = (unit: string) => ({ type: 'long', logicalType: `timestamp-${unit}` });
const [added, removed] = ['Added', 'Removed'].map((name) => record(name, { id: 'int' }));
for (const [from, to, conflict] of [
  ['long', 'int', 'field a is long, which cannot be read as int'],
  [['null', 'int'], 'int', 'field a is null, which cannot be read as int'],
  [decimal(2), decimal(3), 'field a is decimal(9,2), which cannot be read as decimal(9,3)'],
  [decimal(2), 'string', 'field a is decimal(9,2), which cannot be read as string'],
  ['string', ['null', decimal(2)], 'field a is string, which cannot be read as decimal(9,2)'],
  [[added, removed], added, 'field a can no longer be Removed'],
  [[added, removed], ['null', removed], 'field a can no longer be Added'],
  [timestamp('millis'), timestamp('micros'), 'field a is timestamp-millis, which cannot be read as timestamp-micros'],
  [types.color, { ...types.color, symbols: ['red'] }, 'field a can no longer be green'],
] as const)
  test(conflict, () => {
    const [writer, reader] = [from, to].map((a) => parseSchema(record('R', { a })));
    assert.deepEqual(compileProjection(writer!, reader!).conflicts, [conflict]);
  });

test('refuses endless nesting and endless empty items', () => {
  const list = compileCheck(parseSchema(record('Node', { next: ['null', 'Node'] })));
  list(load(Buffer.from([2, 2, 0])));
  assert.throws(() => list(load(Buffer.alloc(100_000, 2))), /nest more than 100 deep/);
  const nulls = compileCheck(parseSchema({ type: 'array', items: 'null' }));
  assert.throws(() => nulls(load(out.collect(() => out.integer(2 ** 30)))), /more items/);
  assert.throws(() => parseSchema(`${'{"type":'.repeat(500)}"int"${'}'.repeat(500)}`), /nests more than 100 deep/);
});
