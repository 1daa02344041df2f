import { Char } from './ascii.js';

const { zero } = Char;

const INITIAL_SIZE = 1 << 16;
const MAX_KEPT_SIZE = 1 << 24;
/** Up to here a loop beats the cost of calling into the runtime. */
const MAX_LOOP_COPY = 160;

/** A growing buffer that is written over and over, so that each batch of rows costs one exact allocation. */
export class Output {
  bytes = Buffer.allocUnsafeSlow(INITIAL_SIZE);
  view = new DataView(this.bytes.buffer);
  length = 0;
  private capacity = INITIAL_SIZE;

  /** Runs `write` and returns what it wrote, in a buffer that owns its memory. */
  collect(write: () => void): Buffer {
    try {
      write();
      const result = Buffer.allocUnsafeSlow(this.length);
      this.bytes.copy(result, 0, 0, this.length);
      return result;
    } finally {
      this.clear();
    }
  }

  clear(): void {
    this.length = 0;
    if (this.capacity > MAX_KEPT_SIZE) this.resize(INITIAL_SIZE);
  }

  /** Adds bytes for the caller to fill, and returns their offset. It may replace `bytes` and `view`. */
  advance(size: number): number {
    const at = this.length;
    if (at + size > this.capacity) this.resize(Math.max(at + size, 2 * this.capacity));
    this.length = at + size;
    return at;
  }

  private resize(capacity: number): void {
    const bytes = Buffer.allocUnsafeSlow(capacity);
    this.bytes.copy(bytes, 0, 0, this.length);
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer);
    this.capacity = capacity;
  }

  byte(value: number): void {
    const at = this.advance(1);
    this.bytes[at] = value;
  }

  int16(value: number): void {
    const at = this.advance(2);
    this.view.setInt16(at, value);
  }

  int32(value: number): void {
    const at = this.advance(4);
    this.view.setInt32(at, value);
  }

  append(bytes: Uint8Array): void {
    const at = this.advance(bytes.length);
    this.bytes.set(bytes, at);
  }

  /** Copies valid UTF-8, in words of which the last may overlap the one before. */
  copy(source: DataView, start: number, end: number): void {
    const size = end - start;
    if (size > MAX_LOOP_COPY) return this.copyLong(source, start, size);
    const at = this.advance(size);
    const { view } = this;
    if (size >= 8) {
      // A double could change only if it were a NaN, and no eight bytes of UTF-8 spell one.
      const last = size - 8;
      for (let i = 0; i < last; i += 8) view.setFloat64(at + i, source.getFloat64(start + i, true), true);
      view.setFloat64(at + last, source.getFloat64(end - 8, true), true);
    } else if (size >= 4) {
      view.setInt32(at, source.getInt32(start, true), true);
      view.setInt32(at + size - 4, source.getInt32(end - 4, true), true);
    } else for (let i = 0; i < size; i++) view.setUint8(at + i, source.getUint8(start + i));
  }

  private copyLong(source: DataView, start: number, size: number): void {
    this.append(new Uint8Array(source.buffer, source.byteOffset + start, size));
  }

  ascii(text: string): void {
    const at = this.advance(text.length);
    for (let i = 0; i < text.length; i++) this.bytes[at + i] = text.charCodeAt(i);
  }

  /** PostgreSQL's text holds neither NUL nor lone surrogates. Both become U+FFFD. */
  string(value: string): void {
    const text = value.includes('\0') ? value.replaceAll('\0', '\ufffd') : value;
    const at = this.advance(Buffer.byteLength(text));
    this.bytes.write(text, at);
  }

  /** Writes a safe integer that is not negative, with zeros in front up to `minWidth`. */
  digits(value: number, minWidth: number): void {
    if (value < 1e9) return this.fewDigits(value | 0, minWidth);
    const high = Math.floor(value / 1e9);
    this.fewDigits(high | 0, minWidth - 9);
    this.fewDigits((value - high * 1e9) | 0, 9);
  }

  private fewDigits(value: number, minWidth: number): void {
    let width = 1;
    for (let limit = 10; limit <= value; limit *= 10) width++;
    if (width < minWidth) width = minWidth;
    const start = this.advance(width);
    const { bytes } = this;
    for (let at = start + width - 1; at >= start; at--) {
      const rest = (value / 10) | 0;
      bytes[at] = zero + value - rest * 10;
      value = rest;
    }
  }
}

/** Encoders run one at a time and to the end, so they can all share one. */
export const output = new Output();
