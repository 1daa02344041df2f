import { allOf, exists, not } from '../elastic/dsl.js';
import { count } from '../elastic/search.js';
import { audit, AUDIT_LIMIT, BACKGROUND_AUDIT_LIMIT } from './audits.js';
import type { Epoch } from './epoch.js';
import type { Check, Scope } from './facts.js';
import { countHolders } from './probes.js';
import type { Column } from './table.js';

/** Whether every value that a row shows is in the column's indexed copy. */
export type Coverage = 'whole' | 'unknown' | 'partial';

const COVERAGE_ORDER: readonly Coverage[] = ['whole', 'unknown', 'partial'];

/** Reading a scattered document for one column costs about as much as reading this many in order, for all columns. */
const SCATTER_COST = 3;

/** How many documents a check has read for single columns, and then which columns a pass over them all found whole. */
type Efforts = WeakMap<Epoch, { read: number; census?: Promise<ReadonlySet<Column>> }>;

/** The columns that have a value in as many sources as the index has one for, both before and after reading those. */
async function takeCensus(scope: Scope): Promise<Set<Column>> {
  const columns = scope.table.columns.filter(({ copy }) => copy && !copy.hasExtraValues);
  const before = await countHolders(scope, columns);
  const audits = await audit(scope, scope.query, columns, scope.epoch.documents);
  const after = await countHolders(scope, columns);
  return new Set(columns.filter((_, i) => audits[i]!.documents === before[i] && before[i] === after[i]));
}

/** A query of many sparse columns would read the table many times over, so it is read once, when that is cheaper. */
async function isWholeByCensus(scope: Scope, column: Column, suspects: number, efforts: Efforts): Promise<boolean> {
  const { epoch, target } = scope;
  if (target.shard) return false;
  const effort = efforts.get(epoch) ?? { read: 0 };
  efforts.set(epoch, effort);
  if (effort.read * SCATTER_COST > Math.max(epoch.documents, scope.pageSize))
    effort.census ??= takeCensus(scope).catch(() => new Set());
  effort.read += suspects;
  return (await effort.census)?.has(column) ?? false;
}

async function examineCoverage(scope: Scope, column: Column, limit: number, efforts: Efforts): Promise<Coverage> {
  const copy = column.copy!;
  const lacking = allOf([scope.query, not(exists(copy.name))]);
  const suspects = await count(scope.target, lacking);
  if (suspects === 0) return 'whole';
  if (copy.parent && (await count(scope.target, allOf([lacking, exists(copy.parent)]))) > 0) return 'partial';
  const mayOmit = copy.isMultiField ? !copy.parent : copy.ignoreAbove !== undefined;
  const mayPredate = [...column.fields.values()].some((field) => field.mayPredateMapping);
  if (suspects > AUDIT_LIMIT && !mayOmit && !mayPredate) return 'whole';
  if (suspects > limit) return 'unknown';
  if (await isWholeByCensus(scope, column, suspects, efforts)) return 'whole';
  const [found] = await audit(scope, lacking, [column], suspects);
  return found!.documents > 0 ? 'partial' : 'whole';
}

function coverageCheck(limit: number): Check<Coverage> {
  const efforts: Efforts = new WeakMap();
  return {
    name: `coverage ${limit}`,
    merge: (a, b) => (COVERAGE_ORDER.indexOf(a) > COVERAGE_ORDER.indexOf(b) ? a : b),
    examine: (scope, columns) => Promise.all(columns.map((column) => examineCoverage(scope, column, limit, efforts))),
  };
}

export const coverage = coverageCheck(AUDIT_LIMIT);
export const thoroughCoverage = coverageCheck(BACKGROUND_AUDIT_LIMIT);
