import type { Node } from 'libpg-query';
import { SqlError, SqlState } from '../../sql/error.js';
import { asCall, asCast, asColumn } from '../../sql/nodes.js';
import { walk } from '../../sql/tree.js';
import { isConstant } from '../expressions.js';
import type { Schema } from '../schema.js';

/** A form of each search function that works. */
const EXAMPLES = {
  match: "SELECT * FROM logs l WHERE match(l.message, 'disk full')",
  match_phrase: "SELECT * FROM logs l WHERE match_phrase(l.message, 'disk full')",
  multi_match: "SELECT * FROM logs l WHERE multi_match('disk full', l.title, l.message)",
  query_string: "SELECT * FROM logs l WHERE query_string(l, 'message:disk')",
  es_query: `SELECT * FROM logs l WHERE es_query(l, '{"prefix": {"host": "web"}}')`,
  highlight: "SELECT highlight(l.message) FROM logs l WHERE match(l.message, 'disk full')",
};

export type SearchFunction = keyof typeof EXAMPLES;

/** What a call asks for, whichever table it is asked of. Both expressions are constant. */
export interface SearchRequest {
  readonly function: SearchFunction;
  readonly text?: Node;
  /** The options or, for `es_query`, the query. */
  readonly json?: Node;
}

export interface SearchCall extends SearchRequest {
  /** The arguments that should be columns. None for a search of whole documents. */
  readonly subjects: readonly Node[];
  /** The table that a search of whole documents names. */
  readonly range?: string;
}

export function misuse(name: SearchFunction, problem: string, code: string = SqlState.featureNotSupported): SqlError {
  return new SqlError(code, `${name}() ${problem}`, { hint: `This form works: ${EXAMPLES[name]}` });
}

export function searchFunctionOf(node: Node): SearchFunction | undefined {
  const name = asCall(node)?.name;
  return name !== undefined && Object.hasOwn(EXAMPLES, name) ? (name as SearchFunction) : undefined;
}

/** For a statement that reads no index, where PostgreSQL might never reach the call. */
export function refuseSearches(tree: Node): void {
  walk(tree, (node) => {
    const name = searchFunctionOf(node);
    if (name) throw misuse(name, 'searches an index, and this statement reads none');
  });
}

/** Binding casts a column to the type of the function's parameter. */
export function withoutTextCasts(node: Node): Node {
  const found = asCast(node);
  return found && /^(text|varchar)(\[\])?$/.test(found.type) ? withoutTextCasts(found.arg) : node;
}

/** The whole row by which a search of documents names its table. */
export function searchedRowOf(node: Node): Node | undefined {
  const [first, second] = /^(query_string|es_query)$/.test(searchFunctionOf(node) ?? '') ? asCall(node)!.args : [];
  const row = asCast(first)?.arg ?? first;
  return second && asColumn(row) && asColumn(row)!.name === undefined ? row : undefined;
}

function partsOf(name: SearchFunction, node: Node, schema: Schema): Omit<SearchCall, 'function'> {
  const { args } = asCall(node)!;
  if (name === 'highlight') return { subjects: [args[0]!], json: args[1] };
  if (name === 'match' || name === 'match_phrase') return { subjects: [args[0]!], text: args[1], json: args[2] };
  if (name === 'multi_match') {
    const rest = args.slice(1).flatMap((arg) => ('A_ArrayExpr' in arg ? (arg.A_ArrayExpr.elements ?? []) : [arg]));
    const json = rest.length > 1 && isConstant(rest.at(-1)!, schema) ? rest.pop() : undefined;
    return { subjects: rest, text: args[0], json };
  }
  const range = asColumn(searchedRowOf(node))?.range;
  const [first, second] = range === undefined ? args : args.slice(1);
  return name === 'es_query'
    ? { subjects: [], range, json: first }
    : { subjects: [], range, text: first, json: second };
}

export function asSearchCall(node: Node, schema: Schema): SearchCall | undefined {
  const name = searchFunctionOf(node);
  if (!name) return undefined;
  const parts = partsOf(name, node, schema);
  if (name === 'multi_match' && parts.subjects.length === 0) throw misuse(name, 'needs a column');
  if ([parts.text, parts.json].some((part) => part && !isConstant(part, schema)))
    throw misuse(name, 'is sent to the cluster once, so what it searches for must be a constant or a parameter');
  return { function: name, ...parts };
}
