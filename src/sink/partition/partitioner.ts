import { LRUCache } from 'lru-cache';
import { DateTime, type Zone } from 'luxon';
import { escapePartitionValue } from '../../hive/partition-names.js';
import { BadRecord, type SinkRecord } from '../contract.js';
import type { Encoded } from '../convert/converter.js';
import type { SinkSettings } from '../settings.js';
import { fieldReader, type FieldValue } from './fields.js';
import { formatPath, keyOf, readPathFormat, type PathFormat } from './path-format.js';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const DAILY = "'year'=YYYY/'month'=MM/'day'=dd";
/** Of a name in HDFS and in most local file systems. */
const MAX_NAME_BYTES = 255;
const FIRST_TIME = Date.parse('0001-01-02');
const END_TIME = Date.parse('9999-12-31');
const PER_MILLISECOND: Readonly<Record<string, bigint>> = { micros: 1000n, nanos: 1_000_000n };

export interface Partitioner {
  /** What stands before `=` in the name of each level of directories, unescaped. */
  readonly keys: readonly string[];
  /** Whether the keys name fields of the records. */
  readonly isByField: boolean;
  /** In milliseconds since 1970. Absent where a record's time is that of its writing. */
  readonly timeOf?: (record: SinkRecord, value: Encoded) => number;
  /** Gives the function that places one Kafka partition's records, by a path inside the topic's directory. */
  placer(partition: number): (value: Encoded, time: number) => string;
}

function refuse(problem: string): never {
  throw new BadRecord(problem, 'TASK_PUT');
}

function inRange(time: number, what: string): number {
  return time >= FIRST_TIME && time < END_TIME ? time : refuse(`${what} is not a time in the years 1 to 9999.`);
}

function textOf({ value, logical }: FieldValue, name: string): string | null {
  if (value === null) return null;
  if (logical === 'date') return new Date(inRange(Number(value) * DAY, `Field ${name}`)).toISOString().slice(0, 10);
  if (typeof value !== 'object') return String(value);
  return refuse(`Field ${name} must be a string, a number or a boolean to partition by.`);
}

function byFields(names: readonly string[]): Partitioner {
  const levels = names.map((name) => {
    const read = fieldReader(name);
    const prefix = `${escapePartitionValue(name)}=`;
    return (value: Encoded): string => {
      const directory = prefix + escapePartitionValue(textOf(read(value), name));
      if (directory.length * 3 <= MAX_NAME_BYTES || Buffer.byteLength(directory) <= MAX_NAME_BYTES) return directory;
      return refuse(`Field ${name} is too long for a directory's name of ${MAX_NAME_BYTES} bytes.`);
    };
  });
  return { keys: names, isByField: true, placer: () => (value) => levels.map((level) => level(value)).join('/') };
}

function millisecondsOf({ value, logical = '' }: FieldValue, zone: Zone): number {
  if (typeof value === 'number') return logical === 'date' ? localToUtc(value * DAY, zone) : value;
  if (typeof value === 'bigint') {
    const unit = PER_MILLISECOND[logical.slice(logical.lastIndexOf('-') + 1)] ?? 1n;
    const time = Number(value / unit - (value % unit < 0n ? 1n : 0n));
    return logical.startsWith('local-') ? localToUtc(time, zone) : time;
  }
  if (typeof value !== 'string' || !/^\d{4}-\d\d-\d\d/.test(value)) return NaN;
  return DateTime.fromISO(value.replace(' ', 'T'), { zone, setZone: true }).toMillis();
}

function localToUtc(local: number, zone: Zone): number {
  return DateTime.fromMillis(local, { zone: 'UTC' }).setZone(zone, { keepLocalTime: true }).toMillis();
}

function extractorOf(settings: SinkSettings): Partitioner['timeOf'] {
  switch (settings['timestamp.extractor']) {
    case 'wallclock':
      return undefined;
    case 'record':
      return ({ timestamp }) => inRange(timestamp < 0 ? NaN : timestamp, "The record's timestamp");
    case 'recordfield': {
      const name = settings['timestamp.field'];
      const what = `Field ${name}`;
      const read = fieldReader(name);
      return (_, value) => inRange(millisecondsOf(read(value), settings.timezone), what);
    }
  }
}

function byTime(format: PathFormat, duration: number, settings: SinkSettings): Partitioner {
  const { timezone, locale } = settings;
  // A zone's offset is slow to find, and changes only at whole minutes.
  const offsets = new LRUCache<number, number>({ max: 10_000, memoMethod: (at) => timezone.offset(at) * MINUTE });
  const paths = new LRUCache<number, string>({
    max: 10_000,
    memoMethod: (local) => formatPath(format, DateTime.fromMillis(local, { zone: 'UTC', locale })),
  });
  const place = (_: Encoded, time: number): string => {
    const local = time + offsets.memo(Math.floor(time / MINUTE) * MINUTE);
    return paths.memo(Math.floor(local / duration) * duration);
  };
  const keys = format.map((pieces) => keyOf(pieces) ?? '');
  return { keys, isByField: false, timeOf: extractorOf(settings), placer: () => place };
}

export function createPartitioner(settings: SinkSettings): Partitioner {
  switch (settings['partitioner.class']) {
    case 'Default':
      return {
        keys: ['partition'],
        isByField: false,
        placer: (partition) => {
          const directory = `partition=${partition}`;
          return () => directory;
        },
      };
    case 'Field':
      return byFields([...new Set(settings['partition.field.name'])]);
    case 'Daily':
      return byTime(readPathFormat(DAILY), DAY, settings);
    case 'Hourly':
      return byTime(readPathFormat(`${DAILY}/'hour'=HH`), HOUR, settings);
    case 'TimeBased':
      return byTime(settings['path.format']!, settings['partition.duration.ms']!, settings);
  }
}

/** The first multiple of the interval after `now`, counted from midnight, or else the next midnight. */
export function nextScheduledTime(now: number, interval: number, zone: Zone): number {
  const midnight = DateTime.fromMillis(now, { zone }).startOf('day');
  const next = midnight.toMillis() + (Math.floor((now - midnight.toMillis()) / interval) + 1) * interval;
  return interval > DAY ? next : Math.min(next, midnight.plus({ days: 1 }).toMillis());
}
