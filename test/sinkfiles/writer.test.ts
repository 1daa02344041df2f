import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { loadCodec } from '#src/avro/codecs.js';
import { ContainerFormat } from '#src/avro/container-writer.js';
import { FileSystemError } from '#src/hdfs/contract.js';
import { Fenced, SinkFailure } from '#src/sink/contract.js';
import { openSink } from '#src/sink/sink.js';
import { bufferMemory } from '#src/sink/store/file-group.js';
import {
  filesIn,
  intercept,
  newRoot,
  plainJson,
  range,
  readFiles,
  recordsOf,
  sinkOf,
  store,
  strings,
} from './support.js';

const texts = (count: number, first = 0) => recordsOf(range(count, first).map(String), first);
const ranges = (root: string) =>
  filesIn(root).map((name) =>
    name
      .match(/\d{10}/g)!
      .map(Number)
      .join('-'),
  );

function put(root: string, path: string, content: string | Buffer) {
  mkdirSync(dirname(join(root, 'topics', path)), { recursive: true });
  writeFileSync(join(root, 'topics', path), content);
}

test("a stream's topic is stored under its cleaned name, on the file system that the worker explains", async () => {
  const root = newRoot();
  const sink = await openSink(
    { topics: '/test-12:test1', 'hdfs.url': 'maprfs:///', 'flush.size': '3' },
    { workerDefaults: { ...strings, 'fs.maprfs.url': `file://${root}` }, warn: assert.fail },
  );
  assert.deepEqual(sink.subscription, { topics: ['test-12_test1'] });
  const writer = await sink.openPartition('test-12_test1', 1, { badRecord: () => assert.fail() });
  assert.equal(writer.committedOffset, undefined);
  await writer.write(texts(4, 78));
  await writer.tick();
  const [file, ...others] = await readFiles(root, 'test12_test1');
  assert.equal(file!.name, 'partition=1/test12_test1+1+0000000078+0000000080.avro');
  assert.deepEqual([file!.rows, others], [[{ value: '78' }, { value: '79' }, { value: '80' }], []]);
  assert.equal(writer.committedOffset, 81);
  await writer.abandon();
  await sink.close();
});

for (const codec of ['null', 'deflate', 'snappy'])
  test(`another reader gets every record of a ${codec} file of many blocks`, async () => {
    const values = range(5000).map((i) => `${i} é`.repeat(i === 77 ? 50_000 : i % 40));
    const { files, rows } = await store({ ...strings, 'flush.size': '9999', 'avro.codec': codec }, values);
    assert.equal(files.length, 1);
    assert.deepEqual(
      rows.map(({ value }) => value),
      values,
    );
  });

test('records that were given before are ignored', async () => {
  const { open, root } = await sinkOf({ ...strings, 'flush.size': '4' });
  const writer = await open();
  await Promise.all([writer.write(texts(3)), writer.write(texts(6)), writer.write(texts(6, 2))]);
  await writer.flush();
  assert.deepEqual(ranges(root), ['0-3', '4-7']);
  assert.equal((await readFiles(root)).flatMap(({ rows }) => rows).length, 8);
});

test('the offset moves past tombstones and transaction markers', async () => {
  const { open, root, sink } = await sinkOf(strings);
  const writer = await open();
  await writer.write(recordsOf([null, null]), 3);
  await writer.tick();
  assert.deepEqual([await sink.readOffset('t', 0), filesIn(root)], [3, []]);
  const { bad } = await store({ ...strings, 'behavior.on.null.values': 'fail' }, ['a', null]);
  assert.deepEqual(bad, ['1: The value is null.']);
});

test('no commit passes a bad record before its dead letter is delivered', async () => {
  const { sink, root } = await sinkOf({ ...plainJson, 'flush.size': '1' });
  const lost = new Error('not delivered');
  const failing = await sink.openPartition('t', 0, { badRecord: () => Promise.reject(lost) });
  await assert.rejects(failing.write(recordsOf(['1', '{', '3'])), lost);
  await assert.rejects(failing.flush(), lost);
  assert.deepEqual([await sink.readOffset('t', 0), filesIn(root)], [undefined, []]);
  const writer = await sink.openPartition('t', 0, { badRecord: async () => {} });
  await writer.write(recordsOf(['1', '{', '3']));
  await writer.tick();
  assert.deepEqual(ranges(root), ['0-0', '2-2']);
});

test('a quiet topic is committed when rotate.interval.ms runs out', async ({ mock }) => {
  mock.timers.enable({ apis: ['Date'], now: 1e12 });
  const { open, root } = await sinkOf({ ...strings, 'rotate.interval.ms': '1000' });
  const writer = await open();
  await writer.write(texts(2));
  mock.timers.tick(999);
  await writer.tick();
  assert.deepEqual(ranges(root), []);
  mock.timers.tick(1);
  await writer.tick();
  assert.deepEqual(ranges(root), ['0-1']);
});

test('rotate.interval.ms follows record times, and late records start no new files', async () => {
  const times = { 'partitioner.class': 'Daily', 'timestamp.extractor': 'Record', 'rotate.interval.ms': '60000' };
  const { open, root } = await sinkOf({ ...strings, ...times });
  const writer = await open();
  const seconds = [100, 10, 159, 20, 160, 30, 220];
  await writer.write(texts(7).map((record, i) => ({ ...record, timestamp: 1000 * seconds[i]! })));
  await writer.tick();
  assert.deepEqual(ranges(root), ['0-3', '4-5']);
});

test('scheduled rotation counts from midnight in the time zone', async ({ mock }) => {
  mock.timers.enable({ apis: ['Date'], now: Date.parse('2024-05-01T06:59:00+05:30') });
  const schedule = { 'rotate.schedule.interval.ms': String(7 * 3_600_000), timezone: 'Asia/Kolkata' };
  const { open, root } = await sinkOf({ ...strings, ...schedule });
  const writer = await open();
  const counts = [];
  for (const [i, time] of ['01T06:59:59', '01T07:00:00', '01T21:30:00', '01T23:59:59', '02T00:00:00'].entries()) {
    mock.timers.setTime(Date.parse(`2024-05-${time}+05:30`));
    await writer.tick();
    counts.push(filesIn(root).length);
    await writer.write(texts(1, i));
  }
  assert.deepEqual(counts, [0, 1, 2, 2, 3]);
});

test("takes over the original connector's files and schema", async () => {
  const root = newRoot();
  const fields = [
    { name: 'value', type: 'string' },
    { name: 'added', type: 'int', default: 7 },
  ];
  const { header } = new ContainerFormat(
    JSON.stringify({ type: 'record', name: 'Old', fields }),
    await loadCodec('null'),
  );
  for (const name of [
    'b=1/t+0+0000000000+0000000009',
    'a=1/c=2/t+0+0000000010+0000000041',
    'a=1/t+1+0000000000+0000000099',
  ])
    put(root, `t/${name}.avro`, header);
  const { writer, rows } = await store({ ...strings, 'schema.compatibility': 'BACKWARD' }, ['new'], { root });
  assert.deepEqual([writer.committedOffset, rows], [43, [{ value: 'new', added: 7 }]]);
});

test('files that are moved away or expired are not written again', async () => {
  const { root, open } = await store(strings, ['a', 'b']);
  rmSync(join(root, 'topics/t'), { recursive: true });
  assert.equal((await open()).committedOffset, 2);
});

test('the offset can be moved and reset, but not into the files', async () => {
  const { root, sink, open } = await store(strings, ['a', 'b']);
  const writer = await open();
  await assert.rejects(sink.moveOffset('t', 0, 1), /would store records twice/);
  await sink.moveOffset('t', 0, 10);
  assert.equal(await sink.readOffset('t', 0), 10);
  await writer.write(texts(1, 2));
  await assert.rejects(writer.flush(), Fenced);
  await sink.moveOffset('t', 0, undefined);
  assert.equal((await open()).committedOffset, 2);
  rmSync(join(root, 'topics/t'), { recursive: true });
  await sink.moveOffset('t', 0, undefined);
  assert.equal((await open()).committedOffset, undefined);
});

test("a topic is refused another topic's table, whichever connector brings it", async () => {
  const first = await sinkOf(strings);
  await first.open(0, 'my-orders');
  const second = await sinkOf(strings, { root: first.root });
  await assert.rejects(second.open(1, 'My.Orders'), /My.Orders and my-orders would share the table/);
  await assert.rejects(second.open(0, '..'), SinkFailure);
});

test('a commit takes two calls for each file and three more, and old manifests go', async () => {
  let calls: string[] = [];
  const wrap = intercept((name, call) => (calls.push(name), call()));
  const { open, root } = await sinkOf({ ...strings, 'flush.size': '1' }, { wrap });
  const writer = await open();
  await writer.write(texts(1));
  await writer.tick();
  calls = [];
  await writer.write(texts(2, 1));
  await writer.tick();
  assert.deepEqual(calls, ['create', 'create', 'create', 'rename', 'list', 'rename', 'rename']);
  for (const record of texts(30, 3)) await writer.write([record]);
  await writer.tick();
  assert.ok(filesIn(root, '+commits/t/0').length < 16);
});

test('the next file is filled while a commit is under way, and is never committed after its failure', async () => {
  let gate: Promise<void> | undefined;
  let fail!: (error: Error) => void;
  const wrap = intercept(async (_, call) => (await gate, call()));
  const { open, root, sink } = await sinkOf({ ...strings, 'flush.size': '2' }, { wrap });
  const writer = await open();
  gate = new Promise((_, reject) => (fail = reject));
  await writer.write(texts(2));
  await writer.write(texts(1, 2));
  assert.equal(writer.committedOffset, undefined);
  const next = writer.write(texts(1, 3));
  gate = undefined;
  fail(new FileSystemError('unavailable', 'down'));
  await assert.rejects(next, /down/);
  await assert.rejects(writer.flush(), /down/);
  await writer.abandon();
  assert.deepEqual([await sink.readOffset('t', 0), filesIn(root)], [undefined, []]);
});

test('finishes a commit in the documented format, and refuses one that it cannot trust', async () => {
  const { root, open } = await store(strings, ['a']);
  const move = { from: '7-0.tmp', to: 'partition=0/t+0+0000000001+0000000004.avro' };
  const manifest = { format: 1, writer: '7-abc', nextOffset: 6, files: [move] };
  put(root, '+tmp/t/0/7-abc/7-0.tmp', 'content');
  for (const [content, message] of [
    ['', /is damaged/],
    [JSON.stringify({ ...manifest, files: [{ ...move, to: '../x' }] }), /is damaged/],
    [JSON.stringify({ ...manifest, format: 2 }), /later release/],
  ] as const) {
    put(root, '+commits/t/0/000000000007.json', content);
    await assert.rejects(open(), message);
  }
  put(root, '+commits/t/0/000000000007.json', JSON.stringify(manifest));
  assert.equal((await open()).committedOffset, 6);
  assert.equal(readFileSync(join(root, 'topics/t', move.to), 'utf8'), 'content');
});

test('a file system that denies access fails the task', async () => {
  const wrap = intercept(() => Promise.reject(new FileSystemError('denied', 'Permission denied')));
  await assert.rejects((await sinkOf(strings, { wrap })).open(), SinkFailure);
});

test('memory stays small while many open files hold much', async () => {
  const byKey = { 'partitioner.class': 'Field', 'partition.field.name': 'k', 'flush.size': '1000000' };
  const { open, root } = await sinkOf({ ...plainJson, ...byKey });
  const writers = await Promise.all(range(10).map((partition) => open(partition)));
  const values = range(100).map((k) => Buffer.from(JSON.stringify({ k, text: 'x'.repeat(4000) })));
  const rounds = 15;
  for (const round of range(rounds)) for (const writer of writers) await writer.write(recordsOf(values, 100 * round));
  assert.ok(bufferMemory.used < 20 << 20, `${bufferMemory.used} bytes are held of 60 MB written`);
  await writers[0]!.flush();
  await Promise.all(writers.map((writer) => writer.abandon()));
  assert.equal((await readFiles(root)).filter(({ rows }) => rows.length === rounds).length, 100);
});
