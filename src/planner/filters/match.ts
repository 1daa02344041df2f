import { AUDIT_LIMIT } from '../../catalog/audits.js';
import { isFaithful } from '../../catalog/indexed-copy.js';
import type { Column } from '../../catalog/table.js';
import { allOf, anyOf, exists, matchAll, matchNone, not, type Query } from '../../elastic/dsl.js';
import type { Scan } from '../scan.js';

/** A query for the rows that meet a condition. An inexact one may match too much, never too little. */
export interface Match {
  readonly query: Query;
  readonly isExact: boolean;
  /** Why it is not exact. */
  readonly reason?: string;
  /** Present where the condition asks for what some search finds. */
  readonly scoring?: Scoring;
}

export interface Scoring {
  /** Matches what the match's own query does, and scores by the searches alone. */
  readonly query: Query;
  readonly searches: readonly Query[];
}

/** The cluster allows 1,024, and our other rules add a few. */
export const MAX_CLAUSES = 900;

export const nothing: Match = { query: matchNone, isExact: true };
export const everything: Match = { query: matchAll, isExact: true };

export function exact(query: Query): Match {
  return { query, isExact: true };
}

export function inexact(query: Query, reason: string): Match {
  return query === matchNone ? nothing : { query, isExact: false, reason };
}

export function unsupported(reason: string): Match {
  return inexact(matchAll, reason);
}

export const UNKNOWN = unsupported('the cluster has no query for it');

/** For a match on something that follows from a condition, and so may hold in more rows. */
export function loosely({ query, reason: own }: Match, reason: string): Match {
  return inexact(query, query === matchAll ? (own ?? reason) : reason);
}

function combine(join: (queries: Query[]) => Query, occur: 'must' | 'should', matches: readonly Match[]): Match {
  const query = join(matches.map((match) => match.query));
  const loose = matches.find((match) => !match.isExact);
  const combined = loose ? inexact(query, loose.reason!) : exact(query);
  const searches = matches.flatMap(({ scoring }) => scoring?.searches ?? []);
  if (searches.length === 0) return combined;
  const clauses = matches.map((match) => match.scoring?.query ?? { bool: { filter: [match.query] } });
  const bool = { [occur]: clauses, minimum_should_match: occur === 'should' ? 1 : undefined };
  return { ...combined, scoring: { query: { bool }, searches } };
}

export const every = (matches: readonly Match[]): Match => combine(allOf, 'must', matches);
export const either = (matches: readonly Match[]): Match => combine(anyOf, 'should', matches);

export function complement(match: Match): Match {
  return match.isExact ? exact(not(match.query)) : unsupported(match.reason!);
}

/** Finds at least the documents whose text or flat value is older than its field. */
export async function lackingField(scan: Scan, column: Column, name: string): Promise<Query> {
  return allOf([not(exists(name)), await scan.table.doubted(column, { holders: exists(name) })]);
}

/** Finds at least the documents that have a value, of up to `length`, and nothing in the column's copy. */
export async function lackingCopy(scan: Scan, column: Column, length?: number): Promise<Query> {
  const { name, parent } = column.copy!;
  await scan.table.proveType(column);
  const doubted = await scan.table.doubted(column, parent ? {} : { length });
  // A doubt that history has narrowed is already about texts that are older than their field.
  const hasText =
    parent && doubted === matchAll ? anyOf([exists(parent), await lackingField(scan, column, parent)]) : matchAll;
  return allOf([hasText, not(exists(name)), doubted]);
}

export function unsearchable({ name }: Column): Match {
  return unsupported(`"${name}" is not indexed as whole values`);
}

const UNCOVERED = 'some of its values may not be indexed';
const ALTERED = 'its index holds values that its rows do not';

/** For a column that is a constant_keyword wherever it is mapped: the rows of the indices whose constant passes. */
export function withConstant(scan: Scan, { fields }: Column, passes: (value: string) => boolean): Match | undefined {
  const indices: string[] = [];
  for (const [index, { origin }] of fields) {
    if (origin.kind !== 'constant') return undefined;
    if (origin.value !== null && passes(origin.value.replaceAll('\0', '\ufffd'))) indices.push(index);
  }
  return exact(terms(scan, '_index', indices));
}

export async function presence(scan: Scan, column: Column): Promise<Match> {
  const { copy } = column;
  if (!copy) return withConstant(scan, column, () => true) ?? unsearchable(column);
  if (!(await scan.isCovered(column))) return unsupported(`${UNCOVERED} ("${column.name}")`);
  return copy.hasExtraValues ? inexact(exists(copy.name), `${ALTERED} ("${column.name}")`) : exact(exists(copy.name));
}

export async function absence(scan: Scan, column: Column): Promise<Match> {
  const present = await presence(scan, column);
  const { copy } = column;
  return !present.isExact && copy && !copy.hasExtraValues
    ? inexact(not(exists(copy.name)), present.reason!)
    : complement(present);
}

/**
 * Turns a match on a column's indexed copy into one on its rows: those with a value that passes. `longest` is given if
 * no longer keyword would pass, and none over `ignore_above`.
 */
export async function onRows(scan: Scan, column: Column, indexed: Match, longest?: number): Promise<Match> {
  const copy = column.copy!;
  if (indexed.query === matchAll && !indexed.isExact) return indexed;
  const mayHideValues = copy.ignoreAbove !== undefined && longest === undefined;
  // For short values the proof reads few sources of a large table. A small one has a single proof for all.
  const length = scan.table.documents > AUDIT_LIMIT ? longest : undefined;
  // An array's other elements, or what `copy_to` adds, would hide that a value is missing.
  const isHidden = mayHideValues
    ? column.isArray || copy.hasExtraValues
    : column.isArray && !(await scan.hasAllKeywords(column, length));
  if (isHidden) return unsupported(`${UNCOVERED} ("${column.name}")`);
  const unindexed = await lackingCopy(scan, column, length);
  if (unindexed !== matchNone) return inexact(anyOf([indexed.query, unindexed]), `${UNCOVERED} ("${column.name}")`);
  return isFaithful(copy) ? indexed : inexact(indexed.query, `${ALTERED} ("${column.name}")`);
}

/** For a test that is true or false for each value: the rows with a value that passes, or with values and none that does. */
export async function decide(scan: Scan, column: Column, passing: Match, wanted: boolean): Promise<Match> {
  return wanted ? passing : every([await presence(scan, column), complement(passing)]);
}

/** Splits a long list to stay within the cluster's limit. */
export function terms(scan: Scan, field: string, values: readonly (string | number | boolean)[]): Query {
  const unique = [...new Set(values)];
  if (unique.length === 1) return { term: { [field]: unique[0] } };
  const size = Math.min(...scan.table.table.indices.map((index) => index.maxTermsCount));
  return anyOf(
    Array.from({ length: Math.ceil(unique.length / size) }, (_, i) => ({
      terms: { [field]: unique.slice(i * size, (i + 1) * size) },
    })),
  );
}
