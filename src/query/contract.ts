import type { Statement } from '../sql/parser.js';
import type { Description, Field, Format, Parameter, RowStream, StatementContext } from '../sql/result.js';
import type { View } from '../sql/view.js';

export interface QueryRequest {
  readonly statement: Statement;
  /** One for each of the statement's parameters, with the types that `describe` gave. */
  readonly parameters: readonly Parameter[];
  readonly resultFormats: readonly Format[];
  /** The columns that the client was already told of. If the mapping has changed them since, the query gets 0A000. */
  readonly promisedFields?: readonly Field[];
}

export interface QueryResult {
  /** Absent when the statement returns no rows. */
  readonly fields?: readonly Field[];
  readonly rows: RowStream;
}

/** A temporary view, whose query is fixed as it was bound. */
export interface DefinedView extends View {
  readonly fields: readonly Field[];
  /** The temporary views that it names. */
  readonly reads: readonly string[];
}

/**
 * Runs the statements that read: SELECT, VALUES, TABLE, EXPLAIN, SHOW and DO. A SELECT that writes or locks gets 25006.
 * Every failure is a SqlError whose position refers to the statement's text.
 */
export interface Queries {
  /**
   * Checks a statement and infers its types. `isBinding` says that the client will be told the columns and will hold
   * us to them, so the mappings are checked first; otherwise the answer may come from a cache at no cost.
   */
  describe(
    statement: Statement,
    parameterTypes: readonly number[],
    context: StatementContext,
    isBinding: boolean,
  ): Promise<Description>;
  /** Checks a view's query. Error positions refer to that. */
  defineView(view: View, context: StatementContext): Promise<DefinedView>;
  /** Resolves once the columns are certain, which is when the first rows, the end or an error is ready. */
  run(request: QueryRequest, context: StatementContext): Promise<QueryResult>;
}
