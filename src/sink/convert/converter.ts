// What the converters have in common. Each turns a Kafka value into the bytes of an Avro record.
import type { RecordType } from '../../avro/contract.js';
import { stringifyExactJson } from '../../avro/exact-json.js';
import { AvroOutput } from '../../avro/output.js';
import { parseSchema } from '../../avro/schema.js';
import type { SinkRecord } from '../contract.js';

export interface RecordSchema {
  /** As files carry it. */
  readonly text: string;
  readonly type: RecordType;
  readonly version?: number;
  /** The only field holds a JSON document, in which partitioners look for fields. */
  readonly isJsonText?: boolean;
}

/** One record's bytes, which the next conversion may overwrite. */
export interface Encoded {
  readonly schema: RecordSchema;
  readonly bytes: Buffer;
  /** Of `bytes`, where one is at hand. */
  readonly view?: DataView;
  readonly start: number;
  readonly end: number;
}

/**
 * Gives null for a tombstone, and a promise if something must be fetched first, after which the record is to be
 * given again. Throws BadRecord or AvroError for a value that can never be read.
 */
export type Converter = (value: Buffer, record: SinkRecord) => Encoded | null | Promise<void>;

/** Converters run one at a time and to the end, so they can all share one. */
export const scratch = new AvroOutput();

export function encodedIn(out: AvroOutput, schema: RecordSchema): Encoded {
  return { schema, bytes: out.bytes, view: out.view, start: 0, end: out.length };
}

/** A record whose only field is these bytes or this text. */
export function encodeSized(schema: RecordSchema, bytes: Buffer, start: number, end: number): Encoded {
  scratch.clear();
  scratch.sized(bytes, start, end);
  return encodedIn(scratch, schema);
}

export function recordSchema(text: string, version?: number): RecordSchema {
  return { text, type: parseSchema(text) as RecordType, version };
}

/** A table needs columns, so any other value becomes the one field of a record, which has the same bytes. */
export function wrappedSchema(json: unknown, version?: number): RecordSchema {
  const fields = [{ name: 'value', type: json }];
  return recordSchema(stringifyExactJson({ type: 'record', name: 'Value', namespace: 'elastigres', fields }), version);
}
