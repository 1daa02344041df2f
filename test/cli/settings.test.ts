import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { serveSettings } from '#src/config/serve-settings.js';
import { temporaryDirectory } from '../support/processes.js';

const defaults = { host: '127.0.0.1', port: '5432' };
const config = temporaryDirectory();
mkdirSync(join(config, 'catalog'));

function withFile(content: string | Buffer, flags = {}, env = {}) {
  writeFileSync(join(config, 'catalog/elasticsearch.properties'), content);
  return serveSettings({ ...defaults, config, ...flags }, env);
}

const file =
  'elasticsearch.host=es1\nelasticsearch.port=9201\nelasticsearch.scroll-size=500\nelastigres.approximate=true\n';
const fromFile = {
  clusterUrl: 'http://es1:9201',
  host: '127.0.0.1',
  port: 5432,
  pageSize: 500,
  approximate: true,
  authentication: undefined,
  tls: { mode: 'on' },
};

for (const [form, content] of Object.entries({
  plain: file,
  'from Windows': `\ufeff${file.replaceAll('\n', '\r\n')}`,
  padded: file.replaceAll('=', ' = ').replaceAll('\n', ' \t\n\n  '),
  'with a Latin-1 comment': Buffer.from(`# café\n${file}`, 'latin1'),
})) {
  test(`a file is read: ${form}`, () => assert.deepEqual(withFile(content), fromFile));
}

test('flags win over ES_URL, and ES_URL over the file', () => {
  const env = { ES_URL: 'http://es2:9200/' };
  assert.equal(withFile(file, {}, env).clusterUrl, 'http://es2:9200');
  const flags = { es: 'https://user:p%2F@es3/prefix', pageSize: '7' };
  assert.deepEqual(withFile(file, flags, env), { ...fromFile, clusterUrl: flags.es, pageSize: 7 });
});

test('security comes from flags, then the file, whose paths start from its directory', () => {
  const content = `${file}elastigres.auth=cluster\nelastigres.tls.certificate=a.crt\nelastigres.tls.key=a.key`;
  const { authentication, tls } = withFile(content, { tls: 'required', tlsKey: 'b.key' });
  assert.deepEqual(authentication, { kind: 'cluster' });
  assert.deepEqual(tls, { mode: 'required', files: { certificate: join(config, 'a.crt'), key: 'b.key' } });
  assert.equal(withFile(content, { auth: 'none' }).authentication, undefined);
});

test('an IPv6 host gets its brackets and the usual port', () => {
  assert.equal(withFile('elasticsearch.host=::1').clusterUrl, 'http://[::1]:9200');
});

test('the example is valid, as it is and with its settings switched on', () => {
  const example = readFileSync('etc/catalog/elasticsearch.properties', 'utf8');
  assert.throws(() => withFile(example), /no cluster is named/);
  assert.equal(withFile(example.replaceAll(/^#(?=\w)/gm, '')).clusterUrl, 'http://localhost:9200');
});

for (const [content, message] of [
  ['# note\n\nelasticsearch.hots=a', /properties:3: unknown key "elasticsearch.hots". The keys are/],
  ['constructor=a', /properties:1: unknown key/],
  ['connector.name=hive', /properties:1: connector.name must be elasticsearch, not "hive"/],
  ['elasticsearch.host=http://a:9200', /properties:1: elasticsearch.host must be one host name/],
  [
    'elasticsearch.host=a\nelasticsearch.port=70000',
    /properties:2: elasticsearch.port must be a whole number from 1 to 65535/,
  ],
  ['elasticsearch.scroll-size=1,000', /properties:1: elasticsearch.scroll-size must be a whole number/],
  ['elastigres.approximate=maybe', /properties:1: elastigres.approximate must be true or false/],
  ['elasticsearch.host=a\nelasticsearch.host=b', /properties:2: elasticsearch.host is already set on line 1/],
  ['elasticsearch.port=9200', /without elasticsearch.host/],
  ['elastigres.auth=yes', /properties:1: elastigres.auth must be none or users or cluster/],
  [`${file}elastigres.tls.key=a`, /a certificate and its key go together/],
  [Buffer.from(file, 'utf16le'), /Save it as UTF-8/],
] as const) {
  test(`a file is refused: ${message.source}`, () => assert.throws(() => withFile(content), message));
}
