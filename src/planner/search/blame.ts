import { ClusterError } from '../../elastic/error.js';
import { searchRequest, type Target } from '../../elastic/search.js';
import { SqlError, SqlState } from '../../sql/error.js';
import type { Trial } from './scan-search.js';

export const TOO_COMPLEX = /too_many_(nested_)?clauses|too_complex_to_determinize|maxClauseCount/;
/** A bad request, or a lookup in an index that is not there. */
const REFUSALS = new Set([400, 404]);

function isRefusal(error: unknown): error is ClusterError {
  return error instanceof ClusterError && (REFUSALS.has(error.status ?? 0) || TOO_COMPLEX.test(error.message));
}

function codeOf({ message }: ClusterError, trial: Trial): string {
  if (TOO_COMPLEX.test(message)) return SqlState.statementTooComplex;
  const isSyntax = trial.function === 'query_string' && message.includes('Failed to parse query');
  return isSyntax ? SqlState.syntaxError : SqlState.invalidParameterValue;
}

/**
 * A refused request holds the user's searches and our own clauses. Trying each search alone shows whose fault it is, so
 * that a user's mistake is never taken for something that the cluster cannot do. Throws if a search is at fault.
 */
export async function blameSearches(error: unknown, target: Target, trials: readonly Trial[] = []): Promise<void> {
  for (const trial of isRefusal(error) ? trials : []) {
    const cause = await target.cluster.bytes(searchRequest(target, trial.body)).catch((found: unknown) => found);
    if (isRefusal(cause)) throw new SqlError(codeOf(cause, trial), `${trial.function}() failed: ${cause.message}`);
  }
}
