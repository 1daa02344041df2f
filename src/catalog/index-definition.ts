import { pathOf, type Cluster } from '../elastic/cluster.js';
import { ClusterError, optional } from '../elastic/error.js';
import { traitsOf } from '../elastic/traits.js';

/** Mappings echo some booleans as strings. */
type Flag = boolean | string;

export interface Property {
  readonly type?: string;
  readonly properties?: Readonly<Record<string, Property>>;
  readonly fields?: Readonly<Record<string, Property>>;
  readonly analyzer?: string;
  readonly coerce?: Flag;
  readonly copy_to?: string | readonly string[];
  readonly doc_values?: Flag;
  readonly dynamic?: Flag;
  readonly enabled?: Flag;
  readonly format?: string;
  readonly ignore_above?: number;
  readonly ignore_malformed?: Flag;
  readonly index?: Flag;
  readonly locale?: string;
  readonly meta?: { readonly description?: string };
  readonly normalizer?: string;
  readonly norms?: Flag;
  readonly null_value?: unknown;
  readonly path?: string;
  readonly scaling_factor?: number;
  readonly script?: unknown;
  readonly store?: Flag;
  readonly time_series_metric?: string;
  readonly value?: string | number;
}

export interface RootMapping extends Property {
  readonly _source?: { readonly enabled?: Flag; readonly includes?: string[]; readonly excludes?: string[] };
  readonly _field_names?: { readonly enabled?: Flag };
  readonly _meta?: { readonly trino?: unknown; readonly presto?: unknown; readonly description?: unknown };
  readonly runtime?: Property['properties'];
  readonly derived?: Property['properties'];
}

export type IndexSettings = Readonly<Record<string, string>>;

/** One index in the reply to `GET /NAME`. */
export interface IndexDefinition {
  readonly aliases?: Readonly<Record<string, { readonly filter?: object; readonly search_routing?: string }>>;
  readonly data_stream?: string;
  readonly mappings?: RootMapping;
  readonly settings?: IndexSettings;
}

export type IndexDefinitions = Readonly<Record<string, IndexDefinition>>;

export function flag(value: Flag | undefined, byDefault: boolean): boolean {
  return value === undefined ? byDefault : String(value) === 'true';
}

/** Whether an object takes no field without mapping it. */
export function mapsEveryField({ dynamic }: Property, byDefault: boolean): boolean {
  return dynamic === undefined ? byDefault : /^(true|strict)/.test(String(dynamic));
}

/** For a field with neither doc values nor norms, `exists` asks `_field_names`, and finds nothing if that is off. */
export function answersExists({ type = '', norms, doc_values }: Property, { _field_names }: RootMapping): boolean {
  return (
    flag(_field_names?.enabled, true) || (!type.startsWith('flat') && flag(type === 'text' ? norms : doc_values, true))
  );
}

const VERSION_7 = 7_000_000;
const VERSION_7_10 = 7_100_000;
const VERSION_8 = 8_000_000;
const VERSION_9 = 9_000_000;
/** Made by Elasticsearch 9.2, or later. OpenSearch marks its own numbers with a high bit. */
const OMITS_VECTORS = 9_035_000;
const OPENSEARCH_MARK = 2 ** 27;

/** An index's settings, with those defaults of its mode and version that matter to us and that the reply leaves out. */
export function withDefaults(settings: IndexSettings): IndexSettings {
  const mode = settings['index.mode']?.toLowerCase() ?? 'standard';
  const created = Number(settings['index.version.created']);
  const isSince = (version: number): boolean => created >= version && created < OPENSEARCH_MARK;
  return {
    ...(mode.includes('logs') && { 'index.mapping.ignore_above': '8191', 'index.mapping.ignore_malformed': 'true' }),
    // It depends on the release, and to take it for true only costs time.
    ...(mode !== 'standard' && mode !== 'logsdb' && isSince(VERSION_9) && { 'index.disable_sequence_numbers': 'true' }),
    ...(isSince(OMITS_VECTORS) && { 'index.mapping.exclude_source_vectors': 'true' }),
    ...settings,
  };
}

/** Whether sources lie in the order of writing, and neighbouring ones are fetched at once, as they are since 7.10. */
export function fetchesSourcesInRuns(settings: IndexSettings): boolean {
  const isPlain = Object.keys(settings).every(
    (key) => !/^index\.(sort\.|mapping\.source\.mode|derived_source\.)/.test(key),
  );
  const mode = settings['index.mode']?.toLowerCase() ?? 'standard';
  return isPlain && mode === 'standard' && Number(settings['index.version.created']) >= VERSION_7_10;
}

/** An index from before version 7 keeps Joda-Time after an upgrade, but for the formats that are marked with an 8. */
export function isJodaFormat(format: string | undefined, settings: IndexSettings): boolean {
  return Number(settings['index.version.created']) < VERSION_7 && !format?.startsWith('8');
}

/**
 * For a date pattern that counts weeks and names no locale. Elasticsearch 9 starts them on Sunday, version 8 does so
 * from Java 23 on, and the others keep to ISO.
 */
export function weekRulesOf({ format = '', locale }: Property, settings: IndexSettings): 'us' | 'unknown' | undefined {
  const created = Number(settings['index.version.created']);
  const countsWeeks = format.split('||').some((part) => /Y|\bw+\b/.test(part.replace(/'[^']*'/g, '')));
  if (!countsWeeks || locale !== undefined || !(created >= VERSION_8 && created < OPENSEARCH_MARK)) return undefined;
  return created >= VERSION_9 ? 'us' : 'unknown';
}

/** The indices behind a name, as JSON text, which is cheaper to compare than to parse. */
export async function fetchDefinitions(cluster: Cluster, name: string): Promise<string> {
  try {
    const reply = await cluster.bytes({ method: 'GET', path: pathOf(name), query: { flat_settings: 'true' } });
    traitsOf(cluster).hasFrozenIndices ||= reply.includes('"index.search.throttled":"true"');
    return reply.toString();
  } catch (error) {
    if (error instanceof ClusterError && error.type === 'index_not_found_exception') return '{}';
    throw error;
  }
}

interface DataStreams {
  readonly data_streams: readonly { readonly name: string; readonly indices: readonly { index_name: string }[] }[];
}

/** The aliases and data stream of every index. To answer `GET *` the cluster parses all mappings, even if filtered out. */
export async function fetchNames(cluster: Cluster): Promise<IndexDefinitions> {
  const get = <Reply>(path: string, query = {}): Promise<Reply> => cluster.json({ method: 'GET', path, query });
  const [aliases, streams] = await Promise.all([
    optional(get<IndexDefinitions>('*/_alias', { expand_wildcards: 'open' })),
    optional(get<DataStreams>('_data_stream')),
  ]);
  if (!aliases || !streams) return get('*', { filter_path: '*.aliases,*.data_stream,*.settings.index.uuid' });
  const definitions = new Map(Object.entries(aliases));
  for (const { name, indices } of streams.data_streams) {
    // Its own aliases are not in the reply to `GET *`.
    definitions.delete(name);
    for (const { index_name: index } of indices)
      definitions.set(index, { ...definitions.get(index), data_stream: name });
  }
  return Object.fromEntries(definitions);
}

/** The aliases and data stream of each index whose mapping has a description, in version 6 under its type. */
export async function fetchDescribed(cluster: Cluster): Promise<IndexDefinitions> {
  const query = { filter_path: '*.aliases,*.data_stream,*.mappings._meta.description,*.mappings.*._meta.description' };
  const definitions = await cluster.json<IndexDefinitions>({ method: 'GET', path: '*', query });
  return Object.fromEntries(Object.entries(definitions).filter(([, { mappings }]) => mappings));
}

/** The definitions of an alias's indices, with nothing but that alias in them. */
export async function fetchAlias(cluster: Cluster, alias: string): Promise<IndexDefinitions> {
  return (await optional(cluster.json<IndexDefinitions>({ method: 'GET', path: pathOf('_alias', alias) }))) ?? {};
}

/** The distinct filters and routings of an alias. Empty if the name is no alias. */
export function describeAliases(definitions: IndexDefinitions, name: string): string {
  const entries = Object.values(definitions).flatMap(({ aliases = {} }) =>
    Object.hasOwn(aliases, name) ? [aliases[name]!] : [],
  );
  return [...new Set(entries.map(({ filter, search_routing }) => JSON.stringify([filter, search_routing])))]
    .sort()
    .join();
}
