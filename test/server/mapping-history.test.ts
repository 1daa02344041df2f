// A mapping that has changed says nothing of the documents that were indexed before.
import assert from 'node:assert/strict';
import { before as beforeAll, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { lacks, lacksIndex } from '../support/features.js';
import { FaultProxy, opensScroll, refuse } from '../support/proxy.js';
import { cluster, clusterVersion, createIndex } from '../support/services.js';
import { atEnd, connect, fields, range, serve, sourcesOf, type Connection } from './support.js';

const proxy = await new FaultProxy().start();
atEnd(() => proxy.stop());
const db = await connect(await serve({ clusterUrl: proxy.url }));

const { isOpenSearch, major } = await clusterVersion();
const flat = isOpenSearch ? 'flat_object' : 'flattened';
const hasFlat = !(await lacks({ type: flat }));
const keepsFieldNames = await lacksIndex({ mappings: { _field_names: { enabled: false }, properties: {} } });
const keyword = (limit?: number) => ({ type: 'keyword', ignore_above: limit });
const text = (limit?: number) => ({ type: 'text', fields: { keyword: keyword(limit) } });

const before = {
  raised: keyword(4),
  removed: keyword(4),
  tags: keyword(4),
  sub: text(4),
  bare: 'text',
  code: 'keyword',
};
const after = {
  raised: keyword(50),
  removed: keyword(),
  tags: keyword(50),
  sub: text(50),
  bare: text(),
  late: 'keyword',
  n: 'integer',
  title: text(50),
  words: 'text',
  parts: { type: 'nested', ...fields({ sku: 'keyword' }) },
  ...(hasFlat && { labels: flat }),
};
const scalars = ['raised', 'removed', 'sub', 'bare', 'late', 'title', 'words'];
const holder = {
  ...Object.fromEntries(scalars.map((name) => [name, 'longer'])),
  n: 7,
  tags: ['a', 'longer'],
  parts: [{ sku: 'longer' }],
  labels: { k: 'longer' },
};

/** One document holds every field from before the mapping changes, and eight from after. Few have a `code`. */
async function load(index: string, size: number) {
  const others = range(size).map((i) => (i % 200 === 0 ? `{"code":"E${i % 3}"}` : '{}'));
  const definition = { mappings: { dynamic: false, ...fields(before) }, settings: { number_of_shards: 2 } };
  await createIndex(index, definition, [holder, ...others]);
  await cluster('PUT', `${index}/_mapping`, { dynamic: true, ...fields(after) });
  const later = range(8).map((i) => `{"index":{"_id":"later-${i}"}}\n${JSON.stringify(holder)}\n`);
  await cluster('POST', `${index}/_bulk?refresh=true`, later.join(''));
  atEnd(() => cluster('DELETE', index));
}

const LARGE = 101_000;
await Promise.all([load('history_small', 10), load('history_large', LARGE)]);

const isGrouped = async (on: Connection, sql: string) =>
  sourcesOf(await on.plan(sql))[0]!['Node Type'] === 'Cluster Aggregation';

describe('a sparse field of a large table', () => {
  const groups = 'SELECT code, count(*) FROM history_large GROUP BY 1 ORDER BY 1';

  test('is searched exactly at once, by a user who may not read the state of the cluster', async () => {
    proxy.reset();
    const rule = proxy.inject(({ path }) => path.includes('/state/metadata'), refuse(403, 'security_exception', 'no'));
    assert.ok(await isGrouped(db, "SELECT count(*) FROM history_large WHERE code = 'E1'"));
    assert.ok(rule.hits > 0);
    assert.equal(await db.value("SELECT count(*) FROM history_large WHERE code = 'E1'"), '168');
    proxy.reset();
  });

  test('is grouped by the cluster once its sources have been read', async () => {
    const expected = ['E0|168', 'E1|168', 'E2|169', `NULL|${LARGE - 505 + 9}`];
    assert.deepEqual(await db.lines(groups), expected);
    while (!(await isGrouped(db, groups))) await sleep(200);
    assert.deepEqual(await db.lines(groups), expected);
  });

  test('then needs no proof for a value of another length', async () => {
    proxy.reset();
    assert.equal(await db.value("SELECT count(*) FROM history_large WHERE code = 'E100'"), '0');
    assert.ok(!proxy.requests.some(({ body }) => body.includes('regexp')));
  });

  test('needs none of them where the mapping has never changed', async () => {
    const mappings = fields({ unused: 'keyword' });
    await createIndex('history_large-new', { mappings }, ['{}']);
    atEnd(() => cluster('DELETE', 'history_large-new'));
    await createIndex(
      'history_large-same',
      { mappings },
      range(12_000).map(() => '{}'),
    );
    atEnd(() => cluster('DELETE', 'history_large-same'));
    proxy.reset();
    assert.ok(await isGrouped(db, 'SELECT unused, count(*) FROM "history_large*" GROUP BY 1'));
    const reads = proxy.requests.filter(({ body }) => body.includes('unused') && body.includes('"_doc"'));
    // Version 6 does not say how often a mapping has changed.
    assert.equal(reads.length === 0, isOpenSearch || major > 6);
  });
});

for (const index of ['history_small', 'history_large']) {
  describe(`${index} finds the document from before the change`, () => {
    const conditions = [
      ...scalars.map((name) => `${name} = 'longer'`),
      "removed LIKE 'long%'",
      'n > 5',
      "'longer' = ANY (tags)",
      `parts @> '[{"sku": "longer"}]'`,
      ...(hasFlat ? ["labels ->> 'k' = 'longer'"] : []),
    ];
    for (const condition of conditions)
      test(condition, async () =>
        assert.equal(await db.value(`SELECT count(*) FROM ${index} WHERE ${condition}`), '9'),
      );

    for (const key of ['removed', 'title', 'n']) {
      test(`GROUP BY ${key}`, async () => {
        const sql = `SELECT count(*) FROM ${index} GROUP BY ${key} ORDER BY ${key} LIMIT 1`;
        assert.equal(await db.value(sql), '9');
      });
    }
  });
}

describe('a large table whose mapping has changed', () => {
  /** Apart from the other servers, which may be reading sources in the background. */
  async function watch() {
    const own = await new FaultProxy().start();
    atEnd(() => own.stop());
    return [own, await connect(await serve({ clusterUrl: own.url }))] as const;
  }

  test('has the state of the cluster read once for all proofs', async () => {
    const [own, reader] = await watch();
    await reader.rows("EXPLAIN SELECT code FROM history_large WHERE code = 'E1' OR code = 'E' OR code = ''");
    assert.equal(own.requests.filter(({ path }) => path.includes('/state/metadata')).length, 1);
  });

  test('answers a user without statistics while it is written to, and is not read anew for each write', async () => {
    const [own, reader] = await watch();
    own.inject(({ path }) => path.includes('/_stats'), refuse(403, 'security_exception', 'no'));
    own.inject(
      ({ body }) => body.includes('"sum":{"field":"_seq_no"}'),
      async (forward) => {
        await cluster('PUT', 'history_large/_doc/later-1?refresh=true', holder);
        return forward();
      },
    );
    const sql = 'SELECT count(*) FROM history_large WHERE n > 5';
    await reader.rows(`EXPLAIN ${sql}`);
    await reader.rows(`EXPLAIN ${sql}`);
    const scrolls = own.requests.filter(opensScroll).filter(({ body }) => !body.includes('"terms":{"_seq_no"'));
    assert.ok(scrolls.length <= 2, 'more than one for each shard, beside the sample');
    assert.equal(await reader.value(sql), '9');
  });
});

test('columns that the same indices index differently are examined together', async () => {
  const names = ['raised', 'late'];
  await createIndex(
    'history_large-other',
    { mappings: fields(Object.fromEntries(names.map((name) => [name, text(9)]))) },
    [holder],
  );
  atEnd(() => cluster('DELETE', 'history_large-other'));
  proxy.reset();
  await db.rows(`SELECT ${names.join()} FROM "history_larg*" LIMIT 1`);
  const probes = names.map((name) => `"value_count":{"field":"${name}.keyword"}`);
  assert.ok(proxy.requests.some(({ body }) => probes.every((probe) => body.includes(probe))));
});

test('a _doc_count does not hide an array in a large table', async () => {
  const summary = { _doc_count: 60, ports: [80, 443] };
  await createIndex('history_large-summary', { mappings: fields({ ports: 'integer' }) }, [summary]);
  atEnd(() => cluster('DELETE', 'history_large-summary'));
  assert.equal(await db.value('SELECT count(*) FROM "history_lar*" WHERE 80 = ANY (ports)'), '1');
});

test('a shrunk index is not taken for one whose mapping has never changed', async () => {
  await cluster('DELETE', 'history_shrunk?ignore_unavailable=true');
  await cluster('PUT', 'history_large/_settings', { 'index.blocks.write': true });
  await cluster('POST', 'history_large/_shrink/history_shrunk', { settings: { number_of_replicas: 0 } });
  atEnd(() => cluster('DELETE', 'history_shrunk'));
  while ((await cluster('GET', '_cluster/health/history_shrunk')).status !== 'green') await sleep(200);
  assert.equal(await db.value('SELECT count(*) FROM history_shrunk WHERE n > 5'), '9');
});

test('an index of a pattern maps a field that the others have had, and that its documents hold', async () => {
  await createIndex('history_pattern-1', { mappings: fields({ n: 'integer' }) }, [{ n: 1 }]);
  await createIndex('history_pattern-2', { mappings: { dynamic: false } }, [{ n: 1 }]);
  const sql = 'SELECT count(*) FROM "history_pattern-*" WHERE n = 1';
  assert.equal(await db.value(sql), '1');
  await cluster('PUT', 'history_pattern-2/_mapping', { dynamic: true, ...fields({ n: 'integer' }) });
  // A star has the mappings read again at once.
  await db.rows('SELECT * FROM "history_pattern-*"');
  assert.equal(await db.value(sql), '2');
});

test('a number that was coerced keeps its value once coercing is turned off', async () => {
  await createIndex('history_coerce', { mappings: fields({ n: 'integer' }) }, [{ n: '5' }, { n: 5.5 }, { n: 6 }]);
  await cluster('PUT', 'history_coerce/_mapping', fields({ n: { type: 'integer', coerce: false } }));
  assert.deepEqual(await db.lines('SELECT n FROM history_coerce ORDER BY 1'), ['5', '5', '6']);
  assert.deepEqual(await db.lines('SELECT n, count(*) FROM history_coerce GROUP BY 1 ORDER BY 1'), ['5|2', '6|1']);
});

for (const size of [3, LARGE]) {
  describe(`values that only the index of ${size} documents has are no part of any answer`, () => {
    const index = `history_extra_${size}`;
    const lenient = { type: 'integer', ignore_malformed: true };
    const targets = { only: 'keyword', both: 'keyword', words: text(256), plain: 'keyword' };
    const documents = range(size).map(() => '{"from":"a","both":"b","plain":"p","n":"5"}');
    const copying = { type: 'keyword', copy_to: ['only', 'both', 'words'] };
    beforeAll(async () => {
      await createIndex(index, { mappings: fields({ ...targets, from: copying, n: lenient }) }, documents);
      atEnd(() => cluster('DELETE', index));
      await cluster('PUT', `${index}/_mapping`, fields({ from: 'keyword', n: { ...lenient, coerce: false } }));
      await cluster('PUT', `${index}/_doc/later?refresh=true`, { only: 'a', both: 'a', words: 'a', n: 5 });
    });

    for (const condition of ["only = 'a'", 'only IS NOT NULL', "both::text LIKE '%a%'", "words = 'a'", 'n = 5'])
      test(condition, async () =>
        assert.equal(await db.value(`SELECT count(*) FROM ${index} t WHERE t.${condition}`), '1'),
      );

    test('nor of a group', async () =>
      assert.deepEqual(await db.lines(`SELECT t.only, count(*) FROM ${index} t GROUP BY 1 ORDER BY 1`), [
        'a|1',
        `NULL|${size}`,
      ]));
  });
}

test('extra values are sought again after a copy_to goes, and not for a new field', async () => {
  const from = { type: 'keyword', copy_to: 'target' };
  await createIndex('history_watched', { mappings: fields({ from, target: 'keyword' }) }, [{ from: 'a' }]);
  const sql = "SELECT count(*) FROM (SELECT * FROM history_watched WHERE target = 'a') t";
  assert.equal(await db.value(sql), '0');
  await cluster('PUT', 'history_watched/_mapping', fields({ added: 'long' }));
  proxy.reset();
  assert.equal(await db.value(sql), '0');
  assert.ok(!proxy.requests.some(({ body }) => body.includes('value_count')));
  await cluster('PUT', 'history_watched/_mapping', fields({ from: 'keyword' }));
  assert.equal(await db.value(sql), '0');
});

test(
  'a large table without _field_names has the values that `exists` cannot find',
  { skip: keepsFieldNames },
  async () => {
    const types = {
      code: { type: 'keyword', doc_values: false },
      note: { type: 'text', norms: false },
      title: { ...text(4), norms: false },
    };
    const documents = [
      ...range(LARGE).map((i) => (i < 9 ? '{"title":"a"}' : '{}')),
      { code: 'a', note: 'b', title: 'longer' },
    ];
    await createIndex(
      'history_unnamed',
      { mappings: { _field_names: { enabled: false }, ...fields(types) } },
      documents,
    );
    atEnd(() => cluster('DELETE', 'history_unnamed'));
    for (const condition of ['code IS NOT NULL', 'note IS NOT NULL', "title LIKE 'long%'"])
      assert.equal(await db.value(`SELECT count(*) FROM history_unnamed WHERE ${condition}`), '1', condition);
  },
);

test('a large table whose mapping is disabled has the values that it never indexed', async () => {
  const types = { code: 'keyword', n: 'integer', words: 'text', parts: after.parts, ...(hasFlat && { labels: flat }) };
  const documents = [...range(LARGE).map(() => '{}'), { ...holder, code: 'a' }];
  await createIndex('history_disabled', { mappings: { enabled: false, ...fields(types) } }, documents);
  atEnd(() => cluster('DELETE', 'history_disabled'));
  const conditions = ["code = 'a'", 'n > 5', 'words IS NOT NULL', `parts @> '[{"sku":"longer"}]'`];
  for (const condition of [...conditions, ...(hasFlat ? ["labels->>'k' = 'longer'"] : [])])
    assert.equal(await db.value(`SELECT count(*) FROM history_disabled WHERE ${condition}`), '1', condition);
});

for (const size of [3, LARGE]) {
  test(`a date that cannot be read fails no query of the other columns of ${size} documents`, async () => {
    const index = `history_dates_${size}`;
    const mappings = fields({ far: 'date', odd: { type: 'date', format: 'yyyy-MM-dd HH:mm z' } });
    const documents = range(size).map(() => '{"n":1,"far":9000000000000000000,"odd":"2024-07-05 12:00 IST"}');
    await createIndex(index, { mappings }, documents);
    atEnd(() => cluster('DELETE', index));
    const sql = `SELECT count(*) FROM ${index} WHERE n = 1`;
    assert.equal(await db.value(sql), String(size));
    assert.ok(await isGrouped(db, sql));
    assert.equal((await db.failure(`SELECT far FROM ${index}`)).code, '22008');
    assert.equal((await db.failure(`SELECT odd, _source FROM ${index}`)).code, '0A000');
  });
}

test('where there are too many sources ever to read, the latest show the change', async () => {
  proxy.reset();
  const rule = proxy.inject(
    ({ body }) => body.includes('"size":0') && body.includes('must_not') && !body.includes('aggs'),
    async (forward) => {
      const reply = await forward();
      return { ...reply, body: reply.body.replace(/("hits":\{"total":(?:\{"value":)?)[1-9]\d*/, '$130000000') };
    },
  );
  const other = await connect(await serve({ clusterUrl: proxy.url }));
  assert.equal(await other.value('SELECT count(*) FROM history_small WHERE n > 5'), '9');
  assert.ok(rule.hits > 0 && proxy.requests.some(({ body }) => body.includes('{"_seq_no":"desc"}')));
  proxy.reset();
});
