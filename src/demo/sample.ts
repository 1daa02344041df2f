import { Cluster } from '../elastic/cluster.js';
import { inspectIndex, replaceIndex, type GeneratedIndex } from './indices.js';
import { hostCount, hosts, hour, weblogs } from './shop.js';

export const requestCount = 100_000;

const keyword = { type: 'keyword' };
const integer = { type: 'integer' };
const date = { type: 'date' };

function sampleIndices(now: number): GeneratedIndex[] {
  const stamp = new Date(now).toISOString();
  return [
    {
      name: 'hosts',
      stamp,
      count: hostCount,
      documents: () => hosts(now),
      properties: { host: keyword, region: keyword, cores: integer, release: keyword, deployed_at: date },
    },
    {
      name: 'weblogs',
      stamp,
      count: requestCount,
      documents: () => weblogs(requestCount, now),
      properties: {
        id: { type: 'long' },
        ts: date,
        host: keyword,
        client: { properties: { ip: { type: 'ip' }, country: keyword, device: keyword } },
        method: keyword,
        path: { type: 'text', fields: { keyword: { ...keyword, ignore_above: 256 } } },
        status: integer,
        bytes: integer,
        latency_ms: { type: 'double' },
        tags: keyword,
        message: { type: 'text' },
      },
    },
  ];
}

/** Whole, from one load, and recent enough that a query about the last hour finds rows. */
async function isFresh(cluster: Cluster, indices: readonly GeneratedIndex[], now: number): Promise<boolean> {
  const states = await Promise.all(indices.map(({ name }) => inspectIndex(cluster, name)));
  const stamp = states[0]?.stamp ?? '';
  const isWhole = indices.every(({ count }, i) => states[i]?.count === count && states[i].stamp === stamp);
  return isWhole && Math.abs(now - Date.parse(stamp)) < hour / 2;
}

/** Makes `weblogs` and `hosts` hold a sample that ends at about `now`. It replaces any indices of those names. */
export async function loadSample(clusterUrl: string, log: (message: string) => void, now = Date.now()): Promise<void> {
  const cluster = new Cluster({ url: clusterUrl });
  const indices = sampleIndices(now);
  try {
    if (await isFresh(cluster, indices, now)) return log('Using the sample from the last run.');
    for (const index of indices) await replaceIndex(cluster, index, log);
  } finally {
    await cluster.close();
  }
}
