import { connect, fields, range, serve } from '../server/support.js';
import { createIndex } from '../support/services.js';

export const WORDS = ['red', 'green', 'blue', 'fox', 'dog', 'owl', 'runs', 'naps'];

const wordsOf = (seed: number, count: number) =>
  range(count).map((i) => WORDS[((seed * i * i + i) >> 1) % WORDS.length]);

export const posts = range(240).map((id) => ({
  id,
  title: wordsOf(id, 1 + (id % 3)).join(' '),
  body: wordsOf(id * 7 + (id >> 3), 2 + (id % 7)).join(' '),
  author: id % 17 === 0 ? null : `a${id % 6}`,
  likes: id % 10,
}));

export const authors = range(6, 2).map((i) => ({ author: `a${i}`, bio: wordsOf(i, 2).join(' ') }));

/** Posts and their authors, and connections with pushdown on and off. */
export async function loadPosts(prefix: string, pageSize?: number) {
  const mappings = fields({ id: 'integer', title: 'text', body: 'text', author: 'keyword', likes: 'integer' });
  const [url] = await Promise.all([
    serve({ pageSize }),
    createIndex(`${prefix}_posts`, { mappings, settings: { number_of_shards: 2 } }, posts),
    createIndex(`${prefix}_authors`, { mappings: fields({ author: 'keyword', bio: 'text' }) }, authors),
  ]);
  const [on, off] = await Promise.all([connect(url), connect(url, { 'elastigres.pushdown': 'off' })]);
  return { on, off };
}
