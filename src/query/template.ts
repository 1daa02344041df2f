import type { Node } from 'libpg-query';
import { readText } from '../planner/literals.js';
import { searchFunctionOf } from '../planner/search/calls.js';
import { LONG_SCRIPT } from '../sql/long-scripts.js';
import { asCall, asOperation } from '../sql/nodes.js';
import type { Statement } from '../sql/parser.js';
import type { Parameter } from '../sql/result.js';
import { selectsIn, walkLevel } from '../sql/tree.js';
import { INFERRED, sqlTypes, typeNameByOid } from '../sql/types.js';

/**
 * Dashboards and applications send the same query with other constants in WHERE. With parameters in their place, all
 * share one binding.
 */

const MAX_LITERALS = 100;
const COMPARISONS = new Set(['=', '<>', '<', '<=', '>', '>=']);
/** A literal that is spelt in any other way stays as it is. */
const PLAIN_LITERAL = /^(?:\d{1,9}(?![\w.])|'([^'\\]*)')/;
const MAX_LITERAL_BYTES = 200;

export interface Template {
  readonly text: string;
  /** A type of 0 is left to PostgreSQL, as it is for a quoted literal. */
  readonly parameters: readonly Parameter[];
}

function comparedValues(node: Node): readonly Node[] {
  const search = searchFunctionOf(node);
  // The search text is the first constant among the arguments.
  if (search && search !== 'es_query' && search !== 'highlight')
    return asCall(node)!
      .args.slice(0, 2)
      .filter((arg) => 'A_Const' in arg)
      .slice(0, 1);
  const between = asOperation(node, 'AEXPR_BETWEEN');
  if (between) return 'ColumnRef' in between.left && 'List' in between.right ? (between.right.List.items ?? []) : [];
  const comparison = asOperation(node);
  return comparison && COMPARISONS.has(comparison.operator) && 'ColumnRef' in comparison.left ? [comparison.right] : [];
}

function literalsIn(tree: Node): Node[] {
  const literals: Node[] = [];
  for (const { whereClause } of selectsIn(tree)) {
    walkLevel(whereClause, (node) => void literals.push(...comparedValues(node).filter((value) => 'A_Const' in value)));
  }
  return literals;
}

const locationOf = (literal: Node): number => ('A_Const' in literal ? (literal.A_Const.location ?? 0) : 0);

/** Undefined if there is nothing to replace. Its errors have other positions, so the original must report them. */
export function parameterize({ text, tree }: Statement): Template | undefined {
  const literals = 'SelectStmt' in tree && text.length < LONG_SCRIPT && !/\$\d/.test(text) ? literalsIn(tree) : [];
  if (literals.length === 0 || literals.length > MAX_LITERALS) return undefined;
  const bytes = Buffer.from(text);
  const parameters: Parameter[] = [];
  let [template, copied] = ['', 0];
  for (const literal of literals.sort((a, b) => locationOf(a) - locationOf(b))) {
    const start = locationOf(literal);
    const [spelling, quoted] = PLAIN_LITERAL.exec(bytes.toString('utf8', start, start + MAX_LITERAL_BYTES)) ?? [];
    const { sval, ival } = ('A_Const' in literal && literal.A_Const) || {};
    const value = sval ? (sval.sval ?? '') : ival && String(ival.ival ?? 0);
    if (spelling === undefined || value !== (quoted ?? spelling)) continue;
    const number = parameters.push({
      typeOid: sval ? INFERRED : sqlTypes.int4.oid,
      format: 'text',
      value: Buffer.from(value),
    });
    template += `${bytes.toString('utf8', copied, start)} $${number} `;
    copied = start + Buffer.byteLength(spelling);
  }
  return parameters.length > 0 ? { text: template + bytes.toString('utf8', copied), parameters } : undefined;
}

/** Undefined unless each literal is certainly valid: a plan may never read a parameter, and so miss its error. */
export function typedParameters({ parameters }: Template, types: readonly number[]): Parameter[] | undefined {
  const typed = parameters.map((parameter, i) => ({ ...parameter, typeOid: types[i]! }));
  return typed.every(({ typeOid, value }) => readText(typeNameByOid(typeOid) ?? '', String(value)) !== undefined)
    ? typed
    : undefined;
}
