// A request written for MapR, unchanged, from Java's producer to Spark and to SQL.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { loopback } from '#src/local/port.js';
import { connect, serve } from '../server/support.js';
import { sharedHadoop } from '../support/hadoop.js';
import { propertiesText } from '../support/kafka.js';
import { sharedMetastore } from '../support/metastore.js';
import { temporaryDirectory } from '../support/processes.js';
import { startRegistry } from '../support/registry.js';
import { startSpark } from '../support/spark.js';
import { Archive, java, newTopic, startWorker, until } from './connect-support.js';
import { startRelay } from './faults-support.js';

const request = `{"name":"hdfs-connector-hive","config":{"hive.integration":"true","hive.database":"db3",
 "hive.conf.dir":"/opt/mapr/hive/hive-1.2/conf","hive.metastore.uris":"thrift://localhost:9083",
 "schema.compatibility":"BACKWARD","connector.class":"io.confluent.connect.hdfs.HdfsSinkConnector",
 "tasks.max":"1","topics":"/kafka-connect:topic3","hdfs.url":"maprfs:///","flush.size":"1"}}`;

const [topic, table] = ['kafka-connect_topic3', 'kafkaconnect_topic3'];
const first = {
  type: 'record',
  name: 'visit',
  fields: [
    { name: 'id', type: 'long' },
    { name: 'host', type: 'string' },
  ],
};
const second = { ...first, fields: [...first.fields, { name: 'bytes', type: 'int', default: -1 }] };

/** The request names port 9083. It is sent only while that port, on each address of localhost, leads to our metastore. */
async function holdMetastorePort(uri: string) {
  for (const host of [loopback, '::1']) {
    const relay = await startRelay(Number(new URL(uri).port), 9083, host).catch((error: NodeJS.ErrnoException) => {
      if (error.code === 'EADDRINUSE') throw new Error(`This test needs port 9083 on ${host} to be free.`);
      if (host === loopback) throw error;
    });
    after(() => relay?.stop());
  }
}

const [hadoop, metastore, registry] = await Promise.all([sharedHadoop(), sharedMetastore(), startRegistry()]);
after(() => Promise.all([hadoop.stop(), metastore.stop(), registry.close()]));

test('POST /connectors stores Avro records as a Hive table that Spark and SQL read', async (context) => {
  const startingSpark = startSpark(metastore.uri);
  context.after(async () => (await startingSpark).stop());
  await holdMetastorePort(metastore.uri);
  await newTopic(2, topic);
  const worker = await startWorker({
    'fs.maprfs.url': hadoop.url,
    'hadoop.conf.dir': hadoop.confDirectory,
    'value.converter': 'io.confluent.connect.avro.AvroConverter',
    'value.converter.schema.registry.url': registry.url,
  });
  context.after(worker.stop);
  assert.equal((await worker.call('POST', '/connectors', request)).status, 201);

  const [old, current] = [first, second].map((schema) => registry.serializer(topic, schema));
  const values = [
    old({ id: 2n ** 63n - 1n, host: 'a' }),
    old({ id: 2n ** 53n + 1n, host: 'b' }),
    current({ id: -(2n ** 63n), host: 'c', bytes: 7 }),
    old({ id: 4n, host: 'dé' }),
  ];
  const records = values.map((value, index) => ({ partition: index % 2, value: { base64: value.toString('base64') } }));
  await java.run('send', { topic, records, producer: { 'compression.type': 'snappy' } });

  const archive = new Archive(hadoop.url, hadoop.confDirectory);
  const names = [0, 1].flatMap((partition) =>
    ['0000000000', '0000000001'].map(
      (at) => `/topics/${table}/partition=${partition}/${table}+${partition}+${at}+${at}.avro`,
    ),
  );
  await until(async () => assert.deepEqual((await archive.paths(table)).sort(), names));

  const expected = [
    { id: '9223372036854775807', host: 'a', bytes: -1, partition: '0' },
    { id: '9007199254740993', host: 'b', bytes: -1, partition: '1' },
    { id: '-9223372036854775808', host: 'c', bytes: 7, partition: '0' },
    { id: '4', host: 'dé', bytes: -1, partition: '1' },
  ];
  const spark = await startingSpark;
  await until(async () => {
    await spark.query(`refresh table db3.${table}`);
    const sql = `select cast(id as string) id, host, bytes, \`partition\` from db3.${table} order by host`;
    assert.deepEqual(await spark.query(sql), expected);
  });

  const configDirectory = temporaryDirectory();
  mkdirSync(join(configDirectory, 'catalog'));
  const sites = ['core', 'hdfs'].map((name) => join(hadoop.confDirectory, `${name}-site.xml`));
  const catalog = {
    'connector.name': 'hive',
    'hive.metastore.uri': metastore.uri,
    'hive.config.resources': sites.join(),
  };
  writeFileSync(join(configDirectory, 'catalog/hive.properties'), propertiesText(catalog));
  const { client } = await connect(await serve({ configDirectory }));
  const { rows } = await client.query(`select * from db3.${table} order by host`);
  assert.deepEqual(
    rows,
    expected.map((row) => ({ ...row, bytes: String(row.bytes) })),
  );
  await worker.tasksAre('hdfs-connector-hive', 'RUNNING');
});
