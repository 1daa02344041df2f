// Connect's schema language, as JsonConverter writes it, and the Avro schemas that stand for it.
import { crc32 } from 'node:zlib';
import { isObject } from '../../bytes/json.js';
import { BadRecord } from '../contract.js';

/** Hive's largest. */
const DEFAULT_PRECISION = 38;
const MAX_PRECISION = 1000;
const MAX_DEPTH = 32;
const AVRO_NAME = /^[A-Za-z_]\w*$/;
const PLAIN_TYPES = {
  boolean: 'boolean',
  int8: { type: 'int', 'connect.type': 'int8' },
  int16: { type: 'int', 'connect.type': 'int16' },
  int32: 'int',
  int64: 'long',
  float: 'float',
  double: 'double',
  bytes: 'bytes',
  string: 'string',
};
const TIME_TYPES = new Map([
  ['int32 org.apache.kafka.connect.data.Date', { type: 'int', logicalType: 'date' }],
  ['int32 org.apache.kafka.connect.data.Time', { type: 'int', logicalType: 'time-millis' }],
  ['int64 org.apache.kafka.connect.data.Timestamp', { type: 'long', logicalType: 'timestamp-millis' }],
]);

export interface ConnectField {
  readonly name: string;
  readonly schema: ConnectSchema;
}

export type Shape =
  | { readonly type: keyof typeof PLAIN_TYPES }
  | { readonly type: 'decimal'; readonly precision: number; readonly scale: number }
  | { readonly type: 'array'; readonly items: ConnectSchema }
  | { readonly type: 'map'; readonly keys: ConnectSchema; readonly values: ConnectSchema }
  | { readonly type: 'struct'; readonly fields: readonly ConnectField[] };

export type ConnectSchema = Shape & {
  /** Where it is, for messages. */
  readonly place: string;
  readonly optional: boolean;
  readonly name?: string;
  readonly doc?: string;
  /** As a payload would have it. */
  readonly default?: unknown;
};

function invalid(place: string, problem: string): never {
  throw new BadRecord(`The schema of ${place} ${problem}.`);
}

function decimalOf(parameters: unknown, place: string): Shape {
  const given = isObject(parameters) ? parameters : {};
  const scale = Number(given.scale);
  const precision = Number(given['connect.decimal.precision'] ?? Math.max(scale, DEFAULT_PRECISION));
  const isValid = [scale, precision].every(Number.isInteger) && scale >= 0 && precision >= Math.max(1, scale);
  if (isValid && precision <= MAX_PRECISION) return { type: 'decimal', precision, scale };
  return invalid(place, `needs a scale from 0 to its precision, and a precision of at most ${MAX_PRECISION}`);
}

function shapeOf(json: Record<string, unknown>, place: string, depth: number): Shape {
  const inner = (schema: unknown, at = place): ConnectSchema => readConnectSchema(schema, at, depth + 1);
  const { type } = json;
  if (type === 'bytes' && json.name === 'org.apache.kafka.connect.data.Decimal')
    return decimalOf(json.parameters, place);
  if (type === 'array') return { type, items: inner(json.items) };
  if (type === 'map') return { type, keys: inner(json.keys), values: inner(json.values) };
  if (typeof type === 'string' && Object.hasOwn(PLAIN_TYPES, type)) return { type: type as keyof typeof PLAIN_TYPES };
  if (type !== 'struct') invalid(place, 'has no type that Connect knows');
  if (!Array.isArray(json.fields)) invalid(place, 'has no fields');
  const fields = json.fields.map((field: unknown) => {
    if (!isObject(field) || typeof field.field !== 'string') invalid(place, 'has a field without a name');
    return { name: field.field, schema: inner(field, `${place}.${field.field}`) };
  });
  if (new Set(fields.map(({ name }) => name)).size < fields.length) invalid(place, 'repeats a field');
  return { type, fields };
}

export function readConnectSchema(json: unknown, place = 'payload', depth = 0): ConnectSchema {
  if (!isObject(json)) invalid(place, 'is not an object');
  if (depth > MAX_DEPTH) invalid(place, `nests more than ${MAX_DEPTH} deep`);
  return {
    ...shapeOf(json, place, depth),
    place,
    optional: json.optional === true,
    name: typeof json.name === 'string' ? json.name : undefined,
    doc: typeof json.doc === 'string' ? json.doc : undefined,
    default: json.default ?? undefined,
  };
}

/** JSON and Avro have objects only for maps whose keys are strings. Other maps are lists of entries. */
export function hasStringKeys(map: { readonly keys: ConnectSchema }): boolean {
  return map.keys.type === 'string' && !map.keys.optional;
}

/** A union's default must be of its first branch. */
export function nullBranchOf(schema: ConnectSchema): number {
  return schema.default === undefined ? 0 : 1;
}

function scrub(name: string): string {
  const scrubbed = name.replace(/\W/gu, (char) => (char < '\x80' ? '_' : `_u${char.codePointAt(0)!.toString(16)}`));
  return AVRO_NAME.test(scrubbed) ? scrubbed : `_${scrubbed}`;
}

/** Names that Avro allows and that differ even to Hive, which ignores letter case. */
export function avroFieldNames(names: readonly string[]): string[] {
  const taken = new Set<string>();
  const chosen = new Map<string, string>();
  // Names that are valid already choose first.
  for (const name of [
    ...names.filter((name) => AVRO_NAME.test(name)),
    ...names.filter((name) => !AVRO_NAME.test(name)),
  ]) {
    let choice = scrub(name);
    while (taken.has(choice.toLowerCase())) choice += `_${crc32(name).toString(16)}`;
    taken.add(choice.toLowerCase());
    chosen.set(name, choice);
  }
  return names.map((name) => chosen.get(name)!);
}

/** `defaultOf` gives a schema's default in Avro's JSON form. */
export function toAvroSchema(root: ConnectSchema, defaultOf: (schema: ConnectSchema) => unknown): unknown {
  const names = new Set<string>();
  const record = (given: string, fields: readonly ConnectField[], doc?: string): unknown => {
    let name = given.includes('.') ? given.split('.').map(scrub).join('.') : `connect.${scrub(given)}`;
    // Java refuses a record that is named like a primitive type.
    if (/\.(null|boolean|int|long|float|double|bytes|string)$/.test(name)) name += '_';
    for (const base = name; names.has(name);) name = `${base}_${names.size}${name.slice(base.length)}`;
    names.add(name);
    const avroNames = avroFieldNames(fields.map((field) => field.name));
    const avroFields = fields.map(({ name, schema }, i) => ({
      name: avroNames[i],
      type: nullable(schema),
      default: schema.default === undefined ? (schema.optional ? null : undefined) : defaultOf(schema),
      doc: schema.doc,
      originalName: avroNames[i] === name ? undefined : name,
    }));
    return { type: 'record', name, doc, fields: avroFields };
  };
  const plain = (schema: ConnectSchema): unknown => {
    switch (schema.type) {
      case 'struct':
        return record(schema.name ?? scrub(schema.place), schema.fields, schema.doc);
      case 'array':
        return { type: 'array', items: nullable(schema.items) };
      case 'map': {
        if (hasStringKeys(schema)) return { type: 'map', values: nullable(schema.values) };
        const entry = [
          { name: 'key', schema: schema.keys },
          { name: 'value', schema: schema.values },
        ];
        return { type: 'array', items: record(scrub(`${schema.place}.entry`), entry) };
      }
      case 'decimal':
        return { type: 'bytes', logicalType: 'decimal', precision: schema.precision, scale: schema.scale };
      default:
        return TIME_TYPES.get(`${schema.type} ${schema.name}`) ?? PLAIN_TYPES[schema.type];
    }
  };
  const nullable = (schema: ConnectSchema): unknown => {
    if (!schema.optional) return plain(schema);
    return nullBranchOf(schema) === 0 ? ['null', plain(schema)] : [plain(schema), 'null'];
  };
  return plain(root);
}
