import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import type { FieldSpec } from '#src/rows/contract.js';
import { cluster, createIndex } from '../support/services.ts';
import { disagreements, type Trial } from './doc-value-oracle.ts';
import { field, replyOf, seeded, textRows } from './support.ts';

const words = (text: string) => text.trim().split(/\s+/);

const STRICT_OR_NOT = words(`date date_hour date_hour_minute date_hour_minute_second date_hour_minute_second_fraction
  date_hour_minute_second_millis date_optional_time date_time date_time_no_millis hour hour_minute hour_minute_second
  hour_minute_second_fraction hour_minute_second_millis ordinal_date ordinal_date_time ordinal_date_time_no_millis time
  time_no_millis t_time t_time_no_millis week_date week_date_time week_date_time_no_millis weekyear weekyear_week
  weekyear_week_day year year_month year_month_day basic_week_date basic_week_date_time basic_week_date_time_no_millis`);
const OTHER_NAMES =
  words(`basic_date basic_date_time basic_date_time_no_millis basic_ordinal_date basic_ordinal_date_time
  basic_ordinal_date_time_no_millis basic_time basic_time_no_millis basic_t_time basic_t_time_no_millis iso8601 week_year
  strict_date_optional_time_nanos rfc3339_lenient epoch_millis epoch_second dateOptionalTime basicTTimeNoMillis`);
const PATTERNS = [
  ...words(`yyyyMMdd uuuuMMddHHmmssSSS yyMMdd dd/MM/yyyy d.M.y yyyy-DDD uuuu-D yyyyMM MM-dd yyyy HH:mm YYYY-MM-dd YYYY-ww
    YYYY-'W'ww-e YYwwe 8yyyy/MM/dd yyyy-MM-dd'T'HH:mm:ss.SSSX yyyy-MM-dd'T'HH:mmXX yyyy-MM-dd'T'HH:mmXXX uuuu-MM-dd'T'HHxxx
    yyyy-MM-dd'T'HH:mm:ssZ yyyy-MM-dd'T'HH:mmZZZZ yyyy-MM-dd'T'HH:mmZZZZZ yyyy-MM-dd'T'HH:mmO yyyy-MM-dd'T'HH:mmVV
    yyyy-MM-dd['T'HH:mm[:ss[.SSSSSS][.SSS]]][XXX] yyyy-MM-dd'T'HH:mm:ss.n yyyy-MM-dd'T'A yyyy年MM月dd日 yyyy-QQQ uuuu-MM-dd/Q
    yyyyMMdd||epoch_millis uuuu-dd-MM||uuuu-MM-dd yyyy-dd-MM||yyyy-MM-dd epoch_second||date_optional_time`),
  'yyyy-MM-dd HH:mm:ss',
  'yyyy-MM-dd HH:mm:ss||yyyy-MM-dd||epoch_millis',
  'dd/MMM/yyyy:HH:mm:ss Z',
  'EEE, dd MMM uuuu HH:mm:ss xx',
  'EEEE, MMMM d, yyyy h:mm a',
  'MMM ppd HH:mm:ss',
  "yyyy-MM-dd hh 'o''clock' ''a''",
  'yyyy-MM-dd hh:mm',
  'yyyy-MM-dd kk:mm',
  'yyyy-MM-dd KK:mm a',
  'G yyyy-MM-dd',
  "uuuu-MM-dd'T'HH:mm:ssXXX'['VV']'",
];

const moments = fc.sample(
  fc.oneof(
    fc.integer({ min: -3e12, max: 5e12 }),
    fc.integer({ min: -6e13, max: 2.5e14 }),
    fc.integer({ min: 0, max: 2e12 }),
  ),
  seeded(12),
);

/** Has the cluster print the moments in each format, in three zones. */
async function printed(mappings: Trial['mapping'][]) {
  const index = 'rows_dates_printed';
  const locales = [...new Set(mappings.map(({ locale }) => locale))];
  const properties = Object.fromEntries(
    locales.map((locale) => [`${locale}`, { type: 'date', format: 'epoch_millis', locale }]),
  );
  await createIndex(index, { mappings: { properties } }, [
    Object.fromEntries(locales.map((locale) => [`${locale}`, moments])),
  ]);
  const results: string[][] = [];
  for (const { format, locale } of mappings) {
    const aggs = ['UTC', '-03:30', 'Europe/Paris'].map((time_zone) => ({
      date_histogram: { field: `${locale}`, fixed_interval: '1ms', min_doc_count: 1, format, time_zone },
    }));
    const { aggregations } = await cluster('POST', `${index}/_search`, {
      size: 0,
      aggs: Object.fromEntries(aggs.entries()),
    });
    const buckets = Object.values<{ buckets: { key_as_string: string }[] }>(aggregations).flatMap(
      (each) => each.buckets,
    );
    results.push([...new Set(buckets.map((bucket) => bucket.key_as_string))]);
  }
  await cluster('DELETE', index);
  return results;
}

/** Near misses of the given texts. */
function damaged(texts: string[], count: number) {
  const edit = fc.tuple(
    fc.constantFrom(...texts),
    fc.nat(),
    fc.constantFrom(0, 1, 1, 2, 99),
    fc.constantFrom('', '', ...'0123459-+:.,TZ '.split('')),
  );
  return fc.sample(edit, seeded(count)).map(([text, place, cut, insert]) => {
    const at = place % (text.length + 1);
    return text.slice(0, at) + insert + text.slice(at + cut);
  });
}

const quoted = (texts: string[]) => [...new Set(texts)].map((text) => JSON.stringify(text));
const dateField = (format?: string, locale?: string) => ({ type: 'date', format, locale, ignore_malformed: true });

async function assertAgreement(trials: Trial[]) {
  const { problems, indexed } = await disagreements('rows_dates', trials);
  assert.equal(problems.join('\n'), '');
  assert.ok(indexed >= 4 * trials.length, `only ${indexed} values were indexed`);
}

async function assertFormats(mappings: Trial['mapping'][], damagedCount: number) {
  const texts = await printed(mappings);
  await assertAgreement(
    mappings.map((mapping, i) => ({ mapping, values: quoted([...texts[i], ...damaged(texts[i], damagedCount)]) })),
  );
}

test('every built-in format reads as the cluster reads it', async () => {
  const formats = [...STRICT_OR_NOT, ...STRICT_OR_NOT.map((name) => `strict_${name}`), ...OTHER_NAMES];
  await assertFormats(
    formats.map((format) => dateField(format)),
    40,
  );
});

test('patterns read as the cluster reads them', () =>
  assertFormats(
    PATTERNS.map((format) => dateField(format)),
    40,
  ));

test('names and weeks follow the locale', async () => {
  const locales = words('en en_US en-GB de de_DE fr_FR es_ES it_IT pt_BR nl_NL ja_JP');
  const names = [...locales, 'ru_RU', 'zh_CN'].flatMap((locale) => [
    dateField('EEE d MMM yyyy hh a', locale),
    dateField('EEEE d MMMM uuuu', locale),
  ]);
  await assertFormats([...names, ...locales.map((locale) => dateField('YYYY-ww-e', locale))], 0);
});

test('odd spellings read as the cluster reads them', async () => {
  const numbers =
    words(`0 -1 1.5 -1.5 -0.5 -0.0005 123 2024 20240 -1000 -86400000 -999999999 -1234567890 -86400000000 1e3
    1700000000 1700000000.25 1700000000000.0 1700000000000.123456 1.1234567 9223372036854775807 99999999999999999999 true`);
  const iso =
    words(`2024-03 2024T10:15 2024-03T10:15 2024-01-01T 2024-01-01TZ 2024-01-01Z 2024-01-01T10Z +12024-01-01 +2024-01-01
    0000-01-01 -0001-01-01 -0000-01-01 2024-02-30 2024-13-01 2024-02-30T10:15:30 2023-02-29T00:00:00Z 2024-01-01T24:00:00
    2024-01-01T23:59:60Z 1969-12-31T23:59:59.9999Z 2262-04-11T23:47:16Z 2262-04-11T23:47:17Z 2024-01-01t10:15z 5. +5 -
    2024-03-31T02:30Europe/Paris 2024-10-27T02:30Europe/Paris 1800-10-27T02:30America/New_York`);
  const endings =
    words(`Z z .Z ,5 .123456789Z .1234567891Z +02 +0230 +02:30 -02:30:15 +18:00 +19:00 +01:60 Z+01 UTC UT GMT GMT0
    UTC+01:00 GMT+1 CET EST Zulu Asia/Kolkata Etc/GMT+5 europe/paris Europe/PARIS Europe/Paris+03 +01:00[Europe/Paris]`);
  const values = [
    ...numbers,
    ...quoted(['', ...numbers, ...iso, ...endings.map((ending) => `2024-07-01T10:15:30${ending}`)]),
  ];
  const formats =
    words(`date_optional_time iso8601 strict_date_optional_time_nanos strict_date strict_date_hour_minute_second
    date_time_no_millis strict_date_time_no_millis rfc3339_lenient epoch_second epoch_millis`);
  const mappings = [dateField(), { ...dateField(), type: 'date_nanos' }, ...formats.map((format) => dateField(format))];
  await assertAgreement(mappings.map((mapping) => ({ mapping, values })));
});

test('zone names stand for regions', async () => {
  const short =
    words(`PST PDT MST MDT CST CDT EST EDT AST ADT AKST AKDT BRT BRST HST NZST NZDT WET WEST CET CEST EET EEST MSK SAST
    SGT HKT KST JST AEST AEDT UTC GMT Z +01:00 GMT+01:00 Europe/Paris EST5EDT`);
  const long = [
    'Pacific Standard Time',
    'Eastern Daylight Time',
    'Central European Time',
    'Coordinated Universal Time',
  ];
  const trial = (letters: string, names: string[]) => ({
    mapping: dateField(`yyyy-MM-dd HH:mm ${letters}`),
    values: quoted(
      names.flatMap((name) => ['1995-10-05', '2024-01-05', '2024-07-05'].map((day) => `${day} 12:00 ${name}`)),
    ),
  });
  await assertAgreement([trial('z', short), trial('zzzz', long)]);
});

const read = (value: string, more: Partial<FieldSpec>) =>
  textRows([{ origin: { kind: 'source', field: field('at', 'date', more) } }], replyOf([`{"at":"${value}"}`]))[0][0];

test('a date that may be valid is an error if we cannot read it', () => {
  const unsupported = { code: '0A000', message: /field "at" by its date format ".+"/ };
  assert.throws(() => read('60000', { format: 'g', ignoreMalformed: true }), unsupported);
  assert.throws(() => read('2024-07-05 12 IST', { format: 'yyyy-MM-dd HH z', ignoreMalformed: true }), unsupported);
  assert.throws(() => read('5 Lenzing 2024', { format: 'd MMMM yyyy', locale: 'de' }), unsupported);
  assert.throws(() => read('2024-10', { format: 'YYYY-ww', locale: 'zh_CN' }), unsupported);
  assert.equal(read('2024', { format: 'yyyy||g' }), '2024-01-01 00:00:00+00');
});

test('a value that no cluster could have indexed is NULL', () => {
  assert.equal(read('yesterday', {}), null);
  assert.equal(read('2024-02-30', { format: 'yyyy-MM-dd' }), null);
});

test('spellings that only other versions accept are read where the cluster must have accepted them', () => {
  const format = 'dd MMMM yyyy HH:mm Z';
  assert.equal(read('05 mar 2024 10:00 +01:00', { format }), '2024-03-05 09:00:00+00');
  assert.equal(read('05 mar 2024 10:00 +01:00', { format, ignoreMalformed: true }), null);
});

test("years outside PostgreSQL's range are an error", () => {
  assert.equal(read('-4713-11-24', {}), '4714-11-24 00:00:00+00 BC');
  assert.equal(read('+294276-12-31T23:59:59.999', {}), '294276-12-31 23:59:59.999+00');
  for (const value of ['-4713-11-23', '+294277-01-01', '-86400000']) {
    assert.throws(() => read(value, { ignoreMalformed: true }), { code: '22008', message: /field "at"/ });
  }
});
