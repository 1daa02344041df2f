import { Char, isDigit, POWERS_OF_TEN } from '../ascii.js';
import type { Instant } from './calendar.js';

const MAX_LONG = 2n ** 63n - 1n;
/** Java's Instant ends with the year 1,000,000,000. */
const MAX_SECONDS = 3.15568898644032e16;

/** Reads a count since 1970, perhaps with a fraction. `subsecondDigits` is 0 for seconds and 3 for milliseconds. */
export function parseEpoch(
  subsecondDigits: number,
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
  if (seconds > MAX_SECONDS) return false;
  nanos *= POWERS_OF_TEN[9 - places]!;
  const borrows = isNegative && nanos > 0;
  result.seconds = isNegative ? (borrows ? -1 : 0) - seconds : seconds;
  result.nanos = borrows ? 1e9 - nanos : nanos;
  return true;
}
