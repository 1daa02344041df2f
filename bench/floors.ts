import type { Cluster } from '#src/elastic/cluster.js';
import type { Query } from '#src/elastic/dsl.js';
import { scroll, type Slicing } from '#src/elastic/scroll.js';

const filter = (...clauses: object[]) => ({ bool: { filter: clauses } });
const hits = (request: object) => ({ track_total_hits: false, ...request });
const aggregate = (aggs: object) => ({ size: 0, track_total_hits: false, aggs });

/** The scans that must read sources, by their filters. Their floor is a scroll whose pages are only counted. */
export const scrolledFloors: Readonly<Record<string, Query>> = {
  'scan-all': { match_all: {} },
  'scan-filtered': { term: { status: 500 } },
};

/**
 * For each core query that one search of `weblogs` can answer exactly, that search. It shows what the cluster alone takes.
 * The others need several pages, two indices, or every document's source.
 */
export const floors: Readonly<Record<string, object>> = {
  'first-rows': hits({
    size: 100,
    query: filter({ term: { service: 'video' } }, { term: { status: 503 } }, { range: { bytes: { lt: 10_000 } } }),
    sort: ['id'],
    _source: ['id'],
  }),
  lookup: hits({ query: filter({ term: { id: 777_777 } }), _source: ['id', 'ts', 'host', 'path', 'message'] }),
  'count-filtered': {
    size: 0,
    track_total_hits: true,
    query: filter({ range: { status: { gte: 500 } } }, { term: { cached: true } }),
  },
  'group-few': aggregate({
    services: {
      terms: { field: 'service', size: 100, order: { _key: 'asc' } },
      aggs: { latency: { avg: { field: 'latency' } }, bytes: { sum: { field: 'bytes' } } },
    },
  }),
  'group-many': aggregate({
    clients: { terms: { field: 'client', size: 10, shard_size: 1000, show_term_doc_count_error: true } },
  }),
  hourly: aggregate({
    hours: {
      date_histogram: { field: 'ts', fixed_interval: '1h', min_doc_count: 1 },
      aggs: { latency: { max: { field: 'latency' } } },
    },
  }),
  latest: hits({ size: 100, sort: [{ ts: 'desc' }, { id: 'desc' }], _source: ['id', 'ts', 'host', 'message'] }),
};

const PAGE_SIZE = 10_000;

export async function drainScroll(cluster: Cluster, index: string, query: Query, slices: Slicing = 2): Promise<void> {
  const countHits = (reply: Buffer) => {
    let count = 0;
    for (let at = 0; (at = reply.indexOf('{"_index":', at + 1)) >= 0;) count++;
    return { count };
  };
  const pages = scroll({ cluster, index }, { query, sort: ['_doc'] }, { pageSize: PAGE_SIZE, slices }, countHits);
  while (!(await pages.next()).done);
}
