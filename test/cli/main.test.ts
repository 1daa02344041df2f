import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, symlinkSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { after, test } from 'node:test';
import pg from 'pg';
import { reachCluster } from '#src/cli/reach.js';
import { clusterAt } from '#src/config/cluster-settings.js';
import { writeConfiguration } from '../support/configuration.js';
import { eventually, occupyPort, runCli, runNode } from '../support/processes.js';
import { clusterUrl, createIndex } from '../support/services.js';

test('--version and --help', async () => {
  assert.equal(
    (await runCli(['--version']).ended).stdout.trim(),
    JSON.parse(readFileSync('package.json', 'utf8')).version,
  );
  assert.match((await runCli(['--help']).ended).stdout, /serve.*demo/s);
});

for (const [line, usage] of [
  ['-h', /^Usage: elastigres .*Examples:/s],
  ['help serve', /^Usage: elastigres serve .*Examples:/s],
  ['help user add', /^Usage: elastigres user add /],
] as const) {
  test(`elastigres ${line} prints its usage`, async () => {
    const { status, stdout, stderr } = await runCli(line.split(' ')).ended;
    assert.deepEqual([status, stderr], [0, '']);
    assert.match(stdout, usage);
  });
}

test('with no command, the usage is an error', async () => {
  const { status, stdout, stderr } = await runCli([]).ended;
  assert.deepEqual([status, stdout], [1, '']);
  assert.match(stderr, /^Usage: elastigres /);
});

test('an old Node.js is told so', async () => {
  const pretend = "data:text/javascript,Object.defineProperty(process.versions, 'node', { value: '20.9.0' })";
  const { status, stderr } = await runNode(['--import', pretend, 'dist/cli/main.js', 'serve']).ended;
  assert.equal(status, 1);
  assert.match(stderr, /20.9.0 is too old. Install 20.19/);
});

test('a directory that cannot be written is named, with the variable that moves it', async () => {
  assert.match((await runCli(['serve'], { TMPDIR: '/dev/null/a' }).ended).stderr, /null.a \(ENOTDIR\). Set TMPDIR/);
  assert.match((await runCli(['demo'], { ELASTIGRES_CACHE: '/dev/null/a' }).ended).stderr, /Set ELASTIGRES_CACHE/);
});

test('a catalog file that cannot be reached does not pass for absent', async () => {
  const config = writeConfiguration({ 'catalog/.keep': '', users: '' });
  symlinkSync('gone', join(config, 'catalog/elasticsearch.properties'));
  const { status, stderr } = await runCli(['check', '--config', config]).ended;
  assert.equal(status, 1);
  assert.match(stderr, /elasticsearch.properties does not exist/);
});

for (const [line, message] of [
  ['srve', /^elastigres: unknown command 'srve'.*Did you mean serve.*"elastigres --help"/s],
  ['help srve', /unknown command 'srve'/],
  ['user add', /missing required argument.*"elastigres user add --help"/s],
  ['serve --config package.json', /package.json is a file. Give --config the directory/],
  ['serve --es http://localhost --tls-cert a.crt --tls-key a.key', /a.crt does not exist.* as PEM/],
  ['serve', /no cluster is named. Pass --es/],
  ['serve --es localhost:9200', /--es must be an http or https URL, such as/],
  ['serve --es user:hunter2@localhost', /--es must be an http or https URL/],
  ['serve --es http://user:hunter2/x@localhost', /Percent-encode/],
  ['serve --es http://user:12#hunter2@localhost', /Percent-encode/],
  ['serve --es http://user:hunter2%@localhost', /Percent-encode/],
  ['serve --ess=http://user:hunter2@localhost', /unknown option.*--help/s],
  ['serve --es http://localhost --port 99999', /--port must be a whole number from 0 to 65535/],
  ['serve --es http://localhost --page-size 0', /--page-size must be a whole number from 1/],
  ['serve --config nowhere', /nowhere.catalog.elasticsearch.properties does not exist/],
  ['demo --port five', /--port must be a whole number/],
] as const) {
  test(`elastigres ${line} says what to do`, async () => {
    const { status, stdout, stderr } = await runCli(line.split(' '), { ES_URL: '' }).ended;
    assert.equal(status, 1);
    assert.match(stderr, message);
    assert.doesNotMatch(stdout + stderr, /hunter2|\n +at /);
  });
}

for (const command of ['serve', 'demo']) {
  test(`${command} on a port in use says what to do`, async () => {
    const port = await occupyPort();
    const { status, stderr } = await runCli([command, '--port', String(port)]).ended;
    assert.equal(status, 1);
    assert.match(stderr, new RegExp(`port ${port} on 127.0.0.1 is in use.*--port`));
  });
}

for (const signal of ['SIGINT', 'SIGTERM'] as const) {
  test(`serve prints how to connect, answers there, and closes on ${signal}`, async () => {
    await createIndex('cli_serve', {}, [{ word: 'hello' }]);
    const server = runCli(['serve', '--port', '0', '--es', clusterUrl().replace('://', '://user:hunter2@')]);
    const [, host, port] = await server.printed(/psql -h (\S+) -p (\d+)\n/);
    const client = new pg.Client({ host, port: Number(port), user: 'anyone' }).on('error', () => {});
    await client.connect();
    assert.deepEqual((await client.query('SELECT word FROM cli_serve')).rows, [{ word: 'hello' }]);
    server.child.kill(signal);
    const { status, stdout, stderr } = await server.ended;
    assert.equal(status, 0);
    assert.doesNotMatch(stdout + stderr, /hunter2/);
  });
}

async function webServer(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const answering = (status: number, body = '') => webServer((_, response) => response.writeHead(status).end(body));

test('an address that leads to no usable cluster says what to do', async () => {
  for (const [url, advice] of [
    [await answering(401), /401.* Put a user and password in its URL/],
    [(await answering(401)).replace('://', '://ann:x@'), /401.* Check the user and password/],
    [await answering(302), /answered 302\. Name the cluster's own HTTP port/],
    [await answering(200, '<html>'), /not as Elasticsearch or OpenSearch does. Name the cluster's own HTTP port/],
    [await webServer((request) => request.socket.end()), /must start with https/],
  ] as const)
    await assert.rejects(reachCluster(clusterAt(url), false), advice);
  assert.equal(await reachCluster(clusterAt(await answering(403)), false), undefined);
  assert.equal(await reachCluster(clusterAt(await answering(401)), true), undefined);
});

test('serve starts without its cluster, and warns', async () => {
  const { child, ended } = runCli(['serve', '--port', '0', '--es', await answering(200, '{}')]);
  let logged = '';
  child.stderr.on('data', (chunk) => (logged += chunk));
  await eventually(() => /not as Elasticsearch.*Queries will fail/.test(logged));
  child.kill('SIGINT');
  assert.equal((await ended).status, 0);
});
