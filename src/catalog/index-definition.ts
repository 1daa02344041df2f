import { pathOf, type Cluster } from '../elastic/cluster.js';
import { ClusterError, optional } from '../elastic/error.js';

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
  readonly null_value?: unknown;
  readonly path?: string;
  readonly scaling_factor?: number;
  readonly script?: unknown;
  readonly store?: Flag;
  readonly value?: string | number;
}

export interface RootMapping extends Property {
  readonly _source?: { readonly enabled?: Flag; readonly includes?: string[]; readonly excludes?: string[] };
  readonly _meta?: { readonly trino?: unknown; readonly presto?: unknown; readonly description?: unknown };
  readonly runtime?: Property['properties'];
  readonly derived?: Property['properties'];
}

export type IndexSettings = Readonly<Record<string, string>>;

/** One index in the reply to `GET /NAME`. */
export interface IndexDefinition {
  readonly aliases?: Readonly<Record<string, unknown>>;
  readonly data_stream?: string;
  readonly mappings?: RootMapping;
  readonly settings?: IndexSettings;
}

export type IndexDefinitions = Readonly<Record<string, IndexDefinition>>;

export function flag(value: Flag | undefined, byDefault: boolean): boolean {
  return value === undefined ? byDefault : String(value) === 'true';
}

/** The indices behind a name, as JSON text, which is cheaper to compare than to parse. */
export async function fetchDefinitions(cluster: Cluster, name: string): Promise<string> {
  try {
    return (await cluster.bytes({ method: 'GET', path: pathOf(name), query: { flat_settings: 'true' } })).toString();
  } catch (error) {
    if (error instanceof ClusterError && error.type === 'index_not_found_exception') return '{}';
    throw error;
  }
}

/** The definitions of an alias's indices, with nothing but that alias in them. */
export async function fetchAlias(cluster: Cluster, alias: string): Promise<IndexDefinitions> {
  return (await optional(cluster.json<IndexDefinitions>({ method: 'GET', path: pathOf('_alias', alias) }))) ?? {};
}

/** The distinct filters and routings of an alias. Empty if the name is no alias. */
export function describeAliases(definitions: IndexDefinitions, name: string): string {
  const entries = Object.values(definitions).flatMap(({ aliases = {} }) =>
    Object.hasOwn(aliases, name) ? [aliases[name] as Record<string, unknown>] : [],
  );
  return [...new Set(entries.map(({ filter, search_routing }) => JSON.stringify([filter, search_routing])))]
    .sort()
    .join();
}
