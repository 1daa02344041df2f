import { SqlError, SqlState } from '../sql/error.js';

/** The same for an unknown user as for a wrong password. */
export function wrongPassword(user: string): SqlError {
  return new SqlError(SqlState.invalidPassword, `password authentication failed for user "${user}"`);
}

/** The cause is for the log alone, since the client has not shown who it is. */
export function cannotCheck(): SqlError {
  return new SqlError(SqlState.cannotConnectNow, 'passwords cannot be checked at present', {
    hint: 'The server log has the cause.',
  });
}
