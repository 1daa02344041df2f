import type { FieldSpec, Origin } from '../rows/contract.js';
import { fieldType } from '../rows/field-types.js';
import type { SqlType } from '../sql/types.js';
import { indexedCopy, type IndexedCopy } from './indexed-copy.js';
import {
  answersExists,
  fetchesSourcesInRuns,
  flag,
  isJodaFormat,
  mapsEveryField,
  weekRulesOf,
  withDefaults,
  type IndexDefinition,
  type IndexSettings,
  type Property,
  type RootMapping,
} from './index-definition.js';
import { matchesPattern } from './names.js';
import { nestedFieldsOf, type NestedField } from './nested-fields.js';
import { runtimeFields } from './runtime-fields.js';

export interface MappedField {
  readonly spec: FieldSpec;
  readonly origin: Origin;
  /** Where a table file declares a wider one than the field's own. */
  readonly sqlType?: SqlType;
  readonly copy?: IndexedCopy;
  readonly nestedFields?: readonly NestedField[];
  /** Its text is searchable as the standard analyzer's words. */
  readonly hasStandardWords: boolean;
  /** A flattened field, each of whose values is a term. */
  readonly hasFlatValues?: true;
  /** Documents were accepted without being mapped, so some may hold the field from before it was indexed. */
  readonly mayPredateMapping: boolean;
  readonly isDeclaredArray: boolean;
  readonly description?: string;
}

export interface IndexMapping {
  readonly name: string;
  readonly uuid: string;
  /** Only version 6 has one. */
  readonly mappingType?: string;
  readonly shards: number;
  readonly maxResultWindow: number;
  readonly maxTopHits: number;
  readonly maxTermsCount: number;
  readonly maxDocValueFields: number;
  readonly maxRegexLength: number;
  readonly hasSequenceNumbers: boolean;
  /** Documents that were written one after another are quicker to fetch together. */
  readonly favoursRuns: boolean;
  readonly dataStream?: string;
  readonly isHidden: boolean;
  /** Those with neither filter nor routing. */
  readonly plainAliases: readonly string[];
  /** It has vectors, which its sources show only to a search that asks for them. */
  readonly omitsVectors: boolean;
  readonly description?: string;
  /** By dotted path. */
  readonly fields: ReadonlyMap<string, MappedField>;
  /** Whether a search on this name may find something here: a field, but also an object, a multi-field, and so on. */
  answersTo(name: string): boolean;
}

interface Leaf {
  readonly path: string;
  readonly property: Property;
  readonly isDynamic: boolean;
}

function* leaves(parent: Property, prefix: string, inheritsDynamic: boolean): Generator<Leaf> {
  const isDynamic = mapsEveryField(parent, inheritsDynamic);
  for (const [name, property] of Object.entries(parent.properties ?? {})) {
    const isObject = ['object', 'passthrough'].includes(property.type ?? 'object') && flag(property.enabled, true);
    if (isObject) yield* leaves(property, `${prefix}${name}.`, isDynamic);
    else yield { path: prefix + name, property, isDynamic };
  }
}

/** Every `copy_to` target, those named inside nested documents included. */
function copyTargets({ copy_to = [], properties = {} }: Property): string[] {
  return [copy_to, ...Object.values(properties).map(copyTargets)].flat();
}

function mapsAllWithin(property: Property): boolean {
  return mapsEveryField(property, true) && Object.values(property.properties ?? {}).every(mapsAllWithin);
}

function hasVectors({ type = '', properties = {} }: Property): boolean {
  return /_vectors?$/.test(type) || Object.values(properties).some(hasVectors);
}

function hasFlatValues({ type = '', index, ignore_above, normalizer }: Property, settings: IndexSettings): boolean {
  const isAltered = (ignore_above ?? settings['index.mapping.ignore_above'] ?? normalizer) !== undefined;
  return /^flat(tened|_object)$/.test(type) && flag(index, true) && !isAltered;
}

/** Every name in a mapping. One that ends in a dot stands for all below it. */
function searchableNames({ properties, fields }: Property, prefix = '', names: string[] = []): string[] {
  for (const members of [properties, fields]) {
    for (const name in members) {
      const property = members[name]!;
      names.push(prefix + name);
      if (property.type?.startsWith('flat')) names.push(`${prefix}${name}.`);
      else if (property.properties ?? property.fields) searchableNames(property, `${prefix}${name}.`, names);
    }
  }
  return names;
}

function matchesPath(patterns: readonly string[], path: string): boolean {
  return patterns.some((pattern) => matchesPattern(pattern, path) || matchesPattern(`${pattern}.*`, path));
}

function isInSource({ _source = {} }: RootMapping, path: string): boolean {
  const { enabled, includes = [], excludes = [] } = _source;
  const isIncluded =
    includes.length === 0 || matchesPath(includes, path) || includes.some((p) => p.startsWith(`${path}.`));
  return flag(enabled, true) && isIncluded && !matchesPath(excludes, path);
}

const TYPES_WITH_DOC_VALUES = new Set(['keyword', 'version']);

function originOf(root: RootMapping, field: FieldSpec, property: Property): Origin | undefined {
  if (field.type === 'constant_keyword' && property.value !== undefined) {
    return { kind: 'constant', value: String(property.value) };
  }
  if (isInSource(root, field.path)) return { kind: 'source', field };
  // The cluster would take the star for a pattern, and return other fields twice.
  if (field.path.includes('*')) return undefined;
  const { family } = fieldType(field.type);
  const byDefault =
    family === 'string' ? TYPES_WITH_DOC_VALUES.has(field.type) : family !== 'json' && family !== 'binary';
  const canHaveDocValues = byDefault || family === 'binary' || field.type === 'geo_point' || field.type === 'wildcard';
  if (canHaveDocValues && flag(property.doc_values, byDefault || field.type === 'geo_point')) {
    return { kind: 'docValue', field, name: field.path };
  }
  return flag(property.store, false) ? { kind: 'stored', field, name: field.path } : undefined;
}

/** Trino and Presto declare arrays in `_meta`, by a tree of names or by the dotted path. */
function isDeclaredArray(declarations: unknown, path: string): boolean {
  if (typeof declarations !== 'object' || declarations === null) return false;
  return Object.entries(declarations as Record<string, { isArray?: unknown } | null>).some(([name, inner]) => {
    if (path !== name && !path.startsWith(`${name}.`)) return false;
    return inner?.isArray === true || isDeclaredArray(inner, path.slice(name.length + 1));
  });
}

/** Made apart from `readMapping`, so that it does not keep the raw mapping alive. */
function answering(fields: ReadonlyMap<string, unknown>, names: readonly string[]): IndexMapping['answersTo'] {
  const others = new Set(names.filter((name) => !fields.has(name)));
  const prefixes = names.filter((name) => name.endsWith('.'));
  return (name) => fields.has(name) || others.has(name) || prefixes.some((prefix) => name.startsWith(prefix));
}

/** An alias of a multi-field reads the parent, where the two convert values alike. */
function targetOf(
  path: string,
  fields: ReadonlyMap<string, MappedField>,
  all: readonly Leaf[],
): MappedField | undefined {
  const [, parentPath = '', name = ''] = /^(.*)\.([^.]*)$/s.exec(path) ?? [];
  const type = all.find((leaf) => leaf.path === parentPath)?.property.fields?.[name]?.type ?? '';
  const parent = fields.get(parentPath);
  return (
    fields.get(path) ??
    (type === 'keyword' && parent && fieldType(parent.spec.type).family === 'string' ? parent : undefined)
  );
}

/** Version 6 puts the mapping under the name of its type. */
function rootOf(mappings: IndexDefinition['mappings'] = {}): [type: string | undefined, root: RootMapping] {
  if ('properties' in mappings) return [undefined, mappings];
  const typed = Object.entries(mappings as Record<string, RootMapping | null>).find(
    ([name, inner]) => name !== '_default_' && name !== '_meta' && inner?.properties,
  );
  return typed ? [typed[0], typed[1]!] : [undefined, mappings];
}

export function readMapping(
  name: string,
  { aliases = {}, data_stream: dataStream, mappings, settings: given = {} }: IndexDefinition,
): IndexMapping {
  const settings = withDefaults(given);
  const [mappingType, root] = rootOf(mappings);
  const all = [...leaves(root, '', true)];
  const targets = new Set(copyTargets(root));
  const redefinesStandard = Object.keys(settings).some((key) =>
    /^index\.analysis\.analyzer\.(default|standard)\./.test(key),
  );
  // The cluster keeps the fields of a disabled mapping, and indexes none of them.
  const isEnabled = flag(root.enabled, true);
  const fields = new Map<string, MappedField>();
  const declarations = root._meta?.trino ?? root._meta?.presto;
  for (const { path, property, isDynamic } of all) {
    if (property.type === 'alias') continue;
    const weeks = weekRulesOf(property, settings);
    const ignoreMalformed = flag(property.ignore_malformed ?? settings['index.mapping.ignore_malformed'], false);
    const spec: FieldSpec = {
      path,
      type: property.type ?? 'object',
      format: property.format,
      locale: weeks === 'us' ? 'en-US' : property.locale,
      isJoda: (property.type === 'date' && isJodaFormat(property.format, settings)) || undefined,
      scalingFactor: property.scaling_factor,
      // Otherwise a value that needs coercing came while that was allowed, and is in the index.
      coerce: !ignoreMalformed || flag(property.coerce ?? settings['index.mapping.coerce'], true),
      ignoreMalformed,
    };
    const origin = originOf(root, spec, property);
    if (!origin) continue;
    // Searches on such a name see computed values, not the document's.
    const isComputed = property.script !== undefined;
    const isIndexed = isEnabled && !isComputed;
    // Without a source, rows show what the field itself has indexed, which its multi-fields may not have.
    const indexed = origin.kind === 'source' || spec.type === 'text' ? property : { ...property, fields: undefined };
    fields.set(path, {
      spec,
      origin,
      copy:
        isIndexed && weeks !== 'unknown' ? indexedCopy(path, indexed, targets.has(path), root, settings) : undefined,
      nestedFields: isIndexed ? nestedFieldsOf(path, property, root, settings) : undefined,
      hasStandardWords:
        spec.type === 'text' &&
        flag(property.index, true) &&
        answersExists(property, root) &&
        (property.analyzer ?? 'standard') === 'standard' &&
        !redefinesStandard &&
        isIndexed,
      hasFlatValues: (isIndexed && hasFlatValues(property, settings) && answersExists(property, root)) || undefined,
      mayPredateMapping: !isDynamic || !mapsAllWithin(property),
      isDeclaredArray: isDeclaredArray(declarations, path),
      description: property.meta?.description,
    });
  }
  // As in a search, a runtime field hides a mapped one of its name.
  for (const [path, field] of runtimeFields(root))
    fields.set(path, { ...field, isDeclaredArray: isDeclaredArray(declarations, path) });
  for (const { path, property } of all) {
    const target = property.type === 'alias' && targetOf(property.path ?? '', fields, all);
    if (target) fields.set(path, target);
  }
  const hasSequenceNumbers = !flag(settings['index.disable_sequence_numbers'], false);
  return {
    name,
    answersTo: answering(fields, searchableNames(root)),
    mappingType,
    uuid: settings['index.uuid'] ?? name,
    shards: Number(settings['index.number_of_shards'] ?? 1),
    maxResultWindow: Number(settings['index.max_result_window'] ?? 10_000),
    maxTopHits: Number(settings['index.max_inner_result_window'] ?? 100),
    maxTermsCount: Number(settings['index.max_terms_count'] ?? 65_536),
    maxDocValueFields: Number(settings['index.max_docvalue_fields_search'] ?? 100),
    maxRegexLength: Number(settings['index.max_regex_length'] ?? 1000),
    hasSequenceNumbers,
    // Nested documents lie between the others.
    favoursRuns:
      hasSequenceNumbers && fetchesSourcesInRuns(settings) && all.every(({ property }) => property.type !== 'nested'),
    dataStream,
    isHidden: flag(settings['index.hidden'], false),
    plainAliases: Object.keys(aliases).filter((alias) => !aliases[alias]!.filter && !aliases[alias]!.search_routing),
    omitsVectors: flag(settings['index.mapping.exclude_source_vectors'], false) && hasVectors(root),
    description: typeof root._meta?.description === 'string' ? root._meta.description : undefined,
    fields,
  };
}
