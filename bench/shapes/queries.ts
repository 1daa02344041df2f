import type { Query as Filter } from '#src/elastic/dsl.js';
import type { Query } from '../queries.js';

/** What the cluster alone must do: one search, or a scroll whose hits are only counted. */
export type Floor = { readonly index: string } & ({ readonly search: object } | { readonly scroll: Filter });

export interface ShapeQuery extends Query {
  readonly floor: Floor;
}

const all = { match_all: {} };
const hits = (request: object) => ({ track_total_hits: false, ...request });
const counting = (query: object) => ({ size: 0, track_total_hits: true, query });
const grouping = (aggs: object, query: object = all) => ({ size: 0, track_total_hits: false, query, aggs });
const terms = (field: string, aggs?: object) => ({ groups: { terms: { field, size: 1000 }, aggs } });
const every = (field: string, calendar_interval: string) => ({
  groups: { date_histogram: { field, calendar_interval } },
});
const sum = (field: string) => ({ sum: { sum: { field } } });
const oneDay = { range: { ts: { gte: '2026-03-20', lt: '2026-03-21' } } };

function on(index: string, queries: Record<string, readonly [sql: string, request: object]>): ShapeQuery[] {
  return Object.entries(queries).map(([name, [sql, request]]) => ({
    name: `${index.replace('-*', '')}-${name}`,
    sql,
    floor: { index, ...('scroll' in request ? (request as { scroll: Filter }) : { search: request }) },
  }));
}

export const shapeQueries: readonly ShapeQuery[] = [
  ...on('wide', {
    scan: ['SELECT * FROM wide', { scroll: all }],
    'three-columns': ['SELECT id, code_010, gauge_012 FROM wide', { scroll: all }],
    lookup: ['SELECT * FROM wide WHERE id = 77', hits({ query: { term: { id: 77 } } })],
    latest: ['SELECT * FROM wide ORDER BY id DESC LIMIT 500', hits({ size: 500, sort: [{ id: 'desc' }] })],
    group: ['SELECT code_100, sum(count_101) FROM wide GROUP BY 1', grouping(terms('code_100', sum('count_101')))],
  }),
  ...on('orders', {
    scan: ['SELECT * FROM orders', { scroll: all }],
    dates: ['SELECT id, placed, shipped FROM orders', { scroll: all }],
    city: [
      `SELECT * FROM orders WHERE "customer.address.city" = '서울'`,
      { scroll: { term: { 'customer.address.city': '서울' } } },
    ],
    monthly: [
      `SELECT date_trunc('month', placed), count(*) FROM orders GROUP BY 1`,
      grouping(every('placed', 'month')),
    ],
    like: [
      `SELECT count(*) FROM orders WHERE remark LIKE '%配送 📦%'`,
      counting({ wildcard: { 'remark.keyword': '*配送 📦*' } }),
    ],
    'has-tag': [`SELECT count(*) FROM orders WHERE '優先' = ANY (tags)`, counting({ term: { tags: '優先' } })],
    'by-tag': ['SELECT tag, count(*) FROM orders, unnest(tags) AS tag GROUP BY 1', grouping(terms('tags'))],
    'has-item': [
      `SELECT id FROM orders WHERE items @> '[{"sku": "s1500"}]'`,
      hits({ size: 10_000, query: { nested: { path: 'items', query: { term: { 'items.sku': 's1500' } } } } }),
    ],
    'by-item': [
      `SELECT item ->> 'sku', count(*) FROM orders, jsonb_array_elements(items) AS item GROUP BY 1`,
      { scroll: all },
    ],
    revenue: [
      `SELECT "customer.address.city", sum(total) FROM orders GROUP BY 1`,
      grouping(terms('customer.address.city', sum('total'))),
    ],
  }),
  ...on('daily-*', {
    scan: ['SELECT * FROM "daily-*"', { scroll: all }],
    'one-day': [`SELECT * FROM "daily-*" WHERE ts >= '2026-03-20' AND ts < '2026-03-21'`, { scroll: oneDay }],
    most: ['SELECT * FROM "daily-*" WHERE status = 200', { scroll: { term: { status: 200 } } }],
    lookup: ['SELECT * FROM "daily-*" WHERE id = 77', hits({ query: { term: { id: 77 } } })],
    latest: [
      'SELECT * FROM "daily-*" ORDER BY ts DESC, id DESC LIMIT 100',
      hits({ size: 100, sort: [{ ts: 'desc' }, { id: 'desc' }] }),
    ],
    group: ['SELECT service, sum(bytes) FROM "daily-*" GROUP BY 1', grouping(terms('service', sum('bytes')))],
    'latest-each': [
      'SELECT DISTINCT ON (service) * FROM "daily-*" ORDER BY service, ts DESC',
      grouping(terms('service', { latest: { top_hits: { size: 1, sort: [{ ts: 'desc' }] } } })),
    ],
    'running-sum': [
      'SELECT max(sent) FROM (SELECT sum(bytes) OVER (PARTITION BY host ORDER BY id) AS sent FROM "daily-*") AS sums',
      { scroll: all },
    ],
    hourly: [
      `SELECT date_trunc('hour', ts), count(*) FROM "daily-*" WHERE ts >= '2026-03-20' AND ts < '2026-03-21' GROUP BY 1`,
      grouping(every('ts', 'hour'), oneDay),
    ],
  }),
];
