// Which topics a connector stores, and whether two topics would end up in one table.
import { posix } from 'node:path';
import { locate } from '../hdfs/location.js';
import { readSinkConfig } from '../sink/config.js';
import { SinkFailure, type FlatConfig } from '../sink/contract.js';
import { tableNameOf } from '../sink/names.js';
import { settingOf } from './connector-config.js';
import type { Connector } from './connector-store.js';
import type { WorkerSettings } from './worker-settings.js';

export interface Claim {
  readonly connector: string;
  readonly named: readonly string[];
  readonly pattern: RegExp | undefined;
  readonly deadLetters: string | undefined;
  /** What a table of this name takes up, in words. */
  placesOf(table: string): string[];
}

export function claimOf(config: FlatConfig, workerDefaults: FlatConfig): Claim {
  const { settings, url, hadoop, metastore } = readSinkConfig(config, workerDefaults);
  const { authority, path } = locate(url, hadoop);
  const root = posix.join(path, settings['topics.dir']);
  return {
    connector: config.name!,
    named: settings.topics ?? [],
    pattern: settings['topics.regex'],
    deadLetters: settingOf(config, 'errors.deadletterqueue.topic.name'),
    placesOf: (table) => [
      ...(metastore ? [`the table ${settings['hive.database'].toLowerCase()}.${table}`] : []),
      `the directory ${authority}${posix.join(root, table)}`,
    ],
  };
}

/** A connector that this worker cannot read is left out. Its tasks report why. */
function claimsBeside(own: Claim, connectors: readonly Connector[], workerDefaults: FlatConfig): Claim[] {
  return connectors.flatMap(({ name, config }) => {
    try {
      return name === own.connector ? [] : [claimOf(config, workerDefaults)];
    } catch (error) {
      if (error instanceof SinkFailure) return [];
      throw error;
    }
  });
}

/** These hold connectors' passwords, so no connector may copy them. */
const isReserved = (topic: string, { configTopic, statusTopic }: WorkerSettings): boolean =>
  topic === configTopic.name || topic === statusTopic.name;

export function topicsOf({ named, pattern }: Claim, existing: Iterable<string>, worker: WorkerSettings): string[] {
  return pattern ? [...existing].filter((topic) => pattern.test(topic) && !isReserved(topic, worker)) : [...named];
}

/** Why a connector cannot run beside the others, if so. */
export function conflictOf(
  own: Claim,
  connectors: readonly Connector[],
  existing: Iterable<string>,
  worker: WorkerSettings,
): string | undefined {
  const { deadLetters } = own;
  const reserved = [...own.named, deadLetters ?? ''].find((topic) => isReserved(topic, worker));
  if (reserved) return `The topic ${reserved} is the workers' own.`;
  if (deadLetters && topicsOf(own, [deadLetters], worker).includes(deadLetters))
    return `The dead-letter topic ${deadLetters} is one of the connector's own topics.`;

  const others = claimsBeside(own, connectors, worker.sinkDefaults);
  const known = new Set([...existing, ...[own, ...others].flatMap(({ named }) => named)]);
  const owned = new Map<string, string>();
  for (const claim of [own, ...others]) {
    for (const topic of topicsOf(claim, known, worker)) {
      for (const place of claim.placesOf(tableNameOf(topic).toLowerCase())) {
        const first = owned.get(place);
        const second = claim === own ? topic : `${topic} of the connector ${claim.connector}`;
        if (first) return `The topics ${first} and ${second} would share ${place}.`;
        if (claim === own) owned.set(place, topic);
      }
    }
  }
  return undefined;
}
