import { countShards, divisionsOf, type Column, type Table } from '../catalog/table.js';
import { matchAll, type Query } from '../elastic/dsl.js';
import type { Packing } from '../elastic/packed.js';
import type { Padding } from '../elastic/padding.js';
import type { Origin } from '../rows/contract.js';
import { docValueFormat } from '../rows/field-types.js';
import type { HitSource } from './plan.js';
import type { Planning } from './planning.js';
import type { Scan } from './scan.js';
import { hiddenColumns, type HiddenColumn } from './schema.js';
import { searchColumnType } from './search/columns.js';

/** Fewer rows are not worth the proofs that doc values need. */
const MIN_ROWS_FOR_DOC_VALUES = 1000;
/** Reading one doc value costs the cluster about as much as this many bytes of source. */
const DOC_VALUE_BYTES = 55;
const PAGES_PER_PACK = 4;
/** A script reads the doc values of these types without loss. */
const PACKABLE_TYPES = new Set(['keyword', 'byte', 'short', 'integer', 'long', 'float', 'double', 'boolean', 'date']);
const ABSENT: Origin = { kind: 'constant', value: null };

/** Sources come whole, because the cluster respells numbers when it filters them. */
async function prefersDocValues(scan: Scan, columns: readonly Column[]): Promise<boolean> {
  const isLong =
    Math.min(scan.table.documents, scan.limit ?? Infinity) >=
    Math.min(MIN_ROWS_FOR_DOC_VALUES, scan.table.live.pageSize());
  if (!isLong || columns.length * DOC_VALUE_BYTES > scan.table.live.hitBytes) return false;
  if (scan.table.table.indices.some(({ maxDocValueFields }) => columns.length > maxDocValueFields)) return false;
  const isExact = async (column: Column): Promise<boolean> =>
    column.type !== 'inet' && (await scan.exactDocValuesOf(column)) !== undefined;
  return columns.every(({ copy }) => copy?.hasDocValues) && (await Promise.all(columns.map(isExact))).every(Boolean);
}

function packingOf({ table: { table, live }, sort, limit }: Scan, columns: readonly Column[]): Packing | undefined {
  const isPackable = ({ copy, fields }: Column): boolean =>
    PACKABLE_TYPES.has(copy!.type) && fields.size === table.indices.length;
  // A point in time may not keep an alias's filter.
  if (sort || limit !== undefined || !table.showsIndicesWhole || columns.length === 0 || !columns.every(isPackable))
    return undefined;
  return {
    fields: [...new Set(columns.map(({ copy }) => copy!.name))],
    shards: countShards(table),
    size: PAGES_PER_PACK * live.pageSize(),
  };
}

/** Documents mostly arrive in the order of time, so such a filter matches neighbours. */
function isOnTime(query: Query): boolean {
  const { range = {}, bool } = query as { range?: Record<string, { format?: string }>; bool?: { filter?: Query[] } };
  return query === matchAll || (bool?.filter?.every(isOnTime) ?? Object.values(range).some(({ format }) => format));
}

function paddingOf({ table: { table, live }, filters, search, sort }: Scan): Padding | undefined {
  if (sort || search.isSearched || !table.showsIndicesWhole) return undefined;
  if (filters.every(isOnTime)) return undefined;
  const { copies } = live.epoch;
  // One deleted document makes the hits of its page no neighbours. Only statistics tell of those.
  const broken = new Set(
    copies.flatMap(({ index, deleted, latest }) => (deleted * live.pageSize() > latest / 4 ? index : [])),
  );
  const indices = table.indices.filter(
    ({ name, favoursRuns }) => favoursRuns && copies.length > 0 && !broken.has(name),
  );
  const shards = new Map(indices.map((index) => [index.name, index.shards]));
  return shards.size > 0 ? { shards, hitBytes: live.hitBytes } : undefined;
}

function fetchOptions(origins: readonly Origin[], sortsByScore: boolean, { indices }: Table): object {
  const has = (...kinds: Origin['kind'][]): boolean => origins.some(({ kind }) => kinds.includes(kind));
  const named = origins.flatMap((origin) => (origin.kind === 'docValue' || origin.kind === 'stored' ? origin : []));
  const formatted = (wanted: typeof named): object[] | undefined => {
    const formats = new Map(
      wanted.map(({ kind, name, field }) => [name, kind === 'docValue' ? docValueFormat(field) : undefined]),
    );
    return formats.size > 0 ? Array.from(formats, ([field, format]) => ({ field, format })) : undefined;
  };
  const fields = formatted(named.filter(({ isComputed }) => isComputed));
  const indexed = named.filter(({ isComputed }) => !isComputed);
  const stored = new Set(indexed.flatMap(({ kind, name }) => (kind === 'stored' ? name : [])));
  const needsSource = has('source', '_source');
  const source = needsSource && (indices.some((index) => index.omitsVectors) ? { exclude_vectors: false } : true);
  return {
    _source: source || (fields || has('_id', 'stored', 'highlight') ? false : undefined),
    // Without stored fields the cluster need not decompress a document at all.
    stored_fields:
      stored.size > 0 ? [...stored] : needsSource || fields || has('_id', 'highlight') ? undefined : '_none_',
    docvalue_fields: formatted(indexed.filter(({ kind }) => kind === 'docValue')),
    fields,
    track_scores: (has('_score') && !sortsByScore) || undefined,
  };
}

/** The request for a scan's rows, with these columns. */
export async function hitSourceOf(
  scan: Scan,
  names: readonly string[],
  { isPushable, context }: Planning,
): Promise<HitSource> {
  const { table, live, documents } = scan.table;
  const columns = names.map((name) => scan.columns.get(name));
  const mapped = columns.filter((column) => column !== undefined);
  await scan.table.use(mapped);
  const wantsSource = names.some((name, i) => name === '_source' && !columns[i]);
  const usesDocValues = isPushable && !wantsSource && (await prefersDocValues(scan, mapped));
  const originsIn = (index: string): Origin[] =>
    columns.map((column, i) => {
      if (!column) return scan.search.originOf(names[i]!) ?? { kind: names[i] as HiddenColumn };
      const field = column.fields.get(index);
      return field && usesDocValues
        ? { kind: 'docValue', field: field.spec, name: column.copy!.name }
        : (field?.origin ?? ABSENT);
    });
  const distinct = new Map(
    table.indices
      .map(({ name }) => originsIn(name))
      .map((origins, _, all) => [all.length > 1 && JSON.stringify(origins), origins]),
  );
  const all = [...distinct.values()].flat();
  const readsSources = all.some(({ kind }) => kind === 'source' || kind === '_source');
  const pageSize = live.pageSize(readsSources ? undefined : mapped.length);
  const { filters, search, sort, headStart, limit, knownRows } = scan;
  const sortsByScore = sort?.some((key) => '_score' in key) ?? false;
  const hasScore = sortsByScore || all.some(({ kind }) => kind === '_score');
  return {
    kind: 'hits',
    range: scan.range,
    notes: scan.notes,
    trials: search.trials,
    table: scan.table,
    columns: names.map((name, i) => {
      const { type, isArray } = columns[i] ?? searchColumnType(name) ?? hiddenColumns[name as HiddenColumn];
      return { name, type, isArray, column: columns[i] ?? search.highlights.get(name)?.column };
    }),
    origins: distinct.size === 1 ? all : originsIn,
    rowEstimate: Math.min(knownRows ?? documents, limit ?? Infinity),
    search: {
      query: search.queryFor(filters, names, hasScore),
      fetch: { ...fetchOptions(all, sortsByScore, table), highlight: search.highlightFor(names) },
      sort,
      headStart: hasScore ? undefined : headStart,
      limit,
      expected: knownRows,
      pageSize,
      packing:
        usesDocValues && distinct.size === 1 && mapped.length === names.length && context.allowsScripts
          ? packingOf(scan, mapped)
          : undefined,
      // Padding would change the scores.
      padding: readsSources && !hasScore ? paddingOf(scan) : undefined,
      ...divisionsOf(table),
    },
  };
}
