// Cells that are not already spelled as JSON wants. What is not understood goes as a string, for the cluster to judge.
import type { CellKind } from '../contract.js';

export interface Spelling {
  readonly json: string;
  /** Set where the cluster would accept the value, but store another than the one meant. */
  readonly doubt?: string;
}

const asString = (text: string): Spelling => ({ json: JSON.stringify(text) });

const NUMBER = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i;

function number(text: string, mustBeWhole: boolean): Spelling {
  const [isNumber, sign, digits = '', fraction = '', exponent = ''] = NUMBER.exec(text) ?? [];
  if (!isNumber) {
    // Java would read 5d, 5f and 0x5p0 as numbers.
    const doubt = /^[+-]?(0x|[\d.e+-]*\d\.?[df]$)/i.test(text) ? 'is not a decimal number' : undefined;
    return { ...asString(text), doubt };
  }
  const whole = `${sign === '-' ? '-' : ''}${digits.replace(/^0+/, '') || '0'}`;
  if (!mustBeWhole) return { json: `${whole}${fraction && `.${fraction}`}${exponent}` };
  // A spreadsheet that writes 1.23457E+11 has already dropped digits.
  if (exponent || /[1-9]/.test(fraction)) return { ...asString(text), doubt: 'is not a whole number in plain digits' };
  return { json: whole };
}

function boolean(text: string): Spelling {
  if (/^(true|t|yes|y|1)$/i.test(text)) return { json: 'true' };
  return /^(false|f|no|n|0)$/i.test(text) ? { json: 'false' } : asString(text);
}

const YEAR_FIRST =
  /^(\d{4})([-/.])(\d\d?)\2(\d\d?)(?:(?:T| +)(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$/i;
const COMPACT = /^((?:19|2\d)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:([0-2]\d)([0-5]\d)([0-5]\d))?$/;
const twoDigits = (digits: string): string => digits.padStart(2, '0');

/** For a field with the default format, which is ISO 8601 or else milliseconds since 1970. */
function date(text: string): Spelling {
  const [isCompact, yyyy, MM, dd, HH, mm, ss] = COMPACT.exec(text) ?? [];
  if (isCompact) return asString(`${yyyy}-${MM}-${dd}${HH ? `T${HH}:${mm}:${ss}` : ''}`);
  // Seconds since 1970, a spreadsheet's day number and yyyyMMddHHmm would all be taken for milliseconds.
  if (/^-?[\d.]+$/.test(text) && NUMBER.test(text) && !/^(\d{13}|[3-9]\d{11}|-\d{12,13}|0)$/.test(text))
    return { ...asString(text), doubt: 'may not be milliseconds since 1970. Give the field a format in the mapping' };
  const [isYearFirst, year, , month = '', day = '', hour, rest, zone = ''] = YEAR_FIRST.exec(text) ?? [];
  if (!isYearFirst) return asString(text);
  const time = hour ? `T${twoDigits(hour)}${rest}${zone.replace(/^(z|utc)$/i, 'Z')}` : '';
  return asString(`${year}-${twoDigits(month)}-${twoDigits(day)}${time}`);
}

/** The text is kept as it is, so that long numbers keep their digits. */
function json(text: string): Spelling {
  if (!/^[[{]/.test(text)) return asString(text);
  try {
    JSON.parse(text);
    return { json: text.replaceAll(/[\r\n]/g, ' ') };
  } catch {
    return asString(text);
  }
}

const spellers = {
  integer: (text) => number(text, true),
  float: (text) => number(text, false),
  boolean,
  date,
  json,
} satisfies Record<Exclude<CellKind, 'string'>, (text: string) => Spelling>;

/** Undefined for a cell of nothing but spaces. */
export function spell(kind: Exclude<CellKind, 'string'>, cell: string): Spelling | undefined {
  const text = cell.trim();
  return text === '' ? undefined : spellers[kind](text);
}
