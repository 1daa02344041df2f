import type { Node } from 'libpg-query';
import { LRUCache } from 'lru-cache';
import { digest } from '../bytes/digest.js';
import type { Catalog } from '../catalog/catalog.js';
import { StalePlanError } from '../catalog/reliance.js';
import type { Column } from '../catalog/table.js';
import type { EngineJob, Engines, TableDefinition } from '../engine/contract.js';
import { isHiddenColumn } from '../planner/schema.js';
import { SqlError, SqlState } from '../sql/error.js';
import { LONG_SCRIPT, parseLongScript } from '../sql/long-scripts.js';
import { keyOf, type QualifiedName } from '../sql/names.js';
import { parseStatement, type Statement } from '../sql/parser.js';
import { printSql } from '../sql/printer.js';
import type { Description, StatementContext } from '../sql/result.js';
import { fingerprint } from '../sql/tree.js';
import type { View } from '../sql/view.js';
import { separateEqualOutputs } from './equal-outputs.js';
import { ignoreMistake, isMistake, MAX_TRIES } from './failures.js';
import { withHiddenColumns } from './hidden-columns.js';
import { markParameters, removeMarkers } from './markers.js';
import { qualifyMergedColumns } from './merged-columns.js';
import { includingViews, referencesOf, refuseWrites, type References } from './references.js';
import { resolveNames } from './resolve.js';
import { areUnchanged, jobFor, requireUnchanged, versionOf, type TableVersion } from './tables.js';
import { expandViews, inView, viewDefinition, viewFields, type BoundView, type Expansion } from './views.js';
import { restoreFieldNames } from './whole-rows.js';

/** A statement that PostgreSQL has accepted. */
export interface Analysis {
  readonly description: Description;
  readonly references: References;
  /** Whether it names a table of ours, or a view of one. */
  readonly isOverSources: boolean;
  readonly tables: readonly TableVersion[];
  readonly views: readonly TableDefinition[];
  /** PostgreSQL's own text may read back with another meaning. With `isReprinted`, the text is ours, which does not. */
  expand(this: void, isReprinted?: boolean): Promise<Expansion>;
}

const MAX_VIEW_DEPTH = 32;
const CACHED_VIEW_CHARACTERS = 1_000_000;

async function parse(text: string, signal: AbortSignal): Promise<Statement> {
  return text.length < LONG_SCRIPT ? parseStatement(text) : (await parseLongScript(text, signal))[0]!;
}

/** A wrong answer is worse than none, so the printer must be able to give this tree back. */
async function requirePrintable(tree: Node, signal: AbortSignal): Promise<void> {
  const again = await parse(printSql(tree), signal).catch(ignoreMistake);
  if (again && fingerprint(again.tree) === fingerprint(tree)) return;
  throw new SqlError(SqlState.featureNotSupported, 'this query uses syntax that is not supported over indices');
}

/** A query as PostgreSQL has bound it. The text has markers where the tree has parameters and hidden columns. */
export async function boundTree(
  engines: Engines,
  job: EngineJob,
  query: string,
  parameterTypes: readonly number[],
): Promise<Statement> {
  const typeNames = parameterTypes.map((oid) => {
    const name = engines.typeName(oid);
    if (!name)
      throw new SqlError(SqlState.featureNotSupported, `a parameter of type ${oid} is not supported over indices`);
    return name;
  });
  const bound = await parse(await engines.bind(job, markParameters(query, typeNames)), job.context.signal);
  await requirePrintable(bound.tree, job.context.signal);
  removeMarkers(bound.tree);
  return bound;
}

function hidesHiddenColumn({ name }: Column): boolean {
  return isHiddenColumn(name);
}

function distinct<Named extends QualifiedName>(all: readonly Named[]): Named[] {
  return [...new Map(all.map((named) => [keyOf(named), named])).values()];
}

const viewKeys = new WeakMap<object, string>();

/** The same for sessions with the same temporary views. */
export function temporaryViewsKey({ views }: StatementContext): string {
  if (!views?.size) return '';
  const key = viewKeys.get(views) ?? digest(JSON.stringify([...views.values()]));
  viewKeys.set(views, key);
  return key;
}

/** Finds a statement's tables and views, and has PostgreSQL check and bind it. */
export class Analyzer {
  readonly #views = new LRUCache<string, BoundView>({ maxSize: CACHED_VIEW_CHARACTERS });

  constructor(
    private readonly catalog: Catalog,
    private readonly engines: Engines,
  ) {}

  /** Unless `isFresh`, tables are taken as they were last seen. `within` has the views that are being bound. */
  async analyze(
    statement: Statement,
    parameterTypes: readonly number[],
    context: StatementContext,
    isFresh: boolean,
    within: readonly View[] = [],
  ): Promise<Analysis> {
    refuseWrites(statement.tree);
    let references = referencesOf(statement, (name) => this.engines.isSystemRelation(name));
    if (context.settings.get('search_path')?.includes('information_schema'))
      references = { ...references, needsCatalog: true, needsDetails: true };
    for (let tries = 1; ; tries++) {
      try {
        return await this.#analyzeWith(statement, references, parameterTypes, context, isFresh, within);
      } catch (error) {
        if (error instanceof StalePlanError && tries < MAX_TRIES) continue;
        // The mapping may have changed, or a table's name may be used as a type.
        if (!isMistake(error) || error.diagnostics.where?.startsWith('view ')) throw error;
        const lacksType =
          !references.needsCatalog && error.code === SqlState.undefinedObject && error.message.startsWith('type ');
        if (!lacksType && (isFresh || references.tables.length === 0)) throw error;
        references = { ...references, needsCatalog: references.needsCatalog || lacksType };
        isFresh = true;
      }
    }
  }

  /** A view means the same to every session, so it is bound under the server's own settings. */
  async bindView(view: View, outer: StatementContext, isFresh: boolean, within: readonly View[]): Promise<BoundView> {
    if (within.includes(view))
      throw new SqlError(SqlState.invalidObjectDefinition, `infinite recursion detected in view "${view.name}"`);
    if (within.length >= MAX_VIEW_DEPTH)
      throw new SqlError(SqlState.statementTooComplex, `views are nested more than ${MAX_VIEW_DEPTH} deep`);
    const settings = new Map([['search_path', this.catalog.searchPath]]);
    const context = { ...outer, settings, views: view.origin ? undefined : outer.views };
    const key = keyOf(view) + temporaryViewsKey(context);
    const cached = this.#views.get(key);
    if (cached && isFresh) await Promise.all(cached.tables.map((table) => this.catalog.find(table)));
    if (cached && areUnchanged(this.catalog, cached.tables)) return cached;
    try {
      const analysis = await this.analyze(parseStatement(view.query), [], context, isFresh, [...within, view]);
      const { description, references, tables, views } = analysis;
      const fields = viewFields(view, description.fields ?? []);
      const expansion = await analysis.expand();
      const definition = viewDefinition(view, expansion.text, fields);
      const bound = { ...expansion, fields, references, tables, views: [...views, definition] };
      this.#views.set(key, bound, { size: expansion.size });
      return bound;
    } catch (error) {
      throw inView(error, view);
    }
  }

  /** A view whose tables or columns are gone cannot be listed. */
  async #allViews(context: StatementContext): Promise<BoundView[]> {
    const bound: BoundView[] = [];
    for (const view of [...this.catalog.views.values(), ...(context.views?.values() ?? [])]) {
      try {
        bound.push(await this.bindView(view, context, true, []));
      } catch (error) {
        if (!isMistake(error)) throw error;
        const message = `view "${view.name}" is not listed: ${error.message}`;
        context.notify({ severity: 'WARNING', code: SqlState.warning, message, where: error.diagnostics.where });
      }
    }
    return bound;
  }

  async #analyzeWith(
    statement: Statement,
    own: References,
    parameterTypes: readonly number[],
    context: StatementContext,
    isFresh: boolean,
    within: readonly View[],
  ): Promise<Analysis> {
    const { catalog, engines } = this;
    const resolved = await resolveNames(catalog, own, context, isFresh);
    const named = new Map<string, BoundView>();
    for (const view of resolved.views) named.set(keyOf(view), await this.bindView(view, context, isFresh, within));
    const references = includingViews(
      own,
      Array.from(named.values(), (view) => view.references),
    );
    const listed = references.needsCatalog && within.length === 0 ? await this.#allViews(context) : [];
    const all = [...named.values(), ...listed];
    const versions = [...resolved.sources.map(versionOf), ...all.flatMap((view) => view.tables)];
    // Binding one view may have shown an array in a table of another.
    requireUnchanged(catalog, versions);
    const tables = distinct(versions);
    const sources = requireUnchanged(catalog, tables);
    const views = distinct(all.flatMap((view) => view.views));
    const job = {
      ...(await jobFor(catalog, sources, views, { ...references, needsDetails: false }, context)),
      absentTables: resolved.absent,
    };
    const indices = resolved.sources.flatMap((source) => (source.kind === 'index' ? [source.live.table] : []));
    const [marked, description] = await withHiddenColumns(
      statement,
      ({ relname }) => indices.some(({ name, columns }) => name === relname && !columns.some(hidesHiddenColumn)),
      async (attempt) => [attempt, await engines.describe(job, attempt.text, parameterTypes)] as const,
    );
    const isOverSources = resolved.sources.length > 0 || [...named.values()].some((view) => view.tables.length > 0);
    return {
      description,
      references,
      isOverSources,
      tables,
      views,
      expand: (isReprinted = false) => this.#expand(job, marked, description, named, isReprinted),
    };
  }

  async #expand(
    job: EngineJob,
    { text: given, tree: parsed }: Statement,
    { parameterTypes }: Description,
    views: ReadonlyMap<string, BoundView>,
    isReprinted: boolean,
  ): Promise<Expansion> {
    const written = 'ExplainStmt' in parsed ? parsed.ExplainStmt.query! : parsed;
    const separated = separateEqualOutputs(written, this.engines) ?? written;
    const query = separated === parsed ? given : printSql(separated);
    const { text: boundText, tree } = await boundTree(this.engines, job, query, parameterTypes);
    restoreFieldNames(tree, parsed);
    qualifyMergedColumns(tree, parsed);
    const text = isReprinted ? printSql(tree) : boundText;
    const { size, viewsRead } = expandViews(tree, views);
    return { text, tree, size: text.length + size, viewsRead };
  }
}
