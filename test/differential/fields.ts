// Field mappings, and the values that their documents draw on.
import type { Dice } from './dice.js';

export type Kind = 'string' | 'integer' | 'float' | 'date' | 'boolean' | 'ip';

/** How the source spells a value, and the text of what its row must show. */
export interface Value {
  json: string;
  text: string;
}

export interface Variant {
  mapping: Record<string, unknown>;
  pool: Value[];
}

export interface Contents extends Variant {
  sqlType: string;
  /** Its numbers are small enough for arithmetic and casts not to overflow. */
  isTame?: boolean;
}

const number = (text: string | number): Value => ({ json: String(text), text: String(text) });
const string = (text: string): Value => ({ json: JSON.stringify(text), text: text.replaceAll('\0', '\ufffd') });

const WORDS = `api auth billing cart cdn checkout db-1 db-2 db-10 edge Edge EDGE image index kiosk login mail search
  Search shop sink task timeout user web-1 web-2 web-10 /v1/item /v2/item/1 /v2/item/12 10 9`.split(/\s+/);
const PHRASES = ['Link up', 'link down', 'read timeout on db-1', 'Timeout, retrying', 'GET /v2/item/1 ok', 'a.b c_d'];
const ODD_TEXTS = `| |api |a%b|a_b|a*b|a?b|a\\b|it's|"q"|a\nb|a.b|(x)|<1-5>|NULL`
  .split('|')
  .concat('a|b é É e\u0301 straße İstanbul ındex \u212aiosk ſink ΣΟΦΟΣ σοφος 日本語 ～ 😀 a😀b'.split(' '))
  .concat('x'.repeat(256), 'x'.repeat(257), `${'long'.repeat(70)}timeout`);
const NUL_TEXTS = ['a\0b', 'a\ufffdb', '\0', 'api\0'];
const keywordSubfield = (keyword: object) => ({ type: 'text', fields: { keyword: { type: 'keyword', ...keyword } } });
export const DYNAMIC_TEXT = keywordSubfield({ ignore_above: 256 });

function strings(dice: Dice, isTrap: boolean): Contents {
  const texts = [
    ...dice.sample(WORDS, dice.pick([3, 12, 24, 32])),
    ...dice.sample(PHRASES, dice.between(0, 4)),
    ...(dice.chance(isTrap ? 0.6 : 0.2) ? dice.sample(ODD_TEXTS, 10) : []),
    ...(dice.chance(isTrap ? 0.3 : 0.03) ? NUL_TEXTS : []),
  ];
  const traps = [
    { type: 'keyword', ignore_above: dice.between(3, 8) },
    { type: 'keyword', normalizer: 'lowercase' },
    { type: 'keyword', null_value: dice.pick(texts) },
    { type: 'keyword', ignore_above: 4, fields: { raw: { type: 'keyword' } } },
    { type: 'text' },
    { type: 'text' },
    { type: 'text', analyzer: 'english' },
    { type: 'wildcard' },
    keywordSubfield({ ignore_above: dice.between(3, 8) }),
    keywordSubfield({ normalizer: 'lowercase' }),
    { ...DYNAMIC_TEXT, index: false },
  ];
  const mapping = dice.pick(isTrap ? traps : [{ type: 'keyword' }, { type: 'keyword' }, DYNAMIC_TEXT]);
  return { sqlType: 'varchar', mapping, pool: dice.sample(texts, texts.length).map(string) };
}

const INTEGER_TYPES = {
  byte: { sqlType: 'smallint', min: -(2n ** 7n), max: 2n ** 7n - 1n },
  short: { sqlType: 'smallint', min: -(2n ** 15n), max: 2n ** 15n - 1n },
  integer: { sqlType: 'integer', min: -(2n ** 31n), max: 2n ** 31n - 1n },
  long: { sqlType: 'bigint', min: -(2n ** 63n), max: 2n ** 63n - 1n },
  unsigned_long: { sqlType: 'numeric', min: 0n, max: 2n ** 64n - 1n },
};

export function smallIntegers(dice: Dice) {
  return dice.times(10, 30, () => number(dice.between(0, 40)));
}

function integers(dice: Dice, isTrap: boolean): Contents {
  const type = dice.pick(['byte', 'short', 'integer', 'integer', 'long', 'long', 'long', 'unsigned_long'] as const);
  const { sqlType, min, max } = INTEGER_TYPES[type];
  const reach = dice.pick([20, 40, 120, 1000, 100_000]);
  const low = dice.chance(0.4) ? -reach : 0;
  const isTame = !isTrap || dice.chance(0.3);
  const extremes = [
    min,
    min + 1n,
    max - 1n,
    max,
    2n ** 53n - 1n,
    2n ** 53n,
    2n ** 53n + 1n,
    -(2n ** 53n) - 1n,
    2n ** 50n,
  ];
  const values = [
    0n,
    ...dice.times(4, 50, () => BigInt(dice.between(low, reach))),
    ...(isTame ? [] : dice.sample(extremes, dice.between(2, 7))),
  ];
  const pool = values.filter((value) => value >= min && value <= max).map((value) => number(String(value)));
  if (isTrap && isTame) pool.push({ json: '"5"', text: '5' }, { json: '7.9', text: '7' });
  const mapping = isTrap && dice.chance(0.2) ? { type, null_value: 0 } : { type };
  return { sqlType, isTame, mapping, pool: dice.sample(pool, pool.length) };
}

const FLOAT_EXTREMES = [
  '16777216',
  '16777217',
  '1e30',
  '-1e30',
  '1e-30',
  '1e-60',
  '0.30000000000000004',
  '9007199254740992',
];

function floats(dice: Dice, isTrap: boolean): Contents {
  const type = dice.pick(isTrap ? ['double', 'float', 'half_float', 'scaled_float'] : ['double', 'float']);
  const decimals = dice.pick(isTrap || type === 'double' ? [0, 1, 2, 3, 7, 11] : [0, 1, 2, 3]);
  const reach = dice.pick([2, 100, 1000]) * 10 ** decimals;
  const low = dice.chance(0.4) ? -reach : 0;
  const isTame = !isTrap || type.includes('_') || dice.chance(0.5);
  const texts = [
    ...dice.times(4, 50, () => (dice.between(low, reach) / 10 ** decimals).toFixed(decimals)),
    ...dice.sample(['0', '0.0', '0.1', '0.3', '0.6', '0.5', '1', '2.5', '50', '100.0'], 4),
    ...(dice.chance(isTrap ? 0.6 : 0.1) ? ['-0.0', '0.0'] : []),
    ...(isTrap && dice.chance(0.4) ? ['0.10000000001', '49.9999999999', '50.0000000001'] : []),
    ...(isTame ? [] : dice.sample(FLOAT_EXTREMES, 4)),
  ];
  const mapping = type === 'scaled_float' ? { type, scaling_factor: dice.pick([1, 10, 100]) } : { type };
  return { sqlType: 'float8', isTame, mapping, pool: dice.sample(texts, texts.length).map(number) };
}

/** Clock changes in the zones that queries use, and ends of months and years. */
const RECENT = `2024-03-31T01:00 2024-10-27T01:00 2024-03-10T05:30 2024-11-03T04:30 2010-11-07T02:31 2024-04-06T15:00
  2024-10-05T15:30 2024-03-01T00:00 2025-01-01T00:00 2023-01-31T00:00`.split(/\s+/);
const FAR = `1970-01-01T00:00 1985-12-31T18:30 1893-03-31T23:06 1900-01-01T00:00 1935-03-30T03:30 1988-04-03T03:31
  1600-03-01T00:00 0100-01-01T00:00 2038-01-19T03:14 2200-01-01T00:00 9000-01-01T00:00`.split(/\s+/);
const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];

function instants(dice: Dice, anchors: string[]) {
  const chosen = dice.sample(anchors, dice.pick([1, 1, 1, 1, 1, 1, 2, 4])).map((anchor) => Date.parse(`${anchor}Z`));
  const spread = dice.pick([3 * SECOND, 2 * HOUR, 2 * HOUR, 10 * HOUR, 2 * DAY, 2 * DAY, 12 * DAY, 70 * DAY]);
  return dice.times(10, 90, () => {
    const step = dice.pick([1, 1, 100, SECOND, MINUTE, 15 * MINUTE, HOUR]);
    const time = dice.pick(chosen) + dice.between(-spread, spread);
    return Math.round(time / step) * step + dice.pick([0, 0, 0, -1, 1, -500]);
  });
}

function dates(dice: Dice, isTrap: boolean): Contents {
  const iso = (time: number) => new Date(time).toISOString();
  const contents = (mapping: Variant['mapping'], pool: Value[]) => ({ sqlType: 'timestamptz', mapping, pool });
  const style = isTrap ? dice.pick(['nanos', 'nanos', 'far', 'far', 'seconds', 'pattern']) : 'plain';
  const times = instants(dice, style === 'far' || (style === 'plain' && dice.chance(0.12)) ? FAR : RECENT);
  const spell = (time: number): Value => {
    const text = iso(time);
    if (style === 'seconds') {
      const seconds = Math.floor(time / SECOND);
      return { json: String(seconds), text: iso(seconds * SECOND) };
    }
    if (style === 'pattern') return { json: `"${text.slice(0, -1).replace('T', ' ')}"`, text };
    if (style === 'nanos') {
      const precise = text.slice(0, -1) + dice.pick(['000000', '000001', '000999', '001000', '500000', '999999']);
      return { json: `"${precise}Z"`, text: `${precise.slice(0, -3)}Z` };
    }
    return { json: time > 1e11 && dice.chance(0.2) ? String(time) : `"${text}"`, text };
  };
  const format = { seconds: 'epoch_second', pattern: 'yyyy-MM-dd HH:mm:ss.SSS' }[style];
  return contents({ type: style === 'nanos' ? 'date_nanos' : 'date', format }, times.map(spell));
}

function booleans(dice: Dice, isTrap: boolean): Contents {
  const pool = ['true', 'false'].flatMap((text) => (isTrap ? [number(text), string(text)] : [number(text)]));
  return { sqlType: 'boolean', mapping: { type: 'boolean', null_value: isTrap ? dice.chance(0.5) : undefined }, pool };
}

const ADDRESSES = `10.0.0.1 10.0.0.2 10.0.0.10 10.0.1.0 10.255.255.255 9.255.255.255 192.168.1.1 0.0.0.0 255.255.255.255
  ::1 :: 2001:db8::1 2001:db8::ffff fe80::1`.split(/\s+/);

function addresses(dice: Dice): Contents {
  return { sqlType: 'inet', mapping: { type: 'ip' }, pool: dice.sample(ADDRESSES, dice.between(4, 14)).map(string) };
}

/** What not every cluster has. */
export const RARE_MAPPINGS: Variant['mapping'][] = [
  { type: 'unsigned_long' },
  { type: 'wildcard' },
  { type: 'date_nanos' },
  { type: 'scaled_float', scaling_factor: 1 },
  { type: 'text', analyzer: 'english' },
];

const MAKERS = { string: strings, integer: integers, float: floats, date: dates, boolean: booleans, ip: addresses };

export function generateContents(dice: Dice, kind: Kind, isTrap: boolean): Contents {
  if (!isTrap || dice.chance(0.75)) return MAKERS[kind](dice, isTrap);
  const clean = MAKERS[kind](dice, false);
  const lack = dice.pick([{ index: false }, { doc_values: false }, { index: false, doc_values: false }]);
  return { ...clean, mapping: { ...(kind === 'string' ? { type: 'keyword' } : clean.mapping), ...lack } };
}
