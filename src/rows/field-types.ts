import type { SqlType } from '../sql/types.js';
import type { FieldSpec } from './contract.js';

export type Family = 'string' | 'integer' | 'float' | 'boolean' | 'date' | 'ip' | 'binary' | 'json';

export interface IntegerRange {
  readonly min: bigint;
  readonly max: bigint;
}

export interface FieldType {
  readonly sqlType: SqlType;
  readonly family: Family;
  /** What an integer field accepts. */
  readonly range?: IntegerRange;
  /** The least magnitude that a float field rounds to infinity, and so rejects. */
  readonly overflow?: number;
}

function signed(sqlType: SqlType, bits: bigint): FieldType {
  return { sqlType, family: 'integer', range: { min: -(2n ** (bits - 1n)), max: 2n ** (bits - 1n) - 1n } };
}

const float = (overflow: number): FieldType => ({ sqlType: 'float8', family: 'float', overflow });
const string: FieldType = { sqlType: 'varchar', family: 'string' };
const date: FieldType = { sqlType: 'timestamptz', family: 'date' };
const json: FieldType = { sqlType: 'jsonb', family: 'json' };

const fieldTypes = new Map<string, FieldType>(
  Object.entries({
    keyword: string,
    text: string,
    string,
    wildcard: string,
    constant_keyword: string,
    counted_keyword: string,
    icu_collation_keyword: string,
    match_only_text: string,
    annotated_text: string,
    pattern_text: string,
    patterned_text: string,
    search_as_you_type: string,
    semantic_text: string,
    semantic: string,
    version: string,
    // These two index a number, but the source holds the text that it was computed from.
    token_count: string,
    murmur3: string,
    byte: signed('int2', 8n),
    short: signed('int2', 16n),
    integer: signed('int4', 32n),
    long: signed('int8', 64n),
    unsigned_long: { sqlType: 'numeric', family: 'integer', range: { min: 0n, max: 2n ** 64n - 1n } },
    double: float(Infinity),
    scaled_float: float(Infinity),
    float: float(2 ** 128 - 2 ** 103),
    half_float: float(65520 - 2 ** -9),
    boolean: { sqlType: 'bool', family: 'boolean' },
    date,
    date_nanos: date,
    ip: { sqlType: 'inet', family: 'ip' },
    binary: { sqlType: 'bytea', family: 'binary' },
  } satisfies Record<string, FieldType>),
);

export function fieldType(mappingType: string): FieldType {
  return fieldTypes.get(mappingType) ?? json;
}

/** The `format` to ask for in `docvalue_fields`. */
export function docValueFormat(field: Pick<FieldSpec, 'type'>): string | undefined {
  return fieldType(field.type).family === 'date' ? 'epoch_millis' : undefined;
}
