import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { findMetastore, readHiveSettings } from '#src/config/hive-settings.js';
import { siteXml } from '../support/hadoop/sites.js';
import { scratchDirectory } from './support.js';

function directoryWith(files: Record<string, string>) {
  const directory = scratchDirectory();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), text);
  }
  return directory;
}

const site = (settings: Record<string, string | boolean>) => directoryWith({ 'hive-site.xml': siteXml(settings) });
const catalog = (text: string, files = {}) => directoryWith({ 'catalog/hive.properties': text, ...files });

test('URIs need no configuration directory, even where one is named', () => {
  const { addresses } = findMetastore({ uris: 'thrift://a:1, thrift://[::1]/,', confDirectory: '/opt/no/such/conf' });
  assert.deepEqual(addresses, [
    { host: 'a', port: 1 },
    { host: '::1', port: 9083 },
  ]);
});

test('hive-site.xml gives the address, unless URIs do, and the transport', () => {
  const confDirectory = site({
    host: 'meta',
    'hive.metastore.uris': 'thrift://${host}:9084',
    'hive.metastore.thrift.framed.transport.enabled': true,
    'hive.metastore.client.socket.timeout': '600s',
  });
  const expected = { addresses: [{ host: 'meta', port: 9084 }], framed: true, timeoutMs: 600_000, user: 'me' };
  assert.deepEqual(findMetastore({ uris: ' ', confDirectory, user: 'me' }), expected);
  assert.deepEqual(findMetastore({ uris: 'thrift://b:2', confDirectory, user: 'me' }), {
    ...expected,
    addresses: [{ host: 'b', port: 2 }],
  });
  assert.equal(
    findMetastore({ confDirectory: site({ 'metastore.thrift.uris': 'thrift://c' }) }).addresses[0].host,
    'c',
  );
});

test('what is missing, malformed or not supported is named', () => {
  assert.throws(() => findMetastore({}), /Set hive.metastore.uris, or hive.conf.dir/);
  assert.throws(() => findMetastore({ confDirectory: '/opt/no/such/conf' }), /no directory \/opt\/no\/such\/conf/);
  assert.throws(() => findMetastore({ confDirectory: site({}) }), /hive-site.xml does not/);
  for (const uris of [
    'a:9083',
    'http://a',
    'thrift://',
    'thrift://a:99999',
    'thrift://me:secret@a',
    'thrift://a/b',
    ',',
  ])
    assert.throws(() => findMetastore({ uris }), {
      message: /^hive.metastore.uris must be one or more URIs such as(?!.*secret)/,
    });
  const confDirectory = site({ 'hive.metastore.sasl.enabled': true });
  assert.throws(
    () => findMetastore({ uris: 'thrift://a', confDirectory }),
    /Kerberos to the metastore is not supported/,
  );
});

test('the server has a metastore only if a file or the flag names one, and the flag wins', () => {
  assert.equal(readHiveSettings(directoryWith({})), undefined);
  assert.equal(readHiveSettings(directoryWith({}), 'thrift://flag')!.metastore.addresses[0].host, 'flag');
  assert.equal(
    readHiveSettings(catalog('hive.metastore.uri=thrift://file'), 'thrift://flag')!.metastore.addresses[0].host,
    'flag',
  );
  assert.throws(() => readHiveSettings(directoryWith({}), 'flag'), /--metastore must be/);
  assert.throws(() => readHiveSettings(catalog('connector.name=hive')), /must set hive.metastore.uri/);
});

test("Presto's catalog file, as an editor on Windows saves it", () => {
  const lines = [
    'connector.name=hive-hadoop2',
    '',
    'hive.metastore.uri=thrift://a:1 ',
    'hive.metastore-timeout=1.5m',
    'hive.metastore.username=me',
    'hive.config.resources=one/core.xml, two/hdfs.xml',
  ];
  const files = { 'one/core.xml': siteXml({ a: 1, b: 1 }), 'two/hdfs.xml': siteXml({ b: 2 }) };
  const { metastore, hadoop } = readHiveSettings(catalog(`\ufeff${lines.join('\r\n')}`, files))!;
  assert.deepEqual(metastore, { addresses: [{ host: 'a', port: 1 }], framed: false, timeoutMs: 90_000, user: 'me' });
  assert.deepEqual(hadoop.values, { a: '1', b: '2' });
  assert.throws(() => readHiveSettings(catalog(lines.join('\n'))), /names .*core.xml, which does not exist/);
});

test('a Kerberos login that is incomplete is refused, and so is impersonation', () => {
  const read = (...lines: string[]) => readHiveSettings(catalog(lines.join('\n')), 'thrift://a');
  const kerberos = ['hive.hdfs.authentication.type=KERBEROS', 'hive.hdfs.trino.principal=me'];
  assert.throws(() => read(...kerberos), /:1: .* so set hive.hdfs.presto.principal and hive.hdfs.presto.keytab/);
  assert.throws(() => read(...kerberos, 'hive.hdfs.trino.keytab=absent.keytab'), /absent.keytab/);
  assert.throws(() => read('hive.hdfs.impersonation.enabled=true'), /every table is read as one user/);
  assert.equal(
    read('hive.hdfs.impersonation.enabled=false', 'hive.hdfs.wire-encryption.enabled=true')!.kerberos,
    undefined,
  );
});
