// One cluster with everything that a real site has: Kerberos, TLS, permissions, two NameNodes and YARN.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { copyFileSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { readKeyStore, readTrustStore } from '#src/config/key-stores.js';
import { webOrigins } from '#src/hdfs/addresses.js';
import { publish, readWhole } from '#src/hdfs/files.js';
import { locate } from '#src/hdfs/location.js';
import { NameNodes } from '#src/hdfs/name-nodes.js';
import { openFileSystem } from '#src/hdfs/open.js';
import type { WebHdfs } from '#src/hdfs/webhdfs.js';
import { spnego } from '#src/kerberos/spnego.js';
import { reservePort } from '#src/local/port.js';
import { testFileSystem } from '../hdfs/file-system-contract.js';
import { range, rowsOf, Site } from '../rowload/support.js';
import { startHadoop } from '../support/hadoop.js';
import { storePassword } from '../support/hadoop/sites.js';
import { startKdc } from '../support/kdc.js';
import { temporaryDirectory } from '../support/processes.js';
import { startGate } from './gate.js';

const kdc = await startKdc();

// This ticket runs out during other tests, so its life can be long enough for any login to end within it.
const briefKeytab = await kdc.createKeytab('brief.keytab', ['brief'], { ticketLife: '30s' });
const negotiateBriefly = spnego({ ...kdc, principal: 'brief', keytab: briefKeytab });
await negotiateBriefly('localhost');
const briefTicketEnded = sleep(31_000);

const hadoop = await startHadoop({
  kdc,
  tls: true,
  failover: true,
  yarn: true,
  settings: { 'dfs.permissions.enabled': true },
});
after(() => Promise.all([hadoop.stop(), kdc.stop()]));
Object.assign(process.env, hadoop.env);

const { settings } = hadoop;
const origins = webOrigins(locate('/', settings), settings);
const stores = join(hadoop.env.HADOOP_HOME, 'stores');
const authorization = spnego(kdc);
const files = openFileSystem('/open', settings, { authorization });
const admin = openFileSystem('/', settings.with({ 'fs.permissions.umask-mode': '000' }), {
  authorization: spnego({ ...kdc, principal: 'hadoop/localhost', keytab: kdc.serviceKeytab }),
});
for (const directory of ['/open', '/tmp']) await admin.mkdirs(directory);

describe('over TLS, with Kerberos', () => testFileSystem(() => files));

test('is held to the permissions of its principal', async () => {
  await assert.rejects(files.mkdirs('/mine'), { kind: 'denied', message: /user=loader/ });
  await assert.rejects(files.create('/mine', 'x'), { kind: 'denied', message: /user=loader/ });
});

test('says why it cannot get in', async () => {
  const stranger = await kdc.createKeytab('stranger.keytab', ['stranger']);
  const unreachable = join(temporaryDirectory(), 'krb5.conf');
  writeFileSync(unreachable, `[realms]\n${kdc.realm} = {\n kdc = 127.0.0.1:${await reservePort()}\n}\n`);
  const cases = [
    [settings, undefined, 'denied', /answered 401.*Kerberos/],
    [settings.with({ 'ssl.client.truststore.location': '' }), authorization, 'denied', /certificate .* not trusted/],
    [settings, spnego({ ...kdc, keytab: stranger }), 'denied', /loader@EXAMPLE.TEST.*stranger.keytab/],
    [settings, spnego({ ...kdc, configuration: unreachable }), 'unavailable', /contact any KDC/],
  ] as const;
  for (const [given, authorization, kind, message] of cases)
    await assert.rejects(openFileSystem('/', given, { authorization, patience: 0 }).stat('/'), { kind, message });
});

test('logs in once for many requests', async () => {
  const negotiate = spnego({ ...kdc, principal: 'once', keytab: await kdc.createKeytab('once.keytab', ['once']) });
  const headers = await Promise.all(range(0, 5).map(() => negotiate('localhost')));
  assert.deepEqual(await Promise.all(headers.map(statusWith)), [200, 200, 200, 200, 200]);
  assert.equal(kdc.log().match(/AS_REQ.*ISSUE.*once@/g)?.length, 1);
});

test('replaces a token that has ended, and ends its token when it closes', async () => {
  const own = openFileSystem('/open', settings, { authorization }) as WebHdfs;
  const first = await own.delegation();
  const canceller = new NameNodes(origins, settings, { authorization });
  await canceller.ask({ method: 'PUT', path: '/', query: { op: 'CANCELDELEGATIONTOKEN', token: first.token } });
  await canceller.close();
  await own.create('/open/after', 'x');
  const second = await own.delegation();
  assert.notEqual(second.token, first.token);

  const delegate = openFileSystem('/open', settings, second);
  assert.equal((await readWhole(delegate, '/open/after')).toString(), 'x');
  await own.close();
  await assert.rejects(delegate.stat('/open'), (error: Error & { kind: string }) => {
    return error.kind === 'denied' && !error.message.includes(second.token!);
  });
});

/** What the first NameNode, which is HTTP/localhost, makes of an Authorization header. */
async function statusWith(header: string) {
  const options = { ...readTrustStore(join(stores, 'trust.jks'), storePassword), headers: { authorization: header } };
  const [response] = await once(get(`${origins[0]}/webhdfs/v1/?op=GETHOMEDIRECTORY`, options), 'response');
  return response.resume().statusCode;
}

test('a job on YARN reads HDFS with a token, and reaches the cluster with Kerberos', async (t) => {
  const identity = readKeyStore(join(stores, 'server.jks'), storePassword);
  const parameters = {
    EsNodes: await startGate(t, identity, async (header) => (await statusWith(header)) === 200),
    principal: kdc.principal,
    securityMode: true,
    esSecurityMode: true,
    'elasticsearch.tls.enabled': true,
    'elasticsearch.tls.truststore-path': join(stores, 'trust.jks'),
    'elasticsearch.tls.truststore-password': storePassword,
  };
  const site = new Site(t, { hadoop: { ...hadoop, url: `${hadoop.url}/open` }, access: { authorization }, parameters });
  copyFileSync(kdc.keytab, join(site.directory, 'basicConf/user.keytab'));
  copyFileSync(kdc.configuration, join(site.directory, 'basicConf/krb5.conf'));
  await site.put({ '20190101/a': `${rowsOf(range(0, 100))}bad,w\n` });
  const { status, stderr } = await site.command().ended;
  assert.equal(status, 2, stderr);
  assert.match(site.log(), /Running job: job_/);
  assert.deepEqual(await site.numbers(), range(0, 100));
  assert.deepEqual(
    (await site.rejects()).map(({ line }) => line),
    [101],
  );
});

test('logs in again when its ticket has run out', async () => {
  const logins = () => kdc.log().match(/AS_REQ.*ISSUE.*brief@/g)!.length;
  const before = logins();
  await briefTicketEnded;
  assert.equal(await statusWith(await negotiateBriefly('localhost')), 200);
  assert.ok(logins() > before);
});

test('follows the active NameNode, there and back', async () => {
  await hadoop.activate(1);
  await publish(files, '/open/second', 'written to the second');
  await hadoop.stopNameNode(1);
  const waiting = readWhole(files, '/open/second');
  const impatient = openFileSystem('/', settings, { authorization, patience: 0 });
  await assert.rejects(impatient.stat('/'), { kind: 'unavailable', message: /Standby.*ECONNREFUSED/ });
  await hadoop.activate(0);
  assert.equal((await waiting).toString(), 'written to the second');
});
