import { allOf, type Query } from '../elastic/dsl.js';
import { readHits } from '../elastic/hits.js';
import { count } from '../elastic/search.js';
import type { FieldPlace } from '../rows/field-reader.js';
import { combineAudits, createHitAuditor, NO_VALUES, type AuditedField, type FieldAudit } from '../rows/hit-values.js';
import type { Check, Scope } from './facts.js';
import { divisionsOf, inIndices, type Column } from './table.js';

/** A statement waits for the sources of this many documents to be read, and no more. */
export const AUDIT_LIMIT = 100_000;
/** Up to this many are read in the background, for the sake of later statements. */
export const BACKGROUND_AUDIT_LIMIT = 20_000_000;

/** A column's values in the sources, or something else in the same documents. */
export interface Reading extends Pick<Column, 'fields'>, Pick<AuditedField, 'maxLength'> {
  readonly place?: FieldPlace;
}

/** Reads sources; with `isSample`, only a page of the latest. Indices that convert a column differently are read apart. */
export async function audit(
  scope: Scope,
  query: Query,
  readings: readonly Reading[],
  expected?: number,
  isSample = false,
): Promise<FieldAudit[]> {
  const { target, table, pageSize } = scope;
  const groups = new Map<string, { indices: string[]; places: (AuditedField | undefined)[] }>();
  for (const { name } of table.indices) {
    const places = readings.map(({ fields, place, maxLength }) => {
      const origin = fields.get(name)?.origin;
      return origin?.kind === 'source' ? { ...(place ?? origin), maxLength } : undefined;
    });
    const key = JSON.stringify(places);
    groups.set(key, { indices: [...(groups.get(key)?.indices ?? []), name], places });
  }
  const latestFirst = table.indices.every((index) => index.hasSequenceNumbers) ? [{ _seq_no: 'desc' }] : undefined;
  let results = readings.map(() => NO_VALUES);
  for (const { indices, places } of groups.values()) {
    const mapped = places.filter((place) => place !== undefined);
    if (mapped.length === 0) continue;
    const auditor = createHitAuditor(mapped);
    const docValues = mapped.flatMap((place) => (place.kind === 'docValue' ? { field: place.name } : []));
    const search = {
      query: allOf([query, inIndices(table, indices)]),
      fetch: docValues.length > 0 ? { docvalue_fields: docValues } : {},
      expected,
      pageSize,
      ...(isSample && { sort: latestFirst, limit: Math.min(pageSize, target.cluster.maxHits) }),
      ...(target.shard === undefined ? divisionsOf(table) : { maxSlices: 1 }),
    };
    const pages = readHits(target, search, (reply, hitsStart) => ({ count: auditor.add(reply, hitsStart) }));
    while (!(await pages.next()).done);
    const found = auditor.results().values();
    results = results.map((result, i) => (places[i] ? combineAudits(result, found.next().value!) : result));
  }
  return results;
}

/** What the sources hold. It reads every document in scope. */
export const sourceValues: Check<FieldAudit> = {
  name: 'source',
  merge: combineAudits,
  examine: (scope, columns) => audit(scope, scope.query, columns),
};

/** Recent writes are few, so their sources are read too: doc values miss arrays of text, and repeated keywords. */
export function withAuditOfTails(probe: Check<boolean>): Check<boolean> {
  return {
    ...probe,
    async examine(scope, columns) {
      const documents = scope.target.shard ? await count(scope.target, scope.query) : Infinity;
      const [probed, audited] = await Promise.all([
        probe.examine(scope, columns),
        documents <= AUDIT_LIMIT ? audit(scope, scope.query, columns, documents) : [],
      ]);
      return probed.map((hasSeveral, i) => hasSeveral || audited[i]?.hasSeveral === true);
    },
  };
}
