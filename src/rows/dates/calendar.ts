/** The proleptic Gregorian calendar, with days counted from 1970 and a year 0, as both Java and PostgreSQL have it. */

export const SECONDS_PER_DAY = 86_400;
const DAYS_PER_400_YEARS = 146_097;
/** From 0000-03-01. Years that start in March have their leap day last. */
const DAYS_BEFORE_1970 = 719_468;

export interface CivilDate {
  readonly year: number;
  readonly month: number;
  readonly dayOfMonth: number;
}

/** A moment, which parsers fill in so as to allocate nothing. */
export interface Instant {
  seconds: number;
  nanos: number;
}

export function epochDay(year: number, month: number, dayOfMonth: number): number {
  const y = month > 2 ? year : year - 1;
  const dayOfYear = (((153 * (month > 2 ? month - 3 : month + 9) + 2) / 5) | 0) + dayOfMonth - 1;
  const centuries = Math.floor(y / 100);
  return 365 * y + (y >> 2) - centuries + (centuries >> 2) + dayOfYear - DAYS_BEFORE_1970;
}

export function civilDate(day: number): CivilDate {
  let year = Math.floor(((day + DAYS_BEFORE_1970) * 400) / DAYS_PER_400_YEARS) + 1;
  while (epochDay(year, 3, 1) > day) year--;
  const monthsFromMarch = ((5 * (day - epochDay(year, 3, 1)) + 2) / 153) | 0;
  const month = ((monthsFromMarch + 2) % 12) + 1;
  if (month <= 2) year++;
  return { year, month, dayOfMonth: day - epochDay(year, month, 1) + 1 };
}

export function daysInMonth(year: number, month: number): number {
  if (month !== 2) return month === 4 || month === 6 || month === 9 || month === 11 ? 30 : 31;
  return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
}

/** Seconds since 1970 for parts that are not negative, or NaN if there is no such date and time. */
export function secondsAt(
  year: number,
  month: number,
  day: number,
  hour: number,
  minute: number,
  second: number,
): number {
  if (month < 1 || month > 12 || day < 1 || (day > 28 && day > daysInMonth(year, month))) return NaN;
  if (hour > 23 || minute > 59 || second > 59) return NaN;
  return epochDay(year, month, day) * SECONDS_PER_DAY + (hour * 3600 + minute * 60 + second);
}

const FIRST_SECOND = epochDay(-4713, 11, 24) * SECONDS_PER_DAY;
const END_SECOND = epochDay(294_277, 1, 1) * SECONDS_PER_DAY;

/** Whether a timestamptz can hold the moment. */
export function isTimestampInRange(seconds: number): boolean {
  return seconds >= FIRST_SECOND && seconds < END_SECOND;
}
