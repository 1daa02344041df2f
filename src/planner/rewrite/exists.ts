import type { Node, SelectStmt, SubLink } from 'libpg-query';
import { and, asColumn, asOperation, asSelect, conjunctsOf, select, target } from '../../sql/nodes.js';
import { replace } from '../../sql/tree.js';
import { isRowByRow, isVolatile, rangesUsed } from '../expressions.js';
import { readLiteral } from '../literals.js';
import { allRanges } from '../ranges.js';
import type { Schema } from '../schema.js';
import type { Types } from '../types.js';

/** The same test as IN, if one equality of two columns is all that ties the subquery to the query around it. */
function asMembership({ subLinkType, subselect }: SubLink, types: Types, schema: Schema): SubLink | undefined {
  const inner = asSelect(subselect)!;
  if (subLinkType !== 'EXISTS_SUBLINK' || !isRowByRow(inner, schema) || isVolatile(inner, schema)) return undefined;
  const { fromClause, whereClause, withClause, limitCount, limitOffset } = inner;
  const keepsARow = !limitCount || ('A_Const' in limitCount && Number(readLiteral(limitCount, [])?.text) >= 1);
  if (withClause || limitOffset || !keepsARow) return undefined;
  const own = allRanges(subselect);
  const isOwn = (tree: unknown): boolean => [...rangesUsed(tree)].every((range) => own.has(range));
  const conditions = conjunctsOf(whereClause);
  const [tie, ...otherTies] = conditions.filter((condition) => !isOwn(condition));
  const { operator, left, right } = asOperation(tie) ?? {};
  if (operator !== '=' || otherTies.length > 0 || !isOwn(fromClause) || isOwn(left) === isOwn(right)) return undefined;
  const isColumn = (side: Node): boolean => asColumn(types.withoutLosslessCasts(side))?.name !== undefined;
  if (![left!, right!].every((side) => isColumn(side) && types.of(side))) return undefined;
  const [key, testexpr] = isOwn(left) ? [left!, right!] : [right!, left!];
  const rest = and(conditions.filter((condition) => condition !== tie));
  return {
    subLinkType: 'ANY_SUBLINK',
    testexpr,
    subselect: select({ targetList: [target('key', key)], fromClause, whereClause: rest }),
  };
}

/** IN may give NULL where EXISTS gives false, which is all one to WHERE. Its subquery can run first, for its keys. */
export function spellExistsAsIn({ whereClause }: SelectStmt, types: Types, schema: Schema): void {
  for (const condition of conjunctsOf(whereClause)) {
    const membership = 'SubLink' in condition && asMembership(condition.SubLink, types, schema);
    if (membership) replace(condition, { SubLink: membership });
  }
}
