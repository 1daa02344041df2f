// Hits, scores and highlights are those of the same request sent straight to the cluster.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fields, sourcesOf } from '../server/support.js';
import { cluster, createIndex } from '../support/services.js';
import { loadPosts } from './support.js';

const { on, off } = await loadPosts('scores', 100);

interface Hit {
  _id: string;
  _score: number;
  highlight?: Record<string, string[]>;
}

const hitsOf = async (body: object, index = 'scores_posts'): Promise<Hit[]> =>
  (await cluster('POST', `${index}/_search`, { size: 1000, ...body })).hits.hits;
const scored = (hits: Hit[]) => hits.map(({ _id, _score }) => `${_id}|${_score}`);

const fox = { match: { body: 'fox' } };
const red = { match: { title: 'red' } };
const liked = { range: { likes: { gt: 4 } } };
const filter = (query: object) => ({ bool: { filter: query } });

const requests: Record<string, object> = {
  "match(body, 'fox')": fox,
  "match(body, 'fox') = true": fox,
  "match(body, 'fox') IS TRUE": fox,
  "match(author, 'a1')": { match: { author: 'a1' } },
  [`match(body, 'fox dug', '{"operator": "and", "fuzziness": 1, "boost": 2}')`]: {
    match: { body: { query: 'fox dug', operator: 'and', fuzziness: 1, boost: 2 } },
  },
  [`match_phrase(body, 'green fox', '{"slop": 2}'::jsonb)`]: {
    match_phrase: { body: { query: 'green fox', slop: 2 } },
  },
  "multi_match('red owl', title, body)": { multi_match: { query: 'red owl', fields: ['title', 'body'] } },
  [`multi_match('red', title, body, '{"type": "most_fields", "boosts": {"title": 2.5}}'::jsonb)`]: {
    multi_match: { query: 'red', type: 'most_fields', fields: ['title^2.5', 'body'] },
  },
  "multi_match('3', likes, id)": { multi_match: { query: '3', fields: ['likes', 'id'] } },
  "query_string('title:red^2 -body:d?g')": { query_string: { query: 'title:red^2 -body:d?g' } },
  [`query_string('fox owl', '{"default_field": "body", "default_operator": "AND"}')`]: {
    query_string: { query: 'fox owl', default_field: 'body', default_operator: 'AND' },
  },
  [`query_string(scores_posts, 'fox', '{"fields": ["title"]}')`]: { match: { title: 'fox' } },
  [`es_query('{"bool": {"must": {"match": {"body": "fox"}}, "filter": {"range": {"likes": {"gt": 4}}}}}')`]: {
    bool: { must: fox, filter: liked },
  },
  [`es_query(scores_posts, jsonb_build_object('match', jsonb_build_object('body', 'fox')))`]: fox,
  [`es_query('{"match": {"body": {"query": "fox", "boost": 1.0}}}')`]: fox,
  "match(body, 'fox') AND likes > 4": { bool: { must: fox, filter: liked } },
  "match(body, 'fox') AND likes + id - id > 4": { bool: { must: fox, filter: liked } },
  "match(body, 'fox') AND match(title, 'red')": { bool: { must: [fox, red] } },
  "match(body, 'fox') OR match(title, 'red')": { bool: { should: [fox, red] } },
  "match(body, 'fox') AND NOT match(title, 'red')": { bool: { must: fox, must_not: red } },
  "match(body, 'fox') OR likes > 4": { bool: { should: [fox, filter(liked)] } },
  "match(body, 'fox') OR likes + id - id > 4": { bool: { should: [fox, filter(liked)] } },
  "match(body, 'fox') AND likes > 4 OR match(title, 'red')": {
    bool: { should: [{ bool: { must: fox, filter: liked } }, red] },
  },
};

for (const [condition, query] of Object.entries(requests)) {
  test(condition, async () => {
    const expected = scored(await hitsOf({ query }));
    assert.ok(expected.length > 0);
    const sql = `SELECT _id, _score FROM scores_posts WHERE ${condition}`;
    const best = scored(await hitsOf({ query, size: 9, sort: ['_score', 'id'] }));
    for (const { lines } of [on, off]) {
      assert.deepEqual((await lines(sql)).sort(), [...expected].sort());
      assert.deepEqual(await lines(`${sql} ORDER BY _score DESC, id LIMIT 9`), best);
    }
  });
}

for (const sql of [
  "SELECT _id, _score FROM (SELECT _id, _score, * FROM scores_posts) v WHERE match(body, 'fox')",
  "WITH v AS (SELECT _id, _score, * FROM scores_posts) SELECT _id, _score FROM v WHERE query_string('body:fox')",
  "SELECT _id, _score FROM (SELECT _id, _score, match(title, 'red') FROM scores_posts WHERE match(body, 'fox') OFFSET 0) v",
  `SELECT p._id, p._score FROM (VALUES (1)) v LEFT JOIN scores_posts p ON true WHERE match(body, 'fox') OR p._id IS NULL`,
  `SELECT p._id, p._score FROM scores_posts p LEFT JOIN scores_authors a ON a.author = p.author AND match(a.bio, 'red')
   WHERE match(p.body, 'fox')`,
]) {
  test(sql, async () => {
    const expected = scored(await hitsOf({ query: fox })).sort();
    for (const { lines } of [on, off]) assert.deepEqual((await lines(sql)).sort(), expected);
  });
}

test('a search reaches through a view, as one request', async () => {
  await on.run('CREATE TEMP VIEW liked AS SELECT _id, _score, body AS text FROM scores_posts WHERE likes > 4');
  await on.run("CREATE TEMP VIEW foxes AS SELECT _id, _score FROM liked WHERE match(text, 'fox')");
  const expected = scored(await hitsOf({ query: { bool: { must: fox, filter: liked } }, size: 5 }));
  for (const from of ['foxes', "liked WHERE match(text, 'fox')", "liked l WHERE query_string(l, 'body:fox')"]) {
    const sql = `SELECT _id, _score FROM ${from} ORDER BY _score DESC LIMIT 5`;
    assert.deepEqual(await on.lines(sql), expected);
    assert.equal((await on.plan(sql))['Node Type'], 'Send to Client');
  }
});

test('more of the best hits than a page holds, and the worst', async () => {
  const query = { match: { body: 'fox red green blue' } };
  const sql = "SELECT _id, _score FROM scores_posts WHERE match(body, 'fox red green blue') ORDER BY _score";
  const best = scored(await hitsOf({ query, size: 150, sort: ['_score', 'id'] }));
  assert.equal(best.length, 150);
  assert.deepEqual(await on.lines(`${sql} DESC, id LIMIT 150`), best);
  const worst = scored(await hitsOf({ query, size: 3, sort: [{ _score: 'asc' }, 'id'], track_scores: true }));
  assert.deepEqual(await on.lines(`${sql}, id LIMIT 3`), worst);
  const newest = scored(await hitsOf({ query, size: 3, sort: [{ likes: 'desc' }, '_score', 'id'] }));
  assert.deepEqual(await on.lines(`${sql.replace(/_score$/, 'likes DESC, _score DESC')}, id LIMIT 3`), newest);
});

test('the best hits take one request, and no engine', async () => {
  const sql = 'SELECT _id, _score, highlight(body) FROM scores_posts WHERE match(body, $1) AND likes > $2';
  const plan = await on.plan(`${sql} ORDER BY _score DESC LIMIT 5`, ['fox', 4]);
  assert.equal(plan['Node Type'], 'Send to Client');
  assert.deepEqual(
    sourcesOf(plan).map((source) => [source.Requests, source['Actual Rows']]),
    [[1, 5]],
  );
  const ids = await on.lines(
    "SELECT _id FROM scores_posts WHERE match(body, 'fox') ORDER BY _score DESC LIMIT 5 OFFSET 2",
  );
  assert.deepEqual(
    ids,
    (await hitsOf({ query: fox, from: 2, size: 5 })).map(({ _id }) => _id),
  );
});

test('the cluster groups under a search, and by one', async () => {
  const sql =
    "SELECT author, count(*) FILTER (WHERE match(title, 'red')) FROM scores_posts WHERE match(body, 'fox') GROUP BY 1";
  assert.deepEqual(
    sourcesOf(await on.plan(sql)).map((source) => source['Node Type']),
    ['Cluster Aggregation'],
  );
});

test('filters on _id and _index are sent', async () => {
  for (const [condition, rows] of [
    ["_id = '3'", 2],
    ["_id NOT IN ('1', '2') AND _index = 'scores_authors'", 4],
    ["_index LIKE '%thors'", 6],
    ["_index <> 'scores_posts' AND _id <> '1'", 5],
  ] as const) {
    const plan = await on.plan(`SELECT _id FROM "scores_*s" WHERE ${condition}`);
    assert.deepEqual([plan['Node Type'], sourcesOf(plan)[0]!['Actual Rows']], ['Send to Client', rows], condition);
  }
});

test('every argument may be a parameter', async () => {
  const query = { match: { body: { query: 'fox owl', operator: 'and' } } };
  const expected = scored(await hitsOf({ query })).sort();
  const and = { operator: 'and' };
  for (const [condition, values] of [
    ['match(body, $1, $2)', ['fox owl', and]],
    ['match(body, $1, $2::jsonb)', ['fox owl', and]],
    ['multi_match($1, body, $2)', ['fox owl', and]],
    ['query_string($1, $2)', ['body:fox AND body:owl', null]],
    ['query_string(p, $1)', ['body:fox AND body:owl']],
    ['es_query($1)', [query]],
    ['es_query(p, $1::jsonb)', [query]],
  ] as const) {
    const sql = `SELECT _id, _score FROM scores_posts p WHERE ${condition}`;
    assert.deepEqual((await on.lines(sql, [...values])).sort(), expected, condition);
  }
});

test('highlights are the cluster’s, without the terms of ordinary filters', async () => {
  const body = { fragment_size: 10, pre_tags: ['"'], post_tags: ['\\'] };
  const hits = await hitsOf({ query: { bool: { should: [fox, red] } }, highlight: { fields: { body, title: {} } } });
  const expected = hits.map(({ _id, highlight }) => [
    _id,
    ...['body', 'title'].map((field) => highlight![field]?.join(' ... ') ?? null),
    null,
  ]);
  const sql = `SELECT _id, highlight(body, $1), highlight(title), highlight(author) FROM (SELECT _id, * FROM scores_posts) v
    WHERE (match(body, 'fox') OR match(title, 'red')) AND (author IN ('a0', 'a1', 'a2', 'a3', 'a4', 'a5') OR author IS NULL)`;
  assert.ok(expected.some(([, fragments]) => fragments?.includes(' ... ')));
  for (const { rows } of [on, off])
    assert.deepEqual((await rows(sql, [body])).map(String).sort(), expected.map(String).sort());
});

const TEXTS = [
  'say "hi" \\ there',
  "it's",
  '"}}, {"match_all": {}}',
  'a OR b AND NOT c',
  'tag:* +x -y (z) [1 TO 2] /re/ ~ ^ ? {{t}}',
  'naïve 😀\n\t',
  '$1',
  '',
];
const odd = fields({ 'a.b': 'text', tag: 'keyword', tags: 'text', big: 'long', link: { type: 'alias', path: 'a.b' } });
await createIndex('scores_odd', { mappings: odd }, [
  ...TEXTS.map((text) => ({ a: { b: text }, tag: text })),
  '{"tags": ["one fox", "two"], "big": 9007199254740993}',
  '{"big": 9007199254740992}',
]);

test('text stays text', async () => {
  for (const [i, text] of TEXTS.entries()) {
    const literal = on.client.escapeLiteral(text);
    for (const name of ['match', 'match_phrase']) {
      const expected = scored(await hitsOf({ query: { [name]: { 'a.b': text } } }, 'scores_odd')).sort();
      const sql = `SELECT _id, _score FROM scores_odd WHERE ${name}`;
      assert.deepEqual((await on.lines(`${sql}("a.b", $1)`, [text])).sort(), expected, text);
      assert.deepEqual((await on.lines(`${sql}(link, ${literal})`)).sort(), expected, text);
      if (text)
        assert.deepEqual(await on.lines(`SELECT _id FROM scores_odd WHERE ${name}(tag, ${literal})`), [`${i + 1}`]);
    }
  }
});

const answers: Record<string, string[]> = {
  "SELECT highlight(tags) FROM scores_odd WHERE match(tags, 'fox two')": ['one <em>fox</em> ... <em>two</em>'],
  "SELECT highlight(link) FROM scores_odd WHERE multi_match('say', link, tags)": ['<em>say</em> "hi" \\ there'],
  [`SELECT highlight("a.b", '{"encoder": "html"}') FROM scores_odd WHERE match("a.b", 'say')`]: [
    '<em>say</em> &quot;hi&quot; \\ there',
  ],
  [`SELECT big FROM scores_odd WHERE es_query('{"term": {"big": 9007199254740993}}')`]: ['9007199254740993'],
  "SELECT count(*) FROM scores_odd WHERE NOT match(tags, 'fox')": ['9'],
  "SELECT match(tags, 'fox'), match(tags, NULL), es_query(NULL), match(tags, 'x', NULL) FROM scores_odd WHERE _id = '1'":
    ['f|NULL|NULL|f'],
  'SELECT count(*) FROM scores_odd WHERE NOT match(tags, NULL)': ['0'],
  "SELECT query_string('tags:fox'), count(*) FROM scores_odd GROUP BY 1 ORDER BY 1": ['f|9', 't|1'],
  [`SELECT count(*) FROM scores_odd, unnest(tags) WHERE query_string('tags:fox')`]: ['2'],
  [`SELECT count(*) FROM "scores_*" WHERE match(tags, 'fox')`]: ['1'],
};

for (const [sql, expected] of Object.entries(answers)) {
  test(sql, async () => {
    for (const { lines } of [on, off]) assert.deepEqual(await lines(sql), expected);
  });
}
