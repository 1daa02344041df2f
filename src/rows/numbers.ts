import { POWERS_OF_TEN } from './ascii.js';
import type { FieldSpec } from './contract.js';
import type { IntegerRange } from './field-types.js';

const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+))?$/;
const HEXADECIMAL = /^([+-]?)0x(?=\.?[\da-f])([\da-f]*)\.?([\da-f]*)p([+-]?\d+)$/i;
const MAX_INTEGER_DIGITS = 20;

/** Reads a string as Java's `Double.parseDouble` does, but gives undefined for an infinity spelled out. */
export function parseJavaDouble(text: string): number | undefined {
  let start = 0;
  let end = text.length;
  while (start < end && text[start]! <= ' ') start++;
  while (start < end && text[end - 1]! <= ' ') end--;
  const trimmed = text.slice(start, end);
  if (/^[+-]?NaN$/.test(trimmed)) return NaN;
  const number = trimmed.replace(/[dDfF]$/, '');
  if (DECIMAL.test(number)) return Number(number);
  const [, sign, whole, fraction = '', exponent] = HEXADECIMAL.exec(number) ?? [];
  if (exponent === undefined) return undefined;
  return Number(`${sign}1`) * Number(`0x${whole}${fraction}`) * 2 ** (Number(exponent) - 4 * fraction.length);
}

/** The whole part of a decimal, to the digit. Undefined if it is not a decimal, or is too long for any field. */
function truncateDecimal(text: string): bigint | undefined {
  const [, sign, whole, fraction = '', exponent = '0'] = DECIMAL.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const digits = (whole + fraction).replace(/^0+/, '');
  const length = digits.length - fraction.length + Number(exponent);
  if (digits === '' || length <= 0) return 0n;
  return length > MAX_INTEGER_DIGITS ? undefined : BigInt(sign + digits.slice(0, length).padEnd(length, '0'));
}

/**
 * What the cluster indexes in an integer field, or undefined if it refuses the value. It takes some spellings through
 * a double and others digit by digit, and checks the range now before and now after it drops the fraction.
 */
export function toInteger(
  text: string,
  isString: boolean,
  type: string,
  { min, max }: IntegerRange,
  coerce: boolean,
): bigint | undefined {
  if (isString && !coerce) return undefined;
  let value: bigint | undefined;
  if (type === 'unsigned_long' || (type === 'long' && (isString || /^-?\d+$/.test(text)))) {
    value = truncateDecimal(text);
  } else {
    let double = parseJavaDouble(text);
    if (double === undefined) return undefined;
    if (Number.isNaN(double)) return 0n;
    if (type === 'byte' || (type === 'short' && !isString)) double = Math.trunc(double);
    if (double < Number(min) || double > Number(max)) return undefined;
    value = double === Number(max) ? max : BigInt(Math.trunc(double));
  }
  if (value === undefined || value < min || value > max) return undefined;
  return coerce || Number(value) === Number(text) ? value : undefined;
}

/** The shortest decimal that rounds to the same 32-bit float as `value`. */
export function shortestFloat32(value: number): number {
  const single = Math.fround(value);
  const magnitude = Math.abs(single);
  if (magnitude === 0) return single;
  if (magnitude >= 1e-9 && magnitude <= 2 ** 24) {
    for (let scale = 0; scale < POWERS_OF_TEN.length; scale++) {
      const power = POWERS_OF_TEN[scale]!;
      const candidate = Math.round(magnitude * power) / power;
      if (Math.fround(candidate) === magnitude) return single < 0 ? -candidate : candidate;
    }
  }
  for (let precision = 1; precision < 9; precision++) {
    const candidate = Number(single.toPrecision(precision));
    if (Math.fround(candidate) === single) return candidate;
  }
  return Number(single.toPrecision(9));
}

/** The significant digits of a number in exponent notation, and the power of ten of the first. */
export function splitExponential(text: string): { digits: string; exponent: number } {
  const at = text.indexOf('e');
  return { digits: text.slice(0, at).replace('.', ''), exponent: Number(text.slice(at + 1)) };
}

/**
 * The cluster gives stray digits with the doc values of some types, as 0.10000000149011612 for the `float` 0.1. Returns
 * what drops them, for such a type.
 */
export function docValueRounding({
  type,
  scalingFactor,
}: Pick<FieldSpec, 'type' | 'scalingFactor'>): ((value: number) => number) | undefined {
  if (scalingFactor) return (value) => Math.round(value * scalingFactor) / scalingFactor + 0;
  return type === 'float' ? shortestFloat32 : undefined;
}
