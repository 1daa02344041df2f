import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { before, describe, test } from 'node:test';
import { readSources } from '#src/cli/sources.js';
import { settingsOf, writeConfiguration } from '../support/configuration.js';
import { FaultProxy } from '../support/proxy.js';
import { cluster, clusterUrl, createIndex } from '../support/services.js';
import { atEnd, connect, fields, range, serve, sourcesOf, type Connection } from './support.js';

const CATALOG = 'catalog/elasticsearch.properties';
const { hostname: host, port } = new URL(clusterUrl());
const mappings = {
  dynamic: false,
  ...fields({ id: 'integer', code: 'keyword', total: 'long', at: 'date', 'user.name': 'keyword', tag: 'keyword' }),
};
const order = (id: number) => ({
  id,
  code: String(id * 10),
  total: id,
  at: `2024-01-0${(id % 9) + 1}`,
  user: { name: `u${id % 3}` },
  tag: 'new',
  unmapped: { depth: id / 2 },
});

let db: Connection;
const other = new FaultProxy();

before(async () => {
  await Promise.all([
    createIndex('described_orders', { mappings }, range(6).map(order)),
    createIndex('described_orders_old', { mappings }, range(6, 7).map(order)),
    createIndex('described_users', { mappings: fields({ name: 'keyword', city: 'keyword' }) }, [
      { name: 'u1', city: 'Oslo' },
    ]),
  ]);
  const { cluster_name: clusterName } = await cluster('GET', '');
  // A second address stands for a second cluster.
  await other.start();
  atEnd(() => other.stop());
  const common = { host, port: Number(port), clusterName, index: 'described_orders', type: 'doc' };
  const columns = [
    { name: 'buyer', type: 'varchar', jsonPath: '$.user.name', jsonType: 'keyword', ordinalPosition: '1' },
    { name: 'id', type: 'BIGINT', jsonPath: 'id', jsonType: 'integer', ordinalPosition: 0 },
    { name: 'code', type: 'integer' },
    { name: 'total', type: 'varchar(20)' },
    { name: 'at', type: 'timestamp(3) with time zone' },
    { name: 'tags', type: 'array(varchar)', jsonPath: "$['tag']" },
    { name: 'depth', type: 'double', jsonPath: 'unmapped.depth' },
    { name: 'user', type: 'row(name varchar)' },
  ];
  const directory = writeConfiguration({
    [CATALOG]: 'connector.name=elasticsearch\n',
    'elasticsearch/all.json': { ...common, tableName: 'All_Orders' },
    'elasticsearch/exact.JSON': `\ufeff${JSON.stringify({ ...common, tableName: 'orders', schemaName: 'shop', indexExactMatch: true, columns }, undefined, 1).replaceAll('\n', '\r\n')}`,
    'elasticsearch/users.json': {
      tableName: 'users',
      hostAddress: host,
      port: new URL(other.url).port,
      index: 'described_users',
    },
    'elasticsearch/wrong-type.json': { ...common, tableName: 'wrong_type', columns: [{ name: 'tag', type: 'long' }] },
    'elasticsearch/gone.json': { ...common, tableName: 'gone', index: 'described_nothing' },
    'views/v.sql': 'CREATE VIEW buyers AS SELECT DISTINCT "user.name" FROM all_orders',
  });
  db = await connect(await serve(settingsOf(directory)));
});

test('the default schema is on the search path, spelt as Grafana compares it', async () => {
  assert.deepEqual(await db.lines("SELECT current_setting('search_path'), quote_ident('default')"), [
    '"default", public|"default"',
  ]);
  assert.deepEqual(
    await db.lines(
      "SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema !~ '^(pg_|inf)' ORDER BY 1, 2",
    ),
    ['default|all_orders', 'default|buyers', 'default|users', 'default|wrong_type', 'shop|orders'],
  );
  assert.equal(await db.value('SELECT count(*) FROM buyers'), '3');
});

test('an index is a prefix unless indexExactMatch is true', async () => {
  assert.deepEqual(await db.lines('SELECT (SELECT count(*) FROM "default".all_orders), count(*) FROM shop.orders'), [
    '12|6',
  ]);
});

test('columns have the names, order, types and paths of the file', async () => {
  assert.deepEqual(await db.names('TABLE shop.orders'), [
    'id',
    'buyer',
    'code',
    'total',
    'at',
    'tags',
    'depth',
    'user',
  ]);
  assert.deepEqual(await db.lines('SELECT * FROM shop.orders WHERE id = 5'), [
    '5|u2|50|5|2024-01-06 00:00:00+00|{new}|2.5|{"name": "u2"}',
  ]);
  assert.deepEqual(await db.lines('SELECT pg_typeof(id), pg_typeof(code), pg_typeof(total) FROM shop.orders LIMIT 1'), [
    'bigint|integer|character varying',
  ]);
});

test('a column is pushed down under its field, unless its type differs', async () => {
  const sql = 'SELECT buyer, sum(id), max(id) FROM shop.orders WHERE id BETWEEN 2 AND 9999999999 GROUP BY 1 ORDER BY 1';
  assert.deepEqual(await db.lines(sql), ['u0|9|6', 'u1|4|4', 'u2|7|5']);
  assert.match(JSON.stringify(sourcesOf(await db.plan(sql))[0]!.Request!.aggs), /"user\.name"/);
  // As keywords, 10 to 60 would all sort before 9.
  assert.equal(await db.value('SELECT count(*) FROM shop.orders WHERE code > 9'), '6');
  assert.equal(await db.value("SELECT max(total) FROM shop.orders WHERE total < '40'"), '4');
});

test('tables at different addresses can be joined', async () => {
  assert.deepEqual(await db.lines('SELECT id, city FROM shop.orders JOIN users ON name = buyer ORDER BY 1'), [
    '1|Oslo',
    '4|Oslo',
  ]);
  assert.ok(other.requests.some(({ path }) => path.includes('described_users')));
});

test('what does not fit the cluster is an error that names the cause', async () => {
  assert.match(
    (await db.failure('TABLE gone')).detail!,
    /gone\.json describes it, but no index matches "described_nothing\*"/,
  );
  assert.match((await db.failure('TABLE wrong_type')).message, /"tag".*new|new.*"tag"/);
  assert.equal((await db.failure('TABLE described_users')).code, '42P01');
  const directory = writeConfiguration({
    [CATALOG]: `elasticsearch.host=${host}\nelasticsearch.port=${port}\nelasticsearch.default-schema=es`,
    'elasticsearch/t.json': { tableName: 't', index: 'described_users', clusterName: 'elsewhere' },
  });
  const second = await connect(await serve(settingsOf(directory)));
  assert.match(
    (await second.failure('TABLE t')).message,
    /t\.json names the cluster "elsewhere", but its address leads to/,
  );
  assert.deepEqual(await second.lines("SELECT city, current_setting('search_path') FROM es.described_users"), [
    'Oslo|es, public',
  ]);
});

describe('a bad table file is reported with its line', () => {
  const start = '{\n"tableName": "t", "index": "i", "host": "h",\n';
  for (const [text, message] of [
    [`${start}"port": 9300 }`, /t\.json:3: "port" names port 9300.*HTTP port/],
    [`${start}"indexExactMach": true }`, /t\.json:3: unknown key "indexExactMach". Did you mean "indexExactMatch"/],
    [`${start}"port": 1\n"type": "x" }`, /t\.json:4: it is not valid JSON: comma expected/],
    [`${start}"index": "j" }`, /t\.json:3: "index" is set twice/],
    [`${start}"columns": [\n{ "name": "a", "type": "bigitn" }] }`, /t\.json:4: "type" must be .* such as bigint/],
    [`${start}"columns": [{ "name": "a" },\n{ "name": "a" }] }`, /t\.json:4: there is already a column "a"/],
    [`${start}"columns": [{ "name": "a", "jsonPath": "$.a[0]" }] }`, /t\.json:3: "jsonPath" must name one field/],
    ['{ "tableName": "t", "host": "h", "index": "a,b" }', /t\.json:1: "index" must be/],
    ['{ "tableName": "t", "index": "i" }', /t\.json:1: "host" is missing/],
    ['', /t\.json:1: it is not valid JSON/],
  ] as const) {
    test(String(message), () => {
      const directory = writeConfiguration({ [CATALOG]: '', 'elasticsearch/t.json': text });
      assert.throws(() => readSources(settingsOf(directory)), message);
    });
  }
});

test('the shipped example is valid', () => {
  const example = readFileSync('etc/elasticsearch/orders.json.example', 'utf8');
  const { tables } = readSources(settingsOf(writeConfiguration({ 'elasticsearch/orders.json': example })));
  assert.deepEqual(
    tables.map(({ schema, name, index, columns }) => [schema, name, index, columns!.map(({ path }) => path)]),
    [['shop', 'orders', 'orders*', ['order_id', 'customer.name', 'tags']]],
  );
});

test("Presto's Hive catalog is served only if asked for", () => {
  const hiveOf = (catalog: string) => {
    const hive = 'connector.name=hive-hadoop2\nhive.metastore.uri=thrift://127.0.0.1:1\nhive.allow-drop-table=true';
    return readSources(settingsOf(writeConfiguration({ [CATALOG]: catalog, 'catalog/hive.properties': hive }))).hive;
  };
  assert.equal(hiveOf(`elasticsearch.host=${host}`), undefined);
  assert.equal(hiveOf(`elasticsearch.host=${host}\nelastigres.hive=true`)!.metastore.addresses[0]!.port, 1);
});
