import { AvroError } from '../avro/contract.js';
import { FileSystemError, type FailureKind } from '../hdfs/contract.js';
import { SqlError, SqlState } from '../sql/error.js';

const FILE_CODES: Readonly<Record<FailureKind, string>> = {
  // Class 08 would tell clients that their own connection is broken.
  unavailable: SqlState.systemError,
  denied: SqlState.insufficientPrivilege,
  'not-found': SqlState.undefinedFile,
  exists: SqlState.systemError,
  refused: SqlState.systemError,
};

function codeOf(error: unknown): string {
  if (error instanceof SqlError) return error.code;
  if (error instanceof AvroError) return SqlState.dataCorrupted;
  return error instanceof FileSystemError ? FILE_CODES[error.kind] : SqlState.systemError;
}

/** Makes a handler that throws any failure as one of reading `what`. */
export function failureOf(what: string): (error: unknown) => never {
  return (error) => {
    throw new SqlError(codeOf(error), `could not read ${what}: ${(error as Error).message.replace(/\.$/, '')}`);
  };
}
