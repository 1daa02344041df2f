import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { after, describe, test } from 'node:test';
import pg from 'pg';
import { ClusterLogin, onBehalf } from '#src/auth/cluster-login.js';
import { NO_RETRIES } from '#src/config/backoff.js';
import { basicAuthorization } from '#src/config/cluster-settings.js';
import { readKeyStore } from '#src/config/key-stores.js';
import { serveSettings } from '#src/config/serve-settings.js';
import { Cluster } from '#src/elastic/cluster.js';
import { reservePort } from '#src/local/port.js';
import type { Connection } from '#src/wire/connection.js';
import { runCli } from '../support/processes.js';
import { clusterUrl, createIndex } from '../support/services.js';
import { startNginx } from './nginx.js';
import { etc, inStores, keytool, openssl, writeCatalog } from './stores.js';

const pack = (name: string, file: string, rest = '', password = 'hunter2') =>
  openssl(`pkcs12 -export -in ${name}.pem -inkey ${name}-key.pem -out ${file} -passout pass:${password}${rest}`);
const convert = (from: string, to: string, type: string, rest = '') =>
  keytool(
    `-importkeystore -srckeystore ${from} -srcstorepass hunter2 -destkeystore ${to} -deststoretype ${type} -deststorepass hunter2${rest}`,
  );
const trust = (file: string, type: string, rest = '') =>
  keytool(`${rest}-importcert -alias ca -file root-ca.pem -keystore ${file} -storetype ${type} -storepass hunter2`);
const LEGACY = '-J-Dkeystore.pkcs12.legacy ';

await Promise.all([
  pack('esnode', 'modern.p12', ' -name node -certfile root-ca.pem'),
  pack('curve', 'curve.p12'),
  pack('esnode', 'des.p12', ' -keypbe PBE-SHA1-3DES -certpbe PBE-SHA1-3DES -macalg sha1'),
  pack('esnode', 'open.p12', '', ''),
  pack('esnode', 'accents.p12', '', 'hunter2é€'),
  openssl('pkcs8 -topk8 -in esnode-key.pem -out aes-key.pem -passout pass:hunter2'),
  openssl('pkcs8 -topk8 -v1 PBE-SHA1-3DES -in esnode-key.pem -out des-key.pem -passout pass:hunter2'),
  openssl('ec -in curve-key.pem -aes128 -out old-key.pem -passout pass:hunter2'),
  createIndex('config_secured', {}, [{ word: 'hello' }]),
]);
await Promise.all([
  convert('modern.p12', 'keystore.jks', 'JKS'),
  convert('modern.p12', 'two-passwords.jks', 'JKS', ' -srcalias node -destkeypass hunter3'),
  convert('curve.p12', 'curve.jks', 'JKS'),
  convert('modern.p12', 'java.p12', 'PKCS12'),
  convert('modern.p12', 'java8.p12', 'PKCS12', ` ${LEGACY.trim()}`),
  trust('truststore.jks', 'JKS'),
  trust('trust.p12', 'PKCS12'),
  trust('trust8.p12', 'PKCS12', LEGACY),
]);
const pem = (name: string) => readFileSync(inStores(name), 'utf8');
writeFileSync(inStores('both.pem'), `\ufeff${pem('aes-key.pem')}${pem('esnode.pem')}`.replaceAll('\n', '\r\n'));
writeFileSync(inStores('cut.jks'), readFileSync(inStores('keystore.jks')).subarray(0, 900));
writeFileSync(inStores('text.jks'), 'hunter2');

const PASSWORD = `if ($http_authorization !~ "^(${basicAuthorization('ann', 'hunter2')}|ApiKey aWQ6aHVudGVyMg==)$") { return 401; }`;
const { ports, stop } = await startNginx(['mutual', 'misnamed', 'guarded'], (port) => {
  const server = (listen: number, name: string, guard = '') => `server {
    listen 127.0.0.1:${listen} ssl;
    ssl_certificate ${inStores(`${name}.pem`)}; ssl_certificate_key ${inStores(`${name}-key.pem`)};
    ssl_client_certificate ${inStores('root-ca.pem')}; ssl_verify_client on; ssl_verify_depth 2;
    location / { ${guard} proxy_pass ${clusterUrl()}; }
  }`;
  return server(port.mutual, 'server') + server(port.misnamed, 'misnamed') + server(port.guarded, 'server', PASSWORD);
});
after(stop);

const guard = (...lines: string[]) => lines.map((line) => `searchguard.ssl.transport.${line}`);
const trino = (...lines: string[]) => ['enabled=true', ...lines].map((line) => `elasticsearch.tls.${line}`);
const asPem = (...lines: string[]) => guard('certificate_format=PEM', ...lines);
const asStores = (keys: string, trusted = 'truststore.jks', password = 'hunter2') =>
  guard(
    'certificate_format=JKS',
    `keystore_filepath=etc/elasticsearch/${keys}`,
    `keystore_password=${password}`,
    `truststore_filepath=${inStores(trusted)}`,
    'truststore_password=hunter2',
  );
const encryptedKey = (name: string, password = 'hunter2') =>
  asPem(`pemkey_filepath=etc/elasticsearch/${name}`, `pemkey_password=${password}`);

function settingsOf(lines: string[], port = ports.mutual) {
  writeCatalog(...lines, 'elasticsearch.host=127.0.0.1', `elasticsearch.port=${port}`);
  return serveSettings({ host: '127.0.0.1', port: '0', config: etc }, {}).cluster;
}

async function count(lines: string[], port?: number) {
  const cluster = new Cluster(settingsOf(lines, port));
  const request = { method: 'GET', path: 'config_secured/_count', retry: NO_RETRIES } as const;
  return (await cluster.json<{ count: number }>(request).finally(() => cluster.close())).count;
}

describe('a cluster that demands client certificates is reached with', () => {
  for (const [name, lines] of Object.entries({
    'the default PEM files': asPem(),
    'a key under AES': encryptedKey('aes-key.pem'),
    'a key under 3DES': encryptedKey('des-key.pem'),
    'a traditional EC key': [...encryptedKey('old-key.pem'), ...guard('pemcert_filepath=etc/elasticsearch/curve.pem')],
    'the default JKS files': guard('certificate_format=jks', 'keystore_password=hunter2'),
    'an EC key in JKS': asStores('curve.jks'),
    "keytool's PKCS #12": asStores('java.p12', 'trust.p12'),
    "keytool's legacy PKCS #12": asStores('java8.p12', 'trust8.p12'),
    "openssl's PKCS #12": asStores('modern.p12'),
    "openssl's legacy PKCS #12": asStores('des.p12'),
    'an EC key in PKCS #12': asStores('curve.p12'),
    'PKCS #12 without a password': asStores('open.p12', 'root-ca.pem', ''),
    'PKCS #12 with accents in its password': asStores('accents.p12', 'root-ca.pem', 'hunter2é€'),
    "Trino's keys, and a PEM store from Windows": trino(
      'keystore-path=etc/elasticsearch/both.pem',
      'keystore-password=hunter2',
      'truststore-path=etc/elasticsearch/trust.p12',
      'truststore-password=hunter2',
    ),
    'a key store that holds the authority': trino(
      `keystore-path=${inStores('modern.p12')}`,
      'keystore-password=hunter2',
    ),
    "the server's own certificate as the trust store": asStores('modern.p12', 'server.pem'),
  })) {
    test(name, async () => assert.equal(await count(lines), 1));
  }
});

test('a JKS key may have a password of its own', () => {
  const file = inStores('two-passwords.jks');
  assert.deepEqual(readKeyStore(file, 'hunter2', 'hunter3'), readKeyStore(inStores('modern.p12'), 'hunter2'));
  assert.throws(() => readKeyStore(file, 'hunter2'), /cannot open the key in .* the password is wrong/);
});

for (const [lines, message] of [
  [encryptedKey('aes-key.pem', 'hunter22'), /properties:2: .*aes-key.pem: the password is wrong.*pemkey_password/],
  [encryptedKey('aes-key.pem', ''), /aes-key.pem: it needs a password/],
  [encryptedKey('curve-key.pem'), /esnode.pem holds no certificate for the key in .*curve-key.pem/],
  [encryptedKey('nothing.pem'), /properties:2: .*nothing.pem does not exist/],
  [asStores('keystore.jks', 'truststore.jks', 'hunter22'), /keystore.jks: the password is wrong/],
  [asStores('java.p12', 'trust.p12', 'hunter22'), /java.p12: the password is wrong.*keystore_password/],
  [asStores('accents.p12', 'trust.p12', 'hunter2é'), /accents.p12: the password is wrong/],
  [guard('certificate_format=JKS'), /properties:1: .*keystore.jks: it needs a password/],
  [asStores('cut.jks'), /cut.jks: .* damaged/],
  [asStores('text.jks'), /text.jks is not a PEM, JKS or PKCS #12 file/],
  [asStores('truststore.jks'), /truststore.jks holds no private key/],
  [asStores('java.p12', 'esnode-key.pem'), /properties:4: .*holds no certificate/],
  [asStores('java.p12', 'stranger.pem'), /Put the authority of the cluster's certificate in the trust store/],
  [trino(`truststore-path=${inStores('root-ca.pem')}`), /answered 400: 400 No required SSL certificate was sent$/],
  [[], /answered 400: 400 The plain HTTP request was sent to HTTPS port$/],
] as [string[], RegExp][]) {
  test(`a failure names its cause: ${message.source}`, () =>
    assert.rejects(count(lines), (error: Error) => {
      assert.match(error.message, message);
      assert.doesNotMatch(error.message, /hunter2/);
      return true;
    }));
}

test('host names are verified unless that is turned off, and the chain always', async () => {
  const off = 'elasticsearch.tls.verify-hostnames=false';
  await assert.rejects(count(asPem(), ports.misnamed), /verify-hostnames=false/);
  assert.equal(await count([...asPem(), off], ports.misnamed), 1);
  await assert.rejects(count([...asStores('java.p12', 'stranger.pem'), off], ports.misnamed), /trust store/);
});

test('TLS towards a plain port says so', () =>
  assert.rejects(count(asPem(), Number(new URL(clusterUrl()).port)), /does not speak TLS/));

test('a password or an API key goes with the certificate', async () => {
  const as = (...lines: string[]) =>
    count([...asPem(), ...lines.map((line) => `elasticsearch.auth.${line}`)], ports.guarded);
  assert.equal(await as('user=ann', 'password=hunter2'), 1);
  assert.equal(await as('api-key=id:hunter2'), 1);
  assert.equal(await as('api-key=aWQ6aHVudGVyMg=='), 1);
  await assert.rejects(as('user=ann', 'password=other'), { status: 401 });
});

test("a passed-through login uses the same TLS and nodes, but never the certificate's rights", async () => {
  const logged: string[] = [];
  const down = `https://127.0.0.1:${await reservePort()}`;
  const logIn = (port: number, password: string) => {
    const settings = settingsOf(asPem(), port);
    const client = { isPrivate: true, peer: {}, challenge: async () => Buffer.from(`${password}\0`) };
    const login = new ClusterLogin({ ...settings, nodes: [down, ...settings.nodes] }, (line) => logged.push(line));
    return login.check(client as unknown as Connection, 'ann', false);
  };
  assert.equal(await logIn(ports.guarded, 'hunter2'), basicAuthorization('ann', 'hunter2'));
  await assert.rejects(logIn(ports.guarded, 'other'), { code: '28P01' });
  await assert.rejects(logIn(ports.mutual, 'other'), { code: '57P03' });
  assert.match(logged.join(), /rights of the server's own certificate/);
});

test("a client's password reaches no other cluster under the certificate's rights", async () => {
  const ask = (port: number) => {
    const settings = settingsOf(asPem(), port);
    const cluster = new Cluster({
      ...settings,
      authorization: onBehalf(settings, basicAuthorization('ann', 'hunter2')),
    });
    return cluster
      .json<{ count: number }>({ method: 'GET', path: 'config_secured/_count' })
      .finally(() => cluster.close());
  };
  assert.equal((await ask(ports.guarded)).count, 1);
  await assert.rejects(ask(ports.mutual), /rights of the server's own certificate/);
});

test('check and serve take their secrets from the environment, and print none', async () => {
  const lines = ['elasticsearch.auth.user=ann', 'elasticsearch.auth.password=${ENV:SECRET}'];
  writeCatalog(
    ...asStores('keystore.jks', 'truststore.jks', '${ENV:SECRET}'),
    ...lines,
    `elasticsearch.host=127.0.0.1:${ports.guarded}`,
  );
  const env = { SECRET: 'hunter2', ES_URL: '' };
  const checked = await runCli(['check', '--config', etc], env).ended;
  assert.match(checked.stdout, /^ok +https:\/\/127.0.0.1:\d+: (OpenSearch|Elasticsearch) \d/m);
  assert.equal(checked.status, 0);
  const server = runCli(['serve', '--config', etc, '--port', '0'], env);
  const [, port] = await server.printed(/-p (\d+)\n/);
  const client = new pg.Client({ host: '127.0.0.1', port: Number(port), user: 'anyone' });
  await client.connect();
  assert.deepEqual((await client.query('SELECT word FROM config_secured')).rows, [{ word: 'hello' }]);
  await client.end();
  server.child.kill('SIGINT');
  assert.doesNotMatch(JSON.stringify([checked, await server.ended]), /hunter2|Basic/);
});
