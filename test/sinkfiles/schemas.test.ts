import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { SinkFailure } from '#src/sink/contract.js';
import { exactType, framed, startRegistry } from '../support/registry.js';
import { readFiles, recordsOf, sinkOf, store } from './support.js';

const registry = await startRegistry();
after(() => registry.close());

const avro = {
  'value.converter': 'io.confluent.connect.avro.AvroConverter',
  'value.converter.schema.registry.url': registry.url,
};
const record = (...fields: object[]) => ({ type: 'record', name: 'Row', namespace: 'shop', fields });
const id = { name: 'id', type: 'long' };
const note = { name: 'note', type: 'string', default: '-' };
const big = 2n ** 63n - 1n;

const v1 = registry.serializer('t', record(id));
const v2 = registry.serializer('t', record(note, id));
const v3 = registry.serializer('t', record(id, { name: 'must', type: 'int' }));
const mixed = [v1({ id: 1n }), v2({ id: big, note: 'n' }), v1({ id: 3n })];

for (const [mode, expected] of Object.entries({
  NONE: [[{ id: 1n }], [{ id: big, note: 'n' }], [{ id: 3n }]],
  BACKWARD: [
    [{ id: 1n }],
    [
      { id: big, note: 'n' },
      { id: 3n, note: '-' },
    ],
  ],
  FULL: [
    [{ id: 1n }],
    [
      { id: big, note: 'n' },
      { id: 3n, note: '-' },
    ],
  ],
  FORWARD: [[{ id: 1n }, { id: big }, { id: 3n }]],
}))
  test(`schema.compatibility=${mode}`, async () => {
    const { files, warnings } = await store({ ...avro, 'schema.compatibility': mode }, mixed);
    assert.deepEqual(
      files.map(({ rows }) => rows),
      expected,
    );
    assert.equal(
      warnings.some((warning) => warning.includes('lose field note')),
      mode === 'FORWARD',
    );
  });

test("the table's schema outlasts a restart, and refuses one that cannot read its files", async () => {
  const config = { ...avro, 'schema.compatibility': 'BACKWARD' };
  const { root } = await store(config, [v2({ id: 1n, note: 'n' })]);
  const { rows, bad } = await store(config, [v1({ id: 2n }), v3({ id: 3n, must: 1 })], { root });
  assert.deepEqual(rows, [
    { id: 1n, note: 'n' },
    { id: 2n, note: '-' },
  ]);
  assert.match(bad[0]!, /^2: .*BACKWARD.*field must is missing and has no default/);
});

test('without versions, the schema with more fields or wider types is the newer', async () => {
  const json = (type: string, extra: object[], payload: object) =>
    JSON.stringify({ schema: { type: 'struct', fields: [{ field: 'a', type }, ...extra] }, payload });
  const b = [{ field: 'b', type: 'string', optional: true }];
  const values = [json('int32', [], { a: 1 }), json('int32', b, { a: 2, b: 'x' }), json('int64', b, { a: 3 })];
  const { files, bad } = await store({ 'schema.compatibility': 'BACKWARD' }, [
    ...values,
    values[0]!,
    json('string', [], { a: '' }),
  ]);
  assert.deepEqual(
    files.map(({ rows }) => rows),
    [
      [{ a: 1 }],
      [{ a: 2, b: 'x' }],
      [
        { a: 3n, b: null },
        { a: 1n, b: null },
      ],
    ],
  );
  assert.match(bad.join(), /^4: .*field a is int, which cannot be read as string/);
});

test("a decimal that becomes a string is refused, and its characters are not stored as a decimal's bytes", async () => {
  const json = (price: object) =>
    JSON.stringify({ schema: { type: 'struct', fields: [{ field: 'price', ...price }] }, payload: { price: '12' } });
  const decimal = { type: 'bytes', name: 'org.apache.kafka.connect.data.Decimal', parameters: { scale: '2' } };
  const values = [json(decimal).replace('"12"', '12'), json({ type: 'string' })];
  const { rows, bad } = await store({ 'schema.compatibility': 'BACKWARD' }, values);
  assert.deepEqual(rows, [{ price: Buffer.from('04b0', 'hex') }]);
  assert.match(bad.join(), /^1: .*field price is decimal\(38,2\), which cannot be read as string/);
});

test("a symbol that the table's enum lacks is kept by a new schema, or else its loss is told", async () => {
  const sized = (...symbols: string[]) =>
    record({ name: 'size', type: { type: 'enum', name: 'Size', symbols, default: 's' } });
  // Under subjects of their own, both have the version 1.
  const values = [
    registry.serializer('few', sized('s'))({ size: 's' }),
    registry.serializer('more', sized('s', 'l'))({ size: 'l' }),
  ];
  const backward = await store({ ...avro, 'schema.compatibility': 'BACKWARD' }, values);
  assert.deepEqual(backward.rows, [{ size: 's' }, { size: 'l' }]);
  const forward = await store({ ...avro, 'schema.compatibility': 'FORWARD' }, values);
  assert.deepEqual(forward.rows, [{ size: 's' }, { size: 's' }]);
  assert.match(forward.warnings.join(), /lose the symbol l of field size/);
});

test('a file keeps the logical types and properties of the registered schema', async () => {
  const schema = record({ name: 'at', type: { type: 'long', logicalType: 'timestamp-micros' }, doc: 'when', mine: 1 });
  const { files } = await store(avro, [registry.serializer('other', schema)({ at: big })]);
  assert.deepEqual([files[0]!.schema, files[0]!.rows], [schema, [{ at: big }]]);
});

test('values that are not records, and records that may be null', async () => {
  const nullable = registry.serializer('other', ['null', record(id)]);
  const { rows, bad, writer } = await store(avro, [
    registry.serializer('other', 'string')('text'),
    framed(registry.register('other-value', 'bytes'), Buffer.from('raw')),
    nullable({ id: 1n }),
    nullable(null),
  ]);
  assert.deepEqual(
    [rows, bad, writer.committedOffset],
    [[{ value: 'text' }, { value: Buffer.from('raw') }, { id: 1n }], [], 4],
  );
});

test('a referenced schema is written into the file', async () => {
  const point = { type: 'record', name: 'geo.Point', fields: [{ name: 'x', type: 'int' }] };
  registry.register('geo/point', point);
  const line = record({ name: 'from', type: 'geo.Point' }, { name: 'to', type: ['null', 'geo.Point'] });
  const schemaId = registry.register('line', line, [{ name: 'geo.Point', subject: 'geo/point', version: 1 }]);
  const { rows } = await store(avro, [framed(schemaId, Buffer.from([2, 2, 4]))]);
  assert.deepEqual(rows, [{ from: { x: 1 }, to: { x: 2 } }]);
});

test('a header may name the schema', async () => {
  const { open, root } = await sinkOf({ ...avro, 'flush.size': '1' });
  const guid = Buffer.concat([Buffer.from([1]), Buffer.alloc(15), Buffer.from([1])]);
  const value = exactType(record(id)).toBuffer({ id: 0n });
  const writer = await open();
  await writer.write([{ offset: 0, timestamp: 0, value, headers: [['__value_schema_id', guid]] }]);
  await writer.flush();
  assert.deepEqual((await readFiles(root))[0]!.rows, [{ id: 0n }]);
});

test('bad Avro values are named, and the registry is asked once about each schema', async () => {
  const good = v1({ id: big });
  const unknown = framed(999, Buffer.from([2]));
  const before = registry.requests;
  const { rows, bad } = await store(avro, [
    '{}',
    good.subarray(0, -1),
    Buffer.concat([good, good]),
    unknown,
    unknown,
    good,
  ]);
  assert.deepEqual([rows, registry.requests - before], [[{ id: big }], 3]);
  assert.match(
    bad.join('\n'),
    /^0: .*magic byte.*\n1: .*ends in the middle.*\n2: .*longer than.*\n3: .*ids\/999.*\n4: /,
  );
});

test("a registry's outage or refusal is no bad record", async () => {
  const { open, bad } = await sinkOf({ ...avro, 'value.converter.basic.auth.user.info': 'me:secret' });
  const write = async () => (await open()).write(recordsOf(mixed));
  registry.failWith = 503;
  await assert.rejects(
    write(),
    (error: Error) => !(error instanceof SinkFailure) && /not available/.test(error.message),
  );
  registry.failWith = 404;
  await assert.rejects(write(), SinkFailure);
  registry.failWith = undefined;
  registry.login = 'me:other';
  await assert.rejects(write(), (error: Error) => error instanceof SinkFailure && !error.message.includes('secret'));
  registry.login = 'me:secret';
  await write();
  registry.login = undefined;
  assert.deepEqual(bad, []);
});

test('the next registry is asked when one is down', async () => {
  const down = await startRegistry();
  down.failWith = 500;
  const { rows } = await store(
    { ...avro, 'value.converter.schema.registry.url': `${down.url},${registry.url}` },
    mixed,
  );
  await down.close();
  assert.deepEqual([rows.length, down.requests], [3, 1]);
});
