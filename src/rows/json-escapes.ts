import { Char } from './ascii.js';
import type { Output } from './output.js';

const REPLACEMENT = 0xfffd;
/** By the letter after the backslash. */
const SHORT_ESCAPES = new Uint8Array(256);
for (const letter of '"\\/bfnrt')
  SHORT_ESCAPES[letter.charCodeAt(0)] = String(JSON.parse(`"\\${letter}"`)).charCodeAt(0);
const HEX_DIGITS = Int8Array.from({ length: 256 }, (_, byte) =>
  '0123456789abcdef'.indexOf(String.fromCharCode(byte).toLowerCase()),
);

/** The code unit of the `\uXXXX` at an offset, or a negative number if there is none. */
function codeUnitAt(bytes: Buffer, at: number): number {
  if (at + 6 > bytes.length || bytes[at] !== Char.backslash || bytes[at + 1] !== Char.u) return -1;
  let unit = 0;
  for (let i = at + 2; i < at + 6; i++) unit = (unit << 4) | HEX_DIGITS[bytes[i]!]!;
  return unit;
}

export function isEscapeAt(bytes: Buffer, at: number): boolean {
  return SHORT_ESCAPES[bytes[at + 1] ?? 0] !== 0 || codeUnitAt(bytes, at) >= 0;
}

/** Writes the inside of a JSON string that the scanner has passed as UTF-8, with U+FFFD for NUL and lone surrogates. */
export function writeUnescaped(out: Output, source: Buffer, at: number, end: number): void {
  // No escape is shorter than the character it stands for.
  let to = out.advance(end - at);
  const { bytes } = out;
  while (at < end) {
    const byte = source[at]!;
    if (byte !== Char.backslash) {
      bytes[to++] = byte;
      at++;
    } else if (source[at + 1] !== Char.u) {
      bytes[to++] = SHORT_ESCAPES[source[at + 1]!]!;
      at += 2;
    } else {
      const unit = codeUnitAt(source, at);
      const next = unit >> 10 === 0xd800 >> 10 ? codeUnitAt(source, at + 6) : -1;
      const isPair = next >> 10 === 0xdc00 >> 10;
      const isStorable = unit !== 0 && unit >> 11 !== 0xd800 >> 11;
      to = putUtf8(
        bytes,
        to,
        isPair ? 0x10000 + ((unit & 0x3ff) << 10) + (next & 0x3ff) : isStorable ? unit : REPLACEMENT,
      );
      at += isPair ? 12 : 6;
    }
  }
  out.length = to;
}

function putUtf8(bytes: Buffer, at: number, codePoint: number): number {
  const following = codePoint < 0x80 ? 0 : codePoint < 0x800 ? 1 : codePoint < 0x10000 ? 2 : 3;
  bytes[at++] = following === 0 ? codePoint : (0xff80 >> following) | (codePoint >> (6 * following));
  for (let i = following - 1; i >= 0; i--) bytes[at++] = 0x80 | ((codePoint >> (6 * i)) & 0x3f);
  return at;
}
