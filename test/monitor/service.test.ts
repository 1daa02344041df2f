import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { connect } from 'node:tls';
import { serialize } from 'pg-protocol';
import { generateSelfSigned } from '#src/auth/certificate.js';
import { eventually, occupyPort, runCli } from '../support/processes.js';
import { FaultProxy, refuse } from '../support/proxy.js';
import { clusterUrl, createIndex } from '../support/services.js';
import { clusterKeys, startService } from './service.js';

const proxy = await new FaultProxy().start();
after(() => proxy.stop());
const base = [...clusterKeys(proxy.url), 'elasticsearch.scroll-size=10', 'elastigres.log.slow-query-time=0'];
const [service] = await Promise.all([
  startService(base),
  createIndex(
    'monitor_rows',
    {},
    Array.from({ length: 300 }, (_, n) => ({ n })),
  ),
]);
const client = await service.login();
const lastSlow = async () => {
  await client.query('SELECT AS marker');
  await eventually(() => service.events(/slow query/).at(-1)?.query === 'SELECT AS marker');
  return service.events(/slow query/).at(-2);
};

test('slow queries are logged without constants, parameters or the messages of errors', async () => {
  const text = "SELECT n FROM monitor_rows WHERE n < 3 AND $1 <> 'hunter2'";
  client.send(
    serialize.parse({ text }),
    serialize.bind({ values: ['hunter2'.repeat(2)] }),
    serialize.execute(),
    serialize.sync(),
  );
  await client.until('Z');
  const { time: _, duration_ms, ...event } = await lastSlow();
  assert.ok(duration_ms > 0);
  assert.deepEqual(event, {
    level: 'warn',
    message: 'slow query',
    rows: 3,
    sqlstate: '00000',
    user: 'alice',
    client: '127.0.0.1',
    pid: client.key.processId,
    query: 'SELECT n FROM monitor_rows WHERE n < ? AND $1 <> ?',
  });
  await client.query("SELECT 'hunter2'::int");
  await service.logged(/slow query/, 2);
  assert.equal(service.events(/slow query/)[2].sqlstate, '22P02');
  assert.doesNotMatch(JSON.stringify(service.events(/./)), /hunter2/);
});

test('metrics count statements, rows, sessions and replies', async () => {
  const metrics = await service.get('/metrics');
  for (const line of [
    /^elastigres_statements_total\{class="00"\} 1$/m,
    /^elastigres_statements_total\{class="22"\} 1$/m,
    /^elastigres_statement_duration_seconds_count 3$/m,
    /^elastigres_rows_sent_total 3$/m,
    /^elastigres_sessions\{state="idle"\} 1$/m,
    /^elastigres_cluster_replies_total\{status="200"\} [1-9]/m,
    /^elastigres_engine_memory_bytes [1-9]/m,
    /^elastigres_ready 1$/m,
    /^process_resident_memory_bytes /m,
  ])
    assert.match(metrics, line);
  assert.doesNotMatch(metrics, /alice|monitor_rows|127\.0/);
  assert.match(await service.get('/'), /^404/);
});

test('readiness follows the cluster, and life does not', async () => {
  const becomes = (answer: string) => eventually(async () => (await service.get('/health/ready')) === answer);
  await becomes('200 ready');
  await proxy.stop();
  await becomes('503 the cluster cannot be reached').finally(() => proxy.start());
  assert.equal(await service.get('/health/live'), '200 alive');
  proxy.inject(({ path }) => path === '/', refuse(403, 'security_exception', 'a reader may not ask'));
  await becomes('200 ready');
  proxy.reset();
  assert.equal(service.events(/cannot be reached/).length, 1);
});

test('SIGHUP applies what it can, and names what needs a restart', async () => {
  const outcome = await service.reload([...base, 'elastigres.log.query-text=full', 'elastigres.max-connections=9']);
  assert.equal(outcome.level, 'info');
  assert.equal((await service.logged(/restart/)).settings, 'elastigres.max-connections');
  await client.query("SELECT 'shown'");
  assert.equal((await lastSlow()).query, "SELECT 'shown'");
});

test('SIGHUP with a bad file keeps the old settings', async () => {
  assert.match(
    (await service.reload([...base, 'elastigres.max-memory=lots'])).cause,
    /properties:5: elastigres.max-memory/,
  );
  const missing = ['elastigres.tls.certificate=none.pem', 'elastigres.tls.key=none.pem'];
  assert.match((await service.reload([...base, ...missing])).cause, /none\.pem/);
  await client.query("SELECT 'still shown'");
  assert.equal((await lastSlow()).query, "SELECT 'still shown'");
});

test('SIGHUP reads a renewed certificate', async () => {
  const file = join(service.directory, 'server.pem');
  for (const pem of await Promise.all([generateSelfSigned(), generateSelfSigned()])) {
    writeFileSync(file, pem);
    await service.reload([...base, `elastigres.tls.certificate=${file}`, `elastigres.tls.key=${file}`]);
    const socket = connect({ host: '127.0.0.1', port: service.port, ca: pem, ALPNProtocols: ['postgresql'] });
    await once(socket, 'secureConnect');
    assert.equal(socket.getPeerCertificate().fingerprint256, new X509Certificate(pem).fingerprint256);
    socket.destroy();
  }
});

test('SIGHUP points new sessions at the cluster that the file now names', async () => {
  await service.reload(clusterKeys(clusterUrl()));
  proxy.reset();
  const later = await service.login();
  assert.ok((await later.query('SELECT count(*) FROM monitor_rows')).includes('D ["300"]'));
  // An earlier reload may still be greeting its cluster.
  assert.deepEqual(
    proxy.requests.filter(({ path }) => path !== '/'),
    [],
  );
  await service.reload(base);
});

test('SIGTERM ends idle sessions, lets running statements and open cursors finish, and exits', async () => {
  await service.reload([...base, 'elastigres.shutdown-grace-time=10m']);
  const [running, fetching] = [await service.login(), await service.login()];
  await fetching.query('BEGIN; DECLARE c CURSOR FOR SELECT n FROM monitor_rows; FETCH c');
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  const held = proxy.inject(
    ({ body }) => body.includes('"sum"'),
    (forward) => released.then(forward),
  );
  const replies = running.query('SELECT sum(n) FROM monitor_rows');
  await eventually(() => held.hits > 0);

  service.child.kill('SIGTERM');
  const farewell = ['FATAL 57P01 terminating connection due to administrator command', 'closed'];
  assert.deepEqual(await client.until(''), farewell);
  await assert.rejects(service.login(), { code: 'ECONNREFUSED' });
  assert.equal(await service.get('/health/ready'), '503 stopping');
  release();
  assert.ok((await replies).includes('D ["44850"]'));
  assert.deepEqual(await running.until(''), farewell);
  assert.equal((await fetching.query('FETCH 100 c')).at(-2), 'C FETCH 100');
  assert.equal((await fetching.query('FETCH ALL c')).at(-2), 'C FETCH 199');
  assert.deepEqual(await fetching.until(''), farewell);
  assert.equal((await service.ended).status, 0);
  assert.equal(proxy.snapshots.size, 0);
});

test('after the grace time, SIGTERM stops what still runs and clears its scrolls', async () => {
  proxy.reset();
  const hasty = await startService([...base, 'elastigres.shutdown-grace-time=200ms']);
  const sleeper = await hasty.login();
  await sleeper.query('BEGIN; DECLARE c CURSOR FOR SELECT * FROM monitor_rows; FETCH c');
  assert.ok(proxy.snapshots.size > 0);
  const replies = sleeper.query('SELECT pg_sleep(600)');
  hasty.child.kill('SIGTERM');
  assert.match((await replies).at(-2)!, /^FATAL 57P01/);
  assert.equal((await hasty.ended).status, 0);
  assert.equal(proxy.snapshots.size, 0);
});

test('a monitor port that is in use stops the start, and says what to do', async () => {
  const port = String(await occupyPort());
  const { status, stderr } = await runCli(['serve', '--port', '0', '--monitor-port', port]).ended;
  assert.equal(status, 1);
  assert.match(stderr, /is in use.*--monitor-port/);
});
