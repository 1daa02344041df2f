import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import pg from 'pg';
import { occupyPort, runCli } from '../support/processes.js';
import { clusterUrl, createIndex } from '../support/services.js';

test('--version and --help', async () => {
  assert.equal(
    (await runCli(['--version']).ended).stdout.trim(),
    JSON.parse(readFileSync('package.json', 'utf8')).version,
  );
  assert.match((await runCli(['--help']).ended).stdout, /serve.*demo/s);
});

for (const [line, message] of [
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
