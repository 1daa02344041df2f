import type { QualifiedName } from '../sql/names.js';
import type { Description, Format, Parameter, RowStream, StatementContext } from '../sql/result.js';
import type { ColumnType } from '../sql/types.js';

/** Holds the scan tables and marker functions. Clients hide schemas whose names start with `pg_`. */
export const INTERNAL_SCHEMA = 'pg_elastigres';

/**
 * The version of a table whose columns the job cannot see, and for which any other version will do. If its comment is
 * empty rather than absent, that version must have no comment.
 */
export const OUTLINE = 'outline';

/**
 * An empty table that stands for a source's table when PostgreSQL binds a query or lists its catalog, or a view of such
 * tables. Each name has at most 63 bytes.
 */
export interface TableDefinition extends QualifiedName {
  /** Differs whenever the columns or comments do, whichever realm they were found in. */
  readonly version: string;
  readonly comment?: string;
  readonly rowEstimate?: number;
  readonly columns: readonly ColumnDefinition[];
  /** Makes it a view, whose `columns` are empty. It must come after all that it reads. */
  readonly view?: { readonly boundQuery: string; readonly columnNames: readonly string[] };
}

export interface ColumnDefinition extends ColumnType {
  readonly name: string;
  readonly comment?: string;
}

export interface EngineJob {
  readonly context: StatementContext;
  /** Created or redefined before the job runs, where the engine lacks this version. */
  readonly tables: readonly TableDefinition[];
  /** Tables that do not exist (any more), and are dropped if the engine has them. */
  readonly absentTables?: readonly QualifiedName[];
  /** `tables` are all there are, so the engine drops any other, as it does after a job of another realm. */
  readonly isWholeCatalog?: boolean;
}

/** Rows for one scan table, whose columns are named `c1`, `c2` and so on. */
export interface ScanFeed {
  readonly columns: readonly ColumnType[];
  readonly rowEstimate: number;
  /**
   * Called when PostgreSQL first reads the table, which it may do once only. The chunks hold tuples of binary COPY,
   * without header or trailer, and are handed over. An error thrown here is the statement's error, unchanged.
   * The engine calls `return` on the iterator if it stops early.
   */
  open(): AsyncIterator<Buffer>;
}

export interface Execution {
  /** Names the table of `scans[i]` as `scanTableName(i, scans[i].columns)` in INTERNAL_SCHEMA. */
  readonly sql: string;
  readonly parameters: readonly Parameter[];
  readonly resultFormats: readonly Format[];
  readonly scans: readonly ScanFeed[];
  /** Known to end at once, so it may use the engine that long statements are kept from. */
  readonly isBrief?: boolean;
}

export type Volatility = 'immutable' | 'stable' | 'volatile';

/** What holds for the functions of one name in pg_catalog, taking the least tame of its overloads. */
export interface FunctionTraits {
  readonly volatility: Volatility;
  readonly isAggregate: boolean;
  readonly returnsSet: boolean;
}

export interface Engines {
  /** Parse and Describe. A parameter type of 0, or one left out, is inferred. Error positions refer to `sql`. */
  describe(job: EngineJob, sql: string, parameterTypes: readonly number[]): Promise<Description>;
  /**
   * Returns a query (one SELECT, no parameters, no semicolon) as PostgreSQL has bound it: `*` expanded, columns and
   * tables qualified, casts explicit. It is read under the session's settings, and written under fixed ones: UTC, ISO
   * dates, `postgres` intervals, exact floats, hex bytea, standard strings and an empty search path.
   */
  bind(job: EngineJob, sql: string): Promise<string>;
  /** Starts at once. The engine is freed when the statement ends, however slowly its output is read. */
  execute(job: EngineJob, execution: Execution): RowStream;
  /**
   * Tries `SET` commands (SQL text) on top of the context's settings, and returns the named settings as `SHOW` then
   * gives them, under their proper spelling (`TimeZone`).
   */
  trySettings(
    context: StatementContext,
    commands: readonly string[],
    names: readonly string[],
  ): Promise<Map<string, string>>;
  functions(): ReadonlyMap<string, FunctionTraits>;
  /** The SQL name of a built-in type, as `format_type` gives it. */
  typeName(oid: number): string | undefined;
  /** Whether pg_catalog has a table or view of this name. */
  isSystemRelation(name: string): boolean;
  /** Every setting's default as `SHOW` gives it, by lower-case name, with its proper spelling. */
  defaultSettings(): ReadonlyMap<string, { readonly name: string; readonly value: string }>;
  close(): Promise<void>;
}
