import type { Format } from '../sql/result.js';
import type { ColumnType, SqlType } from '../sql/types.js';
import { Char, POWERS_OF_TEN } from './ascii.js';
import type { ZoneOffsets } from './contract.js';
import { civilDate, SECONDS_PER_DAY, type CivilDate } from './dates/calendar.js';
import { formatIpv6 } from './ip-address.js';
import { splitExponential } from './numbers.js';
import type { Output } from './output.js';
import type { ValueSink } from './values.js';

const { colon, dot, minus, plus, space, zero } = Char;

/**
 * Whether the encoders give the bytes that PostgreSQL would send. `settings` holds those that differ from the defaults,
 * by lower-case name. The time zone is no obstacle, as long as the encoder is given its offsets.
 */
export function canEncodeDirectly(column: ColumnType, format: Format, settings: ReadonlyMap<string, string>): boolean {
  if (format === 'binary') return true;
  switch (column.type) {
    case 'timestamptz':
      return /^iso\b/i.test(settings.get('datestyle') ?? 'ISO');
    case 'float8':
      return Number(settings.get('extra_float_digits') ?? 1) > 0;
    case 'bytea':
      return (settings.get('bytea_output') ?? 'hex').toLowerCase() === 'hex';
    default:
      return true;
  }
}

/** Writes values as PostgreSQL's output functions do. A varchar column takes the text of a value of any type. */
export class TextSink implements ValueSink {
  constructor(
    protected readonly out: Output,
    private readonly type: SqlType,
    private readonly zone: ZoneOffsets | undefined,
  ) {}

  utf8(view: DataView, start: number, end: number): void {
    this.out.copy(view, start, end);
  }

  string(value: string): void {
    this.out.string(value);
  }

  digits(view: DataView, start: number, end: number): void {
    this.out.copy(view, start, end);
  }

  integer(value: number): void {
    if (value < 0) this.out.byte(minus);
    this.out.digits(Math.abs(value), 1);
  }

  bigint(value: bigint): void {
    if (this.type === 'float8') this.float(Number(value));
    else this.out.ascii(String(value));
  }

  float(value: number): void {
    this.out.ascii(formatFloat(value));
  }

  decimal(digits: number, scale: number): void {
    const power = POWERS_OF_TEN[scale]!;
    const magnitude = Math.abs(digits);
    if (magnitude * 1e4 < power) return this.float(digits / power);
    if (digits < 0) this.out.byte(minus);
    const whole = Math.floor(magnitude / power);
    this.out.digits(whole, 1);
    this.fraction(magnitude - whole * power, scale);
  }

  boolean(value: boolean): void {
    if (this.type === 'varchar') this.out.ascii(String(value));
    else this.out.byte(value ? Char.t : Char.f);
  }

  timestamp(seconds: number, micros: number): void {
    const { out } = this;
    const offset = this.zone ? offsetAt(this.zone, seconds) : 0;
    const day = Math.floor((seconds + offset) / SECONDS_PER_DAY);
    const { year, month, dayOfMonth } = dateOf(day);
    const time = (seconds + offset - day * SECONDS_PER_DAY) | 0;
    out.digits(year > 0 ? year : 1 - year, 4);
    const at = out.advance('-MM-DD HH:MM:SS'.length);
    const { view } = out;
    putPart(view, at, minus, month);
    putPart(view, at + 3, minus, dayOfMonth);
    putPart(view, at + 6, space, (time / 3600) | 0);
    putPart(view, at + 9, colon, ((time / 60) | 0) % 60);
    putPart(view, at + 12, colon, time % 60);
    if (micros % 1000 === 0) this.fraction((micros / 1000) | 0, 3);
    else this.fraction(micros, 6);
    const distance = Math.abs(offset);
    this.offsetPart(offset < 0 ? minus : plus, (distance / 3600) | 0);
    if (distance % 3600 !== 0) this.offsetPart(colon, ((distance / 60) | 0) % 60);
    if (distance % 60 !== 0) this.offsetPart(colon, distance % 60);
    if (year <= 0) out.ascii(' BC');
  }

  inet(address: Uint8Array): void {
    if (address.length > 4) return this.out.ascii(formatIpv6(address));
    for (let i = 0; i < 4; i++) {
      if (i > 0) this.out.byte(dot);
      this.out.digits(address[i]!, 1);
    }
  }

  bytea(value: Buffer): void {
    this.out.string(`\\x${value.toString('hex')}`);
  }

  private offsetPart(separator: number, value: number): void {
    const at = this.out.advance(3);
    putPart(this.out.view, at, separator, value);
  }

  private fraction(digits: number, scale: number): void {
    if (digits === 0) return;
    const { out } = this;
    out.byte(dot);
    out.digits(digits, scale);
    while (out.bytes[out.length - 1] === zero) out.length--;
  }
}

/** The days of a dozen years each have a place. */
const KEPT_DAYS = 4096;
const keptDays = new Float64Array(KEPT_DAYS).fill(NaN);
const keptDates = Array<CivilDate>(KEPT_DAYS).fill(civilDate(0));

function dateOf(day: number): CivilDate {
  const place = day & (KEPT_DAYS - 1);
  if (keptDays[place] !== day) keptDates[place] = civilDate((keptDays[place] = day));
  return keptDates[place]!;
}

/** A separator and two digits. */
function putPart(view: DataView, at: number, separator: number, value: number): void {
  const tens = (value / 10) | 0;
  view.setUint8(at, separator);
  view.setUint16(at + 1, ((zero + tens) << 8) | (zero + value - 10 * tens));
}

function offsetAt({ transitions, offsets }: ZoneOffsets, seconds: number): number {
  let low = 0;
  for (let high = transitions.length; low < high;) {
    const middle = (low + high) >> 1;
    if (transitions[middle]! <= seconds) low = middle + 1;
    else high = middle;
  }
  return offsets[low]!;
}

function formatFloat(value: number): string {
  const magnitude = Math.abs(value);
  if (magnitude === 0) return Object.is(value, -0) ? '-0' : '0';
  if ((magnitude >= 1e-4 && magnitude < 1e15) || !Number.isFinite(value)) return String(value);
  let text = magnitude.toExponential();
  if (magnitude >= 2 ** 53) {
    for (let places = splitExponential(text).digits.length; !isStrictlyNearest(text, magnitude); places++) {
      text = magnitude.toExponential(places);
    }
  }
  return (value < 0 ? '-' : '') + text.replace(/(?<=e[+-])\d$/, '0$&');
}

/** Unlike JavaScript, PostgreSQL never prints a decimal halfway between two doubles, such as 1e23. */
function isStrictlyNearest(text: string, integer: number): boolean {
  const { digits, exponent } = splitExponential(text);
  const tenths = BigInt(digits) * 10n ** BigInt(exponent + 2 - digits.length);
  return [tenths - 1n, tenths + 1n].every((neighbour) => Number(`${neighbour}e-1`) === integer);
}
