import type { Node, SelectStmt, TypeName } from 'libpg-query';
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

  override visit(node: Node, context?: Context): string {
    return (this.#afterDistinct.has(node) ? 'DISTINCT ' : '') + this.#print(node, context);
  }

  override SelectStmt(select: SelectStmt, context: Context): string {
    if (select.groupDistinct && select.groupClause?.[0]) this.#afterDistinct.add(select.groupClause[0]);
    return super.SelectStmt(select, context);
  }

  /** Without quotes, `bit` has a length of one. */
  override TypeName(type: TypeName, context: Context): string {
    const text = super.TypeName(type, context);
    return namesOf(type.names).join('.') === 'bit' ? text.replace(/^bit/, '"bit"') : text;
  }

  #print(node: Node, context: Context | undefined): string {
    // The session that runs the text may have any `standard_conforming_strings`.
    if ('A_Const' in node && node.A_Const.sval) return quoteLiteral(node.A_Const.sval.sval ?? '');
    const { name = '', args = [], call } = asCall(node) ?? {};
    const isInfix = call?.funcformat === 'COERCE_SQL_SYNTAX' && INFIX_FUNCTIONS.has(name);
    if (isInfix && name === 'timezone' && args.length === 1) return `(${this.visit(args[0]!, context)} AT LOCAL)`;
    if (call?.funcformat === 'COERCE_SQL_SYNTAX' && name === 'xmlexists')
      return `XMLEXISTS(${args.map((arg) => `(${this.visit(arg, context)})`).join(' PASSING ')})`;
    const text = super.visit(node, context);
    return isInfix || OPERATIONS.has(this.getNodeType(node)) ? `(${text})` : text;
  }
}

export function printSql(tree: Node): string {
  return new Printer(tree, { pretty: false }).deparseQuery();
}
