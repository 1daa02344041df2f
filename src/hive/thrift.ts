// Thrift's binary protocol. Values describe themselves, so a struct can be sent back with fields we know nothing of.

const Type = { stop: 0, bool: 2, i16: 6, i32: 8, string: 11, struct: 12, map: 13, set: 14, list: 15 } as const;
const NUMBER_SIZES: Readonly<Record<number, number>> = { 3: 1, 4: 8, 6: 2, 8: 4, 10: 8, 16: 16 };
const VERSION = 0x8001;
const CALL = 1;
const EXCEPTION = 3;
const MAX_DEPTH = 32;
/** Thrift's own default. */
const MAX_MESSAGE_BYTES = 100 * 2 ** 20;

interface Numeric {
  readonly type: number;
  readonly bytes: Buffer;
}

/** A list or a set, or a map with its keys and values in turn. */
interface Collection {
  readonly type: number;
  readonly itemTypes: readonly number[];
  readonly items: readonly Value[];
}

export type Value = boolean | string | Struct | Numeric | Collection;
export type Fields = Readonly<Record<number, Value | undefined>>;
export type Dictionary = Readonly<Record<string, string>>;

export class ThriftError extends Error {}

export class Struct {
  constructor(readonly fields: Fields = {}) {}

  with(changes: Fields): Struct {
    return new Struct({ ...this.fields, ...changes });
  }

  string(id: number): string {
    const value = this.fields[id];
    return typeof value === 'string' ? value : '';
  }

  int32(id: number): number | undefined {
    const value = this.fields[id] as Numeric | undefined;
    return value?.type === Type.i32 ? value.bytes.readInt32BE() : undefined;
  }

  struct(id: number): Struct {
    const value = this.fields[id];
    return value instanceof Struct ? value : new Struct();
  }

  strings(id: number): string[] {
    return this.items(id).filter((item) => typeof item === 'string');
  }

  structs(id: number): Struct[] {
    return this.items(id).filter((item) => item instanceof Struct);
  }

  dictionary(id: number): Dictionary {
    const items = this.strings(id);
    return Object.fromEntries(items.flatMap((key, i) => (i % 2 ? [] : [[key, items[i + 1] ?? '']])));
  }

  private items(id: number): readonly Value[] {
    return (this.fields[id] as Collection | undefined)?.items ?? [];
  }
}

function bigEndian(value: number, size: number): Buffer {
  const bytes = Buffer.allocUnsafe(size);
  bytes.writeIntBE(value, 0, size);
  return bytes;
}

export function int16(value: number): Value {
  return { type: Type.i16, bytes: bigEndian(value, 2) };
}

export function int32(value: number): Value {
  return { type: Type.i32, bytes: bigEndian(value, 4) };
}

export function int32s(items: readonly number[]): Value {
  return { type: Type.list, itemTypes: [Type.i32], items: items.map(int32) };
}

export function strings(items: readonly string[]): Value {
  return { type: Type.list, itemTypes: [Type.string], items };
}

export function structs(items: readonly Struct[]): Value {
  return { type: Type.list, itemTypes: [Type.struct], items };
}

export function dictionary(entries: Dictionary): Value {
  return { type: Type.map, itemTypes: [Type.string, Type.string], items: Object.entries(entries).flat() };
}

function typeOf(value: Value): number {
  if (typeof value === 'boolean') return Type.bool;
  if (typeof value === 'string') return Type.string;
  return value instanceof Struct ? Type.struct : value.type;
}

function write(value: Value, out: Buffer[]): void {
  if (typeof value === 'boolean') out.push(Buffer.of(Number(value)));
  else if (typeof value === 'string') out.push(bigEndian(Buffer.byteLength(value), 4), Buffer.from(value));
  else if (value instanceof Struct) {
    for (const [id, field] of Object.entries(value.fields)) {
      if (field === undefined) continue;
      out.push(Buffer.of(typeOf(field)), bigEndian(Number(id), 2));
      write(field, out);
    }
    out.push(Buffer.of(Type.stop));
  } else if ('bytes' in value) out.push(value.bytes);
  else {
    out.push(Buffer.from(value.itemTypes), bigEndian(value.items.length / value.itemTypes.length, 4));
    for (const item of value.items) write(item, out);
  }
}

export function encodeCall(method: string, parameters: Fields, framed: boolean): Buffer {
  const out = [Buffer.of(VERSION >> 8, VERSION & 0xff, 0, CALL)];
  for (const part of [method, int32(0), new Struct(parameters)]) write(part, out);
  const message = Buffer.concat(out);
  return framed ? Buffer.concat([bigEndian(message.length, 4), message]) : message;
}

export interface Reply {
  readonly method: string;
  /** Then `body` is a TApplicationException: the call never reached its method, or broke in it. */
  readonly failed: boolean;
  readonly body: Struct;
}

/** Yields how many bytes it needs next, and is resumed with them. */
type Parser<Result> = Generator<number, Result, Buffer>;

function* parseSize(): Parser<number> {
  const size = (yield 4).readInt32BE();
  if (size < 0 || size > MAX_MESSAGE_BYTES) throw new ThriftError(`its reply has an impossible size of ${size}`);
  return size;
}

function* parseValue(type: number, depth: number): Parser<Value> {
  if (depth > MAX_DEPTH) throw new ThriftError('its reply is nested too deeply');
  if (type === Type.string) return (yield yield* parseSize()).toString();
  if (type === Type.bool) return (yield 1)[0] !== 0;
  if (type === Type.struct) {
    const fields: Record<number, Value> = {};
    for (let field = (yield 1)[0]!; field !== Type.stop; field = (yield 1)[0]!) {
      fields[(yield 2).readInt16BE()] = yield* parseValue(field, depth + 1);
    }
    return new Struct(fields);
  }
  if (type === Type.map || type === Type.set || type === Type.list) {
    const itemTypes = [...(yield type === Type.map ? 2 : 1)];
    const items: Value[] = [];
    for (let left = yield* parseSize(); left > 0; left--) {
      for (const itemType of itemTypes) items.push(yield* parseValue(itemType, depth + 1));
    }
    return { type, itemTypes, items };
  }
  const size = NUMBER_SIZES[type];
  if (!size) throw new ThriftError(`its reply has a value of the unknown type ${type}`);
  return { type, bytes: yield size };
}

function* parseReply(framed: boolean): Parser<Reply> {
  if (framed) yield 4;
  const header = yield 4;
  if (header.readUInt16BE() !== VERSION) throw new ThriftError("it does not answer in Thrift's binary protocol");
  const method = (yield* parseValue(Type.string, 0)) as string;
  yield 4;
  return { method, failed: header[3] === EXCEPTION, body: (yield* parseValue(Type.struct, 0)) as Struct };
}

/** Takes a reply's bytes as they come, and returns it with the last. Without frames only parsing finds its end. */
export function replyReader(framed: boolean): (chunk: Buffer) => Reply | undefined {
  const parser = parseReply(framed);
  let step = parser.next();
  let pending: Buffer[] = [];
  let available = 0;
  let total = 0;
  return (chunk) => {
    if ((total += chunk.length) > MAX_MESSAGE_BYTES) throw new ThriftError('its reply is longer than 100 MiB');
    pending.push(chunk);
    available += chunk.length;
    if (!step.done && step.value > available) return undefined;
    const bytes = Buffer.concat(pending);
    let at = 0;
    while (!step.done && at + step.value <= bytes.length) step = parser.next(bytes.subarray(at, (at += step.value)));
    pending = [bytes.subarray(at)];
    available = bytes.length - at;
    return step.done ? step.value : undefined;
  };
}
