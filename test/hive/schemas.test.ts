import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { schemaOfColumns } from '#src/hive/column-schema.js';
import type { AvroTable } from '#src/hive/contract.js';
import { hiveColumnsOf } from '#src/hive/hive-types.js';
import { partitionName, partitionValues } from '#src/hive/partition-names.js';
import { externalAvroTableStruct, readTable } from '#src/hive/records.js';
import { schemaParameters, shouldTakeSchema } from '#src/hive/schema-change.js';
import { layOutTable, parseRecord } from '#src/hive/table-layout.js';
import { avroTable, fieldKeys, logical, plainKeys, record } from './support.js';

test('partition names give their values back', () => {
  assert.equal(partitionName(['a', 'b'], ['x/y=1 é%', '']), 'a=x%2Fy%3D1 é%25/b=__HIVE_DEFAULT_PARTITION__');
  const value = fc.option(fc.string({ unit: 'binary-ascii', minLength: 1 }));
  const roundTrip = (values: (string | null)[]) =>
    assert.deepEqual(partitionValues(partitionName(['a', 'b'], values)), values);
  fc.assert(fc.property(fc.tuple(value, value), roundTrip), { seed: 8 });
});

test("Hive's types become Avro's and come back", () => {
  const types = [
    'boolean',
    'bigint',
    'binary',
    'date',
    'timestamp',
    'decimal(12,3)',
    'void',
    'uniontype<int,string>',
    'map<string,array<struct<a:float,b:struct<c:double>>>>',
  ];
  const columns = types.map((type, i) => ({ name: `c${i}`, type }));
  assert.deepEqual(hiveColumnsOf(parseRecord(schemaOfColumns(columns))), columns);
  for (const type of ['interval_day_time', 'array<int', 'int>', 'struct<a>', '', 'array<'.repeat(10_000)])
    assert.throws(() => schemaOfColumns([{ name: 'c', type }]), /column c has the type/);
});

test('a schema that Hive cannot show is refused', () => {
  const refusals: [object, RegExp][] = [
    [record({ next: ['null', 'row'] }), /row contains itself/],
    [record({ id: 'int', ID: 'int' }), /two fields that Hive would call id/],
    [record({ n: logical('bytes', 'decimal', { precision: 64 }) }), /at most 38 digits/],
    [{ type: 'string' }, /not a record/],
  ];
  for (const [schema, message] of refusals) assert.throws(() => layOutTable(avroTable(schema)), message);
});

test('a schema that is small as text and vast as columns is refused', () => {
  let type: object = record({ a: 'int' }, 'level0');
  for (let level = 1; level < 40; level++) type = record({ a: type, b: `level${level - 1}` }, `level${level}`);
  assert.throws(() => layOutTable(avroTable(type)), /too large/);
});

const layouts: [Record<string, unknown>, AvroTable['partitionKeys'], string][] = [
  [{ id: 'int', Land: ['null', 'string'] }, fieldKeys('Land'), 'id int / land string'],
  [{ id: 'int', n: 'int', ok: 'boolean' }, fieldKeys('n', 'ok'), 'id int / n bigint, ok boolean'],
  [{ id: 'int', day: logical('int', 'date') }, fieldKeys('day'), 'id int / day date'],
  [{ land: 'string' }, fieldKeys('land'), 'land string / land_partition string'],
  [{ id: 'int', x: 'double' }, fieldKeys('x'), 'id int, x double / x_partition string'],
  [
    { Partition: 'int', partition_partition: 'int' },
    plainKeys('partition'),
    'partition int, partition_partition int / partition_partition_partition string',
  ],
  [{ id: 'int' }, plainKeys('A.b'), 'id int / a_b string'],
];

for (const [fields, partitionKeys, expected] of layouts) {
  test(`columns and keys: ${expected}`, () => {
    const table = avroTable(record(fields), { partitionKeys });
    const layout = layOutTable(table);
    const lists = [layout.columns, layout.partitionKeys].map((list) =>
      list.map(({ name, type }) => `${name} ${type}`).join(', '),
    );
    assert.equal(lists.join(' / '), expected);
    assert.deepEqual(layOutTable(table, layout.partitionKeys), layout);
  });
}

test('which of two schemas a table keeps', async () => {
  const [narrow, wide] = [record({ id: 'int' }), record({ id: 'long', note: ['null', 'string'] })];
  const takes = async (present: AvroTable, offered: AvroTable) => {
    const layout = layOutTable(present);
    const parameters = await schemaParameters(present, layout);
    const table = readTable(externalAvroTableStruct({ ...present, ...layout, parameters }, 'me'));
    return shouldTakeSchema(table, offered, layOutTable(offered));
  };
  const [first, second] = [avroTable(narrow, { schemaVersion: 1 }), avroTable(wide, { schemaVersion: 2 })];
  assert.equal(await takes(first, first), false);
  assert.equal(await takes(first, second), true);
  assert.equal(await takes(second, first), false);
  assert.equal(await takes(avroTable(narrow), second), true);
  assert.equal(await takes(avroTable(wide), first), false);
  await assert.rejects(
    takes(first, avroTable(record({ id: 'int', must: 'int' }))),
    /must is missing and has no default/,
  );
});
