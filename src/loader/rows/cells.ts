import type { RowFormat } from '../contract.js';

/** Finds the cells of one row after another, without making an object for any. */
export class Cells {
  /** Holds the cells: the row itself, or a copy without its quoting. */
  bytes: Buffer = Buffer.alloc(0);
  /** Cells beyond the fields are counted, but have no bounds. */
  count = 0;
  /** The count, less the empty cells at the end. */
  filled = 0;
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  isAscii = true;
  /** How many bytes all of the cells hold. */
  size = 0;

  readonly #delimiter: Buffer;
  readonly #quote: number | undefined;
  #unquoted = Buffer.alloc(0);

  constructor({ fields, delimiter, quote }: RowFormat) {
    this.starts = new Int32Array(fields.length);
    this.ends = new Int32Array(fields.length);
    this.#delimiter = Buffer.from(delimiter);
    this.#quote = quote?.charCodeAt(0);
  }

  /** Returns what is wrong with the quoting, if anything is. */
  split(bytes: Buffer, start: number, end: number): string | undefined {
    this.count = this.filled = this.size = 0;
    if (this.#quote !== undefined) return this.#splitQuoted(bytes, start, end, this.#quote);
    const first = this.#delimiter[0]!;
    const width = this.#delimiter.length;
    let bits = 0;
    let cellStart = start;
    for (let at = start; at < end; at++) {
      const byte = bytes[at]!;
      bits |= byte;
      if (byte !== first || (width > 1 && !this.#isDelimiter(bytes, at, end))) continue;
      this.#found(cellStart, at);
      cellStart = at + width;
    }
    this.#found(cellStart, end);
    this.bytes = bytes;
    this.isAscii = bits < 0x80;
    return undefined;
  }

  text(position: number): string {
    return this.bytes.toString('utf8', this.starts[position], this.ends[position]);
  }

  equals(position: number, expected: Buffer): boolean {
    const start = this.starts[position]!;
    const end = this.ends[position]!;
    return end - start === expected.length && expected.compare(this.bytes, start, end) === 0;
  }

  #isDelimiter(bytes: Buffer, at: number, end: number): boolean {
    const { length } = this.#delimiter;
    for (let i = 1; i < length; i++) if (bytes[at + i] !== this.#delimiter[i]) return false;
    return at + length <= end;
  }

  #found(start: number, end: number): void {
    if (this.count < this.starts.length) {
      this.starts[this.count] = start;
      this.ends[this.count] = end;
    }
    this.count++;
    if (end > start) this.filled = this.count;
    this.size += end - start;
  }

  /** RFC 4180, except that a quote inside a cell that did not start with one is an ordinary character. */
  #splitQuoted(bytes: Buffer, start: number, end: number, quote: number): string | undefined {
    if (this.#unquoted.length < end - start) this.#unquoted = Buffer.allocUnsafe(2 * (end - start));
    const out = (this.bytes = this.#unquoted);
    const delimiter = this.#delimiter[0];
    let length = 0;
    let bits = 0;
    for (let at = start; at <= end; at++) {
      const cellStart = length;
      if (at < end && bytes[at] === quote) {
        for (at++; ; at++) {
          if (at >= end) return `the quote that opens cell ${this.count + 1} is not closed`;
          if (bytes[at] === quote && (++at === end || bytes[at] !== quote)) break;
          bits |= out[length++] = bytes[at]!;
        }
        if (at < end && bytes[at] !== delimiter) return `cell ${this.count + 1} goes on after its closing quote`;
      } else for (; at < end && bytes[at] !== delimiter; at++) bits |= out[length++] = bytes[at]!;
      this.#found(cellStart, length);
    }
    this.isAscii = bits < 0x80;
    return undefined;
  }
}
