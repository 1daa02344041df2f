import { hasNul } from '../../catalog/probes.js';
import type { Column } from '../../catalog/table.js';
import { allOf, anyOf, type Query } from '../../elastic/dsl.js';
import type { PlanContext } from '../context.js';
import type { Scan } from '../scan.js';
import { exact, inexact, lackingField, onRows, terms, unsearchable, unsupported, type Match } from './match.js';
import { ANY_CHARACTER, ANY_TEXT, type Pattern } from './patterns.js';
import { RANGE_KEYS, type Order } from './whole-numbers.js';

/** The cluster builds an automaton for a bound or pattern, and refuses large ones. */
const MAX_PATTERN_LENGTH = 200;
const MAX_SINGLE_WILDCARDS = 6;
export const MAX_TERM_BYTES = 32_766;
const REPLACED = 'U+FFFD may stand for a NUL in the index';
const NO_PATTERNS = 'the cluster refuses pattern queries';

/** Whether terms sort as the column's values do. */
export async function sortsAsIndexed(scan: Scan, column: Column, context: PlanContext): Promise<boolean> {
  const { isSearchable, isNormalized } = column.copy!;
  return context.allowsPatterns && isSearchable && !isNormalized && scan.table.holds(hasNul, column, (found) => !found);
}

export async function stringAmong(scan: Scan, column: Column, values: readonly string[]): Promise<Match> {
  const { name, ignoreAbove = Infinity } = column.copy!;
  if (values.some((value) => value.includes('\ufffd'))) return unsupported(REPLACED);
  const indexable = values.filter((value) => Buffer.byteLength(value) <= MAX_TERM_BYTES);
  const longest = values.reduce((most, { length }) => Math.max(most, length), 0);
  return onRows(scan, column, exact(terms(scan, name, indexable)), longest <= ignoreAbove ? longest : undefined);
}

export async function stringOrder(
  scan: Scan,
  column: Column,
  order: Order,
  value: string,
  context: PlanContext,
): Promise<Match> {
  if (value.length > MAX_PATTERN_LENGTH) return unsupported('the bound is too long');
  if (!(await sortsAsIndexed(scan, column, context)))
    return unsupported(`the index orders "${column.name}" differently`);
  return onRows(scan, column, exact({ range: { [column.copy!.name]: { [RANGE_KEYS[order]]: value } } }));
}

/** Letters outside ASCII whose other case is inside it. */
const CASE_MATES: Record<string, string> = { i: '\u0130\u0131', k: '\u212a', s: '\u017f' };

function caselessRegexp(part: Pattern[number]): string {
  if (part === ANY_TEXT) return '.*';
  if (part === ANY_CHARACTER || part > '\x7f') return '.';
  const lower = part.toLowerCase();
  return /[a-z]/.test(lower)
    ? `[${lower}${part.toUpperCase()}${CASE_MATES[lower] ?? ''}]`
    : /\d/.test(part)
      ? part
      : `\\${part}`;
}

function termPattern(field: string, pattern: Pattern, ignoresCase: boolean): Match {
  if (ignoresCase) {
    const regexp = { [field]: { value: pattern.map(caselessRegexp).join(''), flags: 'NONE' } };
    return inexact({ regexp }, 'PostgreSQL decides which letters match');
  }
  const value = pattern.map((part) =>
    part === ANY_TEXT ? '*' : part === ANY_CHARACTER ? '?' : part.replace(/[*?\\]/, '\\$&'),
  );
  return exact({ wildcard: { [field]: value.join('') } });
}

/**
 * The standard analyzer never splits between ASCII letters and digits, unless a word outgrows its buffer. So a text that
 * matches has a word that contains each such run of the pattern, or has a very long word.
 */
function wordPattern(field: string, pattern: Pattern): Query | undefined {
  const runs = pattern
    .map((part) => (typeof part === 'string' ? part : ' '))
    .join('')
    .match(/[a-z\d]{2,}/gi);
  const longest = runs?.sort((a, b) => b.length - a.length).slice(0, 4);
  const words = longest?.map((run) => ({
    regexp: { [field]: `.*${run.toLowerCase().replace(/[is]/g, (letter) => `[${letter}${CASE_MATES[letter]}]`)}.*` },
  }));
  return words && anyOf([allOf(words), { regexp: { [field]: '.{120,}' } }]);
}

export async function stringLike(
  scan: Scan,
  column: Column,
  given: Pattern,
  ignoresCase: boolean,
  context: PlanContext,
): Promise<Match> {
  const pattern = given.filter((part, i) => part !== ANY_TEXT || given[i - 1] !== ANY_TEXT);
  const { copy } = column;
  const isText = pattern.every((part) => typeof part === 'string');
  if (copy?.isSearchable && isText && (!ignoresCase || pattern.length === 0))
    return stringAmong(scan, column, [pattern.join('')]);
  if (!context.allowsPatterns) return unsupported(NO_PATTERNS);
  if (pattern.includes('\ufffd')) return unsupported(REPLACED);
  const singles = pattern.filter(
    (part) => part === ANY_CHARACTER || (ignoresCase && typeof part === 'string' && part > '\x7f'),
  );
  if (pattern.length > MAX_PATTERN_LENGTH || singles.length > MAX_SINGLE_WILDCARDS)
    return unsupported('the pattern is too complex');
  // The regular expression for words is no longer than this one, but for its own fixed parts.
  const regexpLength = pattern.map(caselessRegexp).join('').length + '.{120,}'.length;
  const fitsRegexp = scan.table.table.indices.every(({ maxRegexLength }) => regexpLength <= maxRegexLength);
  const hasTerms = copy?.isSearchable && !copy.isNormalized;
  if (!fitsRegexp && (ignoresCase || !hasTerms)) return unsupported('the pattern is over index.max_regex_length');
  if (hasTerms) return onRows(scan, column, termPattern(copy.name, pattern, ignoresCase));
  const words = column.words === undefined ? undefined : wordPattern(column.words, pattern);
  if (!words) return unsearchable(column);
  return inexact(
    anyOf([words, await lackingField(scan, column, column.words!)]),
    'the index holds words, not whole texts',
  );
}
