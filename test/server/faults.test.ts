import assert from 'node:assert/strict';
import { beforeEach, describe, test } from 'node:test';
import { alter, continuesScroll, cutOff, refuse, type Fault, type ProxiedRequest } from '../support/proxy.js';
import { cluster } from '../support/services.js';
import { faultyCluster, SIZE } from './faulty-cluster.js';
import { range } from './support.js';

const { proxy, db, unseenName } = await faultyCluster('faults_rows');
beforeEach(() => proxy.reset());

const isSearch = ({ path }: ProxiedRequest) => path.includes('/_search?');

interface Query {
  sql: string;
  answer: string[];
  /** Picks out the requests for pages after the first. */
  isLaterPage?: (request: ProxiedRequest) => boolean;
}

const direct = { sql: 'SELECT n FROM $table', answer: range(SIZE).map(String), isLaterPage: continuesScroll };
const finished = { ...direct, sql: 'SELECT n + 0 FROM $table' };
const lookup = { sql: 'SELECT n FROM $table WHERE n <= 3', answer: ['1', '2', '3'] };
const top = { ...lookup, sql: 'SELECT n + 0 FROM $table ORDER BY n LIMIT 3' };
const count = { sql: 'SELECT count(*) FROM $table WHERE n > 400', answer: ['2000'] };
const groups = { sql: 'SELECT k, count(*) FROM $table GROUP BY k', answer: ['k0|800', 'k1|800', 'k2|800'] };

function countsBy(keyOf: (n: number) => string) {
  const counts = new Map<string, number>();
  for (const key of range(SIZE).map(keyOf)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return [...counts].map((entry) => entry.join('|'));
}

const partedGroups = {
  sql: 'SELECT m, count(*) FROM $table GROUP BY m',
  answer: countsBy((n) => `${n % 500}`),
  isLaterPage: ({ body }: ProxiedRequest) => /"partition":[1-9]/.test(body),
};
const pagedGroups = {
  sql: 'SELECT n / 5, count(*) FROM $table GROUP BY 1',
  answer: countsBy((n) => `${Math.floor(n / 5)}`),
  isLaterPage: ({ body }: ProxiedRequest) => body.includes('"after":'),
};
const queries: Record<string, Query> = { direct, finished, lookup, top, count, groups, partedGroups, pagedGroups };

const textOf = ({ sql }: Query, table = 'faults_rows') => sql.replace('$table', table);

async function requireAnswer(query: Query, table?: string) {
  assert.deepEqual((await db.lines(textOf(query, table))).sort(), query.answer.toSorted(), query.sql);
}

async function requireFailure(query: Query, message: RegExp, table?: string) {
  const error = await db.failure(textOf(query, table));
  assert.equal(error.code, '58000', error.message);
  assert.match(error.message, message);
}

/** Runs the query before the fault, so that it is not a probe that meets it, and again after it. */
async function under(query: Query, rule: Parameters<typeof proxy.inject>, expected?: RegExp) {
  await requireAnswer(query);
  const injected = proxy.inject(...rule);
  await (expected ? requireFailure(query, expected) : requireAnswer(query));
  assert.ok(injected.hits > 0, `${query.sql} never met the fault`);
  proxy.reset();
}

const failedShard = alter(({ _shards }) => {
  const reason = { type: 'node_not_connected_exception', reason: 'Node not connected' };
  Object.assign(_shards, {
    successful: _shards.total - 1,
    failed: 1,
    failures: [{ shard: 1, index: 'faults_rows', reason }],
  });
});

const lasting: Record<string, [Fault, RegExp]> = {
  'a failed shard': [failedShard, /1 of \d shards failed: node_not_connected_exception/],
  'a shard that is not there': [alter(({ _shards }) => _shards.successful--), /1 of \d shards failed/],
  'a time-out': [alter((reply) => (reply.timed_out = true)), /timed out/],
  'a body cut short with a length to match': [
    async (forward) => ({ status: 200, body: (await forward()).body.slice(0, -40) }),
    /reply|JSON/,
  ],
  "a gateway's page in place of a reply": [() => ({ status: 200, body: '<html>Sign in</html>' }), /reply/],
  'an internal error': [refuse(500, 'illegal_state_exception', 'broken'), /500: illegal_state_exception: broken/],
};

for (const [name, [fault, message]] of Object.entries(lasting)) {
  describe(`${name} fails the query`, () => {
    for (const [kind, query] of Object.entries(queries)) {
      test(kind, async () => {
        await under(query, [isSearch, fault], message);
        if (query.isLaterPage) await under(query, [query.isLaterPage, fault], message);
      });
    }
  });
}

const passing: Record<string, Fault> = {
  429: refuse(429, 'rejected_execution_exception', 'rejected execution of a search'),
  503: refuse(503, 'cluster_block_exception', 'blocked by: [SERVICE_UNAVAILABLE/1/state not recovered / initialized];'),
  'a lost reply': cutOff(0),
  'a connection that breaks within the body': cutOff(0.7),
};

for (const [name, fault] of Object.entries(passing)) {
  describe(name, () => {
    test('is tried again', async () => {
      for (const query of Object.values(queries)) await under(query, [isSearch, fault, 1]);
      for (const query of [partedGroups, pagedGroups]) await under(query, [query.isLaterPage, fault, 1]);
      await under(count, [() => true, fault, 2]);
    });

    test('fails a scroll under way, where a second try could skip a page', async () => {
      for (const query of [direct, finished]) await under(query, [continuesScroll, fault, 1], /cluster/);
    });
  });
}

test('a cluster that stays busy fails the query', () => under(count, [isSearch, passing[429]!], /429/));

test('an expired scroll fails the query', async () => {
  const expire: Fault = async (forward, { body }) => {
    await cluster('DELETE', '_search/scroll', { scroll_id: JSON.parse(body).scroll_id });
    return forward();
  };
  for (const query of [direct, finished]) await under(query, [continuesScroll, expire, 1], /scroll has expired/);
});

describe('a short page', () => {
  const shortfall = /returned \d+ of \d+ documents/;
  const dropHit = alter(({ hits }) => hits.hits.pop());

  test('of hits fails the query', async () => {
    for (const query of [direct, finished, lookup, top]) await under(query, [isSearch, dropHit], shortfall);
    for (const query of [direct, finished]) {
      await under(query, [continuesScroll, dropHit, 1], shortfall);
      await under(query, [continuesScroll, alter(({ hits }) => (hits.hits = [])), 1], shortfall);
    }
  });

  test('of groups by terms is read again', async () => {
    const dropBucket = alter(({ aggregations }) => aggregations.groups.buckets.pop());
    await under(groups, [isSearch, dropBucket, 1]);
    await under(partedGroups, [partedGroups.isLaterPage, dropBucket, 1]);
  });

  test('of paged groups fails the query', () => {
    const endEarly = alter(({ aggregations: { groups } }) => {
      groups.buckets.pop();
      groups.after_key = groups.buckets.at(-1).key;
    });
    return under(pagedGroups, [isSearch, endEarly, 1], shortfall);
  });
});

test('a total that the hits do not match fails the query', async () => {
  for (const change of [-1, 1]) {
    const miscount = alter(({ hits }) => (hits.total.value += change));
    for (const query of [direct, finished, lookup]) await under(query, [isSearch, miscount], /returned \d+ of \d+/);
  }
});

test('a probe that fails leaves no false fact behind', async () => {
  for (const query of [direct, groups]) {
    const table = unseenName();
    proxy.inject(({ body }) => /"_doc"|"exists"/.test(body), failedShard);
    await requireFailure(query, /shards failed/, table);
    proxy.reset();
    await requireAnswer(query, table);
  }
});

test('queries fail while the cluster is down, and the same connection works once it is back', async () => {
  const table = unseenName();
  await proxy.stop();
  try {
    await requireFailure(direct, /no answer from the cluster/);
    await requireFailure(groups, /no answer from the cluster/, table);
    assert.equal(await db.value('SELECT 1'), '1');
  } finally {
    await proxy.start();
  }
  await requireAnswer(direct);
  await requireAnswer(groups, table);
});
