import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { test } from 'node:test';
import { operationSettings } from '#src/config/operation.js';
import { serveSettings } from '#src/config/serve-settings.js';
import { temporaryDirectory } from '../support/processes.js';

const defaults = { host: '127.0.0.1', port: '5432' };
const config = temporaryDirectory();
mkdirSync(join(config, 'catalog'));

function withFile(content: string | Buffer, flags = {}, env = {}) {
  writeFileSync(join(config, 'catalog/elasticsearch.properties'), content);
  return serveSettings({ ...defaults, config, ...flags }, env);
}

/** Without what is undefined. */
const given = (value: unknown) => JSON.parse(JSON.stringify(value));

const file =
  'elasticsearch.host=es1\nelasticsearch.port=9201\nelasticsearch.scroll-size=500\nelastigres.approximate=true\n';
const fromFile = {
  cluster: { nodes: ['http://es1:9201'], scrollSize: 500, retry: { retries: 5, firstDelay: 1000, maxDelay: 10_000 } },
  defaultSchema: 'default',
  tableDirectory: join(config, 'elasticsearch'),
  configDirectory: config,
  host: '127.0.0.1',
  port: 5432,
  operation: operationSettings(),
  approximate: true,
  ignoresHiveFile: true,
  tls: { mode: 'on' },
};

for (const [form, content] of Object.entries({
  plain: file,
  'from Windows': `\ufeff${file.replaceAll('\n', '\r\n')}`,
  padded: file.replaceAll('=', ' = ').replaceAll('\n', ' \t\n\n  '),
  'with a comment beyond ASCII': `# café\n${file}`,
})) {
  test(`a file is read: ${form}`, () => assert.deepEqual(given(withFile(content)), given(fromFile)));
}

test('flags win over ES_URL, and ES_URL over the file', () => {
  const env = { ES_URL: 'http://es2:9200/' };
  assert.deepEqual(withFile(file, {}, env).cluster.nodes, ['http://es2:9200']);
  const flags = { es: 'https://user:p,%2F@es3/prefix/, https://es4:9243', pageSize: '7' };
  assert.deepEqual(given(withFile(`${file}elasticsearch.auth.api-key=abc`, flags, env).cluster), {
    ...fromFile.cluster,
    nodes: ['https://es3/prefix', 'https://es4:9243'],
    authorization: `Basic ${btoa('user:p,/')}`,
    tls: {},
    scrollSize: 7,
  });
  assert.throws(() => withFile('elasticsearch.tls.enabled=true', {}, env), /ES_URL names an http URL/);
  assert.throws(() => withFile('', { es: 'http://a:b@es1,http://a:c@es2' }), /the same user and password/);
});

test('security comes from flags, then the file, whose paths start from its directory', () => {
  const content = `${file}elastigres.auth=cluster\nelastigres.tls.certificate=a.crt\nelastigres.tls.key=a.key`;
  const { authentication, tls } = withFile(content, { tls: 'required', tlsKey: 'b.key' });
  assert.deepEqual(authentication, { kind: 'cluster' });
  assert.deepEqual(tls, { mode: 'required', files: { certificate: join(config, 'a.crt'), key: 'b.key' } });
  assert.equal(withFile(content, { auth: 'none' }).authentication, undefined);
});

test('each host gets its own port, or else the common one', () => {
  assert.deepEqual(withFile('elasticsearch.host=::1, a:81,[::2]:82').cluster.nodes, [
    'http://[::1]:9200',
    'http://a:81',
    'http://[::2]:82',
  ]);
});

test("Presto's file needs no host beside table files, and its paths start above the directory", () => {
  const tables = temporaryDirectory();
  writeFileSync(join(tables, 'a.json'), '{}');
  const settings = withFile(`connector.name=elasticsearch
    elasticsearch.default-schema=Shop
    elasticsearch.table-description-directory=${relative(dirname(config), tables)}/
    elasticsearch.scroll-size=1000
    elasticsearch.scroll-timeout=1s
    elasticsearch.max-hits=5000
    elasticsearch.request-timeout=1.5m
    elasticsearch.max-request-retries=0
    elasticsearch.max-request-retry-time=2 s
    searchguard.ssl.transport.certificate_format=NONE
    searchguard.ssl.transport.keystore_filepath=unused.jks`);
  assert.deepEqual([settings.defaultSchema, settings.tableDirectory], ['shop', tables]);
  assert.deepEqual(given(settings.cluster), {
    nodes: [],
    scrollSize: 1000,
    scrollKeepAlive: 10_000,
    maxHits: 5000,
    requestTimeout: 90_000,
    retry: { retries: 0, firstDelay: 1000, maxDelay: 2000 },
  });
});

test("Trino's file is read", () => {
  const content = `elasticsearch.host=\${ENV:ZONE}-1,\${ENV:ZONE}-2
    elasticsearch.port=9243
    elasticsearch.default-schema-name=logs
    elasticsearch.security=PASSWORD
    elasticsearch.auth.user=ann
    elasticsearch.auth.password=\${ENV:SECRET}
    elasticsearch.tls.enabled=true
    elasticsearch.ignore-publish-address=true
    elasticsearch.node-refresh-interval=1m
    elasticsearch.backoff-init-delay=500ms
    elasticsearch.backoff-max-delay=20s
    elasticsearch.max-retry-time=30s`;
  const { cluster, defaultSchema } = withFile(content, {}, { ZONE: 'eu', SECRET: 'a$&b\n' });
  assert.deepEqual(cluster.nodes, ['https://eu-1:9243', 'https://eu-2:9243']);
  assert.deepEqual([defaultSchema, cluster.authorization], ['logs', `Basic ${btoa('ann:a$&b')}`]);
  assert.deepEqual(cluster.retry, { retries: Infinity, firstDelay: 500, maxDelay: 20_000, maxTime: 30_000 });
});

test('the example changes nothing as it is, and each of its keys and values is valid', () => {
  const example = readFileSync('etc/catalog/elasticsearch.properties', 'utf8');
  assert.throws(() => withFile(example), /no cluster is named/);
  const { cluster, defaultSchema } = withFile(example, { es: 'http://es1' });
  assert.deepEqual([cluster, defaultSchema], [{ nodes: ['http://es1'] }, undefined]);
  for (const [, line] of example.matchAll(/^#(\w.*)/gm)) {
    // The repeat is found only once the first line has been read.
    assert.throws(() => withFile(`${line}\n${line}`, {}, { ES_PASSWORD: 'a', ES_API_KEY: 'b' }), /already set/);
  }
});

for (const [content, message] of [
  [
    '# note\n\nelasticsearch.hots=a',
    /properties:3: unknown key "elasticsearch.hots". Did you mean elasticsearch.host\?/,
  ],
  ['Elasticsearch.Scroll_Size=1', /Did you mean elasticsearch.scroll-size\?/],
  ['searchguard.ssl.pemkey-password=hunter2', /Did you mean searchguard.ssl.transport.pemkey_password\?/],
  ['elasticsearch.colour=red', /unknown key "elasticsearch.colour". The keys are/],
  [
    'elasticsearch.tls.truststore-path=C:\\certs\\trust.jks',
    /truststore-path holds an escape .* Write each \\ of a path as/,
  ],
  ['elasticsearch.auth.password=\nhunter2', /properties:2: unknown key, or the rest of the line above/],
  ['elasticsearch.host=a\nelasticsearch.port=9300', /properties:2: .* needs the HTTP port/],
  ['elasticsearch.host=a,b:9300', /properties:1: .* needs the HTTP port/],
  ['elasticsearch.request-timeout=10', /request-timeout must be a time .* with its unit/],
  ['elasticsearch.request-timeout=0s', /request-timeout must be a time from 1ms/],
  ['elasticsearch.port=${ENV:SECRET}', /must be a whole number .* not the value of \$\{ENV:SECRET\}/],
  ['elasticsearch.auth.password=${ENV:ABSENT}', /needs the environment variable ABSENT/],
  ['elasticsearch.auth.password=${env:SECRET}', /must name a variable as/],
  ['elasticsearch.auth.api-key=hunter2 x', /api-key must be the "encoded" value/],
  ['elasticsearch.auth.password=hunter2', /properties:1: .* needs both/],
  ['elasticsearch.auth.user=a\nelasticsearch.auth.api-key=hunter2', /properties:2: .* beside a user/],
  [Buffer.from('elasticsearch.auth.password=hunter2é', 'latin1'), /properties is not UTF-8/],
  ['elasticsearch.security=AWS', /not signed for AWS/],
  ['elasticsearch.aws.secret-key=hunter2', /cannot be honoured/],
  ['elasticsearch.default-schema=a\nelasticsearch.default-schema-name=b', /properties:2: .* another name for/],
  ['elasticsearch.default-schema=pg_catalog', /properties:1: .*PostgreSQL/],
  ['elasticsearch.table-description-directory=etc/nowhere', /properties:1: .*nowhere does not exist/],
  ['searchguard.ssl.transport.pemcert_filepath=a', /no effect without .*certificate_format/],
  ['searchguard.ssl.transport.certificate_format=PEM\nelasticsearch.tls.enabled=false', /properties:2: .* at odds/],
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
  [Buffer.from(`\ufeff${file}`, 'utf16le'), /not UTF-8 text. Save it as UTF-8/],
  [`${file}elastigres.hive.users=ann`, /hive.users applies only with --auth cluster/],
] as const) {
  test(`a file is refused: ${message.source}`, () =>
    assert.throws(
      () => withFile(content, {}, { SECRET: 'hunter2' }),
      (error: Error) => {
        assert.match(error.message, message);
        assert.doesNotMatch(error.message, /hunter2/);
        return true;
      },
    ));
}
