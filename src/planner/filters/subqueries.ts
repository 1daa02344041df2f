import type { Node, SubLink } from 'libpg-query';
import { SqlError } from '../../sql/error.js';
import { cast, nullValue, operation, textValue } from '../../sql/nodes.js';
import { printSql } from '../../sql/printer.js';
import { clone, replace, some, walkLevel } from '../../sql/tree.js';
import { typeNameByOid } from '../../sql/types.js';
import { assemble } from '../assemble.js';
import { hasCollation, isVolatile, rangesUsed, variesByStatement } from '../expressions.js';
import type { Planning } from '../planning.js';
import { allRanges } from '../ranges.js';
import type { Scan } from '../scan.js';
import { runForText } from '../search/arguments.js';

/** In `at > (SELECT max(at) FROM t) - interval '1 hour'` the subquery runs first, and its value takes its place. */

const MAX_VALUES = 10_000;
/** JSON writes these so that they read back the same under any settings, but for a low `extra_float_digits`. */
const PLAIN_TYPES = /^(bool|int\d|numeric|float8|text|varchar|inet|date|timestamp(tz)?)$/;

/** Whether a subquery gives the same rows whenever, and wherever, it runs. */
export function runsByItself(query: Node, { held, context }: Planning): boolean {
  const own = allRanges(query);
  const usesCte = some(
    query,
    (node) => 'RangeVar' in node && !node.RangeVar.schemaname && !held.has(node.RangeVar.alias!.aliasname!),
  );
  if (usesCte || isVolatile(query, context) || variesByStatement(query)) return false;
  return [...rangesUsed(query)].every((range) => own.has(range));
}

/** The classes of errors that a function raises for a bad argument, such as 42 for a name or a `tsquery`. */
const EXPRESSION_ERRORS = /^(0A|2[12]|3[DF]|42|54)/;

/** PostgreSQL may never evaluate the expression that failed. */
export function leaveToQuery(error: unknown): undefined {
  if (error instanceof SqlError && EXPRESSION_ERRORS.test(error.code)) return undefined;
  throw error;
}

async function valuesOf(
  query: Node,
  most: number,
  planning: Planning,
): Promise<{ type: string; values: Node[] } | undefined> {
  const { sources, finishingSql } = await assemble(clone(query), planning);
  const sql = `WITH found(value) AS MATERIALIZED (${finishingSql()})
    SELECT pg_catalog.json_build_array(
      pg_catalog.pg_typeof((SELECT value FROM found LIMIT 0))::pg_catalog.int4,
      pg_catalog.current_setting('extra_float_digits')::pg_catalog.int4,
      ARRAY(SELECT pg_catalog.to_json(value) #>> '{}' FROM found LIMIT ${most + 1}))::pg_catalog.text`;
  const json = await runForText({ sources, finishingSql: () => sql }, planning.context).catch(leaveToQuery);
  if (!json) return undefined;
  const [oid, floatDigits, texts] = JSON.parse(json) as [number, number, (string | null)[]];
  const type = typeNameByOid(oid) ?? '';
  if (texts.length > most || !PLAIN_TYPES.test(type) || (type === 'float8' && floatDigits < 1)) return undefined;
  return { type, values: texts.map((text) => cast(text === null ? nullValue() : textValue(text), type)) };
}

async function withoutSubquery(link: SubLink, planning: Planning): Promise<Node | undefined> {
  const { subLinkType, operName, testexpr, subselect } = link;
  if (!runsByItself(subselect!, planning) || hasCollation(subselect)) return undefined;
  if (subLinkType === 'EXPR_SUBLINK') {
    const found = await valuesOf(subselect!, 1, planning);
    return found && (found.values[0] ?? cast(nullValue(), found.type));
  }
  // The rule for join keys knows how large a list from a table is.
  const isList = subLinkType === 'ANY_SUBLINK' && !operName && !some(subselect, (node) => 'RangeVar' in node);
  const found = isList ? await valuesOf(subselect!, MAX_VALUES, planning) : undefined;
  return found?.values.length
    ? operation(testexpr!, '=', { A_ArrayExpr: { elements: found.values } }, 'AEXPR_OP_ANY')
    : undefined;
}

export async function runSubqueriesFirst(scan: Scan, conditions: readonly Node[], planning: Planning): Promise<void> {
  if (!scan.isLarge) return;
  const links: (Node & { SubLink: SubLink })[] = [];
  // Beside a row, a subquery gives a row.
  const plain = conditions.filter((condition) => !some(condition, (node) => 'RowExpr' in node, walkLevel));
  walkLevel(plain, (node) => {
    if ('SubLink' in node) links.push(node);
  });
  for (const node of links.reverse()) {
    const { subselect } = node.SubLink;
    const replacement = await withoutSubquery(node.SubLink, planning);
    if (!replacement) continue;
    replace(node, replacement);
    scan.notes.push(() => `Run first: ${printSql(subselect!)}`);
  }
}
