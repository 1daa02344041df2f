import type { IndexedCopy } from '../../catalog/indexed-copy.js';
import { anyOf, exists, matchNone, type Query } from '../../elastic/dsl.js';
import { fieldType, type IntegerRange } from '../../rows/field-types.js';
import type { Scan } from '../scan.js';
import { exact, inexact, terms, type Match } from './match.js';
import { runsOver } from './runs.js';

/** Filters on integers, and on dates, which are whole numbers of milliseconds or microseconds. */

export type Order = '<' | '<=' | '>' | '>=';

export const RANGE_KEYS = { '<': 'lt', '<=': 'lte', '>': 'gt', '>=': 'gte' } as const;

const BEYOND = 10n ** 30n;
/** PostgreSQL's timestamps, from 4714 BC, as far as a JavaScript date reaches. */
const DATE_RANGE = { min: -210_866_803_200_000n, max: 8_640_000_000_000_000n };
const NANOS_RANGE = { min: 0n, max: 9_223_372_036_854_775n };

function domainOf({ type }: IndexedCopy): IntegerRange & { readonly decimals: number } {
  if (type === 'date') return { ...DATE_RANGE, decimals: 3 };
  return type === 'date_nanos' ? { ...NANOS_RANGE, decimals: 6 } : { ...fieldType(type).range!, decimals: 0 };
}

/** The whole numbers next to a decimal, in units of its `decimals`th place. SQL puts NaN above all numbers. */
function neighbours(decimal: string, decimals: number): { floor: bigint; ceiling: bigint } {
  const [, sign, whole, fraction = ''] = /^(-?)(\d+)(?:\.(\d+))?$/.exec(decimal) ?? [];
  if (whole === undefined)
    return decimal === '-Infinity' ? { floor: -BEYOND, ceiling: -BEYOND } : { floor: BEYOND, ceiling: BEYOND };
  const toward = BigInt(whole + fraction.slice(0, decimals).padEnd(decimals, '0'));
  const away = /[1-9]/.test(fraction.slice(decimals)) ? toward + 1n : toward;
  return sign ? { floor: -away, ceiling: -toward } : { floor: toward, ceiling: away };
}

function spell(copy: IndexedCopy, value: bigint): string {
  if (copy.type !== 'date_nanos') return String(value);
  return new Date(Number(value / 1000n)).toISOString().replace('Z', `${String(value % 1000n).padStart(3, '0')}Z`);
}

/** Both ends included. */
export function between(copy: IndexedCopy, from: bigint | undefined, to: bigint | undefined): Query {
  const { min, max } = domainOf(copy);
  if ((from ?? min) > (to ?? max) || (from ?? min) > max || (to ?? max) < min) return matchNone;
  const gte = from !== undefined && from > min ? spell(copy, from) : undefined;
  const format = { date: 'epoch_millis', date_nanos: 'strict_date_optional_time_nanos' }[copy.type];
  if (to === undefined || to >= max)
    return gte === undefined ? exists(copy.name) : { range: { [copy.name]: { gte, format } } };
  // The cluster rounds the dates of `lte` up, and OpenSearch 2.19 finds nothing `lt` the greatest unsigned_long.
  return { range: { [copy.name]: format ? { gte, lt: spell(copy, to + 1n), format } : { gte, lte: spell(copy, to) } } };
}

export function wholeNumberOrder(copy: IndexedCopy, order: Order, decimal: string): Match {
  const { floor, ceiling } = neighbours(decimal, domainOf(copy).decimals);
  if (order === '>' || order === '>=') return exact(between(copy, order === '>' ? floor + 1n : ceiling, undefined));
  return exact(between(copy, undefined, order === '<' ? ceiling - 1n : floor));
}

export function wholeNumberAmong(scan: Scan, copy: IndexedCopy, decimals: readonly string[]): Match {
  const domain = domainOf(copy);
  const values = decimals
    .map((decimal) => neighbours(decimal, domain.decimals))
    .filter(({ floor, ceiling }) => floor === ceiling && floor >= domain.min && floor <= domain.max)
    .map(({ floor }) => floor);
  if (domain.decimals === 0) return exact(terms(scan, copy.name, values.map(String)));
  // A `terms` query would read dates in the mapping's format.
  const runs = runsOver(values);
  const query = anyOf(runs.map(([low, high]) => between(copy, low, high)));
  return runs.every(([low, high]) => low === high) ? exact(query) : inexact(query, 'the list has too many dates');
}
