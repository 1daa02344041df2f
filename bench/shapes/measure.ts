import { log } from '#src/cli/output.js';
import { difference, readAnswer } from '../answer.js';
import { counted } from '../comparison.js';
import { withElastigres } from '../elastigres.js';
import { drainScroll } from '../floors.js';
import { byProtocol, simple } from '../interfaces/protocol.js';
import { loadCluster, loadPostgres } from '../load.js';
import { formatRatio, formatTime, tablePrinter } from '../report.js';
import type { Stage } from '../stage.js';
import { medianTime } from '../timing.js';
import type { Floor, ShapeQuery } from './queries.js';
import { dailyTables, shapedTables } from './tables.js';

const MAX_KEPT_ROWS = 10_000;

async function load({ cluster, postgres, dataset }: Stage): Promise<void> {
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

function readFloor({ cluster, dataset }: Stage, floor: Floor): Promise<unknown> {
  if ('search' in floor) return cluster.bytes({ method: 'POST', path: `${floor.index}/_search`, body: floor.search });
  // One scroll of all the indices would take several times as long.
  const days = floor.index.endsWith('*') ? dailyTables(dataset).map(({ name }) => name) : undefined;
  return drainScroll(cluster, floor.index, floor.scroll, days);
}

/** Times queries on other data than the web requests, each beside the cluster's own time. Returns what went wrong. */
export async function measureShapes(stage: Stage, queries: readonly ShapeQuery[]): Promise<string[]> {
  const { clusterUrl, postgres, schedule } = stage;
  await load(stage);
  const failures: string[] = [];
  const print = tablePrinter('shapes (median ms)', ['rows', 'cluster', 'elastigres', 'ratio', 'first run']);
  await withElastigres(clusterUrl, async ({ url, client, peakMemory }) => {
    // Like the floor, it decodes nothing.
    const { read, close } = await byProtocol(simple)(url);
    for (const { name, sql, floor } of queries) {
      const expected = await readAnswer(postgres, sql, MAX_KEPT_ROWS);
      const start = performance.now();
      await read(sql);
      const first = performance.now() - start;
      const wrong = difference(await readAnswer(client, sql, MAX_KEPT_ROWS), expected);
      if (wrong) failures.push(`${name}: ${wrong}`);
      const run = counted(() => read(sql), expected);
      const ours = wrong ? NaN : await medianTime(run, schedule);
      const own = await medianTime(() => readFloor(stage, floor), schedule);
      const ratio = formatRatio(ours / own);
      print(name, [String(expected.count), formatTime(own), formatTime(ours), ratio, formatTime(first)]);
    }
    await close();
    console.log(`peak memory of the server: ${peakMemory()}`);
  });
  return failures;
}
