import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import fc from 'fast-check';
import pg from 'pg';
import type { ZoneOffsets } from '#src/rows/contract.js';
import { fieldType } from '#src/rows/field-types.js';
import { canEncodeDirectly } from '#src/rows/text-output.js';
import { createValueEncoder, type Value } from '#src/rows/value-encoder.js';
import type { SqlType } from '#src/sql/types.js';
import { oracleUrl } from '../support/services.ts';
import { encoderOf, hitsStart, replyOf, seeded, source, splitRows } from './support.ts';

const postgres = new pg.Client({ connectionString: oracleUrl(), types: { getTypeParser: () => String } });
before(() => postgres.connect());
after(() => postgres.end());

/** A value as a document holds it, and as PostgreSQL takes it in. */
type Sample = { json: string; input: string };

const bare = (value: unknown): Sample => ({ json: String(value), input: String(value) });
const inQuotes = (input: string): Sample => ({ json: JSON.stringify(input), input });
const signed = (bits: bigint) => fc.bigInt(-(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n);
const anySize = (values: fc.Arbitrary<bigint>) =>
  fc.tuple(values, fc.bigInt(0n, 19n)).map(([n, cut]) => n / 10n ** cut);

function moment(millis: number): Sample {
  const date = new Date(millis);
  const year = date.getUTCFullYear();
  const rest = date.toISOString().slice(-20);
  return {
    json: `"${millis}.0"`,
    input: `${String(year > 0 ? year : 1 - year).padStart(4, '0')}${rest}${year > 0 ? '' : ' BC'}`,
  };
}

const decimal = fc.tuple(anySize(signed(56n)), fc.nat(18)).map(([digits, scale]) => {
  const text = String(digits < 0 ? -digits : digits).padStart(scale + 1, '0');
  return `${digits < 0 ? '-' : ''}${scale ? `${text.slice(0, -scale)}.${text.slice(-scale)}` : text}`;
});
const floats = fc.oneof(
  fc.double({ noNaN: true, noDefaultInfinity: true }),
  fc.tuple(fc.integer({ min: -999, max: 999 }), fc.integer({ min: -10, max: 30 })).map(([n, power]) => `${n}e${power}`),
  fc.bigInt(2n ** 53n, 2n ** 60n),
  fc.constantFrom('1e15', '999999999999999', '1e-5', '0.0001', '5e-324', '1e23', '-0.0', '1.7976931348623157e308'),
  decimal,
);
const moments = fc.oneof(
  fc.integer({ min: -2e14, max: 8e15 }),
  fc.integer({ min: -7e13, max: 1e13 }),
  fc.integer({ min: -4e9, max: 4e9 }).map((n) => n * 1000),
);
const groups = fc.array(fc.constantFrom('0', '0', '0', '1', 'AB', 'fffe'), { minLength: 8, maxLength: 8 });
const strings = fc.oneof(
  fc.string({ unit: fc.constantFrom(...'a{},"\\ \t\n\v\f\ré\u00a0'.split(''), '😀'), maxLength: 3 }),
  fc.string({ unit: 'grapheme' }),
  fc.constantFrom('NULL', 'null', 'nulls'),
);

const samples: [mappingType: string, values: fc.Arbitrary<Sample>, type?: SqlType][] = [
  ['short', signed(16n).map(bare)],
  ['integer', anySize(signed(32n)).map(bare)],
  ['long', fc.oneof(signed(64n), anySize(signed(64n))).map(bare)],
  [
    'unsigned_long',
    fc
      .oneof(
        fc.bigInt(0n, 2n ** 64n - 1n),
        fc.bigInt(0n, 19n).map((n) => 10n ** n),
      )
      .map(bare),
  ],
  ['short', signed(16n).map(bare), 'int8'],
  ['long', anySize(signed(64n)).map(bare), 'numeric'],
  ['long', anySize(signed(64n)).map(bare), 'float8'],
  ['double', floats.map(bare)],
  ['boolean', fc.boolean().map(bare)],
  ['keyword', strings.filter((text) => !text.includes('\0')).map(inQuotes)],
  [
    'ip',
    fc
      .oneof(
        fc.ipV4(),
        groups.map((list) => list.join(':')),
      )
      .map(inQuotes),
  ],
  [
    'binary',
    fc.uint8Array().map((bytes) => ({
      json: `"${Buffer.from(bytes).toString('base64')}"`,
      input: `\\x${Buffer.from(bytes).toString('hex')}`,
    })),
  ],
  ['date', moments.map(moment)],
  ['date_nanos', fc.nat(999_999).map((micros) => inQuotes(`2024-02-29T23:59:59.${String(micros).padStart(6, '0')}Z`))],
];

const sendFunction = (type: SqlType) =>
  `${type}${type === 'inet' || type === 'numeric' || type === 'timestamptz' ? '_' : ''}send`;

/** The text, and the binary form in hex, that PostgreSQL gives for each input. */
async function outputs(type: SqlType, inputs: string[]) {
  const text = `SELECT v::${type}, encode(${sendFunction(type)}(v::${type}), 'hex') FROM unnest($1::text[]) v`;
  return (await postgres.query({ text, values: [inputs], rowMode: 'array' })).rows;
}

function encoded(mappingType: string, type: SqlType, isArray: boolean, values: string[], zone?: ZoneOffsets) {
  const reply = replyOf(values.map((json) => `{"v":${json}}`));
  const columns = (['text', 'binary'] as const).map((format) => source('v', mappingType, { type, isArray, format }));
  return splitRows(encoderOf(columns, zone)(reply, hitsStart(reply)).bytes).map(([text, binary]) => [
    text?.toString(),
    binary?.toString('hex'),
  ]);
}

for (const [mappingType, values, type = fieldType(mappingType).sqlType] of samples) {
  test(`${mappingType} as ${type} has PostgreSQL's text and binary forms`, async () => {
    const list = fc.sample(values, seeded(3000));
    assert.deepEqual(
      encoded(
        mappingType,
        type,
        false,
        list.map(({ json }) => json),
      ),
      await outputs(
        type,
        list.map(({ input }) => input),
      ),
    );
  });

  test(`${mappingType} as ${type}[] has PostgreSQL's text and binary forms`, async () => {
    for (const list of fc.sample(fc.array(values, { minLength: 1 }), seeded(40))) {
      const text = `SELECT $1::text[]::${type}[], encode(array_send($1::text[]::${type}[]), 'hex')`;
      const { rows } = await postgres.query({ text, values: [list.map(({ input }) => input)], rowMode: 'array' });
      assert.deepEqual(encoded(mappingType, type, true, [`[{},${list.map(({ json }) => json).join(',null,')}]`]), rows);
    }
  });
}

test('timestamps take the offsets of the time zone', async () => {
  // Monrovia went from a local mean time to -00:44:30 and then to UTC.
  const transitions = ['1882-01-01T00:43:08Z', '1919-03-01T00:43:08Z', '1972-01-07T00:44:30Z'].map(Date.parse);
  const zones: [string, ZoneOffsets][] = [
    [
      'Africa/Monrovia',
      {
        transitions: Float64Array.from(transitions, (ms) => ms / 1000),
        offsets: Int32Array.of(-2588, -2588, -2670, 0),
      },
    ],
    ['<+0545>-05:45', { transitions: new Float64Array(), offsets: Int32Array.of(20_700) }],
  ];
  const list = [
    ...fc.sample(moments, seeded(500)),
    ...transitions.flatMap((ms) => [ms - 1, ms]),
    -62_135_596_800_000,
  ].map(moment);
  for (const [name, zone] of zones) {
    await postgres.query(`BEGIN; SET LOCAL TimeZone = '${name}'`);
    const want = await outputs(
      'timestamptz',
      list.map(({ input }) => input),
    );
    await postgres.query('ROLLBACK');
    assert.deepEqual(
      encoded(
        'date',
        'timestamptz',
        false,
        list.map(({ json }) => json),
        zone,
      ),
      want,
    );
  }
});

async function printedByPostgres(texts: (string | undefined)[]) {
  const { rows } = await postgres.query('SELECT v::jsonb AS v FROM unnest($1::text[]) v', [texts]);
  return rows.map(({ v }) => [v, `01${Buffer.from(v).toString('hex')}`]);
}

test('any JSON is written as jsonb prints it', async () => {
  const jsonOf = (...units: string[]) =>
    fc
      .sample(fc.jsonValue({ stringUnit: fc.constantFrom(...units) }), seeded(300))
      .map((value, i) => JSON.stringify([value], null, i % 2));
  const numbers = '-0 -0.0 -0.5 0e5 0.00e1 1.10 1E3 1.5e+1 -1.250e-7 12345678901234567890.5e-3 1e400 0.001e2'.split(
    ' ',
  );
  const manyKeys = Array.from({ length: 60 }, (_, i) => `"k${(i * 7) % 50}":${i}`);
  const texts = [
    ...jsonOf('a', 'b', 'é', '😀', '"', '\\', '/', '\n', '\x1f', '\x7f', '\u2028'),
    ...numbers.map((number) => `[${number}]`),
    String.raw`{"b":1,"aa":{},"\u0061":[],"a":2,"\u00e9":"\/\u0041\ud83d\ude00\u000c","zz":null,"b":{"b":3,"b":4}}`,
    `{${manyKeys.join()}}`,
  ];
  assert.deepEqual(encoded('flattened', 'jsonb', false, texts), await printedByPostgres(texts));

  // PostgreSQL would refuse these as they are.
  const mended = encoded('flattened', 'jsonb', false, jsonOf('a', '\0', '\\', 'u0000', '\ud83d', '\ude00', '//'));
  assert.deepEqual(mended, await printedByPostgres(mended.map(([text]) => text)));
  for (const number of ['[1e131072]', '[1e-16384]', '[0e-16384]', '[1e9999999999]']) {
    await assert.rejects(printedByPostgres([number]), { code: '22003' });
    assert.throws(() => encoded('flattened', 'jsonb', false, [number]), { code: '22003' });
  }
});

const bucketValues: [SqlType, Value[], inputs?: string[]][] = [
  ['int2', [-32768, '5', 7n]],
  ['int4', [2147483647, '-5']],
  ['int8', [-(2 ** 53), 2 ** 40 + 1, '9223372036854775807', -(2n ** 63n)]],
  ['numeric', [0, -10000, 1e21, 0.25, -1.5e-9, '18446744073709551615', '-0.00012300', '0.0', 10n ** 30n]],
  ['float8', [0.1, '-Infinity', 5n, '1e300']],
  ['bool', [true, false, 1, 0, 'true', 'false']],
  ['varchar', ['é', '', 5, 'a\0\ud800'], ['é', '', '5', 'a\ufffd\ufffd']],
  ['inet', ['1.2.3.4', '2001:db8::1']],
  ['bytea', ['YQ'], ['a']],
  ['timestamptz', [-1, 1.5, 8e15], ['1969-12-31 23:59:59.999Z', '1970-01-01 00:00:00.0015Z', '255479-11-28 14:13:20Z']],
];

for (const [type, values, inputs = values.map(String)] of bucketValues) {
  test(`bucket values of type ${type} have PostgreSQL's binary form`, async () => {
    const bytes = createValueEncoder([{ type, isArray: false }])([[null], ...values.map((value) => [value])]);
    const want = (await outputs(type, inputs)).map(([, hex]) => hex);
    assert.deepEqual(
      splitRows(bytes, 'copy').map(([value]) => value?.toString('hex')),
      [undefined, ...want],
    );
  });
}

test('a bucket value that its column cannot hold is an error', () => {
  const cases: [SqlType, Value][] = [
    ['int2', 32768],
    ['int8', 1.5],
    ['int8', 2 ** 63],
    ['numeric', NaN],
    ['inet', 'x'],
    ['timestamptz', 1e17],
  ];
  for (const [type, value] of cases)
    assert.throws(() => createValueEncoder([{ type, isArray: false }])([[value]]), { code: /^22/ });
});

test('settings that change the text of a type rule out encoding it directly', () => {
  const can = (type: SqlType, format: 'text' | 'binary', settings = {}) =>
    canEncodeDirectly({ type, isArray: false }, format, new Map(Object.entries(settings)));
  assert.ok(can('timestamptz', 'text', { datestyle: 'ISO, DMY', timezone: 'Asia/Tokyo' }));
  assert.ok(can('float8', 'text', { extra_float_digits: '3' }));
  const odd = { datestyle: 'German, DMY', extra_float_digits: '0', bytea_output: 'escape' };
  for (const type of ['timestamptz', 'float8', 'bytea'] as const) {
    assert.deepEqual([can(type, 'text'), can(type, 'text', odd), can(type, 'binary', odd)], [true, false, true]);
  }
  assert.deepEqual([can('jsonb', 'text'), can('jsonb', 'binary'), can('int8', 'text', odd)], [true, true, true]);
});
