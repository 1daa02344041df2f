import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { plainJson, range, store, strings } from './support.js';

const struct = (fields: Record<string, object>) => ({
  type: 'struct',
  fields: Object.entries(fields).map(([field, schema]) => ({ ...schema, field })),
});
const envelope = (schema: object | null, payload: string) =>
  `{"schema":${JSON.stringify(schema)},"payload":${payload}}`;
const logical = (type: string, name: string, parameters?: object) => ({
  type,
  name: `org.apache.kafka.connect.data.${name}`,
  parameters,
});
const decimal = logical('bytes', 'Decimal', { scale: '2', 'connect.decimal.precision': '20' });
const hex = (text: string) => Buffer.from(text, 'hex');
const [int32, int64, string] = [{ type: 'int32' }, { type: 'int64' }, { type: 'string' }];

const cases: [schema: object, json: string, stored: unknown][] = [
  [int64, '9223372036854775807', 9223372036854775807n],
  [int64, '-9223372036854775808', -9223372036854775808n],
  [int64, '9223372036854775808', /not a valid int64/],
  [int32, '-2147483648', -2147483648],
  [int32, '2147483648', /not a valid int32/],
  [int32, '1.20e2', 120],
  [int32, '1.5', /not a valid int32/],
  [int32, '1e999999999', /not a valid int32/],
  [int32, '"1"', /not a valid int32/],
  [int32, '01', /not JSON/],
  [int32, 'null', /payload.a is required/],
  [{ type: 'int8' }, '128', /not a valid int8/],
  [{ type: 'float' }, '0.1', Math.fround(0.1)],
  [{ type: 'float' }, '1e39', /not a valid float/],
  [{ type: 'double' }, '"-Infinity"', -Infinity],
  [{ type: 'boolean' }, 'false', false],
  [string, String.raw`"a\u0000\"\ud83d\ude00é"`, 'a\0"😀é'],
  [{ type: 'bytes' }, '"AP8="', hex('00ff')],
  [{ type: 'bytes' }, '"A*8="', /not a valid base64/],
  [decimal, '"/w=="', hex('ff')],
  [decimal, '1.28', hex('0080')],
  [decimal, '-1.28', hex('80')],
  [decimal, '-1.29', hex('ff7f')],
  [decimal, '-0.0', hex('00')],
  [decimal, '7', hex('02bc')],
  [decimal, '1.280', hex('0080')],
  [decimal, '-999999999999.99', hex('a50cef85c001')],
  [decimal, '2000000000000.00', hex('00b5e620f48000')],
  [decimal, 'true', /not a valid decimal/],
  [logical('bytes', 'Decimal', { scale: '1', 'connect.decimal.precision': '2' }), '10', /not a valid decimal\(2,1\)/],
  [decimal, '123456789012345678.90', hex('00ab54a98ceb1f0ad2')],
  [decimal, '0.001', /not a valid decimal\(20,2\)/],
  [decimal, '1e18', /not a valid decimal\(20,2\)/],
  [{ ...int32, optional: true }, 'null', null],
  [{ ...int32, optional: true, default: 5 }, 'null', 5],
  [{ ...int32, optional: true, default: 5 }, '6', 6],
  [{ ...decimal, default: 1.5 }, 'null', hex('0096')],
  [{ type: 'array', items: int32 }, JSON.stringify(range(200)), range(200)],
  [{ type: 'array', items: int32 }, '[1,]', /not JSON/],
  [{ type: 'map', keys: string, values: int32 }, '{ "a" : 1 }', { a: 1 }],
  [{ type: 'map', keys: int32, values: string }, '[[1,"x"]]', [{ key: 1, value: 'x' }]],
  [{ type: 'map', keys: int32, values: string }, '[[1]]', /not a valid map/],
  [struct({ x: int32, y: { ...string, optional: true } }), '{"y":"b","x":1}', { x: 1, y: 'b' }],
  [struct({ x: int32, y: { ...string, optional: true } }), '{"x":1}', { x: 1, y: null }],
  [struct({ x: int32 }), '{"x":1,"z":2}', /a field "z" that its schema lacks/],
  [struct({ x: int32 }), '{"x":1,"x":2}', /the field "x" twice/],
  [struct({ x: int32, y: int32 }), String.raw`{"y":1,"\u0078" :2,"y":3}`, { x: 2, y: 3 }],
  [struct({ x: { ...int32, optional: true }, xy: int32 }), '{"xy":1}', { x: null, xy: 1 }],
  [struct({}), '{ }', {}],
  [{ type: 'uuid' }, '1', /no type that Connect knows/],
];

test("values of Connect's types, in a first envelope and in one seen before", async () => {
  const values = cases.flatMap(([schema, json]) => Array(2).fill(envelope(struct({ a: schema }), `{"a":${json}}`)));
  const { rows, bad } = await store({}, values);
  for (const [, json, stored] of cases.flatMap((row) => [row, row]))
    if (stored instanceof RegExp) assert.match(bad.shift()!, stored, json);
    else assert.deepEqual(rows.shift(), { a: stored }, json);
});

test('any record comes back as it went in, whatever its white space and order', async () => {
  const schema = struct({
    id: int64,
    real: { type: 'double' },
    list: { type: 'array', items: struct({ text: { ...string, optional: true } }) },
  });
  const real = fc.oneof(
    fc.double({ noNaN: true, noDefaultInfinity: true }),
    fc.integer().map((n) => n / 1000),
  );
  const row = fc.record(
    {
      id: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
      real: real.map((value) => value + 0),
      list: fc.array(fc.record({ text: fc.option(fc.string({ unit: 'binary' })) }, { noNullPrototype: true })),
    },
    { noNullPrototype: true },
  );
  const expected = fc.sample(row, { seed: 8, numRuns: 500 });
  const values = expected.map(({ id, real, list }, i) => {
    const payload = i % 3 ? { id: `<${id}>`, real, list } : { id: `<${id}>`, list, real };
    const text = JSON.stringify(i % 5 ? { schema, payload } : { payload, schema }, null, i % 2 ? '\r\n\t' : '');
    return text.replace(`"<${id}>"`, String(id));
  });
  const { rows, bad, files } = await store({}, values);
  assert.deepEqual([bad, files.length, rows], [[], 1, expected]);
});

test('logical types and defaults reach the Avro schema', async () => {
  const schema = struct({
    day: logical('int32', 'Date'),
    time: logical('int32', 'Time'),
    at: { ...logical('int64', 'Timestamp'), optional: true },
    price: { ...logical('bytes', 'Decimal', { scale: '2' }), default: '/w==' },
  });
  const { files } = await store({}, [envelope(schema, '{"day":1,"time":2}')]);
  assert.deepEqual(files[0]!.schema.fields, [
    { name: 'day', type: { type: 'int', logicalType: 'date' } },
    { name: 'time', type: { type: 'int', logicalType: 'time-millis' } },
    { name: 'at', type: ['null', { type: 'long', logicalType: 'timestamp-millis' }], default: null },
    { name: 'price', type: { type: 'bytes', logicalType: 'decimal', precision: 38, scale: 2 }, default: 'ÿ' },
  ]);
});

test('fields that Avro or Hive could not tell apart get names of their own', async () => {
  const names = ['a-b', 'a_b', '1st', 'é', 'Id', 'id', ''];
  const schema = struct(Object.fromEntries(names.map((name) => [name, int32])));
  const { rows } = await store({}, [
    envelope(schema, JSON.stringify(Object.fromEntries(names.map((name, i) => [name, i])))),
  ]);
  assert.match(JSON.stringify(rows), /^\[\{"a_b_\w+":0,"a_b":1,"_1st":2,"_ue9":3,"Id":4,"id_\w+":5,"_":6\}\]$/);
});

test('envelopes without a struct, a schema or a payload', async () => {
  const values = [
    envelope(int64, '7'),
    envelope(int64, 'null'),
    envelope(null, '{"a": 1}'),
    '{"a":1}',
    `${envelope(int64, '7')}x`,
  ];
  const { rows, bad } = await store({}, values);
  assert.deepEqual(rows, [{ value: 7n }, { value: '{"a": 1}' }]);
  assert.match(bad.join('\n'), /^3: .*schemas.enable=false.*\n4: The value is not JSON/);
});

test('JSON without a schema keeps its text', async () => {
  const good = ['{"id":12345678901234567890123,"x":[1,"a",{}]}', '"text"', '1.10'];
  const { rows, bad } = await store(plainJson, [
    ...good,
    '\ufeff {}\r\n',
    'null',
    '{"a":1',
    '',
    '{}/**/',
    hex('22ff22'),
  ]);
  assert.deepEqual(
    rows.map(({ value }) => value),
    [...good, '{}'],
  );
  assert.deepEqual(
    bad.map((message) => parseInt(message)),
    [5, 6, 7, 8],
  );
});

test('strings are stored as they are, or refused if they are not UTF-8', async () => {
  const { rows, bad } = await store(strings, ['', 'é\0', hex('e9')]);
  assert.deepEqual([rows, bad], [[{ value: '' }, { value: 'é\0' }], ['2: The value is not UTF-8 text.']]);
});

test('schemas and defaults past the limits are bad records, and nested defaults cost little', async () => {
  const deep = `{"schema":{"type":"struct","fields":[{"field":"a","type":"int32","default":${'['.repeat(50_000)}${']'.repeat(50_000)}}]},"payload":{}}`;
  const items = { ...string, default: 'x'.repeat(100_000) };
  const swollen = envelope({ type: 'array', items }, JSON.stringify(Array(1000).fill(null)));
  const nested = (depth: number) =>
    range(depth).reduce<object>((a) => ({ ...struct({ a }), default: {} }), { ...int32, default: 1 });
  const { rows, bad } = await store({}, [deep, swollen, envelope(nested(40), '{}'), envelope(nested(30), '{}')]);
  assert.match(bad.join('\n'), /^0: The schema cannot be read.*\n1: With its defaults.*\n2: .*nests more than 32 deep/);
  assert.deepEqual(rows, [range(30).reduce<unknown>((a) => ({ a }), 1)]);
});
