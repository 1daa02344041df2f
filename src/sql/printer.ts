import type { Node } from 'libpg-query';
import { Deparser } from 'pgsql-deparser';
import { asCall } from './nodes.js';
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

class Printer extends Deparser {
  override visit(...[node, context]: Parameters<Deparser['visit']>): string {
    // The session that runs the text may have any `standard_conforming_strings`.
    if ('A_Const' in node && node.A_Const.sval) return quoteLiteral(node.A_Const.sval.sval ?? '');
    const text = super.visit(node, context);
    const isInfix =
      'FuncCall' in node &&
      node.FuncCall.funcformat === 'COERCE_SQL_SYNTAX' &&
      INFIX_FUNCTIONS.has(asCall(node)?.name ?? '');
    return isInfix || OPERATIONS.has(this.getNodeType(node)) ? `(${text})` : text;
  }

  /** The library leaves out the DISTINCT of `GROUP BY DISTINCT`. */
  override SelectStmt(...[select, context]: Parameters<Deparser['SelectStmt']>): string {
    const [first, ...rest] = select.groupClause ?? [];
    if (!select.groupDistinct || !first) return super.SelectStmt(select, context);
    const verbatim: Node = { Verbatim: `DISTINCT ${this.visit(first, context)}` } as never;
    return super.SelectStmt({ ...select, groupClause: [verbatim, ...rest] }, context);
  }

  Verbatim(text: string): string {
    return text;
  }
}

export function printSql(tree: Node): string {
  return new Printer(tree, { pretty: false }).deparseQuery();
}
