import type { BoolTestType, Node } from 'libpg-query';
import type { Column } from '../../catalog/table.js';
import { matchAll, not } from '../../elastic/dsl.js';
import { asCall, asOperation, operation, type Operation } from '../../sql/nodes.js';
import { some } from '../../sql/tree.js';
import { constantOf, constantsOf, type ConstantKind } from '../constants.js';
import { hasCollation, isConstant, rangesUsed } from '../expressions.js';
import type { Planning } from '../planning.js';
import type { Scan } from '../scan.js';
import { consequenceOf, equivalentOf } from './equivalents.js';
import { indicesWhere } from './hidden.js';
import { containing } from './json.js';
import {
  absence,
  complement,
  decide,
  either,
  every,
  everything,
  exact,
  loosely,
  nothing,
  presence,
  UNKNOWN,
  unsupported,
  type Match,
} from './match.js';
import { monotoneBound } from './monotone.js';
import { MIRRORS, NEGATIONS } from './operators.js';
import { isPatternOperator, readPatterns } from './patterns.js';
import { isText, textAmong, textLike } from './texts.js';
import { among, constantKindFor, inNetwork, ordered } from './values.js';
import { matchVariants } from './variants.js';
import type { Order } from './whole-numbers.js';

const OPERATOR_FUNCTIONS = new Map([
  ['starts_with', '^@'],
  ['regexp_like', '~'],
]);
/** The value that each test looks for, and whether it is negated. */
const BOOLEAN_TESTS: Partial<Record<BoolTestType, [value: boolean, isNegated: boolean]>> = {
  IS_TRUE: [true, false],
  IS_NOT_TRUE: [true, true],
  IS_FALSE: [false, false],
  IS_NOT_FALSE: [false, true],
};

/** Translates conditions for one scan. SQL has three truth values, so it is asked for true or for false, never for "not". */
export class Translator {
  constructor(
    private readonly scan: Scan,
    private readonly planning: Planning,
  ) {}

  /** The rows for which a condition has the wanted value. */
  async rowsWhere(node: Node, wanted = true): Promise<Match> {
    if (!rangesUsed(node).has(this.scan.range)) {
      const value = await constantOf(node, 'text', this.planning.context);
      return value === undefined
        ? unsupported('it depends on other rows')
        : value === String(wanted)
          ? everything
          : nothing;
    }
    if ('BoolExpr' in node) {
      const { boolop, args = [] } = node.BoolExpr;
      if (boolop === 'NOT_EXPR') return this.rowsWhere(args[0]!, !wanted);
      const parts = await Promise.all(args.map((arg) => this.rowsWhere(arg, wanted)));
      return (boolop === 'AND_EXPR') === wanted ? every(parts) : either(parts);
    }
    if ('BooleanTest' in node) {
      const [value, isNegated] = BOOLEAN_TESTS[node.BooleanTest.booltesttype!] ?? [];
      const match = value === undefined ? UNKNOWN : await this.rowsWhere(node.BooleanTest.arg!, value);
      return wanted === isNegated ? complement(match) : match;
    }
    const search = this.scan.predicateOf(node)?.query;
    if (search)
      return wanted ? { ...exact(search), scoring: { query: search, searches: [search] } } : exact(not(search));
    const byIndex = matchVariants(this.scan, node, (scan) =>
      new Translator(scan, this.planning).rowsWhere(node, wanted),
    );
    if (byIndex) return byIndex;
    const match = await this.#test(node, wanted);
    if (match.isExact) return match;
    const ofIndices = await indicesWhere(this.scan, node, wanted, this.planning.context);
    return ofIndices ?? (match.query === matchAll ? await this.#restated(node, wanted) : undefined) ?? match;
  }

  async #restated(node: Node, wanted: boolean): Promise<Match | undefined> {
    const { scan, planning } = this;
    // A search that is only a value must neither score nor leave the request, where it is marked.
    if (some(node, (part) => scan.predicateOf(part) !== undefined)) return undefined;
    const equivalent = await equivalentOf(node, scan, planning);
    if (equivalent) return this.rowsWhere(equivalent, wanted);
    const consequence = wanted ? consequenceOf(node, scan, planning) : undefined;
    return consequence && loosely(await this.rowsWhere(consequence), 'the index does not hold the order of an array');
  }

  async #test(node: Node, wanted: boolean): Promise<Match> {
    if ('NullTest' in node) {
      const column = this.#column(node.NullTest.arg!);
      return column
        ? ((node.NullTest.nulltesttype === 'IS_NULL') === wanted ? absence : presence)(this.scan, column)
        : UNKNOWN;
    }
    const flag = this.#column(node);
    return flag ? among(this.scan, flag, [String(wanted)], 'text') : this.#operation(node, wanted);
  }

  async #operation(node: Node, wanted: boolean): Promise<Match> {
    if (hasCollation(node)) return unsupported('it has a collation of its own');
    const any = asOperation(node, 'AEXPR_OP_ANY');
    const all = asOperation(node, 'AEXPR_OP_ALL');
    if (any) return this.#anyOf(any, wanted);
    if (all)
      return NEGATIONS[all.operator] ? this.#anyOf({ ...all, operator: NEGATIONS[all.operator]! }, !wanted) : UNKNOWN;
    const distinct = asOperation(node, 'AEXPR_DISTINCT');
    if (distinct) return this.#distinct(this.#orient(distinct), wanted);
    const { name = '', args = [] } = asCall(node) ?? {};
    const operator = args.length === 2 ? OPERATOR_FUNCTIONS.get(name) : undefined;
    const plain = operator ? { operator, left: args[0]!, right: args[1]! } : this.#orient(asOperation(node));
    if (!plain) return UNKNOWN;
    if (NEGATIONS[plain.operator])
      return this.#comparison(wanted ? plain : { ...plain, operator: NEGATIONS[plain.operator]! });
    if (plain.operator === '&&' || plain.operator === '@>') return this.#overlap(plain, wanted);
    if (plain.operator === '<<' || plain.operator === '<<=') return this.#network(plain, wanted);
    return this.#pattern(
      { ...plain, operator: plain.operator.replace(/^!/, '') },
      wanted !== plain.operator.startsWith('!'),
    );
  }

  #column(node: Node): Column | undefined {
    return this.scan.columnOf(this.planning.types.withoutLosslessCasts(node));
  }

  /** Puts the constant on the right. */
  #orient(found: Operation | undefined): Operation | undefined {
    if (!found || !isConstant(found.left, this.planning.context)) return found;
    const operator = MIRRORS[found.operator];
    return operator ? { operator, left: found.right, right: found.left } : undefined;
  }

  /** A text that the index holds only as words is sought as a pattern. */
  async #among(node: Node, values: readonly string[], wanted: boolean): Promise<Match> {
    const { scan, planning } = this;
    const column = this.#column(node);
    if (!column || (column.words !== undefined && !column.copy?.isSearchable))
      return textAmong(scan, node, values, wanted, planning);
    return decide(scan, column, await among(scan, column, values, this.#kindFor(node)), wanted);
  }

  #kindFor(node: Node): ConstantKind {
    return isText(node, this.planning.types) ? 'text' : constantKindFor(this.planning.types.of(node));
  }

  async #comparison({ operator, left, right }: Operation): Promise<Match> {
    const { scan, planning } = this;
    const column = this.#column(left);
    const isEquality = operator === '=' || operator === '<>';
    if (column ? column.type === 'jsonb' : !(isEquality && isText(left, this.planning.types))) {
      const json = operator === '=' ? await containing(scan, left, right, planning) : undefined;
      return json ?? (column ? UNKNOWN : monotoneBound(scan, left, operator, right, planning));
    }
    if (column?.isArray || column?.type === 'bytea') return UNKNOWN;
    const value = await constantOf(right, this.#kindFor(left), planning.context);
    if (typeof value !== 'string') return value === null ? nothing : unsupported('it is not compared with a constant');
    return isEquality
      ? this.#among(left, [value], operator === '=')
      : ordered(scan, column!, operator as Order, value, this.#kindFor(left), planning.context);
  }

  async #anyOf({ operator, left, right }: Operation, wanted: boolean): Promise<Match> {
    const { context } = this.planning;
    const array = this.#column(right);
    if (array) {
      const kind = this.#kindFor(right);
      const value = await constantOf(left, kind, context);
      if (typeof value !== 'string' || !NEGATIONS[operator] || operator === '<>') return UNKNOWN;
      const passing =
        operator === '='
          ? among(this.scan, array, [value], kind)
          : ordered(this.scan, array, MIRRORS[operator] as Order, value, kind, context);
      return decide(this.scan, array, await passing, wanted);
    }
    const column = this.#column(left);
    const canMatch = column ? column.type !== 'jsonb' && column.type !== 'bytea' : isText(left, this.planning.types);
    const list = operator === '=' && canMatch ? await constantsOf(right, this.#kindFor(left), context) : undefined;
    if (!list) return list === null ? nothing : UNKNOWN;
    const values = list.filter((value) => value !== null);
    // Nothing is in an empty list, not even NULL; and a NULL in the list makes every miss unknown.
    if (!wanted && (list.length === 0 || values.length < list.length)) return list.length === 0 ? everything : nothing;
    return this.#among(left, values, wanted);
  }

  async #distinct(found: Operation | undefined, wanted: boolean): Promise<Match> {
    const column = found && this.#column(found.left);
    if (!column?.copy || column.isArray) return UNKNOWN;
    const value = await constantOf(found!.right, this.#kindFor(found!.left), this.planning.context);
    if (value === undefined) return UNKNOWN;
    const same =
      value === null
        ? await absence(this.scan, column)
        : await this.rowsWhere(operation(found!.left, '=', found!.right));
    return wanted ? complement(same) : same;
  }

  async #overlap({ operator, left, right }: Operation, wanted: boolean): Promise<Match> {
    const json = operator === '@>' && wanted ? await containing(this.scan, left, right, this.planning) : undefined;
    if (json) return json;
    const column = this.#column(left);
    const kind = this.#kindFor(left);
    const list = column?.isArray ? await constantsOf(right, kind, this.planning.context) : undefined;
    if (!column || !list || list.length === 0 || list.includes(null)) return UNKNOWN;
    const groups = operator === '&&' ? [list as string[]] : (list as string[]).map((value) => [value]);
    return decide(
      this.scan,
      column,
      every(await Promise.all(groups.map((values) => among(this.scan, column, values, kind)))),
      wanted,
    );
  }

  async #network({ left, right }: Operation, wanted: boolean): Promise<Match> {
    const column = this.#column(left);
    const network =
      column?.type === 'inet' && wanted ? await constantOf(right, 'text', this.planning.context) : undefined;
    return network ? inNetwork(this.scan, column!, network) : UNKNOWN;
  }

  async #pattern({ operator, left, right }: Operation, wanted: boolean): Promise<Match> {
    const isOnText = isPatternOperator(operator) && isText(left, this.planning.types);
    const text = isOnText ? await constantOf(right, 'text', this.planning.context) : undefined;
    const patterns = typeof text === 'string' && readPatterns(operator, text);
    return patterns ? textLike(this.scan, left, patterns, wanted, this.planning) : UNKNOWN;
  }
}
