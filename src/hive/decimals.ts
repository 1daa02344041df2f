// Avro's decimals. Most are short, and take a way that needs neither a bigint nor text.
import { AvroError } from '../avro/contract.js';
import type { AvroInput } from '../avro/input.js';
import { POWERS_OF_TEN } from '../rows/ascii.js';
import type { Output } from '../rows/output.js';

const MAX_SMALL_BYTES = 6;
/** Far beyond Hive's 38 digits, and within what a numeric holds. */
const MAX_BYTES = 400;
const NEGATIVE = 0x4000;

const groups = new Int16Array(5);

export function readUnscaled(input: AvroInput): number | bigint {
  const size = input.size();
  const start = input.take(size);
  if (size > 0 && size <= MAX_SMALL_BYTES) return input.bytes.readIntBE(start, size);
  if (size > MAX_BYTES) throw new AvroError(`a decimal has ${size} bytes`);
  return BigInt.asIntN(8 * size, BigInt(`0x0${input.bytes.toString('hex', start, input.at)}`));
}

export function decimalText(unscaled: number | bigint, scale: number): string {
  const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0 ? '-' : ''}${scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits}`;
}

/** A numeric has groups of four digits, counted from the point. PostgreSQL drops zeros at their ends itself. */
export function writeSmallDecimal(unscaled: number, scale: number, out: Output): void {
  let count = 0;
  let padding = -scale & 3;
  for (let rest = Math.abs(unscaled); rest > 0; padding = 0) {
    const base = POWERS_OF_TEN[4 - padding]!;
    const higher = Math.floor(rest / base);
    groups[count++] = (rest - higher * base) * POWERS_OF_TEN[padding]!;
    rest = higher;
  }
  out.int16(count);
  out.int16(count - 1 - Math.ceil(scale / 4));
  out.int16(unscaled < 0 ? NEGATIVE : 0);
  out.int16(scale);
  while (count > 0) out.int16(groups[--count]!);
}
