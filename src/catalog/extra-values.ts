import { allOf, matchAll, matchNone, type Query } from '../elastic/dsl.js';
import type { FieldAudit } from '../rows/hit-values.js';
import { audit, AUDIT_LIMIT } from './audits.js';
import { Facts, type Check, type Scope } from './facts.js';
import { inChangedIndices } from './history.js';
import { isFaithful } from './indexed-copy.js';
import type { IndexMapping, MappedField } from './mapping.js';
import { countIndexed, type IndexedCounts } from './probes.js';
import { countShards, inIndices, uniformParts, type Column, type Table } from './table.js';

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

/** Whether these indices have more values than their sources, both before and after those are read. */
function extraValuesIn(indices: readonly IndexMapping[]): Check<boolean> {
  const names = indices.map(({ name }) => name);
  return {
    name: 'extra values',
    merge: (a, b) => a || b,
    async examine(whole, columns) {
      const changed = whole.epoch.documents > whole.pageSize ? await inChangedIndices(whole) : matchAll;
      const part = { ...whole, table: { ...whole.table, indices } };
      const scope = { ...part, query: allOf([whole.query, inIndices(whole.table, names), changed, sampleOf(part)]) };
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
}

/** The columns, or their variants, that are read from sources and whose mapping tells of no other values. */
function seeminglyFaithful({ columns }: Table): Column[] {
  return columns
    .flatMap(uniformParts)
    .filter(
      ({ copy, fields }) =>
        copy && isFaithful(copy) && [...fields.values()].every(({ origin }) => origin.kind === 'source'),
    );
}

/** Changes with whatever in a mapping can leave extra values behind. A new field cannot. */
function stateOf({ uuid, fields }: IndexMapping): string {
  const telling = [...fields].filter(([, { copy, spec }]) => copy?.hasExtraValues || !spec.coerce);
  return JSON.stringify([uuid, telling]);
}

/** What is known of one table's extra values. No write adds any, so an index is examined once. */
export class ExtraValues {
  /** By the uuid of an index. */
  readonly #paths = new Map<string, Set<string>>();
  #examined = new Set<string>();

  /** Says whether it found any. */
  async seek(whole: Omit<Scope, 'query'>): Promise<boolean> {
    const states = whole.table.indices.map(stateOf);
    const indices = whole.table.indices.filter((_, i) => !this.#examined.has(states[i]!));
    const columns = indices.length > 0 ? seeminglyFaithful(whole.table) : [];
    const found = await new Facts().learn(extraValuesIn(indices), columns, whole);
    for (const { path, fields } of columns.filter((_, i) => found[i])) {
      for (const { uuid } of indices.filter(({ name }) => fields.has(name)))
        this.#paths.set(uuid, new Set(this.#paths.get(uuid)).add(path));
    }
    this.#examined = new Set(states);
    return found.includes(true);
  }

  /** The mapping as it would be if it still told of them. */
  addTo(mapping: IndexMapping): IndexMapping {
    const paths = this.#paths.get(mapping.uuid);
    if (!paths) return mapping;
    const fields = Array.from(mapping.fields, ([path, field]): [string, MappedField] => [
      path,
      paths.has(path) && field.copy ? { ...field, copy: { ...field.copy, hasExtraValues: true } } : field,
    ]);
    return { ...mapping, fields: new Map(fields) };
  }
}
