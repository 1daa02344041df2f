import type pg from 'pg';
import { log } from '#src/cli/output.js';
import type { Cluster } from '#src/elastic/cluster.js';
import { difference, readAnswer } from '../answer.js';
import { streamRows } from '../client.js';
import { counted } from '../comparison.js';
import { withElastigres } from '../elastigres.js';
import { drainScroll } from '../floors.js';
import { loadCluster, loadPostgres } from '../load.js';
import { formatTime, tablePrinter } from '../report.js';
import type { Dataset } from '../tables.js';
import { medianTime, type Schedule } from '../timing.js';
import type { Floor, ShapeQuery } from './queries.js';
import { dailyTables, shapedTables } from './tables.js';

export interface ShapesStage {
  readonly clusterUrl: string;
  readonly cluster: Cluster;
  /** Already holds `weblogs`. */
  readonly postgres: pg.Client;
  readonly dataset: Dataset;
  readonly schedule: Schedule;
}

async function load({ cluster, postgres, dataset }: ShapesStage): Promise<void> {
  await loadCluster(cluster, shapedTables(dataset), dataset.seed, log);
  await loadCluster(cluster, dailyTables(dataset), dataset.seed, () => {});
  await loadPostgres(postgres, shapedTables(dataset), dataset.seed, log);
  const { columns } = dailyTables(dataset)[0]!;
  await postgres.query(`CREATE TEMP VIEW "daily-*" AS SELECT ${Object.keys(columns).sort().join()} FROM weblogs`);
  // In the order in which an index shows its fields.
  for (const { name, columns } of shapedTables(dataset)) {
    const names = Object.keys(columns).sort();
    await postgres.query(`CREATE TEMP VIEW ${name} AS SELECT "${names.join('", "')}" FROM public.${name}`);
  }
}

function readFloor(cluster: Cluster, floor: Floor): Promise<unknown> {
  if ('scroll' in floor) return drainScroll(cluster, floor.index, floor.scroll);
  return cluster.bytes({ method: 'POST', path: `${floor.index}/_search`, body: floor.search });
}

/** Times queries on other data than the web requests, each beside the cluster's own time. Returns what went wrong. */
export async function measureShapes(stage: ShapesStage, queries: readonly ShapeQuery[]): Promise<string[]> {
  const { clusterUrl, cluster, postgres, schedule } = stage;
  await load(stage);
  const failures: string[] = [];
  const print = tablePrinter('shapes (median ms)', ['rows', 'cluster', 'elastigres', 'ratio', 'first run']);
  await withElastigres(clusterUrl, async ({ client, peakMemory }) => {
    for (const { name, sql, floor } of queries) {
      const expected = await readAnswer(postgres, sql);
      const start = performance.now();
      await streamRows(client, sql);
      const first = performance.now() - start;
      const wrong = difference(await readAnswer(client, sql), expected);
      if (wrong) failures.push(`${name}: ${wrong}`);
      const run = counted(() => streamRows(client, sql), expected);
      const ours = wrong ? NaN : await medianTime(run, schedule);
      const own = await medianTime(() => readFloor(cluster, floor), schedule);
      const ratio = `${(ours / own).toFixed(1)}x`;
      print(name, [String(expected.count), formatTime(own), formatTime(ours), ratio, formatTime(first)]);
    }
    console.log(`peak memory of the server: ${peakMemory()}`);
  });
  return failures;
}
