// timestamp.extractor: the time that a record is filed under.
import { LRUCache } from 'lru-cache';
import { DateTime, type Zone } from 'luxon';
import { parseCommonIso } from '../../rows/dates/iso.js';
import { BadRecord, type SinkRecord } from '../contract.js';
import type { Encoded } from '../convert/converter.js';
import type { SinkSettings } from '../settings.js';
import { fieldReader, type FieldValue } from './fields.js';

const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
const FIRST_TIME = Date.parse('0001-01-02');
const END_TIME = Date.parse('9999-12-31');
const PER_MILLISECOND: Readonly<Record<string, bigint>> = { micros: 1000n, nanos: 1_000_000n };

/** Times and offsets are in milliseconds. */
export type Extractor = (record: SinkRecord, value: Encoded) => number;
type OffsetAt = (time: number) => number;

export function inRange(time: number, what: string): number {
  if (time >= FIRST_TIME && time < END_TIME) return time;
  throw new BadRecord(`${what} is not a time in the years 1 to 9999.`, 'TASK_PUT');
}

/** A zone's offset is slow to find, and seldom differs between the ends of an hour. */
export function offsetsOf(zone: Zone): OffsetAt {
  const exact: OffsetAt = (time) => zone.offset(time) * MINUTE;
  const byHour = new LRUCache<number, number>({ max: 50_000, memoMethod: (hour) => exact(hour * HOUR) });
  return (time) => {
    const hour = Math.floor(time / HOUR);
    const offset = byHour.memo(hour);
    return offset === byHour.memo(hour + 1) ? offset : exact(time);
  };
}

function timeReader(zone: Zone, offsetAt: OffsetAt): (field: FieldValue) => number {
  const instant = { seconds: 0, nanos: 0 };
  const fromLocal = (local: number): number => {
    const offset = offsetAt(local - DAY);
    if (offset === offsetAt(local + DAY)) return local - offset;
    return DateTime.fromMillis(local, { zone: 'UTC' }).setZone(zone, { keepLocalTime: true }).toMillis();
  };
  const fromText = (text: string): number => {
    const bytes = Buffer.from(text);
    if (!parseCommonIso(bytes, 0, bytes.length, instant))
      return /^\d{4}-\d\d-\d\d/.test(text) ? DateTime.fromISO(text, { zone, setZone: true }).toMillis() : NaN;
    const time = instant.seconds * 1000 + Math.floor(instant.nanos / 1e6);
    return /(Z|[+-]..:..)$/.test(text) ? time : fromLocal(time);
  };
  return ({ value, logical = '' }) => {
    if (typeof value === 'string') return fromText(value.replace(' ', 'T'));
    if (typeof value === 'number') return logical === 'date' ? fromLocal(value * DAY) : value;
    if (typeof value !== 'bigint') return NaN;
    const unit = PER_MILLISECOND[logical.slice(logical.lastIndexOf('-') + 1)];
    const time = Number(unit ? value / unit - (value % unit < 0n ? 1n : 0n) : value);
    return logical.startsWith('local-') ? fromLocal(time) : time;
  };
}

/** Undefined where a record's time is that of its writing. */
export function extractorOf(settings: SinkSettings, offsetAt: OffsetAt): Extractor | undefined {
  switch (settings['timestamp.extractor']) {
    case 'wallclock':
      return undefined;
    case 'record':
      return ({ timestamp }) => inRange(timestamp < 0 ? NaN : timestamp, "The record's timestamp");
    case 'recordfield': {
      const name = settings['timestamp.field'];
      const [what, read, timeOf] = [`Field ${name}`, fieldReader(name), timeReader(settings.timezone, offsetAt)];
      return (_, value) => inRange(timeOf(read(value)), what);
    }
  }
}
