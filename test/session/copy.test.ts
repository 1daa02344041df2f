import { test } from 'node:test';
import fc from 'fast-check';
import { quoteLiteral } from '#src/sql/quote.js';
import { extended, synced, testEach } from './transcript.ts';

const rows = `(VALUES (1, 'a,"b"'), (NULL, ''), (3, E'é\\t\\n\\\\'))`;
const copy = (options: string) => `COPY ${rows} TO STDOUT ${options}`;

const agrees = testEach({
  formats: [
    '',
    'CSV HEADER',
    'BINARY',
    '(FORMAT csv, HEADER 0, FORCE_QUOTE (column1))',
    "(HEADER, ENCODING 'latin1')",
  ].map(copy),
  'no rows or no columns': ['COPY (SELECT 1 WHERE false) TO STDOUT BINARY', 'COPY (SELECT) TO STDOUT CSV HEADER'],
  'a table': [
    'COPY pg_catalog.pg_am (amname, amtype) TO STDOUT',
    'COPY pg_am (amname, amname) TO STDOUT',
    'COPY nope TO STDOUT',
  ],
  'the extended protocol': [synced(...extended(copy('')))],
  'many batches': ['', 'BINARY'].map(
    (format) => `COPY (SELECT g, repeat('x', 200) FROM generate_series(1, 3000) g) TO STDOUT ${format}`,
  ),
  'faulty options': [
    "(DELIMITER 'ab')",
    "(DELIMITER 'a')",
    "(DELIMITER ',', NULL 'a,b')",
    "(QUOTE 'x')",
    "(FORMAT csv, QUOTE ',')",
    "(FORMAT csv, NULL '\"')",
    '(FORMAT csv, FORCE_QUOTE (nope))',
    '(FORMAT csv, FORCE_NULL (column1))',
    '(FORMAT binary, HEADER)',
    "(FORMAT binary, NULL '')",
    '(HEADER match)',
    '(FORMAT xml)',
    '(FORMAT csv, FORMAT csv)',
    '(nope)',
  ].map(copy),
});

test('any values are escaped and quoted alike', () => {
  const text = fc.string({ unit: fc.constantFrom(...'a\\.N,|"\'é \b\t\n\v\f\r\x01'.split('')), maxLength: 4 });
  const value = fc.option(text.map(quoteLiteral), { nil: 'NULL' });
  const table = fc
    .integer({ min: 1, max: 3 })
    .chain((width) => fc.array(fc.array(value, { minLength: width, maxLength: width }), { minLength: 1 }));
  const options = [
    '',
    "DELIMITER '|' NULL 'a'",
    'CSV',
    "CSV QUOTE '''' ESCAPE '\\' NULL 'N'",
    'CSV HEADER FORCE QUOTE *',
  ];
  return fc.assert(
    fc.asyncProperty(table, (values) =>
      agrees(
        options.map((option) => `COPY (VALUES ${values.map((row) => `(${row.join()})`).join()}) TO STDOUT ${option}`),
      ),
    ),
    { seed: 1, numRuns: 30 },
  );
});
