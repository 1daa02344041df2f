import { matchAll, matchNone, type Query } from '../elastic/dsl.js';
import type { Divisions } from '../elastic/slicing.js';
import { digest } from '../bytes/digest.js';
import { fieldType } from '../rows/field-types.js';
import type { QualifiedName } from '../sql/names.js';
import { WIDENING, type ColumnType, type SqlType } from '../sql/types.js';
import type { IndexedCopy } from './indexed-copy.js';
import type { IndexMapping, MappedField } from './mapping.js';
import { compareBytes, matchesPattern, sqlNames } from './names.js';

export const MAX_COLUMNS = 1600;

export interface Column extends ColumnType {
  readonly name: string;
  readonly path: string;
  readonly comment?: string;
  /** By index, for those that map it. */
  readonly fields: ReadonlyMap<string, MappedField>;
  /** Present when all indices that map it index it alike. */
  readonly copy?: IndexedCopy;
  /** The field that has its text as the standard analyzer's words, in all indices that map it. */
  readonly words?: string;
  /** The distinct ways in which indices map it; what is known of the column holds while this stays the same. */
  readonly signature: string;
  /** Where indices index it differently: the column as each group of like indices has it. Otherwise empty. */
  readonly variants: readonly Column[];
  /** Set in a variant, whose facts are about these indices alone. */
  readonly group?: { readonly key: string; readonly indices: readonly string[] };
}

export interface TableIdentity extends QualifiedName {
  /** What the cluster calls it. */
  readonly index: string;
}

/** An index, alias, data stream or pattern, as its mappings were at one moment. */
export interface Table extends TableIdentity {
  readonly version: string;
  readonly comment?: string;
  readonly indices: readonly IndexMapping[];
  readonly columns: readonly Column[];
  readonly columnsByName: ReadonlyMap<string, Column>;
  /** It certainly shows every document of its indices, as no alias with a filter or routing stands between. */
  readonly showsIndicesWhole: boolean;
  /** How many fields lie beyond MAX_COLUMNS. */
  readonly omittedFields: number;
}

function commonType(a: SqlType, b: SqlType): SqlType {
  if (a === b) return a;
  if (!WIDENING.includes(a) || !WIDENING.includes(b)) return 'varchar';
  return WIDENING.indexOf(a) > WIDENING.indexOf(b) ? a : b;
}

function commentOn(name: string, fullName: string, description: string | undefined): string | undefined {
  return (
    [name === fullName ? '' : fullName, description].filter(Boolean).join(': ').replaceAll('\0', '\ufffd') || undefined
  );
}

function mergeColumn(
  name: string,
  path: string,
  fields: ReadonlyMap<string, MappedField>,
  holdsSeveral: boolean,
  indices: readonly IndexMapping[],
): Column {
  const all = [...fields.values()];
  const type = all.map(({ spec, sqlType }) => sqlType ?? fieldType(spec.type).sqlType).reduce(commonType);
  const copies = all.map(({ copy }) => copy);
  // A search goes to all indices, so in those without the column its names must find nothing.
  const strangers = indices.length > fields.size ? indices.filter((index) => !fields.has(index.name)) : [];
  const isOwn = (searched: string | undefined): boolean =>
    searched === undefined || !strangers.some((index) => index.answersTo(searched));
  const [{ copy: first, spec }] = all as [MappedField];
  const isAlike = all.length === 1 || new Set(copies.map((copy) => JSON.stringify(copy))).size === 1;
  const copy = isAlike && isOwn(first?.name) && isOwn(first?.parent) ? first : undefined;
  const hasWords = all.every((field) => field.hasStandardWords && field.spec.path === spec.path);
  let signature: string | undefined;
  let variants: Column[] | undefined;
  return {
    name,
    path,
    type,
    isArray: type !== 'jsonb' && (holdsSeveral || all.some((field) => field.isDeclaredArray)),
    comment: commentOn(name, path, all.find((field) => field.description)?.description),
    fields,
    copy,
    words: hasWords ? spec.path : undefined,
    // A listing of the whole catalog never needs these.
    get variants() {
      return (variants ??= isAlike ? [] : variantsOf(this, indices));
    },
    get signature() {
      return (signature ??= [copy?.name, ...[...new Set(all.map((field) => JSON.stringify(field)))].sort()].join());
    },
  };
}

/** None where a conflict has made the column text, as an index may refuse a query that is meant for another type. */
function variantsOf({ name, path, type, isArray, fields }: Column, indices: readonly IndexMapping[]): Column[] {
  const all = [...fields.values()];
  if (type === 'varchar' && all.some(({ spec }) => fieldType(spec.type).family !== 'string')) return [];
  const groups = new Map<string, IndexMapping[]>();
  for (const index of indices) {
    // An index that lacks the field fits any group.
    const { copy, spec } = fields.get(index.name) ?? all[0]!;
    const key = JSON.stringify(copy ?? spec.type);
    groups.set(key, [...(groups.get(key) ?? []), index]);
  }
  return Array.from(groups, ([key, members]) => {
    const names = members.map((index) => index.name);
    const own = new Map(names.flatMap((index) => (fields.has(index) ? [[index, fields.get(index)!] as const] : [])));
    const { copy, ...variant } = mergeColumn(name, path, own, isArray, members);
    // An aggregation fails in any index where its field has no doc values, even if it matches nothing there.
    const allowsAggregation = (index: IndexMapping): boolean => {
      const other = fields.get(index.name)?.copy;
      return !index.answersTo(copy!.name) || (other?.name === copy!.name && other.hasDocValues);
    };
    return {
      ...variant,
      type,
      copy: copy && { ...copy, hasDocValues: indices.every(allowsAggregation) },
      signature: [variant.signature, ...names].join(),
      group: { key, indices: names },
    };
  });
}

function showsWhole(expression: string, { name, dataStream, isHidden, plainAliases }: IndexMapping): boolean {
  if (name === expression || plainAliases.includes(expression)) return true;
  if (dataStream !== undefined && matchesPattern(expression, dataStream)) return true;
  // A pattern passes over a hidden index, so it may have come to this one through an alias.
  return !isHidden && matchesPattern(expression, name);
}

export function shapeVersion(
  comment: string | undefined,
  columns: readonly Pick<Column, 'name' | 'type' | 'isArray' | 'comment'>[],
): string {
  return digest(
    JSON.stringify([comment, columns.map((column) => [column.name, column.type, column.isArray, column.comment])]),
  );
}

/** `arrays` has the paths that are known to hold several values in some document. `order` is a table file's. */
export function buildTable(
  { schema, name, index }: TableIdentity,
  indices: readonly IndexMapping[],
  arrays: ReadonlySet<string>,
  order?: readonly string[],
): Table {
  const fieldsByPath = new Map<string, Map<string, MappedField>>();
  for (const mapping of indices) {
    for (const [path, field] of mapping.fields) {
      fieldsByPath.set(path, (fieldsByPath.get(path) ?? new Map<string, MappedField>()).set(mapping.name, field));
    }
  }
  const ordered = order?.filter((path) => fieldsByPath.has(path)) ?? [...fieldsByPath.keys()].sort(compareBytes);
  const paths = ordered.slice(0, MAX_COLUMNS);
  const columns = [...sqlNames(paths)].map(([path, columnName]) =>
    mergeColumn(columnName, path, fieldsByPath.get(path)!, arrays.has(path), indices),
  );
  const comment = commentOn(name, index, indices.at(-1)?.description);
  return {
    schema,
    name,
    index,
    version: shapeVersion(comment, columns),
    comment,
    indices,
    columns,
    columnsByName: new Map(columns.map((column) => [column.name, column])),
    showsIndicesWhole: indices.every((mapping) => showsWhole(index, mapping)),
    omittedFields: fieldsByPath.size - columns.length,
  };
}

/** The parts of a column that are each indexed in one way. */
export function uniformParts(column: Column): readonly Column[] {
  return column.variants.length > 0 ? column.variants : [column];
}

export function mayPredateMapping({ fields }: Column): boolean {
  return [...fields.values()].some((field) => field.mayPredateMapping);
}

/** The documents of some of a table's indices. */
export function inIndices({ indices }: Table, names: readonly string[]): Query {
  if (names.length === 0) return matchNone;
  const given = new Set(names);
  return indices.every(({ name }) => given.has(name)) ? matchAll : { terms: { _index: names } };
}

export function countShards({ indices }: Table): number {
  return indices.reduce((sum, { shards }) => sum + shards, 0);
}

const MAX_SLICES = 4;

export function divisionsOf({ indices, showsIndicesWhole }: Table): Divisions {
  return {
    // More slices than shards would make each shard hash the ids of its documents.
    maxSlices: Math.min(MAX_SLICES, ...indices.map(({ shards }) => shards)),
    indices: showsIndicesWhole ? indices.map(({ name }) => name) : undefined,
  };
}

export function maxResultWindow({ indices }: Table): number {
  return Math.min(...indices.map((index) => index.maxResultWindow));
}
