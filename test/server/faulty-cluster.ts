import { FaultProxy, usesPointInTime } from '../support/proxy.js';
import { createIndex } from '../support/services.js';
import { atEnd, connect, fields, range, serve } from './support.js';

export const SIZE = 2400;
export const PAGE_SIZE = 200;
export const SLICES = 2;

/** A server behind a proxy, and an index large enough for two slices of several pages. */
export async function faultyCluster(index: string, { hasPointsInTime = false } = {}) {
  // Without points in time, as on Elasticsearch, every long read is a scroll.
  const proxy = await new FaultProxy(hasPointsInTime ? undefined : usesPointInTime).start();
  atEnd(() => proxy.stop());
  const mappings = fields({ n: 'integer', k: 'keyword', m: 'integer', price: 'float', pad: 'binary' });
  const pad = 'A'.repeat(200);
  const documents = range(SIZE).map((n) => ({ n, k: `k${n % 3}`, m: n % 500, price: 0.1, pad }));
  const [url] = await Promise.all([
    serve({ clusterUrl: proxy.url, pageSize: PAGE_SIZE }),
    createIndex(index, { mappings, settings: { number_of_shards: SLICES } }, documents),
  ]);
  let stars = '';
  /** A name for the index that the server has not met, and so knows no facts about. */
  const unseenName = () => `"${index}${(stars += '*')}"`;
  return { proxy, url, db: await connect(url), unseenName };
}
