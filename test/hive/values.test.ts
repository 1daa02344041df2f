// Avro files to binary COPY, which a real PostgreSQL then reads.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { test } from 'node:test';
import fc from 'fast-check';
import { from as copyFrom } from 'pg-copy-streams';
import { HadoopSettings } from '#src/config/hadoop.js';
import { openFileSystem } from '#src/hdfs/open.js';
import { columnTypeOf } from '#src/hive/fields.js';
import { keyField, keyTypeOf } from '#src/hive/key-values.js';
import { CONCURRENT_REQUESTS } from '#src/hdfs/ahead.js';
import { scan, type ScannedFile } from '#src/hive/scan.js';
import { parseRecord } from '#src/hive/table-layout.js';
import { TupleEncoder } from '#src/hive/tuple-encoder.js';
import { untilAborted } from '#src/hive/aborting.js';
import { typeSql } from '#src/sql/types.js';
import { connect, range } from '../server/support.js';
import { oracleUrl } from '../support/services.js';
import { avroFile, logical, record, scratchDirectory } from './support.js';

const directory = scratchDirectory();
const system = openFileSystem('file:///', new HadoopSettings());
const postgres = await connect(oracleUrl());
const never = new AbortController().signal;

function stored(content: Buffer): ScannedFile {
  const path = join(directory, randomUUID());
  writeFileSync(path, content);
  return { system, path, length: content.length, keys: [] };
}

async function collected(tuples: AsyncIterable<Buffer>) {
  const chunks = [];
  for await (const chunk of tuples) chunks.push(chunk);
  return chunks;
}

/** Replaces the table `copied`, whose columns are c0, c1 and so on. */
async function load(types: string[], tuples: Buffer[]) {
  await postgres.client.query(
    `DROP TABLE IF EXISTS pg_temp.copied; CREATE TEMP TABLE copied (${types.map((type, i) => `c${i} ${type}`).join()})`,
  );
  const parts = [Buffer.from('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0', 'latin1'), ...tuples, Buffer.of(0xff, 0xff)];
  await pipeline(Readable.from(parts), postgres.client.query(copyFrom('COPY copied FROM STDIN (FORMAT binary)')));
}

async function read(schema: object, contents: Buffer[], names?: string[]) {
  const { fields } = parseRecord(schema);
  const wanted = names?.map((name) => fields.find((field) => field.name === name)!) ?? fields;
  await load(
    wanted.map(({ type }) => typeSql(columnTypeOf(type))),
    await collected(scan(contents.map(stored), new TupleEncoder(wanted), never)),
  );
  return postgres.lines('SELECT * FROM copied');
}

const decimal = (precision: number, scale: number) => logical('bytes', 'decimal', { precision, scale });
const unscaled = (value: bigint) =>
  Buffer.from(BigInt.asUintN(128, value).toString(16).padStart(32, '0'), 'hex').toString('latin1');

const scalars: [type: unknown, sqlType: string, values: [avro: unknown, text: string][]][] = [
  [
    'boolean',
    'boolean',
    [
      [true, 't'],
      [false, 'f'],
    ],
  ],
  [
    'int',
    'integer',
    [
      [-(2 ** 31), '-2147483648'],
      [0, '0'],
    ],
  ],
  [
    'long',
    'bigint',
    [
      [-(2n ** 63n), '-9223372036854775808'],
      [2n ** 53n + 1n, '9007199254740993'],
      [-(2 ** 48), '-281474976710656'],
      [2 ** 48, '281474976710656'],
    ],
  ],
  [
    'float',
    'real',
    [
      [0.1, '0.1'],
      [3.4028235e38, '3.4028235e+38'],
      ['NaN', 'NaN'],
      ['-Infinity', '-Infinity'],
    ],
  ],
  [
    'double',
    'double precision',
    [
      [0.1, '0.1'],
      [5e-324, '5e-324'],
      ['Infinity', 'Infinity'],
    ],
  ],
  [
    'string',
    'character varying',
    [
      ['', ''],
      ['a"\\\n', 'a"\\\n'],
      ['é😀', 'é😀'],
      ['a\0b', 'a\ufffdb'],
      [`${'x'.repeat(99)}\0`, `${'x'.repeat(99)}\ufffd`],
    ],
  ],
  [
    'bytes',
    'bytea',
    [
      ['', '\\x'],
      ['\0\xff', '\\x00ff'],
    ],
  ],
  [{ type: 'fixed', name: 'pair', size: 2 }, 'bytea', [['ab', '\\x6162']]],
  [{ type: 'enum', name: 'suit', symbols: ['CLUBS', 'Hearts'] }, 'character varying', [['Hearts', 'Hearts']]],
  [
    decimal(38, 10),
    'numeric',
    [
      [unscaled(1n - 10n ** 38n), `-${'9'.repeat(28)}.${'9'.repeat(10)}`],
      ['\x01', '0.0000000001'],
      ['\0', '0.0000000000'],
    ],
  ],
  [
    decimal(5, 0),
    'numeric',
    [
      ['\x80', '-128'],
      ['\x27\x10', '10000'],
    ],
  ],
  [
    logical('int', 'date'),
    'date',
    [
      [-1, '1969-12-31'],
      [19_782, '2024-02-29'],
      [-719_163, '0001-12-31 BC'],
    ],
  ],
  [
    logical('long', 'timestamp-millis'),
    'timestamp with time zone',
    [
      [-1, '1969-12-31 23:59:59.999+00'],
      [10_000, '1970-01-01 00:00:10+00'],
      [253_402_300_800_000, '10000-01-01 00:00:00+00'],
    ],
  ],
  [
    logical('long', 'timestamp-micros'),
    'timestamp with time zone',
    [
      [253_402_300_799_999_999n, '9999-12-31 23:59:59.999999+00'],
      [-(10n ** 16n) - 1n, '1653-02-10 06:13:19.999999+00'],
    ],
  ],
  [logical('int', 'time-millis'), 'integer', [[1000, '1000']]],
];

for (const [type, sqlType, values] of scalars) {
  test(`${JSON.stringify(type)} is ${sqlType}, and inside JSON what to_jsonb makes of that`, async () => {
    const again = (type as { name?: string }).name ?? type;
    const schema = record({
      plain: ['null', type],
      list: { type: 'array', items: again },
      inner: record({ V: again }, 'inner'),
    });
    const rows = values.map(([value]) => ({ plain: value, list: [value], inner: { V: value } }));
    await read(schema, [await avroFile(schema, rows)]);
    assert.deepEqual(
      await postgres.rows("SELECT c0, pg_typeof(c0), c1 = ARRAY[c0], c2 = jsonb_build_object('v', c0) FROM copied"),
      values.map(([, text]) => [text, sqlType, 't', 't']),
    );
  });
}

test('longs and decimals keep every digit', async () => {
  const longs = fc
    .integer({ min: 1, max: 63 })
    .chain((bits) => fc.bigInt({ min: -(2n ** BigInt(bits)), max: 2n ** BigInt(bits) - 1n }));
  const values = fc.sample(longs, { seed: 8, numRuns: 2000 });
  const schema = record({ long: 'long', decimal: decimal(38, 0) });
  const file = await avroFile(
    schema,
    values.map((value) => ({ long: value, decimal: unscaled(value * 999n) })),
  );
  assert.deepEqual(
    await read(schema, [file]),
    values.map((value) => `${value}|${value * 999n}`),
  );
});

test('short decimals are exact at every scale', async () => {
  const values = fc
    .sample(fc.uint8Array({ minLength: 1, maxLength: 7 }), { seed: 8, numRuns: 300 })
    .map((bytes) => Buffer.from(bytes));
  const scales = [0, 1, 2, 3, 4, 5, 18, 38];
  const schema = record(Object.fromEntries(scales.map((scale) => [`s${scale}`, decimal(38, scale)])));
  const rows = values.map((bytes) =>
    Object.fromEntries(scales.map((scale) => [`s${scale}`, bytes.toString('latin1')])),
  );
  const numbers = values.map((bytes) => BigInt.asIntN(8 * bytes.length, BigInt(`0x${bytes.toString('hex')}`)));
  const expected = `SELECT ${scales.map((scale) => `n * 1e-${scale}`).join()} FROM unnest($1::numeric[]) n`;
  assert.deepEqual(await read(schema, [await avroFile(schema, rows)]), await postgres.lines(expected, [numbers]));
});

test('arrays keep their nulls and may be empty, and other values with parts are jsonb', async () => {
  const schema = record({
    list: ['null', { type: 'array', items: ['int', 'null'] }],
    grid: { type: 'array', items: { type: 'array', items: 'long' } },
    map: ['null', { type: 'map', values: ['null', 'string'] }],
    either: ['int', 'null', 'string'],
    nothing: 'null',
  });
  const rows = [
    { list: [1, null], grid: [[2n ** 62n + 1n], []], map: { 'K"\0': null }, either: 'x', nothing: null },
    { list: [], grid: [], map: {}, either: 5, nothing: null },
    { list: null, grid: [], map: null, either: null, nothing: null },
  ];
  assert.deepEqual(await read(schema, [await avroFile(schema, rows)]), [
    '{1,NULL}|[[4611686018427387905], []]|{"K\\"\ufffd": null}|{"1": "x"}|NULL',
    '{}|[]|{}|{"0": 5}|NULL',
    'NULL|[]|NULL|NULL|NULL',
  ]);
});

test('bytes that are not UTF-8 read as U+FFFD', async () => {
  const schema = record({ text: 'string' });
  const file = await avroFile(schema, [{ text: 'a~~~b' }]);
  file[file.indexOf('~~~')] = 0xff;
  assert.deepEqual(await read(schema, [file]), ['a\ufffd~~b']);
});

test("files of older schemas read in the table's, for any choice of columns", async () => {
  const old = record({ gone: 'string', id: 'int', was: 'float', inner: record({ a: 'int' }, 'inner') });
  const table = record({ inner: record({ b: ['null', 'int'], a: 'long' }, 'inner'), id: 'long' });
  const later = [
    { name: 'now', aliases: ['was'], type: 'double' },
    { name: 'added', type: 'string', default: 'none' },
  ];
  table.fields.push(...later);
  const files = [
    await avroFile(old, [{ gone: 'x', id: 1, was: 0.5, inner: { a: 2 } }]),
    await avroFile(table, [{ inner: { a: 3, b: 4 }, id: 5, now: 6, added: 'some' }]),
  ];
  assert.deepEqual(await read(table, files), ['{"a": 2, "b": null}|1|0.5|none', '{"a": 3, "b": 4}|5|6|some']);
  assert.deepEqual(await read(table, files, ['added', 'id', 'added']), ['none|1|none', 'some|5|some']);
  assert.deepEqual(await read(table, files, ['now']), ['0.5', '6']);
  assert.deepEqual(await read(table, files, []), ['', '']);
});

test('a moment that PostgreSQL cannot hold is an error', async () => {
  for (const [type, value] of [
    [logical('long', 'timestamp-millis'), 2n ** 63n - 1n],
    [logical('int', 'date'), -(2 ** 31)],
  ]) {
    const schema = record({ at: type });
    await assert.rejects(read(schema, [await avroFile(schema, [{ at: value }])]), { code: '22008' });
  }
});

const idOnly = record({ id: 'int' });
const idField = parseRecord(idOnly).fields;

test('a file that is cut anywhere after it was listed is an error', async () => {
  const whole = await avroFile(
    idOnly,
    range(30).map((id) => ({ id })),
    'null',
    10,
  );
  for (let length = 0; length < whole.length; length++) {
    const file = { ...stored(whole.subarray(0, length)), length: whole.length };
    for (const wanted of [idField, []])
      await assert.rejects(collected(scan([file], new TupleEncoder(wanted), never)), { code: 'XX001' });
  }
});

test('small files are fetched together, and no further ahead than that', async () => {
  const file = stored(await avroFile(idOnly, [{ id: 1 }]));
  let started = 0;
  const counting = Object.assign(Object.create(system), { read: (path: string) => (started++, system.read(path)) });
  const tuples = scan(
    range(100).map(() => ({ ...file, system: counting })),
    new TupleEncoder(idField),
    never,
  );
  await tuples.next();
  await tuples.return(undefined);
  assert.equal(started, CONCURRENT_REQUESTS);
});

test('a cancelled scan does not wait for a file system that is stuck', async () => {
  const stuck = { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) };
  const file = { ...stored(Buffer.of(1)), system: Object.assign(Object.create(system), { read: () => stuck }) };
  const cancel = new AbortController();
  const reading = collected(untilAborted(scan([file], new TupleEncoder(idField), cancel.signal), cancel.signal));
  cancel.abort(new Error('cancelled'));
  await assert.rejects(reading, /^Error: cancelled$/);
});

const keyValues: [hiveType: string, values: Record<string, string | null>][] = [
  ['string', { 'a/b': 'a/b', '007': '007' }],
  ['varchar(5)', { é: 'é' }],
  ['tinyint', { '-128': '-128', '128': null }],
  ['int', { '007': '7', '+1': '1', x: null }],
  ['bigint', { '9223372036854775807': '9223372036854775807', '9223372036854775808': null }],
  ['boolean', { TRUE: 't', yes: null }],
  ['float', { '0.1': '0.1', '1e99': 'Infinity', '1e-99': '0', '0x1': null }],
  ['double', { '-0': '-0', NaN: 'NaN' }],
  ['decimal(4,2)', { '1.5': '1.50', '-.005': '-0.01', '99.995': null, '.': null }],
  ['date', { '2024-2-9': '2024-02-09', '2023-02-29': null, '0000-01-01': null }],
  ['timestamp', { '1969-12-31 23:59:59.5': '1969-12-31 23:59:59.5', '2024-01-01': '2024-01-01 00:00:00', soon: null }],
];

for (const [hiveType, values] of keyValues) {
  test(`a partition key of type ${hiveType} is the same to a row and to pruning`, async () => {
    const key = keyTypeOf(hiveType);
    for (const [text, expected] of Object.entries(values)) {
      const normal = key.normalize(text);
      await load([key.type], [Buffer.of(0, 1), keyField(key, normal)]);
      assert.deepEqual(await postgres.rows(`SELECT c0, $1::${key.type} FROM copied`, [normal]), [[expected, expected]]);
    }
  });
}
