import type { Node } from 'libpg-query';
import {
  and,
  asCall,
  asCast,
  asOperation,
  cast,
  negation,
  nullValue,
  operation,
  or,
  textValue,
  type Operation,
} from '../../sql/nodes.js';
import { clone, fingerprint, replace, walk } from '../../sql/tree.js';
import { constantOf, constantsOf } from '../constants.js';
import { hasCollation, isConstant, rangesUsed } from '../expressions.js';
import type { Planning } from '../planning.js';
import { isMovable } from '../rewrite/flatten.js';
import type { Scan } from '../scan.js';
import { isLossless, type Types } from '../types.js';
import { MIRRORS } from './operators.js';
import { isText } from './texts.js';
import { constantKindFor } from './values.js';

/** Restates tests that the cluster has no query for in terms of those that it has. */

/** Choices multiply, and each element or arm is translated by itself. */
const MAX_CHOICES = 3;
const MAX_PARTS = 40;

const isNull = (arg: Node): Node => ({ NullTest: { arg, nulltesttype: 'IS_NULL' } });
const isTrue = (arg: Node): Node => ({ BooleanTest: { arg, booltesttype: 'IS_TRUE' } });

/** Each result but the last holds if its condition, which is never NULL, is the first to be true. */
interface Choice {
  readonly conditions: readonly Node[];
  readonly results: readonly Node[];
}

function asChoice(node: Node, types: Types): Choice | undefined {
  if ('CoalesceExpr' in node) {
    const results = node.CoalesceExpr.args!;
    return { conditions: results.slice(0, -1).map((result) => negation(isNull(result))), results };
  }
  const { left, right } = asOperation(node, 'AEXPR_NULLIF') ?? {};
  if (left && /^\w+$/.test(types.of(left) ?? ''))
    return { conditions: [isTrue(operation(left, '=', right!))], results: [cast(nullValue(), types.of(left)!), left] };
  if (!('CaseExpr' in node)) return undefined;
  const { arg, args = [], defresult } = node.CaseExpr;
  const arms = args.flatMap((arm) => ('CaseWhen' in arm ? [arm.CaseWhen] : []));
  // A bound tree does not show how `CASE x WHEN` casts its `x`.
  const needsNoCast = (value: Node): boolean => {
    const [a = '?', b = ''] = [types.of(arg), types.of(value)];
    return (isLossless(a, b) || isLossless(b, a)) && constantKindFor(a) === constantKindFor(b);
  };
  if (!defresult || (arg && !arms.every(({ expr }) => needsNoCast(expr!)))) return undefined;
  return {
    conditions: arms.map(({ expr }) => isTrue(arg ? operation(arg, '=', expr!) : expr!)),
    results: [...arms.map(({ result }) => result!), defresult],
  };
}

/** `coalesce(a, b) = 1` is `a IS NOT NULL AND a = 1 OR a IS NULL AND b = 1`, and likewise for CASE and NULLIF. */
function withChoiceLifted(original: Node, scan: Scan, { types, context }: Planning): Node | undefined {
  const test = clone(original);
  const found: [Node, Choice][] = [];
  walk(test, (node) => {
    const choice = found.length <= MAX_CHOICES && asChoice(node, types);
    if (choice && rangesUsed(node).has(scan.range)) found.push([node, choice]);
  });
  const ways = found.reduce((product, [, { results }]) => product * results.length, 1);
  if (found.length === 0 || found.length > MAX_CHOICES || ways > MAX_PARTS || !isMovable(test, context))
    return undefined;
  const [place, { conditions, results }] = found[0]!;
  const tests = results.map((result) => {
    replace(place, result);
    return clone(test);
  });
  return conditions.reduceRight(
    (otherwise, condition, i) => or([and([condition, tests[i]!])!, and([negation(condition), otherwise])!]),
    tests.at(-1)!,
  );
}

/** `(a, b) > (1, 2)` is `a >= 1 AND (a > 1 OR b > 2)`, whose first part is a plain range. */
function rowsCompared({ operator, left, right }: Operation): Node | undefined {
  if (!('RowExpr' in left && 'RowExpr' in right) || !/^[<>]=?$/.test(operator)) return undefined;
  const [lefts = [], rights = []] = [left.RowExpr.args, right.RowExpr.args];
  if (lefts.length === 0 || lefts.length > MAX_PARTS) return undefined;
  const at = (i: number, order: string): Node => operation(lefts[i]!, order, rights[i]!);
  return lefts
    .slice(0, -1)
    .reduceRight(
      (rest, _, i) => and([at(i, `${operator[0]}=`), or([at(i, operator[0]!), rest])])!,
      at(lefts.length - 1, operator),
    );
}

async function elementsOf({ left, right }: Operation, { types, context }: Planning): Promise<Node[] | undefined> {
  const type = isText(left, types) ? 'text' : types.of(left);
  if (type === 'text' || type === 'inet') {
    const texts = await constantsOf(right, 'text', context);
    return texts?.map((text) => cast(text === null ? nullValue() : textValue(text), type));
  }
  const elements = 'A_ArrayExpr' in right ? right.A_ArrayExpr.elements : undefined;
  return elements?.every((element) => /^\w+$/.test(types.of(element) ?? '')) ? elements : undefined;
}

async function listSpelledOut(node: Node, planning: Planning): Promise<Node | undefined> {
  const any = asOperation(node, 'AEXPR_OP_ANY');
  const list = any ?? asOperation(node, 'AEXPR_OP_ALL');
  const elements = list && (await elementsOf(list, planning));
  if (!elements?.length || elements.length > MAX_PARTS) return undefined;
  return (any ? or : and)(elements.map((element) => operation(list!.left, list!.operator, element)));
}

/** `strpos(a, 'b') > 0` is `a LIKE '%b%'`. */
async function positionCompared({ operator, left, right }: Operation, planning: Planning): Promise<Node | undefined> {
  const { name, args: [text, part] = [] } = asCall(left) ?? {};
  if ((name !== 'strpos' && name !== 'position') || !isText(text!, planning.types)) return undefined;
  const test = operator + (await constantOf(right, 'decimal', planning.context));
  const like = { '>0': '~~', '>=1': '~~', '<>0': '~~', '=0': '!~~', '=1': '^@' }[test];
  const sought = like && (await constantOf(part, 'text', planning.context));
  if (!like || typeof sought !== 'string') return undefined;
  const pattern = like === '^@' ? sought : `%${sought.replace(/[\\%_]/g, '\\$&')}%`;
  return operation(cast(text!, 'text'), like, cast(textValue(pattern), 'text'));
}

/** `now() - at < '1 day'` is `at > now() - '24 hours'`. Intervals compare as if a month had 30 such days. */
async function ageCompared(
  { operator, left, right }: Operation,
  scan: Scan,
  { context }: Planning,
): Promise<Node | undefined> {
  const { operator: minus, left: later, right: earlier } = asOperation(left) ?? {};
  const isAge = scan.columnOf(earlier)?.type === 'timestamptz';
  const [column, origin] = isAge ? [earlier, later] : [later, earlier];
  if (minus !== '-' || !MIRRORS[operator] || scan.columnOf(column)?.type !== 'timestamptz') return undefined;
  const [months, days, seconds] = (await constantOf(right, 'interval', context))?.split(' ') ?? [];
  const hours = (Number(months) * 30 + Number(days)) * 24;
  if (!Number.isFinite(hours) || !isConstant(origin!, context)) return undefined;
  const bound = [`${hours} hours`, `${seconds} seconds`].reduce(
    (time, part) => operation(time, isAge ? '-' : '+', cast(textValue(part), 'interval')),
    origin!,
  );
  return operation(column!, isAge ? MIRRORS[operator] : operator, bound);
}

function plainlyRestated({ operator, left, right }: Operation, scan: Scan, { types }: Planning): Node | undefined {
  const truth = 'A_Const' in right ? right.A_Const.boolval : undefined;
  if (truth && (operator === '=' || operator === '<>'))
    return (truth.boolval === true) === (operator === '=') ? left : negation(left);
  const column = scan.columnOf(types.withoutLosslessCasts(left));
  // A field's address has no netmask.
  if (operator === '&&' && column?.type === 'inet' && !column.isArray) return operation(left, '<<=', right);
  // What is left of `a = coalesce($1, a)` where the parameter is NULL.
  const isReflexive = column && operator === '=' && fingerprint(left) === fingerprint(right);
  return isReflexive ? or([negation(isNull(left)), cast(nullValue(), 'bool')]) : undefined;
}

/** A condition with the same truth value in every row, NULL included. */
export async function equivalentOf(node: Node, scan: Scan, planning: Planning): Promise<Node | undefined> {
  if (hasCollation(node)) return undefined;
  const found = asOperation(node);
  return (
    (found && (rowsCompared(found) ?? plainlyRestated(found, scan, planning))) ??
    withChoiceLifted(node, scan, planning) ??
    (found && (await ageCompared(found, scan, planning))) ??
    (await (found ? positionCompared(found, planning) : listSpelledOut(node, planning)))
  );
}

/** A condition on an array column that is true wherever this one is. Such an array is never empty, and holds no NULL. */
export function consequenceOf(node: Node, scan: Scan, { types }: Planning): Node | undefined {
  const { operator = '', left, right } = asOperation(node) ?? {};
  if (!left || !right || hasCollation(node)) return undefined;
  const isArray = (value: Node | undefined): boolean =>
    scan.columnOf(value && types.withoutLosslessCasts(value))?.isArray === true;
  if (isArray(left) && (operator === '=' || operator === '<@')) return operation(left, '&&', right);
  if (!/^(=|[<>]=?)$/.test(operator)) return undefined;
  const { name, args: [counted] = [] } = asCall(left) ?? {};
  if ((name === 'cardinality' || name === 'array_length') && isArray(counted)) return negation(isNull(counted!));
  const asText = asCast(left)?.type === 'text' ? asCast(left)!.arg : undefined;
  const element = asText ?? left;
  const { arg, indirection: [index, ...others] = [] } = 'A_Indirection' in element ? element.A_Indirection : {};
  const isElement = index && others.length === 0 && 'A_Indices' in index && !index.A_Indices.is_slice;
  return isElement && isArray(arg) && (!asText || types.of(arg) === 'varchar[]')
    ? operation(right, MIRRORS[operator]!, arg!, 'AEXPR_OP_ANY')
    : undefined;
}
