import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { connect, fields, serve } from '../server/support.js';
import { createIndex } from '../support/services.js';

const page = readFileSync(new URL('../../docs/search.md', import.meta.url), 'utf8');

const documents = [...page.matchAll(/^\| \d +\|(.*)\|$/gm)].map(([, row]) => {
  const [title, body, author, year, reviews] = row!.split('|').map((cell) => cell.trim());
  return { title, body, author, year: Number(year), reviews: reviews ? JSON.parse(reviews.slice(1, -1)) : undefined };
});
const reviews = { type: 'nested', ...fields({ by: 'keyword', stars: 'integer' }) };
const mappings = fields({ title: 'text', body: 'text', author: 'keyword', year: 'integer', reviews });
await createIndex('articles', { mappings }, documents);

const url = await serve();
const connections = [await connect(url), await connect(url, { 'elastigres.pushdown': 'off' })];
const recipes = [...page.matchAll(/^```sql\n(.*?)^```/gms)].map(([, block]) => block!);

test('the page has its table and its recipes', () => {
  assert.equal(documents.length, 4);
  assert.ok(recipes.length >= 15);
});

for (const recipe of recipes) {
  const statements = recipe
    .replace(/^--.*\n/gm, '')
    .split(';\n')
    .filter(Boolean);
  const expected = [...recipe.matchAll(/^-- (.*)$/gm)].map(([, line]) => line!.replaceAll(' | ', '|'));
  test(statements[0]!.replaceAll('\n', ' '), async () => {
    for (const { run, lines } of connections) {
      for (const statement of statements.slice(0, -1)) await run(statement);
      assert.deepEqual(await lines(statements.at(-1)!), expected);
    }
  });
}
