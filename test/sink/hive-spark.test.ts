// Spark reads what the sink wrote, and the server reads what Spark wrote.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { findMetastore } from '#src/config/hive-settings.js';
import { Metastore } from '#src/hive/metastore.js';
import { DEFAULT_PARTITION } from '#src/hive/partition-names.js';
import { openSink } from '#src/sink/sink.js';
import { atEnd, connect, range, serve } from '../server/support.js';
import { sharedHadoop } from '../support/hadoop.js';
import { sharedMetastore } from '../support/metastore.js';
import { startSpark } from '../support/spark.js';

const [hadoop, server] = await Promise.all([sharedHadoop(), sharedMetastore()]);
atEnd(() => Promise.all([server.stop(), hadoop.stop()]));
const spark = await startSpark(server.uri);
atEnd(spark.stop);
const metastore = new Metastore(findMetastore({ uris: server.uri }));
atEnd(() => metastore.close());
process.env.HADOOP_CONF_DIR = hadoop.confDirectory;
const sql = await connect(await serve({ metastore: server.uri }));
const database = `spark_${randomUUID().slice(0, 8)}`;
atEnd(() => spark.query(`DROP DATABASE ${database} CASCADE`));

const field = (name: string, type: string, more = {}) => ({ field: name, type, optional: true, ...more });
const FIRST_TIME = Date.UTC(2024, 11, 31, 22, 30);

/** Each batch is Connect's fields and payloads, in JSON. Records take turns on two partitions, 20 minutes apart. */
async function sink(topic: string, config: object, ...batches: [fields: object[], payloads: string[]][]) {
  const opened = await openSink(
    {
      topics: topic,
      'hdfs.url': hadoop.url,
      'hadoop.conf.dir': hadoop.confDirectory,
      'topics.dir': `/${database}`,
      'flush.size': '4',
      'hive.integration': 'true',
      'hive.metastore.uris': server.uri,
      'hive.database': database,
      'schema.compatibility': 'BACKWARD',
      ...config,
    },
    { workerDefaults: {}, warn: console.error },
  );
  const hooks = { badRecord: (_: unknown, error: Error) => assert.fail(error) };
  const writers = [await opened.openPartition(topic, 0, hooks), await opened.openPartition(topic, 1, hooks)];
  let offset = 0;
  for (const [fields, payloads] of batches) {
    for (const payload of payloads) {
      const value = Buffer.from(`{"schema":${JSON.stringify({ type: 'struct', fields })},"payload":${payload}}`);
      await writers[offset % 2].write([{ offset, timestamp: FIRST_TIME + 1_200_000 * offset++, value }]);
    }
    for (const writer of writers) await writer.flush();
    // The sink tells the metastore in the background.
    const count = () => sql.value(`SELECT count(*) FROM ${database}.${topic}`).catch(String);
    for (const deadline = Date.now() + 120_000; (await count()) !== String(offset);) {
      assert.ok(Date.now() < deadline, `${topic} has ${await count()} of ${offset} rows`);
      await sleep(200);
    }
  }
  for (const writer of writers) await writer.abandon();
  await opened.close();
}

/** Spark and the server must both give these lines for the columns, the first of which orders the rows. */
async function assertBothRead(table: string, columns: string[], expected: string[]) {
  const from = `FROM ${database}.${table} t ORDER BY t.${columns[0]}`;
  // Spark shows the default partition's name in a key of type string.
  const rows = await spark.query(
    `SELECT ${columns.map((name) => `nullif(CAST(\`${name}\` AS string), '${DEFAULT_PARTITION}') AS \`_${name}\``).join()} ${from}`,
  );
  assert.deepEqual(
    rows.map((row) =>
      Object.values(row as Record<string, string | null>)
        .map((value) => value ?? 'NULL')
        .join('|'),
    ),
    expected,
  );
  assert.deepEqual(await sql.lines(`SELECT ${columns.map((name) => `"${name}"`).join()} ${from}`), expected);
}

const ids = range(9, 0);
const partitioner = (name: string) => ({
  'partitioner.class': `io.confluent.connect.storage.partitioner.${name}Partitioner`,
});
const idsOnly: [object[], string[]] = [[field('id', 'int32')], ids.map((id) => `{"id":${id}}`)];
const timeParts = (id: number) => new Date(FIRST_TIME + 1_200_000 * id).toISOString().split(/\D/);

for (const codec of ['null', 'deflate', 'snappy']) {
  test(`the default partitioner, with the codec ${codec}`, async () => {
    const fields = [
      field('id', 'int32'),
      field('big', 'int64'),
      field('Text', 'string'),
      field('price', 'bytes', { name: 'org.apache.kafka.connect.data.Decimal', parameters: { scale: '2' } }),
      field('day', 'int32', { name: 'org.apache.kafka.connect.data.Date' }),
    ];
    const big = (id: number) => 2n ** 63n - 1n - BigInt(id);
    const payloads = ids.map((id) => `{"id":${id},"big":${big(id)},"Text":"é😀${id}","price":"/w==","day":${id}}`);
    await sink(`plain_${codec}`, { 'avro.codec': codec }, [fields, payloads]);
    const expected = ids.map((id) => `${id}|${big(id)}|é😀${id}|-0.01|1970-01-0${id + 1}|${id % 2}`);
    await assertBothRead(`plain_${codec}`, ['id', 'big', 'text', 'price', 'day', 'partition'], expected);
  });
}

test('the field partitioner, with values that need escaping', async () => {
  const places = ['a/b', 'x=y', '100%', 'a+b c', 'é:#?', null, 'US', 'us', '%41'];
  const fields = [field('id', 'int32'), field('place', 'string'), field('size', 'int32')];
  const payloads = ids.map((id) => JSON.stringify({ id, place: places[id], size: -(id % 2) }));
  await sink('by_field', { ...partitioner('Field'), 'partition.field.name': 'place,size' }, [fields, payloads]);
  await assertBothRead(
    'by_field',
    ['id', 'place', 'size'],
    ids.map((id) => `${id}|${places[id] ?? 'NULL'}|${-(id % 2) || 0}`),
  );
});

const byTime = { 'timestamp.extractor': 'Record', timezone: 'UTC', locale: 'en' };

test('the hourly partitioner', async () => {
  await sink('hourly', { ...partitioner('Hourly'), ...byTime }, idsOnly);
  await assertBothRead(
    'hourly',
    ['id', 'year', 'month', 'day', 'hour'],
    ids.map((id) => [id, ...timeParts(id).slice(0, 4)].join('|')),
  );
});

test('the time partitioner', async () => {
  const format = { 'path.format': "'dt'=YYYY-MM-dd", 'partition.duration.ms': '3600000' };
  await sink('timed', { ...partitioner('TimeBased'), ...byTime, ...format }, idsOnly);
  await assertBothRead(
    'timed',
    ['id', 'dt'],
    ids.map((id) => `${id}|${timeParts(id).slice(0, 3).join('-')}`),
  );
});

test('the daily partitioner, with fields named like its keys from the start and later', async () => {
  const fields = [field('id', 'int32'), field('year', 'int32')];
  await sink(
    'daily',
    { ...partitioner('Daily'), ...byTime },
    [fields, ['{"id":0,"year":1066}']],
    [[...fields, field('day', 'string')], ['{"id":1,"year":1492,"day":"Friday"}']],
  );
  await assertBothRead(
    'daily',
    ['id', 'year', 'year_partition', 'day_field', 'day'],
    ['0|1066|2024|NULL|31', '1|1492|2024|Friday|31'],
  );
});

test('after schema changes, the last of which is too long for the metastore', async () => {
  const many = range(100).map((i) => field(`extra_${i}`, 'string'));
  await sink(
    'changed',
    {},
    [
      [field('id', 'int32'), field('gone', 'boolean')],
      ['{"id":0,"gone":true}', '{"id":1}'],
    ],
    [[field('rank', 'string', { default: 'none' }), field('id', 'int64')], ['{"id":2,"rank":"first"}']],
    [
      [field('rank', 'string', { default: 'none' }), field('id', 'int64'), ...many],
      ['{"id":3000000000,"extra_100":"x"}'],
    ],
  );
  assert.ok((await metastore.table(database, 'changed'))!.parameters['avro.schema.url']);
  await assertBothRead(
    'changed',
    ['id', 'rank', 'extra_100'],
    ['0|none|NULL', '1|none|NULL', '2|first|NULL', '3000000000|none|x'],
  );
});

test('the server reads a table that Spark declared by its columns and wrote', async () => {
  await spark.query(`CREATE DATABASE IF NOT EXISTS ${database}`);
  await spark.query(`CREATE TABLE ${database}.theirs (id bigint COMMENT 'The key', Small tinyint, f float, price decimal(38,10),
      name varchar(10), raw binary, day date, at timestamp, list array<string>,
      nest struct<Inner:map<string,array<decimal(5,1)>>,at:timestamp>)
    PARTITIONED BY (on date, n int) STORED AS AVRO LOCATION '${hadoop.url}/${database}/theirs'`);
  await spark.query(`INSERT INTO ${database}.theirs VALUES
    (-9223372036854775808, 7, 0.1, -1234567890123456789012345678.0123456789, 'é', X'00ff', DATE '1969-12-31',
      TIMESTAMP '1969-12-31 23:59:59.999', array('a', NULL),
      named_struct('Inner', map('K', array(1.5, NULL)), 'at', TIMESTAMP '2024-02-29 01:02:03.5'), DATE '2024-02-29', -1),
    (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`);
  assert.deepEqual(await sql.lines(`SELECT * FROM ${database}.theirs ORDER BY id`), [
    '-9223372036854775808|7|0.1|-1234567890123456789012345678.0123456789|é|\\x00ff|1969-12-31|1969-12-31 23:59:59.999+00|' +
      '{a,NULL}|{"at": "2024-02-29T01:02:03.5+00:00", "inner": {"K": [1.5, null]}}|2024-02-29|-1',
    `2${'|NULL'.repeat(11)}`,
  ]);
  assert.equal(await sql.value(`SELECT col_description('${database}.theirs'::regclass, 1)`), 'The key');
});

test('a table in another format is not listed, and a query is told why', async () => {
  await spark.query(`CREATE DATABASE IF NOT EXISTS ${database}`);
  await spark.query(
    `CREATE TABLE ${database}.text (id int) STORED AS TEXTFILE LOCATION '${hadoop.url}/${database}/text'`,
  );
  const { code, message } = await sql.failure(`SELECT * FROM ${database}.text`);
  assert.equal(code, '0A000');
  assert.match(message, /not stored as Avro, but with .*LazySimpleSerDe/);
  assert.deepEqual(
    await sql.lines(`SELECT tablename FROM pg_tables WHERE schemaname = '${database}' AND tablename = 'text'`),
    [],
  );
});
