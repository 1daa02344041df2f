// What a query can refer to, and constants that lie on and beside the values there.
import type { Dice } from './dice.js';
import type { Kind } from './fields.js';
import { parameter, quote, shrinksTo, sql, type Sql } from './sql.js';
import type { Field } from './world.js';

export interface Column {
  sql: Sql;
  /** The field whose type it has, and whose values it resembles. */
  field: Field;
}

/** A scalar column of one of the kinds, or of any kind if none is named. Every scope has a string, an integer and a date. */
export function pickColumn(dice: Dice, scope: Column[], ...kinds: Kind[]) {
  return dice.pick(scope.filter(({ field }) => !field.isArray && (kinds.length === 0 || kinds.includes(field.kind))));
}

export const isNumber = ({ kind }: Field) => kind === 'integer' || kind === 'float';
export const sampleOf = (dice: Dice, field: Field) => dice.pick(field.pool).text;

/** A literal or a bound parameter. Without a type it takes that of what it is compared with. */
export function constant(dice: Dice, text: string | null, type?: string): Sql {
  const cast = type ? `::${type}` : '';
  const literal = (text === null ? 'NULL' : quote(text)) + cast;
  return dice.chance(0.1) ? shrinksTo([parameter(text), cast], literal) : literal;
}

/** The text of a value of the field's type: mostly one that occurs, or else a neighbour. */
export function nearbyText(dice: Dice, field: Field) {
  const text = sampleOf(dice, field);
  if (dice.chance(0.7)) return text;
  switch (field.kind) {
    case 'string':
      return dice.pick([
        text.toUpperCase(),
        text.toLowerCase(),
        `${text}a`,
        Array.from(text).slice(0, -1).join(''),
        '',
      ]);
    case 'integer':
      return String(BigInt(text) + (BigInt(text) > 0n ? -1n : 1n));
    case 'float':
      return String(dice.pick([Math.fround(Number(text)), Number(text) * (1 + 2 ** -52), Number(text) - 1e-9, 0]));
    case 'date':
      return text.replace(/(\.\d{3})\d*Z/, `$1${dice.pick(['001', '5', '999'])}Z`);
    default:
      return text;
  }
}

const FAR_NUMBERS = `128 -129 32768 2147483648 -2147483649 9007199254740993 9223372036854775807 9223372036854775808
  -9223372036854775809 18446744073709551616 1e39 -1e39 1e300 1e-50 65520 0 0.5 -0.5`.split(/\s+/);
const NETWORKS = [
  '10.0.0.0/8',
  '10.0.0.0/24',
  '10.0.0.1/24',
  '10.0.0.2/31',
  '0.0.0.0/0',
  '::/0',
  '2001:db8::/32',
  '::1',
];
export const network = (dice: Dice) => constant(dice, dice.pick(NETWORKS), 'inet');

function otherNumber(dice: Dice, field: Field): Sql {
  const text = sampleOf(dice, field);
  return dice.oneOf<Sql>(
    [4, () => `(${text})`],
    [2, () => `(${text} ${dice.pick(['+ 0.5', '- 0.5', '+ 0.0', '+ 0.000000001', '* 1.0'])})`],
    [2, () => constant(dice, text, dice.pick(field.isTame ? ['float8', 'numeric', 'real'] : ['float8', 'numeric']))],
    [1, () => `(${dice.pick(FAR_NUMBERS)})`],
    [0.5, () => constant(dice, dice.pick(['NaN', 'Infinity', '-Infinity', '-0']), dice.pick(['float8', 'numeric']))],
  );
}

function otherTime(dice: Dice, field: Field): Sql {
  const text = sampleOf(dice, field);
  const typed = constant(dice, text, 'timestamptz');
  return dice.oneOf<Sql>(
    [2, () => constant(dice, text.slice(0, 10), dice.pick(['date', undefined]))],
    [2, () => constant(dice, text.slice(0, -1), dice.pick(['timestamp', undefined]))],
    [1, () => sql`${typed}::${dice.pick(['timestamp', 'date'])}`],
    [1, () => sql`date_trunc('${dice.pick(['hour', 'day', 'week'])}', ${typed})`],
    [1, () => sql`(date_trunc('year', now()) - interval '${dice.pick([1, 10, 300])} years')`],
    [1, () => sql`(${typed} + (now() - now()) - interval '${dice.pick(['1 hour', '1 day'])}')`],
    [1, () => `to_timestamp(${quote(text.slice(0, 19).replace('T', ' '))}, 'YYYY-MM-DD HH24:MI:SS')`],
    [
      1,
      () =>
        quote(
          dice.pick(['infinity', '-infinity', 'epoch', '0044-03-15 BC', '2263-01-01', '20000-01-01', '1969-12-31']),
        ),
    ],
  );
}

/** Something constant that the field can be compared with, of its own type or another. */
export function comparand(dice: Dice, field: Field): Sql {
  if (dice.chance(0.02)) return constant(dice, null, field.sqlType);
  const own = constant(dice, nearbyText(dice, field), dice.chance(0.3) ? field.sqlType : undefined);
  if (dice.chance(0.55)) return own;
  if (isNumber(field)) return otherNumber(dice, field);
  if (field.kind === 'date') return otherTime(dice, field);
  if (field.kind === 'ip') return network(dice);
  if (field.kind !== 'string' || dice.chance(0.6)) return own;
  const text = constant(dice, sampleOf(dice, field), 'text');
  return dice.pick([
    text,
    sql`lower(${text})`,
    sql`(${text} || '')`,
    sql`${text}::char(6)`,
    sql`${text}::name`,
    sql`(SELECT ${text})`,
  ]);
}
