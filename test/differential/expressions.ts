// Expressions of one column: time buckets, numeric bins and the like. None can fail on any value of its field.
import { isNumber, sampleOf, type Column } from './columns.js';
import type { Dice } from './dice.js';
import { quote, shrinksTo, sql, type Sql } from './sql.js';
import type { Field } from './world.js';

export const ZONES = ['UTC', 'Europe/Berlin', 'Asia/Kathmandu', 'America/St_Johns', 'Australia/Lord_Howe'];

/** Applied to a column it gives an expression, and applied to a value of the column, a constant on that expression's edge. */
export type Transform = (operand: Sql) => Sql;

const identity: Transform = (operand) => operand;
const UNITS = [
  'milliseconds',
  'second',
  'minute',
  'hour',
  'hour',
  'day',
  'day',
  'DAY',
  'week',
  'month',
  'quarter',
  'year',
];
const PARTS = [
  'second',
  'minute',
  'hour',
  'hour',
  'day',
  'dow',
  'isodow',
  'doy',
  'week',
  'month',
  'quarter',
  'year',
  'isoyear',
  'decade',
  'timezone',
];
const SHIFTS = [
  '1 day',
  '-1 day',
  '1 hour',
  '30 minutes',
  '-7 minutes',
  '1 month',
  '-3 months',
  '1 year',
  '1 day 90 minutes',
  '0.5 seconds',
  '0.0005 seconds',
];
const WIDTHS = [
  '1 second',
  '250 milliseconds',
  '5 minutes',
  '7 minutes',
  '15 minutes',
  '1 hour',
  '90 minutes',
  '6 hours',
  '1 day',
  '7 days',
];
const ORIGINS = [
  '2000-01-01 00:00Z',
  '2000-01-01',
  '2001-01-01 00:07:30Z',
  '2030-06-01 12:00Z',
  '1970-01-01 00:00:00.0005Z',
];
const FORMATS = [
  'YYYY-MM-DD',
  'YYYY-MM',
  'YYYY-MM-DD HH24',
  'HH24:MI',
  'HH24:MI:SS',
  'IYYY-IW',
  'Dy',
  'YYYY "Q"Q',
  'HH12 AM',
  'YYYY-MM-DD TZ',
  'DD OF',
  'SSSS',
  'SS.MS',
  'J',
];
const SECONDS = ['0.2', '1', '10', '60', '300', '300', '420', '900', '3600', '3600', '86400', '1.2096e+06'];

function zone(dice: Dice) {
  return dice.chance(0.85) ? quote(dice.pick(ZONES)) : dice.pick(["'+05:45'", "'EST'", "'CET'", "interval '-03:30'"]);
}

function timeStep(dice: Dice): Transform {
  const [shift, from, to] = [dice.pick(SHIFTS), zone(dice), zone(dice)];
  return dice.pick<Transform>([
    (t) => sql`(${t} + interval '${shift}')`,
    (t) => sql`(${t} - interval '${shift}')`,
    (t) => sql`(${t} AT TIME ZONE ${from})`,
    (t) => sql`(${t} AT TIME ZONE ${from})`,
    (t) => sql`(${t} AT TIME ZONE ${from} AT TIME ZONE ${to})`,
    (t) => sql`CAST(${t} AS timestamp)`,
    (t) => sql`${t}::timestamp::timestamptz`,
    (t) => sql`date_trunc('hour', ${t})`,
    (t) => sql`${t}::timestamptz(0)`,
  ]);
}

function timeBucket(dice: Dice): Transform {
  const [unit, part, width, origin] = [dice.pick(UNITS), dice.pick(PARTS), dice.pick(WIDTHS), dice.pick(ORIGINS)];
  const [format, seconds, name] = [dice.pick(FORMATS), dice.pick(SECONDS), dice.pick(ZONES)];
  const [minutes, whole] = [dice.pick([5, 7, 10, 15, 30]), dice.pick([60, 600, 3600])];
  // A timestamp without a zone has no such part.
  const zoned = (t: Sql) => (part === 'timezone' ? sql`${t}::timestamptz` : t);
  return dice.pick<Transform>([
    (t) => sql`date_trunc('${unit}', ${t})`,
    (t) => sql`date_trunc('${unit}', ${t})`,
    (t) => sql`date_trunc('${unit}', ${t})::date`,
    (t) => sql`date_trunc('${unit}', ${t}, '${name}')`,
    (t) => sql`CAST(${t} AS date)`,
    (t) => sql`date(${t})`,
    (t) => sql`(${t}::date + 1)`,
    (t) => sql`${t}::date::timestamptz`,
    (t) => sql`date_bin('${width}', ${t}, '${origin}')`,
    (t) => sql`date_bin('${width}', ${t}, '${origin}')`,
    (t) => sql`to_char(${t}, '${format}')`,
    (t) => sql`extract(${part} FROM ${zoned(t)})`,
    (t) => sql`date_part('${part}', ${zoned(t)})`,
    (t) => sql`CAST(trunc(extract(${part} FROM ${zoned(t)})) AS integer)`,
    (t) => sql`(1 + CAST(extract(dow FROM ${t}) AS integer))`,
    (t) => sql`floor(extract(hour FROM ${t}) / ${minutes % 8})`,
    (t) => sql`(floor(extract(epoch FROM ${t}) / ${seconds}) * ${seconds})`,
    (t) => sql`(floor(extract(epoch FROM ${t}) / ${seconds}) * ${seconds})`,
    (t) => sql`floor((extract(epoch FROM ${t}) + ${minutes}) / ${seconds})`,
    (t) => sql`to_timestamp(floor(date_part('epoch', ${t}) / ${seconds}) * ${seconds})`,
    (t) => sql`(floor(extract(epoch FROM ${t})::bigint / ${whole}) * ${whole})`,
    (t) => sql`(floor(extract(epoch FROM ${t}))::bigint / ${whole})`,
    (t) => sql`trunc(extract(epoch FROM ${t}) / ${whole})`,
    (t) => sql`round(extract(epoch FROM ${t}) / ${whole})`,
    (t) =>
      sql`(date_trunc('hour', ${t}) + interval '${minutes} minutes' * floor(extract(minute FROM ${t}) / ${minutes}))`,
    (t) =>
      sql`(date_trunc('minute', ${t}) + interval '${minutes} seconds' * floor(extract(second FROM ${t}) / ${minutes}))`,
    (t) => sql`(date_trunc('week', (${t} + interval '1 day')) + interval '-1 day')`,
  ]);
}

function numberStep(dice: Dice, { isTame }: Field): Transform {
  const amount = dice.pick(['1', '3', '10', '0.5', '2.5']);
  const widen = (v: Sql) => (isTame ? v : sql`${v}::numeric`);
  return dice.pick<Transform>([
    (v) => sql`(${widen(v)} + ${amount})`,
    (v) => sql`(${widen(v)} - ${amount})`,
    (v) => sql`(${amount} - ${widen(v)})`,
    (v) => sql`(${widen(v)} * ${amount})`,
    (v) => sql`(${widen(v)} * -1)`,
    (v) => sql`(${v} / ${amount})`,
    (v) => sql`${v}::numeric`,
    (v) => sql`${v}::float8`,
    (v) => (isTame ? sql`${v}::bigint` : v),
    (v) => (isTame ? sql`${v}::numeric(12, 1)` : v),
  ]);
}

function numberBin(dice: Dice, { isTame }: Field): Transform {
  const width = dice.pick(['2', '5', '10', '10.0', '50.0', '100', '1024', '0.1', '0.25', '2.5', '7::float8']);
  const round = dice.pick(['floor', 'floor', 'floor', 'trunc', 'ceil', 'round']);
  return dice.pick<Transform>([
    (v) => sql`(${round}(${v} / ${width}) * ${width})`,
    (v) => sql`(${round}(${v} / ${width}) * ${width})`,
    (v) => sql`${round}(${v} / ${width})`,
    (v) => sql`floor(${v} / ${width})`,
    (v) => sql`(floor(${v} / ${width}) * ${width})`,
    (v) => sql`${round}(${round}(${v} / ${width}) / 3)`,
    (v) => sql`${round}(${v})`,
    (v) => sql`(${v} / ${width})`,
    (v) => (isTame ? sql`(${v} / ${width})::integer` : sql`sign(${v})`),
    (v) => (isTame ? sql`(${v}::integer % 3)` : sql`abs(${v}::numeric)`),
    (v) => sql`round(${v}::numeric, -1)`,
    (v) => sql`width_bucket(${v}::float8, 0, 100, 5)`,
  ]);
}

function textFunction(dice: Dice): Transform {
  return dice.pick<Transform>([
    (s) => sql`lower(${s})`,
    (s) => sql`upper(${s})`,
    (s) => sql`CAST(${s} AS text)`,
    (s) => sql`${s}::varchar(3)`,
    (s) => sql`left(${s}, 1)`,
    (s) => sql`right(${s}, 2)`,
    (s) => sql`substr(${s}, 2, 3)`,
    (s) => sql`lower(trim(${s}))`,
    (s) => sql`length(${s})`,
    (s) => sql`(${s} || '!')`,
    (s) => sql`concat(${s}, '!')`,
  ]);
}

function chain(...steps: Transform[]): Transform {
  const tagged = steps.map((step) => ({ step, tag: {} }));
  return (operand) =>
    tagged.reduce<Sql>((inner, { step, tag }) => ({ kind: 'choice', tag, options: [step(inner), inner] }), operand);
}

export function transformFor(dice: Dice, field: Field): Transform {
  const maybe = (probability: number, make: () => Transform) => (dice.chance(probability) ? [make()] : []);
  if (field.kind === 'date')
    return chain(
      ...maybe(0.35, () => timeStep(dice)),
      ...maybe(0.08, () => timeStep(dice)),
      ...maybe(0.95, () => timeBucket(dice)),
    );
  if (isNumber(field))
    return chain(...maybe(0.4, () => numberStep(dice, field)), ...maybe(0.8, () => numberBin(dice, field)));
  if (field.kind === 'string') return chain(textFunction(dice));
  return field.kind === 'boolean' ? chain((flag) => sql`${flag}::integer`) : identity;
}

export const transformed = (dice: Dice, column: Column) => transformFor(dice, column.field)(column.sql);

export const typedSample = (dice: Dice, field: Field) => `${quote(sampleOf(dice, field))}::${field.sqlType}`;

/** Another expression of the same type. Some are not NULL where the column is, which an outer join must respect. */
export function disguised(dice: Dice, { sql: value, field }: Column): Sql {
  if (field.isArray) return value;
  const sample = typedSample(dice, field);
  const options = [
    sql`coalesce(${value}, ${sample})`,
    sql`nullif(${value}, ${sample})`,
    sql`greatest(${value}, ${sample})`,
    sample,
  ];
  if (field.kind === 'date') options.push(sql`(${value} + interval '90 minutes')`, sql`date_trunc('hour', ${value})`);
  if (field.kind === 'string') options.push(sql`lower(${value})`);
  if (isNumber(field)) options.push(sql`(${value} / 2)`);
  return shrinksTo(dice.pick(options), value);
}
