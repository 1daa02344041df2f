import type {
  Alias,
  CommonTableExpr,
  JoinExpr,
  NamedArgExpr,
  Node,
  RangeFunction,
  SelectStmt,
  TypeName,
  WindowDef,
} from 'libpg-query';
import { Deparser } from 'pgsql-deparser';
import { asCall, namesOf } from './nodes.js';
import { quoteLiteral } from './quote.js';

/** A tree has no parentheses, and the planner moves expressions about, so precedence is never left to chance. */
const OPERATIONS = new Set([
  'A_Expr',
  'BoolExpr',
  'NullTest',
  'BooleanTest',
  'CollateClause',
  'JsonIsPredicate',
  'SubLink',
]);
const INFIX_FUNCTIONS = new Set(['timezone', 'overlaps', 'is_normalized']);

type Context = Parameters<Deparser['TypeName']>[1];

/** Mends what the library prints with another meaning. */
class Printer extends Deparser {
  readonly #afterDistinct = new Set<Node>();
  /** In FROM, a cast must look like a call. */
  readonly #inFrom = new Set<Node | undefined>();

  override visit(node: Node, context?: Context): string {
    return (this.#afterDistinct.has(node) ? 'DISTINCT ' : '') + this.#print(node, context);
  }

  override SelectStmt(select: SelectStmt, context: Context): string {
    if (select.groupDistinct && select.groupClause?.[0]) this.#afterDistinct.add(select.groupClause[0]);
    return super.SelectStmt(select, context);
  }

  /** Without quotes, `bit` has a length of one. `varbit` would lose its schema. */
  override TypeName(type: TypeName, context: Context): string {
    const text = super.TypeName(type, context);
    return namesOf(type.names).join('.') === 'bit'
      ? text.replace(/^bit/, '"bit"')
      : text.replace(/^pg_catalog\.varbit/, 'bit varying');
  }

  // The library leaves the following names unquoted.

  override CommonTableExpr(cte: CommonTableExpr, context: Context): string {
    return super.CommonTableExpr({ ...cte, ctename: this.#quoted(cte.ctename) }, context);
  }

  override NamedArgExpr(argument: NamedArgExpr, context: Context): string {
    return super.NamedArgExpr({ ...argument, name: this.#quoted(argument.name) }, context);
  }

  override WindowDef(window: WindowDef, context: Context): string {
    return super.WindowDef(this.#quotedWindow(window), context);
  }

  override formatOverClause(window: WindowDef, context: Context): string {
    return super.formatOverClause(this.#quotedWindow(window), context);
  }

  override JoinExpr(join: JoinExpr, context: Context): string {
    const [alias, join_using_alias] = [join.alias, join.join_using_alias].map((each) => this.#quotedAlias(each));
    return super.JoinExpr({ ...join, alias, join_using_alias }, context);
  }

  override RangeFunction(range: RangeFunction, context: Context): string {
    for (const item of range.functions!) if ('List' in item) this.#inFrom.add(item.List.items![0]);
    return super.RangeFunction(range.coldeflist ? { ...range, alias: this.#quotedAlias(range.alias) } : range, context);
  }

  #quoted(name: string | undefined): string | undefined {
    return name && this.quoteIfNeeded(name);
  }

  #quotedWindow(window: WindowDef): WindowDef {
    return { ...window, name: this.#quoted(window.name), refname: this.#quoted(window.refname) };
  }

  #quotedAlias(alias: Alias | undefined): Alias | undefined {
    return alias && { ...alias, aliasname: this.#quoted(alias.aliasname) };
  }

  #print(node: Node, context: Context | undefined): string {
    // The session that runs the text may have any `standard_conforming_strings`.
    if ('A_Const' in node && node.A_Const.sval) return quoteLiteral(node.A_Const.sval.sval ?? '');
    const { name = '', args = [], call } = asCall(node) ?? {};
    const isInfix = call?.funcformat === 'COERCE_SQL_SYNTAX' && INFIX_FUNCTIONS.has(name);
    if (isInfix && name === 'timezone' && args.length === 1) return `(${this.visit(args[0]!, context)} AT LOCAL)`;
    if (call?.funcformat === 'COERCE_SQL_SYNTAX' && name === 'xmlexists')
      return `XMLEXISTS(${args.map((arg) => `(${this.visit(arg, context)})`).join(' PASSING ')})`;
    if ('TypeCast' in node && this.#inFrom.has(node))
      return `CAST(${this.visit(node.TypeCast.arg!, context)} AS ${this.TypeName(node.TypeCast.typeName!, context!)})`;
    const text = super.visit(node, context);
    const { op, args: [, flag] = [] } = 'XmlExpr' in node ? node.XmlExpr : {};
    if (op === 'IS_XMLPARSE' && 'A_Const' in flag! && flag.A_Const.boolval?.boolval)
      return `${text.slice(0, -1)} PRESERVE WHITESPACE)`;
    return isInfix || op === 'IS_DOCUMENT' || OPERATIONS.has(this.getNodeType(node)) ? `(${text})` : text;
  }
}

export function printSql(tree: Node): string {
  return new Printer(tree, { pretty: false }).deparseQuery();
}
