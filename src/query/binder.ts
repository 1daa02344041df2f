import type { Node } from 'libpg-query';
import { LRUCache } from 'lru-cache';
import type { Catalog } from '../catalog/catalog.js';
import type { Table } from '../catalog/table.js';
import type { EngineJob, Engines } from '../engine/contract.js';
import { normalize, type NormalQuery } from '../planner/normalize.js';
import { asTable, type Schema } from '../planner/schema.js';
import { SqlError, SqlState } from '../sql/error.js';
import { parseStatement, type Statement } from '../sql/parser.js';
import { printSql } from '../sql/printer.js';
import type { Description, Parameter, StatementContext } from '../sql/result.js';
import { fingerprint, walk } from '../sql/tree.js';
import { markParameters, removeMarkers, withHiddenColumns } from './markers.js';
import { referencesOf, refuseWrites, type References } from './references.js';
import { jobFor, resolveTables } from './tables.js';
import { parameterize, typedParameters } from './template.js';

/** A statement that PostgreSQL has accepted. It holds for as long as its tables keep their versions. */
export interface Bound {
  readonly description: Description;
  readonly references: References;
  /** The versions of the tables that it reads, by name. */
  readonly versions: ReadonlyMap<string, string>;
  /** Absent when it reads no index, so that an engine can run it as it is. */
  readonly query?: NormalQuery;
  /** Where the statement's literals were made parameters of `query`, their values. */
  readonly literals?: readonly Parameter[];
}

const CACHE_CHARACTERS = 1_000_000;
const ENTRY_OVERHEAD = 200;
/** Binding replaces these words by the time that they mean. */
const CLOCK_WORDS = /\b(now|today|tomorrow|yesterday)\b(?!\s*\()/i;

const settingKeys = new WeakMap<object, string>();

function keyOf(text: string, parameterTypes: readonly number[], { settings, database }: StatementContext): string {
  const key =
    settingKeys.get(settings) ?? JSON.stringify([...settings].filter(([name]) => name !== 'application_name'));
  settingKeys.set(settings, key);
  return `${key}\0${database}\0${parameterTypes.join()}\0${text}`;
}

export function schemaOf(tables: ReadonlyMap<string, Table>, engines: Engines): Schema {
  return {
    tableOf: ({ schemaname, relname = '' }) => (schemaname === 'public' ? tables.get(relname) : undefined),
    traitsOf: (name) => engines.functions().get(name),
  };
}

/** A wrong answer is worse than none, so the printer must be able to give this tree back. */
function requirePrintable(tree: Node): void {
  if (fingerprint(parseStatement(printSql(tree)).tree) === fingerprint(tree)) return;
  throw new SqlError(SqlState.featureNotSupported, 'this query uses syntax that is not supported over indices');
}

function isMistake(error: unknown): error is SqlError {
  return error instanceof SqlError && /^(42|22)/.test(error.code);
}

function ignoreMistake(error: unknown): undefined {
  if (!isMistake(error)) throw error;
  return undefined;
}

/** Has PostgreSQL check and bind statements, and remembers the results. */
export class Binder {
  readonly #cache = new LRUCache<string, Bound>({ maxSize: CACHE_CHARACTERS });

  constructor(
    private readonly catalog: Catalog,
    private readonly engines: Engines,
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
    const shared =
      template && (await this.#bindCached(template.statement, types, context, isFresh).catch(ignoreMistake));
    const literals = shared?.query && typedParameters(template!, shared.description.parameterTypes);
    if (!literals) return this.#bindCached(statement, parameterTypes, context, isFresh);
    return { ...shared, description: { ...shared.description, parameterTypes: [] }, literals };
  }

  async #bindCached(
    statement: Statement,
    parameterTypes: readonly number[],
    context: StatementContext,
    isFresh: boolean,
  ): Promise<Bound> {
    const key = keyOf(statement.text, parameterTypes, context);
    const cached = this.#cache.get(key);
    if (cached?.query && isFresh) await resolveTables(this.catalog, cached.references, true);
    if (cached && [...cached.versions].every(([name, version]) => this.catalog.peek(name)?.table.version === version))
      return cached;

    const bound = await this.#bindAnew(statement, parameterTypes, context, isFresh);
    if (!bound.query || !CLOCK_WORDS.test(statement.text)) {
      const size = key.length + ENTRY_OVERHEAD + 20 * (bound.description.fields?.length ?? 0);
      // A statement is described with the types that the client gave, and run with those that were inferred.
      for (const known of [key, keyOf(statement.text, bound.description.parameterTypes, context)])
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
    refuseWrites(statement.tree);
    let references = referencesOf(statement, (name) => this.engines.isSystemRelation(name));
    if (context.settings.get('search_path')?.includes('information_schema'))
      references = { ...references, needsCatalog: true };
    try {
      return await this.#bindWith(statement, references, parameterTypes, context, isFresh);
    } catch (error) {
      // The mapping may have changed, or a table's name may be used as a type.
      if (!isMistake(error)) throw error;
      const lacksType = error.code === SqlState.undefinedObject && error.message.startsWith('type ');
      if (!lacksType && (isFresh || references.tables.size === 0)) throw error;
      return this.#bindWith(
        statement,
        { ...references, needsCatalog: references.needsCatalog || lacksType },
        parameterTypes,
        context,
        true,
      );
    }
  }

  async #bindWith(
    statement: Statement,
    references: References,
    parameterTypes: readonly number[],
    context: StatementContext,
    isFresh: boolean,
  ): Promise<Bound> {
    const found = await resolveTables(this.catalog, references, isFresh);
    const tables = new Map([...found].map(([name, live]) => [name, live.table]));
    const absentTables = [...references.tables]
      .filter((name) => !tables.has(name))
      .map((name) => ({ schema: 'public', name }));
    const job = {
      ...(await jobFor(this.catalog, [...tables.values()], references.needsCatalog, context)),
      absentTables,
    };
    const [marked, description] = await withHiddenColumns(
      statement,
      async (attempt) => [attempt, await this.engines.describe(job, attempt.text, parameterTypes)] as const,
    );
    if (tables.size === 0) return { description, references, versions: new Map() };

    const tree = await this.#boundTree(job, marked, description);
    const schema = schemaOf(tables, this.engines);
    const versions = new Map<string, string>();
    walk(tree, (node) => {
      const table = asTable(node, schema);
      if (table) versions.set(table.name, table.version);
      if ('RangeTableSample' in node) {
        throw new SqlError(SqlState.featureNotSupported, 'TABLESAMPLE is not supported', {
          hint: 'Use WHERE random() < 0.01, or LIMIT.',
        });
      }
    });
    const wantsPushdown = context.settings.get('elastigres.pushdown') !== 'off';
    return {
      description,
      references,
      versions,
      query: versions.size > 0 ? normalize(tree, schema, wantsPushdown) : undefined,
    };
  }

  async #boundTree(job: EngineJob, { text, tree }: Statement, { parameterTypes }: Description): Promise<Node> {
    const typeNames = parameterTypes.map((oid) => {
      const name = this.engines.typeName(oid);
      if (!name)
        throw new SqlError(SqlState.featureNotSupported, `a parameter of type ${oid} is not supported over indices`);
      // Without a length, these two names would mean a length of one.
      return (
        { character: 'bpchar', bit: '"bit"' }[name.replace('[]', '')]?.concat(name.endsWith('[]') ? '[]' : '') ?? name
      );
    });
    const query = markParameters('ExplainStmt' in tree ? printSql(tree.ExplainStmt.query!) : text, typeNames);
    const bound = parseStatement(await this.engines.bind(job, query)).tree;
    requirePrintable(bound);
    removeMarkers(bound);
    return bound;
  }
}
