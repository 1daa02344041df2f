// Values in the schema registry's wire format. They are checked and passed on as they are.
import { LRUCache } from 'lru-cache';
import { compileCheck, type Check } from '../../avro/check.js';
import { AvroError, type AvroType } from '../../avro/contract.js';
import { stringifyExactJson } from '../../avro/exact-json.js';
import { AvroInput } from '../../avro/input.js';
import { fullNameOf, namespaceOf, parseSchema, parseSchemaJson, qualify, withoutNull } from '../../avro/schema.js';
import { isObject } from '../../bytes/json.js';
import { BadRecord, type SinkRecord } from '../contract.js';
import {
  encodeSized,
  recordSchema,
  wrappedSchema,
  type Converter,
  type Encoded,
  type RecordSchema,
} from './converter.js';
import type { RegisteredSchema, Registry } from './registry.js';

const ID_SIZE = 5;
const GUID_SIZE = 17;
const ID_HEADER = '__value_schema_id';
/** A registry's replica may not have heard of a schema yet, so a refusal is not kept for long. */
const REFUSAL_MS = 10_000;

interface Writer {
  readonly schema: RecordSchema;
  readonly check: Check;
  /** Set if the value is a union of one type with null, which makes that branch a tombstone. */
  readonly branches?: readonly AvroType[];
  /** The wire format leaves the length out of a value whose whole schema is `bytes`. */
  readonly isBytes: boolean;
}

const input = new AvroInput();

/** A file must define every type that it uses, so each referenced one goes where it is first named. */
function inline(json: unknown, namespace: string, waiting: Map<string, Record<string, unknown>>): unknown {
  if (Array.isArray(json)) return json.map((item) => inline(item, namespace, waiting));
  if (typeof json === 'string') {
    const name = waiting.has(qualify(json, namespace)) ? qualify(json, namespace) : json;
    const definition = waiting.get(name);
    return definition ? inline({ ...definition, namespace: namespaceOf(name) }, '', waiting) : json;
  }
  if (!isObject(json)) return json;
  if (['record', 'enum', 'fixed'].includes(json.type as string)) {
    const name = fullNameOf(json, namespace);
    waiting.delete(name);
    return { ...json, fields: inline(json.fields, namespaceOf(name), waiting) };
  }
  const parts = ['type', 'items', 'values'].map((key) => [key, inline(json[key], namespace, waiting)]);
  return { ...json, ...Object.fromEntries(parts) };
}

async function wholeSchema(registry: Registry, root: RegisteredSchema): Promise<unknown> {
  const definitions = new Map<string, Record<string, unknown>>();
  const paths = new Set<string>();
  const follow = ({ references = [] }: RegisteredSchema): void => {
    for (const { subject, version } of references)
      paths.add(`/subjects/${encodeURIComponent(subject)}/versions/${Number(version)}?deleted=true`);
  };
  follow(root);
  for (const path of paths) {
    const referenced = await registry.schema(path);
    const json = parseSchemaJson(referenced.schema);
    if (isObject(json)) definitions.set(fullNameOf(json, ''), json);
    follow(referenced);
  }
  const json = parseSchemaJson(root.schema);
  return paths.size > 0 ? inline(json, '', definitions) : json;
}

async function fetchWriter(registry: Registry, id: number | string, subject: string): Promise<Writer> {
  const registered = await registry.schema(typeof id === 'number' ? `/schemas/ids/${id}` : `/schemas/guids/${id}`);
  if ((registered.schemaType ?? 'AVRO') !== 'AVRO')
    throw new BadRecord(`Schema ${id} is ${registered.schemaType}, not Avro.`);
  const number = typeof id === 'number' ? id : registered.id;
  const version = number === undefined ? undefined : await registry.version(number, subject);
  const json = await wholeSchema(registry, registered);
  const whole = parseSchema(stringifyExactJson(json));
  const type = withoutNull(whole);
  const branches = whole.kind === 'union' && type !== whole ? whole.branches : undefined;
  const inner = branches ? (json as unknown[])[branches.indexOf(type)] : json;
  const schema =
    type.kind === 'record' ? recordSchema(stringifyExactJson(inner), version) : wrappedSchema(inner, version);
  return { schema, check: compileCheck(schema.type), branches, isBytes: whole.kind === 'bytes' };
}

function idInHeader({ headers = [] }: SinkRecord): number | string | undefined {
  let found: Buffer | null = null;
  for (const [key, value] of headers) if (key.length === ID_HEADER.length && String(key) === ID_HEADER) found = value;
  if (!found) return undefined;
  if (found[0] === 0 && found.length === ID_SIZE) return found.readInt32BE(1);
  if (found[0] !== 1 || found.length !== GUID_SIZE) throw new BadRecord(`The header ${ID_HEADER} names no schema.`);
  return found.toString('hex', 1).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function convert({ schema, check, branches, isBytes }: Writer, value: Buffer, start: number): Encoded | null {
  if (isBytes) return encodeSized(schema, value, start, value.length);
  input.load(value, start);
  const isNull = branches !== undefined && branches[input.choice(branches.length)]!.kind === 'null';
  start = input.at;
  if (!isNull) check(input);
  if (input.at < value.length) throw new BadRecord('The value is longer than its Avro schema explains.');
  return isNull ? null : { schema, bytes: value, start, end: value.length };
}

export function avroConverter(registry: Registry, topic: string): Converter {
  const writers = new LRUCache<number | string, Writer | BadRecord>({ max: 1000 });
  const fetching = new Map<number | string, Promise<void>>();
  const fetch = async (id: number | string): Promise<void> => {
    try {
      writers.set(id, await fetchWriter(registry, id, `${topic}-value`));
    } catch (error) {
      if (!(error instanceof BadRecord || error instanceof AvroError)) throw error;
      writers.set(id, new BadRecord(error.message), { ttl: REFUSAL_MS });
    } finally {
      fetching.delete(id);
    }
  };
  return (value, record) => {
    // The header comes first: a bare Avro value may well start with a zero.
    const headerId = idInHeader(record);
    if (headerId === undefined && (value[0] !== 0 || value.length < ID_SIZE))
      throw new BadRecord('The value is not Avro for a schema registry: it lacks the magic byte and schema id.');
    const id = headerId ?? value.readInt32BE(1);
    const writer = writers.get(id);
    if (writer instanceof BadRecord) throw writer;
    if (writer) return convert(writer, value, headerId === undefined ? ID_SIZE : 0);
    if (!fetching.has(id)) fetching.set(id, fetch(id));
    return fetching.get(id)!;
  };
}
