import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fields, sourcesOf } from '../server/support.js';
import { createIndex } from '../support/services.js';
import { loadPosts } from './support.js';

const { on, off } = await loadPosts('wrong', 100);
await createIndex('wrong_empty', { mappings: fields({ body: 'text', parts: 'nested', n: 'integer' }) });

const named = (sql: string) => sql.replace(/\b(posts|authors|empty)\b/g, 'wrong_$1');

const misuses: Record<string, string> = {
  "SELECT 1 FROM posts p, authors a WHERE query_string('x')": '42P09',
  [`SELECT 1 FROM (SELECT id FROM posts, empty) s WHERE false AND es_query('{"match_all": {}}')`]: '42P09',
  "SELECT 1 FROM empty WHERE match(lower(body), 'x')": '0A000',
  "SELECT 1 FROM empty WHERE false AND match(body || '', 'x')": '0A000',
  "SELECT CASE WHEN false THEN match(_id, 'x') END FROM empty LIMIT 0": '0A000',
  "SELECT 1 FROM empty WHERE match(parts, 'x')": '0A000',
  'SELECT 1 FROM empty, authors WHERE match(body, bio)': '0A000',
  'SELECT 1 FROM empty WHERE match(body, random()::text)': '0A000',
  "SELECT 1 FROM empty, authors WHERE multi_match('x', body, bio)": '0A000',
  "SELECT 1 FROM empty WHERE multi_match('x', 'body', 'n')": '0A000',
  "SELECT 1 FROM empty WHERE multi_match('x', body, 'n')": '22P02',
  "SELECT 1 FROM (SELECT upper(body) AS body FROM empty) s WHERE match(body, 'x')": '0A000',
  "SELECT 1 FROM (SELECT body FROM empty UNION ALL SELECT 'x') s WHERE match(body, 'x')": '0A000',
  "SELECT 1 FROM (SELECT body FROM empty EXCEPT SELECT bio FROM authors) s WHERE match(body, 'x')": '0A000',
  "SELECT 1 FROM (SELECT DISTINCT body FROM empty) s WHERE query_string('x')": '0A000',
  "SELECT s FROM (SELECT body FROM empty) s WHERE match(body, 'x')": '0A000',
  "WITH RECURSIVE r AS (SELECT body FROM empty UNION ALL SELECT body FROM r) SELECT 1 FROM r WHERE match(body, 'x')":
    '0A000',
  "SELECT 1 FROM empty, (VALUES ('x')) v(word) WHERE match(word, 'x')": '0A000',
  "SELECT 1 FROM empty WHERE EXISTS (SELECT WHERE query_string('x'))": '0A000',
  "SELECT 1 FROM pg_class WHERE false AND match(relname, 'x')": '0A000',
  "SELECT 1 WHERE false AND query_string('x')": '0A000',
  "SELECT query_string('x'), count(*) FROM empty": '42803',
  'SELECT highlight(body) FROM empty': '0A000',
  [`SELECT highlight(body), highlight(body, '{"fragment_size": 1}') FROM empty WHERE match(body, 'x')`]: '0A000',
  [`SELECT 1 FROM empty WHERE es_query('{"query": {"match_all": {}}}')`]: '22023',
  [`SELECT 1 FROM empty WHERE es_query('{"match_all": {}, "size": 1}')`]: '22023',
  [`SELECT 1 FROM empty WHERE es_query('[]')`]: '22023',
};

for (const [sql, code] of Object.entries(misuses)) {
  test(`${sql} fails with ${code}, and shows a form that works`, async () => {
    for (const { failure } of [on, off]) {
      const error = await failure(named(sql));
      assert.equal(error.code, code, error.message);
      assert.doesNotMatch(error.message, /elastigres/);
      const form = /^This form works: (.*)/.exec(error.hint ?? '')![1]!;
      await on.rows(form.replace('logs', 'wrong_posts').replaceAll('message', 'body'));
    }
  });
}

const malformed: [condition: string, code: string, reason: RegExp][] = [
  ["query_string('body:(fox')", '42601', /Failed to parse query/],
  [`es_query('{"nonsense": {}}')`, '22023', /unknown query \[nonsense\]/],
  [`es_query('{"bool": {"filter": null, "must": 3}}')`, '22023', /bool/],
  [`es_query('{"script": {"script": "no such"}}')`, '22023', /script|compile/],
  [`es_query('{"match_all": {}}}, "size": 1')`, '22P02', /json/],
  ["match(likes, 'many')", '22023', /many/],
  [`match(body, 'fox', '{"nonsense": 1}')`, '22023', /nonsense/],
  [`match(body, 'fox', '{"query": "dog"}')`, '22023', /"query"/],
  [`match_phrase(body, 'fox', '[1]')`, '22023', /object/],
  [`multi_match('fox', body, '{"fields": ["title"]}')`, '22023', /"fields"/],
  [`multi_match('fox', body, '{"boosts": {"title": 2}}')`, '22023', /"boosts"/],
  ['match(body, (1 / 0)::text)', '22012', /division by zero/],
  ["match(body, repeat('a b ', 100000))", '54001', /clause/i],
];

for (const [condition, code, reason] of malformed) {
  test(`${condition} fails with ${code}`, async () => {
    for (const sql of [
      `SELECT id FROM posts WHERE ${condition}`,
      `SELECT author, count(*) FILTER (WHERE ${condition}) FROM posts GROUP BY 1`,
      `SELECT id FROM posts JOIN authors USING (author) WHERE ${condition.replace(/^(query_string|es_query)\(/, '$1(posts, ')}`,
    ]) {
      const error = await on.failure(named(sql));
      assert.equal(error.code, code, `${sql}: ${error.message}`);
      assert.match(error.message, reason);
    }
  });
}

test('a malformed search fails on an empty table, and so do malformed highlight options', async () => {
  assert.equal((await on.failure("SELECT 1 FROM wrong_empty WHERE query_string('body:(')")).code, '42601');
  const error = await on.failure(`SELECT highlight(body, '{"x": 1}') FROM wrong_posts WHERE match(body, 'fox')`);
  assert.deepEqual([error.code, error.message.split(' ')[0]], ['22023', 'highlight()']);
});

test("a user's mistake is not taken for something that the cluster refuses", async () => {
  await on.failure(`SELECT id FROM wrong_posts WHERE es_query('{"allow_expensive_queries": {}}')`);
  const [source] = sourcesOf(await on.plan("SELECT id FROM wrong_posts WHERE author LIKE 'a%'"));
  assert.match(JSON.stringify(source!.Request), /wildcard/);
});
