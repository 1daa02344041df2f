import { LRUCache } from 'lru-cache';
import { Char } from '../ascii.js';
import type { Instant } from './calendar.js';
import { parseEpoch } from './epoch.js';
import { fixedWidthParser } from './fixed-width.js';
import { compileJodaPattern } from './joda.js';
import { ISO_WEEKS, languageTag, type WeekRules, weekRules } from './locale.js';
import { namedFormat } from './named-formats.js';
import { ParsedDate, UnsupportedDateError } from './parsed-date.js';
import { compilePattern } from './pattern.js';
import { type Outcome, resolve, type Strictness } from './resolve.js';
import type { Step } from './steps.js';

/** Reads a date by one of the alternatives of a mapping's format. */
export type DateFormat = (bytes: Buffer, start: number, end: number, result: Instant) => Outcome;

/** `lenient` is java.time as the loosest version of the cluster uses it. */
export type Rules = 'strict' | 'lenient' | 'joda';

const TAKES_PLAIN_DATE = /^(?:strict_)?date(?:_optional_time)?$/;
const NO_BYTES = Buffer.alloc(0);
const compiled = new LRUCache<string, DateFormat>({ max: 500 });

/** Splits a mapping's format, and gives the names of built-in formats in snake case. */
export function alternativesOf(format: string): string[] {
  // Elasticsearch 6.8 and 7 mark a java.time pattern with an 8.
  return format.split('||').map((alternative) => {
    const text = alternative.replace(/^8/, '');
    const name = text.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    return name.startsWith('epoch_') || namedFormat(name) ? name : text;
  });
}

/** A format that we cannot compile gives one that throws UnsupportedDateError, should a value get as far as that. */
export function dateFormat(alternative: string, locale: string | undefined, rules: Rules): DateFormat {
  const key = JSON.stringify([alternative, locale, rules]);
  const format = compiled.get(key) ?? compile(alternative, locale, rules);
  compiled.set(key, format);
  return format;
}

function compile(alternative: string, locale: string | undefined, rules: Rules): DateFormat {
  const isLenient = rules === 'lenient';
  if (alternative === 'epoch_second' && rules === 'joda') return wholeSeconds;
  if (alternative === 'epoch_second') return isLenient ? epoch(0) : openSearchSeconds;
  if (alternative === 'epoch_millis') return epoch(3);
  if (alternative === 'epoch_micros') return epoch(6);
  const named = namedFormat(alternative);
  if (named) {
    const format = fromStep(named.step, named.strictness, ISO_WEEKS);
    const strict = rules === 'joda' && alternative.startsWith('strict_') ? withShortYears(format) : format;
    return TAKES_PLAIN_DATE.test(alternative) ? withShortCut('yyyy-MM-dd', strict) : strict;
  }
  try {
    const tag = languageTag(locale);
    if (rules === 'joda')
      return withShortCut(
        alternative.replace('YYYY', 'yyyy'),
        fromStep(compileJodaPattern(alternative, tag), 'strict', ISO_WEEKS),
      );
    const weeks = /[Ywec]/.test(alternative.replace(/'[^']*'/g, '')) ? weekRules(tag) : ISO_WEEKS;
    const step = compilePattern(alternative, { languageTag: tag, isLenient });
    return withShortCut(alternative, fromStep(step, 'strict', weeks));
  } catch (error) {
    // Intl throws a RangeError for a locale that it does not understand.
    if (!(error instanceof UnsupportedDateError || error instanceof RangeError)) throw error;
    return () => {
      throw new UnsupportedDateError(error.message);
    };
  }
}

function withShortCut(pattern: string, format: DateFormat): DateFormat {
  const shortCut = fixedWidthParser(pattern);
  if (!shortCut) return format;
  return (bytes, start, end, result) =>
    shortCut(bytes, start, end, result) ? 'read' : format(bytes, start, end, result);
}

function epoch(subsecondDigits: number): DateFormat {
  return (bytes, start, end, result) => (parseEpoch(subsecondDigits, bytes, start, end, result) ? 'read' : 'mismatch');
}

/** OpenSearch counts the fraction of a negative number forwards, so that -1.25 is -0.75 s, and it refuses -0.25. */
const openSearchSeconds: DateFormat = (bytes, start, end, result) => {
  if (!parseEpoch(0, bytes, start, end, result)) return 'mismatch';
  if (bytes[start] !== Char.minus) return 'read';
  if (result.nanos > 0) {
    result.seconds++;
    result.nanos = 1e9 - result.nanos;
  }
  return result.seconds === 0 ? 'mismatch' : 'read';
};

/** Joda-Time's strict years have four digits, so that a longer negative number is left to `epoch_millis`. */
function withShortYears(format: DateFormat): DateFormat {
  return (bytes, start, end, result) =>
    bytes[start] === Char.minus && /^-\d{5}/.test(bytes.toString('latin1', start, end))
      ? 'mismatch'
      : format(bytes, start, end, result);
}

/** Under Joda-Time the cluster drops a fraction. */
const wholeSeconds: DateFormat = (bytes, start, end, result) => {
  if (!parseEpoch(0, bytes, start, end, result)) return 'mismatch';
  if (result.seconds < 0 && result.nanos > 0) result.seconds++;
  result.nanos = 0;
  return 'read';
};

function fromStep(step: Step, strictness: Strictness, weeks: WeekRules): DateFormat {
  const date = new ParsedDate();
  return (bytes, start, end, result) => {
    date.bytes = bytes;
    date.end = end;
    date.found = 0;
    const isWhole = step(date, start) === end;
    date.bytes = NO_BYTES;
    return isWhole ? resolve(date, strictness, weeks, result) : 'mismatch';
  };
}
