import { StalePlanError } from '../catalog/reliance.js';
import { ClusterError } from '../elastic/error.js';
import { SqlError, SqlState } from '../sql/error.js';

/** Each new try at a statement knows more than the last, so only a table that keeps changing uses them up. */
export const MAX_TRIES = 8;

/** A scan met several values in a field that was taken for a scalar. */
export class ArrayFoundError extends Error {
  constructor(
    readonly table: string,
    readonly path: string,
  ) {
    super(`field "${path}" of table "${table}" holds several values in some document`);
  }
}

/** An error in the statement's own text or constants. */
export function isMistake(error: unknown): error is SqlError {
  return error instanceof SqlError && /^(42|22)/.test(error.code);
}

export function ignoreMistake(error: unknown): undefined {
  if (!isMistake(error)) throw error;
  return undefined;
}

function clusterFailure({ message, status, type }: ClusterError): SqlError {
  if (status === 401 || status === 403) {
    return new SqlError(SqlState.insufficientPrivilege, message, {
      hint: 'Check the credentials and rights of the cluster user.',
    });
  }
  if (type === 'index_closed_exception')
    return new SqlError(SqlState.objectNotInPrerequisiteState, message, { hint: 'Open the index.' });
  // Class 08 would tell clients that their own connection is broken.
  return new SqlError(SqlState.systemError, message);
}

/** What the client is told of an error from the layers below. Anything else is a bug, and passes unchanged. */
export function explainFailure(error: unknown): unknown {
  if (error instanceof ClusterError) return clusterFailure(error);
  if (error instanceof StalePlanError)
    return new SqlError(SqlState.serializationFailure, error.message, { hint: 'Run the query again.' });
  if (error instanceof ArrayFoundError) {
    return new SqlError(SqlState.datatypeMismatch, error.message, {
      hint: 'Its column is an array from now on. Run the query again.',
    });
  }
  const isOverflow = error instanceof RangeError && error.message.includes('call stack');
  return isOverflow ? new SqlError(SqlState.statementTooComplex, 'the statement is nested too deeply') : error;
}
