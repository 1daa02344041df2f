// Damage that a healthy broker never serves.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { crc32c, createRecordsBatch } from '@platformatic/kafka';
import fc from 'fast-check';
import { slicesOf, wholeBatches } from '#src/kafka/batches.js';
import { Cursor } from '#src/kafka/record.js';
import { exactType } from '../support/registry.js';

const batchOf = (compression: 'none' | 'gzip' | 'snappy' | 'lz4' = 'none') =>
  createRecordsBatch(
    ['a', 'bb', 'ccc'].map((text) => ({ topic: 't', key: Buffer.from('k'), value: Buffer.from(text), timestamp: 1n })),
    { compression },
  ).buffer;

async function valuesOf(bytes: Buffer, from = 0) {
  const values = [];
  for await (const { records } of slicesOf({ name: 't-0', from, bytes, aborted: [] }))
    values.push(...records.map(({ value }) => String(value)));
  return values;
}

const resealed = (batch: Buffer) => (batch.writeUInt32BE(crc32c(batch.subarray(21)), 17), batch);

test('varints of every length, which Avro writes as Kafka does', () => {
  const numbers = fc.tuple(fc.integer(), fc.nat(20)).map(([digits, shift]) => digits * 2 ** shift);
  const property = fc.property(numbers, (value) => {
    const buffer = exactType('long').toBuffer(BigInt(value));
    const cursor = new Cursor(buffer);
    assert.deepEqual([cursor.varint(), cursor.at], [value, buffer.length]);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test('a batch that is cut short waits for the next fetch', () => {
  const batch = batchOf();
  for (let cut = 0; cut < batch.length; cut++) {
    assert.equal(wholeBatches('t-0', batch.subarray(0, cut)), undefined);
    assert.deepEqual(wholeBatches('t-0', Buffer.concat([batch, batch.subarray(0, cut)])), {
      bytes: batch,
      nextOffset: 3,
    });
  }
});

test("snappy without Java's framing is read too", async () => {
  assert.deepEqual(await valuesOf(batchOf('snappy'), 1), ['bb', 'ccc']);
});

test('a damaged batch is an error that says where it is', async () => {
  for (let at = 21; at < batchOf().length; at++) {
    const batch = batchOf();
    batch[at] ^= 1;
    await assert.rejects(valuesOf(batch), /The batch at offset 0 of t-0 cannot be read: its checksum is wrong/);
  }
  for (const codec of [1, 2, 3, 4, 5]) {
    const batch = batchOf();
    batch[22] = codec;
    await assert.rejects(valuesOf(resealed(batch)), /cannot be read/);
  }
  const batch = batchOf();
  batch.writeInt32BE(2 ** 31 - 1, 57);
  await assert.rejects(valuesOf(resealed(batch)), /runs past its end/);
});

test('the formats from before Kafka 0.11 are refused', () => {
  const batch = batchOf();
  batch[16] = 1;
  assert.throws(() => wholeBatches('t-0', batch), /before Kafka 0.11/);
});
