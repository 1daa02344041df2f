import { isObject } from '../bytes/json.js';
import { AvroError, type AvroField, type AvroType, type Logical, type PrimitiveKind } from './contract.js';
import { parseExactJson } from './exact-json.js';

export const MAX_DEPTH = 100;
const PRIMITIVES: readonly PrimitiveKind[] = ['null', 'boolean', 'int', 'long', 'float', 'double', 'bytes', 'string'];

type Json = Record<string, unknown>;

function invalid(problem: string): never {
  throw new AvroError(`invalid Avro schema: ${problem}`);
}

function logicalOf({ logicalType: name, precision, scale = 0 }: Json): { logical?: Logical } {
  if (typeof name !== 'string') return {};
  if (name !== 'decimal') return { logical: { name } };
  // The specification says to ignore a logical type that is not valid.
  const isValid = typeof precision === 'number' && typeof scale === 'number' && scale >= 0 && scale <= precision;
  return isValid ? { logical: { name, precision, scale } } : {};
}

function strings(json: unknown, what: string): string[] {
  if (Array.isArray(json) && json.every((item) => typeof item === 'string')) return json;
  return invalid(`${what} must be a list of strings`);
}

export function fullNameOf(json: Json, enclosing: string): string {
  const { name, namespace } = json;
  if (typeof name !== 'string' || name === '') invalid(`a ${String(json.type)} has no name`);
  return qualify(name, typeof namespace === 'string' ? namespace : enclosing);
}

export function qualify(name: string, namespace: string): string {
  return name.includes('.') || namespace === '' ? name : `${namespace}.${name}`;
}

export function namespaceOf(fullName: string): string {
  return fullName.slice(0, Math.max(0, fullName.lastIndexOf('.')));
}

class SchemaParser {
  private readonly named = new Map<string, AvroType>();

  parse(json: unknown, namespace: string, depth: number): AvroType {
    if (depth > MAX_DEPTH) invalid(`it nests more than ${MAX_DEPTH} deep`);
    if (typeof json === 'string') return this.lookUp(json, namespace);
    if (Array.isArray(json)) {
      const branches = json.map((branch) => this.parse(branch, namespace, depth + 1));
      if (branches.some(({ kind }) => kind === 'union')) invalid('a union holds a union');
      return { kind: 'union', branches };
    }
    if (!isObject(json)) invalid('a type is missing');
    switch (json.type) {
      case 'array':
        return { kind: 'array', items: this.parse(json.items, namespace, depth + 1) };
      case 'map':
        return { kind: 'map', values: this.parse(json.values, namespace, depth + 1) };
      case 'fixed': {
        const { size } = json;
        if (typeof size !== 'number' || !Number.isInteger(size) || size < 0) invalid('a fixed has no size');
        return this.define({ kind: 'fixed', name: fullNameOf(json, namespace), size, ...logicalOf(json) });
      }
      case 'enum':
        return this.define({
          kind: 'enum',
          name: fullNameOf(json, namespace),
          symbols: strings(json.symbols, "an enum's symbols"),
          ...(typeof json.default === 'string' && { default: json.default }),
        });
      case 'record':
      case 'error':
        return this.record(json, namespace, depth);
      default: {
        const type = this.parse(json.type, namespace, depth + 1);
        const kind = PRIMITIVES.find((primitive) => primitive === json.type);
        return kind ? { kind, ...logicalOf(json) } : type;
      }
    }
  }

  private lookUp(name: string, namespace: string): AvroType {
    const kind = PRIMITIVES.find((primitive) => primitive === name);
    if (kind) return { kind };
    return this.named.get(qualify(name, namespace)) ?? this.named.get(name) ?? invalid(`type ${name} is not defined`);
  }

  private define(type: AvroType & { name: string }): AvroType {
    if (this.named.has(type.name)) invalid(`type ${type.name} is defined twice`);
    this.named.set(type.name, type);
    return type;
  }

  private record(json: Json, namespace: string, depth: number): AvroType {
    const name = fullNameOf(json, namespace);
    const fields: AvroField[] = [];
    const record = this.define({ kind: 'record', name, fields });
    if (!Array.isArray(json.fields)) invalid(`record ${name} has no fields`);
    for (const field of json.fields as unknown[]) {
      if (!isObject(field) || typeof field.name !== 'string') invalid(`a field of ${name} has no name`);
      fields.push({
        name: field.name,
        aliases: strings(field.aliases ?? [], "a field's aliases"),
        type: this.parse(field.type, namespaceOf(name), depth + 1),
        ...('default' in field && { default: field.default }),
        ...(typeof field.doc === 'string' && { doc: field.doc }),
        ...(typeof field.originalName === 'string' && { originalName: field.originalName }),
      });
    }
    if (new Set(fields.map((field) => field.name)).size < fields.length) invalid(`record ${name} repeats a field`);
    return record;
  }
}

export function parseSchemaJson(text: string): unknown {
  try {
    return parseExactJson(text);
  } catch (error) {
    return invalid((error as Error).message);
  }
}

/** A string is the schema's JSON text; anything else is that text parsed. */
export function parseSchema(json: unknown): AvroType {
  return new SchemaParser().parse(typeof json === 'string' ? parseSchemaJson(json) : json, '', 0);
}

/** The other branch of a union of one type with null. Any other type is its own answer. */
export function withoutNull(type: AvroType): AvroType {
  if (type.kind !== 'union') return type;
  const others = type.branches.filter(({ kind }) => kind !== 'null');
  return others.length === 1 ? others[0]! : type;
}

/** Takes a union of null and one other type apart. For any other type `nullBranch` is -1. */
export function asOptional(type: AvroType): { readonly present: AvroType; readonly nullBranch: number } {
  const present = withoutNull(type);
  if (type.kind !== 'union' || present === type || type.branches.length !== 2) return { present: type, nullBranch: -1 };
  return { present, nullBranch: 1 - type.branches.indexOf(present) };
}

/** Two schemas with the same layout give every value the same bytes and the same meaning. */
export function layoutOf(type: AvroType, seen = new Map<AvroType, number>()): string {
  if (seen.has(type)) return `#${seen.get(type)}`;
  switch (type.kind) {
    case 'record':
      seen.set(type, seen.size);
      return `{${type.fields.map((field) => `${JSON.stringify(field.name)}:${layoutOf(field.type, seen)}`).join()}}`;
    case 'union':
      return `[${type.branches.map((branch) => layoutOf(branch, seen)).join()}]`;
    case 'array':
      return `array<${layoutOf(type.items, seen)}>`;
    case 'map':
      return `map<${layoutOf(type.values, seen)}>`;
    case 'enum':
      return `enum${JSON.stringify(type.symbols)}`;
    default:
      return JSON.stringify([type.kind === 'fixed' ? type.size : type.kind, type.logical]);
  }
}
