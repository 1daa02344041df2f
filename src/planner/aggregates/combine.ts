import type { FuncCall, Node } from 'libpg-query';
import type { Column } from '../../catalog/table.js';
import { asCall, asCast, asColumn, asOperation, call, cast, coalesce, integer, operation } from '../../sql/nodes.js';
import { clone, replace } from '../../sql/tree.js';
import { numberOf } from '../constants.js';
import { ignoresDuplicates, isConstant, rangesUsed, referencesTo } from '../expressions.js';
import type { Planning } from '../planning.js';
import type { Scan } from '../scan.js';
import { climb, parentsIn } from '../shapes/climb.js';
import { INTEGER_TYPES, isLossless, isNumberType } from '../types.js';
import type { Partials } from './partials.js';

const SAFE_PRODUCTS: Readonly<Record<string, number>> = { int2: 2 ** 15, int4: 2 ** 31, int8: 2 ** 62 };

/**
 * Rewrites aggregates over a scan's rows as aggregates over its groups. A bare column is measured by the cluster. Any
 * other expression stays as it is, weighted by the size of the group, and so makes its columns keys of the groups.
 */
export class Combiner {
  constructor(
    private readonly scan: Scan,
    private readonly partials: Partials,
    private readonly planning: Planning,
  ) {}

  /** Undefined for an aggregate that needs the rows themselves. */
  async rewrite(aggregate: Node): Promise<Node | undefined> {
    const { name = '', args = [], call: original } = asCall(aggregate) ?? {};
    if (!original || original.agg_within_group) return undefined;
    const [arg] = args;
    if ((name === 'min' || name === 'max') && !original.agg_order)
      return { FuncCall: { ...original, args: [await this.#extreme(name, arg!)] } };
    if (original.agg_distinct || ignoresDuplicates(name)) return aggregate;
    if (original.agg_order) return undefined;

    const sum = (value: Node): Node =>
      call('sum', [value], { agg_filter: clone(original.agg_filter) } satisfies FuncCall);
    if (name === 'count')
      return cast(coalesce(sum(arg ? await this.#count(arg) : this.partials.weight()), integer(0)), 'int8');
    const type = this.planning.types.of(arg);
    if ((name !== 'sum' && name !== 'avg') || !isNumberType(type)) return undefined;
    const domain = type === 'float8' ? type : 'numeric';
    const total = sum(await this.#total(arg!, domain));
    if (name === 'sum') return type === 'int2' || type === 'int4' ? cast(total, 'int8') : total;
    const count = sum(await this.#count(await this.#unscaled(arg!)));
    // PostgreSQL starts an average from 0, so it is never -0.
    const dividend = domain === 'float8' ? operation(total, '+', cast(integer(0), domain)) : total;
    return operation(dividend, '/', cast(operation(count, '=', integer(0), 'AEXPR_NULLIF'), domain));
  }

  /** Summing doubles in another order changes digits anyway, so a bigint may be summed before it becomes one. */
  #measured(node: Node): Column | undefined {
    const { types } = this.planning;
    const inner =
      asCast(node)?.type === 'float8' && INTEGER_TYPES.includes(types.of(asCast(node)!.arg) ?? '')
        ? asCast(node)!.arg
        : node;
    return this.scan.columnOf(types.withoutLosslessCasts(inner));
  }

  /** Within a group, a CASE takes the same arm for every row. */
  async #eachArm(node: Node, map: (arm: Node) => Promise<Node>): Promise<Node | undefined> {
    const inner = this.planning.types.withoutLosslessCasts(node);
    if (!('CaseExpr' in inner)) return undefined;
    const copy = clone(inner.CaseExpr);
    for (const arm of copy.args!) if ('CaseWhen' in arm) arm.CaseWhen.result = await map(arm.CaseWhen.result!);
    return { CaseExpr: { ...copy, defresult: await map(copy.defresult!) } };
  }

  async #count(value: Node): Promise<Node> {
    const column = this.#measured(value);
    if (await this.#filling(value)) return this.partials.weight();
    const counted = column ? await this.partials.count(column) : await this.#eachArm(value, (arm) => this.#count(arm));
    if (counted) return counted;
    // The cluster can group by this test where it cannot count values, as of an array. A row would fail it for one NULL.
    const isPresent = column
      ? cast({ NullTest: { arg: clone(value), nulltesttype: 'IS_NOT_NULL' } }, 'int4')
      : call('num_nonnulls', [clone(value)]);
    return operation(isPresent, '*', this.partials.weight());
  }

  /** The sum of an expression over a group's rows. */
  async #total(value: Node, domain: string): Promise<Node> {
    const column = this.#measured(value);
    const summed = column && (await this.partials.sum(column));
    if (summed) return cast(summed, domain);
    const scaled = await this.#scaling(value);
    if (scaled) return operation(await this.#total(scaled.varying, domain), scaled.operator, clone(scaled.factor));
    const filled = await this.#filling(value);
    if (filled) {
      const gaps = operation(this.partials.weight(), '-', coalesce(await this.#count(filled.varying), integer(0)));
      const present = coalesce(await this.#total(filled.varying, domain), cast(integer(0), domain));
      return operation(present, '+', operation(cast(clone(filled.filler), domain), '*', cast(gaps, domain)));
    }
    const split = await this.#eachArm(value, (arm) => this.#total(arm, domain));
    return split ?? operation(cast(clone(value), domain), '*', cast(this.partials.weight(), domain));
  }

  /** A part that varies with the scan's rows, times one that does not. So the weights of two reduced scans multiply. */
  async #scaling(value: Node): Promise<{ varying: Node; operator: string; factor: Node } | undefined> {
    const { types, context } = this.planning;
    const { operator, left, right } = asOperation(value) ?? {};
    const type = types.of(value) ?? '';
    const isLinear = operator === '*' || (operator === '/' && type === 'float8' && isConstant(right!, context));
    const uses = (node: Node): boolean => rangesUsed(node).has(this.scan.range);
    if (!isLinear || !isNumberType(type) || uses(left!) === uses(right!)) return undefined;
    const [varying, factor] = uses(left!) ? [left!, right!] : [right!, left!];
    // Values that cancel out would give -0.
    if (type === 'float8' && ((await numberOf(factor, context)) ?? 1) <= 0) return undefined;
    const isSound = INTEGER_TYPES.includes(type) ? this.#cannotOverflow(varying, factor, type) : this.#isFinite(factor);
    return (await isSound) ? { varying, operator, factor } : undefined;
  }

  /** A constant factor makes no value NULL, unless it makes the total NULL too. */
  async #unscaled(value: Node): Promise<Node> {
    const scaled = await this.#scaling(value);
    return scaled && isConstant(scaled.factor, this.planning.context) ? this.#unscaled(scaled.varying) : value;
  }

  /** A product of integers that is out of range must raise its error. */
  async #cannotOverflow(varying: Node, factor: Node, type: string): Promise<boolean> {
    const column = this.scan.columnOf(this.planning.types.withoutLosslessCasts(varying));
    const size = Math.abs((await numberOf(factor, this.planning.context)) ?? NaN);
    const limit = SAFE_PRODUCTS[type]! / Math.max(size, 1);
    return (
      Boolean(column && size >= 0 && (await this.scan.docValuesOf(column))) &&
      this.scan.isWithin(column!, -limit, limit)
    );
  }

  /** A column whose NULLs are replaced by a constant. A numeric one would lend its scale even to a sum that lacks it. */
  async #filling(value: Node): Promise<{ varying: Node; filler: Node } | undefined> {
    const [varying, filler] = 'CoalesceExpr' in value ? value.CoalesceExpr.args! : [];
    if (!filler || !this.#measured(varying!) || !/^(int|float)/.test(this.planning.types.of(value) ?? ''))
      return undefined;
    return (await numberOf(filler, this.planning.context)) === undefined ? undefined : { varying: varying!, filler };
  }

  /** Infinity times a sum is not the sum of the products, which may hold a NaN. */
  async #isFinite(value: Node): Promise<boolean> {
    const { types, scans, context } = this.planning;
    if (INTEGER_TYPES.includes(types.of(value) ?? '')) return true;
    if (isConstant(value, context)) return (await numberOf(value, context)) !== undefined;
    const isOfTable = scans.has(asColumn(value)?.range ?? '') && isNumberType(types.of(value));
    return isOfTable || (asCast(value) !== undefined && this.#isFinite(asCast(value)!.arg));
  }

  /** The extreme of an expression that never falls is that expression of the extreme. */
  async #extreme(kind: 'min' | 'max', original: Node): Promise<Node> {
    const value = clone(original);
    const { types } = this.planning;
    const inner = types.withoutLosslessCasts(value);
    if ('CaseExpr' in inner && isLossless(types.of(inner) ?? '', types.of(value) ?? '?')) {
      replace(inner, (await this.#eachArm(inner, (arm) => this.#extreme(kind, arm)))!);
      return value;
    }
    const [reference, ...others] = referencesTo(this.scan.range, value);
    const column = others.length === 0 ? this.scan.columnOf(reference) : undefined;
    if (!column?.copy) return value;
    const { top, shape } = await climb(reference!, parentsIn(value), this.scan, this.planning);
    const partial =
      top === value && shape.isMonotone && !shape.followsClockChanges && (await this.partials.extreme(kind, column));
    if (partial) replace(reference!, partial);
    return value;
  }
}
