import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { createServer as createListener, type AddressInfo } from 'node:net';
import { after, test } from 'node:test';
import { ClusterLogin } from '#src/auth/cluster-login.js';
import { Leases } from '#src/auth/leases.js';
import { clusterAt } from '#src/config/cluster-settings.js';
import type { Connection } from '#src/wire/connection.js';
import { clusterUrl, createIndex } from '../support/services.js';
import { column, startSecured } from './support.js';

await createIndex('auth_ann', {}, [{ salary: 5 }]);
await createIndex('auth_bob', {}, [{ word: 'hello' }]);

const basic = (pair: string) => `Basic ${Buffer.from(pair).toString('base64')}`;
const indexOf = new Map([
  [basic('ann:hunter2:é'), 'auth_ann'],
  [basic('bob:hunter2'), 'auth_bob'],
  ['ApiKey aHVudGVyMg==', 'auth_bob'],
  ['ApiKey b3RoZXI=', 'auth_bob'],
]);

// Stands in for a security plugin: each credential may read one index of the real cluster, and nothing else.
const guard = createServer((request, response) => {
  const { authorization = '' } = request.headers;
  const index = indexOf.get(authorization);
  const path = request.url!.replace(/^\/(\*|%2A)/, `/${index}`);
  if (authorization === basic('broken:hunter2')) return void response.writeHead(500).end(authorization);
  if (!index) return void response.writeHead(401).end(authorization);
  if (![index, '_search'].includes(path.split(/[/?]/)[1]!)) return void response.writeHead(403).end('forbidden');
  const { method, headers } = request;
  request.pipe(
    forward(clusterUrl() + path, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
    ),
  );
});
await once(guard.listen(0, '127.0.0.1'), 'listening');
after(() => guard.close().closeAllConnections());
const guardUrl = `http://127.0.0.1:${(guard.address() as AddressInfo).port}`;
const server = await startSecured({ cluster: clusterAt(guardUrl), authentication: { kind: 'cluster' } });
const LISTING = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'";

test("the cluster's permissions govern rows and listings", async () => {
  const ann = await server.connect('ann', 'hunter2:é');
  assert.deepEqual(await column(ann, 'SELECT salary FROM auth_ann'), ['5']);
  assert.deepEqual(await column(ann, LISTING), ['auth_ann']);
  const [oid] = await column(ann, "SELECT 'auth_ann'::regclass::oid");
  for (const other of [await server.connect('bob', 'hunter2'), await server.connect('_apikey', 'aHVudGVyMg==')]) {
    assert.deepEqual(await column(other, `SELECT pg_filenode_relation(0, ${oid})::text`), [null]);
    assert.deepEqual(await column(other, 'SELECT word FROM auth_bob'), ['hello']);
    assert.deepEqual(await column(other, LISTING), ['auth_bob']);
    await assert.rejects(other.query('SELECT salary FROM auth_ann'), { code: '42501' });
  }
});

test('Hive is asked only for the users that a setting names', async () => {
  // Stands in for a metastore, and only counts its callers.
  let calls = 0;
  const listener = createListener((socket) => (calls++, socket.destroy())).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  after(() => listener.close());
  const metastore = `thrift://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  const options = { cluster: clusterAt(guardUrl), authentication: { kind: 'cluster' }, metastore } as const;
  const [byDefault, forBob] = [await startSecured(options), await startSecured({ ...options, hiveUsers: ['bob'] })];
  assert.match(byDefault.logged.join(), /shown to nobody until elastigres.hive.users/);
  for (const refused of [await byDefault.connect('bob', 'hunter2'), await forBob.connect('ann', 'hunter2:é')]) {
    await assert.rejects(refused.query('TABLE sales.orders'), { code: '42P01' });
    await refused.query('TABLE pg_tables');
  }
  assert.equal(calls, 0);
  await assert.rejects((await forBob.connect('bob', 'hunter2')).query('TABLE sales.orders'), /metastore/);
  assert.ok(calls > 0);
});

test('holders of different API keys are different users', async () => {
  const [one, other] = [await server.connect('_apikey', 'aHVudGVyMg=='), await server.connect('_apikey', 'b3RoZXI=')];
  const [pid] = await column(one, 'SELECT pg_backend_pid()');
  assert.deepEqual(await column(other, 'SELECT pid = pg_backend_pid() FROM pg_stat_activity'), [true]);
  await assert.rejects(other.query(`SELECT pg_terminate_backend(${pid})`), { code: '42501' });
});

test('what the cluster does not accept is refused, and no secret is repeated', async () => {
  for (const [user, password, code] of [
    ['ann', 'hunter2', '28P01'],
    ['ann:hunter2', 'é', '28P01'],
    ['_apikey', 'hunter2', '28P01'],
    ['_apikey', 'hunter2\r\nx: y', '28P01'],
    ['broken', 'hunter2', '57P03'],
  ] as const) {
    await assert.rejects(server.connect(user, password), { code });
  }
  assert.match(server.logged.at(-1)!, /it answered 500\.$/);
  assert.doesNotMatch(server.logged.join(), /hunter2|Basic|ApiKey/);
});

test('repeated wrong passwords are no longer checked', async () => {
  const code = () => server.connect('eve', 'guess').catch((error) => error.code);
  const codes = await Promise.all(Array.from({ length: 30 }, code));
  assert.deepEqual(new Set(codes), new Set(['28000', '28P01']));
  assert.deepEqual(await column(await server.connect('bob', 'hunter2'), 'SELECT 1'), [1]);
});

const clientWith = (isPrivate: boolean) =>
  ({ isPrivate, peer: {}, challenge: async () => Buffer.from('hunter2\0') }) as unknown as Connection;

test('beyond loopback, a password needs TLS, and the cluster must demand one', async () => {
  const logged: string[] = [];
  const check = (url: string, isPrivate: boolean, isExposed: boolean) =>
    new ClusterLogin(clusterAt(url), (message) => logged.push(message)).check(clientWith(isPrivate), 'bob', isExposed);
  assert.equal(await check(guardUrl, true, true), basic('bob:hunter2'));
  await assert.rejects(check(guardUrl, false, true), { code: '28000' });
  assert.equal(await check(clusterUrl(), true, false), basic('bob:hunter2'));
  await assert.rejects(check(clusterUrl(), true, true), { code: '57P03' });
  assert.match(logged.join(), /without credentials/);
});

test("a password in the cluster's URL is refused", () => {
  assert.throws(
    () => new ClusterLogin(clusterAt(guardUrl.replace('://', '://a:b@')), assert.fail),
    /Take the user out/,
  );
});

test('only what nobody uses is evicted and closed', async () => {
  const closed: string[] = [];
  const leases = new Leases(1, 60_000);
  const take = (key: string) => leases.take(key, () => ({ close: async () => void closed.push(key) }));
  const held = take('a');
  const shared = take('a');
  assert.equal(shared.resource, held.resource);
  shared.release();
  for (const key of ['b', 'b', 'c']) take(key).release();
  assert.deepEqual(closed, ['b']);
  held.release();
  assert.equal(take('a').resource, held.resource);
  await leases.close();
  assert.deepEqual(closed, ['b', 'c', 'a']);
});
