import { Output } from '../rows/output.js';

/** Up to here a loop beats the cost of calling into the runtime. */
const MAX_LOOP_COPY = 32;

export function copyBytes(source: Buffer, start: number, end: number, target: Buffer, at: number): void {
  if (end - start <= MAX_LOOP_COPY) while (start < end) target[at++] = source[start++]!;
  // Copying a part costs a new view of it.
  else if (end - start === source.length) target.set(source, at);
  else source.copy(target, at, start, end);
}

/** Writes Avro's binary encoding. */
export class AvroOutput extends Output {
  /** An int, a length or a long of less than 2^52. */
  integer(value: number): void {
    let bits = value < 0 ? -2 * value - 1 : 2 * value;
    let at = this.advance(8);
    const { bytes } = this;
    while (bits > 0x7fffffff) {
      const rest = Math.floor(bits / 128);
      bytes[at++] = (bits - rest * 128) | 0x80;
      bits = rest;
    }
    let small = bits | 0;
    for (; small > 0x7f; small >>= 7) bytes[at++] = small | 0x80;
    bytes[at++] = small;
    this.length = at;
  }

  long(value: bigint): void {
    let bits = (value << 1n) ^ (value >> 63n);
    for (; bits > 0x7fn; bits >>= 7n) this.byte(Number(bits & 0x7fn) | 0x80);
    this.byte(Number(bits));
  }

  float(value: number): void {
    const at = this.advance(4);
    this.view.setFloat32(at, value, true);
  }

  double(value: number): void {
    const at = this.advance(8);
    this.view.setFloat64(at, value, true);
  }

  range(source: Buffer, start: number, end: number): void {
    const at = this.advance(end - start);
    copyBytes(source, start, end, this.bytes, at);
  }

  /** Bytes, or a string's UTF-8, after their length. */
  sized(source: Buffer, start = 0, end = source.length): void {
    this.integer(end - start);
    this.range(source, start, end);
  }

  text(value: string): void {
    const size = Buffer.byteLength(value);
    this.integer(size);
    const at = this.advance(size);
    this.bytes.write(value, at);
  }
}
