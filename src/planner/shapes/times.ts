import type { Node } from 'libpg-query';
import { bounds } from '../../catalog/probes.js';
import { asCall, asCast, asOperation } from '../../sql/nodes.js';
import { constantOf } from '../constants.js';
import { ZONE_ERA } from '../context.js';
import { leaveToQuery } from '../filters/subqueries.js';
import { gcd, shifted, tidy, type Line, type Shape, type Subject } from './shape.js';

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
/** Where `time_bucket` counts from. */
const BUCKET_ORIGIN = Date.UTC(2000, 0, 3);
const CALENDAR_FIELDS = /^(day|dow|doy|isodow|week|month|quarter|year|isoyear|decade|century|millennium)s?$/;
const SORTABLE_FORMAT = /^YYYY([-/.]?MM([-/.]?DD(( |"T")?HH24(:?MI(:?SS)?)?)?)?)?$/;
const CLOCK_FIELDS = new Map<string, Line>([
  ['hour', { unit: HOUR, shift: 0, period: 24 }],
  ['minute', { unit: MINUTE, shift: 0, period: 60 }],
  ['second', { unit: SECOND, shift: 0, period: 60 }],
]);

/** The shape of `parent`, whose operand is a point in time. Undefined where nothing can be said. */
export async function stepTime(
  subject: Subject,
  shape: Shape,
  operand: Node,
  parent: Node,
): Promise<Shape | undefined> {
  const type = asCall(parent)?.name === 'date' ? 'date' : asCast(parent)?.type;
  if (type === shape.type) return shape;
  if (type === 'date') return truncate(await toLocal(subject, shape), DAY, 'date', DAY);
  if (type === 'timestamp') return withType(await toLocal(subject, shape), type);
  if (type === 'timestamptz') return withType(await changeZone(subject, shape), type);
  const operation = asOperation(parent);
  if (operation?.operator === '+' || (operation?.operator === '-' && operation.left === operand)) {
    return addInterval(subject, shape, operation.left === operand ? operation.right : operation.left);
  }
  const { name, args = [], call } = asCall(parent) ?? {};
  const { context } = subject.planning;
  if (call?.over) return undefined;
  if (name === 'to_char') return formatted(subject, shape, await constantOf(args[1], 'text', context));
  if (args[1] !== operand) return undefined;
  if (name === 'date_bin' || name === 'time_bucket') return bin(subject, shape, args[0]!, args[2]);
  if (name === 'timezone') {
    return withType(
      await changeZone(subject, shape, args[0]),
      shape.type === 'timestamp' ? 'timestamptz' : 'timestamp',
    );
  }
  if (name !== 'date_trunc' && name !== 'extract' && name !== 'date_part') return undefined;
  const field = (await constantOf(args[0], 'text', context))?.toLowerCase() ?? '';
  const resultType = name === 'extract' ? 'numeric' : 'float8';
  if (field === 'epoch' && name !== 'date_trunc') {
    // Dividing microseconds can round a value over the edge of its bucket.
    const line = shape.line && subject.column.copy?.type === 'date' ? { ...shape.line, unit: SECOND } : undefined;
    return { ...shape, type: resultType, line };
  }
  const clock = CLOCK_FIELDS.get(field);
  if (!clock && !CALENDAR_FIELDS.test(field)) return undefined;
  const local = await toLocal(subject, shape, args[2]);
  if (name === 'date_trunc')
    return truncate(local, clock?.unit ?? DAY, shape.type, field === 'day' ? DAY : clock?.unit);
  const whole = field === 'second' ? local : truncate(local, clock?.unit ?? DAY, resultType);
  const line = clock && local?.line && { ...clock, shift: local.line.shift };
  return (
    whole && { ...whole, type: resultType, line, width: undefined, isMonotone: whole.isMonotone && field === 'year' }
  );
}

function toLocal(subject: Subject, shape: Shape, zone?: Node): Promise<Shape | undefined> {
  return shape.type === 'timestamptz' ? changeZone(subject, shape, zone) : Promise.resolve(shape);
}

/** To or from a zone's local time. */
async function changeZone(subject: Subject, shape: Shape, zone?: Node): Promise<Shape | undefined> {
  const { context, types } = subject.planning;
  const name = zone && types.of(zone) === 'text' ? await constantOf(zone, 'text', context) : undefined;
  if (zone && !name) return undefined;
  // A zone that does not exist is an error only once a row needs it.
  const history = await context.zoneOffsets(name ?? undefined).catch((error: unknown) => leaveToQuery(error) ?? null);
  if (history === null) return undefined;
  if (!history) return shape;
  const followsClockChanges = { ...shape, followsClockChanges: true };
  if (!shape.line) return followsClockChanges;
  // Only recent rules matter, and they are rounder than old ones. Intervals move a time by a year at most.
  const { min } = await subject.scan.table.estimate(bounds, subject.column);
  const since = Math.max(ZONE_ERA.from, Math.min(min, ZONE_ERA.to) - 800 * DAY);
  if (!(await subject.scan.isWithin(subject.column, since + 400 * DAY, ZONE_ERA.to - 400 * DAY)))
    return { ...followsClockChanges, line: undefined };
  const past = history.transitions.filter((seconds) => seconds * SECOND < since).length;
  const steps = [...history.transitions.subarray(past), ...history.offsets.subarray(past)];
  return shifted(followsClockChanges, steps.reduce(gcd, 0) * SECOND);
}

function truncate(shape: Shape | undefined, unit: number, type: string | undefined, width?: number): Shape | undefined {
  return (
    shape && {
      ...shape,
      type,
      line: undefined,
      grain: shape.line ? gcd(shape.line.shift, unit) : shape.grain,
      width: shape.line && width,
    }
  );
}

async function intervalOf(
  subject: Subject,
  node: Node,
): Promise<{ months: number; days: number; milliseconds: number } | undefined> {
  const [months, days, seconds] =
    (await constantOf(node, 'interval', subject.planning.context))?.split(' ').map(Number) ?? [];
  const milliseconds = tidy(seconds! * SECOND);
  return Number.isSafeInteger(milliseconds) ? { months: months!, days: days!, milliseconds } : undefined;
}

async function addInterval(subject: Subject, shape: Shape, node: Node): Promise<Shape | undefined> {
  const interval = shape.type === 'date' ? undefined : await intervalOf(subject, node);
  if (!interval) return undefined;
  const { months, days, milliseconds } = interval;
  const local = months || days ? await toLocal(subject, shape) : shape;
  const moved = local && shifted(local, gcd(months || days ? DAY : 0, milliseconds));
  // The last days of a month all land on the last day of a shorter one.
  const isMonotone = shape.isMonotone && months === 0;
  const isFar = Math.abs(months) * 31 + Math.abs(days) + Math.abs(milliseconds) / DAY > 100;
  return moved && { ...moved, isMonotone, line: isFar ? undefined : moved.line };
}

async function bin(subject: Subject, shape: Shape, width: Node, origin: Node | undefined): Promise<Shape | undefined> {
  const interval = await intervalOf(subject, width);
  const start = origin
    ? tidy(Number((await constantOf(origin, 'time', subject.planning.context)) ?? NaN) * SECOND)
    : BUCKET_ORIGIN;
  if (!interval || !Number.isSafeInteger(start) || shape.type !== 'timestamptz') return undefined;
  const length = interval.months ? DAY : interval.days * DAY + interval.milliseconds;
  return length > 0 ? truncate(shape, gcd(length, start), shape.type, interval.months ? undefined : length) : undefined;
}

async function formatted(
  subject: Subject,
  shape: Shape,
  format: string | null | undefined,
): Promise<Shape | undefined> {
  if (!format || /ms|us|ff/i.test(format)) return undefined;
  const unit = /ss/i.test(format) ? SECOND : /mi/i.test(format) ? MINUTE : /hh|[ap]\.?m/i.test(format) ? HOUR : DAY;
  const text = truncate(await toLocal(subject, shape), unit, 'text');
  // Digits sort as their times do while a year has four.
  const keepsOrder =
    shape.isMonotone &&
    shape.line !== undefined &&
    SORTABLE_FORMAT.test(format === format.toLowerCase() ? format.toUpperCase() : format) &&
    (await subject.scan.isWithin(subject.column, Date.UTC(1000, 0), Date.UTC(9000, 0)));
  return text && { ...text, isMonotone: keepsOrder };
}

function withType(shape: Shape | undefined, type: string): Shape | undefined {
  return shape && { ...shape, type };
}
