// The usual cells, copied from bytes to bytes. Each writer takes the place to write at, and returns the next one.
import type { CellKind } from '../contract.js';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const MINUS = 0x2d;
const DOT = 0x2e;
const ZERO = 0x30;
const NINE = 0x39;
const SPACE = 0x20;
const T = 0x54;
const Z = 0x5a;
const TRUE = Buffer.from('true');
const FALSE = Buffer.from('false');

/** A control character takes six bytes. */
export const MAX_ESCAPED_WIDTH = 6;

const escapes = Array.from({ length: BACKSLASH + 1 }, (_, byte) =>
  Buffer.from(JSON.stringify(String.fromCharCode(byte)).slice(1, -1)),
);

/** For a few bytes a loop is quicker than a call of Buffer's `copy`. */
export function writeBytes(out: Buffer, at: number, bytes: Buffer, start = 0, end = bytes.length): number {
  for (let from = start; from < end; from++) out[at++] = bytes[from]!;
  return at;
}

export function writeString(out: Buffer, at: number, bytes: Buffer, start: number, end: number): number {
  out[at++] = QUOTE;
  for (let from = start; from < end; from++) {
    const byte = bytes[from]!;
    if (byte >= SPACE && byte !== QUOTE && byte !== BACKSLASH) out[at++] = byte;
    else at = writeBytes(out, at, escapes[byte]!);
  }
  out[at++] = QUOTE;
  return at;
}

function skipDigits(bytes: Buffer, at: number, end: number): number {
  while (at < end && bytes[at]! >= ZERO && bytes[at]! <= NINE) at++;
  return at;
}

function isJsonNumber(bytes: Buffer, start: number, end: number, mayHaveFraction: boolean): boolean {
  const first = bytes[start] === MINUS ? start + 1 : start;
  const point = skipDigits(bytes, first, end);
  if (point === first || (bytes[first] === ZERO && point > first + 1)) return false;
  if (point === end) return true;
  return mayHaveFraction && bytes[point] === DOT && point + 1 < end && skipDigits(bytes, point + 1, end) === end;
}

function isWord(bytes: Buffer, start: number, end: number, word: Buffer): boolean {
  if (end - start !== word.length) return false;
  for (let i = 0; i < word.length; i++) if (bytes[start + i] !== word[i]) return false;
  return true;
}

/** Whether the cell has the outline of 2019-01-02 or 2019-01-02T03:04:05.678Z. The cluster checks the rest. */
function isIsoDate(bytes: Buffer, start: number, end: number): boolean {
  if (end - start < 10 || bytes[start + 4] !== MINUS || bytes[start + 7] !== MINUS) return false;
  if (end - start > 10 && (bytes[start + 10] !== T || skipDigits(bytes, start + 11, end) !== start + 13)) return false;
  for (let at = start + 8; at < end; at++) if (bytes[at] === SPACE) return false;
  return bytes[end - 1] === Z || skipDigits(bytes, end - 1, end) === end;
}

/** Returns -1 for a cell that needs `spell`. */
export function writePlain(out: Buffer, at: number, kind: CellKind, bytes: Buffer, start: number, end: number): number {
  if (kind === 'string') return writeString(out, at, bytes, start, end);
  if (kind === 'date') return isIsoDate(bytes, start, end) ? writeString(out, at, bytes, start, end) : -1;
  const isPlain =
    kind === 'boolean'
      ? isWord(bytes, start, end, TRUE) || isWord(bytes, start, end, FALSE)
      : kind !== 'json' && isJsonNumber(bytes, start, end, kind === 'float');
  return isPlain ? writeBytes(out, at, bytes, start, end) : -1;
}
