// Users with few rights, under Elasticsearch's own security. It starts a server of its own.
import assert from 'node:assert/strict';
import { pbkdf2Sync, randomBytes } from 'node:crypto';
import { test } from 'node:test';
import { Cluster } from '#src/elastic/cluster.js';
import { atEnd, connect, fields, range, serve } from '../server/support.js';
import { distributions } from './distributions.js';
import { startElasticsearch } from './elasticsearch.js';

const password = randomBytes(12).toString('hex');
const salt = randomBytes(32);
const hash = `{PBKDF2}10000$${salt.toString('base64')}$${pbkdf2Sync(password, salt, 10_000, 32, 'sha512').toString('base64')}`;
const reading = (...privileges: string[]) => ({ indices: [{ names: ['open*'], privileges }] });
const roles = {
  // Every user has it too, so it allows no more than the launcher asks.
  anybody: { cluster: ['cluster:monitor/health'] },
  owner: { indices: [{ names: ['*'], privileges: ['all'] }] },
  viewer_of_open: reading('read', 'view_index_metadata'),
  reader_of_open: reading('read'),
};
const lines = (line: (name: string) => string) => Object.keys(roles).map(line).join('\n');
const server = await startElasticsearch(
  distributions['8.19'],
  { 'xpack.security.enabled': true, 'xpack.security.authc.anonymous.roles': 'anybody' },
  {
    users: lines((name) => `${name}:${hash}`),
    users_roles: lines((name) => `${name}:${name}`),
    'roles.yml': lines((name) => `${name}:\n  ${JSON.stringify(roles[name as keyof typeof roles])}`),
  },
);
atEnd(server.stop);
const urlFor = (user: string) => server.url.replace('//', `//${user}:${password}@`);
const owner = new Cluster({ url: urlFor('owner') });
atEnd(() => owner.close());
const put = (path: string, body: unknown) => owner.json({ method: 'PUT', path, body });

const mappings = fields({ k: { type: 'keyword', ignore_above: 2 }, n: 'integer' });
await put('open', { mappings, aliases: { open_alias: {} } });
const documents = range(300).map((n) => `{"index":{"_id":"${n}"}}\n{"k":"a","n":${n}}\n`);
await put('open/_bulk?refresh=true', documents.join(''));
await put('secret/_doc/1?refresh=true', { n: 1 });
await put('open_shut', {});
await owner.json({ method: 'POST', path: 'open_shut/_close' });

test('read and view_index_metadata are enough, and show nothing else', async () => {
  const db = await connect(await serve({ clusterUrl: urlFor('viewer_of_open') }));
  const listing = `SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1`;
  assert.deepEqual(await db.lines(listing), ['open', 'open_alias']);
  const groups = 'SELECT k, count(*) FROM open_alias GROUP BY 1 ORDER BY 1';
  assert.deepEqual(await db.lines(groups), ['a|300']);
  await put('open/_doc/1?refresh=true', { k: 'long', n: 1 });
  assert.deepEqual(await db.lines(groups), ['a|299', 'long|1']);
  assert.equal((await db.rows('SELECT * FROM "*"')).length, 300);
  assert.equal((await db.failure('SELECT * FROM secret')).code, '42501');
});

test('with read alone, the error names the missing right', async () => {
  const db = await connect(await serve({ clusterUrl: urlFor('reader_of_open') }));
  const { code, message } = await db.failure('SELECT * FROM open');
  assert.equal(code, '42501');
  assert.match(message, /view_index_metadata/);
});
