import { availableParallelism, cpus, totalmem } from 'node:os';
import { log } from '#src/cli/output.js';
import { Cluster } from '#src/elastic/cluster.js';
import { startOpenSearch } from '#src/local/opensearch.js';
import type { Service } from '#src/local/service.js';
import { startPostgres } from '../test/support/postgres.js';
import { measureCatalog } from './catalog.js';
import { connect } from './client.js';
import { checkedContender } from './comparison.js';
import { withElastigres } from './elastigres.js';
import { measureExport } from './export.js';
import { measureHive } from './hive.js';
import { measureIdle } from './idle.js';
import { measureInterfaces } from './interfaces.js';
import { loadCluster, loadPostgres } from './load.js';
import { measureLoader } from './loader.js';
import { measureLookups } from './lookups.js';
import { parseOptions, type Suite } from './options.js';
import { compareWithPostgres, compareWithTrino } from './rivals.js';
import { measureSearch } from './search.js';
import { measureShapes } from './shapes/measure.js';
import { measureSink } from './sink.js';
import type { Stage } from './stage.js';
import { dynamicCopies, onDynamicCopy, tablesOf } from './tables.js';
import { quick, thorough } from './timing.js';

const options = parseOptions();
const wants = (...suites: Suite[]) => suites.some((suite) => options.suites.includes(suite));
const keepDataAs = (server: string) => `bench-${server}-${options.rows}-${options.seed}`;
const services: Service[] = [];
const failures: string[] = [];

function urlOf(service: Service): string {
  services.push(service);
  return service.url;
}

/** Each suite gives what went wrong in it. */
async function ifWanted(suite: Suite, measure: () => Promise<string[] | void>): Promise<void> {
  if (wants(suite)) failures.push(...((await measure()) ?? []));
}

/** These share one server, whose memory is told at the end. */
async function measureOnWeblogs(stage: Stage): Promise<void> {
  const { clusterUrl, cluster, schedule } = stage;
  if (options.dynamic) await loadCluster(cluster, dynamicCopies(options), options.seed, log);
  await withElastigres(clusterUrl, async ({ client, firstAnswerMs, peakMemory }) => {
    const ours = [checkedContender('elastigres', client)];
    if (options.dynamic) ours.push(checkedContender('dynamic', client, onDynamicCopy));
    await ifWanted('core', () => compareWithTrino(stage, ours, options));
    await ifWanted('dashboards', () => compareWithPostgres(stage, ours, options));
    await ifWanted('search', () => measureSearch(client, cluster, schedule));
    await ifWanted('lookups', () => measureLookups(client.port, cluster, options, log));
    console.log(
      `\nwarm start to first answer: ${firstAnswerMs.toFixed(0)} ms\npeak memory of the server: ${peakMemory()}`,
    );
  });
  await ifWanted('lookups', () => measureIdle(clusterUrl));
}

async function measureQueries(clusterUrl: string, cluster: Cluster): Promise<void> {
  const postgresUrl = process.env.PG_URL || urlOf(await startPostgres({ keepDataAs: keepDataAs('postgres'), log }));
  const postgres = await connect(postgresUrl);
  await loadPostgres(postgres, tablesOf(options), options.seed, log);
  // The very first start fills caches on disk, which a warm start finds.
  await withElastigres(clusterUrl, async () => {});
  const schedule = options.quick ? quick : thorough;
  const stage = { clusterUrl, cluster, postgresUrl, postgres, dataset: options, schedule };
  if (wants('core', 'dashboards', 'search', 'lookups')) await measureOnWeblogs(stage);
  await ifWanted('interfaces', () => measureInterfaces(stage));
  await ifWanted('hive', () => measureHive(stage));
  await ifWanted('shapes', () => measureShapes(stage, options.shapes));
}

async function run(): Promise<void> {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GB`;
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${memory}, Node.js ${process.version}`;
  console.log(`${options.rows.toLocaleString('en')} rows, seed ${options.seed}; ${machine}`);
  await ifWanted('sink', () => measureSink(options.rows));
  await ifWanted('catalog', measureCatalog);
  const wantsQueries = wants('core', 'dashboards', 'search', 'lookups', 'interfaces', 'hive', 'shapes');
  if (!wantsQueries && !wants('export', 'loader')) return;
  const clusterUrl =
    process.env.ES_URL || urlOf(await startOpenSearch({ keepDataAs: keepDataAs('opensearch'), heapMb: 2048, log }));
  const cluster = new Cluster({ url: clusterUrl });
  if (wantsQueries || wants('export')) await loadCluster(cluster, tablesOf(options), options.seed, log);
  if (wantsQueries) await measureQueries(clusterUrl, cluster);
  await ifWanted('export', () => measureExport(clusterUrl, options.rows));
  await ifWanted('loader', () => measureLoader(clusterUrl, options));
}

await run().catch((error: Error) => failures.push(error.message));
await Promise.all(services.map(({ stop }) => stop()));
if (failures.length > 0) log(`\nFailed:\n${failures.join('\n')}`);
process.exit(failures.length > 0 ? 1 : 0);
