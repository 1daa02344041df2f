import assert from 'node:assert/strict';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { MetastoreError, type AvroTable, type HiveTables } from '#src/hive/contract.js';
import { SinkFailure } from '#src/sink/contract.js';
import { plainJson, recordsOf, sinkOf, store } from './support.js';

const byField = (names: string) => ({
  'partitioner.class': 'io.confluent.connect.hdfs.partitioner.FieldPartitioner',
  'partition.field.name': names,
});

async function placeOf(config: Record<string, string>, value: string) {
  const { files, bad } = await store(config, [value]);
  return files[0] ? dirname(files[0].name) : bad[0]!;
}

test("field values are escaped as Hive does, and stay in the topic's directory", async () => {
  for (const [value, directory] of [
    ['"../../x"', 'k=..%2F..%2Fx'],
    ['"a=b:c%\\u0000 é+"', 'k=a%3Db%3Ac%25%00 é+'],
    ['9223372036854775807', 'k=9223372036854775807'],
    ['true', 'k=true'],
    ['null', 'k=__HIVE_DEFAULT_PARTITION__'],
    ['{}', '0: Field k must be a string, a number or a boolean to partition by.'],
    [`"${'é'.repeat(127)}"`, "0: Field k is too long for a directory's name of 255 bytes."],
  ])
    assert.equal(await placeOf({ ...plainJson, ...byField('k') }, `{"k":${value}}`), directory);
});

test('a field of plain JSON may be nested, dotted, escaped or given twice', async () => {
  for (const [document, value] of [
    ['{"a":{"b":{"c":1}}}', '1'],
    ['{"a":{"b.c":2,"b":{"c":0}}}', '2'],
    ['{"a.b.c" : 3,"a":{"b":{"c":0}}}', '3'],
    [String.raw`{"\u0061":{"b":{"cc":0,"c":0,"\u0063":4}}}`, '4'],
    ['{"x":{"a.b.c":0},"a":[{"b.c":0}]}', '__HIVE_DEFAULT_PARTITION__'],
    ['{"x":1}', '__HIVE_DEFAULT_PARTITION__'],
  ])
    assert.equal(await placeOf({ ...plainJson, ...byField('a.b.c') }, document), `a.b.c=${value}`);
});

const order = JSON.stringify({
  schema: {
    type: 'struct',
    fields: [
      { field: 'shop-id', type: 'int32' },
      { field: 'buyer', type: 'struct', optional: true, fields: [{ field: 'city', type: 'string' }] },
      { field: 'day', type: 'int32', name: 'org.apache.kafka.connect.data.Date' },
    ],
  },
  payload: { 'shop-id': 7, buyer: { city: 'Oslo' }, day: 19_782 },
});

test('fields of a schema may be nested, renamed or dates', async () => {
  assert.equal(await placeOf(byField('day, buyer.city,shop-id'), order), 'day=2024-02-29/buyer.city=Oslo/shop-id=7');
  assert.equal(await placeOf(byField('nothing'), order), '0: The record has no field nothing to partition by.');
  const daily = { 'partitioner.class': 'Daily', 'timestamp.extractor': 'RecordField', 'timestamp.field': 'day' };
  assert.equal(await placeOf({ ...daily, timezone: 'America/Denver' }, order), 'year=2024/month=02/day=29');
});

const hourly = (timezone: string) => ({ 'partitioner.class': 'HourlyPartitioner', timezone });
const formatted = (format: string, minutes: number, locale = 'en') => ({
  'partitioner.class': 'TimeBasedPartitioner',
  'path.format': format,
  'partition.duration.ms': String(minutes * 60_000),
  locale,
});
for (const [config, time, directory] of [
  [hourly('UTC'), 1709251199999, 'year=2024/month=02/day=29/hour=23'],
  [hourly('UTC'), -1, 'year=1969/month=12/day=31/hour=23'],
  [hourly('Asia/Kolkata'), '2024-02-29T18:30:00Z', 'year=2024/month=03/day=01/hour=00'],
  [hourly('Europe/Paris'), '2024-03-31T01:00:00Z', 'year=2024/month=03/day=31/hour=03'],
  [hourly('Europe/Paris'), '2024-10-27T01:30:00Z', 'year=2024/month=10/day=27/hour=02'],
  [hourly('Europe/Paris'), '2024-07-01T00:59:59.9999', 'year=2024/month=07/day=01/hour=00'],
  [hourly('Europe/Paris'), '2024-03-31T02:30:00', 'year=2024/month=03/day=31/hour=03'],
  [hourly('Europe/Paris'), '2024-07-01T00:30:00-02:00', 'year=2024/month=07/day=01/hour=04'],
  [hourly('Australia/Adelaide'), '2024-10-05T16:29:00Z', 'year=2024/month=10/day=06/hour=01'],
  [hourly('Australia/Adelaide'), '2024-10-05T16:31:00Z', 'year=2024/month=10/day=06/hour=03'],
  [hourly('-08:00'), '2024-01-05 07:10:00', 'year=2024/month=01/day=05/hour=07'],
  [formatted("/'dt'=YYYY-MM-dd/'t'=HH:mm/", 15), '2024-12-30T10:44:00Z', 'dt=2024-12-30/t=10%3A30'],
  [formatted("xxxx/'w'ww/yy MMMM", 1440, 'fr_FR'), '2024-12-30', '2025/w01/24 décembre'],
  [hourly('UTC'), '01/02/2024', '0: Field timestamp is not a time in the years 1 to 9999.'],
  [hourly('UTC'), null, '0: Field timestamp is not a time in the years 1 to 9999.'],
] as const)
  test(`${time} goes to ${directory}`, async () => {
    const byTime = { ...plainJson, ...config, 'timestamp.extractor': 'RecordField' };
    assert.equal(await placeOf(byTime, JSON.stringify({ timestamp: time })), directory);
  });

/** Stands for the metastore's client, to inject its faults. test/sink has the real one. */
function flakyHive() {
  const state = { error: undefined as Error | undefined, calls: 0, table: undefined as AvroTable | undefined };
  const partitions = new Map<string, string>();
  const hive: HiveTables = {
    async ensureTable(table, added = []) {
      state.calls++;
      if (state.error) throw state.error;
      state.table = table;
      for (const { values, location } of added) partitions.set(values.join(), location);
    },
    close() {},
  };
  return { hive, state, partitions };
}

async function until(condition: () => boolean) {
  while (!condition()) await sleep(10);
}

const withHive = { 'schema.compatibility': 'BACKWARD', 'retry.backoff.ms': '0', 'flush.size': '1' };

test('files are committed during an outage of the metastore, which then catches up', async () => {
  const { hive, state, partitions } = flakyHive();
  state.error = new MetastoreError('outage', 'down');
  const { sink, root, rows, warnings } = await store({ ...withHive, ...byField('shop-id,buyer.city') }, [order], {
    hive,
  });
  await until(() => state.calls > 1);
  assert.deepEqual([rows.length, warnings.length], [1, 1]);
  state.error = undefined;
  await until(() => partitions.size > 0);
  assert.deepEqual([...partitions], [['7,Oslo', `file://${root}/topics/t/shop-id=7/buyer.city=Oslo`]]);
  assert.deepEqual(state.table!.partitionKeys, [
    { name: 'shop_id', isField: true },
    { name: 'buyer_city', isField: false },
  ]);
  await sink.close();
});

test('partitions that a dead worker never registered are added by the next', async () => {
  const config = { ...withHive, ...plainJson, ...byField('k') };
  const { root } = await store(config, ['{"k":"a/b"}', '{"k":2}']);
  const { hive, partitions } = flakyHive();
  const { open, sink } = await sinkOf(config, { root, hive });
  await open();
  await sink.close();
  assert.deepEqual([...partitions.keys()].sort(), ['2', 'a/b']);
});

test("the metastore's refusal fails the task", async () => {
  const { hive, state } = flakyHive();
  state.error = new MetastoreError('refusal', 'the table has other files');
  const { open, warnings } = await sinkOf(withHive, { hive });
  const writer = await open();
  await writer.write(recordsOf([order]));
  await until(() => warnings.length > 0);
  await assert.rejects(writer.tick(), SinkFailure);
});
