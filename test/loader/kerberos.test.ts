// The loader on one machine, against an HDFS of its own that demands Kerberos and may be restarted.
import assert from 'node:assert/strict';
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test, type TestContext } from 'node:test';
import { generateSelfSigned } from '#src/auth/certificate.js';
import { webOrigins } from '#src/hdfs/addresses.js';
import { locate } from '#src/hdfs/location.js';
import { spnego } from '#src/kerberos/spnego.js';
import { hold, isBulk, range, rowsOf, Site, startProxy, type SiteOptions } from '../rowload/support.js';
import { startHadoop } from '../support/hadoop.js';
import { startKdc } from '../support/kdc.js';
import { eventually, temporaryDirectory } from '../support/processes.js';
import { startGate } from './gate.js';

const kdc = await startKdc();
const hadoop = await startHadoop({ kdc });
after(() => Promise.all([hadoop.stop(), kdc.stop()]));

function secureSite(t: TestContext, parameters: SiteOptions['parameters']) {
  const access = { authorization: spnego(kdc) };
  const site = new Site(t, { hadoop, access, parameters: { securityMode: true, ...parameters } });
  const inConf = (name: string) => join(site.directory, 'basicConf', name);
  copyFileSync(kdc.keytab, inConf('user.keytab'));
  copyFileSync(kdc.configuration, inConf('krb5.conf'));
  const options = `useKeyTab=true keyTab="/opt/elsewhere/user.keytab" principal="${kdc.principal}"`;
  writeFileSync(inConf('jaas.conf'), `Client { com.sun.security.auth.module.Krb5LoginModule required ${options}; };`);
  return site;
}

/** Passes a request on to the cluster only if the NameNode, which is HTTP/localhost too, accepts its token. */
async function startCheckedGate(t: TestContext) {
  const [nameNode] = webOrigins(locate('/', hadoop.settings), hadoop.settings);
  const pem = await generateSelfSigned();
  const users = new Set<string>();
  const address = await startGate(t, { cert: pem, key: pem }, async (authorization) => {
    const verdict = await fetch(`${nameNode}/webhdfs/v1/?op=GETHOMEDIRECTORY`, { headers: { authorization } });
    if (verdict.ok) users.add((await verdict.json()).Path);
    return verdict.ok;
  });
  const trust = join(temporaryDirectory(), 'gate.pem');
  writeFileSync(trust, pem);
  return { users, parameters: { EsNodes: address, 'elasticsearch.tls.truststore-path': trust } };
}

test('Kerberos to HDFS, and SPNEGO over HTTPS to the cluster', async (t) => {
  const gate = await startCheckedGate(t);
  const site = secureSite(t, { ...gate.parameters, batch: 10 });
  await site.put({ '20190101/a': `${rowsOf(range(0, 100))}bad,w\n` });
  assert.match(await site.load(1), /cluster answered 401/);
  site.configure({ parameters: { esSecurityMode: true, securityMode: false } });
  assert.match(await site.load(1), /401.*Kerberos/);
  assert.deepEqual(await site.indices(), []);

  site.configure({ parameters: { esSecurityMode: true } });
  const { status, stderr } = await site.command().ended;
  assert.equal(status, 2, stderr);
  assert.deepEqual([await site.numbers(), (await site.rejects()).length], [range(0, 100), 1]);
  assert.deepEqual([...gate.users], ['/user/loader']);
});

test('a load outlasts a restart of the NameNode', async (t) => {
  const proxy = await startProxy(t);
  const site = secureSite(t, { EsNodes: proxy.url, batch: 10 });
  const file = (from: number) => `${rowsOf(range(from, from + 100))}bad,w\n`;
  await site.put({ '20190101/a': file(0), '20190101/b': file(100), '20190102/a': file(200) });
  const { reached, release } = hold(proxy, isBulk);
  const { ended } = site.command();
  await reached;
  await hadoop.stopNameNode();
  release();
  await eventually(() => site.log().includes('waiting for HDFS'));
  await hadoop.startNameNode();
  const { status, stderr } = await ended;
  assert.equal(status, 2, stderr);
  assert.deepEqual([await site.numbers(), await site.lastDates()], [range(0, 300), ['20190102']]);
  assert.equal((await site.rejects()).length, 3);
});
