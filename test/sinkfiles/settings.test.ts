import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkSinkConfig, readSinkConfig } from '#src/sink/config.js';
import { kafkaTopicOf, tableNameOf } from '#src/sink/names.js';

const base = { topics: 't', 'hdfs.url': 'file:///', 'flush.size': '1' };

for (const [name, topic, table] of [
  ['/test-12:test1', 'test-12_test1', 'test12_test1'],
  ['/apps/kafka-connect:topic3', 'apps_kafka-connect_topic3', 'apps_kafkaconnect_topic3'],
  ['web.logs-2', 'web.logs-2', 'weblogs2'],
])
  test(`${name} reads ${topic} into ${table}`, () => {
    assert.deepEqual([kafkaTopicOf(name!), tableNameOf(name!), tableNameOf(topic!)], [topic, table, table]);
  });

test("the MapR connector's example is valid as it stands", () => {
  const config = {
    'hive.integration': 'true',
    'hive.database': 'db3',
    'hive.conf.dir': '/opt/mapr/hive/hive-1.2/conf',
    'hive.metastore.uris': 'thrift://localhost:9083',
    'schema.compatibility': 'BACKWARD',
    'connector.class': 'io.confluent.connect.hdfs.HdfsSinkConnector',
    'tasks.max': '1',
    topics: '/kafka-connect:topic3',
    'hdfs.url': 'maprfs:///',
    'flush.size': '1',
  };
  assert.deepEqual([...checkSinkConfig(config, { 'fs.maprfs.url': 'file:///data' })], []);
  assert.match(checkSinkConfig(config, {}).get('hdfs.url')![0]!, /fs\.maprfs\.url/);
});

const timeBased = { 'partitioner.class': 'TimeBased', 'partition.duration.ms': '1000' };
const hive = { 'hive.integration': 'true', 'hive.metastore.uris': 'thrift://localhost:9083' };
for (const [change, message] of [
  [{ 'flush.size': '' }, /^flush.size is required/],
  [{ 'flush.size': '0' }, /^flush.size must be a whole number/],
  [{ topics: '/a:b,A_b' }, /^topics lists \/a:b and A_b, which would share the table a_b/],
  [{ topics: '..' }, /^topics cannot be used/],
  [{ topics: 'a b' }, /^topics cannot be used/],
  [{ topics: ' , ' }, /^topics is required/],
  [{ 'topics.regex': 'a' }, /^topics.regex cannot be set together/],
  [{ 'topics.regex': String.raw`\Qa\E` }, /^topics.regex is not a regular expression/],
  [{ 'topics.dir': '../up' }, /^topics.dir must be a plain path/],
  [{ 'format.class': 'io.confluent.connect.hdfs.parquet.ParquetFormat' }, /^format.class must be one of AvroFormat/],
  [{ 'avro.codec': 'bzip2' }, /^avro.codec must be null or deflate or snappy or zstandard/],
  [{ 'value.converter': 'AvroConverter' }, /^value.converter.schema.registry.url is required/],
  [{ 'partitioner.class': 'FieldPartitioner' }, /^partition.field.name is required/],
  [{ ...timeBased, 'path.format': "'..'/YYYY" }, /^path.format must name directories inside/],
  [{ ...timeBased, 'path.format': 'year=YYYY' }, /^path.format has the letter r/],
  [{ ...timeBased, ...hive, 'schema.compatibility': 'full', 'path.format': 'YYYY' }, /^path.format must give each/],
  [{ timezone: 'Mars/Olympus' }, /^timezone must be a time zone/],
  [{ ...hive, 'schema.compatibility': 'full', topics: '_audit' }, /^topics cannot be used: Hive ignores/],
  [hive, /^schema.compatibility must be BACKWARD, FORWARD or FULL/],
  [{ 'hdfs.authentication.kerberos': 'true', 'connect.hdfs.principal': 'me' }, /^connect.hdfs.keytab is required/],
] as const)
  test(`refuses ${JSON.stringify(change)}`, () => {
    const problems = [...checkSinkConfig({ ...base, ...change }, {}).values()].flat();
    assert.equal(problems.length, 1);
    assert.match(problems[0]!, message);
  });

test('topics.regex matches whole names, as in Java', () => {
  const { settings } = readSinkConfig({ ...base, topics: '', 'topics.regex': String.raw`web\-\d+|db\..*` }, {});
  const matches = ['web-1', 'db.x', 'web-1x', 'xdb.x'].map((topic) => settings['topics.regex']!.test(topic));
  assert.deepEqual(matches, [true, true, false, false]);
});

test("a connector that names a converter gets none of the worker's options for it", () => {
  const worker = { 'value.converter': 'JsonConverter', 'value.converter.schemas.enable': 'false' };
  const enabled = (config: Record<string, string>) =>
    readSinkConfig(config, worker).settings['value.converter.schemas.enable'];
  assert.deepEqual([enabled(base), enabled({ ...base, 'value.converter': 'JsonConverter' })], [false, true]);
});
