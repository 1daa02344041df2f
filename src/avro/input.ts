import { isUtf8 } from 'node:buffer';
import { AvroError } from './contract.js';
import { MAX_DEPTH } from './schema.js';

/** Items such as nulls take no bytes, so a few bytes could otherwise ask for endless work. */
const MAX_EMPTY_ITEMS = 1 << 20;
/** Each record counts as an item, and records may nest around one byte. */
const MAX_ITEMS_PER_BYTE = 8;
/** Up to here a loop beats the cost of calling into the runtime. */
const MAX_LOOP_CHECK = 128;
/** Seven bytes of a varint hold 49 bits, which a double keeps exactly. */
const EXACT_BYTES = 7;

export class EndOfInput extends AvroError {
  constructor() {
    super('the Avro data ends in the middle of a value');
  }
}

/** Reads Avro's binary encoding, and never past `end`. */
export class AvroInput {
  bytes: Buffer = Buffer.alloc(0);
  at = 0;
  end = 0;
  private depth = 0;
  private itemsLeft = 0;

  load(bytes: Buffer, start = 0, end = bytes.length): this {
    this.bytes = bytes;
    this.at = start;
    this.end = end;
    this.depth = 0;
    this.itemsLeft = (end - start) * MAX_ITEMS_PER_BYTE + MAX_EMPTY_ITEMS;
    return this;
  }

  /** Passes over bytes, and returns where they start. */
  take(size: number): number {
    const { at } = this;
    if (size > this.end - at) throw new EndOfInput();
    this.at = at + size;
    return at;
  }

  /** Goes back to a value that was passed, whose items may then be counted again. */
  rewind(start: number, end: number): void {
    this.at = start;
    this.itemsLeft += (end - start) * MAX_ITEMS_PER_BYTE;
  }

  float(): number {
    return this.bytes.readFloatLE(this.take(4));
  }

  double(): number {
    return this.bytes.readDoubleLE(this.take(8));
  }

  boolean(): boolean {
    const byte = this.bytes[this.take(1)]!;
    if (byte > 1) throw new AvroError(`${byte} is not an Avro boolean`);
    return byte === 1;
  }

  int(): number {
    const first = this.bytes[this.take(1)]!;
    return first < 0x80 ? (first >>> 1) ^ -(first & 1) : this.restOfInt(first & 0x7f);
  }

  private restOfInt(bits: number): number {
    for (let shift = 7; ; shift += 7) {
      const byte = this.bytes[this.take(1)]!;
      if (shift === 28 && byte > 0x0f) throw new AvroError('an Avro int has more than 32 bits');
      bits |= (byte & 0x7f) << shift;
      if (byte < 0x80) return (bits >>> 1) ^ -(bits & 1);
    }
  }

  /** Returns where the long starts. */
  skipLong(): number {
    const { bytes, at: start, end } = this;
    let at = start;
    while (at < end && bytes[at]! >= 0x80) at++;
    if (at >= end) throw new EndOfInput();
    if (at - start > 9 || (at - start === 9 && bytes[at]! > 1))
      throw new AvroError('an Avro long has more than 64 bits');
    this.at = at + 1;
    return start;
  }

  long(): bigint {
    return BigInt(this.integer());
  }

  /** A long, which is spared the cost of a bigint where it is short. */
  integer(): number | bigint {
    const start = this.skipLong();
    const { bytes, at: end } = this;
    let low = 0;
    for (let at = Math.min(end, start + EXACT_BYTES) - 1; at >= start; at--) low = low * 128 + (bytes[at]! & 0x7f);
    if (end - start <= EXACT_BYTES) return bytes[start]! & 1 ? -(low + 1) / 2 : low / 2;
    let high = 0;
    for (let at = end - 1; at >= start + EXACT_BYTES; at--) high = high * 128 + (bytes[at]! & 0x7f);
    const bits = (BigInt(high) << 49n) | BigInt(low);
    return (bits >> 1n) ^ -(bits & 1n);
  }

  size(): number {
    const size = this.int();
    if (size < 0) throw new AvroError('an Avro length is negative');
    return size;
  }

  /** A union's branch or an enum's symbol. */
  choice(count: number): number {
    const index = this.int();
    if (index < 0 || index >= count) throw new AvroError(`an Avro union or enum has no choice ${index}`);
    return index;
  }

  /** The length of an array's or a map's next run of items; 0 after the last. */
  items(): number {
    const count = this.int();
    if (count < 0) this.size();
    this.countItems(Math.abs(count));
    return Math.abs(count);
  }

  countItems(count: number): void {
    this.itemsLeft -= count;
    if (this.itemsLeft < 0) throw new AvroError('the Avro data claims more items than its bytes can hold');
  }

  buffer(size = this.size()): Buffer {
    return this.bytes.subarray(this.take(size), this.at);
  }

  string(): string {
    return this.bytes.toString('utf8', this.take(this.size()), this.at);
  }

  checkString(): void {
    const start = this.take(this.size());
    const { bytes, at: end } = this;
    let bits = 0x80;
    if (end - start <= MAX_LOOP_CHECK) {
      bits = 0;
      for (let at = start; at < end; at++) bits |= bytes[at]!;
    }
    if (bits >= 0x80 && !isUtf8(bytes.subarray(start, end))) throw new AvroError('an Avro string is not UTF-8');
  }

  enterRecord(): void {
    this.countItems(1);
    if (++this.depth > MAX_DEPTH) throw new AvroError(`Avro records nest more than ${MAX_DEPTH} deep`);
  }

  leaveRecord(): void {
    this.depth--;
  }
}
