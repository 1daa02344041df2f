import type { Notice } from './error.js';
import type { View } from './view.js';

export type Format = 'text' | 'binary';

/** One column of a RowDescription, without the format, which each execution chooses. */
export interface Field {
  readonly name: string;
  readonly tableOid: number;
  readonly columnNumber: number;
  readonly typeOid: number;
  readonly typeSize: number;
  readonly typeModifier: number;
}

export interface Description {
  readonly parameterTypes: readonly number[];
  /** Absent when the statement returns no rows. */
  readonly fields?: readonly Field[];
}

export interface Parameter {
  readonly typeOid: number;
  readonly format: Format;
  readonly value: Buffer | null;
}

/** Whole DataRow messages, back to back. The receiver owns the bytes. */
export interface RowBatch {
  readonly bytes: Buffer;
  readonly count: number;
}

export interface Completion {
  /** PostgreSQL's command tag, such as `SELECT 3`. */
  readonly tag: string;
  /** What the statement set through `set_config`, in order. */
  readonly settingChanges: readonly SettingChange[];
}

export interface SettingChange {
  readonly name: string;
  readonly value: string;
  readonly isLocal: boolean;
}

/** A running statement's output, read at the client's pace. */
export interface RowStream {
  /** The next rows (never none), or the completion after the last. Rejects with a SqlError. */
  next(): Promise<RowBatch | Completion>;
  /** Stops the work and frees all that it holds. Safe at any time, and more than once. */
  close(): void;
}

/** As in a Bind message: no format means text, and a single one holds for every column. */
export function formatAt(formats: readonly Format[], index: number): Format {
  return formats[formats.length === 1 ? 0 : index] ?? 'text';
}

export type SessionRequest =
  | { readonly kind: 'activity' | 'connection' | 'cursors' | 'preparedStatements' }
  | { readonly kind: 'cancel' | 'terminate'; readonly processId: number };

/** Rows by column name, or what came of stopping a session. */
export type SessionAnswer = readonly object[] | 'done' | 'absent' | 'denied';

/** What a statement takes along from its session. */
export interface StatementContext {
  readonly user: string;
  readonly database: string;
  readonly processId: number;
  /** Names the rights under which tables were found. A statement must not learn of another realm's tables. */
  readonly realm?: string;
  /** Settings that differ from the defaults, by lower-case name. A change makes a new map, so identity tells. */
  readonly settings: ReadonlyMap<string, string>;
  /** The session's temporary views, by name. A change makes a new map. */
  readonly views?: ReadonlyMap<string, View>;
  /** What `now()` gives, in milliseconds since 1970. */
  readonly transactionStart: number;
  /** Aborted, with a SqlError as its reason, to cancel the statement. */
  readonly signal: AbortSignal;
  readonly notify: (notice: Notice) => void;
  /** Called when the statement reads pg_stat_activity, calls pg_cancel_backend, or the like. */
  readonly askSessions?: (request: SessionRequest) => SessionAnswer;
}
