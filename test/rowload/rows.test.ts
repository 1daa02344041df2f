import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { BulkBody } from '#src/elastic/bulk.js';
import type { CellKind, RowFormat } from '#src/loader/contract.js';
import { groupIntoJobs } from '#src/loader/directories.js';
import { isDate, periodOf } from '#src/loader/periods.js';
import { RowEncoder } from '#src/loader/rows/encoder.js';
import { feed, MAX_ROW_BYTES, RecordReader } from '#src/loader/rows/records.js';

const file = { path: '/in/20190102/a', date: '20190102', length: 0, modified: 0 };
const strings = (...names: string[]) => names.map((name) => ({ name, kind: 'string' as const }));

async function encode(content: string | Buffer, options: Partial<RowFormat> = {}, chunkSize = 1 << 16) {
  const format = { fields: strings('a', 'b'), delimiter: ',', hasHeader: false, ...options };
  const bytes = Buffer.from(content);
  async function* chunks() {
    for (let at = 0; at < bytes.length; at += chunkSize) yield bytes.subarray(at, at + chunkSize);
  }
  const [reader, encoder, body] = [new RecordReader(format, file.path), new RowEncoder(format), new BulkBody()];
  const rejects = [];
  encoder.open(file);
  for await (const _ of feed(reader, chunks())) {
    while (reader.next()) {
      const unfit = encoder.encode(reader.bytes, reader.start, reader.end, reader.offset, body);
      if (unfit) rejects.push({ ...unfit, line: reader.line, offset: reader.offset });
    }
  }
  const lines = body.bytes.toString().split('\n').slice(0, -1);
  const texts = lines.filter((_, at) => at % 2 === 1);
  const ids = lines.filter((_, at) => at % 2 === 0).map((line) => JSON.parse(line).index._id);
  return { ids, texts, documents: texts.map((text) => JSON.parse(text)), rejects, warning: encoder.layout.warning };
}

const clean = 'x,é\ny,\n';
const sameRows: [string, string | Buffer, Partial<RowFormat>?][] = [
  ['a clean file', clean],
  ['a byte order mark', `\ufeff${clean}`],
  ['marks left by joining files', '\ufeffx,é\n\ufeffy,\n'],
  ['CRLF', 'x,é\r\ny,\r\n'],
  ['CR', 'x,é\ry,\r'],
  ['blank rows', '\n\nx,é\n \n,\n,,,\r\ny,\n\n'],
  ['no last newline', 'x,é\ny,'],
  ['a header', `\ufeff\nfirst,second\n${clean}`, { hasHeader: true }],
  ['a header that nobody declared', `A, B\n${clean}`],
  ["Excel's sep= line", `\ufeffsep=,\r\nfirst,second\r\n${clean}`, { hasHeader: true }],
  ['a quoted sep= line', `"sep=;"\n${clean.replaceAll(',', ';')}`, { delimiter: ';', quote: '"' }],
  ['a title above the header', `Report,\nA,B\n${clean}`, { hasHeader: true }],
  ['headers left by joining files', 'a,b\nx,é\n\ufeffA,B\ny,\n'],
  ['a delimiter after each row and the header', 'a,b,\nx,é,\ny,,\n'],
  ['a delimiter after each row and Fields', 'x,é,\ny,,\n', { trailingDelimiters: 1 }],
  ['quotes', '\ufeff"x","é"\r\n"y",""', { quote: '"' }],
  ['a wide delimiter', 'x│é\ny│\n', { delimiter: '│' }],
  ['a null value', 'x,é\ny,\\N\n', { nullValue: '\\N' }],
  ['windows-1252', iconv.encode(clean, 'windows-1252'), { encoding: 'windows-1252' }],
  ['UTF-16', iconv.encode(clean, 'utf-16le', { addBOM: true }), { encoding: 'UTF-16' }],
  ['UTF-16BE', iconv.encode(clean, 'utf-16be'), { encoding: 'UTF-16BE' }],
];
for (const [name, content, format] of sameRows) {
  test(`the same rows from ${name}`, async () => {
    for (const chunkSize of [1, 2, 3, 1000]) {
      const { documents, rejects } = await encode(content, format, chunkSize);
      assert.deepEqual([documents, rejects], [[{ a: 'x', b: 'é' }, { a: 'y' }], []]);
    }
  });
}

test('any text survives quoting, wherever the chunks are cut', async () => {
  const cell = fc.string({ minLength: 1, unit: fc.constantFrom(...Array.from('",\r\n\\\t\0 zé😀\u2028')) });
  const rows = fc.array(fc.record({ a: cell, b: cell }, { noNullPrototype: true }));
  const quoted = (text: string) => `"${text.replaceAll('"', '""')}"`;
  const property = fc.asyncProperty(rows, fc.integer({ min: 1, max: 40 }), async (expected, chunkSize) => {
    const content = expected.map(({ a, b }) => `${quoted(a)},${quoted(b)}\r\n`).join('');
    const { documents, ids } = await encode(content, { quote: '"' }, chunkSize);
    assert.deepEqual(documents, expected);
    assert.deepEqual(ids, (await encode(content, { quote: '"' })).ids);
  });
  await fc.assert(property, { seed: 7, numRuns: 200 });
});

test('any bytes give whole JSON or a reject, and never both', async () => {
  const kinds: CellKind[] = ['integer', 'float', 'date', 'json', 'boolean'];
  const cell = fc.string({ maxLength: 12, unit: fc.constantFrom(...Array.from('019-+.eT:"\\{}[] \x01\xff\xc3')) });
  const property = fc.asyncProperty(fc.constantFrom(...kinds), cell, async (kind, text) => {
    const fields = [...strings('a'), { name: 'b', kind }];
    const { documents, rejects } = await encode(Buffer.from(`x,${text}`, 'latin1'), { fields });
    assert.equal(documents.length + rejects.length, 1);
    for (const { bulk } of rejects) assert.ok('_source' in JSON.parse(bulk.split('\n')[1]));
  });
  await fc.assert(property, { seed: 7, numRuns: 1000 });
});

test('a delimiter is not found inside a GBK character', async () => {
  const content = iconv.encode('億|中\n', 'gbk');
  assert.equal(content[1], '|'.charCodeAt(0));
  assert.deepEqual((await encode(content, { delimiter: '|', encoding: 'gbk' })).documents, [{ a: '億', b: '中' }]);
});

const spellings: [CellKind, string, string | RegExp | undefined][] = [
  ['integer', '9223372036854775807', '9223372036854775807'],
  ['integer', ' +009007199254740993.00 ', '9007199254740993'],
  ['integer', '  ', undefined],
  ['integer', '1.5', /not a whole number/],
  ['integer', '1.23457E+11', /not a whole number/],
  ['integer', '1.23E+15', /not a whole number/],
  ['integer', '1,234', /may have decimals or thousands/],
  ['integer', '42.000', /may have decimals or thousands/],
  ['integer', '-1,234,567', '-1234567'],
  ['float', '1,234.50', '1234.50'],
  ['float', '1.234,5', /may have decimals or thousands/],
  ['float', '1.23E+15', '1.23E+15'],
  ['float', '0.10000000000000000001', '0.10000000000000000001'],
  ['float', '-.5E3', '-0.5E3'],
  ['float', '5.', '5'],
  ['float', '5d', /not a decimal number/],
  ['boolean', 'TRUE', 'true'],
  ['boolean', '0', 'false'],
  ['date', '2019-01-02T03:04:05.678Z', '"2019-01-02T03:04:05.678Z"'],
  ['date', '2019-01-02 03:04:05+08', '"2019-01-02T03:04:05+08"'],
  ['date', '2019/1/2 3:04 UTC', '"2019-01-02T03:04Z"'],
  ['date', '20190102', '"2019-01-02"'],
  ['date', '20190102030405', '"2019-01-02T03:04:05"'],
  ['date', '1546398245000', '"1546398245000"'],
  ['date', '1546398245', /may not be milliseconds/],
  ['date', '43467', /may not be milliseconds/],
  ['date', '201901020304', /may not be milliseconds/],
  ['date', '1.5464E+12', /may not be milliseconds/],
  ['date', '01/02/2019', /which number is the month/],
  ['date', '1.2.19 03:04', /which number is the month/],
  ['date', '2-JAN-2019', '"2019-01-02"'],
  ['date', 'September 2, 2019 3:04', '"2019-09-02T03:04"'],
  ['date', '2 Mai 2019', '"2 Mai 2019"'],
  ['json', '{"k": 9007199254740993}', '{"k": 9007199254740993}'],
  ['json', '{},"b":{}', '"{},\\"b\\":{}"'],
  ['string', ' 007 ', '" 007 "'],
];
for (const [kind, cell, expected] of spellings) {
  test(`${kind} ${JSON.stringify(cell)}`, async () => {
    const { texts, rejects } = await encode(cell, { fields: [{ name: 'a', kind }], delimiter: '\t' });
    if (expected instanceof RegExp) assert.match(rejects[0].reason, expected);
    else assert.deepEqual(texts, [expected ? `{"a":${expected}}` : '{}']);
  });
}

test('ids follow from the path and the offset, as in every earlier release', async () => {
  assert.deepEqual((await encode('x,1\r\n\ny,2')).ids, ['XQkNfN2AsBpsLo7oAAAAAAAA', 'XQkNfN2AsBpsLo7oAAAAAAAG']);
});

test('unfit rows are named by line and offset, and their neighbours pass', async () => {
  const rows = ['k,"1\n1"', 'few', 'a,b,c', 'x,\xff', ',2', `${'k'.repeat(513)},3`, '"a"b,4', 'z,5', 'y,"open\n'];
  const { ids, rejects } = await encode(Buffer.from(rows.join('\n'), 'latin1'), { idField: 'a', quote: '"' });
  assert.deepEqual(ids, ['k', 'z']);
  assert.deepEqual(
    rejects.map(({ line, reason }) => `${line} ${reason.split('.')[0]}`),
    [
      '3 the row has 1 cell, but Fields names 2',
      '4 the row has 3 cells, but Fields names 2',
      '5 the row is not UTF-8 text',
      '6 the IdField a is empty',
      '7 the IdField a is over 512 bytes',
      '8 cell 1 goes on after its closing quote',
      '10 the quote that opens cell 2 is not closed',
    ],
  );
  assert.deepEqual([rejects[2].offset, rejects[2].base64], [18, btoa('x,\xff')]);
});

const ambiguous: [RegExp, string, Partial<RowFormat>?][] = [
  [/3 cells, but Fields names 2\. .*end Fields with a comma/, 'Smith, John,'],
  [/2 cells, but Fields names 2, and 1 more must follow empty/, 'a,b,\nx,'],
  [/3 cells, but Fields names 2, and 1 more/, 'x,y,z', { trailingDelimiters: 1 }],
  [/If its delimiter is ; then say so in FieldSplit/, 'x;y'],
  [/If its delimiter is \\t then/, 'x\ty'],
  [/3 cells, but Fields names 2\. Set Quote/, '"Smith, John",y'],
  [/each cell is in quotes\. Set Quote/, '"x","y"'],
  [/cell 2 is quoted as in CSV\. Set Quote/, 'x,"a ""b"" c"'],
  [/IdField a is empty/, '  ,y', { idField: 'a' }],
  [/quote that opens cell 2 is not closed/, 'first,"second\nx,y\n', { hasHeader: true, quote: '"' }],
  [/cell 3 goes on after its closing quote/, 'a,b,"\nx,y\nz,"w"\n', { quote: '"' }],
  [/IdField a is a number that a spreadsheet has rounded/, '1.23457E+15,y', { idField: 'a' }],
];
for (const [message, content, format] of ambiguous) {
  test(`a row is set aside: ${message.source}`, async () => {
    const { documents, rejects } = await encode(content, format);
    assert.deepEqual([documents, rejects.length], [[], 1]);
    assert.match(rejects[0].reason, message);
  });
}

test('quotes that may be text are kept with a warning, and all are kept if the user says so', async () => {
  const doubted = await encode('x,"y"');
  assert.deepEqual(doubted.documents, [{ a: 'x', b: '"y"' }]);
  assert.match(doubted.warning!, /some cells are in quotes, which were kept/);
  const { documents, warning } = await encode('"x","a ""b"" c"', { hasLiteralQuotes: true });
  assert.deepEqual([documents, warning], [[{ a: '"x"', b: '"a ""b"" c"' }], undefined]);
});

test('lines inside quotes are counted, whatever ends them', async () => {
  for (const lineEnd of ['\n', '\r\n', '\r'])
    for (const chunkSize of [1, 1000]) {
      const { rejects } = await encode(['x,"1', '', '3"', 'few'].join(lineEnd), { quote: '"' }, chunkSize);
      assert.equal(rejects[0].line, 4);
    }
});

test('a whole number is one id, however it is spelled', async () => {
  const fields = [{ name: 'a', kind: 'integer' as const }, ...strings('b')];
  assert.deepEqual((await encode('7,x\n007,x\n 7.0,x', { fields, idField: 'a' })).ids, ['7', '7', '7']);
  assert.deepEqual((await encode('007,x', { idField: 'a' })).ids, ['007']);
});

test('a header that cannot be decoded does not cost the first row', async () => {
  const content = Buffer.from('\x81,b\nx,y', 'latin1');
  const { documents, rejects } = await encode(content, { hasHeader: true, encoding: 'gbk' });
  assert.deepEqual([documents, rejects.length], [[{ a: 'x', b: 'y' }], 1]);
});

test('a row over the limit is rejected, and the next is read', async () => {
  const { documents, rejects } = await encode(`a,${'x'.repeat(MAX_ROW_BYTES + 100_000)}\nx,y\n`);
  assert.deepEqual(documents, [{ a: 'x', b: 'y' }]);
  assert.match(rejects[0].reason, /longer than 8 MB/);
});

const unreadable: [RegExp, string | Buffer, Partial<RowFormat>?][] = [
  [/is UTF-16/, iconv.encode(clean, 'utf-16')],
  [/other byte order/, iconv.encode(clean, 'utf-16be', { addBOM: true }), { encoding: 'UTF-16' }],
  [/not whole UTF-16 text/, iconv.encode(clean, 'utf-16').subarray(0, -1), { encoding: 'UTF-16' }],
  [/is gzip/, Buffer.from('1f8b0800', 'hex')],
  [/mark of UTF-8/, `\ufeff${clean}`, { encoding: 'gbk' }],
  [/header has the order b,a/, `b,a\n${clean}`, { hasHeader: true }],
  [/header has the order B,A,town/, 'B,A,town\nx,y,z', { hasHeader: true, fields: strings('a', 'b', 'city') }],
  [/header is in quotes\. Set Quote/, `"a","b"\n${clean}`],
  [/starts with sep=; but FieldSplit is ,/, 'sep=;\nx;y'],
  [/is a workbook/, Buffer.from('d0cf11e0a1b1', 'hex')],
  [/line 3 is not closed/, `x,"y\r"\rx,"${'y,z\r'.repeat(MAX_ROW_BYTES / 4 + 1)}`, { quote: '"' }],
  [/line 2 is not closed/, `x,y\nx,"${'y,z\n'.repeat(MAX_ROW_BYTES / 4 + 1)}`, { quote: '"' }],
];
for (const [message, content, format] of unreadable)
  test(`a file is refused: ${message.source}`, () => assert.rejects(encode(content, format), message));

test('periods', () => {
  const names = (['year', 'quarter', 'month', 'week', 'day'] as const).map((period) => periodOf('20190102', period));
  assert.deepEqual(names, ['2019', '20191', '201901', '2019001', '20190102']);
  const weeks = ['20181230', '20181231', '20210103', '20210104'].map((date) => periodOf(date, 'week'));
  assert.deepEqual(weeks, ['2018052', '2019001', '2020053', '2021001']);
  assert.deepEqual(['20200229', '20190229', '20191301', '2019012'].map(isDate), [true, false, false, false]);
});

test('a job takes files until it reaches the size', () => {
  const files = [50, 60, 70].map((length) => ({ ...file, length }));
  const sizes = (limit: number) => groupIntoJobs(files, limit).map((job) => job.map(({ length }) => length));
  assert.deepEqual(sizes(100), [[50, 60], [70]]);
  assert.deepEqual(sizes(Infinity), [[50, 60, 70]]);
});
