// Hive allows no partition key with the name of a column, which the records of a topic know nothing of.
import { AvroError, type RecordType } from '../avro/contract.js';
import { stringifyExactJson } from '../avro/exact-json.js';
import { parseSchema, parseSchemaJson, withoutNull } from '../avro/schema.js';
import type { AvroTable } from './contract.js';
import { hiveColumnsOf, scalarTypeOf } from './hive-types.js';
import type { HiveColumn } from './records.js';

/** A key's type cannot be changed, so that of an int has room for a later long. */
const KEY_TYPES: Readonly<Record<string, string>> = {
  string: 'string',
  int: 'bigint',
  bigint: 'bigint',
  boolean: 'boolean',
  date: 'date',
};

export interface TableLayout {
  readonly partitionKeys: readonly HiveColumn[];
  readonly columns: readonly HiveColumn[];
  readonly schema: RecordType;
  readonly schemaText: string;
}

interface FieldJson {
  readonly name: string;
  readonly aliases?: readonly string[];
}

export function parseRecord(json: unknown): RecordType {
  const schema = parseSchema(json);
  if (schema.kind === 'record' && schema.fields.length > 0) return schema;
  throw new AvroError('its schema is not a record with fields');
}

function keyName(name: string): string {
  return name.toLowerCase().replace(/\W/g, '_');
}

function unused(name: string, suffix: string, taken: ReadonlySet<string>): string {
  return taken.has(name) ? unused(name + suffix, suffix, taken) : name;
}

export function hasKeys({ partitionKeys }: AvroTable, keys: readonly HiveColumn[]): boolean {
  const bare = (name: string): string => name.replace(/(_partition)+$/, '');
  return keys.map(({ name }) => bare(name)).join() === partitionKeys.map(({ name }) => bare(keyName(name))).join();
}

/** The key types of the fields that a key can stand in for. */
function replaceableFields({ partitionKeys }: AvroTable, { fields }: RecordType): Map<string, string> {
  const replaceable = new Map<string, string>();
  for (const field of fields) {
    const type = withoutNull(field.type);
    // Other fields may use a type that this one defines.
    const keyType = 'name' in type ? undefined : KEY_TYPES[scalarTypeOf(type) ?? ''];
    const isKey = partitionKeys.some(({ name, isField }) => isField && name === field.name);
    if (keyType && isKey && replaceable.size < fields.length - 1) replaceable.set(field.name.toLowerCase(), keyType);
  }
  return replaceable;
}

/** Throws AvroError for a schema that Hive cannot show. A table that exists has its keys for good. */
export function layOutTable(table: AvroTable, existingKeys?: readonly HiveColumn[]): TableLayout {
  const json = parseSchemaJson(table.schema) as { fields: FieldJson[] };
  const whole = parseRecord(table.schema);
  const replaceable = replaceableFields(table, whole);
  const taken = new Set(hiveColumnsOf(whole).map(({ name }) => name));
  const partitionKeys =
    existingKeys ??
    table.partitionKeys.map(({ name, isField }) => {
      const type = isField ? replaceable.get(keyName(name)) : undefined;
      const key = type ? keyName(name) : unused(keyName(name), '_partition', taken);
      taken.add(key);
      return { name: key, type: type ?? 'string' };
    });
  const fields = json.fields.flatMap((field) => {
    const name = field.name.toLowerCase();
    const key = partitionKeys.find((key) => key.name === name);
    if (!key) return [field];
    if (key.type === 'string' ? replaceable.has(name) : key.type === replaceable.get(name)) return [];
    return [{ ...field, name: unused(name, '_field', taken), aliases: [field.name, ...(field.aliases ?? [])] }];
  });
  const schemaText = stringifyExactJson({ ...json, fields });
  const schema = parseRecord(schemaText);
  return { partitionKeys, columns: hiveColumnsOf(schema), schema, schemaText };
}
