import { availableParallelism, cpus, totalmem } from 'node:os';
import type pg from 'pg';
import { log } from '#src/cli/output.js';
import { Cluster } from '#src/elastic/cluster.js';
import { startOpenSearch } from '#src/local/opensearch.js';
import type { Service } from '#src/local/service.js';
import { startPostgres } from '../test/support/postgres.js';
import { measureCatalog } from './catalog.js';
import { connect, streamRows } from './client.js';
import { checkedContender, compare, counted, type Contender } from './comparison.js';
import { withElastigres } from './elastigres.js';
import { measureExport } from './export.js';
import { drainScroll, floors, scrolledFloors } from './floors.js';
import { measureIdle } from './idle.js';
import { loadCluster, loadPostgres } from './load.js';
import { measureLoader } from './loader.js';
import { measureLookups } from './lookups.js';
import { parseOptions } from './options.js';
import { measureSearch } from './search.js';
import { measureShapes, type ShapesStage } from './shapes/measure.js';
import { measureSink } from './sink.js';
import { dynamicCopies, onDynamicCopy, tablesOf } from './tables.js';
import { quick, thorough } from './timing.js';
import { startTrino, trinoRows } from './trino.js';

const options = parseOptions();
const schedule = options.quick ? quick : thorough;
const keepDataAs = (server: string) => `bench-${server}-${options.rows}-${options.seed}`;
const services: Service[] = [];

function urlOf(service: Service): string {
  services.push(service);
  return service.url;
}

function floorOf(cluster: Cluster): Contender {
  return {
    title: 'cluster',
    prepare: async ({ name }) => {
      const query = scrolledFloors[name];
      if (query) return () => drainScroll(cluster, 'weblogs', query);
      const body = floors[name];
      return body && (() => cluster.json({ method: 'POST', path: 'weblogs/_search', body }));
    },
  };
}

async function runCore(
  clusterUrl: string,
  cluster: Cluster,
  postgres: pg.Client,
  ours: Contender[],
): Promise<string[]> {
  const core = { title: 'core', queries: options.core, ours, floor: floorOf(cluster) };
  if (!options.trino) return compare(core, postgres, schedule);
  const { url, stop } = await startTrino(clusterUrl, log);
  try {
    if (!options.quick) {
      // The first queries would otherwise be timed while the JVM still compiles.
      log('Warming Trino up...');
      for (const { sql } of options.core) await trinoRows(url, sql);
    }
    const rival: Contender = {
      title: 'Trino',
      prepare: async ({ sql }, expected) => counted(() => trinoRows(url, sql), expected),
    };
    return await compare({ ...core, rival }, postgres, schedule);
  } finally {
    await stop();
  }
}

function runDashboards(postgres: pg.Client, ours: Contender[]): Promise<string[]> {
  const rival: Contender = {
    title: 'PostgreSQL',
    prepare:
      async ({ sql }) =>
      () =>
        streamRows(postgres, sql),
  };
  return compare({ title: 'dashboards', queries: options.dashboards, ours, rival }, postgres, schedule);
}

async function runQueries(clusterUrl: string, cluster: Cluster): Promise<string[]> {
  if (options.dynamic) await loadCluster(cluster, dynamicCopies(options), options.seed, log);
  const postgresUrl = process.env.PG_URL || urlOf(await startPostgres({ keepDataAs: keepDataAs('postgres'), log }));
  const postgres = await connect(postgresUrl);
  await loadPostgres(postgres, tablesOf(options), options.seed, log);
  // The very first start fills caches on disk, which a warm start finds.
  await withElastigres(clusterUrl, async () => {});
  const stage = { clusterUrl, cluster, postgres, dataset: options, schedule };
  const { core, dashboards, shapes, lookups, search } = options;
  return [
    ...(core.length + dashboards.length > 0 || lookups || search ? await runOnWeblogs(stage) : []),
    ...(shapes.length > 0 ? await measureShapes(stage, shapes) : []),
  ];
}

function runOnWeblogs({ clusterUrl, cluster, postgres }: ShapesStage): Promise<string[]> {
  return withElastigres(clusterUrl, async ({ client, firstAnswerMs, peakMemory }) => {
    const ours = [checkedContender('elastigres', client)];
    if (options.dynamic) ours.push(checkedContender('dynamic', client, onDynamicCopy));
    const failures: string[] = [];
    if (options.core.length > 0) failures.push(...(await runCore(clusterUrl, cluster, postgres, ours)));
    if (options.dashboards.length > 0) failures.push(...(await runDashboards(postgres, ours)));
    if (options.search) failures.push(...(await measureSearch(client, cluster, schedule)));
    if (options.lookups) await measureLookups(client.port, cluster, options, log);
    console.log(
      `\nwarm start to first answer: ${firstAnswerMs.toFixed(0)} ms\npeak memory of the server: ${peakMemory()}`,
    );
    return failures;
  });
}

async function run(): Promise<string[]> {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GB`;
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${memory}, Node.js ${process.version}`;
  console.log(`${options.rows.toLocaleString('en')} rows, seed ${options.seed}; ${machine}`);
  const { core, dashboards, shapes, lookups, search } = options;
  const wantsQueries = core.length + dashboards.length + shapes.length > 0 || lookups || search;
  const failures = options.sink ? await measureSink(options.rows) : [];
  if (options.catalog) await measureCatalog();
  if (!wantsQueries && !options.export && !options.loader) return failures;
  const clusterUrl =
    process.env.ES_URL || urlOf(await startOpenSearch({ keepDataAs: keepDataAs('opensearch'), heapMb: 2048, log }));
  const cluster = new Cluster({ url: clusterUrl });
  if (wantsQueries || options.export) await loadCluster(cluster, tablesOf(options), options.seed, log);
  if (wantsQueries) failures.push(...(await runQueries(clusterUrl, cluster)));
  if (lookups) await measureIdle(clusterUrl);
  if (options.export) failures.push(...(await measureExport(clusterUrl, options.rows)));
  if (options.loader) failures.push(...(await measureLoader(clusterUrl, options)));
  return failures;
}

const failures = await run().catch((error: Error) => [error.message]);
await Promise.all(services.map(({ stop }) => stop()));
if (failures.length > 0) log(`\nFailed:\n${failures.join('\n')}`);
process.exit(failures.length > 0 ? 1 : 0);
