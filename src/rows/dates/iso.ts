import { Char, isDigit, POWERS_OF_TEN } from '../ascii.js';
import { type Instant, secondsAt } from './calendar.js';

const { colon, dot, minus, plus, T, Z, zero } = Char;

/** A short cut for the commonest spelling: `2024-03-01T10:15:30`, then any fraction, then `Z`, `+01:00` or nothing. */
export function parseCommonIso(bytes: Buffer, start: number, end: number, result: Instant): boolean {
  if (end - start < 19 || bytes[start + 4] !== minus || bytes[start + 7] !== minus) return false;
  if (bytes[start + 10] !== T || bytes[start + 13] !== colon || bytes[start + 16] !== colon) return false;
  const year = twoDigits(bytes, start) * 100 + twoDigits(bytes, start + 2);
  const month = twoDigits(bytes, start + 5);
  const day = twoDigits(bytes, start + 8);
  const hour = twoDigits(bytes, start + 11);
  const minute = twoDigits(bytes, start + 14);
  const second = twoDigits(bytes, start + 17);
  const local = secondsAt(year, month, day, hour, minute, second);
  if (year > 9999 || Number.isNaN(local)) return false;

  let at = start + 19;
  let nanos = 0;
  if (at < end && bytes[at] === dot) {
    const first = ++at;
    for (; at < end && at - first < 9 && isDigit(bytes[at]!); at++) nanos = nanos * 10 + (bytes[at]! - zero);
    if (at === first) return false;
    nanos *= POWERS_OF_TEN[9 - (at - first)]!;
  }
  let offset = 0;
  if (end - at === 6 && (bytes[at] === plus || bytes[at] === minus) && bytes[at + 3] === colon) {
    const hours = twoDigits(bytes, at + 1);
    const minutes = twoDigits(bytes, at + 4);
    if (hours > 17 || minutes > 59) return false;
    offset = (bytes[at] === plus ? 60 : -60) * (hours * 60 + minutes);
  } else if (at < end && (end - at > 1 || bytes[at] !== Z)) return false;
  result.seconds = local - offset;
  result.nanos = nanos;
  return true;
}

/** Anything but two digits gives a number that fails every range check. */
function twoDigits(bytes: Buffer, at: number): number {
  const tens = bytes[at]! - zero;
  const ones = bytes[at + 1]! - zero;
  return tens >>> 0 > 9 || ones >>> 0 > 9 ? 10_000 : tens * 10 + ones;
}
