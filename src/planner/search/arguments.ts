import type { Node } from 'libpg-query';
import { asCast, cast } from '../../sql/nodes.js';
import { printSql } from '../../sql/printer.js';
import { constantOf } from '../constants.js';
import type { PlanContext } from '../context.js';
import type { Plan } from '../plan.js';

/** A tuple of binary COPY starts with its count of fields and the first one's length. */
const TUPLE_HEADER_BYTES = 6;
const JSON_TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Runs a plan that gives one text. */
export async function runForText(plan: Plan, context: PlanContext): Promise<string | null> {
  const tuple = await context.run(plan);
  return tuple.readInt32BE(2) < 0 ? null : tuple.toString('utf8', TUPLE_HEADER_BYTES);
}

/** The value of a constant expression. Its error is raised here, as the expression has left the query. */
export async function textOf(node: Node, context: PlanContext): Promise<string | null> {
  const known = await constantOf(node, 'text', context);
  if (known !== undefined) return known;
  return runForText({ sources: [], finishingSql: () => `SELECT ${printSql(cast(node, 'text'))}` }, context);
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Literals and text parameters are read without a trip to an engine, where they are valid. */
export function plainJsonOf(node: Node, context: PlanContext): string | undefined {
  const { arg = node, type = '' } = asCast(node) ?? {};
  const parameter = 'ParamRef' in arg ? context.parameters[arg.ParamRef.number! - 1] : undefined;
  const spelt = parameter?.format === 'text' ? parameter.value?.toString() : 'A_Const' in arg && arg.A_Const.sval?.sval;
  const isPlain = spelt && /^(|jsonb|text)$/.test(type) && !spelt.includes('\ufffd') && isJson(spelt);
  return isPlain ? spelt : undefined;
}

export async function jsonTextOf(node: Node, context: PlanContext): Promise<string | null> {
  return plainJsonOf(node, context) ?? textOf(cast(node, 'jsonb'), context);
}

/** Puts null in place of each number that JavaScript would round or spell in another way. */
export function withoutFragileNumbers(json: string): string {
  return json.replace(JSON_TOKENS, (token) =>
    token.startsWith('"') || String(Number(token)) === token ? token : 'null',
  );
}
