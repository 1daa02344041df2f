import { log } from '#src/cli/output.js';
import { Cluster } from '#src/elastic/cluster.js';
import { startOpenSearch } from '#src/local/opensearch.js';
import { streamRows } from './client.js';
import { withElastigres } from './elastigres.js';

const INDICES = 2000;
const FIELDS = 500;
const TYPES = ['keyword', 'long', 'date', 'text', 'double'];
/** The cluster publishes its state once for all the requests that are waiting. */
const CREATED_AT_ONCE = 100;

const listings = {
  'look a type up': "SELECT oid FROM pg_type WHERE typname = 'lo'",
  'list the tables': "SELECT table_name FROM information_schema.tables WHERE table_schema = 'public'",
  "list one table's columns": "SELECT column_name FROM information_schema.columns WHERE table_name = 'wide_7'",
  "list the tables' comments": "SELECT relname, obj_description(oid, 'pg_class') FROM pg_class WHERE relkind = 'r'",
  'count all columns': 'SELECT count(*) FROM pg_attribute',
};

/** Only `hosts` has a shard, as two thousand would measure the cluster's start and nothing of ours. */
export async function createWideIndices(cluster: Cluster): Promise<void> {
  const create = (name: string, settings: object) => {
    const fields = Array.from({ length: FIELDS }, (_, i) => [`${name}_${i}`, { type: TYPES[i % TYPES.length] }]);
    const body = {
      settings: { number_of_replicas: 0, ...settings },
      mappings: { properties: Object.fromEntries(fields) },
    };
    return cluster.json({
      method: 'PUT',
      path: name,
      query: { wait_for_active_shards: '0', timeout: '10m', master_timeout: '10m' },
      body,
    });
  };
  await create('hosts', {});
  for (let first = 1; first < INDICES; first += CREATED_AT_ONCE) {
    const names = Array.from({ length: Math.min(CREATED_AT_ONCE, INDICES - first) }, (_, i) => `wide_${first + i}`);
    await Promise.all(names.map((name) => create(name, { 'routing.allocation.enable': 'none' })));
  }
}

export async function timeCatalog(url: string): Promise<void> {
  console.log(
    `\n${INDICES.toLocaleString('en')} indices of ${FIELDS} fields${'first ms'.padStart(12)}${'again ms'.padStart(12)}`,
  );
  const show = (label: string, ...times: number[]) =>
    console.log(label.padEnd(27) + times.map((time) => time.toFixed(0).padStart(12)).join(''));
  await withElastigres(url, async ({ client, firstAnswerMs, peakMemory }) => {
    show('start and query an index', firstAnswerMs);
    const time = async (sql: string) => {
      const start = performance.now();
      await streamRows(client, sql);
      return performance.now() - start;
    };
    for (const [label, sql] of Object.entries(listings)) show(label, await time(sql), await time(sql));
    console.log(`peak memory of the server: ${peakMemory()}`);
  });
}

export async function measureCatalog(): Promise<void> {
  const { url, stop } = await startOpenSearch({
    heapMb: 3072,
    settings: { 'cluster.max_shards_per_node': INDICES },
    log,
  });
  try {
    log('Creating the indices...');
    await createWideIndices(new Cluster({ url }));
    await timeCatalog(url);
  } finally {
    await stop();
  }
}
