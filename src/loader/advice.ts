import { ClusterError } from '../elastic/error.js';
import { NoAnswer } from '../elastic/no-answer.js';
import { failedWith } from '../hdfs/contract.js';

function adviceOn(error: Error): string | undefined {
  if (error instanceof NoAnswer && !error.isLasting)
    return 'Start the cluster, or correct EsNodes in esParams.properties';
  if (error instanceof ClusterError && error.status === 401)
    return 'Set elasticsearch.auth.user and elasticsearch.auth.password, or esSecurityMode, in esParams.properties';
  if (!/EACCES|EROFS|Permission denied/.test(error.message) || !failedWith(error, 'denied')) return undefined;
  return 'This user must be able to read InputPath, and to write StatusConfig and FailurePath, which by default lie in it';
}

/** The message, with what to do next where the layer that failed cannot know the loader's settings. */
export function explained(error: Error): string {
  return [error.message, adviceOn(error)].filter(Boolean).join('. ');
}
