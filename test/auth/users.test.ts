import assert from 'node:assert/strict';
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import pg from 'pg';
import { serialize } from 'pg-protocol';
import { readUsers, writeUser } from '#src/auth/user-file.js';
import { formatVerifier, makeVerifier, parseVerifier } from '#src/auth/verifier.js';
import { listeningAddress, type Access } from '#src/session/access.js';
import { runCli, temporaryDirectory } from '../support/processes.js';
import { oracleUrl } from '../support/services.js';
import { rawMessage, WireClient } from '../support/wire-client.js';
import { column, startSecured } from './support.js';

const file = join(temporaryDirectory(), 'users');
await writeUser(file, 'alice', makeVerifier('hunter2'));
const server = await startSecured({ authentication: { kind: 'users', file } });

async function challenged(user: string) {
  const client = await WireClient.open(server.url);
  client.send(serialize.startup({ user }));
  await client.until('R');
  return client;
}

const saslStart = (text: string) => serialize.sendSASLInitialResponseMessage('SCRAM-SHA-256', text);

test('the right password logs in, without TLS and with channel binding', async () => {
  assert.deepEqual(await column(await server.connect('alice', 'hunter2'), 'SELECT user'), ['alice']);
  for (const security of ['sslmode=disable', 'channel_binding=disable', 'channel_binding=require']) {
    const parameters = `user=alice password=hunter2 require_auth=scram-sha-256 ${security}`;
    assert.equal(await server.psql(parameters, 'SELECT 1'), '1');
  }
});

test('an unknown user fares as a wrong password does', async () => {
  const salts = [];
  for (const user of ['alice', 'nobody', 'nobody', 'other']) {
    const message = `password authentication failed for user "${user}"`;
    await assert.rejects(server.connect(user, 'hunter3'), { code: '28P01', message });
    const client = await challenged(user);
    client.send(saslStart('n,,n=,r=abc'));
    salts.push(/r=abc.{24},s=(.{24}),i=4096/.exec((await client.until('R')).join())![1]);
    client.close();
  }
  assert.equal(salts[1], salts[2]);
  assert.equal(new Set(salts).size, 3);
  assert.doesNotMatch(server.logged.join(), /hunter|nobody/);
});

for (const [name, ...messages] of [
  ['a query', serialize.query('SELECT 1')],
  ['a password in clear', serialize.password('hunter2')],
  ['an oversized answer', rawMessage('p', '', 1 << 20)],
  ['channel binding without TLS', saslStart('p=tls-server-end-point,,n=,r=abc')],
  ['no nonce', saslStart('n,,n=')],
  [
    'a foreign nonce',
    saslStart('n,,n=,r=abc'),
    serialize.sendSCRAMClientFinalMessage(`c=biws,r=abc,p=${'A'.repeat(43)}=`),
  ],
] as const) {
  test(`${name} ends the login`, async () => {
    const client = await challenged('alice');
    client.send(...messages);
    const replies = await client.until('');
    assert.match(replies.at(-2)!, /^FATAL 08P01/);
    assert.doesNotMatch(replies.join(), /hunter2/);
  });
}

test('a client that saw no offer of channel binding is refused where one was made', async () => {
  const client = new pg.Client({
    host: '127.0.0.1',
    port: server.port,
    user: 'alice',
    password: 'hunter2',
    ssl: { rejectUnauthorized: false },
    enableChannelBinding: true,
  } as pg.ClientConfig);
  client.connection.prependListener('authenticationSASL', (offer) => offer.mechanisms.shift());
  await assert.rejects(client.connect(), { code: '08P01', detail: /Channel binding/ });
});

test("verifiers are PostgreSQL's, whatever SASLprep makes of the password", async (t) => {
  const oracle = new pg.Client(oracleUrl());
  await oracle.connect();
  t.after(() => oracle.end());
  for (const password of [
    'plain',
    'I\u00adX',
    '\u2168\u00a0e\u0301',
    'bell\u0007\u2168',
    '\u0627\u0031',
    '\u00ad',
    '😀',
  ]) {
    await oracle.query(`BEGIN; CREATE ROLE auth_probe PASSWORD '${password}'`);
    const [expected] = await column(oracle, "SELECT rolpassword FROM pg_authid WHERE rolname = 'auth_probe'");
    await oracle.query('ROLLBACK');
    assert.equal(formatVerifier(makeVerifier(password, Buffer.from(parseVerifier(expected)!.salt))), expected);
  }
});

test('changes to the file apply at the next login', async () => {
  await writeUser(file, 'b: ö', makeVerifier('first'));
  await server.connect('b: ö', 'first');
  await writeUser(file, 'b: ö', undefined);
  await assert.rejects(server.connect('b: ö', 'first'), { code: '28P01' });

  const good = readFileSync(file, 'utf8');
  writeFileSync(file, `\ufeff${good}# note\n\ncarol:hunter2\n`.replaceAll('\n', '\r\n'));
  await server.connect('alice', 'hunter2');
  assert.match(server.logged.at(-1)!, /users:4: expected NAME/);
  assert.throws(() => readUsers(file), /users:4: expected NAME/);
  rmSync(file);
  await assert.rejects(server.connect('alice', 'hunter2'), { code: '57P03' });
  assert.doesNotMatch(server.logged.join(), /hunter2/);
  writeFileSync(file, good);
});

test('with passwords, any address may be listened on', async () => {
  assert.equal(await listeningAddress('0.0.0.0', { checksPasswords: true } as Access), '0.0.0.0');
});

test('user add, list and remove, and a server that finds the users by itself', async () => {
  const config = join(temporaryDirectory(), 'new');
  const user = (args: string[], input = '') => {
    const { child, ended } = runCli(['user', ...args, '--config', config]);
    child.stdin.end(input);
    return ended;
  };
  await Promise.all([user(['add', 'bob'], 'old\n'), user(['add', 'ann'], 'x')]);
  assert.match((await user(['add', 'bob'], '\ufeff new \r\n')).stderr, /Changed the password/);
  assert.equal((await user(['list'])).stdout, 'ann\nbob\n');
  assert.equal((await user(['remove', 'ann'])).status, 0);
  assert.equal(statSync(join(config, 'users')).mode & 0o777, 0o600);
  assert.deepEqual(readdirSync(config), ['users']);
  for (const [args, input, message] of [
    [['remove', 'ann'], '', /has no user "ann"/],
    [['add', 'cy'], '\n', /1 to 1024 bytes/],
    [['add', 'cy'], 'a\nb\n', /one line/],
    [['add', 'c\ny'], 'x', /control character/],
    [['add', 'cy', 'hunter2'], 'x', /too many arguments/],
  ] as const) {
    const { status, stderr } = await user([...args], input);
    assert.equal(status, 1);
    assert.match(stderr, message);
    assert.doesNotMatch(stderr, /hunter2/);
  }

  const served = runCli(['serve', '--port', '0', '--config', config]);
  const port = Number((await served.printed(/-p (\d+)/))[1]);
  await assert.rejects(server.connect('bob', 'old', { port }), { code: '28P01' });
  await server.connect('bob', ' new ', { port });
  served.child.kill();
  await served.ended;
});
