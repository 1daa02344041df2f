import { caseVariants, type NameStyle, spellings } from './locale.js';
import { Unit, UnsupportedDateError } from './parsed-date.js';
import { either, names, number, type NumberPart, optional, padded, type Part, sequence, type Step } from './steps.js';
import { offset, utc, zoneId, zoneName } from './zones.js';

const TOKEN = /'(?:[^']|'')*'|(p*)([a-zA-Z])\2*|[^]/gu;
const OFFSET_LAYOUTS = ['HHmm', 'HHMM', 'HH:MM', 'HHMMss', 'HH:MM:ss'];
const NUMERIC_UNITS: Readonly<Record<string, Unit>> = {
  M: Unit.month,
  L: Unit.month,
  Q: Unit.quarter,
  q: Unit.quarter,
  d: Unit.dayOfMonth,
  H: Unit.hour,
  k: Unit.clockHour,
  K: Unit.halfDayHour,
  h: Unit.halfDayClockHour,
  m: Unit.minute,
  s: Unit.second,
};

export interface PatternOptions {
  readonly languageTag: string | undefined;
  /** Takes any spelling of an offset, and names of any case and length, as some versions of the cluster do. */
  readonly isLenient: boolean;
}

/** Compiles a pattern of java.time's DateTimeFormatter. */
export function compilePattern(pattern: string, options: PatternOptions): Step {
  const sections: Part[][] = [[]];
  const add = (part: Part): void => void sections.at(-1)!.push(part);
  const closeSection = (): void => {
    const parts = sections.pop()!;
    add(optional(...parts));
  };
  for (const [token, padding = '', letter] of pattern.matchAll(TOKEN)) {
    if (letter !== undefined) {
      const part = letters(letter, token.length - padding.length, options);
      add(padding ? padded(padding.length, part) : part);
    } else if (token === '[') sections.push([]);
    else if (token === ']' && sections.length > 1) closeSection();
    else add(token.startsWith("'") ? token.slice(1, -1).replaceAll("''", "'") || "'" : token);
  }
  while (sections.length > 1) closeSection();
  return sequence(sections[0]!);
}

function letters(letter: string, count: number, options: PatternOptions): Part {
  const unit = NUMERIC_UNITS[letter];
  if (unit !== undefined && count <= 2) return count === 1 ? number(unit, 1, 19, 'minus') : number(unit, 2);
  const style = count < 4 ? 'short' : count === 4 ? 'long' : 'narrow';
  switch (letter) {
    case 'u':
      return year(Unit.year, count);
    case 'y':
      return year(Unit.yearOfEra, count);
    case 'Y':
      return year(Unit.weekYear, count);
    case 'w':
      return number(Unit.week, count, 2);
    case 'D':
      return count === 1 ? number(Unit.dayOfYear, 1, 19, 'minus') : number(Unit.dayOfYear, count, 3);
    case 'S':
      return { ...number(Unit.nano, count), factor: 10 ** (9 - count) };
    case 'n':
      return number(Unit.nano, count, 19);
    case 'A':
      return number(Unit.milliOfDay, count, 19);
    case 'N':
      return number(Unit.nanoOfDay, count, 19);
    case 'M':
    case 'L':
      return named(Unit.month, 1, 'month', style, options);
    case 'e':
    case 'c':
    case 'E':
      if (letter !== 'E' && count <= 2) return number(Unit.localDayOfWeek, count);
      return named(Unit.dayOfWeek, 1, 'weekday', style, options);
    case 'G':
      return named(Unit.era, 0, 'era', style, options);
    case 'a':
      return named(Unit.isAfternoon, 0, 'dayPeriod', style, options);
    case 'Q':
    case 'q':
      return names(
        Unit.quarter,
        1,
        ['1st', '2nd', '3rd', '4th'].map((name, i) => [
          { short: `Q${i + 1}`, long: `${name} quarter`, narrow: `${i + 1}` }[style],
        ]),
      );
    case 'V':
      return zoneId;
    case 'z':
      return zoneName(count === 4);
    case 'X':
    case 'x':
    case 'Z':
    case 'O':
      return options.isLenient ? either([offset('HH:MM:ss')], [offset('HHmm')], [zoneId]) : anOffset(letter, count);
    default:
      throw new UnsupportedDateError(`The pattern letter "${letter}" is not supported.`);
  }
}

function year(unit: Unit, count: number): NumberPart {
  return count === 2 ? { ...number(unit, 2), base: 2000 } : number(unit, count, 19, count < 4 ? 'minus' : 'padded');
}

function named(
  unit: Unit,
  first: number,
  kind: Parameters<typeof spellings>[0],
  style: NameStyle,
  { languageTag, isLenient }: PatternOptions,
): Step {
  if (!isLenient) return names(unit, first, spellings(kind, style, languageTag));
  const long = spellings(kind, 'long', languageTag);
  const all = spellings(kind, 'short', languageTag).map((short, i) => [...short, ...long[i]!].flatMap(caseVariants));
  return names(unit, first, all);
}

function anOffset(letter: string, count: number): Step {
  if (letter === 'O' || (letter === 'Z' && count === 4)) {
    return either(['GMT', offset(count === 4 ? 'HH:MM:ss' : 'H:mm:ss')], ['GMT', utc]);
  }
  if (letter === 'Z' && count < 4) return offset('HHMM');
  const signed = offset(OFFSET_LAYOUTS[count - 1] ?? 'HH:MM:ss');
  return letter === 'x' ? signed : either([signed], ['Z', utc]);
}
