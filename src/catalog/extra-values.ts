import { allOf, matchAll, matchNone, type Query } from '../elastic/dsl.js';
import type { FieldAudit } from '../rows/hit-values.js';
import { audit, AUDIT_LIMIT } from './audits.js';
import type { Check, Scope } from './facts.js';
import { inChangedIndices } from './history.js';
import { isFaithful } from './indexed-copy.js';
import type { IndexMapping } from './mapping.js';
import { countIndexed, type IndexedCounts } from './probes.js';
import { countShards, type Column, type Table } from './table.js';

/** An index keeps what an earlier mapping put into it, such as by a `copy_to` that has since been removed. */

const SAMPLE_SIZE = 2000;

/** Such values lie in one stretch of a shard's writes, so a large table is sampled at even steps, from the first on. */
function sampleOf({ epoch, table }: Scope): Query {
  if (epoch.documents <= AUDIT_LIMIT) return matchAll;
  if (!table.indices.every((index) => index.hasSequenceNumbers)) return matchNone;
  const shards = countShards(table);
  const latest = Math.max(epoch.documents / shards, ...epoch.copies.map((copy) => copy.latest));
  const length = Math.min(Math.ceil(SAMPLE_SIZE / shards), ...table.indices.map((index) => index.maxTermsCount));
  return { terms: { _seq_no: Array.from({ length }, (_, i) => Math.floor((i * latest) / length)) } };
}

/** The doc values of numbers keep an array's repeats, which an audit does not count. */
function exceeds({ values, holders }: IndexedCounts, sources: FieldAudit): boolean {
  return holders > sources.documents || (!sources.hasRepeats && values > sources.values);
}

/** Whether the index has more values than the sources, both before and after those are read. */
export const extraValues: Check<boolean> = {
  name: 'extra values',
  merge: (a, b) => a || b,
  async examine(whole, columns) {
    const changed = whole.epoch.documents > whole.pageSize ? await inChangedIndices(whole) : matchAll;
    const scope = { ...whole, query: allOf([whole.query, changed, sampleOf(whole)]) };
    if (scope.query === matchNone) return columns.map(() => false);
    const readings = columns.map(({ fields, copy }) => ({ fields, maxLength: copy!.ignoreAbove }));
    const before = await countIndexed(scope, columns);
    const audits = await audit(scope, scope.query, readings);
    const suspects = audits.map((sources, i) => exceeds(before[i]!, sources));
    if (!suspects.includes(true)) return suspects;
    const after = await countIndexed(scope, columns);
    return audits.map((sources, i) => suspects[i]! && exceeds(after[i]!, sources));
  },
};

/** The columns, or their variants, that are read from sources and whose mapping tells of no other values. */
export function seeminglyFaithful({ columns }: Table): Column[] {
  return columns
    .flatMap((column) => (column.variants.length > 0 ? column.variants : column))
    .filter(
      ({ copy, fields }) =>
        copy && isFaithful(copy) && [...fields.values()].every(({ origin }) => origin.kind === 'source'),
    );
}

/** The mapping as it would be if it still told of the extra values in these columns. */
export function withExtraValues(mapping: IndexMapping, paths: ReadonlySet<string> | undefined): IndexMapping {
  if (!paths) return mapping;
  const fields = Array.from(mapping.fields, ([path, field]) =>
    paths.has(path) && field.copy
      ? ([path, { ...field, copy: { ...field.copy, hasExtraValues: true } }] as const)
      : ([path, field] as const),
  );
  return { ...mapping, fields: new Map(fields) };
}
