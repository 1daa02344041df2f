// The usual cells, copied from bytes to bytes. Each writer takes the place to write at, and returns the next one.
import { Char } from '../../rows/ascii.js';
import type { CellKind } from '../contract.js';

const { quote: QUOTE, backslash: BACKSLASH, minus: MINUS, dot: DOT, zero: ZERO, nine: NINE, space: SPACE, T, Z } = Char;
const TRUE = Buffer.from('true');
const FALSE = Buffer.from('false');

/** A control character takes six bytes. */
export const MAX_ESCAPED_WIDTH = 6;

export function viewOf(content: Buffer | string): DataView {
  const bytes = typeof content === 'string' ? Buffer.from(content) : content;
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Remembers the view of the last buffer, as many rows lie in one. */
export class ViewCache {
  #bytes: Buffer | undefined;
  #view = viewOf('');

  of(bytes: Buffer): DataView {
    if (bytes !== this.#bytes) this.#view = viewOf((this.#bytes = bytes));
    return this.#view;
  }
}

const escapes = Array.from({ length: BACKSLASH + 1 }, (_, byte) =>
  viewOf(JSON.stringify(String.fromCharCode(byte)).slice(1, -1)),
);

/** For a few bytes a loop is quicker than a call of Buffer's `copy`. */
function writeBytes(out: DataView, at: number, bytes: DataView, from: number, end: number): number {
  for (; from + 4 <= end; from += 4, at += 4) out.setInt32(at, bytes.getInt32(from, true), true);
  while (from < end) out.setUint8(at++, bytes.getUint8(from++));
  return at;
}

/** Text that is written again and again, four bytes at a time. It may spill three bytes past its end. */
export class Constant {
  readonly length: number;
  readonly #words: Int32Array;

  constructor(text: string) {
    this.length = Buffer.byteLength(text);
    const padded = Buffer.from(`${text}   `);
    this.#words = Int32Array.from({ length: padded.length >> 2 }, (_, word) => padded.readInt32LE(4 * word));
  }

  write(out: DataView, at: number): number {
    const words = this.#words;
    for (let word = 0; word < words.length; word++) out.setInt32(at + 4 * word, words[word]!, true);
    return at + this.length;
  }
}

/** Whether any of four bytes is a control character, a quote or a backslash: a byte that is too small borrows. */
function needsEscape(word: number): boolean {
  const control = (word - 0x20202020) | 0;
  const quote = ((word ^ 0x22222222) - 0x01010101) | 0;
  const backslash = ((word ^ 0x5c5c5c5c) - 0x01010101) | 0;
  return ((control | quote | backslash) & ~word & (0x80808080 | 0)) !== 0;
}

export function writeString(out: DataView, at: number, bytes: DataView, from: number, end: number): number {
  out.setUint8(at++, QUOTE);
  for (; from + 4 <= end; from += 4, at += 4) {
    const word = bytes.getInt32(from, true);
    if (needsEscape(word)) break;
    out.setInt32(at, word, true);
  }
  for (; from < end; from++) {
    const byte = bytes.getUint8(from);
    if (byte >= SPACE && byte !== QUOTE && byte !== BACKSLASH) out.setUint8(at++, byte);
    else at = writeBytes(out, at, escapes[byte]!, 0, escapes[byte]!.byteLength);
  }
  out.setUint8(at, QUOTE);
  return at + 1;
}

function skipDigits(bytes: DataView, at: number, end: number): number {
  while (at < end && bytes.getUint8(at) >= ZERO && bytes.getUint8(at) <= NINE) at++;
  return at;
}

export function isJsonNumber(bytes: DataView, start: number, end: number, mayHaveFraction: boolean): boolean {
  const first = bytes.getUint8(start) === MINUS ? start + 1 : start;
  const point = skipDigits(bytes, first, end);
  if (point === first || (bytes.getUint8(first) === ZERO && point > first + 1)) return false;
  if (point === end) return true;
  return (
    mayHaveFraction && bytes.getUint8(point) === DOT && point + 1 < end && skipDigits(bytes, point + 1, end) === end
  );
}

function isWord(bytes: DataView, start: number, end: number, word: Buffer): boolean {
  if (end - start !== word.length) return false;
  for (let i = 0; i < word.length; i++) if (bytes.getUint8(start + i) !== word[i]) return false;
  return true;
}

/** Whether the cell has the outline of 2019-01-02 or 2019-01-02T03:04:05.678Z. The cluster checks the rest. */
function isIsoDate(bytes: DataView, start: number, end: number): boolean {
  if (end - start < 10 || bytes.getUint8(start + 4) !== MINUS || bytes.getUint8(start + 7) !== MINUS) return false;
  if (end - start > 10 && (bytes.getUint8(start + 10) !== T || skipDigits(bytes, start + 11, end) !== start + 13))
    return false;
  for (let at = start + 13; at < end; at++) if (bytes.getUint8(at) === SPACE) return false;
  return bytes.getUint8(end - 1) === Z || skipDigits(bytes, end - 1, end) === end;
}

/** Returns -1 for a cell that needs `spell`. */
export function writePlain(
  out: DataView,
  at: number,
  kind: CellKind,
  bytes: DataView,
  start: number,
  end: number,
): number {
  if (kind === 'string') return writeString(out, at, bytes, start, end);
  if (kind === 'date') return isIsoDate(bytes, start, end) ? writeString(out, at, bytes, start, end) : -1;
  const isPlain =
    kind === 'boolean'
      ? isWord(bytes, start, end, TRUE) || isWord(bytes, start, end, FALSE)
      : kind !== 'json' && isJsonNumber(bytes, start, end, kind === 'float');
  return isPlain ? writeBytes(out, at, bytes, start, end) : -1;
}
