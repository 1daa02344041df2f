// Each of Avro's scalar types once: its SQL type, its binary value, and its form inside JSON.
import { isUtf8 } from 'node:buffer';
import type { AvroType } from '../avro/contract.js';
import type { AvroInput } from '../avro/input.js';
import type { BinarySink } from '../rows/binary-output.js';
import { civilDate, epochDay, isTimestampInRange, SECONDS_PER_DAY } from '../rows/dates/calendar.js';
import type { Output } from '../rows/output.js';
import { SqlError, SqlState } from '../sql/error.js';
import type { SqlType } from '../sql/types.js';
import { decimalText, readUnscaled, writeSmallDecimal } from './decimals.js';

export interface Scalar {
  readonly type: SqlType;
  /** Makes a function that moves one value to `out`, as the send function of `type` writes it. */
  binary(out: Output, sink: BinarySink): (input: AvroInput) => void;
  /** What to_jsonb would give in UTC. */
  json(this: void, input: AvroInput): string;
}

const POSTGRES_EPOCH_DAY = epochDay(2000, 1, 1);
const FIRST_DAY = epochDay(-4713, 11, 24);
const END_DAY = epochDay(5_874_898, 1, 1);
const MAX_LOOP_COPY = 64;

/** For the rarer types. The others have functions of their own, into which V8 can inline the reading and writing. */
function scalar<Value>(
  type: SqlType,
  read: (input: AvroInput) => Value,
  write: (value: Value, sink: BinarySink, out: Output) => void,
  json: (value: Value) => string,
): Scalar {
  return {
    type,
    binary: (out, sink) => (input) => write(read(input), sink, out),
    json: (input) => json(read(input)),
  };
}

/** NUL and invalid UTF-8 become U+FFFD, as in an index. */
function copyString(input: AvroInput, out: Output): void {
  const size = input.size();
  const start = input.take(size);
  const { bytes, at: end } = input;
  if (size <= MAX_LOOP_COPY) {
    let to = out.advance(size);
    const target = out.bytes;
    let bits = 0;
    for (let at = start; at < end; at++) {
      const byte = (target[to++] = bytes[at]!);
      bits |= byte | (byte - 1);
    }
    if ((bits & 0x80) === 0) return;
    out.length -= size;
  }
  const text = bytes.subarray(start, end);
  if (isUtf8(text) && !text.includes(0)) out.append(text);
  else out.string(text.toString());
}

export function stringJson(text: string): string {
  return JSON.stringify(text.replaceAll('\0', '\ufffd'));
}

function floatJson(value: number): string {
  return Number.isFinite(value) ? String(value) : `"${value}"`;
}

/** The shortest decimal that reads back as the same single-precision number. */
function shortestFloat(value: number): number {
  for (let digits = 1; digits < 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return Number(value.toPrecision(9));
}

export function writeFloat(value: number, out: Output): void {
  const at = out.advance(4);
  out.view.setFloat32(at, value);
}

export function writeDate(day: number, out: Output): void {
  out.int32(day - POSTGRES_EPOCH_DAY);
}

function momentJson(day: number, time = ''): string {
  const { year, month, dayOfMonth } = civilDate(day);
  const parts = [year > 0 ? year : 1 - year, month, dayOfMonth].map((part, i) => String(part).padStart(i ? 2 : 4, '0'));
  return `"${parts.join('-')}${time}${year > 0 ? '' : ' BC'}"`;
}

function outOfRange(what: string): never {
  throw new SqlError(SqlState.datetimeFieldOverflow, `${what} out of range`);
}

function timestamp(unitsPerSecond: number): Scalar {
  const units = BigInt(unitsPerSecond);
  // One object serves every value, which is used before the next is read.
  const moment = { seconds: 0, micros: 0 };
  const read = (input: AvroInput): typeof moment => {
    const value = input.integer();
    const whole = typeof value === 'number' ? Math.trunc(value / unitsPerSecond) : Number(value / units);
    const rest = typeof value === 'number' ? value - whole * unitsPerSecond : Number(value % units);
    moment.seconds = rest < 0 ? whole - 1 : whole;
    moment.micros = (rest < 0 ? rest + unitsPerSecond : rest) * (1e6 / unitsPerSecond);
    return isTimestampInRange(moment.seconds) ? moment : outOfRange('timestamp');
  };
  const json = ({ seconds, micros }: typeof moment): string => {
    const day = Math.floor(seconds / SECONDS_PER_DAY);
    const time = new Date((seconds - day * SECONDS_PER_DAY) * 1000).toISOString().slice(10, 19);
    return momentJson(day, `${time}${`.${String(micros).padStart(6, '0')}`.replace(/\.?0*$/, '')}+00:00`);
  };
  return {
    type: 'timestamptz',
    binary: (_, sink) => (input) => {
      const { seconds, micros } = read(input);
      sink.timestamp(seconds, micros);
    },
    json: (input) => json(read(input)),
  };
}

function binary(size?: number): Scalar {
  return scalar(
    'bytea',
    (input) => input.buffer(size),
    (bytes, sink) => sink.bytea(bytes),
    (bytes) => `"\\\\x${bytes.toString('hex')}"`,
  );
}

function decimal(scale: number): Scalar {
  return scalar(
    'numeric',
    readUnscaled,
    (value, sink, out) =>
      typeof value === 'number' ? writeSmallDecimal(value, scale, out) : sink.string(decimalText(value, scale)),
    (value) => decimalText(value, scale),
  );
}

const timestamps = new Map([
  ['timestamp-millis', timestamp(1e3)],
  ['timestamp-micros', timestamp(1e6)],
]);

const plain = {
  boolean: {
    type: 'bool',
    binary: (_, sink) => (input) => sink.boolean(input.boolean()),
    json: (input) => String(input.boolean()),
  },
  int: { type: 'int4', binary: (out) => (input) => out.int32(input.int()), json: (input) => String(input.int()) },
  long: {
    type: 'int8',
    binary: (_, sink) => (input) => {
      const value = input.integer();
      if (typeof value === 'number') sink.integer(value);
      else sink.bigint(value);
    },
    json: (input) => String(input.integer()),
  },
  float: scalar(
    'float4',
    (input) => input.float(),
    (value, _, out) => writeFloat(value, out),
    (value) => floatJson(shortestFloat(value)),
  ),
  double: {
    type: 'float8',
    binary: (_, sink) => (input) => sink.float(input.double()),
    json: (input) => floatJson(input.double()),
  },
  string: {
    type: 'varchar',
    binary: (out) => (input) => copyString(input, out),
    json: (input) => stringJson(input.string()),
  },
  bytes: binary(),
} satisfies Record<string, Scalar>;

const date = scalar(
  'date',
  (input) => {
    const day = input.int();
    return day >= FIRST_DAY && day < END_DAY ? day : outOfRange('date');
  },
  (day, _, out) => writeDate(day, out),
  momentJson,
);

/** As in Hive, any other logical type reads as the type beneath it, and so does a decimal on a fixed. */
export function scalarOf(type: AvroType): Scalar | undefined {
  switch (type.kind) {
    case 'int':
      return type.logical?.name === 'date' ? date : plain.int;
    case 'long':
      return timestamps.get(type.logical?.name ?? '') ?? plain.long;
    case 'bytes':
      return type.logical?.name === 'decimal' ? decimal(type.logical.scale ?? 0) : plain.bytes;
    case 'fixed':
      return binary(type.size);
    case 'enum':
      return scalar(
        'varchar',
        (input) => type.symbols[input.choice(type.symbols.length)]!,
        (symbol, _, out) => out.string(symbol),
        stringJson,
      );
    case 'boolean':
    case 'float':
    case 'double':
    case 'string':
      return plain[type.kind];
    default:
      return undefined;
  }
}
