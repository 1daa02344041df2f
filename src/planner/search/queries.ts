import { isObject } from '../../bytes/json.js';
import type { Column } from '../../catalog/table.js';
import type { Query } from '../../elastic/dsl.js';
import { SqlError, SqlState } from '../../sql/error.js';
import type { PlanContext } from '../context.js';
import { jsonTextOf, textOf, withoutFragileNumbers } from './arguments.js';
import { misuse, type SearchFunction, type SearchRequest } from './calls.js';
import { fieldOf } from './columns.js';

type Options = Record<string, unknown>;

/** What the call's other arguments say. */
const RESERVED_OPTIONS: Partial<Record<SearchFunction, readonly string[]>> = {
  match: ['query'],
  match_phrase: ['query'],
  multi_match: ['query', 'fields'],
  query_string: ['query'],
};

function invalid(name: SearchFunction, problem: string, hint: string): SqlError {
  return new SqlError(SqlState.invalidParameterValue, `${name}() ${problem}`, { hint });
}

export async function optionsOf({ function: name, json }: SearchRequest, context: PlanContext): Promise<Options> {
  const text = json && (await jsonTextOf(json, context).catch((error: unknown) => explainLastColumn(error, name)));
  const options: unknown = JSON.parse(text ?? '{}');
  if (!isObject(options)) throw invalid(name, 'takes its options as a JSON object', `Write '{"name": "value"}'.`);
  const reserved = RESERVED_OPTIONS[name]?.find((option) => Object.hasOwn(options, option));
  if (reserved) throw invalid(name, `does not take the option "${reserved}"`, 'Its other arguments give that.');
  return options;
}

/** In `multi_match('x', title, 'body')`, the last argument was taken for the options. */
function explainLastColumn(error: unknown, name: SearchFunction): never {
  if (name !== 'multi_match' || !(error instanceof SqlError) || error.code !== SqlState.invalidTextRepresentation)
    throw error;
  throw misuse(name, 'takes columns, not their names as strings, and then options in JSON', error.code);
}

async function rawQuery({ json }: SearchRequest, context: PlanContext): Promise<Query | null> {
  const text = await jsonTextOf(json!, context);
  if (text === null) return null;
  const query: unknown = JSON.parse(text);
  if (!isObject(query) || Object.keys(query).length !== 1 || 'query' in query)
    throw misuse(
      'es_query',
      'takes one query clause: what a request has under "query"',
      SqlState.invalidParameterValue,
    );
  if (withoutFragileNumbers(text) !== text) return { wrapper: { query: Buffer.from(text).toString('base64') } };
  // The rules look into `bool.filter`, where they expect only clauses of their own.
  return { bool: { must: [query] } };
}

function boostedFields(columns: readonly Column[], boosts: unknown = {}): string[] {
  const given = new Map(isObject(boosts) ? Object.entries(boosts) : [['', undefined]]);
  const names = columns.map(({ name }) => name);
  if ([...given].some(([name, boost]) => !names.includes(name) || typeof boost !== 'number' || boost < 0)) {
    const hint = `Write '{"boosts": {${JSON.stringify(names[0])}: 2}}'.`;
    throw invalid('multi_match', 'takes "boosts" as a number for some of its columns', hint);
  }
  return columns.map(
    (column) => fieldOf(column) + (given.has(column.name) ? `^${Number(given.get(column.name))}` : ''),
  );
}

/** The query of a search predicate. Null where it searches for NULL. */
export async function queryOf(
  request: SearchRequest,
  columns: readonly Column[],
  context: PlanContext,
): Promise<Query | null> {
  if (request.function === 'es_query') return rawQuery(request, context);
  const [query, options] = await Promise.all([textOf(request.text!, context), optionsOf(request, context)]);
  if (query === null) return null;
  if (request.function === 'query_string') return { query_string: { ...options, query } };
  if (request.function !== 'multi_match')
    return { [request.function]: { [fieldOf(columns[0]!)]: { ...options, query } } };
  const { boosts, ...rest } = options;
  return { multi_match: { ...rest, query, fields: boostedFields(columns, boosts) } };
}
