import { allOf, exists, matchAll, matchNone, not, type Query } from '../elastic/dsl.js';
import { count } from '../elastic/search.js';
import type { FieldSpec } from '../rows/contract.js';
import { audit, AUDIT_LIMIT, BACKGROUND_AUDIT_LIMIT, type Reading } from './audits.js';
import type { Epoch } from './epoch.js';
import type { Check, Scope } from './facts.js';
import { beforeWitnesses, inChangedIndices } from './history.js';
import { countIndexed } from './probes.js';
import { inIndices, mayPredateMapping, type Column } from './table.js';

/** What the index is to hold of a column. By default, something in its copy for each row that shows a value. */
export interface Claim {
  /** In place of the copy: the documents in which a text, a flat field or an `inner` field is indexed. */
  readonly holders?: Query;
  /** A field in the column's JSON. */
  readonly inner?: FieldSpec;
  /** Only keywords of up to this length matter. It is no more than `ignore_above`. */
  readonly length?: number;
  /** Each keyword of an array, but for those over `ignore_above`. */
  readonly isOfElements?: boolean;
}

export interface Coverage {
  /** The claim holds of all other documents. */
  readonly doubted: Query;
  /** Some document is known to break it. */
  readonly isBroken: boolean;
}

const WHOLE: Coverage = { doubted: matchNone, isBroken: false };

/** Reading a scattered document for one column costs about as much as reading this many in order, for all columns. */
const SCATTER_COST = 3;
/** The cluster builds an automaton with a state for each character. */
export const MAX_WITNESS_LENGTH = 256;

/** How many documents have been read for single columns, and then which columns a pass over them all found whole. */
type Efforts = WeakMap<Epoch, { read: number; census?: Promise<ReadonlySet<Column>> }>;

/** Apart, so that no statement waits for a census in the background. */
const EFFORTS: Record<number, Efforts> = { [AUDIT_LIMIT]: new WeakMap(), [BACKGROUND_AUDIT_LIMIT]: new WeakMap() };

/** The columns that have a value in as many sources as the index has one for, both before and after reading those. */
async function takeCensus(scope: Scope): Promise<Set<Column>> {
  const columns = scope.table.columns.filter(({ copy }) => copy && !copy.hasExtraValues);
  const before = await countIndexed(scope, columns);
  const audits = await audit(scope, scope.query, columns, scope.epoch.documents);
  const after = await countIndexed(scope, columns);
  return new Set(
    columns.filter((_, i) => [before, after].every((counts) => counts[i]!.holders === audits[i]!.documents)),
  );
}

/** A query of many sparse columns would read the table many times over, so it is read once, when that is cheaper. */
async function isWholeByCensus(scope: Scope, column: Column, suspects: number, efforts: Efforts): Promise<boolean> {
  const { epoch, target, query } = scope;
  if (target.shard || query !== matchAll) return false;
  const effort = efforts.get(epoch) ?? { read: 0 };
  efforts.set(epoch, effort);
  if (effort.read * SCATTER_COST > Math.max(epoch.documents, scope.pageSize))
    effort.census ??= takeCensus(scope).catch(() => new Set());
  effort.read += suspects;
  return (await effort.census)?.has(column) ?? false;
}

/** Whether the mapping of today can break the claim. */
function mayOmit({ copy }: Column, { holders, length, isOfElements }: Claim): boolean {
  return !holders && length === undefined && !isOfElements && copy!.ignoreAbove !== undefined;
}

/**
 * Documents that show that the mapping upheld the claim from their time on: a field is never unmapped, and a keyword
 * in the index is no longer than `ignore_above` was. None can show that there was no limit at all.
 */
function witnessesOf({ copy }: Column, { holders, length, isOfElements }: Claim): Query | undefined {
  if (holders) return holders;
  const { name, type, parent } = copy!;
  if (length !== undefined) return length <= MAX_WITNESS_LENGTH ? { regexp: { [name]: `.{${length},}` } } : undefined;
  // The parent has already shown that no text was too long.
  return type !== 'keyword' || (parent && !isOfElements) ? exists(name) : undefined;
}

/** Which of the candidates only their sources can clear. In a large table, the mapping's history clears most. */
async function narrow(
  scope: Scope,
  column: Column,
  claim: Claim,
  candidates: Query,
  total: number,
): Promise<[doubted: Query, suspects: number]> {
  const witnesses = witnessesOf(column, claim);
  const few = scope.target.shard || scope.epoch.documents <= AUDIT_LIMIT ? AUDIT_LIMIT : scope.pageSize;
  const narrowings = [
    (!mayOmit(column, claim) || witnesses) && (() => inChangedIndices(scope)),
    witnesses && (() => beforeWitnesses(scope, witnesses)),
  ];
  let [doubted, suspects] = [matchAll, total];
  for (const narrowing of narrowings) {
    if (suspects <= few || !narrowing) continue;
    doubted = allOf([doubted, await narrowing()]);
    suspects = await count(scope.target, allOf([candidates, doubted]));
  }
  return [doubted, suspects];
}

/** What to read of the suspects: their sources and, to compare an array with, their doc values. */
function readingsOf({ fields, copy }: Column, { holders, inner, length, isOfElements }: Claim): Reading[] {
  if (inner) return [{ fields, place: { kind: 'source', field: inner } }];
  const maxLength = !holders && (length !== undefined || isOfElements) ? copy!.ignoreAbove : undefined;
  if (!isOfElements || !copy!.hasDocValues) return [{ fields, maxLength }];
  const field = { path: copy!.name, type: copy!.type, coerce: true, ignoreMalformed: false };
  return [
    { fields, maxLength },
    { fields, maxLength, place: { kind: 'docValue', field, name: field.path } },
  ];
}

/** Whether there are too many suspects ever to read, and nothing in the mapping speaks against the claim. */
function isLeftToSample({ target, epoch }: Scope, column: Column, claim: Claim, suspects: number): boolean {
  const isTooMany = target.shard
    ? suspects > AUDIT_LIMIT && epoch.documents > BACKGROUND_AUDIT_LIMIT
    : suspects > BACKGROUND_AUDIT_LIMIT;
  return isTooMany && !mayPredateMapping(column) && (!mayOmit(column, claim) || column.copy!.parent !== undefined);
}

async function examineCoverage(scope: Scope, column: Column, claim: Claim, limit: number): Promise<Coverage> {
  const holders = claim.holders ?? exists(column.copy!.name);
  const mapped = inIndices(scope.table, [...column.fields.keys()]);
  const candidates = allOf([scope.query, mapped, claim.isOfElements ? holders : not(holders)]);
  const total = await count(scope.target, candidates);
  if (total === 0) return WHOLE;
  const copy = claim.holders || claim.isOfElements ? undefined : column.copy;
  if (copy?.parent && (await count(scope.target, allOf([candidates, exists(copy.parent)]))) > 0)
    return { doubted: matchAll, isBroken: true };
  const [doubted, suspects] = await narrow(scope, column, claim, candidates, total);
  if (suspects === 0) return WHOLE;
  const isSample = isLeftToSample(scope, column, claim, suspects);
  if (suspects > limit && !isSample) return { doubted, isBroken: false };
  if (copy && !isSample && (await isWholeByCensus(scope, column, suspects, EFFORTS[limit]!))) return WHOLE;
  const query = allOf([candidates, doubted]);
  const [source, indexed] = await audit(scope, query, readingsOf(column, claim), suspects, isSample);
  const isBroken = indexed
    ? source!.values !== indexed.values
    : claim.isOfElements
      ? source!.hasSeveral
      : source!.documents > 0;
  return isBroken ? { doubted, isBroken } : WHOLE;
}

export const isWhole = (coverage: Coverage): boolean => coverage === WHOLE;

/** `limit` is the most sources that it may read. */
export function coverageOf(claim: Claim, limit = AUDIT_LIMIT): Check<Coverage> {
  return {
    name: `coverage ${limit} ${JSON.stringify(claim)}`,
    merge: (a, b) => (isWhole(b) ? a : isWhole(a) ? b : { doubted: matchAll, isBroken: a.isBroken || b.isBroken }),
    examine: (scope, columns) => Promise.all(columns.map((column) => examineCoverage(scope, column, claim, limit))),
    holdsOfNewDocuments: (column) => !mayOmit(column, claim),
  };
}
