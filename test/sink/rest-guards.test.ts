import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { request as plainRequest, type RequestOptions } from 'node:http';
import { request as secureRequest } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { writeUser } from '#src/auth/user-file.js';
import { makeVerifier } from '#src/auth/verifier.js';
import { workerSettings } from '#src/connect/worker-settings.js';
import { temporaryDirectory } from '../support/processes.js';
import { Archive, sinkClass, startWorker, strings, workerFile, type Properties } from './connect-support.js';

const worker = await startWorker();
after(worker.stop);

/** Unlike fetch, it sends any header. */
function call(url: string, options: RequestOptions & { ca?: Buffer } = {}, body?: string | Buffer) {
  return new Promise<{ status?: number; body: string }>((resolve, reject) => {
    (url.startsWith('https') ? secureRequest : plainRequest)(url, options, (response) =>
      text(response).then((answer) => resolve({ status: response.statusCode, body: answer }), reject),
    )
      .on('error', reject)
      .end(body);
  });
}

const post = (body: string | Buffer, headers = {}) =>
  call(
    `${worker.url}/connectors`,
    { method: 'POST', headers: { 'content-type': 'application/json', ...headers } },
    body,
  );
const config = { 'connector.class': sinkClass, ...strings(new Archive(), 'quiet') };
const valid = JSON.stringify({ name: 'guarded', config });

test('what a web page can send is refused', async () => {
  assert.equal((await post(valid, { origin: 'https://example.com' })).status, 403);
  assert.equal((await post(valid, { origin: 'null' })).status, 403);
  assert.equal((await post(valid, { 'sec-fetch-site': 'cross-site' })).status, 403);
  assert.equal((await post(valid, { host: 'example.com:8083' })).status, 403);
  assert.equal((await post(valid, { host: '127.0.0.1.example.com' })).status, 403);
  assert.equal((await post(valid, { 'content-type': 'text/plain' })).status, 415);
  for (const headers of [{ host: 'localhost:8083' }, { host: '[::1]:8083' }, { 'sec-fetch-site': 'none' }])
    assert.deepEqual(await call(`${worker.url}/connectors`, { headers }), { status: 200, body: '[]' });
});

test('bodies that are too large, too deep or not JSON get a plain refusal', async () => {
  const large = JSON.stringify({ name: 'x'.repeat(300_000) });
  assert.equal((await post(large)).status, 413);
  assert.equal((await post(large, { 'transfer-encoding': 'chunked' })).status, 413);
  const deep = `{"name":"a","config":{"a":${'['.repeat(100_000)}${']'.repeat(100_000)}}}`;
  const state = '{"name":"a","config":{},"initial_state":{"toString":1}}';
  for (const body of ['', 'null', '[]', '{"name":"a"}', '{"password": hunter2}', deep, state, Buffer.of(34, 255, 34)]) {
    const answer = await post(body);
    assert.equal(answer.status, 400, answer.body);
    assert.doesNotMatch(answer.body, /hunter2/);
  }
  assert.equal((await call(`${worker.url}/connectors/%ff`)).status, 400);
  assert.equal((await worker.call('PUT', '/connector-plugins/HdfsSink/config/validate', {})).status, 400);
});

test('an empty body that is labelled JSON, a byte order mark and odd names all work', async () => {
  for (const name of ['__proto__', 'a/b c%é']) {
    assert.equal((await post(`\ufeff${JSON.stringify({ name, config })}`)).status, 201);
    const path = `/connectors/${encodeURIComponent(name)}`;
    await worker.tasksAre(encodeURIComponent(name), 'RUNNING');
    assert.deepEqual(Object.keys((await worker.call('GET', '/connectors?expand=info')).body), [name]);
    assert.equal((await worker.call('PUT', `${path}/pause`, '')).status, 202);
    assert.equal((await worker.call('DELETE', path)).status, 204);
  }
});

test('with a file of users, every call needs a password, over TLS', async () => {
  const users = join(temporaryDirectory(), 'users');
  await writeUser(users, 'ann', makeVerifier('right:one'));
  const pem = process.env.KAFKA_PEM!;
  const { url, stop } = await startWorker({
    listeners: 'https://127.0.0.1:0',
    'listeners.https.ssl.keystore.location': pem,
    'rest.users.file': users,
  });
  const status = async (auth?: string) => (await call(`${url}/connectors`, { auth, ca: readFileSync(pem) })).status;
  assert.equal(await status('ann:right:one'), 200);
  for (const auth of [undefined, 'ann:wrong', 'bob:right:one']) assert.equal(await status(auth), 401);
  const guesses = await Promise.all(Array.from({ length: 40 }, () => status('eve:guess')));
  assert.ok(guesses.includes(429));
  await writeUser(users, 'ann', undefined);
  assert.equal(await status('ann:right:one'), 401);
  await stop();
});

const refusals: [Properties, RegExp][] = [
  [{ listeners: 'http://0.0.0.0:8083' }, /needs logins and TLS/],
  [{ listeners: 'http://:8083', 'rest.users.file': 'users' }, /needs logins and TLS/],
  [{ listeners: 'https://0.0.0.0:8083' }, /needs logins and TLS/],
  [{ 'bootstrap.server': 'a:1' }, /Did you mean bootstrap.servers/],
  [{ 'bootstrap.servers': 'localhost' }, /must be HOST:PORT/],
  [{ 'value.converter': 'ProtobufConverter' }, /must be one of AvroConverter/],
  [{ 'sasl.mechanism': 'GSSAPI' }, /must be plain or scram/],
  [{ 'session.timeout.ms': 100 }, /must be less than/],
];
for (const [properties, message] of refusals)
  test(`the worker refuses ${JSON.stringify(properties)}`, () =>
    assert.throws(() => workerSettings(workerFile(properties)), message));

test('the example settings are read, also with CRLF and a byte order mark', () => {
  const [example, saved] = ['etc/connect.properties', join(temporaryDirectory(), 'connect.properties')];
  writeFileSync(saved, `\ufeff${readFileSync(example, 'utf8').replaceAll('\n', ' \r\n')}`);
  assert.equal(workerSettings(example).rest.host, '127.0.0.1');
  assert.deepEqual(workerSettings(saved), workerSettings(example));
});
