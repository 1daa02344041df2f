// Compiles a Connect schema into functions that turn a payload's text into Avro's bytes, building no objects.
import { stringifyExactJson } from '../../avro/exact-json.js';
import { Char } from '../../rows/ascii.js';
import { BadRecord } from '../contract.js';
import { hasStringKeys, nullBranchOf, type ConnectField, type ConnectSchema } from './connect-schema.js';
import { scratch as out } from './converter.js';
import { JsonScalars } from './json-scalars.js';

const { comma, openBrace, closeBrace, openBracket, n } = Char;
/** The most items whose count takes one byte, so that it can be filled in afterwards. */
const MAX_RUN = 63;
/** So many fields in a row may be left out before a name is looked up rather than compared. */
const MAX_GAP = 8;
const MAX_RECORD_BYTES = 32 << 20;
const INTEGER_BITS = { int8: 8, int16: 16, int32: 32, int64: 64 };

/** Takes the offset of a value, and returns the offset after it. */
export type Transcode = (at: number) => number;

interface Member {
  readonly name: string;
  /** With its quotes and colon. */
  readonly key: Buffer;
  readonly transcode: Transcode;
  readonly writeAbsent: () => void;
}

export class JsonPayloads extends JsonScalars {
  private readonly compiled = new WeakMap<ConnectSchema, Transcode>();

  constructor(private readonly replacesNull: boolean) {
    super();
  }

  /** The Avro bytes of a schema's default, not counting a union's branch. It replaces the text being read. */
  protected encodeDefault(schema: ConnectSchema): Buffer {
    const transcode = this.compile(schema);
    out.clear();
    return out.collect(() => transcode(this.open(Buffer.from(stringifyExactJson(schema.default)))));
  }

  /** For a value that is not null. */
  protected compile(schema: ConnectSchema): Transcode {
    if (!this.compiled.has(schema)) this.compiled.set(schema, this.compileAnew(schema));
    return this.compiled.get(schema)!;
  }

  private compileAnew(schema: ConnectSchema): Transcode {
    switch (schema.type) {
      case 'boolean':
        return (at) => this.boolean(schema, at);
      case 'int8':
      case 'int16':
      case 'int32':
      case 'int64': {
        const bits = INTEGER_BITS[schema.type];
        const limit = 2 ** (bits - 1);
        return (at) => this.integer(schema, at, bits, limit);
      }
      case 'float':
      case 'double':
        return (at) => this.real(schema, at);
      case 'string':
        return (at) => this.string(schema, at);
      case 'bytes':
        return (at) => this.binary(schema, at);
      case 'decimal': {
        const limit = 10n ** BigInt(schema.precision);
        return (at) => this.decimal(schema, at, limit);
      }
      case 'array':
        return this.repeated(schema, openBracket, this.nullable(schema.items).transcode);
      case 'map':
        return this.map(schema);
      case 'struct':
        return this.struct(schema, schema.fields);
    }
  }

  private nullable(schema: ConnectSchema): Pick<Member, 'transcode' | 'writeAbsent'> {
    const present = this.compile(schema);
    const { optional } = schema;
    const nullBranch = nullBranchOf(schema);
    const fallback = schema.default === undefined ? undefined : this.encodeDefault(schema);
    const writeAbsent = (): void => {
      if (!fallback && !optional) throw new BadRecord(`${schema.place} is required, but is null or missing.`);
      if (optional) out.integer(fallback ? 1 - nullBranch : nullBranch);
      if (fallback) out.append(fallback);
      if (out.length > MAX_RECORD_BYTES)
        throw new BadRecord(`With its defaults, the value is over ${MAX_RECORD_BYTES} bytes.`);
    };
    const writeNull = optional && !this.replacesNull ? () => out.integer(nullBranch) : writeAbsent;
    const transcode: Transcode = (at) => {
      if (this.bytes[at] !== n) {
        if (optional) out.byte(nullBranch === 0 ? 2 : 0);
        return present(at);
      }
      const end = this.skipLiteral(at);
      writeNull();
      return end;
    };
    return { transcode, writeAbsent };
  }

  private repeated(schema: ConnectSchema, opener: number, item: Transcode): Transcode {
    return (start) => {
      if (this.bytes[start] !== opener) this.mismatch(schema, start);
      let count = 0;
      let countAt = 0;
      const end = this.eachItem(start, (at) => {
        if (count % MAX_RUN === 0) countAt = out.advance(1);
        out.bytes[countAt] = 2 * ((count++ % MAX_RUN) + 1);
        return item(at);
      });
      out.byte(0);
      return end;
    };
  }

  private map(schema: ConnectSchema & { type: 'map' }): Transcode {
    const value = this.nullable(schema.values).transcode;
    const key = hasStringKeys(schema) ? this.compile(schema.keys) : this.nullable(schema.keys).transcode;
    if (schema.keys.type === 'string')
      return this.repeated(schema, openBrace, (at) => {
        const start = this.skipSpace(this.skipKey(at));
        key(at);
        return value(start);
      });
    return this.repeated(schema, openBracket, (start) => {
      if (this.bytes[start] !== openBracket) this.mismatch(schema, start);
      const parts = [key, value];
      const end = this.eachItem(start, (at) => (parts.shift() ?? this.mismatch(schema, start))(at));
      return parts.length === 0 ? end : this.mismatch(schema, start);
    });
  }

  private struct(schema: ConnectSchema, fields: readonly ConnectField[]): Transcode {
    const members = fields.map(({ name, schema }): Member => ({
      name,
      key: Buffer.from(`${JSON.stringify(name)}:`),
      ...this.nullable(schema),
    }));
    const finish = this.unordered(schema, members);
    return (start) => {
      const { bytes } = this;
      if (bytes[start] !== openBrace) this.mismatch(schema, start);
      // Writers list every field in the schema's order, as a rule.
      let at = start;
      let done = 0;
      for (; done < members.length && (done === 0 || bytes[at] === comma); done++) {
        const { key, transcode } = members[done]!;
        const keyAt = this.skipSpace(at + 1);
        if (!this.hasAt(keyAt, key)) break;
        at = this.skipSpace(transcode(this.skipSpace(keyAt + key.length)));
      }
      if (done === members.length && bytes[at] === closeBrace) return at + 1;
      return finish(start, done, at);
    };
  }

  /** Gives what finishes an object whose first `done` members, which end at `doneAt`, have been written. */
  private unordered(
    { place }: ConnectSchema,
    members: readonly Member[],
  ): (start: number, done: number, doneAt: number) => number {
    const positions = new Map(members.map(({ name }, position) => [name, position]));
    const positionOf = (key: number, expected: number): number => {
      const last = Math.min(expected + MAX_GAP, members.length - 1);
      for (let position = expected; position <= last; position++)
        if (this.hasAt(key, members[position]!.key)) return position;
      return -1;
    };
    // Where each member's value is, or 0. A schema cannot contain itself, so one array serves every object.
    const values = new Int32Array(members.length);
    return (start, done, doneAt) => {
      values.fill(0);
      let expected = 0;
      let unknown: string | undefined;
      const end = this.eachItem(start, (key) => {
        let position = positionOf(key, expected);
        const at = this.skipSpace(position < 0 ? this.skipKey(key) : key + members[position]!.key.length);
        if (position < 0) position = positions.get(this.stringAt(key)) ?? -1;
        if (position < 0) unknown ??= this.stringAt(key);
        else values[position] = at;
        expected = position + 1;
        return this.skipValue(at);
      });
      for (let i = 0; i < members.length; i++) {
        const { name, transcode, writeAbsent } = members[i]!;
        const at = values[i]!;
        if (i < done) {
          if (at > doneAt) throw new BadRecord(`${place} has the field ${JSON.stringify(name)} twice.`);
        } else if (at === 0) writeAbsent();
        else transcode(at);
      }
      if (unknown === undefined) return end;
      throw new BadRecord(`${place} has a field ${JSON.stringify(unknown.slice(0, 100))} that its schema lacks.`);
    };
  }
}
