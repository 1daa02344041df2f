// path.format: directory names in the pattern letters of Joda-Time.
import { Info, type DateTime, type Zone } from 'luxon';
import { InvalidValue } from '../../config/values.js';
import { escapePartitionValue } from '../../hive/partition-names.js';

type Piece = string | ((time: DateTime) => string);

/** The pieces of each directory's name. */
export type PathFormat = readonly (readonly Piece[])[];

const NUMBERS: Readonly<Record<string, (time: DateTime) => number>> = {
  Y: (time) => time.year,
  y: (time) => time.year,
  x: (time) => time.weekYear,
  w: (time) => time.weekNumber,
  e: (time) => time.weekday,
  D: (time) => time.ordinal,
  M: (time) => time.month,
  d: (time) => time.day,
  H: (time) => time.hour,
  k: (time) => time.hour || 24,
  K: (time) => time.hour % 12,
  h: (time) => time.hour % 12 || 12,
  m: (time) => time.minute,
  s: (time) => time.second,
};

function pieceOf(letter: string, count: number): Piece {
  if (letter === 'a') return (time) => time.toFormat('a');
  if (letter === 'E' || (letter === 'M' && count >= 3))
    return (time) => time.toFormat(letter.repeat(count > 3 ? 4 : 3));
  const number = NUMBERS[letter];
  if (!number)
    throw new InvalidValue(`has the letter ${letter}, which is not supported. Put text in quotes: 'year'=YYYY`);
  const isShortYear = count === 2 && 'Yyx'.includes(letter);
  return (time) => String(isShortYear ? number(time) % 100 : number(time)).padStart(count, '0');
}

function isText(pieces: readonly Piece[]): pieces is readonly string[] {
  return pieces.every((piece) => typeof piece === 'string');
}

export function readPathFormat(text: string): PathFormat {
  const directories: Piece[][] = [[]];
  for (const [token, quoted, letter] of text.matchAll(/'((?:[^']|'')*)'|([a-zA-Z])\2*|./gs)) {
    if (token === "'") throw new InvalidValue('has a quote that is not closed');
    if (letter) directories.at(-1)!.push(pieceOf(letter, token.length));
    else
      for (const char of quoted === '' ? "'" : (quoted?.replaceAll("''", "'") ?? token))
        if (char === '/') directories.push([]);
        else directories.at(-1)!.push(char);
  }
  const format = directories.filter((pieces) => pieces.length > 0);
  if (format.length === 0 || format.some((pieces) => isText(pieces) && /^\.\.?$/.test(pieces.join(''))))
    throw new InvalidValue("must name directories inside the topic's own, without . or ..");
  return format;
}

/** The key of a directory named `key=value`. */
export function keyOf(pieces: readonly Piece[]): string | undefined {
  const key = pieces.slice(0, Math.max(0, pieces.indexOf('=')));
  return key.length > 0 && isText(key) ? key.join('') : undefined;
}

/** Why Hive could not have the format's directories as partitions, if so. */
export function keyProblem(format: PathFormat): string | undefined {
  const keys = format.map((pieces) => keyOf(pieces)?.toLowerCase() ?? '');
  if (keys.every((key) => /^\w+$/.test(key)) && new Set(keys).size === keys.length) return undefined;
  return "must give each directory a key of its own for Hive, as in 'year'=YYYY/'month'=MM";
}

export function formatPath(format: PathFormat, time: DateTime): string {
  const render = (pieces: readonly Piece[]): string =>
    escapePartitionValue(pieces.map((piece) => (typeof piece === 'string' ? piece : piece(time))).join(''));
  const nameOf = (pieces: readonly Piece[]): string => {
    const equals = pieces.indexOf('=');
    return equals > 0 ? `${render(pieces.slice(0, equals))}=${render(pieces.slice(equals + 1))}` : render(pieces);
  };
  return format.map(nameOf).join('/');
}

export function readTimeZone(text: string): Zone {
  const zone = Info.normalizeZone(/^[+-]\d/.test(text) ? `UTC${text}` : text);
  if (zone.isValid && zone.type !== 'system') return zone;
  throw new InvalidValue(`must be a time zone such as UTC or Europe/Paris, not ${JSON.stringify(text)}`);
}

export function readLocale(text: string): string {
  try {
    return new Intl.Locale(text.replaceAll('_', '-')).baseName;
  } catch {
    throw new InvalidValue(`must be a locale such as en-US, not ${JSON.stringify(text)}`);
  }
}
