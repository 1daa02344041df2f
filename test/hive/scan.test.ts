import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import type { RecordType } from '#src/avro/contract.js';
import { parseSchema } from '#src/avro/schema.js';
import { LocalFileSystem } from '#src/hdfs/local.js';
import { scan } from '#src/hive/scan.js';
import { TupleEncoder } from '#src/hive/tuple-encoder.js';
import { avroFile, record, scratchDirectory } from './support.js';

const ROWS = 300;
const path = join(scratchDirectory(), 'a.avro');
const rows = Array.from({ length: ROWS }, (_, id) => ({ id }));
const content = await avroFile(record({ id: 'int' }), rows, 'null', 1);
writeFileSync(path, content);

/** A tuple without columns has two bytes. */
async function count(listedLength: number, encoder = new TupleEncoder([]), signal = new AbortController().signal) {
  let bytes = 0;
  const file = { system: new LocalFileSystem('/'), path, length: listedLength, keys: [] };
  for await (const chunk of scan([file], encoder, signal)) bytes += chunk.length;
  return bytes / 2;
}

test('a file that has grown since it was listed is read to its end, and one that has shrunk is refused', async () => {
  for (const length of [10, content.length - 1, content.length]) assert.equal(await count(length), ROWS);
  await assert.rejects(count(content.length + 1), /and now has/);
});

test('text that is not UTF-8, deep in a column that is not wanted, fails no query', () => {
  const schema = parseSchema(record({ inner: record({ text: 'string' }, 'inner'), id: 'int' })) as RecordType;
  const encoder = new TupleEncoder([schema.fields[1]]);
  const chunks = [...encoder.encode({ schema, count: 1, data: Buffer.from('02ff0e', 'hex') }), encoder.take()];
  assert.equal(Buffer.concat(chunks).toString('hex'), '0001' + '00000004' + '00000007');
});

test('a long run of blocks that are in memory lets other work in, such as a cancel', async ({ mock }) => {
  let now = 0;
  mock.method(performance, 'now', () => ++now);
  const [encoder, cancel] = [new TupleEncoder([]), new AbortController()];
  const encode = encoder.encode.bind(encoder);
  const blocks = mock.method(encoder, 'encode', (block: Parameters<typeof encode>[0]) => {
    setImmediate(() => cancel.abort());
    return encode(block);
  });
  await assert.rejects(count(content.length, encoder, cancel.signal), /aborted/);
  assert.ok(blocks.mock.callCount() < 10);
});
