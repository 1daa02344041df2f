import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { FileSystemError } from '#src/hdfs/contract.js';
import { Fenced, type SinkRecord } from '#src/sink/contract.js';
import { filesIn, intercept, newRoot, plainJson, range, readFiles, sinkOf } from './support.js';

/** Offsets have gaps and some records are tombstones. A commit has files in several directories. */
function topicOf(count: number): SinkRecord[] {
  return range(count).map((i) => {
    const offset = i + Math.floor(i / 4);
    const value = i % 7 === 5 ? null : Buffer.from(JSON.stringify({ offset, side: i % 2 }));
    return { offset, timestamp: -1, value };
  });
}

interface Run {
  root: string;
  topic: SinkRecord[];
  flushSize: number;
  batch: number;
  wrap?: ReturnType<typeof intercept>;
}

/** Consumes the topic from where the files end, as a worker does. Gives the error that ended it, if any. */
async function consume({ root, topic, flushSize, batch, wrap }: Run) {
  const config = { 'flush.size': String(flushSize), 'partitioner.class': 'Field', 'partition.field.name': 'side' };
  const { open } = await sinkOf({ ...plainJson, ...config, 'schema.compatibility': 'BACKWARD' }, { root, wrap });
  let writer;
  try {
    writer = await open();
    const start = writer.committedOffset ?? 0;
    const left = topic.filter(({ offset }) => offset >= start);
    while (left.length > 0) await writer.write(left.splice(0, batch));
    await writer.flush();
    return undefined;
  } catch (error) {
    return error;
  } finally {
    await writer?.abandon();
  }
}

async function assertExactlyOnce(root: string, topic: SinkRecord[]) {
  const stored = (await readFiles(root)).flatMap(({ name, rows }) => {
    const offsets = rows.map(({ value }) => JSON.parse(value as string).offset as number);
    assert.deepEqual(name.match(/\d{10}/g)!.map(Number), [offsets[0], offsets.at(-1)]);
    return offsets;
  });
  const expected = topic.filter(({ value }) => value).map(({ offset }) => offset);
  assert.deepEqual(
    stored.sort((a, b) => a - b),
    expected,
  );
}

async function finishAndCheck(root: string, topic: SinkRecord[]) {
  assert.ifError(await consume({ root, topic, flushSize: 5, batch: 100 }));
  await assertExactlyOnce(root, topic);
  assert.deepEqual(filesIn(root, '+tmp'), []);
}

const faults = {
  'a crash before': { isDone: false, isLasting: true },
  'a failure of': { isDone: false, isLasting: false },
  'a lost reply to': { isDone: true, isLasting: false },
};

function failingAt(step: number, { isDone, isLasting }: { isDone: boolean; isLasting: boolean }) {
  const state = { calls: 0 };
  const wrap = intercept(async (_, call) => {
    const number = state.calls++;
    if (number < step || (number > step && !isLasting)) return call();
    if (isDone) await call().catch(() => {});
    throw new FileSystemError('unavailable', 'injected');
  });
  return { wrap, state };
}

for (const [name, fault] of Object.entries(faults))
  test(`each offset is stored once after ${name} any call`, async () => {
    const topic = topicOf(7);
    for (let step = 0; ; step++) {
      const root = newRoot();
      const { wrap, state } = failingAt(step, fault);
      const error = await consume({ root, topic, flushSize: 3, batch: 4, wrap });
      if (error) assert.match((error as Error).message, /injected/);
      await finishAndCheck(root, topic);
      if (state.calls <= step) return assert.ok(step > 30);
    }
  });

test('each offset is stored once after faults during recovery from faults', async () => {
  const topic = topicOf(30);
  const run = fc.record({
    step: fc.nat(45),
    fault: fc.constantFrom(...Object.values(faults)),
    flushSize: fc.integer({ min: 1, max: 6 }),
  });
  const property = fc.asyncProperty(fc.array(run, { minLength: 3, maxLength: 6 }), async (runs) => {
    const root = newRoot();
    for (const { step, fault, flushSize } of runs)
      await consume({ root, topic, flushSize, batch: 5, wrap: failingAt(step, fault).wrap });
    await finishAndCheck(root, topic);
  });
  await fc.assert(property, { seed: 8, numRuns: 20 });
});

// 20 commits make the successor prune the manifest whose number the sleeper wants.
for (const [name, count, flushSize, stride] of [
  ['makes one commit', 7, 100, 1],
  ['prunes its manifests', 20, 1, 3],
] as const)
  test(`a writer that sleeps at any call adds nothing twice when its successor ${name}`, async () => {
    const topic = topicOf(count);
    let fenced = 0;
    for (let step = 0, hasSlept = true; hasSlept; step += stride) {
      const root = newRoot();
      let calls = 0;
      let successor: Promise<unknown> | undefined;
      const wrap = intercept(async (_, call) => {
        if (calls++ === step) successor = consume({ root, topic, flushSize, batch: flushSize });
        await successor;
        return call();
      });
      const error = await consume({ root, topic: topic.slice(0, 7), flushSize: 3, batch: 4, wrap });
      if (error instanceof Fenced) fenced++;
      else assert.ifError(error);
      hasSlept = successor !== undefined;
      assert.ifError(await successor);
      await finishAndCheck(root, topic);
    }
    assert.ok(fenced > 3);
  });

test('each offset is stored once however the calls of three writers interleave', async () => {
  const topic = topicOf(40);
  const delays = fc.array(fc.oneof(fc.constant(0), fc.nat(40)), { minLength: 50, maxLength: 50 });
  const property = fc.asyncProperty(fc.tuple(delays, delays, delays), async (schedules) => {
    const root = newRoot();
    const writers = schedules.map(async (schedule, i) => {
      let calls = 0;
      const wrap = intercept(async (_, call) => {
        for (let turns = schedule[calls++ % schedule.length]!; turns > 0; turns--) await new Promise(setImmediate);
        return call();
      });
      for (let round = 0; round < 3; round++) {
        const error = await consume({ root, topic, flushSize: i + 1, batch: 2, wrap });
        if (!(error instanceof Fenced)) assert.ifError(error);
      }
    });
    await Promise.all(writers);
    await finishAndCheck(root, topic);
  });
  await fc.assert(property, { seed: 8, numRuns: 5, endOnFailure: true });
});
