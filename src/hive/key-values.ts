// The values of partition keys, which the metastore keeps as text. What does not fit the key's type is NULL, as in Hive.
import { BinarySink } from '../rows/binary-output.js';
import { SECONDS_PER_DAY, secondsAt } from '../rows/dates/calendar.js';
import { output, type Output } from '../rows/output.js';
import type { SqlType } from '../sql/types.js';
import { decimalText } from './decimals.js';
import { NULL_LENGTH } from './fields.js';
import { writeDate, writeFloat } from './scalars.js';

export interface KeyType {
  readonly type: SqlType;
  /** The value in a form that PostgreSQL reads as Hive does. */
  normalize(text: string): string | null;
  write(normal: string, sink: BinarySink, out: Output): void;
}

const MOMENT = /^(\d{4})-(\d\d?)-(\d\d?)(?:[ T](\d\d):(\d\d):(\d\d)(?:\.(\d{1,6})\d{0,3})?)?$/;

function integer(type: SqlType, bits: number): KeyType {
  return {
    type,
    normalize(text) {
      const value = /^[+-]?\d+$/.test(text) ? BigInt(text) : undefined;
      return value !== undefined && BigInt.asIntN(bits, value) === value ? String(value) : null;
    },
    write: (normal, sink) => sink.bigint(BigInt(normal)),
  };
}

function floating(type: SqlType, round: (value: number) => number): KeyType {
  return {
    type,
    normalize(text) {
      if (!/^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|Infinity)$|^NaN$/.test(text)) return null;
      const value = round(Number(text));
      return Object.is(value, -0) ? '-0' : String(value);
    },
    write: (normal, sink, out) => (type === 'float4' ? writeFloat(Number(normal), out) : sink.float(Number(normal))),
  };
}

function decimal(precision: number, scale: number): KeyType {
  return {
    type: 'numeric',
    normalize(text) {
      const [, sign, whole = '', fraction = ''] = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?$/.exec(text) ?? [];
      if (sign === undefined) return null;
      const rounded = (BigInt(whole + fraction.padEnd(scale + 1, '0').slice(0, scale + 1)) + 5n) / 10n;
      return String(rounded).length > precision ? null : decimalText(sign === '-' ? -rounded : rounded, scale);
    },
    write: (normal, sink) => sink.string(normal),
  };
}

/** NaN if there is no such moment. */
function secondsOf(text: string): number {
  const [year, ...rest] =
    MOMENT.exec(text)
      ?.slice(1, 7)
      .map((part) => Number(part ?? 0)) ?? [];
  return year ? secondsAt(year, rest[0]!, rest[1]!, rest[2]!, rest[3]!, rest[4]!) : NaN;
}

function fractionOf(text: string): string {
  return (MOMENT.exec(text)?.[7] ?? '').padEnd(6, '0');
}

function isoOf(text: string, length: number, suffix = ''): string | null {
  const seconds = secondsOf(text);
  return Number.isNaN(seconds) ? null : new Date(seconds * 1000).toISOString().slice(0, length) + suffix;
}

const text: KeyType = { type: 'varchar', normalize: (value) => value, write: (normal, _, out) => out.string(normal) };

const keyTypes = new Map<string, KeyType>(
  Object.entries({
    tinyint: integer('int2', 8),
    smallint: integer('int2', 16),
    int: integer('int4', 32),
    bigint: integer('int8', 64),
    float: floating('float4', Math.fround),
    double: floating('float8', Number),
    boolean: {
      type: 'bool',
      normalize: (value) => (/^(true|false)$/i.test(value) ? value.toLowerCase() : null),
      write: (normal, sink) => sink.boolean(normal === 'true'),
    },
    date: {
      type: 'date',
      normalize: (value) => isoOf(value, 10),
      write: (normal, _, out) => writeDate(secondsOf(normal) / SECONDS_PER_DAY, out),
    },
    timestamp: {
      type: 'timestamp',
      normalize: (value) => isoOf(value, 19, `.${fractionOf(value)}`),
      write: (normal, sink) => sink.timestamp(secondsOf(normal), Number(fractionOf(normal))),
    },
  } satisfies Record<string, KeyType>),
);

export function keyTypeOf(hiveType: string): KeyType {
  const [isDecimal, precision = 10, scale = 0] = /^decimal(?:\((\d\d?)(?:, *(\d\d?))?\))?$/.exec(hiveType) ?? [];
  return isDecimal ? decimal(Number(precision), Number(scale)) : (keyTypes.get(hiveType) ?? text);
}

/** A field of binary COPY, with its length. */
export function keyField(key: KeyType, normal: string | null): Buffer {
  return output.collect(() => {
    output.int32(NULL_LENGTH);
    if (normal === null) return;
    key.write(normal, new BinarySink(output, key.type), output);
    output.view.setInt32(0, output.length - 4);
  });
}
