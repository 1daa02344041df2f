import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { type Origin, UnexpectedArrayError } from '#src/rows/contract.js';
import { createHitEncoder } from '#src/rows/hit-encoder.js';
import { SqlError } from '#src/sql/error.js';
import {
  asText,
  type Column,
  encoderOf,
  field,
  hitsStart,
  replyOf,
  seeded,
  source,
  splitRows,
  textRows,
} from './support.ts';

type Json = fc.JsonValue;

const NAMES = ['a', 'b', 'é"', 'a-longer-name'];
const PATHS = ['a', 'b', 'é"', 'a.a', 'a.b', 'b.é"', 'a.b.a', 'a-longer-name.a'];

const key = fc.array(fc.constantFrom(...NAMES), { minLength: 1, maxLength: 2 }).map((names) => names.join('.'));
const text = fc.string({
  unit: fc.constantFrom('x', 'y', ' ', '"', '\\', '/', '*', '\n', '\0', '}', 'é', '😀', '€', '\ud800', '\udc00'),
});
const { document } = fc.letrec<{ value: Json; document: Record<string, Json> }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(text, fc.integer(), fc.boolean(), fc.constant(null)),
    tie('document'),
    fc.array(tie('value'), { maxLength: 3 }),
  ),
  document: fc.dictionary(key, tie('value'), { maxKeys: 4, noNullPrototype: true }),
}));

/** Writes JSON with the white space, comments and needless escapes that `choices` pick. */
function spell(value: Json | undefined, choices: Iterator<number>): string {
  const gap = () => [' ', '\n\t', '/*"}*/', '// ]\n'][choices.next().value] ?? '';
  if (typeof value === 'string' && choices.next().value === 0) {
    return `"${value.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)}"`;
  }
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  const item = (each: Json | undefined) => gap() + spell(each, choices) + gap();
  if (Array.isArray(value)) return `[${value.map(item).join()}${gap()}]`;
  return `{${Object.entries(value)
    .map(([name, each]) => `${item(name)}:${item(each)}`)
    .join()}${gap()}}`;
}

const storable = (value: string) => value.replace(/[\0\p{Surrogate}]/gu, '\ufffd');

function valuesAt(value: Json | undefined, here: string, path: string): string[] {
  if (value === null) return [];
  if (Array.isArray(value)) return value.flatMap((each) => valuesAt(each, here, path));
  if (typeof value !== 'object') return here === `.${path}` ? [storable(String(value))] : [];
  return Object.entries(value).flatMap(([name, each]) => valuesAt(each, `${here}.${name}`, path));
}

/** The elements of a binary array follow a header of 20 bytes, framed like the fields of a row. */
const elements = (array: Buffer | null) =>
  array ? splitRows(Buffer.concat([array.subarray(14, 16), array.subarray(20)]), 'copy')[0].map(String) : [];

const everyPath: Column[] = [
  ...PATHS.map((path) => source(path, 'keyword', { isArray: true, format: 'binary' })),
  { origin: { kind: '_source' } },
];
const documents = fc.array(document, { maxLength: 4 });
const choices = fc.infiniteStream(fc.nat(15));

test('a source reads the same however it is spelled', () => {
  // One encoder for all runs, so that what it has learnt of the keys is often wrong.
  const encode = encoderOf(everyPath);
  fc.assert(
    fc.property(documents, choices, (sources, stream) => {
      const reply = replyOf(sources.map((each) => spell(each, stream)));
      const { bytes, count } = encode(reply, hitsStart(reply));
      assert.equal(count, sources.length);
      assert.deepEqual(
        splitRows(bytes).map((row) => [...row.slice(0, -1).map(elements), JSON.parse(String(row.at(-1)))]),
        sources.map((each) => [
          ...PATHS.map((path) => valuesAt(each, '', path)),
          JSON.parse(JSON.stringify(each, (_, value) => (typeof value === 'string' ? storable(value) : value))),
        ]),
      );
    }),
    seeded(1000),
  );
});

test('a reply that is cut short is an error', () => {
  const encode = encoderOf(everyPath);
  fc.assert(
    fc.property(documents, choices, (sources, stream) => {
      const reply = replyOf(sources.map((each) => spell(each, stream)));
      for (let length = hitsStart(reply); length < reply.length - 2; length += 1 + (length >> 6)) {
        assert.throws(() => encode(reply.subarray(0, length), hitsStart(reply)), SqlError);
      }
    }),
    seeded(40),
  );
});

test('a damaged reply is an error exactly when it is no longer JSON', () => {
  const encoders = [encoderOf(everyPath), encoderOf([])];
  const byte = fc.constantFrom('', ...'{}[]",:\\-.e0tn \0'.split(''));
  fc.assert(
    fc.property(document, fc.nat(), byte, (each, place, replacement) => {
      const json = JSON.stringify(each).replace(/[/*]/g, '');
      const at = place % json.length;
      const reply = replyOf([json.slice(0, at) + replacement + json.slice(at + 1)]);
      for (const encode of encoders) {
        let hits;
        try {
          hits = JSON.parse(reply.toString()).hits.hits;
        } catch {
          // The encoder looks no further than the first bracket that closes the hits.
          if (!/^\[\{.*\}\]./s.test(reply.toString('utf8', hitsStart(reply), reply.length - 2))) {
            assert.throws(() => encode(reply, hitsStart(reply)), SqlError);
          }
          continue;
        }
        assert.equal(encode(reply, hitsStart(reply)).count, hits.length);
      }
    }),
    seeded(2000),
  );
});

const read = (column: Column, ...sources: (string | Buffer)[]) => textRows([column], replyOf(sources)).flat();

test('nesting of any depth is read', () => {
  const deep = (open: string, close: string) => `${open.repeat(100_000)}7${close.repeat(100_000)}`;
  assert.deepEqual(read(source('a', 'long'), `{"x":${deep('{"a":[', ']}')},"a":${deep('[', ']')}}`), ['7']);
});

test('a scalar column takes one value, and a second one names the column', () => {
  const column = source('a.b', 'long', { name: 'n' });
  assert.deepEqual(
    read(column, '{"a":{"b":[null,[1],"x",{},[]]}}', '{"a":[{"b":2},{}]}', '{"a.":{"b.":3}}', '{"a":4}'),
    ['1', '2', '3', null],
  );
  for (const json of ['{"a.b":[1,1]}', '{"a":[{"b":1},{"b":2}]}', '{"a":{"b":1},"a.b":2}']) {
    assert.throws(() => read(column, json), new UnexpectedArrayError('n'));
  }
});

test('invalid UTF-8 reads as U+FFFD', () => {
  const broken = Buffer.from('{"a":"x\xff\xc3"}', 'latin1');
  assert.deepEqual(read(source('a', 'keyword'), broken, '{"a":"é"}'), ['x\ufffd\ufffd', 'é']);
  const reply = replyOf([broken]);
  const [[json]] = splitRows(encoderOf([source('a', 'flattened')])(reply, hitsStart(reply)).bytes);
  assert.deepEqual(json, Buffer.from('"x\ufffd\ufffd"'));
});

for (const [json, want] of [
  ['{"o":{"j":{"n":1.10}}}', '{"n": 1.10}'],
  ['{"o.j":[1,null]}', '[1, null]'],
  ['{"o.j":{}}', '{}'],
  ['{"o.j":null}', null],
  ['{"o.j":[ /**/ ]}', null],
  ['{"o.j.size":1,"x":[{}],"o":{"j.deep.env":null,"j":{"n":2}}}', '{"n": 2, "size": 1, "deep.env": null}'],
  ['{"o":[{"j":{"n":1}},{"j":null},{"j":[{"n":2},{"n":3}]}]}', '[{"n": 1}, {"n": 2}, {"n": 3}]'],
  ['{"o":[{"j.n":1,"j.m":2},{"j.n":3}]}', '[{"m": 2, "n": 1}, {"n": 3}]'],
  ['{"o":[{"j":[16.4,48.2]},{"j":"1,2"}]}', '[[16.4, 48.2], "1,2"]'],
  ['{"o.j.\\u0000":["\\ud800","\\\\u0000","\\ud83d\\ude00"]}', '{"\ufffd": ["\ufffd", "\\\\u0000", "😀"]}'],
] as const) {
  test(`a JSON field in ${json}`, () => assert.deepEqual(read(source('o.j', 'flat_object'), json), [want]));
}

test('a JSON value is cleaned even when its keys were predicted', () => {
  const rows = textRows(
    [{ origin: { kind: '_source' } }, source('a', 'long')],
    replyOf(['{"\\u0000":1}', '{"\\u0000":1}']),
  );
  assert.deepEqual(
    rows.map(([json]) => json),
    ['{"\ufffd":1}', '{"\ufffd":1}'],
  );
});

for (const [mappingType, type, json, want] of [
  ['long', 'varchar', '"09"', '9'],
  ['long', 'varchar', '9.7', '9'],
  ['long', 'float8', '9007199254740993', '9.007199254740992e+15'],
  ['integer', 'float8', '9.7', '9'],
  ['double', 'varchar', '1.50', '1.5'],
  ['boolean', 'varchar', '""', 'false'],
  ['date', 'varchar', '"2024-01-01T01:00+01"', '2024-01-01 00:00:00+00'],
  ['ip', 'varchar', '"0::1"', '::1'],
  ['geo_point', 'varchar', '[1, 2]', '[1, 2]'],
] as const) {
  test(`${json} in a ${mappingType} field reads ${want} as ${type}`, () => {
    assert.deepEqual(read(source('a', mappingType, { type }), `{"a":${json}}`), [want]);
  });
}

test('a column narrower than its field is refused', () => {
  assert.throws(() => encoderOf([source('a', 'long', { type: 'int4' })]), { code: '42804' });
});

test("a hit's own fields are found in any order, and an origin may serve twice", () => {
  const reply = Buffer.from(
    '{"hits":[{"sort":[1],"_source":{"_id":"inner"},"_score":1.5,"_id":"a\\"b","_index":"i"}, {"_score":null}]}',
  );
  const origins: Origin[] = [
    { kind: '_id' },
    { kind: '_index' },
    { kind: '_score' },
    { kind: '_id' },
    { kind: 'constant', value: 'é\0' },
    { kind: 'constant', value: null },
  ];
  assert.deepEqual(
    textRows(
      origins.map((origin) => ({ origin })),
      reply,
    ),
    [
      ['a"b', 'i', '1.5', 'a"b', 'é\ufffd', null],
      [null, null, null, null, 'é\ufffd', null],
    ],
  );
});

test("each hit is read by its own index's mapping", () => {
  const fields: Record<string, Origin> = {
    one: { kind: 'source', field: field('a', 'long') },
    two: { kind: 'source', field: field('a.b', 'keyword') },
    six: { kind: 'constant', value: null },
  };
  const encode = createHitEncoder({
    framing: 'dataRow',
    columns: [{ name: 'a', type: 'varchar', isArray: false, format: 'text' }],
    origins: (index) => [fields[index]],
  });
  const hits = ['one', 'two', 'two', 'six', 'one'].map((_index) => ({ _source: { a: '09', 'a.b': '08' }, _index }));
  assert.deepEqual(asText(encode(Buffer.from(JSON.stringify(hits)), 0).bytes).flat(), ['9', '08', '08', null, '9']);
  assert.throws(() => encode(Buffer.from('[{}]'), 0), SqlError);
});

test('rows may have no columns, and own their memory', () => {
  const reply = replyOf(['{}', '{"a":1}']);
  const { bytes, count } = createHitEncoder({ framing: 'copy', columns: [], origins: [] })(reply, hitsStart(reply));
  assert.deepEqual([count, [...bytes], bytes.buffer.byteLength], [2, [0, 0, 0, 0], 4]);
});

test('long values and endless distinct keys are read', () => {
  const long = 'é'.repeat(10_000_000);
  const manyKeys = JSON.stringify(Object.fromEntries(Array.from({ length: 10_000 }, (_, i) => [i ? `k${i}` : 'a', i])));
  assert.ok(read(source('a', 'text'), `{"a":"${long}"}`)[0] === long);
  const escaped = `["${'x\\n'.repeat(5_000_000)}"]`;
  assert.ok(read(source('a', 'flattened'), `{"a":${escaped}}`)[0] === escaped);
  assert.deepEqual(read(source('a', 'long'), manyKeys, manyKeys), ['0', '0']);
});
