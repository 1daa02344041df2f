import assert from 'node:assert/strict';
import { tmpdir } from 'node:os';
import { test } from 'node:test';
import fc from 'fast-check';
import { Budget } from '#src/bytes/budget.js';
import { Spool } from '#src/engine/spool.js';
import { RowSplitter } from '#src/engine/worker/connection.js';
import { RowBatcher } from '#src/engine/worker/row-batcher.js';
import type { RowBatch } from '#src/sql/result.js';

function message(type: string, body: Uint8Array) {
  const bytes = Buffer.concat([Buffer.from(`${type}    `), body]);
  bytes.writeUInt32BE(body.length + 4, 1);
  return bytes;
}

test('rows are split from other messages and batched whole, however the output is cut', () => {
  const messages = fc.array(
    fc.tuple(fc.constantFrom('D', 'D', 'N'), fc.uint8Array()).map((parts) => message(...parts)),
  );
  const cuts = fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 1 });
  const property = fc.property(messages, cuts, (all, lengths) => {
    const rows = all.filter((bytes) => bytes.toString('latin1', 0, 1) === 'D');
    const unseen = [...rows];
    const others: Uint8Array[] = [];
    const batcher = new RowBatcher(({ bytes, count }) =>
      assert.deepEqual(bytes, Buffer.concat(unseen.splice(0, count))),
    );
    const splitter = new RowSplitter(batcher, (bytes) => others.push(bytes));
    let rest = Buffer.concat(all);
    for (let turn = 0; rest.length > 0; turn++) {
      const length = lengths[turn % lengths.length];
      splitter.write(rest.subarray(0, length));
      batcher.flush();
      rest = rest.subarray(length);
    }
    assert.deepEqual(unseen, []);
    assert.deepEqual(Buffer.concat(others), Buffer.concat(all.filter((bytes) => !rows.includes(bytes))));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a spool is a queue, across memory and files', () => {
  const steps = fc.array(fc.constantFrom(0, 0, 1, 700_000, 700_000), { minLength: 20, maxLength: 40 });
  const property = fc.property(steps, (sizes) => {
    const spool = new Spool(tmpdir(), { limit: Infinity, total: new Budget(Infinity), inMemory: new Budget(Infinity) });
    const model: RowBatch[] = [];
    for (const [count, size] of [...sizes, ...sizes.map(() => 0)].entries()) {
      if (size === 0) assert.deepEqual(spool.shift(), model.shift());
      else for (const queue of [spool, model]) queue.push({ bytes: Buffer.alloc(size, count), count });
    }
  });
  fc.assert(property, { seed: 1, numRuns: 10, examples: [[[1 << 20, 64 << 20, 1, 0, 0, 1]]] });
});
