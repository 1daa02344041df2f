import type { SqlType } from '../sql/types.js';
import { POWERS_OF_TEN } from './ascii.js';
import type { Output } from './output.js';
import type { ValueSink } from './values.js';

/** PostgreSQL counts from 2000. */
const EPOCH_SECONDS = 946_684_800;
export const JSONB_VERSION = 1;
const NUMERIC_NEGATIVE = 0x4000;
const INET_FAMILY = { v4: 2, v6: 3 } as const;

/** Writes values as the send function of the column's type does. */
export class BinarySink implements ValueSink {
  constructor(
    private readonly out: Output,
    private readonly type: SqlType,
  ) {}

  utf8(view: DataView, start: number, end: number): void {
    this.out.byte(JSONB_VERSION);
    this.out.copy(view, start, end);
  }

  string(value: string): void {
    if (this.type === 'numeric') return this.numeric(value);
    this.out.byte(JSONB_VERSION);
    this.out.string(value);
  }

  digits(view: DataView, start: number, end: number): void {
    let value = 0;
    for (let at = start; at < end; at++) value = value * 10 + (view.getUint8(at) & 0xf);
    this.integer(value);
  }

  integer(value: number): void {
    if (this.type === 'int8') this.int64(value);
    else if (this.type === 'int4') this.out.int32(value);
    else if (this.type === 'int2') this.out.int16(value);
    else if (this.type === 'float8') this.float(value);
    else this.numeric(String(value));
  }

  bigint(value: bigint): void {
    if (this.type === 'numeric') this.numeric(String(value));
    else if (this.type === 'int8') this.bigInt64(value);
    else this.integer(Number(value));
  }

  float(value: number): void {
    const at = this.out.advance(8);
    this.out.view.setFloat64(at, value);
  }

  decimal(digits: number, scale: number): void {
    this.float(digits / POWERS_OF_TEN[scale]!);
  }

  boolean(value: boolean): void {
    this.out.byte(value ? 1 : 0);
  }

  timestamp(seconds: number, micros: number): void {
    const total = (seconds - EPOCH_SECONDS) * 1e6 + micros;
    if (Math.abs(total) < 9e15) this.int64(total);
    else this.bigInt64(BigInt(seconds - EPOCH_SECONDS) * 1_000_000n + BigInt(micros));
  }

  inet(address: Uint8Array): void {
    const { out } = this;
    out.byte(address.length === 4 ? INET_FAMILY.v4 : INET_FAMILY.v6);
    out.byte(8 * address.length);
    out.byte(0);
    out.byte(address.length);
    out.append(address);
  }

  bytea(value: Buffer): void {
    this.out.append(value);
  }

  private int64(value: number): void {
    const at = this.out.advance(8);
    this.out.view.setInt32(at, Math.floor(value / 2 ** 32));
    this.out.view.setInt32(at + 4, value | 0);
  }

  private bigInt64(value: bigint): void {
    const at = this.out.advance(8);
    this.out.view.setBigInt64(at, value);
  }

  /** Takes plain decimal notation. The format has base-10000 digits, without zeros at either end. */
  private numeric(text: string): void {
    const [whole = '', fraction = ''] = text.replace('-', '').split('.');
    const wholeGroups = Math.ceil(whole.length / 4);
    const padded = whole.padStart(4 * wholeGroups, '0') + fraction.padEnd(4 * Math.ceil(fraction.length / 4), '0');
    const groups = Array.from(padded.match(/..../g) ?? [], Number);
    const first = groups.findIndex(Boolean);
    const significant = first < 0 ? [] : groups.slice(first, groups.findLastIndex(Boolean) + 1);
    const { out } = this;
    out.int16(significant.length);
    out.int16(first < 0 ? 0 : wholeGroups - 1 - first);
    out.int16(first >= 0 && text.startsWith('-') ? NUMERIC_NEGATIVE : 0);
    out.int16(fraction.length);
    for (const group of significant) out.int16(group);
  }
}
