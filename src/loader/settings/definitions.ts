// createIndex.properties, and what a table's mapping says of its fields.
import { isObject } from '../../bytes/json.js';
import { likelyName } from '../../config/spelling.js';
import { propertiesIn } from '../../config/properties.js';
import { InvalidValue } from '../../config/values.js';
import { fieldType } from '../../rows/field-types.js';
import type { CellKind, Field } from '../contract.js';

interface Mapping {
  readonly type?: string;
  readonly format?: string;
  readonly properties?: Readonly<Record<string, Mapping>>;
}

/** The body of a request to create an index. */
export interface IndexDefinition {
  readonly mappings?: Mapping;
  readonly aliases?: Readonly<Record<string, object>>;
}

function parseDefinition(text: string, place: string): IndexDefinition {
  let definition: unknown;
  try {
    definition = JSON.parse(text);
  } catch (error) {
    const advice = 'End each line of it but the last with a backslash, and double its own backslashes';
    throw new Error(`${place} is not JSON: ${(error as Error).message}. ${advice}.`);
  }
  if (!isObject(definition)) throw new Error(`${place} must be a JSON object with the index's mappings.`);
  const { mappings } = definition as IndexDefinition;
  // Before version 7 the mapping lay under the name of a type, which no cluster takes now.
  const [typed, ...others] = Object.values(mappings ?? {}) as (Mapping | null)[];
  const isTyped = !mappings?.properties && others.length === 0 && typed?.properties;
  return isTyped ? { ...definition, mappings: typed } : definition;
}

/** By table name, in lower case. */
export function readDefinitions(file: string): Map<string, IndexDefinition> {
  const definitions = new Map<string, IndexDefinition>();
  for (const node of propertiesIn(file)) {
    const place = `${file}:${node.startingLineNumber}: ${node.key}`;
    if (definitions.has(node.key.toLowerCase())) throw new Error(`${place} is defined twice. Remove one of them.`);
    definitions.set(node.key.toLowerCase(), parseDefinition(node.value, place));
  }
  return definitions;
}

function* pathsOf({ properties }: Mapping, prefix = ''): Generator<[string, Mapping]> {
  for (const [name, mapping] of Object.entries(properties ?? {})) {
    if (!isObject(mapping)) continue;
    yield [prefix + name, mapping];
    yield* pathsOf(mapping, `${prefix}${name}.`);
  }
}

const DEFAULT_DATE_FORMAT = /^strict_date_optional_time(_nanos)?\|\|epoch_millis$/;

function kindOf({ type = 'object', format }: Mapping): CellKind {
  const { family } = fieldType(type);
  // A format of the user's own says exactly how the cells are spelled.
  if (family === 'date') return format === undefined || DEFAULT_DATE_FORMAT.test(format) ? 'date' : 'string';
  return family === 'ip' || family === 'binary' ? 'string' : family;
}

export function typedFields(text: string, { mappings = {} }: IndexDefinition): Field[] {
  const mapped = new Map(pathsOf(mappings));
  const names = text.split(',').map((name) => name.trim());
  return names.map((name, position) => {
    if (name === '') throw new InvalidValue(`has no name in place ${position + 1}`);
    if (names.indexOf(name) < position) throw new InvalidValue(`names ${name} twice`);
    const mapping = mapped.get(name);
    if (mapping) return { name, kind: kindOf(mapping) };
    const likely = likelyName(name, [...mapped.keys()]);
    const hint = likely === undefined ? '' : `. It has ${likely}`;
    throw new InvalidValue(`names ${JSON.stringify(name)}, which the mapping in createIndex.properties lacks${hint}`);
  });
}
