import assert from 'node:assert/strict';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { readKerberosLogin } from '#src/config/hadoop-kerberos.js';
import { HadoopSettings, readHadoopSettings } from '#src/config/hadoop.js';
import { readXml } from '#src/config/xml.js';
import { webOrigins } from '#src/hdfs/addresses.js';
import { locate } from '#src/hdfs/location.js';
import { temporaryDirectory } from '../support/processes.js';

const scratch = temporaryDirectory();

function directoryWith(files: Record<string, string | Buffer>) {
  const directory = mkdtempSync(join(scratch, 'case-'));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(directory, name), content);
  return directory;
}
const xmlOf = (content: string | Buffer) => readXml(join(directoryWith({ 'a.xml': content }), 'a.xml'));
const property = (name: string, value: string, more = '') =>
  `<property><name>${name}</name><value>${value}</value>${more}</property>`;

test('XML keeps tabs and zeros, and knows its lines, however it was saved', () => {
  const source =
    '<?xml version="1.0"?>\n<!-- 😀😀😀😀😀😀 -->\n<t>\n<a>\t</a>\n<b>007</b>\n<c>&#9;&lt;<![CDATA[&]]></c>\n</t>';
  for (const content of [source, `\ufeff${source.replaceAll('\n', '\r\n')}`])
    assert.deepEqual(
      xmlOf(content).children.map(({ name, text, place }) => [name, text, place.replace(/.*\//, '')]),
      [
        ['a', '\t', 'a.xml:4'],
        ['b', '007', 'a.xml:5'],
        ['c', '\t<&', 'a.xml:6'],
      ],
    );
});

test('bad XML is refused with its place, and is not quoted', () => {
  const cases = [
    ['<a>\n<b>secret</c></a>', /a.xml:2: not well-formed XML: Missing end tag for element b\.$/],
    ['', /a.xml:1: not well-formed/],
    ['<a>pass&secret;word</a>', /^(?!.*secret).*a.xml:1: not well-formed/],
    ['<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', /a.xml:1: not well-formed/],
    [Buffer.from('\ufeff<a/>', 'utf16le'), /not UTF-8/],
    ['<a>'.repeat(100_000), /nested too deeply/],
  ] as const;
  for (const [content, message] of cases) assert.throws(() => xmlOf(content), { message });
});

test("site files are read by Hadoop's rules", () => {
  process.env.SITE_TEST_HOST = 'nn';
  const directory = directoryWith({
    'core-site.xml': `<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
      ${property('kept', 'first', '<final>true</final>')}${property('replaced', 'first')}
      ${property(' address ', '\n  ${env.SITE_TEST_HOST}:${port}${env.SITE_TEST_UNSET:-/x} ${unknown}\n')}
      <xi:include href="more.xml"/><xi:include href="absent.xml"><xi:fallback/></xi:include></configuration>`,
    'more.xml': '<configuration><property name="port" value="80"/></configuration>',
    'hdfs-site.xml': `<configuration>${property('kept', 'second')}${property('replaced', 'a, b,')}${property('loop', '${loop}')}</configuration>`,
  });
  const settings = readHadoopSettings(directory);
  assert.deepEqual(
    [settings.get('kept'), settings.list('replaced'), settings.get('address'), settings.get('constructor')],
    ['first', ['a', 'b'], 'nn:80/x ${unknown}', undefined],
  );
  assert.throws(() => settings.get('loop'), /loop refers to itself/);
  const nameless = directoryWith({ 'core-site.xml': '<configuration>\n<property/></configuration>' });
  assert.throws(() => readHadoopSettings(nameless), /core-site.xml:2: this <property> has no <name>/);
});

test('the login comes from jaas.conf, whose paths may be those of another machine', () => {
  const directory = directoryWith({
    'jaas.conf': `\ufeff// principal="commented"
      Client { com.sun.security.auth.module.Krb5LoginModule required useTicketCache=true; };
      EsClient { /* keyTab="no" */ com.sun.security.auth.module.Krb5LoginModule required\r
        useKeyTab=true keyTab="C:\\\\conf\\\\es.keytab" principal = "es/host@REALM"; };`,
    'es.keytab': '',
    'krb5.conf': '',
  });
  const files = { keytab: join(directory, 'es.keytab'), configuration: join(directory, 'krb5.conf') };
  assert.deepEqual(readKerberosLogin(directory), { principal: 'es/host@REALM', ...files });
  assert.deepEqual(readKerberosLogin(directory, 'other'), { principal: 'other', ...files });
  assert.throws(() => readKerberosLogin(directoryWith({ 'user.keytab': '' })), /needs a principal/);
  assert.throws(() => readKerberosLogin(directoryWith({}), 'user'), /needs a keytab/);
});

const pair = {
  'fs.defaultFS': 'hdfs://ns',
  'dfs.nameservices': 'ns',
  'dfs.ha.namenodes.ns': 'a, b',
  'dfs.namenode.rpc-address.ns.a': 'one:8020',
  'dfs.namenode.rpc-address.ns.b': 'two:8020',
  'dfs.namenode.http-address.ns.a': 'one:1',
  'dfs.namenode.http-address.ns.b': '0.0.0.0:2',
};
const single = { 'fs.defaultFS': 'hdfs://nn:8020/', 'dfs.namenode.http-address': 'web:50070' };
const addresses: [url: string, Record<string, string>, path: string, ...origins: string[]][] = [
  ['hdfs://nn:8020/a b/%41?#/', {}, '/a b/%41?#', 'http://nn:9870'],
  ['hdfs://nn/x', single, '/x', 'http://web:50070'],
  ['hdfs://other:8020', single, '/', 'http://other:50070'],
  ['/x//y/../z', single, '/x/z', 'http://web:50070'],
  ['HDFS:///x', { ...single, 'dfs.http.policy': 'HTTPS_ONLY' }, '/x', 'https://nn:9871'],
  ['webhdfs://[::1]:14000/x', single, '/x', 'http://[::1]:14000'],
  ['/x', pair, '/x', 'http://one:1', 'http://two:2'],
  ['hdfs://two:8020/x', pair, '/x', 'http://two:2'],
  ['swebhdfs://ns/x', pair, '/x', 'https://one:9871', 'https://two:9871'],
  ['maprfs:///x', { ...pair, 'fs.maprfs.url': 'hdfs://ns/root' }, '/root/x', 'http://one:1', 'http://two:2'],
  [
    '/../x',
    { 'fs.defaultFS': 'maprfs:///', 'fs.maprfs.url': 'webhdfs://gate:14000/root' },
    '/root/x',
    'http://gate:14000',
  ],
];
for (const [url, values, path, ...origins] of addresses)
  test(`${url} is ${path} at ${origins.join(' or ')}`, () => {
    const settings = new HadoopSettings(values);
    const location = locate(url, settings);
    assert.deepEqual([location.path, webOrigins(location, settings)], [path, origins]);
  });

test('a URL that names no file system says what is missing', () => {
  const cases = [
    ['maprfs:///', /fs\.maprfs\.url/],
    ['hdfs:///x', /names no NameNode/],
    ['data/x', /neither an absolute path nor a URL/],
    ['file://data/x', /three slashes/],
    ['hdfs://user:secret@nn/x', /^(?!.*secret).*user or password/],
  ] as const;
  for (const [url, message] of cases) assert.throws(() => locate(url, new HadoopSettings()), { message });
});
