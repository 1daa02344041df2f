import { allOf, exists, not, type Query } from '../elastic/dsl.js';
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
async function audit(scope: Scope, query: Query, columns: readonly Column[], expected?: number): Promise<FieldAudit[]> {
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

/** Whether every value that a row shows is in the column's indexed copy. */
export type Coverage = 'whole' | 'unknown' | 'partial';

const COVERAGE_ORDER: readonly Coverage[] = ['whole', 'unknown', 'partial'];

async function examineCoverage(scope: Scope, column: Column, limit: number): Promise<Coverage> {
  const copy = column.copy!;
  const lacking = allOf([scope.query, not(exists(copy.name))]);
  const suspects = await count(scope.target, lacking);
  if (suspects === 0) return 'whole';
  if (copy.parent && (await count(scope.target, allOf([lacking, exists(copy.parent)]))) > 0) return 'partial';
  const mayOmit = copy.isMultiField ? !copy.parent : copy.ignoreAbove !== undefined;
  const mayPredate = [...column.fields.values()].some((field) => field.mayPredateMapping);
  if (suspects > AUDIT_LIMIT && !mayOmit && !mayPredate) return 'whole';
  if (suspects > limit) return 'unknown';
  const [found] = await audit(scope, lacking, [column], suspects);
  return found!.documents > 0 ? 'partial' : 'whole';
}

function coverageCheck(limit: number): Check<Coverage> {
  return {
    name: `coverage ${limit}`,
    merge: (a, b) => (COVERAGE_ORDER.indexOf(a) > COVERAGE_ORDER.indexOf(b) ? a : b),
    examine: (scope, columns) => Promise.all(columns.map((column) => examineCoverage(scope, column, limit))),
  };
}

export const coverage = coverageCheck(AUDIT_LIMIT);
export const thoroughCoverage = coverageCheck(BACKGROUND_AUDIT_LIMIT);
