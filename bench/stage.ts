import type pg from 'pg';
import type { Cluster } from '#src/elastic/cluster.js';
import type { Dataset } from './tables.js';
import type { Schedule } from './timing.js';

/** A cluster and a PostgreSQL that both hold `weblogs` and `hosts`. */
export interface Stage {
  readonly clusterUrl: string;
  readonly cluster: Cluster;
  readonly postgresUrl: string;
  readonly postgres: pg.Client;
  readonly dataset: Dataset;
  readonly schedule: Schedule;
}
