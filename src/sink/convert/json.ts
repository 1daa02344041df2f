import { LRUCache } from 'lru-cache';
import type { AvroType, AvroValue } from '../../avro/contract.js';
import { compileDecode } from '../../avro/decode.js';
import { parseExactJson, stringifyExactJson } from '../../avro/exact-json.js';
import { AvroInput } from '../../avro/input.js';
import { parseSchema, withoutNull } from '../../avro/schema.js';
import { Char } from '../../rows/ascii.js';
import { BadRecord } from '../contract.js';
import { readConnectSchema, toAvroSchema, type ConnectSchema } from './connect-schema.js';
import {
  encodedIn,
  encodeSized,
  recordSchema,
  scratch,
  wrappedSchema,
  type Encoded,
  type RecordSchema,
} from './converter.js';
import { JsonPayloads, type Transcode } from './json-payload.js';

const MAX_SCHEMA_BYTES = 1 << 20;
/** Producers of several versions may take turns in one topic. */
const MAX_PREFIXES = 8;

const textSchema: RecordSchema = { ...wrappedSchema('string'), isJsonText: true };

/** Where a value starts and ends. */
type Span = readonly [start: number, end: number];

interface Compiled {
  readonly schema: RecordSchema;
  readonly transcode: Transcode;
}

/** A value in the form that a schema's defaults have. */
function avroJson(type: AvroType, value: AvroValue): unknown {
  const inner = withoutNull(type);
  if (Buffer.isBuffer(value)) return value.toString('latin1');
  if (typeof value === 'number' && !Number.isFinite(value)) return String(value);
  if (value === null) return null;
  const items = value as AvroValue[];
  if (inner.kind === 'array') return items.map((item) => avroJson(inner.items, item));
  if (inner.kind === 'record')
    return Object.fromEntries(inner.fields.map((field, i) => [field.name, avroJson(field.type, items[i]!)]));
  if (inner.kind !== 'map') return value;
  const entries = [...(value as Map<string, AvroValue>)];
  return Object.fromEntries(entries.map(([key, item]) => [key, avroJson(inner.values, item)]));
}

export class JsonConverter extends JsonPayloads {
  private readonly schemas = new LRUCache<string, Compiled>({
    max: 1000,
    maxSize: 4 * MAX_SCHEMA_BYTES,
    sizeCalculation: (_, text) => text.length,
  });
  /** Recent envelopes, up to their payloads. A value that starts like one needs no schema read. */
  private readonly prefixes: { readonly bytes: Buffer; readonly compiled: Compiled }[] = [];

  /** Keeps the document's text, which is the one form that loses nothing of any JSON. */
  withoutSchema(value: Buffer): Encoded | null {
    const start = this.open(value);
    const end = this.skipValue(start);
    this.expectEnd(end);
    return value[start] === Char.n ? null : encodeSized(textSchema, value, start, end);
  }

  withSchema(value: Buffer): Encoded | null {
    const start = this.open(value);
    for (const { bytes, compiled } of this.prefixes) {
      const at = bytes.length;
      if (value.length <= at || value.compare(bytes, 0, at, 0, at) !== 0) continue;
      const payload = this.skipSpace(at);
      if (value[payload] === Char.n) break;
      scratch.clear();
      const end = this.skipSpace(compiled.transcode(payload));
      if (value[end] !== Char.closeBrace) break;
      this.expectEnd(end + 1);
      return encodedIn(scratch, compiled.schema);
    }
    return this.readEnvelope(value, start);
  }

  private readEnvelope(value: Buffer, start: number): Encoded | null {
    const members = new Map<string, Span>();
    this.expectEnd(value[start] === Char.openBrace ? this.findMembers(start, members) : this.skipValue(start));
    if (value[start] === Char.n) return null;
    const [schema, payload] = [members.get('schema'), members.get('payload')];
    if (!schema || !payload || members.size > 2)
      throw new BadRecord(
        'The value must have "schema" and "payload" and nothing else. ' +
          'For plain JSON, set value.converter.schemas.enable=false.',
      );
    if (value[payload[0]] === Char.n) return null;
    if (value[schema[0]] === Char.n) return encodeSized(textSchema, value, ...payload);
    if (schema[1] - schema[0] > MAX_SCHEMA_BYTES) throw new BadRecord(`The schema is over ${MAX_SCHEMA_BYTES} bytes.`);

    const text = value.toString('utf8', ...schema);
    const compiled = this.schemas.get(text) ?? this.compileText(text);
    this.schemas.set(text, compiled);
    if (schema[0] < payload[0] && payload[0] <= MAX_SCHEMA_BYTES) {
      this.prefixes.unshift({ bytes: Buffer.from(value.subarray(0, payload[0])), compiled });
      this.prefixes.splice(MAX_PREFIXES);
    }
    this.open(value);
    scratch.clear();
    compiled.transcode(payload[0]);
    return encodedIn(scratch, compiled.schema);
  }

  /** Notes where each member of the object at `at` is. Of two with one name, the last counts. */
  private findMembers(at: number, members: Map<string, Span>): number {
    return this.eachItem(at, (key) => {
      const start = this.skipSpace(this.skipKey(key));
      const end = this.skipValue(start);
      members.set(this.stringAt(key), [start, end]);
      return end;
    });
  }

  private compileText(text: string): Compiled {
    try {
      return this.compileEnvelope(parseExactJson(text));
    } catch (error) {
      // A default that nests very deep overflows the stack.
      if (!(error instanceof RangeError || error instanceof SyntaxError)) throw error;
      throw new BadRecord(`The schema cannot be read: ${error.message}.`);
    }
  }

  private compileEnvelope(json: unknown): Compiled {
    const root = readConnectSchema(json);
    const { version: given } = json as { version?: unknown };
    const version = typeof given === 'number' ? given : undefined;
    const avro = toAvroSchema(root, (schema) => this.defaultOf(schema));
    return {
      schema: root.type === 'struct' ? recordSchema(stringifyExactJson(avro), version) : wrappedSchema(avro, version),
      transcode: this.compile(root),
    };
  }

  private defaultOf(schema: ConnectSchema): unknown {
    const type = parseSchema({ type: toAvroSchema(schema, () => undefined) });
    return avroJson(type, compileDecode(type)(new AvroInput().load(this.encodeDefault(schema))));
  }
}
