import { Char, isDigit, POWERS_OF_TEN } from '../ascii.js';
import type { Instant } from './calendar.js';

const MAX_LONG = 2n ** 63n - 1n;

/** Reads `epoch_second` or `epoch_millis`: a whole number, of which `subsecondDigits` are within a second, and a fraction. */
export function parseEpoch(
  subsecondDigits: 0 | 3,
  bytes: Buffer,
  start: number,
  end: number,
  result: Instant,
): boolean {
  const isNegative = start < end && bytes[start] === Char.minus;
  if (isNegative) start++;
  let point = start;
  while (point < end && isDigit(bytes[point]!)) point++;
  const length = point - start;
  if (length === 0 || length > 19) return false;
  if (length === 19 && BigInt(bytes.toString('latin1', start, point)) > MAX_LONG) return false;
  if (point < end && bytes[point] !== Char.dot) return false;

  let at = start;
  let seconds = 0;
  let nanos = 0;
  let places = subsecondDigits;
  for (; at < point - subsecondDigits; at++) seconds = seconds * 10 + (bytes[at]! - Char.zero);
  for (; at < point; at++) nanos = nanos * 10 + (bytes[at]! - Char.zero);
  for (at++; at < end; at++) {
    if (!isDigit(bytes[at]!) || ++places > 9) return false;
    nanos = nanos * 10 + (bytes[at]! - Char.zero);
  }
  nanos *= POWERS_OF_TEN[9 - places]!;
  const borrows = isNegative && nanos > 0;
  result.seconds = isNegative ? (borrows ? -1 : 0) - seconds : seconds;
  result.nanos = borrows ? 1e9 - nanos : nanos;
  return true;
}
