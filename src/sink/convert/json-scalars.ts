// Turns JSON's scalars straight into Avro's bytes. Each method returns the offset after the value.
import { Char, isDigit, POWERS_OF_TEN } from '../../rows/ascii.js';
import { decodeString } from '../../rows/json-scanner.js';
import { BadRecord } from '../contract.js';
import type { ConnectSchema } from './connect-schema.js';
import { scratch as out } from './converter.js';
import { RecordScanner } from './json-text.js';

const { minus, zero, quote, dot, e } = Char;
/** So many digits fit a double exactly. */
const EXACT_DIGITS = 15;
const MAX_DIGITS = 2000;
/** So many digits fit the six bytes that a Buffer writes from a number. */
const SMALL_DIGITS = 14;

/** The number times 10^scale, if that is whole. */
function scaled(text: string, scale: number): bigint | undefined {
  const [, whole, fraction = '', exponent = 0] = /^(-?\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(text) ?? [];
  const shift = scale + Number(exponent) - fraction.length;
  if (whole === undefined || text.length > MAX_DIGITS || Math.abs(shift) > MAX_DIGITS) return undefined;
  const digits = BigInt(whole + fraction);
  const factor = 10n ** BigInt(Math.abs(shift));
  if (shift >= 0) return digits * factor;
  return digits % factor === 0n ? digits / factor : undefined;
}

function twosComplement(value: bigint): Buffer {
  const size = ((value < 0n ? ~value : value).toString(2).length >> 3) + 1;
  const hex = BigInt.asUintN(8 * size, value).toString(16);
  return Buffer.from(hex.padStart(2 * size, '0'), 'hex');
}

export class JsonScalars extends RecordScanner {
  protected mismatch(schema: ConnectSchema, at: number, expected: string = schema.type): never {
    // Bad syntax is the better explanation.
    this.skipValue(at);
    throw new BadRecord(`${schema.place} is not a valid ${expected}.`);
  }

  protected boolean(schema: ConnectSchema, at: number): number {
    const byte = this.bytes[at];
    if (byte !== Char.t && byte !== Char.f) this.mismatch(schema, at);
    out.byte(byte === Char.t ? 1 : 0);
    return this.skipLiteral(at);
  }

  private skipNumber(schema: ConnectSchema, at: number): number {
    const byte = this.bytes[at]!;
    return byte === minus || isDigit(byte) ? this.skipLiteral(at) : this.mismatch(schema, at);
  }

  protected integer(schema: ConnectSchema, at: number, bits: number, limit: number): number {
    const { bytes } = this;
    const end = this.skipNumber(schema, at);
    const first = bytes[at] === minus ? at + 1 : at;
    let next = first;
    let value = 0;
    for (; next < end && isDigit(bytes[next]!); next++) value = value * 10 + (bytes[next]! - zero);
    if (next === end && end - first <= EXACT_DIGITS && value < limit) {
      out.integer(first === at ? value : 0 - value);
      return end;
    }
    const text = bytes.toString('latin1', at, end);
    const exact = next === end && text.length < MAX_DIGITS ? BigInt(text) : scaled(text, 0);
    if (exact === undefined || BigInt.asIntN(bits, exact) !== exact) this.mismatch(schema, at);
    out.long(exact);
    return end;
  }

  protected real(schema: ConnectSchema, at: number): number {
    const isWord = this.bytes[at] === quote;
    if (isWord && !/^(NaN|-?Infinity)$/.test(this.stringAt(at))) this.mismatch(schema, at);
    const end = isWord ? this.skipString(at) : this.skipNumber(schema, at);
    const value = isWord ? Number(this.stringAt(at)) : this.numberAt(at, end);
    const isFloat = schema.type === 'float';
    if (!isWord && !Number.isFinite(isFloat ? Math.fround(value) : value)) this.mismatch(schema, at);
    if (isFloat) out.float(value);
    else out.double(value);
    return end;
  }

  /** One division of two exact doubles rounds correctly. */
  private numberAt(start: number, end: number): number {
    const { bytes } = this;
    const first = bytes[start] === minus ? start + 1 : start;
    let digits = 0;
    let decimals = 0;
    for (let at = first; at < end; at++) {
      const byte = bytes[at]!;
      if (end - first > EXACT_DIGITS || (byte | 0x20) === e) return Number(bytes.toString('latin1', start, end));
      if (byte === dot) decimals = end - at - 1;
      else digits = digits * 10 + (byte - zero);
    }
    return (first === start ? digits : -digits) / POWERS_OF_TEN[decimals]!;
  }

  protected string(schema: ConnectSchema, at: number): number {
    if (this.bytes[at] !== quote) this.mismatch(schema, at);
    const before = this.irregularities;
    const end = this.skipString(at);
    if (before !== this.irregularities) out.text(decodeString(this.bytes, at, end));
    else {
      out.integer(end - at - 2);
      out.copy(this.view, at + 1, end - 1);
    }
    return end;
  }

  private base64At(schema: ConnectSchema, at: number): Buffer {
    const text = this.bytes[at] === quote ? this.stringAt(at) : '=';
    const bytes = Buffer.from(text, 'base64');
    // Node's decoder passes over whatever it does not know.
    const canonical = bytes.toString('base64');
    return canonical === text.padEnd(canonical.length, '=') ? bytes : this.mismatch(schema, at, 'base64 string');
  }

  protected binary(schema: ConnectSchema, at: number): number {
    out.sized(this.base64At(schema, at));
    return this.skipString(at);
  }

  /** Writes a short, plain number without the cost of bigints. False for any other value. */
  private smallDecimal({ precision, scale }: ConnectSchema & { type: 'decimal' }, start: number, end: number): boolean {
    const { bytes } = this;
    let [unscaled, decimals] = [0, 0];
    for (let at = bytes[start] === minus ? start + 1 : start; at < end; at++) {
      const byte = bytes[at]!;
      if (byte === dot) decimals = end - at - 1;
      else if (isDigit(byte)) unscaled = unscaled * 10 + (byte - zero);
      else return false;
    }
    // A shift that is negative or huge finds no power, and fails the comparison.
    unscaled *= POWERS_OF_TEN[scale - decimals] ?? NaN;
    if (!(unscaled < POWERS_OF_TEN[Math.min(precision, SMALL_DIGITS)]!)) return false;
    if (bytes[start] === minus) unscaled = 0 - unscaled;
    let size = 1;
    for (let limit = 0x80; unscaled >= limit || unscaled < -limit; limit *= 0x100) size++;
    out.integer(size);
    const at = out.advance(size);
    out.bytes.writeIntBE(unscaled, at, size);
    return true;
  }

  /** Takes both of Connect's forms: a number, or the unscaled value's bytes in base64. */
  protected decimal(schema: ConnectSchema & { type: 'decimal' }, at: number, limit: bigint): number {
    const end = this.skipValue(at);
    if (this.smallDecimal(schema, at, end)) return end;
    let value: bigint | undefined;
    if (this.bytes[at] !== quote) value = scaled(this.bytes.toString('latin1', at, end), schema.scale);
    else {
      const bytes = this.base64At(schema, at);
      if (bytes.length > 0) value = BigInt.asIntN(8 * bytes.length, BigInt(`0x${bytes.toString('hex')}`));
    }
    if (value === undefined || value >= limit || value <= -limit)
      this.mismatch(schema, at, `decimal(${schema.precision},${schema.scale})`);
    out.sized(twosComplement(value));
    return end;
  }
}
