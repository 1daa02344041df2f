// Avro schemas and values as plain data.
//   schema.ts     parseSchema(json): AvroType
//   container.ts  readBlocks(chunks): AsyncGenerator<Block>
// `chunks` is an AsyncIterable<Buffer> of a whole container file. Bad schemas and bad bytes throw AvroError.

export interface Logical {
  /** `decimal`, `date`, `timestamp-millis` and so on, as the schema has it. */
  readonly name: string;
  readonly precision?: number;
  readonly scale?: number;
}

export interface AvroField {
  readonly name: string;
  readonly aliases: readonly string[];
  readonly type: AvroType;
  /** In Avro's JSON form; undefined if the field has none. */
  readonly default?: unknown;
  readonly doc?: string;
  /** The name in the source, where Avro forbids it. */
  readonly originalName?: string;
}

export type PrimitiveKind = 'null' | 'boolean' | 'int' | 'long' | 'float' | 'double' | 'bytes' | 'string';

/** Names are full names. A recursive record refers to itself, so a walk must watch for cycles. */
export type AvroType =
  | { readonly kind: PrimitiveKind; readonly logical?: Logical }
  | { readonly kind: 'fixed'; readonly name: string; readonly size: number; readonly logical?: Logical }
  | { readonly kind: 'enum'; readonly name: string; readonly symbols: readonly string[]; readonly default?: string }
  | { readonly kind: 'array'; readonly items: AvroType }
  | { readonly kind: 'map'; readonly values: AvroType }
  | { readonly kind: 'union'; readonly branches: readonly AvroType[] }
  | RecordType;

export interface RecordType {
  readonly kind: 'record';
  readonly name: string;
  readonly fields: readonly AvroField[];
}

/**
 * A long is a bigint; bytes and fixed are Buffers; an enum is its symbol; a record is an array in field order. Logical
 * types keep their underlying value. A union with one branch besides null is that branch's value or null; any other
 * union is null or a UnionValue.
 */
export type AvroValue =
  | null
  | boolean
  | number
  | bigint
  | string
  | Buffer
  | readonly AvroValue[]
  | ReadonlyMap<string, AvroValue>
  | UnionValue;

export interface UnionValue {
  readonly branch: number;
  readonly value: AvroValue;
}

/** `count` values in the file's own schema, decompressed. */
export interface Block {
  readonly schema: AvroType;
  readonly count: number;
  readonly data: Buffer;
}

export class AvroError extends Error {}
