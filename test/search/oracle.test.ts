// On texts of plain words PostgreSQL can say what a search finds, so it judges searches in every shape of query.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { connect } from '../server/support.js';
import { oracleUrl } from '../support/services.js';
import { authors, loadPosts, posts, WORDS } from './support.js';

// Small pages bring in scrolls, join keys and paged groups.
const { on, off } = await loadPosts('shapes', 100);
const postgres = await connect(oracleUrl());
await postgres.run(
  `CREATE TEMP TABLE shapes_posts AS SELECT *, id::varchar AS _id, 'shapes_posts'::varchar AS _index
   FROM jsonb_to_recordset($1) AS r(id int, title varchar, body varchar, author varchar, likes int)`,
  [JSON.stringify(posts)],
);
await postgres.run(
  'CREATE TEMP TABLE shapes_authors AS SELECT * FROM jsonb_to_recordset($1) AS r(author varchar, bio varchar)',
  [JSON.stringify(authors)],
);
await postgres.run(`
  CREATE FUNCTION pg_temp.match(text, text) RETURNS bool RETURN string_to_array($1, ' ') && string_to_array($2, ' ');
  CREATE FUNCTION pg_temp.match_phrase(text, text) RETURNS bool RETURN strpos(' ' || $1 || ' ', ' ' || $2 || ' ') > 0;
  CREATE FUNCTION pg_temp.multi_match(text, text, text) RETURNS bool RETURN pg_temp.match($2 || ' ' || $3, $1)`);

async function compare(short: string) {
  const sql = short.replace(/\b(posts|authors)\b/g, 'shapes_$1');
  const reference = sql
    .replace(/query_string\(p, 'body:/g, "match(p.body, '")
    .replace(/\b(multi_match|match_phrase|match)\(/g, 'pg_temp.$1(');
  const expected = (await postgres.lines(reference)).sort();
  for (const { lines } of [on, off]) assert.deepEqual((await lines(sql)).sort(), expected, sql);
  return expected;
}

const word = fc.constantFrom(...WORDS);
const search = fc.oneof(
  word.map((text) => `match(p.body, '${text}')`),
  fc.tuple(word, word).map((words) => `match(p.title, '${words.join(' ')}')`),
  fc.tuple(word, word).map((words) => `match_phrase(p.body, '${words.join(' ')}')`),
  word.map((text) => `multi_match('${text}', p.title, p.body)`),
);
const ordinary = fc.constantFrom(
  "p.author = 'a2'",
  'p.likes > 6',
  'p.id % 3 = 0',
  "p.title LIKE '%fox%'",
  'p.author IS NULL',
  'match(p.body, NULL)',
  "p._id IN ('3', '4', '77')",
  "p._id <> '5'",
  "p._index LIKE '%sts'",
);
const { condition } = fc.letrec<{ condition: string }>((tie) => ({
  condition: fc.oneof(
    { maxDepth: 3 },
    { arbitrary: search, weight: 2 },
    fc.tuple(tie('condition'), fc.constantFrom('AND', 'OR'), tie('condition')).map((parts) => `(${parts.join(' ')})`),
    fc.tuple(tie('condition'), fc.constantFrom('AND', 'OR'), ordinary).map((parts) => `(${parts.join(' ')})`),
    tie('condition').map((inner) => `(NOT ${inner})`),
    fc
      .tuple(tie('condition'), fc.constantFrom('IS TRUE', 'IS NOT TRUE', 'IS FALSE', 'IS NULL', '= false', '= true'))
      .map((parts) => `(${parts.join(' ')})`),
  ),
}));

const ALL = 'id, title, body, author, likes, _id, _index';

/** `?` stands for a condition on `p`. */
const shapes = [
  'SELECT id FROM posts p WHERE ?',
  'SELECT id, ? FROM posts p WHERE ?',
  'SELECT id FROM posts p WHERE ? ORDER BY id DESC LIMIT 7',
  'SELECT id FROM posts p ORDER BY ?, id LIMIT 30',
  'SELECT author, count(*), sum(likes), count(*) FILTER (WHERE ?) FROM posts p WHERE ? GROUP BY author',
  'SELECT ?, count(*), max(likes) FROM posts p GROUP BY 1',
  'SELECT sum(CASE WHEN ? THEN likes ELSE 1 END) FROM posts p',
  'SELECT DISTINCT author, ? FROM posts p',
  'SELECT id, count(*) FILTER (WHERE ?) OVER (PARTITION BY author) FROM posts p',
  "SELECT p.id, a.author FROM posts p JOIN authors a USING (author) WHERE ? AND match(a.bio, 'green dog')",
  "SELECT p.id, a.author FROM posts p JOIN authors a ON a.author = p.author WHERE ? OR match(a.bio, 'fox')",
  'SELECT p.id, a.author FROM authors a LEFT JOIN posts p ON a.author = p.author AND ?',
  'SELECT p.id, a.author FROM authors a LEFT JOIN posts p ON a.author = p.author WHERE ?',
  'SELECT p.id, a.author FROM posts p LEFT JOIN authors a ON a.author = p.author AND ?',
  'SELECT p.id, a.author, ? FROM posts p FULL JOIN authors a ON a.author = p.author AND ?',
  'SELECT a.author, count(*) FILTER (WHERE ?) FROM authors a LEFT JOIN posts p ON a.author = p.author GROUP BY 1',
  'SELECT author FROM authors a WHERE EXISTS (SELECT FROM posts p WHERE p.author = a.author AND likes = 3 AND ?)',
  'SELECT id FROM posts p WHERE EXISTS (SELECT FROM authors a WHERE p.author = a.author AND ?)',
  `SELECT id FROM (SELECT ${ALL} FROM posts WHERE likes > 2) p WHERE ?`,
  `SELECT id FROM (SELECT ${ALL} FROM posts ORDER BY id LIMIT 50) p WHERE ?`,
  `SELECT id, n FROM (SELECT ${ALL}, rank() OVER (ORDER BY id) n FROM (SELECT ${ALL} FROM posts) q) p WHERE ?`,
  `SELECT id, ? FROM (SELECT DISTINCT ON (author) ${ALL} FROM posts ORDER BY author, id) p`,
  `WITH c AS MATERIALIZED (SELECT ${ALL} FROM posts) SELECT id FROM c p WHERE ? UNION ALL SELECT -id FROM c p WHERE ?`,
  `WITH c(n, body, title) AS (SELECT ${ALL} FROM posts) SELECT id FROM c AS p(id) WHERE ?`,
  `SELECT count(*), count(*) FILTER (WHERE ?)
   FROM (SELECT ${ALL} FROM posts UNION ALL SELECT id, body, title, author, likes, _id, _index FROM posts) p WHERE ?`,
];

shapes.forEach((shape, seed) => {
  test(shape.replace(/\s+/g, ' '), async () => {
    let rows = 0;
    const property = fc.asyncProperty(condition, condition, async (...conditions) => {
      rows += (await compare(shape.replace(/\?/g, () => conditions.pop()!))).length;
    });
    await fc.assert(property, { seed, numRuns: 6, endOnFailure: true });
    assert.ok(rows > 0);
  });
});

for (const sql of [
  "SELECT title, count(*) FROM posts GROUP BY title HAVING match(title, 'fox')",
  "SELECT title, match(title, 'fox'), count(*) FROM posts GROUP BY title",
  "SELECT * FROM (SELECT title, count(*) FROM posts GROUP BY title) s WHERE match(title, 'fox')",
  "SELECT * FROM (SELECT DISTINCT title FROM posts) s WHERE NOT match(title, 'fox')",
  "SELECT match(body, 'fox'), author, count(*) FROM posts GROUP BY ROLLUP (1, 2)",
  "SELECT p.id FROM posts p JOIN authors a ON a.author = p.author WHERE query_string(p, 'body:owl')",
  "SELECT id FROM (SELECT * FROM posts ORDER BY id LIMIT 40) p WHERE query_string(p, 'body:owl')",
  "SELECT id FROM posts WHERE author IN (SELECT author FROM authors WHERE match(bio, 'green'))",
  "SELECT id FROM posts WHERE match(body, lower('FOX') || ' ' || 'owl')",
  `SELECT ${WORDS.flatMap((text) => ['title', 'body'].map((column) => `count(*) FILTER (WHERE match(${column}, '${text}'))`)).join()} FROM posts`,
  "SELECT id FROM posts WHERE _id NOT IN ('1', '2', '') AND _index <> 'other' AND upper(_index) ~ 'POST'",
  "SELECT count(*) FROM posts WHERE _id NOT IN ('1', NULL) OR _id <> NULL OR _index < 'a'",
]) {
  test(sql.slice(0, 120), async () => assert.ok((await compare(sql)).length > 0));
}
