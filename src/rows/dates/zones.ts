import { LRUCache } from 'lru-cache';
import { Char, isDigit } from '../ascii.js';
import { SECONDS_PER_DAY } from './calendar.js';
import { type ParsedDate, Unit, UnsupportedDateError, type Zone } from './parsed-date.js';
import type { Step } from './steps.js';

const MAX_OFFSET = 18 * 3600;
const MAX_DATE_MILLIS = 8.64e15;
/** ICU takes many more three-letter ids than Java does. */
const SHORT_IDS = /^(?:CET|EET|MET|WET|PRC|ROK|UCT|GB|NZ)$/;

/** To Java a name stands for a region, so `PST` in July is summer time. Names such as IST depend on its version. */
const REGION_NAMES = {
  'America/Los_Angeles': ['PST', 'PDT'],
  'America/Denver': ['MST', 'MDT'],
  'America/Chicago': ['CST', 'CDT'],
  'America/New_York': ['EST', 'EDT'],
  'America/Halifax': ['AST', 'ADT'],
  'America/Anchorage': ['AKST', 'AKDT'],
  'America/Sao_Paulo': ['BRT', 'BRST'],
  'Pacific/Honolulu': ['HST'],
  'Pacific/Auckland': ['NZST', 'NZDT'],
  'Atlantic/Canary': ['WET', 'WEST'],
  'Europe/Paris': ['CET', 'CEST'],
  'Europe/Bucharest': ['EET', 'EEST'],
  'Europe/Moscow': ['MSK'],
  'Africa/Johannesburg': ['SAST'],
  'Asia/Singapore': ['SGT'],
  'Asia/Hong_Kong': ['HKT'],
  'Asia/Seoul': ['KST'],
  'Asia/Tokyo': ['JST'],
  'Australia/Sydney': ['AEST', 'AEDT'],
  'Etc/UTC': [],
};

/**
 * A signed offset, laid out as java.time writes it: `HH:MM:ss` has colons, needs minutes and allows seconds.
 * A single `H` also takes one digit.
 */
export function offset(layout: string, unit: Unit = Unit.offset): Step {
  const hasColons = layout.includes(':');
  const allowsOneDigit = !layout.startsWith('HH');
  const required = layout.includes('MM') ? 1 : 0;
  const allowed = layout.endsWith('ss') ? 2 : 1;
  return (date, at) => {
    const sign = date.byteAt(at++);
    if (sign !== Char.plus && sign !== Char.minus) return -1;
    const isShort = allowsOneDigit && isDigit(date.byteAt(at)) && !isDigit(date.byteAt(at + 1));
    let seconds = 3600 * (isShort ? date.byteAt(at) - Char.zero : sexagesimal(date, at));
    at += isShort ? 1 : 2;
    for (let i = 0; i < allowed; i++) {
      const value = !hasColons
        ? sexagesimal(date, at)
        : date.byteAt(at) === Char.colon
          ? sexagesimal(date, at + 1)
          : NaN;
      if (Number.isNaN(value)) {
        if (i < required) return -1;
        break;
      }
      seconds += i === 0 ? 60 * value : value;
      at += hasColons ? 3 : 2;
    }
    return seconds <= MAX_OFFSET && date.set(unit, sign === Char.plus ? seconds : 0 - seconds) ? at : -1;
  };
}

function sexagesimal(date: ParsedDate, at: number): number {
  const value = (date.byteAt(at) - Char.zero) * 10 + date.byteAt(at + 1) - Char.zero;
  return isDigit(date.byteAt(at)) && isDigit(date.byteAt(at + 1)) && value < 60 ? value : NaN;
}

/** Takes no text, and notes an offset of zero. */
export const utc: Step = (date, at) => (date.set(Unit.offset, 0) ? at : -1);

const zoneOffset = offset('HH:MM:ss', Unit.zone);

/** `Z`, `+01:00`, `UTC`, `GMT+01:00` or `Europe/Paris`. */
export const zoneId: Step = (date, at) => {
  const first = date.byteAt(at);
  date.zone = undefined;
  if (first < Char.colon) return zoneOffset(date, at);
  if (first === Char.Z && at + 1 === date.end) return date.set(Unit.zone, 0) ? at + 1 : -1;
  const text = date.textAt(at);
  const prefix = /^(?:UTC|UT|GMT0?)/.exec(text)?.[0];
  const end = prefix ? zoneOffset(date, at + prefix.length) : -1;
  if (end >= 0) return end;
  let id = prefix ?? /^[A-Z][\w/+-]*/.exec(text)?.[0] ?? '';
  if (!prefix) while (id !== '' && !regions.memo(id)) id = id.slice(0, -1);
  if (id === '' && first !== Char.Z) return -1;
  date.zone = prefix || id === '' ? undefined : regions.memo(id) || undefined;
  return date.set(Unit.zone, 0) ? at + (id.length || 1) : -1;
};

/** A zone's English name, such as `PST` or `Pacific Standard Time`, or its id. */
export function zoneName(isLong: boolean): Step {
  const choices = Object.entries(REGION_NAMES).flatMap(([id, short]) =>
    (isLong ? longNames(id) : short).map((name) => ({ name, id })),
  );
  return (date, at) => {
    const text = date.textAt(at);
    const match = choices.find(({ name }) => text.startsWith(name) && !isDigit(text.charCodeAt(name.length)));
    if (match) {
      date.zone = regions.memo(match.id) || undefined;
      return date.set(Unit.zone, 0) ? at + match.name.length : -1;
    }
    const end = zoneId(date, at);
    const name = (isLong ? /^\p{Lu}.* Time/u : /^[A-Z]{2,5}\b/).exec(text)?.[0];
    if (name && end < at + name.length) throw new UnsupportedDateError(`The zone name "${name}" is not supported.`);
    return end;
  };
}

function longNames(timeZone: string): string[] {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'long' });
  const names = [0, 6].map((month) => format.formatToParts(Date.UTC(2018, month)).at(-1)!.value);
  // Older versions of Java leave "Standard" out of European names.
  return [...names, ...names.map((name) => name.replace('European Standard', 'European'))];
}

const regions = new LRUCache<string, Zone | false>({ max: 2000, memoMethod: createRegion });

function createRegion(id: string): Zone | false {
  if (id.length <= 3 && !SHORT_IDS.test(id)) return false;
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat('en-US', { timeZone: id, timeZoneName: 'longOffset' });
  } catch {
    return false;
  }
  const canonical = format.resolvedOptions().timeZone;
  if (canonical !== id && canonical.toLowerCase() === id.toLowerCase()) return false;

  const offsetAt = (seconds: number): number => {
    const text = format.format(Math.max(-MAX_DATE_MILLIS, Math.min(seconds * 1000, MAX_DATE_MILLIS)));
    const [, sign, hours = 0, minutes = 0, rest = 0] = /GMT([+\u2212-])(\d+):(\d+)(?::(\d+))?/.exec(text) ?? [];
    return (sign === '+' ? 1 : -1) * (3600 * Number(hours) + 60 * Number(minutes) + Number(rest));
  };
  const daily = new LRUCache<number, number>({ max: 1000, memoMethod: (day) => offsetAt(day * SECONDS_PER_DAY) });
  return (local) => {
    const day = Math.floor(local / SECONDS_PER_DAY);
    const before = daily.memo(day - 1);
    const after = daily.memo(day + 2);
    // A time that is skipped or repeated takes the offset from before the change.
    return before !== after && offsetAt(local - before) !== before && offsetAt(local - after) === after
      ? after
      : before;
  };
}
