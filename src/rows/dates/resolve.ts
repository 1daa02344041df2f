import { civilDate, daysInMonth, epochDay, type Instant, SECONDS_PER_DAY } from './calendar.js';
import type { WeekRules } from './locale.js';
import { type ParsedDate, Unit } from './parsed-date.js';

/** java.time's resolver styles: `smart` reads 30 February as the month's last day, and `lenient` as a day in March. */
export type Strictness = 'strict' | 'smart' | 'lenient';

/** After a `mismatch` the cluster tries the next format. After `invalid`, which it finds out later, it does not. */
export type Outcome = 'read' | 'mismatch' | 'invalid';

const MAX_YEAR = 999_999_999;
/** What the functions below give when the parts say too little. They give NaN when the parts are wrong. */
const UNKNOWN = Infinity;

/** Makes a moment of the parts that were read, filling in the missing ones as the cluster does. */
export function resolve(date: ParsedDate, strictness: Strictness, weeks: WeekRules, result: Instant): Outcome {
  let day = resolveDay(date, strictness, weeks);
  const time = resolveTime(date, strictness);
  if (Number.isNaN(day) || Number.isNaN(time)) return 'mismatch';
  if (day === UNKNOWN) day = guessDay(date, time !== UNKNOWN, weeks);
  else if (!agreesWith(date, day, strictness, weeks)) return 'mismatch';
  if (Number.isNaN(day)) return 'invalid';
  const local = day * SECONDS_PER_DAY + (time === UNKNOWN ? 0 : time);
  const offset = date.has(Unit.zone) ? (date.zone?.(local) ?? date.get(Unit.zone)) : date.get(Unit.offset);
  result.seconds = local - offset;
  result.nanos = time === UNKNOWN ? 0 : date.get(Unit.nano);
  return 'read';
}

function within(value: number, min: number, max: number): number {
  return value >= min && value <= max ? value : NaN;
}

function resolveDay(date: ParsedDate, strictness: Strictness, weeks: WeekRules): number {
  if (date.has(Unit.yearOfEra)) {
    const year = within(date.get(Unit.yearOfEra), 1, MAX_YEAR);
    if (Number.isNaN(year)) return NaN;
    // Without an era, java.time leaves `yyyy` unresolved.
    if (date.has(Unit.era) && !date.set(Unit.year, date.get(Unit.era) === 1 ? year : 1 - year)) return NaN;
  }
  if (date.has(Unit.localDayOfWeek)) {
    const place = within(date.get(Unit.localDayOfWeek), 1, 7);
    if (Number.isNaN(place) || !date.set(Unit.dayOfWeek, ((weeks.firstDay + place - 2) % 7) + 1)) return NaN;
  }
  const day = date.has(Unit.year) ? dayInYear(date, date.get(Unit.year), strictness) : UNKNOWN;
  if (day !== UNKNOWN || !date.has(Unit.weekYear) || !date.has(Unit.week) || !date.has(Unit.dayOfWeek)) return day;
  const start = startOfWeek(date, weeks);
  if (start >= firstWeekStart(date.get(Unit.weekYear) + 1, weeks)) return NaN;
  return start + ((within(date.get(Unit.dayOfWeek), 1, 7) - weeks.firstDay + 7) % 7);
}

function dayInYear(date: ParsedDate, year: number, strictness: Strictness): number {
  const hasMonthAndDay = date.has(Unit.month) && date.has(Unit.dayOfMonth);
  if (!hasMonthAndDay && !date.has(Unit.dayOfYear)) return UNKNOWN;
  if (Math.abs(year) > MAX_YEAR) return NaN;
  if (!hasMonthAndDay) {
    return epochDay(year, 1, 1) + within(date.get(Unit.dayOfYear), 1, 337 + daysInMonth(year, 2)) - 1;
  }
  const month = date.get(Unit.month);
  const day = date.get(Unit.dayOfMonth);
  if (strictness === 'lenient') return epochDay(year + Math.floor((month - 1) / 12), ((month + 11) % 12) + 1, day);
  if (month < 1 || month > 12) return NaN;
  const last = daysInMonth(year, month);
  return epochDay(year, month, strictness === 'smart' ? Math.min(within(day, 1, 31), last) : within(day, 1, last));
}

function dayOfWeek(day: number): number {
  return ((((day + 3) % 7) + 7) % 7) + 1;
}

function firstWeekStart(year: number, { firstDay, minimalDays }: WeekRules): number {
  const day = epochDay(year, 1, minimalDays);
  return day - ((dayOfWeek(day) - firstDay + 7) % 7);
}

function startOfWeek(date: ParsedDate, weeks: WeekRules): number {
  const year = date.get(Unit.weekYear);
  return Math.abs(year) > MAX_YEAR
    ? NaN
    : firstWeekStart(year, weeks) + 7 * (within(date.get(Unit.week, 1), 1, 53) - 1);
}

/** Whether the parts that were not needed to find the day fit it. */
function agreesWith(date: ParsedDate, day: number, strictness: Strictness, weeks: WeekRules): boolean {
  if (strictness !== 'strict') return true;
  if (date.has(Unit.dayOfWeek) && date.get(Unit.dayOfWeek) !== dayOfWeek(day)) return false;
  if (date.has(Unit.week) && date.has(Unit.weekYear) && (day - startOfWeek(date, weeks)) >>> 0 > 6) return false;
  if (!date.has(Unit.quarter) && !date.has(Unit.dayOfYear) && !date.has(Unit.week)) return true;
  const { year, month, dayOfMonth } = civilDate(day);
  return (
    date.set(Unit.quarter, Math.ceil(month / 3)) &&
    date.set(Unit.month, month) &&
    date.set(Unit.dayOfMonth, dayOfMonth) &&
    date.set(Unit.dayOfYear, day - epochDay(year, 1, 1) + 1)
  );
}

/** The cluster's own rules, quirks included: a year beside a time counts only if there is a month too. */
function guessDay(date: ParsedDate, hasTime: boolean, weeks: WeekRules): number {
  const hasYear = date.has(Unit.year) || date.has(Unit.yearOfEra);
  const year = date.get(Unit.year, date.get(Unit.yearOfEra, 1970));
  const day = hasYear ? dayInYear(date, year, 'strict') : UNKNOWN;
  if (day !== UNKNOWN) return day;
  const countsYear = hasYear && !hasTime;
  if (date.has(Unit.weekYear) && !countsYear) return startOfWeek(date, weeks);
  if (!countsYear && !date.has(Unit.month)) return hasTime ? 0 : NaN;
  if (!date.has(Unit.month) || countsYear) date.found &= ~(1 << Unit.dayOfMonth);
  date.set(Unit.month, date.get(Unit.month, 1));
  date.set(Unit.dayOfMonth, date.get(Unit.dayOfMonth, 1));
  return dayInYear(date, year, 'strict');
}

/** Seconds since midnight. */
function resolveTime(date: ParsedDate, strictness: Strictness): number {
  if (!resolveHour(date)) return NaN;
  if (date.has(Unit.milliOfDay) || date.has(Unit.nanoOfDay)) {
    const nanos = within(date.get(Unit.nanoOfDay, 1e6 * date.get(Unit.milliOfDay)), 0, SECONDS_PER_DAY * 1e9 - 1);
    return date.set(Unit.nano, nanos % 1e9) ? Math.floor(nanos / 1e9) : NaN;
  }
  const hasGap = (date.has(Unit.second) && !date.has(Unit.minute)) || (date.has(Unit.nano) && !date.has(Unit.second));
  if (!date.has(Unit.hour) || hasGap) return UNKNOWN;
  if (date.get(Unit.nano) >= 1e9) return NaN;
  const hour = date.get(Unit.hour);
  const rest = 60 * within(date.get(Unit.minute), 0, 59) + within(date.get(Unit.second), 0, 59);
  if (strictness === 'smart' && hour === 24 && rest === 0) return date.has(Unit.year) ? SECONDS_PER_DAY : 0;
  return 3600 * within(hour, 0, 23) + rest;
}

/** Turns the other kinds of hour into an hour of the day, where they say enough. False if they are wrong. */
function resolveHour(date: ParsedDate): boolean {
  const derive = (unit: Unit, value: number): boolean => !Number.isNaN(value) && date.set(unit, value);
  if (date.has(Unit.clockHour) && !derive(Unit.hour, within(date.get(Unit.clockHour), 1, 24) % 24)) return false;
  if (date.has(Unit.halfDayClockHour)) {
    if (!derive(Unit.halfDayHour, within(date.get(Unit.halfDayClockHour), 1, 12) % 12)) return false;
  }
  if (!date.has(Unit.isAfternoon)) return true;
  const isAfternoon = date.get(Unit.isAfternoon);
  if (date.has(Unit.halfDayHour))
    return derive(Unit.hour, 12 * isAfternoon + within(date.get(Unit.halfDayHour), 0, 11));
  return !date.has(Unit.hour) || Math.floor(date.get(Unit.hour) / 12) === isAfternoon;
}
