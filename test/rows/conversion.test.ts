import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { docValueFormat } from '#src/rows/field-types.js';
import { createHitAuditor, NO_VALUES } from '#src/rows/hit-values.js';
import { cluster, createIndex } from '../support/services.ts';
import { disagreements, type Trial } from './doc-value-oracle.ts';
import { field, hitsStart, rawRequest, replyOf, seeded, source, textRows } from './support.ts';

const words = (text: string) => text.trim().split(/\s+/);
const quoted = (texts: string[]) => texts.map((text) => JSON.stringify(text));
const OTHER_KINDS = ['true', '{"a":1}', '[]', 'null', '""', '" "', '"true"', '"n/a"'];

async function assertAgreement(trials: Trial[]) {
  const { problems, indexed } = await disagreements('rows_conversion', trials);
  assert.equal(problems.join('\n'), '');
  assert.ok(indexed >= 3 * trials.length, `only ${indexed} values were indexed`);
}

function numberTrials(types: string[], numbers: string[]) {
  const strings = [' 5', '5 ', ...words('+5 09 5. .5 - 5d 5F 0x10 0x1.8p4 NaN Infinity 1_0 1,5 1e 1.2.3 -00')];
  const values = [...numbers, ...quoted([...numbers, ...strings]), '"\\u0035"', ...OTHER_KINDS];
  return types.flatMap((type) => [true, false].map((coerce) => ({ mapping: { type, coerce }, values })));
}

test('integers convert as the cluster indexes them', () => {
  const edges = [7n, 15n, 31n, 53n, 63n, 64n].flatMap((bits) => [2n ** bits - 1n, 2n ** bits, 2n ** bits + 1n]);
  const numbers = edges.flatMap((edge) => [`${edge}`, `-${edge}`, `${edge}.5`, `-${edge}.5`]);
  const odd = words(
    '0 -0 -0.0 5 -1 5.0 5.7 -5.7 -0.5 1e2 1E+2 15e-1 1e19 1e-400 1e400 1.2345678901234567e18 0.99999999999999999999',
  );
  return assertAgreement(numberTrials(['byte', 'short', 'integer', 'long', 'unsigned_long'], [...numbers, ...odd]));
});

test('floats convert as the cluster indexes them', () => {
  const common = words(
    '0 -0 0.0 -0.0 5 -1.5 0.10 0.0001 0.00001 1e2 1e10 1e15 1e309 1e-400 3.4028235e38 -3.4028236e38 65520',
  );
  const doubles = fc.sample(fc.double({ noNaN: true, noDefaultInfinity: true }), seeded(100)).map(String);
  const sixDigits = fc.tuple(fc.integer({ min: -999_999, max: 999_999 }), fc.integer({ min: -30, max: 30 }));
  const floats = fc.sample(sixDigits, seeded(200)).map(([digits, exponent]) => String(Number(`${digits}e${exponent}`)));
  return assertAgreement([
    ...numberTrials(['double'], [...common, ...doubles, ...floats]),
    ...numberTrials(['float'], [...common, ...floats]),
    ...numberTrials(['half_float'], words('0 -0.0 0.5 2048 65504 65520 -65520 65519.999 1e5')),
  ]);
});

test('booleans, addresses and base64 convert as the cluster indexes them', () => {
  const addresses =
    words(`1.2.3.4 01.2.3.4 1.2.3 1.2.3.4. 1.2.3.256 0.0.0.0 10.0.0.0/8 ::ffff:1.2.3.4 ::FFFF:102:304 ::1.2.3.4 ::
    fe80::1%eth0 fe80::1% 1.2.3.4%e [::1] 1:2:3:4:5:6:7:: ::2:3:4:5:6:7:8 1::2:3:4:5:6:7:8 00001:: 10000:: ::+1 ::01.2.3.4
    1:2:3:4:5:6:1.2.3.4 :1:: 1::1: 1::2::3 ::: 2001:0DB8:0:0:0:0:0:1 1:2:3:4:5:6:7`);
  const base64 = [...words('YQ== YQ= YWI= YWJj +/+/ YQ==YQ== YR== Y é Y=== ===='), 'YWJj\nYWJj', ' YWJj '];
  return assertAgreement([
    { mapping: { type: 'boolean' }, values: [...words('false "false" "TRUE" 0 1 "0" "\\u0074rue"'), ...OTHER_KINDS] },
    {
      mapping: { type: 'ip' },
      values: [...quoted([...addresses, ...fc.sample(fc.ipV6(), seeded(100))]), '1', ...OTHER_KINDS],
    },
    { mapping: { type: 'binary', doc_values: true }, values: [...quoted(base64), '"\\/w=="', '1234', 'true', '""'] },
    {
      mapping: { type: 'keyword' },
      values: [...words('1.10 1e2 -0 false "\\ud800" "a\\u0000b" "😀"'), ...OTHER_KINDS],
    },
  ]);
});

test('a binary field that the cluster never decodes may hold unpadded or URL-safe base64', () => {
  const rows = textRows([source('b', 'binary')], replyOf(['{"b":"YQ"}', '{"b":"-_-_"}', '{"b":"?"}']));
  assert.deepEqual(rows.flat(), ['\\x61', '\\xfbffbf', null]);
});

test('doc values and stored values read as the source does', async () => {
  const values = {
    keyword: ['"a\\u0000é"', 'a\ufffdé'],
    unsigned_long: ['18446744073709551615', '18446744073709551615'],
    long: ['-9007199254740993', '-9007199254740993'],
    float: ['0.1', '0.1'],
    boolean: ['"true"', 't'],
    ip: ['"::ffff:1.2.3.4"', '1.2.3.4'],
    binary: ['"YQ=="', '\\x61'],
    date: ['"1969-12-31T00:00:00.001Z"', '1969-12-31 00:00:00.001+00'],
    date_nanos: ['"2024-01-01T00:00:00.123456789Z"', '2024-01-01 00:00:00.123456+00'],
  };
  const fields = Object.keys(values).map((type) =>
    field(`o.${type}`, type, type === 'date_nanos' ? { format: 'strict_date_optional_time_nanos' } : {}),
  );
  const properties = Object.fromEntries(
    fields.map(({ path, type, format }) => [path, { type, format, store: true, doc_values: true }]),
  );
  const document = Object.entries(values).map(([type, [json]]) => `"o.${type}":${json}`);
  await createIndex('rows_origins', { mappings: { properties } }, [`{${document.join()}}`]);
  const requests = {
    source: {},
    docValue: {
      stored_fields: '_none_',
      docvalue_fields: fields.map((each) => ({ field: each.path, format: docValueFormat(each) })),
    },
    stored: { stored_fields: fields.map(({ path }) => path) },
  };
  for (const kind of ['source', 'docValue', 'stored'] as const) {
    const columns = fields.map((each) => ({ origin: { kind, field: each, name: each.path } }));
    const rows = textRows(columns, await rawRequest('rows_origins/_search', requests[kind]));
    assert.deepEqual(rows, [Object.values(values).map(([, text]) => text)], kind);
  }
  await cluster('DELETE', 'rows_origins');
});

test('comments and a byte order mark, which the cluster hands back, are white space', async () => {
  await createIndex('rows_comments', { mappings: { properties: { j: { type: 'object', enabled: false } } } });
  const sources = [
    '{/*"n":0*/"n" /**/ : // "\n 1,"j":[1, /* ] */ "/*"]} // end',
    '\ufeff{"n":2} /* } */ // end',
    '{"n":3}//',
  ];
  for (const document of sources) await rawRequest('rows_comments/_doc?refresh=true', document);
  for (const request of [{}, { sort: ['n'] }, { docvalue_fields: ['n'] }]) {
    const rows = textRows(
      [source('n', 'long'), source('j', 'object')],
      await rawRequest('rows_comments/_search', request),
    );
    assert.deepEqual(rows, [
      ['1', '[1, "/*"]'],
      ['2', null],
      ['3', null],
    ]);
  }
  await cluster('DELETE', 'rows_comments');
});

test('an audit counts the values that rows would show', () => {
  const auditor = createHitAuditor(
    [field('a', 'long'), field('b.c', 'keyword'), field('f', 'float'), field('g', 'float'), field('j', 'nested')].map(
      (spec) => ({ kind: 'source', field: spec }),
    ),
  );
  const pages = [
    ['{"a":[1,"x",null],"b":[{"c":"x"}],"f":1.250,"g":0.100000001,"j":[{},{}]}', '{"a":"","f":"1e3"}'],
    ['{"b.c":"x","b":{"c":"x"},"f":[100.00,-0.5],"g":1.5e-12,"j":[]}'],
  ].map(replyOf);
  assert.deepEqual(
    pages.map((page) => auditor.add(page, hitsStart(page))),
    [2, 1],
  );
  assert.deepEqual(auditor.results(), [
    { ...NO_VALUES, documents: 1, values: 1 },
    { ...NO_VALUES, documents: 2, values: 2, hasSeveral: true, hasRepeats: true, longestAmongSeveral: 1 },
    { ...NO_VALUES, documents: 3, values: 4, hasSeveral: true, longestAmongSeveral: 4, decimals: 2 },
    { ...NO_VALUES, documents: 2, values: 2, survivesFloat32: false, decimals: 13 },
    { ...NO_VALUES, documents: 1, values: 1 },
  ]);
});
