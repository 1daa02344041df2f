import { FileSystemError } from '../hdfs/contract.js';
import { SinkFailure } from './contract.js';

/** Turns the storage faults that waiting will not mend into SinkFailure. */
export function rethrow(error: unknown): never {
  const isLasting = error instanceof FileSystemError && (error.kind === 'denied' || error.kind === 'refused');
  throw isLasting ? new SinkFailure(error.message, { cause: error }) : error;
}
