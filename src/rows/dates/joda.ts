import { Unit, UnsupportedDateError } from './parsed-date.js';
import { compilePattern } from './pattern.js';
import { either, fraction, number, sequence, type Part, type Step } from './steps.js';
import { offset, utc, zoneId } from './zones.js';

const TOKEN = /'(?:[^']|'')*'|([a-zA-Z])\1*|[^]/gu;
const NUMERIC_TOKEN = /^(?:[CxyYwedDhHkKmsS]|MM?$)/;
/** With the most digits that each takes. Joda never asks for more than one. */
const NUMBERS: Readonly<Record<string, readonly [Unit, number]>> = {
  M: [Unit.month, 2],
  d: [Unit.dayOfMonth, 2],
  D: [Unit.dayOfYear, 3],
  w: [Unit.week, 2],
  e: [Unit.dayOfWeek, 1],
  H: [Unit.hour, 2],
  k: [Unit.clockHour, 2],
  K: [Unit.halfDayHour, 2],
  h: [Unit.halfDayClockHour, 2],
  m: [Unit.minute, 2],
  s: [Unit.second, 2],
};
/** A year of two digits lies at most this far back. */
const PIVOT_YEARS = 80;

/** Compiles a pattern of Joda-Time, by which an index made before Elasticsearch 7 reads its dates. */
export function compileJodaPattern(pattern: string, languageTag: string | undefined): Step {
  const tokens = Array.from(pattern.matchAll(TOKEN), ([token]) => token);
  const parts = tokens.map((token, i) => partOf(token, NUMERIC_TOKEN.test(tokens[i + 1] ?? ''), languageTag));
  return sequence([...parts, fillIn]);
}

function partOf(token: string, isBeforeNumber: boolean, languageTag: string | undefined): Part {
  const [letter, count] = [token[0]!, token.length];
  if (letter === "'") return token.slice(1, -1).replaceAll("''", "'") || "'";
  if (!/[a-z]/i.test(letter)) return token;
  if (/^(?:MMM|[EGaz])/.test(token)) return compilePattern(token, { languageTag, isLenient: true });
  if ('yYx'.includes(letter)) return year(letter === 'x' ? Unit.weekYear : Unit.year, count, isBeforeNumber);
  if (letter === 'S') return fraction(Math.min(count, 9));
  if (letter === 'Z') return count > 2 ? zoneId : either([offset('HH:MM:ss')], [offset('HHmm')], ['Z', utc]);
  const [unit, digits] = NUMBERS[letter] ?? [];
  if (unit === undefined) throw new UnsupportedDateError(`The pattern letter "${letter}" is not supported.`);
  return sequence([number(unit, 1, Math.max(count, digits!))]);
}

function year(unit: Unit, count: number, isBeforeNumber: boolean): Step {
  const step = sequence([number(unit, 1, isBeforeNumber ? count : 9, 'minus')]);
  if (count !== 2) return step;
  const first = new Date().getUTCFullYear() - PIVOT_YEARS;
  return (date, at) => {
    const { found } = date;
    const end = step(date, at);
    if (end !== at + 2) return end;
    const digits = date.get(unit);
    date.found = found;
    return date.set(unit, first + ((digits + 100 - (first % 100)) % 100)) ? end : -1;
  };
}

/** What a pattern leaves out is taken from the start of 1970. */
const fillIn: Step = (date, at) => {
  const fill = (unit: Unit, value: number): boolean => date.has(unit) || date.set(unit, value);
  if (!date.has(Unit.weekYear)) {
    fill(Unit.year, 1970);
    for (const unit of date.has(Unit.dayOfYear) ? [] : [Unit.month, Unit.dayOfMonth]) fill(unit, 1);
  }
  if (!date.has(Unit.hour) && !date.has(Unit.clockHour)) {
    fill(Unit.isAfternoon, 0);
    if (!date.has(Unit.halfDayClockHour)) fill(Unit.halfDayHour, 0);
  }
  fill(Unit.minute, 0);
  fill(Unit.second, 0);
  return at;
};
