import { SqlError, SqlState } from '../sql/error.js';

export function terminated(): SqlError {
  return new SqlError(SqlState.adminShutdown, 'terminating connection due to administrator command');
}

export function logUnexpected(error: unknown, log: (message: string) => void): void {
  log(`unexpected error: ${error instanceof Error ? error.stack : String(error)}`);
}

/** What to tell a client of any exception. One that is no SqlError is our fault, and goes to the log in full. */
export function toSqlError(error: unknown, log: (message: string) => void): SqlError {
  if (error instanceof SqlError) return error;
  if (error instanceof RangeError && error.message.includes('call stack')) {
    return new SqlError(SqlState.statementTooComplex, 'stack depth limit exceeded');
  }
  logUnexpected(error, log);
  const cause = error instanceof Error ? error.message : String(error);
  return new SqlError(SqlState.internalError, `internal error: ${cause}`, { hint: 'The server log has the details.' });
}
