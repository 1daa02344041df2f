import { isUtf8 } from 'node:buffer';
import { SqlError, SqlState } from '../sql/error.js';
import { Char, isDigit } from './ascii.js';
import { isEscapeAt } from './json-escapes.js';

const LITERALS = { true: 0x65757274, null: 0x6c6c756e, alse: 0x65736c61 } as const;

/**
 * Finds where the JSON values in a reply end, checking their syntax and building nothing. Each method takes the offset
 * at which a thing starts and returns the offset after it. The cluster hands back a `_source` as it was sent, so
 * comments and a byte order mark count as white space.
 */
export class JsonScanner {
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = new DataView(new ArrayBuffer(0));
  isValidUtf8 = true;
  /** Counts the strings and comments passed so far that cannot be copied as they are. */
  protected irregularities = 0;
  /** The last offset at which four bytes can be read. */
  protected lastWord = 0;
  private readonly closers: number[] = [];

  protected load(bytes: Buffer): void {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.lastWord = bytes.length - 4;
    this.isValidUtf8 = isUtf8(bytes);
  }

  protected fail(at: number): never {
    const isCut = at >= this.bytes.length;
    throw new SqlError(SqlState.systemError, `the cluster's reply is ${isCut ? 'cut short' : 'not valid JSON'}`, {
      detail: `Reading stopped at byte ${at} of ${this.bytes.length}.`,
    });
  }

  protected skipSpace(at: number): number {
    const byte = this.bytes[at]!;
    return byte > Char.space && byte !== Char.slash && byte < 0x80 ? at : this.skipAnySpace(at);
  }

  protected skipBlanks(at: number): number {
    const { bytes } = this;
    for (; at < bytes.length; at++) {
      const byte = bytes[at];
      if (byte !== Char.space && byte !== Char.newline && byte !== Char.return && byte !== Char.tab) break;
    }
    return at;
  }

  private skipAnySpace(at: number): number {
    const { bytes } = this;
    for (;;) {
      at = this.skipBlanks(at);
      if (bytes[at] === Char.slash) at = this.skipComment(at);
      else if (bytes[at] === 0xef && bytes[at + 1] === 0xbb && bytes[at + 2] === 0xbf) at += 3;
      else return at;
    }
  }

  protected skipComment(at: number): number {
    const { bytes } = this;
    this.irregularities++;
    if (bytes[at + 1] === Char.slash) {
      while (at < bytes.length && bytes[at] !== Char.newline && bytes[at] !== Char.return) at++;
      return at;
    }
    if (bytes[at + 1] !== Char.star) this.fail(at + 1);
    const end = bytes.indexOf('*/', at + 2);
    return end < 0 ? this.fail(bytes.length) : end + 2;
  }

  protected skipString(at: number): number {
    at = findStringStop(this.view, at + 1, this.lastWord);
    return this.bytes[at] === Char.quote && this.isValidUtf8 ? at + 1 : this.skipRestOfString(at);
  }

  protected skipRestOfString(at: number): number {
    const { bytes } = this;
    this.irregularities++;
    for (; at < bytes.length; at++) {
      const byte = bytes[at]!;
      if (byte === Char.quote) return at + 1;
      if (byte < Char.space) break;
      if (byte !== Char.backslash) continue;
      if (!isEscapeAt(bytes, at)) break;
      at++;
    }
    return this.fail(at);
  }

  /** Skips a number, `true`, `false` or `null`. */
  protected skipLiteral(at: number): number {
    const { bytes } = this;
    if (bytes[at]! > Char.nine) return this.skipWord(at);
    if (bytes[at] === Char.minus) at++;
    return this.skipFractionAndExponent(bytes[at] === Char.zero ? at + 1 : this.skipDigits(at));
  }

  protected skipFractionAndExponent(at: number): number {
    const { bytes } = this;
    if (bytes[at] === Char.dot) at = this.skipDigits(at + 1);
    if ((bytes[at]! | 0x20) !== Char.e) return at;
    return this.skipDigits(bytes[at + 1] === Char.plus || bytes[at + 1] === Char.minus ? at + 2 : at + 1);
  }

  private skipWord(at: number): number {
    const isFalse = this.bytes[at] === Char.f;
    const start = isFalse ? at + 1 : at;
    if (start > this.lastWord) this.fail(this.bytes.length);
    const word = this.view.getInt32(start, true);
    const isKnown = isFalse ? word === LITERALS.alse : word === LITERALS.true || word === LITERALS.null;
    return isKnown ? start + 4 : this.fail(at);
  }

  private skipDigits(start: number): number {
    const { bytes } = this;
    let at = start;
    while (isDigit(bytes[at]!)) at++;
    return at > start ? at : this.fail(at);
  }

  /** Skips a member's name and its colon. */
  protected skipKey(at: number): number {
    if (this.bytes[at] !== Char.quote) this.fail(at);
    at = this.skipSpace(this.skipString(at));
    return this.bytes[at] === Char.colon ? at + 1 : this.fail(at);
  }

  protected skipValue(at: number): number {
    const byte = this.bytes[at];
    if (byte === Char.quote) return this.skipString(at);
    return byte === Char.openBrace || byte === Char.openBracket ? this.skipContainer(at) : this.skipLiteral(at);
  }

  /** Keeps a stack of its own, since a document may nest deeper than calls can. */
  private skipContainer(at: number): number {
    const { bytes, closers } = this;
    let depth = 0;
    for (;;) {
      const byte = bytes[at]!;
      let isAtItem = false;
      if (byte === Char.openBrace || byte === Char.openBracket) {
        const closer = byte === Char.openBrace ? Char.closeBrace : Char.closeBracket;
        closers[depth++] = closer;
        at = this.skipSpace(at + 1);
        isAtItem = bytes[at] !== closer;
      } else at = byte === Char.quote ? this.skipString(at) : this.skipLiteral(at);
      while (!isAtItem) {
        at = this.skipSpace(at);
        isAtItem = bytes[at] === Char.comma;
        if (isAtItem) at = this.skipSpace(at + 1);
        else if (bytes[at++] !== closers[--depth]) this.fail(at - 1);
        else if (depth === 0) return at;
      }
      if (closers[depth - 1] === Char.closeBrace) at = this.skipSpace(this.skipKey(at));
    }
  }
}

/** Finds the next quote, backslash or control character, four bytes at a time. It may stop early near the end. */
export function findStringStop(view: DataView, at: number, lastWord: number): number {
  for (; at <= lastWord; at += 4) {
    const word = view.getInt32(at, true);
    // Subtracting borrows from the top bit of a byte that is too small, and the XORs make the wanted bytes small.
    const stops = (((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word & 0x80808080;
    if (stops !== 0) return at + ((31 - Math.clz32(stops & -stops)) >> 3);
  }
  return at;
}

/** The text of a JSON string that the scanner has passed, given with its quotes. */
export function decodeString(bytes: Buffer, start: number, end: number): string {
  return JSON.parse(bytes.toString('utf8', start, end)) as string;
}
