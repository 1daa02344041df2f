import type { Node } from 'libpg-query';
import { asCall, asCast, asOperation } from '../../sql/nodes.js';
import { numberOf } from '../constants.js';
import { INTEGER_TYPES, isLossless, isNumberType } from '../types.js';
import { gcd, shifted, tidy, type Shape, type Subject } from './shape.js';

/** The shape of `parent`, whose operand is a number. Undefined where nothing can be said. */
export async function stepNumber(
  subject: Subject,
  shape: Shape,
  operand: Node,
  parent: Node,
): Promise<Shape | undefined> {
  const type = subject.planning.types.of(parent);
  if (!isNumberType(type)) return undefined;
  const bent = { ...shape, type, line: undefined, width: undefined };
  if (asCast(parent)) {
    const keepsValue = isLossless(shape.type!, type!) || (shape.type !== 'float8' && type === 'float8');
    return keepsValue ? { ...shape, type } : bent;
  }
  const { name, args = [] } = asCall(parent) ?? {};
  if (name === 'floor' || (name === 'trunc' && args.length === 1))
    return roundDown(subject, { ...shape, type, width: undefined }, name === 'trunc');
  if (name === 'ceil' || name === 'ceiling' || (name === 'round' && args.length === 1)) return bent;
  const operation = asOperation(parent);
  if (!operation || !['+', '-', '*', '/'].includes(operation.operator)) return undefined;
  const { operator, left, right } = operation;
  if (left !== operand && (operator === '-' || operator === '/')) return undefined;
  const constant = await numberOf(left === operand ? right : left, subject.planning.context);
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
  const isExactInFloats = subject.column.type === 'float8' ? line.unit === 1 && !grain : Number.isInteger(constant);
  if (((grain || period) && !Number.isInteger(constant)) || !Number.isInteger(period ?? 0)) return bent;
  if (type === 'float8' && !isExactInFloats) return bent;
  const divided = {
    ...bent,
    line: { ...line, period, unit: subject.column.type === 'float8' ? constant : tidy(line.unit * constant) },
  };
  return INTEGER_TYPES.includes(type!) ? roundDown(subject, divided, true) : divided;
}

async function roundDown(subject: Subject, shape: Shape, isTowardZero: boolean): Promise<Shape> {
  const { line } = shape;
  const isPositive = async (): Promise<boolean> =>
    line?.period !== undefined ||
    (line?.shift === 0 && (await subject.scan.isWithin(subject.column, -Number.MIN_VALUE, Infinity)));
  if (!line || (isTowardZero && !(await isPositive()))) return { ...shape, line: undefined };
  if (subject.column.type === 'float8') return { ...shape, line: undefined, grain: line.unit, width: line.unit };
  return Number.isSafeInteger(line.unit)
    ? { ...shape, grain: gcd(line.shift, line.unit), width: line.period ? undefined : line.unit }
    : { ...shape, line: undefined };
}
