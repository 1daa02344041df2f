import assert from 'node:assert/strict';
import { once } from 'node:events';
import { chmodSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { connect as connectPlain } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { connect } from 'node:tls';
import { serialize } from 'pg-protocol';
import { generateSelfSigned, readIdentity, selfSignedIdentity } from '#src/auth/certificate.js';
import { eventually, temporaryDirectory } from '../support/processes.js';
import { WireClient } from '../support/wire-client.js';
import { column, startSecured } from './support.js';

const directory = temporaryDirectory();
const file = join(directory, 'server.pem');
const pem = await generateSelfSigned();
writeFileSync(file, pem);
const server = await startSecured({ tls: { mode: 'required', files: { certificate: file, key: file } } });
const host = '127.0.0.1';
const ssl = { ca: pem };

for (const negotiation of ['postgres', 'direct']) {
  test(`libpq verifies the certificate, with ${negotiation} negotiation`, async () => {
    const parameters = `user=a sslmode=verify-full sslrootcert=${file} sslnegotiation=${negotiation}`;
    assert.equal(
      await server.psql(parameters, 'SELECT ssl, version FROM pg_stat_ssl WHERE pid = pg_backend_pid()'),
      't|TLSv1.3',
    );
  });
}

test('a long query and a long result pass through TLS', async () => {
  const client = await server.connect('a', undefined, { ssl });
  const text = 'x'.repeat(1 << 20);
  assert.deepEqual(await column(client, `SELECT '${text}' FROM generate_series(1, 5)`), Array(5).fill(text));
});

test('where TLS is required, a login without it is refused', async () => {
  await assert.rejects(server.connect('a'), { code: '28000' });
});

test('direct TLS needs our ALPN protocol', async () => {
  assert.match(String(await buffer(connect({ host, port: server.port, ...ssl }))), /08P01.*ALPN/);
  await assert.rejects(buffer(connect({ host, port: server.port, ...ssl, ALPNProtocols: ['h2'] })));
});

test('what is sent in clear after the request for TLS is never run', async () => {
  const startup = serialize.startup({ user: 'a' });
  const early = await WireClient.open(server.url);
  early.send(serialize.requestSsl(), startup);
  assert.deepEqual(await early.until(''), ['FATAL 08P01 received unencrypted data after SSL request', 'closed']);
  const late = await WireClient.open(server.url);
  late.send(serialize.requestSsl());
  assert.equal(String(await late.bytes(1)), 'S');
  late.send(startup);
  assert.deepEqual(await late.until(''), ['closed']);
  assert.deepEqual(server.logged, []);
});

test('a cancel request is taken inside TLS', async () => {
  const client = await server.connect('a', undefined, { ssl });
  const { processID, secretKey } = client as unknown as { processID: number; secretKey: number };
  let code: string | undefined;
  client.query('SELECT pg_sleep(600)').catch((error) => (code = error.code));
  await eventually(async () => {
    const socket = connectPlain(server.port, host);
    socket.write(serialize.requestSsl());
    await once(socket, 'data');
    const secure = connect({ socket, host, ...ssl });
    secure.write(serialize.cancel(processID, secretKey));
    await buffer(secure);
    return code;
  });
  assert.equal(code, '57014');
});

test('files that will not do are named', async () => {
  const other = join(directory, 'other.pem');
  writeFileSync(other, await generateSelfSigned());
  assert.throws(() => readIdentity(file, other), /server.pem holds no certificate for the key in .*other.pem/);
  writeFileSync(other, 'text');
  assert.throws(() => readIdentity(other, file), /other.pem is not a PEM/);
  assert.throws(() => readIdentity(file, other), /other.pem is not a PEM/);
});

test('a self-signed certificate is kept for its owner alone, and replaced if others could read it', async () => {
  process.env.ELASTIGRES_CACHE = directory;
  const kept = join(directory, 'tls', 'self-signed.pem');
  const first = await selfSignedIdentity(assert.fail);
  assert.equal(statSync(kept).mode & 0o777, 0o600);
  assert.deepEqual(await selfSignedIdentity(assert.fail), first);
  chmodSync(kept, 0o644);
  const second = await selfSignedIdentity(assert.fail);
  assert.notEqual(second.key, first.key);
  assert.ok(readFileSync(kept, 'utf8').endsWith(second.key));

  process.env.ELASTIGRES_CACHE = file;
  const logged: string[] = [];
  assert.ok((await selfSignedIdentity((message) => logged.push(message))).binding);
  assert.match(logged.join(), /will not be kept/);
});
