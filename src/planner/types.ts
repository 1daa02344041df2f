import type { Node } from 'libpg-query';
import { asCall, asCast, asColumn, asOperation, asSelect, targetsOf } from '../sql/nodes.js';
import { branchesOf } from '../sql/tree.js';
import { WIDENING } from '../sql/types.js';
import { outputNames, unnestedBy } from './ranges.js';
import { asTable, columnsAs, hiddenColumns, isHiddenColumn, typeName, type Schema } from './schema.js';
import { searchColumnType } from './search/columns.js';

export const INTEGER_TYPES: readonly string[] = ['int2', 'int4', 'int8'];
const NUMBER_TYPES: readonly string[] = WIDENING;
const TYPE_KEEPING_FUNCTIONS = new Set(['abs', 'ceil', 'ceiling', 'floor', 'round', 'trunc', 'min', 'max']);
/** For a range or a shape, these give another type. */
const TEXT_FUNCTIONS = new Set(['length', 'lower', 'upper']);
const RESULT_TYPES = new Map(
  Object.entries({
    count: 'int8',
    extract: 'numeric',
    date_part: 'float8',
    length: 'int4',
    num_nonnulls: 'int4',
    lower: 'text',
    upper: 'text',
  }),
);

export function isNumberType(type: string | undefined): boolean {
  return NUMBER_TYPES.includes(type ?? '');
}

/** Whether a cast keeps every value and its order. */
export function isLossless(from: string, to: string): boolean {
  if (from === to) return true;
  if (from.endsWith('[]') && to.endsWith('[]')) return isLossless(from.slice(0, -2), to.slice(0, -2));
  if (from === 'varchar' || from === 'text') return to === 'varchar' || to === 'text';
  if (!INTEGER_TYPES.includes(from) || (from === 'int8' && to === 'float8')) return false;
  return NUMBER_TYPES.indexOf(to) > NUMBER_TYPES.indexOf(from);
}

/** Reads types off a bound tree, whose casts are all explicit. Where it would have to guess, it says nothing. */
export class Types {
  constructor(
    private readonly ranges: ReadonlyMap<string, Node>,
    private readonly schema: Schema,
  ) {}

  of(node: Node | undefined): string | undefined {
    if (!node) return undefined;
    if ('ColumnRef' in node) return this.#ofColumn(node);
    if ('TypeCast' in node) return asCast(node)!.type;
    if ('A_Const' in node)
      return node.A_Const.ival ? 'int4' : node.A_Const.boolval ? 'bool' : node.A_Const.fval && 'numeric';
    if ('CaseExpr' in node) return this.of(node.CaseExpr.defresult);
    if ('CoalesceExpr' in node) return this.of(node.CoalesceExpr.args?.[0]);
    if ('MinMaxExpr' in node) return this.of(node.MinMaxExpr.args?.[0]);
    if ('FuncCall' in node) return this.#ofCall(node);
    const nullIf = asOperation(node, 'AEXPR_NULLIF');
    if (nullIf) return this.of(nullIf.left);
    const arithmetic = asOperation(node);
    if (!arithmetic || !['+', '-', '*', '/', '%'].includes(arithmetic.operator)) return undefined;
    const ranks = [arithmetic.left, arithmetic.right].map((operand) => NUMBER_TYPES.indexOf(this.of(operand) ?? ''));
    return ranks.includes(-1) ? undefined : NUMBER_TYPES[Math.max(...ranks)];
  }

  /** The expression under any casts that change no value. */
  withoutLosslessCasts(node: Node): Node {
    const found = asCast(node);
    return found && isLossless(this.of(found.arg) ?? '', found.type) ? this.withoutLosslessCasts(found.arg) : node;
  }

  #ofCall(node: Node): string | undefined {
    const { name, args } = asCall(node)!;
    if (!TYPE_KEEPING_FUNCTIONS.has(name) && name !== 'sum' && name !== 'avg') {
      return TEXT_FUNCTIONS.has(name) && this.of(args[0]) !== 'text' ? undefined : RESULT_TYPES.get(name);
    }
    const type = this.of(args[0]);
    if (TYPE_KEEPING_FUNCTIONS.has(name)) return type;
    if (!isNumberType(type)) return undefined;
    if (name === 'sum' && (type === 'int2' || type === 'int4')) return 'int8';
    return type === 'float8' ? type : 'numeric';
  }

  #ofColumn(node: Node): string | undefined {
    const { range = '', name } = asColumn(node) ?? {};
    const source = this.ranges.get(range);
    if (!source || name === undefined) return undefined;
    const table = asTable(source, this.schema);
    if (table && 'RangeVar' in source) {
      const column =
        columnsAs(source.RangeVar, table).get(name) ??
        (isHiddenColumn(name) ? hiddenColumns[name] : searchColumnType(name));
      return column && typeName(column);
    }
    const array = this.of(unnestedBy(source));
    if (array?.endsWith('[]')) return array.slice(0, -2);
    if (!('RangeSubselect' in source)) return undefined;
    const position = outputNames(source.RangeSubselect).indexOf(name);
    // The casts that a set operation adds are the only ones that a bound tree does not show.
    const branches = branchesOf(asSelect(source.RangeSubselect.subquery)!);
    const types = new Set(branches.map((branch) => this.of(targetsOf(branch)[position]?.val)));
    return types.size === 1 ? [...types][0] : undefined;
  }
}
