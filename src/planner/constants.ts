import type { Node } from 'libpg-query';
import { asCast } from '../sql/nodes.js';
import { printSql } from '../sql/printer.js';
import type { PlanContext } from './context.js';
import { isConstant } from './expressions.js';
import { readLiteral } from './literals.js';
import { INTEGER_TYPES } from './types.js';

/** How each kind of constant is written, in a way that no session setting changes, and which types read that way. */
const kinds = {
  /** Plain decimal digits, `Infinity`, `-Infinity` or `NaN`. */
  decimal: {
    sql: (value: string) => `(${value})::pg_catalog.numeric::pg_catalog.text`,
    types: [...INTEGER_TYPES, 'numeric'],
  },
  /** What `Number` reads. */
  float: {
    sql: (value: string) => `'x' || pg_catalog.encode(pg_catalog.float8send((${value})::pg_catalog.float8), 'hex')`,
    types: [...INTEGER_TYPES, 'numeric', 'float8'],
  },
  /** Seconds since 1970, as a decimal. */
  time: {
    sql: (value: string) => `extract(epoch FROM (${value})::pg_catalog.timestamptz)::pg_catalog.text`,
    types: ['timestamptz'],
  },
  /** Months, days and seconds, with spaces between. */
  interval: {
    sql: (value: string) =>
      `(SELECT (extract(year FROM i) * 12 + extract(month FROM i)) || ' ' || extract(day FROM i) || ' ' ||
        (extract(hour FROM i) * 3600 + extract(minute FROM i) * 60 + extract(second FROM i))
        FROM (SELECT ${value}) AS constant(i) WHERE pg_catalog.pg_typeof(i) = 'interval'::pg_catalog.regtype)`,
    types: ['interval'],
  },
  text: { sql: (value: string) => `(${value})::pg_catalog.text`, types: ['text', 'varchar', 'bool'] },
};

export type ConstantKind = keyof typeof kinds;

/** Null for NULL; undefined where the expression is no constant, or raises an error that is left to the query. */
export type Constant = string | null | undefined;

function decode(text: string | null, kind: ConstantKind): string | null {
  return text && kind === 'float' ? String(Buffer.from(text.slice(1), 'hex').readDoubleBE()) : text;
}

function literalOf(node: Node, kind: ConstantKind, context: PlanContext): Constant {
  const literal = readLiteral(node, context.parameters);
  return literal && kinds[kind].types.includes(literal.type) ? literal.text : undefined;
}

export async function constantOf(node: Node | undefined, kind: ConstantKind, context: PlanContext): Promise<Constant> {
  if (!node) return undefined;
  const literal = literalOf(node, kind, context);
  if (literal !== undefined || !isConstant(node, context)) return literal;
  const text = await context.evaluate(kinds[kind].sql(printSql(node)));
  return text === undefined ? undefined : decode(text, kind);
}

/** The elements of a constant array. */
export async function constantsOf(
  node: Node,
  kind: ConstantKind,
  context: PlanContext,
): Promise<(string | null)[] | null | undefined> {
  const list = asCast(node)?.type === 'text[]' ? asCast(node)!.arg : node;
  const literals =
    'A_ArrayExpr' in list ? list.A_ArrayExpr.elements?.map((element) => literalOf(element, kind, context)) : undefined;
  if (literals && !literals.includes(undefined)) return literals as (string | null)[];
  if (!isConstant(node, context)) return undefined;
  const elements = `ARRAY(SELECT ${kinds[kind].sql('element')} FROM pg_catalog.unnest(list) AS element)`;
  const json = await context.evaluate(
    `(SELECT pg_catalog.to_json(${elements})::pg_catalog.text FROM (SELECT ${printSql(node)}) AS constant(list) WHERE list IS NOT NULL)`,
  );
  return typeof json === 'string' ? (JSON.parse(json) as (string | null)[]).map((text) => decode(text, kind)) : json;
}

export async function numberOf(node: Node | undefined, context: PlanContext): Promise<number | undefined> {
  const text = await constantOf(node, 'float', context);
  return text && Number.isFinite(Number(text)) ? Number(text) : undefined;
}
