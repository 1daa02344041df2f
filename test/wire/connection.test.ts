import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { test, type TestContext } from 'node:test';
import { serialize } from 'pg-protocol';
import { Connection } from '#src/wire/connection.js';
import { receiveGreeting } from '#src/wire/handshake.js';
import { rawMessage, WireClient } from '../support/wire-client.ts';

async function connectedPair(t: TestContext) {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const accepted = once(server, 'connection');
  const client = await WireClient.open(`postgres://127.0.0.1:${(server.address() as AddressInfo).port}`);
  const [socket] = (await accepted) as [Socket];
  t.after(() => {
    client.close();
    socket.destroy();
    server.close();
  });
  return { client, socket, connection: new Connection(socket, 64 << 20) };
}

const gssRequest = rawMessage('', '\x04\xd2\x16\x30');
const startup = (version: string, pairs: string) => rawMessage('', `${version}${pairs}\0`);

test('encryption is declined, and a newer protocol is negotiated down', async (t) => {
  const { client, connection } = await connectedPair(t);
  const greeting = receiveGreeting(connection);
  for (const request of [gssRequest, serialize.requestSsl()]) {
    client.send(request);
    assert.equal(String(await client.bytes(1)), 'N');
  }
  client.send(startup('\0\x03\x27\x0f', 'user\0u\0_pq_.x\0y\0a\0b\0options\0--c-d=e=\\ f\0'));
  assert.deepEqual(await greeting, {
    kind: 'login',
    user: 'u',
    database: 'u',
    settings: [
      ['c_d', 'e= f'],
      ['a', 'b'],
    ],
  });
  connection.flush();
  assert.deepEqual(await client.reply(), { type: 'v', body: Buffer.from('\0\x03\0\0\0\0\0\x01_pq_.x\0') });
});

for (const [name, bytes, code] of [
  ['protocol 2', startup('\0\x02\0\0', ''), '0A000'],
  ['replication', startup('\0\x03\0\0', 'user\0u\0replication\0database\0'), '0A000'],
  ['a stray option', startup('\0\x03\0\0', 'user\0u\0options\0-c\0'), '42601'],
  ['HTTP', Buffer.from('GET / HTTP/1.1\r\n\r\n'), '08P01'],
  ['asking twice for TLS', Buffer.concat([serialize.requestSsl(), serialize.requestSsl()]), '08P01'],
] as const) {
  test(`the handshake refuses ${name}`, async (t) => {
    const { client, connection } = await connectedPair(t);
    client.send(bytes);
    await assert.rejects(receiveGreeting(connection), { code });
  });
}

test('small messages leave in one write', async (t) => {
  const { client, connection, socket } = await connectedPair(t);
  const write = t.mock.method(socket, 'write');
  connection.send({ kind: 'bindComplete' });
  connection.send({ kind: 'commandComplete', tag: 'a\0b' });
  connection.send({ kind: 'ready', status: 'I' });
  connection.flush();
  assert.deepEqual(await client.until('Z'), ['2', 'C a\xef\xbf\xbdb', 'Z I']);
  assert.equal(write.mock.callCount(), 1);
});

test('unread input is bounded, and a client that leaves behind it is still noticed', async (t) => {
  const { client, connection, socket } = await connectedPair(t);
  const paused = once(socket, 'pause');
  client.send(serialize.query('x'.repeat(16 << 20)));
  await paused;
  const ended = new Promise((resolve) => (connection.onEnd = resolve));
  client.close();
  await ended;
  assert.ok(socket.bytesRead < 1 << 20);
});

test('reading resumes when the next message is wanted', async (t) => {
  const { client, connection, socket } = await connectedPair(t);
  const text = 'x'.repeat(4 << 20);
  const paused = once(socket, 'pause');
  client.send(serialize.query(text));
  await paused;
  assert.deepEqual(await connection.receive(), { kind: 'query', text });
});
