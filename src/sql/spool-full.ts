import { describeSize, type Budget } from '../bytes/budget.js';
import { SqlError, SqlState } from './error.js';

/** Unread results and scrollable cursors share one budget. */
export function requireSpoolRoom(budget: Budget, bytes: number): void {
  if (budget.hasRoomFor(bytes)) return;
  throw new SqlError(
    SqlState.configurationLimitExceeded,
    `the rows kept for all sessions exceed the limit of ${describeSize(budget.limit)} (elastigres.max-spool-size)`,
    { hint: 'Read the rows faster, ask for fewer, or close cursors that are no longer needed.' },
  );
}
