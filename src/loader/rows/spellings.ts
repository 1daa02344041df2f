// Cells that are not already spelled as JSON wants. What is not understood goes as a string, for the cluster to judge.
import type { CellKind } from '../contract.js';

export interface Spelling {
  readonly json: string;
  /** Set where the cell may mean several things, or the cluster would store another value than the one meant. */
  readonly doubt?: string;
}

const asString = (text: string): Spelling => ({ json: JSON.stringify(text) });

const NUMBER = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i;
/** With a point or a second comma, no comma can be a decimal mark. */
const GROUPED = /^[+-]?[1-9]\d{0,2},\d{3}(?:(?:,\d{3})*\.\d+|(?:,\d{3})+)$/;
const IN_PLAIN_DIGITS = 'Export the column without thousands separators, and with a decimal point';

function number(text: string, mustBeWhole: boolean): Spelling {
  if (GROUPED.test(text)) return number(text.replaceAll(',', ''), mustBeWhole);
  if (/^[+-]?\d[\d.]*,\d+$/.test(text) || (mustBeWhole && /^[+-]?[1-9]\d{0,2}\.000$/.test(text)))
    return { ...asString(text), doubt: `may have decimals or thousands. ${IN_PLAIN_DIGITS}` };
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

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const NAMED_MONTH = /^(?:(\d\d?)[ -]([a-z]{3,9})|([a-z]{3,9})\.? (\d\d?)),?[ -](\d{4})\b/i;
const NEEDS_FORMAT = 'Give the field a format in the mapping';

/** Turns the date of 2-Jan-2019 or January 2, 2019 round, and leaves a time after it. */
function withYearFirst(text: string): string {
  const [date, dayBefore, nameAfter, nameBefore, dayAfter, year] = NAMED_MONTH.exec(text) ?? [];
  const month = date ? MONTHS.findIndex((name) => name.startsWith((nameAfter ?? nameBefore!).toLowerCase())) + 1 : 0;
  return month === 0 ? text : `${year}-${month}-${dayBefore ?? dayAfter}${text.slice(date!.length)}`;
}

/** For a field with the default format, which is ISO 8601 or else milliseconds since 1970. */
function date(text: string): Spelling {
  const [isCompact, yyyy, MM, dd, HH, mm, ss] = COMPACT.exec(text) ?? [];
  if (isCompact) return asString(`${yyyy}-${MM}-${dd}${HH ? `T${HH}:${mm}:${ss}` : ''}`);
  // Seconds since 1970, a spreadsheet's day number and yyyyMMddHHmm would all be taken for milliseconds.
  if (NUMBER.test(text) && !/^(\d{13}|[3-9]\d{11}|-\d{12,13}|0)$/.test(text))
    return { ...asString(text), doubt: `may not be milliseconds since 1970. ${NEEDS_FORMAT}` };
  if (/^\d\d?([-/.])\d\d?\1\d\d/.test(text))
    return { ...asString(text), doubt: `does not say which number is the month. ${NEEDS_FORMAT}` };
  const [isYearFirst, year, , month = '', day = '', hour, rest, zone = ''] = YEAR_FIRST.exec(withYearFirst(text)) ?? [];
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
