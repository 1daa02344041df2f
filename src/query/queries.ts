import type { Catalog } from '../catalog/catalog.js';
import { StalePlanError } from '../catalog/reliance.js';
import { MAX_COLUMNS, type Table } from '../catalog/table.js';
import { ClusterError } from '../elastic/error.js';
import type { Engines } from '../engine/contract.js';
import { TOO_COMPLEX } from '../planner/search/blame.js';
import { SqlError, SqlState } from '../sql/error.js';
import { keyOf, TEMPORARY_SCHEMA } from '../sql/names.js';
import { parseStatement, type Statement } from '../sql/parser.js';
import type { Completion, Description, Field, RowBatch, RowStream, StatementContext } from '../sql/result.js';
import type { View } from '../sql/view.js';
import { Analyzer } from './analyzer.js';
import { Attempt, type Capabilities } from './attempt.js';
import { Binder, type Bound } from './binder.js';
import { findTablesSeen } from './catalog-probe.js';
import type { DefinedView, Queries, QueryRequest, QueryResult } from './contract.js';
import { explain } from './explain.js';
import { ArrayFoundError, explainFailure, MAX_TRIES } from './failures.js';
import { isRows } from './streams.js';
import { jobFor, requireUnchanged } from './tables.js';
import { viewFields } from './views.js';
import { Zones } from './zones.js';

function requirePromised(fields: readonly Field[] = [], promised = fields): void {
  const isSame =
    fields.length === promised.length &&
    fields.every(({ name, typeOid }, i) => name === promised[i]!.name && typeOid === promised[i]!.typeOid);
  // Drivers know this routine's name, and prepare the statement again.
  if (!isSame)
    throw new SqlError(SqlState.featureNotSupported, 'cached plan must not change result type', {
      routine: 'RevalidateCachedQuery',
    });
}

function warnOfOmittedFields({ name, omittedFields }: Table, { notify }: StatementContext): void {
  if (omittedFields === 0) return;
  const message = `table "${name}" has ${omittedFields} fields beyond PostgreSQL's limit of ${MAX_COLUMNS} columns`;
  notify({ severity: 'WARNING', code: SqlState.warning, message, hint: 'Read them through the _source column.' });
}

/** Waits for the first rows, so that a plan that has gone stale can still be replaced. */
async function confirmedRows(rows: RowStream, attempt: Attempt): Promise<RowStream> {
  const close = (): void => {
    rows.close();
    attempt.close();
  };
  const next = async (): Promise<RowBatch | Completion> => {
    try {
      const item = await rows.next();
      await attempt.confirmed();
      if (!isRows(item)) close();
      return item;
    } catch (error) {
      close();
      // A position would refer to the finishing SQL.
      throw error instanceof SqlError ? error.at(undefined) : error;
    }
  };
  const waiting = [await next()];
  return {
    close,
    next: async () => waiting.pop() ?? next().catch((error: unknown) => Promise.reject(explainFailure(error))),
  };
}

export class QueryService implements Queries {
  readonly #analyzer: Analyzer;
  readonly #binder: Binder;
  readonly #zones = new Zones();
  readonly #capabilities: Capabilities = { allowsPatterns: true, allowsScripts: true };

  constructor(
    private readonly catalog: Catalog,
    private readonly engines: Engines,
  ) {
    this.#analyzer = new Analyzer(catalog, engines);
    this.#binder = new Binder(catalog, engines, this.#analyzer);
  }

  async describe(
    statement: Statement,
    parameterTypes: readonly number[],
    context: StatementContext,
    isBinding: boolean,
  ): Promise<Description> {
    try {
      return (await this.#binder.bind(statement, parameterTypes, context, isBinding)).description;
    } catch (error) {
      throw explainFailure(error);
    }
  }

  async defineView(view: View, context: StatementContext): Promise<DefinedView> {
    try {
      const { description, views, expand } = await this.#analyzer.analyze(
        parseStatement(view.query),
        [],
        context,
        true,
      );
      const [parameter] = description.parameterTypes;
      if (parameter !== undefined) throw new SqlError(SqlState.undefinedParameter, 'there is no parameter $1');
      const fields = viewFields(view, description.fields ?? []);
      const { text: query, viewsRead } = await expand(true);
      const reads = views
        .filter((read) => read.schema === TEMPORARY_SCHEMA && viewsRead.has(keyOf(read)))
        .map(({ name }) => name);
      return { ...view, query, columnNames: fields.map(({ name }) => name), fields, reads };
    } catch (error) {
      throw explainFailure(error);
    }
  }

  async run(request: QueryRequest, original: StatementContext): Promise<QueryResult> {
    const types = request.parameters.map(({ typeOid }) => typeOid);
    let context = original;
    for (let tries = 1; ; tries++) {
      try {
        const bound = await this.#binder.bind(request.statement, types, context, false);
        const { fields } = bound.description;
        requirePromised(fields, request.promisedFields);
        return { fields, rows: await this.#open(bound, request, context, tries) };
      } catch (error) {
        if (tries === MAX_TRIES || context.signal.aborted) throw explainFailure(error);
        if (error instanceof StalePlanError || error instanceof ArrayFoundError) continue;
        if (error instanceof ClusterError && TOO_COMPLEX.test(error.message) && context === original)
          context = { ...context, settings: new Map(context.settings).set('elastigres.pushdown', 'off') };
        else if (!this.#learnRefusal(error)) throw explainFailure(error);
      }
    }
  }

  async #open(
    { query, tables: versions, views, references, literals }: Bound,
    request: QueryRequest,
    context: StatementContext,
    tries: number,
  ): Promise<RowStream> {
    const { statement, resultFormats } = request;
    const parameters = literals ?? request.parameters;
    const { engines, catalog } = this;
    // An index's plan is confirmed as it is read, which the second source cannot do.
    for (const table of versions) if (catalog.peek(table)?.kind === 'external') await catalog.find(table);
    const tables = requireUnchanged(catalog, versions);
    const job = await jobFor(catalog, tables, views, references, context, async (outline) =>
      query ? undefined : findTablesSeen(engines, outline, statement, parameters),
    );
    if (!query) return engines.execute(job, { sql: statement.text, parameters, resultFormats, scans: [] });
    if (references.needsCatalog) requireUnchanged(catalog, versions);

    const started = performance.now();
    // A table that never stops changing must not keep a query from being answered.
    const mayBeQuiet = tries < MAX_TRIES / 2;
    const wantsAllColumns = references.wantsAllColumns && mayBeQuiet;
    const attempt = new Attempt({
      engines,
      zones: this.#zones,
      capabilities: this.#capabilities,
      job,
      tables,
      wantsAllColumns,
      mayBeQuiet,
      parameters,
    });
    try {
      const plan = await attempt.plan(query);
      const { tree } = statement;
      const rows = await confirmedRows(
        'ExplainStmt' in tree
          ? await explain(tree.ExplainStmt, plan, attempt, started)
          : await attempt.open(plan, resultFormats),
        attempt,
      );
      for (const source of references.wantsAllColumns ? tables : [])
        if (source.kind === 'index') warnOfOmittedFields(source.live.table, context);
      return rows;
    } catch (error) {
      attempt.close();
      // The error may only be the result of planning for a table that has changed.
      const mayBeStale =
        !context.signal.aborted &&
        (error instanceof SqlError || (error instanceof ClusterError && error.status !== undefined));
      const stale = mayBeStale ? await attempt.confirmed().catch((cause: unknown) => cause) : undefined;
      throw stale instanceof StalePlanError ? stale : error;
    }
  }

  /** Whether the cluster has refused a kind of request that we can do without. */
  #learnRefusal(error: unknown): boolean {
    if (!(error instanceof ClusterError)) return false;
    const refused = error.message.includes('allow_expensive_queries')
      ? 'allowsPatterns'
      : /\bscript(s|ed_metric|_exception|_lang)?\b/.test(error.message)
        ? 'allowsScripts'
        : undefined;
    if (!refused || !this.#capabilities[refused]) return false;
    this.#capabilities[refused] = false;
    return true;
  }
}
