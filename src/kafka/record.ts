// One record of a batch. Most readers want only the value, so the rest is read when it is asked for.

/** What `subarray` constructs, but only after asking the runtime for the ArrayBuffer each time. */
const View = Reflect.get(Buffer, Symbol.species) as new (memory: ArrayBufferLike, at: number, length: number) => Buffer;

/** Reads the zigzag varints of the record format. */
export class Cursor {
  readonly #memory: ArrayBufferLike;
  readonly #base: number;

  constructor(
    readonly bytes: Buffer,
    public at = 0,
  ) {
    this.#memory = bytes.buffer;
    this.#base = bytes.byteOffset;
  }

  varint(): number {
    const { bytes } = this;
    let byte = bytes[this.at++]!;
    let value = byte & 0x7f;
    for (let shift = 7; byte >= 0x80; shift += 7) {
      byte = bytes[this.at++]!;
      if (shift === 28) return this.#longTail(value, byte);
      value |= (byte & 0x7f) << shift;
    }
    return (value >>> 1) ^ -(value & 1);
  }

  /** A length and that many bytes. */
  field(): Buffer | null {
    const length = this.varint();
    if (length < 0) return null;
    if ((this.at += length) > this.bytes.length) throw new Error('a record runs past its end');
    return new View(this.#memory, this.#base + this.at - length, length);
  }

  #longTail(low: number, fifth: number): number {
    let value = low + (fifth & 0x7f) * 2 ** 28;
    for (let byte = fifth, scale = 2 ** 35; byte >= 0x80; scale *= 128) {
      byte = this.bytes[this.at++]!;
      value += (byte & 0x7f) * scale;
    }
    return low & 1 ? -(value + 1) / 2 : value / 2;
  }
}

/** Its bytes last only until the next records are asked for. */
export class KafkaRecord {
  constructor(
    readonly offset: number,
    readonly timestamp: number,
    readonly value: Buffer | null,
    private readonly batch: Buffer,
    private readonly keyAt: number,
    private readonly headersAt: number,
  ) {}

  get key(): Buffer | null {
    return new Cursor(this.batch, this.keyAt).field();
  }

  get headers(): [Buffer, Buffer | null][] {
    // The Avro converter asks every record, and most have none.
    if (this.batch[this.headersAt] === 0) return [];
    const cursor = new Cursor(this.batch, this.headersAt);
    return Array.from({ length: cursor.varint() }, () => [cursor.field()!, cursor.field()]);
  }
}
