import { isIP } from 'node:net';
import type { Node } from 'libpg-query';
import { asCall, asCast } from '../../sql/nodes.js';
import type { Planning } from '../planning.js';
import type { Scan } from '../scan.js';
import { INTEGER_TYPES, type Types } from '../types.js';
import { hiddenAmong } from './hidden.js';
import { isJsonText, jsonTextAmong } from './json.js';
import { complement, decide, either, loosely, MAX_CLAUSES, UNKNOWN, unsupported, type Match } from './match.js';
import { ANY_TEXT, type Patterns } from './patterns.js';
import { stringLike } from './strings.js';
import { among } from './values.js';

/** Filters on expressions of type text, which need not be plain columns. */

const FOLDS = new Set(['lower', 'upper']);
const PREFIXES = new Set(['left', 'rtrim']);
const SUFFIXES = new Set(['right', 'ltrim']);
const PARTS = new Set(['substring', 'substr', 'btrim', 'split_part']);
/** A pattern that starts with a wildcard, or that is sought among words, makes the cluster read all of a field's terms. */
const MAX_OPEN_PATTERNS = 12;

/** Whether it is a text that these filters may know of. */
export function isText(node: Node, types: Types): boolean {
  const { name = '' } = asCall(node) ?? {};
  const isDerived = name === 'host' || [FOLDS, PREFIXES, SUFFIXES, PARTS].some((names) => names.has(name));
  return isDerived || isJsonText(node) || /^(text|varchar)$/.test(types.of(node) ?? '');
}

/** What the argument of a function must match, if its result is to match these. */
function onArgument(name: string, [, start]: readonly Node[], patterns: Patterns): Patterns | undefined {
  if (FOLDS.has(name)) return { ...patterns, ignoresCase: true, isLoose: true };
  if (!PREFIXES.has(name) && !SUFFIXES.has(name) && !PARTS.has(name)) return undefined;
  const isFromFirst = name.startsWith('substr') && start && 'A_Const' in start && start.A_Const.ival?.ival === 1;
  const before = PREFIXES.has(name) || isFromFirst ? [] : ([ANY_TEXT] as const);
  const after = SUFFIXES.has(name) ? [] : ([ANY_TEXT] as const);
  const alternatives = patterns.alternatives.map((pattern) => [...before, ...pattern, ...after]);
  return { ...patterns, alternatives, isLoose: true };
}

/** The rows in which a text matches, or in which it is there and does not. */
export async function textLike(
  scan: Scan,
  node: Node,
  patterns: Patterns,
  wanted: boolean,
  planning: Planning,
): Promise<Match> {
  const bare = planning.types.withoutLosslessCasts(node);
  const column = scan.columnOf(bare);
  if (column?.type !== 'varchar') {
    const { name = '', args = [] } = asCall(bare) ?? {};
    const inner = wanted && onArgument(name, args, patterns);
    return inner ? textLike(scan, args[0]!, inner, wanted, planning) : UNKNOWN;
  }
  const { alternatives, ignoresCase, isLoose } = patterns;
  const open = alternatives.filter(([first]) => !column.copy || typeof first === 'number');
  if (alternatives.length > MAX_CLAUSES || open.length > MAX_OPEN_PATTERNS)
    return unsupported('it has too many patterns');
  const match = either(
    await Promise.all(alternatives.map((pattern) => stringLike(scan, column, pattern, ignoresCase, planning.context))),
  );
  return decide(scan, column, isLoose ? loosely(match, 'PostgreSQL decides which texts match') : match, wanted);
}

/** For an integer or an address that is written as text. */
async function spelledAmong(
  scan: Scan,
  node: Node,
  values: readonly string[],
  wanted: boolean,
): Promise<Match | undefined> {
  const { name, args } = asCall(node) ?? {};
  const isCast = /^(text|varchar)$/.test(asCast(node)?.type ?? '');
  const column = scan.columnOf(name === 'host' ? args![0] : isCast ? asCast(node)!.arg : undefined);
  if (!column || column.isArray) return isCast ? spelledAmong(scan, asCast(node)!.arg, values, wanted) : undefined;
  if (INTEGER_TYPES.includes(column.type)) {
    const integers = values.filter((value) => /^(0|-?[1-9]\d{0,18})$/.test(value));
    return decide(scan, column, await among(scan, column, integers, 'decimal'), wanted);
  }
  const addresses = values.filter((value) => !value.includes('%') && isIP(value.split('/')[0]!) !== 0);
  return column.type === 'inet' && wanted
    ? loosely(await among(scan, column, addresses, 'text'), 'PostgreSQL decides how an address is written')
    : undefined;
}

/** The rows in which a text is one of these values, or in which it is there and is none of them. */
export async function textAmong(
  scan: Scan,
  node: Node,
  values: readonly string[],
  wanted: boolean,
  planning: Planning,
): Promise<Match> {
  const bare = planning.types.withoutLosslessCasts(node);
  const hidden = hiddenAmong(scan, bare, values);
  if (hidden) return wanted ? hidden : complement(hidden);
  const patterns = { alternatives: values.map((value) => Array.from(value)), ignoresCase: false };
  return (
    (await spelledAmong(scan, bare, values, wanted)) ??
    (wanted ? await jsonTextAmong(scan, bare, values, planning) : undefined) ??
    textLike(scan, bare, patterns, wanted, planning)
  );
}
