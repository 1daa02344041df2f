import { LRUCache } from 'lru-cache';
import { DateTime, type Zone } from 'luxon';
import { partitionName } from '../../hive/partition-names.js';
import { BadRecord } from '../contract.js';
import type { Encoded } from '../convert/converter.js';
import type { SinkSettings } from '../settings.js';
import { fieldReader, type FieldValue } from './fields.js';
import { formatPath, keyOf, readPathFormat, type PathFormat } from './path-format.js';
import { DAY, extractorOf, HOUR, inRange, offsetsOf, type Extractor } from './times.js';

const DAILY = "'year'=YYYY/'month'=MM/'day'=dd";
/** Of a name in HDFS and in most local file systems. */
const MAX_NAME_BYTES = 255;
const MAX_REMEMBERED = 10_000;

export interface Partitioner {
  /** What stands before `=` in the name of each level of directories, unescaped. */
  readonly keys: readonly string[];
  /** Whether the keys name fields of the records. */
  readonly isByField: boolean;
  /** In milliseconds since 1970. Absent where a record's time is that of its writing. */
  readonly timeOf?: Extractor;
  /** Gives the function that places one Kafka partition's records, by a path inside the topic's directory. */
  placer(partition: number): (value: Encoded, time: number) => string;
}

function refuse(problem: string): never {
  throw new BadRecord(problem, 'TASK_PUT');
}

function textOf({ value, logical }: FieldValue, name: string): string | null {
  if (value === null) return null;
  if (logical === 'date') return new Date(inRange(Number(value) * DAY, `Field ${name}`)).toISOString().slice(0, 10);
  if (typeof value !== 'object') return String(value);
  return refuse(`Field ${name} must be a string, a number or a boolean to partition by.`);
}

/** Gives what adds a field's level to the directory of the fields before it. */
function levelOf(name: string): (parent: string, value: Encoded) => string {
  const read = fieldReader(name);
  // Escaping and joining anew would give each record a string that must be hashed again to find its file.
  const known = new Map<string, Map<string | null, string>>();
  let count = 0;
  return (parent, value) => {
    const text = textOf(read(value), name);
    const found = known.get(parent)?.get(text);
    if (found) return found;
    const level = partitionName([name], [text]);
    if (Buffer.byteLength(level) > MAX_NAME_BYTES)
      refuse(`Field ${name} is too long for a directory's name of ${MAX_NAME_BYTES} bytes.`);
    if (++count % MAX_REMEMBERED === 0) known.clear();
    const directory = parent ? `${parent}/${level}` : level;
    known.set(parent, (known.get(parent) ?? new Map<string | null, string>()).set(text, directory));
    return directory;
  };
}

function byFields(names: readonly string[]): Partitioner {
  const levels = names.map(levelOf);
  const place = (value: Encoded): string => levels.reduce((parent, level) => level(parent, value), '');
  return { keys: names, isByField: true, placer: () => place };
}

function byTime(format: PathFormat, duration: number, settings: SinkSettings): Partitioner {
  const { timezone, locale } = settings;
  const offsetAt = offsetsOf(timezone);
  const paths = new LRUCache<number, string>({
    max: MAX_REMEMBERED,
    memoMethod: (local) => formatPath(format, DateTime.fromMillis(local, { zone: 'UTC', locale })),
  });
  const place = (_: Encoded, time: number): string =>
    paths.memo(Math.floor((time + offsetAt(time)) / duration) * duration);
  const keys = format.map((pieces) => keyOf(pieces) ?? '');
  return { keys, isByField: false, timeOf: extractorOf(settings, offsetAt), placer: () => place };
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
