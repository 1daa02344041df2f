import { allOf, type Query } from '../elastic/dsl.js';
import { readHits } from '../elastic/hits.js';
import { count } from '../elastic/search.js';
import type { FieldSpec } from '../rows/contract.js';
import { combineAudits, createHitAuditor, NO_VALUES, type FieldAudit } from '../rows/hit-values.js';
import type { Check, Scope } from './facts.js';
import { divisionsOf, type Column } from './table.js';

/** A statement waits for the sources of this many documents to be read, and no more. */
export const AUDIT_LIMIT = 100_000;
/** Up to this many are read in the background, for the sake of later statements. */
export const BACKGROUND_AUDIT_LIMIT = 20_000_000;

/** Reads sources. Indices that convert a column differently are read apart. */
export async function audit(
  scope: Scope,
  query: Query,
  columns: readonly Column[],
  expected?: number,
): Promise<FieldAudit[]> {
  const { target, table, pageSize } = scope;
  const groups = new Map<string, { indices: string[]; specs: (FieldSpec | undefined)[] }>();
  for (const { name } of table.indices) {
    const specs = columns.map(({ fields }) =>
      fields.get(name)?.origin.kind === 'source' ? fields.get(name)?.spec : undefined,
    );
    const key = JSON.stringify(specs);
    groups.set(key, { indices: [...(groups.get(key)?.indices ?? []), name], specs });
  }
  let results = columns.map(() => NO_VALUES);
  for (const { indices, specs } of groups.values()) {
    const mapped = specs.filter((spec) => spec !== undefined);
    if (mapped.length === 0) continue;
    const auditor = createHitAuditor(mapped);
    const search = {
      query: groups.size > 1 ? allOf([query, { terms: { _index: indices } }]) : query,
      fetch: {},
      expected,
      pageSize,
      ...(target.shard === undefined ? divisionsOf(table) : { maxSlices: 1 }),
    };
    const pages = readHits(target, search, (reply, hitsStart) => ({ count: auditor.add(reply, hitsStart) }));
    while (!(await pages.next()).done);
    const found = auditor.results().values();
    results = results.map((result, i) => (specs[i] ? combineAudits(result, found.next().value!) : result));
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
