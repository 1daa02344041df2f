// The files in files/ were written by Python's fastavro, with the rows below.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import { Zstd } from '@hpcc-js/wasm-zstd';
import { loadCodec, writableCodecs } from '#src/avro/codecs.js';
import { ContainerFormat } from '#src/avro/container-writer.js';
import { readBlocks } from '#src/avro/container.js';
import { AvroError, type AvroType } from '#src/avro/contract.js';
import { compileDecode } from '#src/avro/decode.js';
import { AvroInput } from '#src/avro/input.js';
import { AvroOutput } from '#src/avro/output.js';
import { compileProjection } from '#src/avro/project.js';
import { parseSchema } from '#src/avro/schema.js';

const rows = Array.from({ length: 60 }, (_, i) => [2n ** 63n - 1n - BigInt(i), i % 3 === 0 ? null : `é${i}`]);
const sample = (codec: string) => readFileSync(new URL(`files/${codec}.avro`, import.meta.url));

async function read(file: Buffer, chunkSize = file.length || 1, reader?: AvroType) {
  const count = Math.ceil(file.length / chunkSize);
  const chunks = Array.from({ length: count }, (_, i) => file.subarray(i * chunkSize, (i + 1) * chunkSize));
  const values = [];
  const out = new AvroOutput();
  for await (const { schema, count, data } of readBlocks(Readable.from(chunks))) {
    const input = new AvroInput().load(data);
    input.countItems(count);
    const [decode, { project }] = [compileDecode(reader ?? schema), compileProjection(schema, reader ?? schema)];
    const projected = new AvroInput().load(out.collect(() => Array.from({ length: count }, () => project(input, out))));
    assert.equal(input.at, input.end);
    for (let i = 0; i < count; i++) values.push(decode(projected));
  }
  return values;
}

for (const codec of ['null', 'deflate', 'snappy', 'zstandard', 'bzip2', 'xz']) {
  test(`reads another writer's ${codec} file, however it is cut into chunks`, async () => {
    for (const size of [1, 7, 100, 10_000]) assert.deepEqual(await read(sample(codec), size), rows);
  });

  test(`refuses a ${codec} file that is damaged`, async () => {
    const file = sample(codec);
    await assert.rejects(read(file.subarray(0, -3)), AvroError);
    await assert.rejects(read(file.fill(0xff, file.length - 60, file.length - 16)), AvroError);
  });
}

for (const name of writableCodecs)
  test(`writes ${name} blocks`, async () => {
    const format = new ContainerFormat('"int"', await loadCodec(name));
    const blocks = [2, 3].map((value) => Buffer.from(format.block(70_000, Buffer.alloc(70_000, 2 * value))));
    const values = await read(Buffer.concat([format.header, ...blocks]));
    assert.deepEqual(values, [...Array(70_000).fill(2), ...Array(70_000).fill(3)]);
  });

test('reads Zstandard frames that do not give their size, as Java writes them', async () => {
  const zstd = await Zstd.load();
  const compress = (data: Buffer) => Buffer.concat([zstd.compressChunk(data), zstd.compressEnd()]);
  const format = new ContainerFormat('{"type":"fixed","name":"F","size":3000000}', { name: 'zstandard', compress });
  const value = Buffer.alloc(3_000_000, 'abc');
  assert.deepEqual(await read(Buffer.concat([format.header, format.block(1, value)])), [value]);
});

test("resolves a file's schema to the reader's, with every digit of a default", async () => {
  const reader = parseSchema(`{"type":"record","name":"Other","fields":[
    {"name":"added","type":"long","default":-9223372036854775807},
    {"name":"label","aliases":["text"],"type":["string","null"]}]}`);
  assert.deepEqual(
    await read(sample('deflate'), 50, reader),
    rows.map(([, text]) => [-9223372036854775807n, text]),
  );
});

test('names what is wrong with a file', async () => {
  await assert.rejects(read(Buffer.from('id,text\n')), /not an Avro container file/);
  await assert.rejects(read(Buffer.alloc(0)), /not an Avro container file/);
  const unknown = new ContainerFormat('"int"', { name: 'lzo', compress: (data) => data });
  await assert.rejects(read(unknown.header), /codec "lzo" is not supported/);
  const nulls = new ContainerFormat('"null"', await loadCodec('null'));
  await assert.rejects(read(Buffer.concat([nulls.header, nulls.block(2 ** 27, Buffer.alloc(0))])), /more items/);
});
