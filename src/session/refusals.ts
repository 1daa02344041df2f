import { SqlError, SqlState } from '../sql/error.js';
import type { Statement } from '../sql/parser.js';
import { StatementText } from './statement-text.js';

/** Statements that write nothing, and that we do not run. */
const UNSUPPORTED: Readonly<Record<string, string>> = {
  CallStmt: 'CALL',
  CheckPointStmt: 'CHECKPOINT',
  ConstraintsSetStmt: 'SET CONSTRAINTS',
  ListenStmt: 'LISTEN',
  LoadStmt: 'LOAD',
  LockStmt: 'LOCK TABLE',
  NotifyStmt: 'NOTIFY',
};

/** The commands whose name is not their first words. */
const WRITES: Readonly<Record<string, string>> = {
  InsertStmt: 'INSERT',
  UpdateStmt: 'UPDATE',
  DeleteStmt: 'DELETE',
  MergeStmt: 'MERGE',
  CopyStmt: 'COPY FROM',
  TruncateStmt: 'TRUNCATE TABLE',
  RefreshMatViewStmt: 'REFRESH MATERIALIZED VIEW',
  ImportForeignSchemaStmt: 'IMPORT FOREIGN SCHEMA',
  ReassignOwnedStmt: 'REASSIGN OWNED',
  SecLabelStmt: 'SECURITY LABEL',
  CreateRoleStmt: 'CREATE ROLE',
  AlterRoleStmt: 'ALTER ROLE',
  AlterRoleSetStmt: 'ALTER ROLE',
  DropRoleStmt: 'DROP ROLE',
  CreateConversionStmt: 'CREATE CONVERSION',
};

const MODIFIERS = /^(OR|REPLACE|GLOBAL|LOCAL|TEMP|TEMPORARY|UNLOGGED|UNIQUE|RECURSIVE|CONSTRAINT|TRUSTED|PROCEDURAL)$/;
const OBJECT_KIND =
  /^(FOREIGN DATA WRAPPER|TEXT SEARCH \w+|OPERATOR (CLASS|FAMILY)|(FOREIGN|MATERIALIZED|EVENT|ACCESS|LARGE|DEFAULT|USER) \w+|\w+)/;

/** The name that PostgreSQL gives a command that writes. */
function writeName(kind: string, statement: Statement): string {
  const known = WRITES[kind];
  if (known) return known;
  const [verb = '', ...rest] = new StatementText(statement).words(8);
  if (kind === 'GrantRoleStmt') return `${verb} ROLE`;
  if (!['CREATE', 'ALTER', 'DROP'].includes(verb)) return verb;
  const [object] = OBJECT_KIND.exec(rest.filter((word) => !MODIFIERS.test(word)).join(' ')) ?? [];
  return `${verb} ${object}${kind === 'CreateTableAsStmt' && object === 'TABLE' ? ' AS' : ''}`;
}

/** The error for a statement that the session does not run. */
export function refusal(statement: Statement): SqlError {
  const [kind = ''] = Object.keys(statement.tree);
  const unsupported = UNSUPPORTED[kind];
  if (unsupported) return new SqlError(SqlState.featureNotSupported, `${unsupported} is not supported`);
  return new SqlError(
    SqlState.readOnlySqlTransaction,
    `cannot execute ${writeName(kind, statement)} in a read-only transaction`,
  );
}
