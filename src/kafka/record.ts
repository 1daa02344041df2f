// One record of a batch. Most readers want only the value, so the rest is read when it is asked for.

/** Reads the zigzag varints of the record format. */
export class Cursor {
  constructor(
    readonly bytes: Buffer,
    public at = 0,
  ) {}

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
    return length < 0 ? null : this.bytes.subarray(this.at, (this.at += length));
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
  ) {}

  get key(): Buffer | null {
    return new Cursor(this.batch, this.keyAt).field();
  }

  get headers(): [Buffer, Buffer | null][] {
    const cursor = new Cursor(this.batch, this.keyAt);
    cursor.field();
    cursor.field();
    return Array.from({ length: cursor.varint() }, () => [cursor.field()!, cursor.field()]);
  }
}
