// What Java's producer writes, read by a worker.
import assert from 'node:assert/strict';
import { after, afterEach, test } from 'node:test';
import { noise } from '../hdfs/file-system-contract.js';
import { Archive, java, newTopic, numbered, send, startWorker, strings, unique, until } from './connect-support.js';

const worker = await startWorker();
const archive = new Archive();
after(worker.stop);
afterEach(async () => {
  for (const name of (await worker.call('GET', '/connectors')).body) await worker.call('DELETE', `/connectors/${name}`);
});

for (const codec of ['none', 'gzip', 'snappy', 'lz4', 'zstd']) {
  test(`batches compressed with ${codec}`, async () => {
    const topic = await newTopic();
    // Several of a codec's blocks, bytes that do not shrink, and a batch that inflates to more than a megabyte.
    const values = [...numbered(3000).map((text) => text.repeat(40)), noise(90_000).toString('hex'), ''];
    values.push('é'.repeat(codec === 'none' ? 400_000 : 1_500_000));
    const producer = { 'compression.type': codec, 'batch.size': 200_000, 'linger.ms': 100, 'max.request.size': 9e6 };
    await send(topic, values, producer);
    await worker.create(strings(archive, topic, values.length));
    await archive.holds(topic, values);
  });
}

test('aborted transactions are skipped, and an open one holds back what follows it', async () => {
  const topic = await newTopic();
  const [one, two] = [unique('one'), unique('two')].map((id) => ({
    'transactional.id': id,
    'transaction.timeout.ms': 900_000,
  }));
  const end = (command: string, producer: object) => java.run(command, { producer });
  await worker.create(strings(archive, topic));
  for (const producer of [one, two]) await end('begin', producer);
  await send(topic, ['aborted'], one);
  await send(topic, ['kept 1'], two);
  await send(topic, ['plain 1']);
  // More than one fetch takes, so that the abort has to be remembered by the broker and not by the reader.
  await send(topic, Array(30).fill('aborted'.repeat(10_000)), one);
  await end('abort', one);
  await end('begin', one);
  await send(topic, ['kept 2'], one);
  await end('commit', two);
  await end('commit', one);
  await end('begin', two);
  await send(topic, ['undecided'], two);
  await send(topic, ['plain 2']);
  await archive.holds(topic, ['kept 1', 'plain 1', 'kept 2']);
  await end('abort', two);
  await archive.holds(topic, ['kept 1', 'plain 1', 'kept 2', 'plain 2']);
});

test('a restart in the middle of a batch resumes at the next record', async () => {
  const topic = await newTopic();
  await send(topic, numbered(10), { 'linger.ms': 1000, 'compression.type': 'gzip' });
  const name = await worker.create(strings(archive, topic, 4));
  await archive.holds(topic, numbered(8));
  await worker.call('PATCH', `/connectors/${name}/config`, { 'flush.size': 2 });
  await archive.holds(topic, numbered(10));
});

test('record times far apart within a batch choose their own directories', async () => {
  const topic = await newTopic();
  const days = ['2020-06-01', '1999-12-31', '2020-06-02', '1970-01-02'];
  const records = days.map((day) => ({ value: day, timestamp: Date.parse(day) }));
  await java.run('send', { topic, records, producer: { 'linger.ms': 1000 } });
  const daily = { 'partitioner.class': 'DailyPartitioner', 'timestamp.extractor': 'Record' };
  await worker.create({ ...strings(archive, topic), ...daily });
  await archive.holds(topic, days);
  const directories = (await archive.read(topic)).map(({ path }) => /year=(\d+)\/month=(\d+)\/day=(\d+)/.exec(path)!);
  assert.deepEqual(
    directories.map((match) => match.slice(1).join('-')),
    days,
  );
});

test('a topic that does not exist yet is named in the log, and read once it does', async () => {
  const stream = unique('stream');
  await worker.create(strings(archive, `/${stream}:late`));
  await until(() => assert.match(worker.log(), new RegExp(`waiting for the Kafka topic ${stream}_late`)));
  await send(await newTopic(1, `${stream}_late`), ['a']);
  await archive.holds(`${stream}_late`, ['a']);
});

test('tombstones are skipped, and the offset moves past them', async () => {
  const topic = await newTopic();
  await send(topic, ['a', null, 'b', null, null]);
  const name = await worker.create(strings(archive, topic));
  await until(async () => assert.deepEqual(await worker.offsets(name), [5]));
  await archive.holds(topic, ['a', 'b']);
});

test('when the next offset has expired, the copy goes on from the earliest and says what was lost', async () => {
  const topic = await newTopic();
  await send(topic, numbered(4));
  await java.run('expire', { topic, before: 2 });
  const name = await worker.create(strings(archive, topic));
  await archive.holds(topic, ['r2', 'r3']);
  await worker.call('PUT', `/connectors/${name}/pause`);
  await worker.tasksAre(name, 'PAUSED');
  await send(topic, numbered(4, 4));
  await java.run('expire', { topic, before: 7 });
  await worker.call('PUT', `/connectors/${name}/resume`);
  await archive.holds(topic, ['r2', 'r3', 'r7']);
  assert.deepEqual(worker.log().match(new RegExp(`offsets \\d+ to \\d+ of ${topic}-0 expired`, 'g')), [
    `offsets 4 to 6 of ${topic}-0 expired`,
  ]);
});

test('a topic that was made anew fails the task, rather than lose its first records', async () => {
  const topic = await newTopic();
  await send(topic, numbered(3));
  const name = await worker.create(strings(archive, topic));
  await archive.holds(topic, numbered(3));
  await worker.call('PUT', `/connectors/${name}/pause`);
  await worker.tasksAre(name, 'PAUSED');
  await java.run('delete', { topic });
  await until(() => newTopic(1, topic));
  const failure = async (connector: string) => (await worker.tasksAre(connector, 'FAILED'))[0].trace;
  const producer = { 'client.id': topic };
  await send(topic, numbered(4, 10), producer);
  await worker.call('PUT', `/connectors/${name}/resume`);
  assert.match(await failure(name), /was deleted and made anew/);

  // Another connector knows nothing of the old topic, but notices a new one that is shorter.
  await worker.call('DELETE', `/connectors/${name}`);
  await java.run('delete', { topic });
  await until(() => newTopic(1, topic));
  assert.match(await failure(await worker.create(strings(archive, topic))), /ends at offset 0, but is stored up to 3/);
  await archive.holds(topic, numbered(3));
});

test('a hundred partitions, some of them idle, and a backlog of many fetches', async () => {
  const topic = await newTopic(100);
  const value = 'x'.repeat(4000);
  await java.run('fill', { topic, partitions: 90, count: 9000, values: [value] });
  const name = await worker.create({ ...strings(archive, topic, 50), 'tasks.max': 3 });
  await until(async () => assert.deepEqual((await worker.offsets(name)).slice(0, 90), Array(90).fill(100)));
  assert.equal((await archive.paths(topic)).length, 180);
  await archive.holds(topic, Array(9000).fill(value));
});

const envelope = (payload: unknown) => JSON.stringify({ schema: { type: 'string' }, payload });
const json = (topic: string) => ({ topics: topic, 'hdfs.url': archive.url, 'flush.size': 1 });

test('a bad record fails the task, and a restart with tolerance goes on from it', async () => {
  const topic = await newTopic();
  await send(topic, [envelope('a'), '{broken', envelope('b')]);
  const name = await worker.create(json(topic));
  const [{ trace }] = await worker.tasksAre(name, 'FAILED');
  assert.match(trace, new RegExp(`^Cannot store offset 1 of ${topic}-0: `));
  await worker.call('PATCH', `/connectors/${name}/config`, { 'errors.tolerance': 'all' });
  await archive.holds(topic, ['a', 'b']);
});

test('the dead-letter topic gets the key, value and headers of each bad record, and why', async () => {
  const [topic, dead] = [await newTopic(), unique('dead')];
  const many = numbered(3000).map((text) => text.repeat(100));
  await java.run('send', { topic, records: [{ key: 'k', value: '{broken', headers: { a: '1', empty: null } }] });
  await send(topic, [...many, envelope('good')]);
  const name = await worker.create({
    ...json(topic),
    'errors.tolerance': 'all',
    'errors.deadletterqueue.topic.name': dead,
    'errors.deadletterqueue.context.headers.enable': true,
  });
  await archive.holds(topic, ['good']);
  const [[key, value, headers], ...rest] = await java.run('read', { topic: dead });
  assert.deepEqual([key, value, headers.a, headers.empty], ['k', '{broken', '1', null]);
  const context = ['topic', 'partition', 'offset', 'connector.name', 'task.id', 'stage'];
  assert.deepEqual(
    context.map((part) => headers[`__connect.errors.${part}`]),
    [topic, '0', '0', name, '0', 'VALUE_CONVERTER'],
  );
  assert.match(headers['__connect.errors.exception.message'], /JSON/);
  assert.deepEqual(
    rest.map((letter: string[]) => letter[1]),
    many,
  );
});

test('a dead letter that Kafka refuses fails the task, and no commit passes it', async () => {
  const topic = await newTopic();
  await send(topic, ['x'.repeat(2e6), envelope('later')], { 'compression.type': 'gzip', 'max.request.size': 9e6 });
  const errors = { 'errors.tolerance': 'all', 'errors.deadletterqueue.topic.name': unique('dead') };
  const [{ trace }] = await worker.tasksAre(await worker.create({ ...json(topic), ...errors }), 'FAILED');
  assert.match(trace, /dead-letter topic .*MESSAGE_TOO_LARGE/);
  assert.deepEqual(await archive.paths(topic), []);
});
