import { LRUCache } from 'lru-cache';
import type { Catalog, SourceTable } from '../catalog/catalog.js';
import type { Engines, TableDefinition } from '../engine/contract.js';
import { normalize, type NormalQuery } from '../planner/normalize.js';
import type { Schema } from '../planner/schema.js';
import { refuseSearches } from '../planner/search/calls.js';
import { SqlError, SqlState } from '../sql/error.js';
import { keyOf } from '../sql/names.js';
import { parseStatement, type Statement } from '../sql/parser.js';
import type { Description, Parameter, StatementContext } from '../sql/result.js';
import { some } from '../sql/tree.js';
import { temporaryViewsKey, type Analyzer } from './analyzer.js';
import { ignoreMistake } from './failures.js';
import type { References } from './references.js';
import { areUnchanged, requireUnchanged, settleTypes, type TableVersion } from './tables.js';
import { parameterize, typedParameters } from './template.js';

/** A statement that PostgreSQL has accepted. It holds for as long as its tables keep their versions. */
export interface Bound {
  readonly description: Description;
  readonly references: References;
  readonly tables: readonly TableVersion[];
  readonly views: readonly TableDefinition[];
  /** Absent when it reads no table of ours, so that an engine can run it as it is. */
  readonly query?: NormalQuery;
  /** Where the statement's literals were made parameters of `query`, their values. */
  readonly literals?: readonly Parameter[];
}

const CACHE_CHARACTERS = 1_000_000;
const ENTRY_OVERHEAD = 200;
/** Binding replaces these words by the time that they mean. In quotes, `now()` is one of them and no call. */
export const CLOCK_WORDS = /\b(now|today|tomorrow|yesterday)\b(?!\s*\()|['${]\s*now\s*\(/i;

const settingKeys = new WeakMap<object, string>();

function cacheKey(text: string, parameterTypes: readonly number[], context: StatementContext): string {
  const { settings, database, user } = context;
  const key =
    settingKeys.get(settings) ?? JSON.stringify([...settings].filter(([name]) => name !== 'application_name'));
  settingKeys.set(settings, key);
  return [key, database, user, temporaryViewsKey(context), parameterTypes.join(), text].join('\0');
}

export function schemaOf(sources: readonly SourceTable[], engines: Engines): Schema {
  const indices = new Map(
    sources.flatMap((source) => (source.kind === 'index' ? [[keyOf(source.live.table), source.live.table]] : [])),
  );
  const externals = new Map(
    sources.flatMap((source) => (source.kind === 'external' ? [[keyOf(source.table), source.table]] : [])),
  );
  return {
    tableOf: ({ schemaname: schema = '', relname: name = '' }) => indices.get(keyOf({ schema, name })),
    externalOf: ({ schemaname: schema = '', relname: name = '' }) => externals.get(keyOf({ schema, name })),
    traitsOf: (name) => engines.functions().get(name),
  };
}

/** Has PostgreSQL check and bind statements, and remembers the results. */
export class Binder {
  readonly #cache = new LRUCache<string, Bound>({ maxSize: CACHE_CHARACTERS });

  constructor(
    private readonly catalog: Catalog,
    private readonly engines: Engines,
    private readonly analyzer: Analyzer,
  ) {}

  /** Unless `isFresh`, tables are taken as they were last seen, and the caller must confirm them. */
  async bind(
    statement: Statement,
    parameterTypes: readonly number[],
    context: StatementContext,
    isFresh: boolean,
  ): Promise<Bound> {
    const template = parameterTypes.length === 0 ? parameterize(statement) : undefined;
    const types = template?.parameters.map(({ typeOid }) => typeOid) ?? [];
    const shared = template && (await this.#bindCached(template, types, context, isFresh).catch(ignoreMistake));
    const literals = shared?.query && typedParameters(template!, shared.description.parameterTypes);
    if (!literals) return this.#bindCached(statement, parameterTypes, context, isFresh);
    return { ...shared, description: { ...shared.description, parameterTypes: [] }, literals };
  }

  /** A template comes without a tree, which it needs only the first time. */
  async #bindCached(
    { text, tree }: Partial<Statement> & Pick<Statement, 'text'>,
    parameterTypes: readonly number[],
    context: StatementContext,
    isFresh: boolean,
  ): Promise<Bound> {
    const key = cacheKey(text, parameterTypes, context);
    const cached = this.#cache.get(key);
    const refresh = async (table: TableVersion): Promise<void> =>
      settleTypes(await this.catalog.find(table), cached!.references);
    if (cached?.query && isFresh) await Promise.all(cached.tables.map(refresh));
    // Which views can be listed depends on tables that did not exist.
    const listsViews = cached?.references.needsCatalog && this.catalog.views.size > 0;
    if (cached && !listsViews && areUnchanged(this.catalog, cached.tables)) return cached;

    const bound = await this.#bindAnew(tree ? { text, tree } : parseStatement(text), parameterTypes, context, isFresh);
    if (!bound.query || !CLOCK_WORDS.test(text)) {
      const size = key.length + ENTRY_OVERHEAD + 20 * (bound.description.fields?.length ?? 0);
      // A statement is described with the types that the client gave, and run with those that were inferred.
      for (const known of [key, cacheKey(text, bound.description.parameterTypes, context)])
        this.#cache.set(known, bound, { size });
    }
    return bound;
  }

  async #bindAnew(
    statement: Statement,
    parameterTypes: readonly number[],
    context: StatementContext,
    isFresh: boolean,
  ): Promise<Bound> {
    const { isOverSources, expand, ...bound } = await this.analyzer.analyze(
      statement,
      parameterTypes,
      context,
      isFresh,
    );
    if (!isOverSources) {
      refuseSearches(statement.tree);
      return bound;
    }
    const schema = schemaOf(requireUnchanged(this.catalog, bound.tables), this.engines);
    const { tree } = await expand();
    if (some(tree, (node) => 'RangeTableSample' in node)) {
      throw new SqlError(SqlState.featureNotSupported, 'TABLESAMPLE is not supported', {
        hint: 'Use WHERE random() < 0.01, or LIMIT.',
      });
    }
    const readsSource = some(
      tree,
      (node) => 'RangeVar' in node && (schema.tableOf(node.RangeVar) ?? schema.externalOf(node.RangeVar)) !== undefined,
    );
    if (!readsSource) refuseSearches(tree);
    const wantsPushdown = context.settings.get('elastigres.pushdown') !== 'off';
    return readsSource ? { ...bound, query: normalize(tree, schema, wantsPushdown) } : bound;
  }
}
