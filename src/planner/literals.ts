import type { Node } from 'libpg-query';
import { asCast } from '../sql/nodes.js';
import type { Parameter } from '../sql/result.js';
import { INTEGER_TYPES, isLossless } from './types.js';

/** The commonest constants are read here, which spares a lookup the trip to an engine. */

/** `text` is null for NULL, and otherwise in the form that `Constants` documents for the type's kind. */
export interface Literal {
  readonly type: string;
  readonly text: string | null;
}

const POSTGRES_EPOCH_MICROSECONDS = 946_684_800_000_000n;
const TIMESTAMP = /^(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.(\d{1,6}))?(?:Z|([+-](?:0\d|1[0-5]))(?::([0-5]\d))?)$/;
const INTERVAL = /^(?:(-?\d+) days?)?(?:(?:^| )(\d+):(\d\d):(\d\d(?:\.\d+)?))?$/;
const INTEGER_DIGITS: Record<string, number> = { int2: 4, int4: 9, int8: 18 };

function seconds(microseconds: bigint): string {
  const digits = (microseconds < 0n ? -microseconds : microseconds).toString().padStart(7, '0');
  return `${microseconds < 0n ? '-' : ''}${digits.slice(0, -6)}.${digits.slice(-6)}`;
}

function readTimestamp(text: string): string | undefined {
  const [, date, time, fraction = '', hours = '+00', minutes = '00'] = TIMESTAMP.exec(text) ?? [];
  const local = new Date(`${date}T${time}Z`);
  // JavaScript would take 30 February for a day in March.
  if (Number.isNaN(local.getTime()) || !local.toISOString().startsWith(`${date}T${time}`) || date!.startsWith('0000'))
    return undefined;
  return seconds(BigInt(Date.parse(`${date}T${time}${hours}:${minutes}`)) * 1000n + BigInt(fraction.padEnd(6, '0')));
}

function readFloat(text: string): string | undefined {
  const isPlain = /^-?\d{1,40}(\.\d{1,40})?$/.test(text);
  return isPlain ? text : undefined;
}

/** Undefined for any spelling that is not certainly valid, so that PostgreSQL gets to judge it. */
export function readText(type: string, text: string): string | undefined {
  if (type === 'text' || type === 'varchar') return text.includes('\0') || text.includes('\ufffd') ? undefined : text;
  if (INTEGER_TYPES.includes(type))
    return (/^-?(\d+)$/.exec(text)?.[1]?.length ?? Infinity) <= INTEGER_DIGITS[type]! ? text : undefined;
  if (type === 'numeric' || type === 'float8') return readFloat(text);
  if (type === 'timestamptz') return readTimestamp(text);
  if (type === 'bool') return /^(t|true)$/i.test(text) ? 'true' : /^(f|false)$/i.test(text) ? 'false' : undefined;
  return undefined;
}

export function readBinary(type: string, bytes: Buffer): string | undefined {
  if (type === 'text' || type === 'varchar') return readText(type, bytes.toString());
  if (type === 'int2' && bytes.length === 2) return String(bytes.readInt16BE());
  if (type === 'int4' && bytes.length === 4) return String(bytes.readInt32BE());
  if (type === 'int8' && bytes.length === 8) return String(bytes.readBigInt64BE());
  if (type === 'float8' && bytes.length === 8) return String(bytes.readDoubleBE());
  if (type !== 'timestamptz' || bytes.length !== 8) return undefined;
  const microseconds = bytes.readBigInt64BE();
  return microseconds > -(2n ** 56n) && microseconds < 2n ** 56n
    ? seconds(microseconds + POSTGRES_EPOCH_MICROSECONDS)
    : undefined;
}

/** Only for intervals that PostgreSQL wrote itself, as a session's style changes how others are read. */
function readInterval(text: string): string | undefined {
  const [matched, days = 0, hours = 0, minutes = 0, rest = 0] = INTERVAL.exec(text) ?? [];
  return matched ? `0 ${days} ${Number(hours) * 3600 + Number(minutes) * 60 + Number(rest)}` : undefined;
}

export function readLiteral(node: Node, parameters: readonly Parameter[]): Literal | undefined {
  if ('A_Const' in node) {
    const { ival, fval, boolval, sval } = node.A_Const;
    if (ival) return { type: 'int4', text: String(ival.ival ?? 0) };
    if (boolval) return { type: 'bool', text: String(boolval.boolval ?? false) };
    if (sval) return { type: 'text', text: sval.sval ?? '' };
    return fval && readFloat(fval.fval!) ? { type: 'numeric', text: fval.fval! } : undefined;
  }
  const { arg, type } = asCast(node) ?? {};
  if (!arg || !type) return undefined;
  const typed = (text: string | null | undefined): Literal | undefined =>
    text === undefined ? undefined : { type, text };
  if ('ParamRef' in arg) {
    const { value, format } = parameters[arg.ParamRef.number! - 1]!;
    return typed(value && (format === 'binary' ? readBinary(type, value) : readText(type, value.toString())));
  }
  if ('A_Const' in arg && arg.A_Const.isnull) return typed(null);
  if ('A_Const' in arg && arg.A_Const.sval) {
    const text = arg.A_Const.sval.sval ?? '';
    return typed(type === 'interval' ? readInterval(text) : readText(type, text));
  }
  const inner = readLiteral(arg, parameters);
  const becomesFloat = type === 'float8' && (inner?.type === 'numeric' || inner?.type === 'int8');
  return inner && (becomesFloat || isLossless(inner.type, type)) ? typed(inner.text) : undefined;
}
