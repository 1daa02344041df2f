import type { Node } from 'libpg-query';
import { bounds } from '../catalog/probes.js';
import type { Column } from '../catalog/table.js';
import { asCall, asCast, asOperation } from '../sql/nodes.js';
import { walk } from '../sql/tree.js';
import { constantOf, numberOf } from './constants.js';
import { ZONE_ERA } from './context.js';
import type { Planning } from './planning.js';
import type { Scan } from './scan.js';
import { INTEGER_TYPES, isLossless, isNumberType } from './types.js';

/**
 * How an expression varies with the one column that it uses. Lengths are in the column's own unit, which for dates is
 * the millisecond.
 */
export interface Shape {
  readonly type: string | undefined;
  /** It never falls as the column grows, but for what `followsClockChanges` says. */
  readonly isMonotone: boolean;
  /** It may step back by some hours when a zone's clocks do. */
  readonly followsClockChanges: boolean;
  /** It is constant within each bucket of this width. */
  readonly grain?: number;
  /** It takes another value in each bucket of this width. */
  readonly width?: number;
  /** It is `(column + offset) / unit`, rounded down if it has a grain, and perhaps modulo `period`. */
  readonly line?: Line;
}

interface Line {
  readonly unit: number;
  /** The offset is a multiple of this, and changes only at multiples of it. Zero means no offset. */
  readonly shift: number;
  readonly period?: number;
}

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
/** Where `time_bucket` counts from. */
const BUCKET_ORIGIN = Date.UTC(2000, 0, 3);
const CALENDAR_FIELDS = /^(day|dow|doy|isodow|week|month|quarter|year|isoyear|decade|century|millennium)s?$/;
const CLOCK_FIELDS = new Map<string, Line>([
  ['hour', { unit: HOUR, shift: 0, period: 24 }],
  ['minute', { unit: MINUTE, shift: 0, period: 60 }],
  ['second', { unit: SECOND, shift: 0, period: 60 }],
]);

export function gcd(a: number, b: number): number {
  return b === 0 ? Math.abs(a) : gcd(b, a % b);
}

/** Products such as 1000 × 0.2 are whole in SQL's decimals, and nearly so in ours. */
function tidy(value: number): number {
  return Number(value.toPrecision(15));
}

function operandsOf(node: Node): readonly Node[] {
  const operation = asOperation(node);
  return operation
    ? [operation.left, operation.right]
    : asCast(node)
      ? [asCast(node)!.arg]
      : (asCall(node)?.args ?? []);
}

/** The cast, operator or function that each node is an operand of. */
export function parentsIn(tree: unknown): Map<Node, Node> {
  const parents = new Map<Node, Node>();
  walk(tree, (node) => operandsOf(node).forEach((operand) => parents.set(operand, node)));
  return parents;
}

/** Follows one column up through the expressions around it. */
class Climber {
  constructor(
    private readonly scan: Scan,
    private readonly column: Column,
    private readonly planning: Planning,
  ) {}

  /** Undefined where nothing can be said of `parent`. */
  async step(shape: Shape, operand: Node, parent: Node): Promise<Shape | undefined> {
    const isTime = shape.type === 'timestamptz' || shape.type === 'timestamp' || shape.type === 'date';
    if (isTime) return this.#stepTime(shape, operand, parent);
    return isNumberType(shape.type) ? this.#stepNumber(shape, operand, parent) : undefined;
  }

  async #stepTime(shape: Shape, operand: Node, parent: Node): Promise<Shape | undefined> {
    const type = asCast(parent)?.type;
    if (type === shape.type) return shape;
    if (type === 'date') return this.#truncate(await this.#toLocal(shape), DAY, 'date', DAY);
    if (type === 'timestamp') return withType(await this.#toLocal(shape), type);
    if (type === 'timestamptz') return withType(await this.#changeZone(shape), type);
    const operation = asOperation(parent);
    if (operation?.operator === '+' || (operation?.operator === '-' && operation.left === operand)) {
      return this.#addInterval(shape, operation.left === operand ? operation.right : operation.left);
    }
    const { name, args = [], call } = asCall(parent) ?? {};
    const { context } = this.planning;
    if (call?.over) return undefined;
    if (name === 'to_char') return this.#format(shape, await constantOf(args[1], 'text', context));
    if (args[1] !== operand) return undefined;
    if (name === 'date_bin' || name === 'time_bucket') return this.#bin(shape, args[0]!, args[2]);
    if (name === 'timezone') {
      return withType(await this.#changeZone(shape, args[0]), shape.type === 'timestamp' ? 'timestamptz' : 'timestamp');
    }
    if (name !== 'date_trunc' && name !== 'extract' && name !== 'date_part') return undefined;
    const field = (await constantOf(args[0], 'text', context))?.toLowerCase() ?? '';
    const resultType = name === 'extract' ? 'numeric' : 'float8';
    if (field === 'epoch' && name !== 'date_trunc') {
      // Dividing microseconds can round a value over the edge of its bucket.
      const line = shape.line && this.column.copy?.type === 'date' ? { ...shape.line, unit: SECOND } : undefined;
      return { ...shape, type: resultType, line };
    }
    const clock = CLOCK_FIELDS.get(field);
    if (!clock && !CALENDAR_FIELDS.test(field)) return undefined;
    const local = await this.#toLocal(shape, args[2]);
    if (name === 'date_trunc')
      return this.#truncate(local, clock?.unit ?? DAY, shape.type, field === 'day' ? DAY : clock?.unit);
    const whole = field === 'second' ? local : this.#truncate(local, clock?.unit ?? DAY, resultType);
    const line = clock && local?.line && { ...clock, shift: local.line.shift };
    return (
      whole && { ...whole, type: resultType, line, width: undefined, isMonotone: whole.isMonotone && field === 'year' }
    );
  }

  #toLocal(shape: Shape, zone?: Node): Promise<Shape | undefined> {
    return shape.type === 'timestamptz' ? this.#changeZone(shape, zone) : Promise.resolve(shape);
  }

  /** To or from a zone's local time. */
  async #changeZone(shape: Shape, zone?: Node): Promise<Shape | undefined> {
    const { context, types } = this.planning;
    const name = zone && types.of(zone) === 'text' ? await constantOf(zone, 'text', context) : undefined;
    if (zone && !name) return undefined;
    const history = await context.zoneOffsets(name ?? undefined);
    if (!history) return shape;
    const followsClockChanges = { ...shape, followsClockChanges: true };
    if (!shape.line) return followsClockChanges;
    // Only recent rules matter, and they are rounder than old ones. Intervals move a time by a year at most.
    const { min } = await this.scan.table.estimate(bounds, this.column);
    const since = Math.max(ZONE_ERA.from, Math.min(min, ZONE_ERA.to) - 800 * DAY);
    if (!(await this.scan.isWithin(this.column, since + 400 * DAY, ZONE_ERA.to - 400 * DAY)))
      return { ...followsClockChanges, line: undefined };
    const past = history.transitions.filter((seconds) => seconds * SECOND < since).length;
    const steps = [...history.transitions.subarray(past), ...history.offsets.subarray(past)];
    return shifted(followsClockChanges, steps.reduce(gcd, 0) * SECOND);
  }

  #truncate(shape: Shape | undefined, unit: number, type: string | undefined, width?: number): Shape | undefined {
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

  async #interval(node: Node): Promise<{ months: number; days: number; milliseconds: number } | undefined> {
    const [months, days, seconds] =
      (await constantOf(node, 'interval', this.planning.context))?.split(' ').map(Number) ?? [];
    const milliseconds = tidy(seconds! * SECOND);
    return Number.isSafeInteger(milliseconds) ? { months: months!, days: days!, milliseconds } : undefined;
  }

  async #addInterval(shape: Shape, node: Node): Promise<Shape | undefined> {
    const interval = await this.#interval(node);
    if (!interval || shape.type === 'date') return undefined;
    const { months, days, milliseconds } = interval;
    const local = months || days ? await this.#toLocal(shape) : shape;
    const moved = local && shifted(local, gcd(months || days ? DAY : 0, milliseconds));
    // The last days of a month all land on the last day of a shorter one.
    const isMonotone = shape.isMonotone && months === 0;
    const isFar = Math.abs(months) * 31 + Math.abs(days) + Math.abs(milliseconds) / DAY > 100;
    return moved && { ...moved, isMonotone, line: isFar ? undefined : moved.line };
  }

  async #bin(shape: Shape, width: Node, origin: Node | undefined): Promise<Shape | undefined> {
    const interval = await this.#interval(width);
    const start = origin
      ? tidy(Number((await constantOf(origin, 'time', this.planning.context)) ?? NaN) * SECOND)
      : BUCKET_ORIGIN;
    if (!interval || !Number.isSafeInteger(start) || shape.type !== 'timestamptz') return undefined;
    const length = interval.months ? DAY : interval.days * DAY + interval.milliseconds;
    return length > 0
      ? this.#truncate(shape, gcd(length, start), shape.type, interval.months ? undefined : length)
      : undefined;
  }

  async #format(shape: Shape, format: string | null | undefined): Promise<Shape | undefined> {
    if (!format || /ms|us|ff/i.test(format)) return undefined;
    const unit = /ss/i.test(format) ? SECOND : /mi/i.test(format) ? MINUTE : /hh|[ap]\.?m/i.test(format) ? HOUR : DAY;
    const formatted = this.#truncate(await this.#toLocal(shape), unit, 'text');
    return formatted && { ...formatted, isMonotone: false };
  }

  async #stepNumber(shape: Shape, operand: Node, parent: Node): Promise<Shape | undefined> {
    const type = this.planning.types.of(parent);
    if (!isNumberType(type)) return undefined;
    const bent = { ...shape, type, line: undefined, width: undefined };
    if (asCast(parent)) {
      const keepsValue = isLossless(shape.type!, type!) || (shape.type !== 'float8' && type === 'float8');
      return keepsValue ? { ...shape, type } : bent;
    }
    const { name, args = [] } = asCall(parent) ?? {};
    if (name === 'floor' || (name === 'trunc' && args.length === 1))
      return this.#roundDown({ ...shape, type, width: undefined }, name === 'trunc');
    if (name === 'ceil' || name === 'ceiling' || (name === 'round' && args.length === 1)) return bent;
    const operation = asOperation(parent);
    if (!operation || !['+', '-', '*', '/'].includes(operation.operator)) return undefined;
    const { operator, left, right } = operation;
    if (left !== operand && (operator === '-' || operator === '/')) return undefined;
    const constant = await numberOf(left === operand ? right : left, this.planning.context);
    if (constant === undefined) return undefined;
    const { line, grain } = shape;
    if (operator === '+' || operator === '-') {
      const keepsLine =
        line && !line.period && type !== 'float8' && Number.isSafeInteger(constant) && Number.isInteger(line.unit);
      // The sum may be negative, where dividing integers does not round down.
      return keepsLine && type === 'numeric' ? shifted({ ...shape, type }, constant * line.unit) : bent;
    }
    if (constant <= 0) return undefined;
    if (operator === '*') return { ...bent, width: shape.width };
    if (!line) return bent;
    const period = line.period && line.period / constant;
    const isExactInFloats = this.column.type === 'float8' ? line.unit === 1 && !grain : Number.isInteger(constant);
    if (((grain || period) && !Number.isInteger(constant)) || !Number.isInteger(period ?? 0)) return bent;
    if (type === 'float8' && !isExactInFloats) return bent;
    const divided = {
      ...bent,
      line: { ...line, period, unit: this.column.type === 'float8' ? constant : tidy(line.unit * constant) },
    };
    return INTEGER_TYPES.includes(type!) ? this.#roundDown(divided, true) : divided;
  }

  async #roundDown(shape: Shape, isTowardZero: boolean): Promise<Shape> {
    const { line } = shape;
    const isPositive = async (): Promise<boolean> =>
      line?.period !== undefined ||
      (line?.shift === 0 && (await this.scan.isWithin(this.column, -Number.MIN_VALUE, Infinity)));
    if (!line || (isTowardZero && !(await isPositive()))) return { ...shape, line: undefined };
    if (this.column.type === 'float8') return { ...shape, line: undefined, grain: line.unit, width: line.unit };
    return Number.isSafeInteger(line.unit)
      ? { ...shape, grain: gcd(line.shift, line.unit), width: line.period ? undefined : line.unit }
      : { ...shape, line: undefined };
  }
}

function withType(shape: Shape | undefined, type: string): Shape | undefined {
  return shape && { ...shape, type };
}

function shifted(shape: Shape, by: number): Shape {
  return { ...shape, line: shape.line && { ...shape.line, shift: gcd(shape.line.shift, by) } };
}

/** The largest expression around a column's reference that we can describe, and its shape. */
export async function climb(
  reference: Node,
  parents: ReadonlyMap<Node, Node>,
  scan: Scan,
  planning: Planning,
): Promise<{ top: Node; shape: Shape }> {
  const column = scan.columnOf(reference)!;
  const climber = new Climber(scan, column, planning);
  const type = planning.types.of(reference);
  const grain = INTEGER_TYPES.includes(type ?? '') ? 1 : undefined;
  let [top, shape]: [Node, Shape] = [
    reference,
    { type, isMonotone: true, followsClockChanges: false, grain, line: { unit: 1, shift: 0 } },
  ];
  for (let parent = parents.get(top); parent; parent = parents.get(top)) {
    const next = await climber.step(shape, top, parent);
    if (!next) break;
    [top, shape] = [parent, next];
  }
  return { top, shape };
}
