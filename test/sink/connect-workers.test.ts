// Connectors across restarts and workers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Kafka } from '#src/kafka/client.js';
import { runCli } from '../support/processes.js';
import {
  Archive,
  broker,
  identity,
  java,
  newTopic,
  numbered,
  send,
  sinkClass,
  startWorker,
  strings,
  unique,
  until,
  workerFile,
  type Properties,
} from './connect-support.js';

const archive = new Archive();

test('connectors and their states survive a restart, and a stop leaves the groups', async () => {
  const [self, topic, idle] = await Promise.all([identity(), newTopic(), newTopic()]);
  const first = await startWorker(self);
  const [running, paused, deleted] = await Promise.all(
    [topic, idle, unique('none')].map((topics) => first.create(strings(archive, topics))),
  );
  await first.call('PUT', `/connectors/${paused}/pause`);
  await first.call('DELETE', `/connectors/${deleted}`);
  await send(topic, ['a']);
  await archive.holds(topic, ['a']);
  assert.equal((await first.stop()).status, 0);
  assert.deepEqual(await java.run('members', { group: `connect-${running}` }), []);

  await send(topic, ['b']);
  const second = await startWorker(self);
  assert.deepEqual((await second.call('GET', '/connectors')).body.sort(), [running, paused].sort());
  await second.tasksAre(paused, 'PAUSED');
  await archive.holds(topic, ['a', 'b']);
  await second.stop();
});

test('two workers share tasks and partitions, and settle races between their callers', async () => {
  const [group, topic] = [{ 'group.id': unique('workers') }, await newTopic(4)];
  const workers = await Promise.all([startWorker(group), startWorker(group)]);
  const name = await workers[0].create({ ...strings(archive, topic), 'tasks.max': 2 });
  assert.equal((await workers[1].call('GET', `/connectors/${name}`)).status, 200);
  await until(async () => {
    const tasks = await workers[1].tasksAre(name, 'RUNNING', 'RUNNING');
    const owners = tasks.map((task: { worker_id: string }) => `http://${task.worker_id}`);
    assert.deepEqual(owners.sort(), workers.map(({ url }) => url).sort());
    assert.deepEqual((await java.run('members', { group: `connect-${name}` })).sort(), [
      [`${topic}-0`, `${topic}-2`],
      [`${topic}-1`, `${topic}-3`],
    ]);
  });

  for (let round = 0; round < 5; round++) {
    const table = unique('raced');
    const create = (index: number, rival: string, topics: string) =>
      workers[index].call('POST', '/connectors', {
        name: rival,
        config: { 'connector.class': sinkClass, ...strings(archive, topics) },
        initial_state: 'STOPPED',
      });
    const statuses = async (...calls: ReturnType<typeof create>[]) =>
      (await Promise.all(calls)).map(({ status }) => status).sort((a, b) => a - b);
    assert.deepEqual(await statuses(create(0, table, unique('a')), create(1, table, unique('b'))), [201, 409]);
    assert.deepEqual(
      await statuses(create(0, unique('a'), `${table}.x`), create(1, unique('b'), `${table}-x`)),
      [201, 400],
    );
    await Promise.all(
      workers.map(({ call }, index) => call('PATCH', `/connectors/${table}/config`, { [index]: 'set' })),
    );
    const { body } = await workers[0].call('GET', `/connectors/${table}/config`);
    assert.deepEqual([body[0], body[1]], ['set', 'set']);
  }

  await workers[0].stop();
  await java.run('send', { topic, records: [0, 1, 2, 3].map((partition) => ({ partition, value: `r${partition}` })) });
  await archive.holds(topic, numbered(4));
  await workers[1].stop();
});

test('a pattern finds new topics and partitions, and fails at two that would share a table', async () => {
  const [worker, prefix] = [await startWorker(), unique('logs')];
  const name = await worker.create({ ...strings(archive, ''), 'topics.regex': `${prefix}.*` });
  const topic = await newTopic(1, `${prefix}.a`);
  await send(topic, ['first']);
  await archive.holds(`${prefix}a`, ['first']);
  await java.run('grow', { topic, partitions: 2 });
  await java.run('send', { topic, records: [{ partition: 1, value: 'second' }], producer: { 'client.id': prefix } });
  await archive.holds(`${prefix}a`, ['first', 'second']);
  await send(await newTopic(1, `${prefix}-a`), ['intruder']);
  const [{ trace }] = await worker.tasksAre(name, 'FAILED');
  assert.match(trace, /would share the directory/);
  await archive.holds(`${prefix}a`, ['first', 'second']);
  await worker.stop();
});

test('configurations that would mix, change or leak data are refused', async () => {
  const group = unique('workers');
  const worker = await startWorker({ 'group.id': group });
  const hive = {
    'hive.integration': true,
    'hive.metastore.uris': 'thrift://127.0.0.1:1',
    'schema.compatibility': 'FULL',
  };
  const create = (name: string, config: Properties) =>
    worker.call('POST', '/connectors', {
      name,
      config: { 'connector.class': 'HdfsSink', ...strings(archive, 'other'), ...config },
      initial_state: 'STOPPED',
    });
  assert.equal((await create('first', { topics: '/test-12:test1', ...hive })).status, 201);
  const refusals: [Properties, RegExp][] = [
    [{ topics: 'a.b,a-b' }, /would share the table ab/],
    [{ topics: 'test12_test1' }, /test12_test1 and test-12_test1 of the connector first would share the directory/],
    [{ topics: '/test-12:test1' }, /would share the directory/],
    [{ topics: '', 'topics.regex': 'test-12.*' }, /would share the directory/],
    [{ topics: 'Test12_test1', 'topics.dir': '/elsewhere', ...hive }, /would share the table default.test12_test1/],
    [{ topics: `${group}-config` }, /is the workers' own/],
    [{ 'errors.deadletterqueue.topic.name': `${group}-status` }, /is the workers' own/],
    [{ transforms: 'mask' }, /transforms is not supported/],
    [{ 'consumer.override.auto.offset.reset': 'latest' }, /is not supported/],
    [{ 'connector.class': 'JdbcSinkConnector' }, /connector.class must be/],
  ];
  for (const [config, message] of refusals) {
    const { status, body } = await create('second', config);
    assert.equal(status, 400);
    assert.match(body.message, message);
  }
  assert.equal((await create('second', { topics: '/test-12:test1', 'topics.dir': '/copy' })).status, 201);
  await worker.stop();
});

test('offsets can be moved forward, but not back into the files', async () => {
  const [worker, topic] = await Promise.all([startWorker(), newTopic()]);
  await send(topic, numbered(2));
  const name = await worker.create(strings(archive, topic));
  await archive.holds(topic, numbered(2));
  await worker.call('PUT', `/connectors/${name}/stop`);
  const move = (kafka_offset: number, kafka_partition = 0) =>
    worker.call('PATCH', `/connectors/${name}/offsets`, {
      offsets: [{ partition: { kafka_topic: topic, kafka_partition }, offset: { kafka_offset } }],
    });
  assert.match((await move(1)).body.message, /would store records twice/);
  assert.match((await move(4, 1)).body.message, /does not read/);
  assert.equal((await move(4)).status, 200);
  await send(topic, numbered(3, 2));
  await worker.call('PUT', `/connectors/${name}/resume`);
  await archive.holds(topic, ['r0', 'r1', 'r4']);

  await worker.call('PUT', `/connectors/${name}/stop`);
  await until(async () => assert.deepEqual(await java.run('members', { group: `connect-${name}` }), []));
  for (const path of await archive.paths(topic)) await archive.files.delete(path);
  assert.equal((await worker.call('DELETE', `/connectors/${name}/offsets`)).status, 200);
  await worker.call('PUT', `/connectors/${name}/resume`);
  await archive.holds(topic, numbered(5));
  await worker.stop();
});

test("a topic that forgets, or holds another program's records, is not used for connectors", async () => {
  const refusal = async (topic: string) =>
    (await runCli(['connect', '--config', workerFile({ 'config.storage.topic': topic })]).ended).stderr;
  assert.match(await refusal(await newTopic()), /cleanup.policy=delete, so it forgets/);
  const [host, port] = broker.split(':');
  const [kafka, topic] = [new Kafka({ brokers: [{ host, port: Number(port) }] }), unique('theirs')];
  await kafka.ensureTopic({ name: topic, compacted: true });
  kafka.close();
  await java.run('send', { topic, records: [{ key: 'connector-a', value: '{}' }] });
  assert.match(await refusal(topic), /holds another program's records/);
});
