import { Unit } from './parsed-date.js';
import type { Strictness } from './resolve.js';
import { either, fraction, number, optional, type Part, sequence, type Step } from './steps.js';
import { offset, utc, zoneId } from './zones.js';

type Parts = readonly Part[];

const paddedYear = (unit: Unit): Part => number(unit, 4, 10, 'padded');
const anyWidth = (unit: Unit): Part => number(unit, 1, 19, 'minus');

const compactOffset = either([offset('HHmm')], ['Z', utc]);
const zone = either([zoneId], [compactOffset]);
const optionalZone = [optional(zoneId), optional(compactOffset)];
const nanos = ['.', fraction(9)];
const optionalNanos = [optional(...nanos), optional(',', fraction(9))];

/** The formats that come in two kinds: `strict_` ones want every number at its full width. */
function formatsOfKind(isStrict: boolean): Record<string, Parts> {
  const sized = (unit: Unit, width = 2): Part => number(unit, isStrict ? width : 1, width);
  const [month, day, hour] = [sized(Unit.month), sized(Unit.dayOfMonth), sized(Unit.hour)];
  const [minute, second, week] = [sized(Unit.minute), sized(Unit.second), sized(Unit.week)];
  const year = isStrict ? paddedYear(Unit.year) : number(Unit.year, 1, 5, 'minus');
  const partialDate = [year, optional('-', month, optional('-', day))];
  const date = isStrict ? [year, '-', month, '-', day] : partialDate;
  const minutes = [hour, ':', minute];
  const seconds = [...minutes, ':', second];
  const millis = [...seconds, '.', fraction(isStrict ? 9 : 3)];
  const time = [...seconds, ...nanos, zone];
  const looseTime = [...minutes, optional(':', second, ...nanos), zone];
  const ordinalDate = [paddedYear(Unit.year), '-', sized(Unit.dayOfYear, 3)];
  const weekDate = [paddedYear(Unit.weekYear), '-W', week, '-', number(Unit.dayOfWeek, 1)];
  const basicWeekDate = [
    isStrict ? number(Unit.weekYear, 4) : anyWidth(Unit.weekYear),
    'W',
    number(Unit.week, 1, 2),
    anyWidth(Unit.dayOfWeek),
  ];
  const weekYear = isStrict ? paddedYear(Unit.weekYear) : anyWidth(Unit.weekYear);
  const yearWeek = [weekYear, '-W', isStrict ? week : anyWidth(Unit.week)];
  const yearMonth = isStrict ? [year, '-', month] : [anyWidth(Unit.year), '-', anyWidth(Unit.month)];
  const optionalTime = isStrict
    ? [hour, optional(':', minute, optional(':', second, ...optionalNanos)), ...optionalZone]
    : [hour, optional(':', minute, optional(':', second), ...optionalNanos, ...optionalZone)];
  return {
    date,
    date_hour: [...date, 'T', hour],
    date_hour_minute: [...date, 'T', ...minutes],
    date_hour_minute_second: [...date, 'T', ...seconds],
    date_hour_minute_second_fraction: [...partialDate, 'T', ...seconds, ...nanos],
    date_hour_minute_second_millis: [...partialDate, 'T', ...millis],
    date_optional_time: [...partialDate, optional('T', optional(...optionalTime))],
    date_time: [
      ...partialDate,
      'T',
      ...(isStrict
        ? [...seconds, optional(...nanos), zone]
        : [...minutes, optional(':', second, ...nanos), either([offset('HH:MM')], [compactOffset])]),
    ],
    date_time_no_millis: [
      ...partialDate,
      'T',
      ...(isStrict ? [...seconds, zone] : [...minutes, optional(':', second), optional(zone)]),
    ],
    hour: [hour],
    hour_minute: minutes,
    hour_minute_second: seconds,
    hour_minute_second_fraction: [...seconds, ...nanos],
    hour_minute_second_millis: millis,
    time,
    time_no_millis: [...seconds, zone],
    t_time: ['T', ...time],
    t_time_no_millis: ['T', ...seconds, zone],
    ordinal_date: ordinalDate,
    ordinal_date_time: [...ordinalDate, 'T', ...looseTime],
    ordinal_date_time_no_millis: [...ordinalDate, 'T', ...seconds, zone],
    ...withTimes('basic_week_date', basicWeekDate),
    week_date: weekDate,
    week_date_time: [...weekDate, 'T', ...time],
    week_date_time_no_millis: [...weekDate, 'T', ...seconds, zone],
    weekyear: [weekYear],
    weekyear_week: yearWeek,
    weekyear_week_day: [...yearWeek, '-', anyWidth(Unit.dayOfWeek)],
    year: [isStrict ? year : anyWidth(Unit.year)],
    year_month: yearMonth,
    year_month_day: isStrict ? partialDate : [...yearMonth, '-', anyWidth(Unit.dayOfMonth)],
  };
}

const [month, day] = [number(Unit.month, 2), number(Unit.dayOfMonth, 2)];
const [hour, minute, second] = [number(Unit.hour, 2), number(Unit.minute, 2), number(Unit.second, 2)];
const basicTime = [hour, minute, second, ...nanos, zone];
const basicWholeTime = [hour, minute, second, zone];

function withTimes(name: string, date: Parts): Record<string, Parts> {
  return {
    [name]: date,
    [`${name}_time`]: [...date, 'T', ...basicTime],
    [`${name}_time_no_millis`]: [...date, 'T', ...basicWholeTime],
  };
}

const loose = formatsOfKind(false);
const strict = formatsOfKind(true);
const rfc3339Time = [
  either(['T'], ['t'], [' ']),
  hour,
  ':',
  minute,
  optional(':', second, optional(either(['.'], [',']), fraction(9))),
  either(['Z'], ['z'], [offset('HH:MM')]),
];

const formats = new Map<string, Parts>([
  ...Object.entries(loose),
  ...Object.entries(strict).map(([name, parts]) => [`strict_${name}`, parts] as const),
  ...Object.entries({
    ...withTimes('basic_date', [number(Unit.year, 4, 4, 'minus'), month, day]),
    ...withTimes('basic_ordinal_date', [number(Unit.year, 4, 19, 'padded'), number(Unit.dayOfYear, 3)]),
    basic_date: [number(Unit.year, 1, 4, 'minus'), number(Unit.month, 1, 2), number(Unit.dayOfMonth, 1, 2)],
    basic_time: basicTime,
    basic_time_no_millis: basicWholeTime,
    basic_t_time: ['T', ...basicTime],
    basic_t_time_no_millis: ['T', ...basicWholeTime],
    week_year: loose.weekyear!,
    iso8601: [
      ...strict.year_month_day!,
      optional('T', optional(hour, optional(':', minute, optional(':', second, ...optionalNanos))), ...optionalZone),
    ],
    strict_date_optional_time_nanos: [
      ...strict.year_month_day!,
      optional('T', ...strict.hour_minute_second!, ...optionalNanos, ...optionalZone),
    ],
    rfc3339_lenient: [number(Unit.year, 4), optional('-', month, optional('-', day, optional(...rfc3339Time)))],
  }),
]);

/** Despite their names, these let 30 February or the hour 24 through. */
const STRICTNESS: Readonly<Record<string, Strictness>> = {
  strict_date: 'lenient',
  strict_date_hour: 'smart',
  strict_date_hour_minute: 'smart',
  strict_date_hour_minute_second: 'smart',
  strict_hour: 'smart',
  strict_hour_minute: 'smart',
};

/** One of the cluster's built-in formats, by its name in snake case. */
export function namedFormat(name: string): { step: Step; strictness: Strictness } | undefined {
  const parts = formats.get(name);
  return parts && { step: sequence(parts), strictness: STRICTNESS[name] ?? 'strict' };
}
