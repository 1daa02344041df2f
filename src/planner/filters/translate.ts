import type { BoolTestType, Node } from 'libpg-query';
import type { Column } from '../../catalog/table.js';
import { not } from '../../elastic/dsl.js';
import { asCall, asOperation, operation, type Operation } from '../../sql/nodes.js';
import { constantOf, constantsOf } from '../constants.js';
import { hasCollation, isConstant, rangesUsed } from '../expressions.js';
import type { Planning } from '../planning.js';
import type { Scan } from '../scan.js';
import { containing } from './containment.js';
import { hiddenAmong, indicesWhere } from './hidden.js';
import {
  absence,
  complement,
  either,
  every,
  everything,
  exact,
  inexact,
  nothing,
  presence,
  unsupported,
  without,
  type Match,
} from './match.js';
import { monotoneBound } from './monotone.js';
import { ANY_TEXT, readLike, readRegex, stringLike, type Pattern } from './strings.js';
import { among, constantKindFor, inNetwork, ordered } from './values.js';
import type { Order } from './whole-numbers.js';

const NEGATIONS: Record<string, string> = { '=': '<>', '<>': '=', '<': '>=', '<=': '>', '>': '<=', '>=': '<' };
const MIRRORS: Record<string, string> = {
  '=': '=',
  '<>': '<>',
  '<': '>',
  '<=': '>=',
  '>': '<',
  '>=': '<=',
  '&&': '&&',
  '<@': '@>',
  '>>': '<<',
  '>>=': '<<=',
};
/** The value that each test looks for, and whether it is negated. */
const BOOLEAN_TESTS: Partial<Record<BoolTestType, [value: boolean, isNegated: boolean]>> = {
  IS_TRUE: [true, false],
  IS_NOT_TRUE: [true, true],
  IS_FALSE: [false, false],
  IS_NOT_FALSE: [false, true],
};
const UNKNOWN = unsupported('the cluster has no query for it');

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
    const match = await this.#test(node, wanted);
    return match.isExact ? match : ((await indicesWhere(this.scan, node, wanted, this.planning.context)) ?? match);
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
    const some = asOperation(node, 'AEXPR_OP_ANY');
    const all = asOperation(node, 'AEXPR_OP_ALL');
    if (some) return this.#anyOf(some, wanted);
    if (all)
      return NEGATIONS[all.operator] ? this.#anyOf({ ...all, operator: NEGATIONS[all.operator]! }, !wanted) : UNKNOWN;
    const distinct = asOperation(node, 'AEXPR_DISTINCT');
    if (distinct) return this.#distinct(this.#orient(distinct), wanted);
    const { name, args = [] } = asCall(node) ?? {};
    const plain =
      name === 'starts_with' ? { operator: '^@', left: args[0]!, right: args[1]! } : this.#orient(asOperation(node));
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

  /** For a test that is true or false for each value, and NULL only without one. */
  #decide(column: Column, passing: Match, wanted: boolean): Promise<Match> | Match {
    return wanted ? passing : without(this.scan, column, passing);
  }

  async #comparison({ operator, left, right }: Operation): Promise<Match> {
    const { context, types } = this.planning;
    const column = this.#column(left);
    if (!column) {
      const isEquality = operator === '=' || operator === '<>';
      if (!isEquality || types.of(left) === undefined || constantKindFor(types.of(left)) !== 'text') {
        return operator === '<>'
          ? UNKNOWN
          : monotoneBound(this.scan, left, operator as Order | '=', right, this.planning);
      }
      const value = await constantOf(right, 'text', context);
      if (typeof value !== 'string') return value === null ? nothing : UNKNOWN;
      return this.#textAmong(left, [value], operator === '=');
    }
    if (column.isArray || column.type === 'jsonb' || column.type === 'bytea') return UNKNOWN;
    const kind = constantKindFor(types.of(left));
    const value = await constantOf(right, kind, context);
    if (typeof value !== 'string') return value === null ? nothing : unsupported('it is not compared with a constant');
    if (operator === '=' || operator === '<>')
      return this.#decide(column, await among(this.scan, column, [value], kind), operator === '=');
    return ordered(this.scan, column, operator as Order, value, kind, context);
  }

  /** Equality for text that is not a plain column: a hidden one, or one in upper or lower case. */
  async #textAmong(node: Node, values: readonly string[], wanted: boolean): Promise<Match> {
    const hidden = hiddenAmong(this.scan, this.planning.types.withoutLosslessCasts(node), values);
    if (hidden) return wanted ? hidden : complement(hidden);
    if (!wanted || values.some((value) => value.includes('\ufffd'))) return UNKNOWN;
    return either(await Promise.all(values.map((value) => this.#foldedPattern(node, Array.from(value)))));
  }

  async #foldedPattern(node: Node, pattern: Pattern): Promise<Match> {
    const { name, args = [] } = asCall(node) ?? {};
    const column = name === 'lower' || name === 'upper' ? this.#column(args[0]!) : undefined;
    if (column?.type !== 'varchar') return UNKNOWN;
    return inexact(
      (await stringLike(this.scan, column, pattern, true, this.planning.context)).query,
      'PostgreSQL decides which letters match',
    );
  }

  async #anyOf({ operator, left, right }: Operation, wanted: boolean): Promise<Match> {
    const { context, types } = this.planning;
    const array = this.#column(right);
    if (array) {
      const kind = constantKindFor(types.of(right));
      const value = await constantOf(left, kind, context);
      if (typeof value !== 'string' || !NEGATIONS[operator] || operator === '<>') return UNKNOWN;
      const passing =
        operator === '='
          ? among(this.scan, array, [value], kind)
          : ordered(this.scan, array, MIRRORS[operator] as Order, value, kind, context);
      return this.#decide(array, await passing, wanted);
    }
    const column = this.#column(left);
    const kind = constantKindFor(types.of(left));
    const canMatch = column ? column.type !== 'jsonb' && column.type !== 'bytea' : kind === 'text';
    const list = operator === '=' && canMatch ? await constantsOf(right, kind, context) : undefined;
    if (!list) return list === null ? nothing : UNKNOWN;
    const values = list.filter((value) => value !== null);
    // Nothing is in an empty list, not even NULL; and a NULL in the list makes every miss unknown.
    if (!wanted && (list.length === 0 || values.length < list.length)) return list.length === 0 ? everything : nothing;
    if (!column) return this.#textAmong(left, values, wanted);
    return this.#decide(column, await among(this.scan, column, values, kind), wanted);
  }

  async #distinct(found: Operation | undefined, wanted: boolean): Promise<Match> {
    const column = found && this.#column(found.left);
    if (!column?.copy || column.isArray) return UNKNOWN;
    const value = await constantOf(
      found!.right,
      constantKindFor(this.planning.types.of(found!.left)),
      this.planning.context,
    );
    if (value === undefined) return UNKNOWN;
    const same =
      value === null
        ? await absence(this.scan, column)
        : await this.rowsWhere(operation(found!.left, '=', found!.right));
    return wanted ? complement(same) : same;
  }

  async #overlap({ operator, left, right }: Operation, wanted: boolean): Promise<Match> {
    const column = this.#column(left);
    if (column?.type === 'jsonb' && operator === '@>' && wanted)
      return containing(this.scan, column, right, this.planning.context);
    const kind = constantKindFor(this.planning.types.of(left));
    const list = column?.isArray ? await constantsOf(right, kind, this.planning.context) : undefined;
    if (!column || !list || list.length === 0 || list.includes(null)) return UNKNOWN;
    const groups = operator === '&&' ? [list as string[]] : (list as string[]).map((value) => [value]);
    return this.#decide(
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
    const { context, types } = this.planning;
    if (!['~~', '~~*', '~', '~*', '^@'].includes(operator) || types.of(left) !== 'text') return UNKNOWN;
    const text = await constantOf(right, 'text', context);
    if (typeof text !== 'string') return UNKNOWN;
    const pattern: Pattern | undefined =
      operator === '^@'
        ? [...Array.from(text), ANY_TEXT]
        : operator.startsWith('~~')
          ? readLike(text)
          : readRegex(text);
    const column = this.#column(left);
    if (!pattern || !column) return pattern && wanted ? this.#foldedPattern(left, pattern) : UNKNOWN;
    return this.#decide(column, await stringLike(this.scan, column, pattern, operator.endsWith('*'), context), wanted);
  }
}
