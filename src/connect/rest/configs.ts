// Configurations as they arrive, and what is wrong with them.
import { isObject } from '../../bytes/json.js';
import { retrying } from '../../config/backoff.js';
import { BRIEFLY } from '../../kafka/client.js';
import { isPassing } from '../../kafka/errors.js';
import type { ConfigProblems, FlatConfig } from '../../sink/contract.js';
import { claimOf, conflictOf } from '../claims.js';
import { checkConnectorConfig } from '../connector-config.js';
import type { Worker } from '../worker.js';
import { RestError } from './http.js';

/** Numbers and booleans become text. A null removes the key from `base`. */
export function flatConfigOf(given: unknown, base: FlatConfig = {}): FlatConfig {
  if (!isObject(given)) throw new RestError(400, 'A configuration must be a JSON object.');
  const config = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(given)) {
    if (value === null) config.delete(key);
    else if (typeof value === 'object') throw new RestError(400, `The value of ${key} must be a string.`);
    else config.set(key, String(value as string | number | boolean));
  }
  return Object.fromEntries(config);
}

export async function existingTopics({ kafka }: Worker): Promise<string[]> {
  return [...(await retrying(BRIEFLY, () => kafka.partitionCounts(), { isPassing })).keys()];
}

export function problemsOf({ settings, connectors }: Worker, config: FlatConfig, topics: string[]): ConfigProblems {
  const problems = checkConnectorConfig(config, settings.sinkDefaults);
  if (problems.size > 0) return problems;
  const claim = claimOf(config, settings.sinkDefaults);
  const conflict = conflictOf(claim, connectors.all(), topics, settings);
  return conflict ? problems.set(claim.pattern ? 'topics.regex' : 'topics', [conflict]) : problems;
}

export function refuseProblems(problems: ConfigProblems): void {
  const all = [...problems.values()].flat();
  if (all.length === 0) return;
  throw new RestError(
    400,
    `Connector configuration is invalid and contains the following ${all.length} error(s):\n${all.join('\n')}\n` +
      'You can also find the above list of errors at the endpoint `/connector-plugins/{connectorType}/config/validate`',
  );
}
