// The same calls go to Apache Kafka's Connect, with its file sink, and to a worker. The answers must agree.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { startRealConnect } from '../support/kafka.js';
import { temporaryDirectory } from '../support/processes.js';
import {
  broker,
  newTopic,
  numbered,
  restClient,
  send,
  sinkClass,
  startWorker,
  unique,
  until,
} from './connect-support.js';

const [real, worker, topic] = await Promise.all([startRealConnect(broker, unique('real')), startWorker(), newTopic()]);
after(() => Promise.all([real.stop(), worker.stop()]));
await send(topic, numbered(3));

const common = {
  topics: topic,
  'tasks.max': '2',
  'flush.size': '1',
  'value.converter': 'org.apache.kafka.connect.storage.StringConverter',
  'hdfs.url': `file://${temporaryDirectory()}`,
  file: join(temporaryDirectory(), 'sink.txt'),
};
// The names differ, because a connector's name is also its consumer group's.
const sides = [
  { url: real.url, name: unique('theirs'), plugin: 'org.apache.kafka.connect.file.FileStreamSinkConnector' },
  { url: worker.url, name: unique('ours'), plugin: sinkClass },
];
const config = { ...common, 'connector.class': 'PLUGIN' };

type Json = ReturnType<typeof JSON.parse>;
type View = (body: Json) => unknown;

/** Writes NAME, PLUGIN and ADDRESS for what is each side's own, and leaves out version numbers and stack traces. */
async function ask(
  { url, name, plugin }: (typeof sides)[number],
  method: string,
  path: string,
  body: unknown,
  view: View,
) {
  const fill = (text: string) => text.replaceAll('NAME', name).replaceAll('PLUGIN', plugin);
  const blank = (text: string) =>
    text.replaceAll(name, 'NAME').replaceAll(plugin, 'PLUGIN').replaceAll(new URL(url).host, 'ADDRESS');
  const call = () => restClient(url)(method, fill(path), body === undefined ? undefined : fill(JSON.stringify(body)));
  let answer = await call();
  // Connect turns calls away, undone, between a change and the rebalance that follows it.
  while (url === real.url && answer.status === 409 && answer.body.message.startsWith('Cannot complete request'))
    answer = await sleep(100).then(call);
  const vague = (key: string, value: unknown) => (/^(version|commit|trace)$/.test(key) ? typeof value : value);
  return {
    status: answer.status,
    location: blank(answer.headers.get('location') ?? ''),
    body: answer.body && view(JSON.parse(blank(JSON.stringify(answer.body, vague)))),
  };
}

async function agree(status: number, method: string, path: string, body?: unknown, view: View = (it) => it) {
  const [theirs, ours] = await Promise.all(sides.map((side) => ask(side, method, path, body, view)));
  assert.deepEqual(ours, theirs, `${method} ${path}: ${JSON.stringify({ ours, theirs })}`);
  assert.equal(ours.status, status);
  return ours.body;
}

/** Both sides reach a state in their own time. */
const settle = (path: string, check: (body: Json) => boolean, view?: View) =>
  until(async () => assert.ok(check(await agree(200, 'GET', path, undefined, view))));

const reach = (connector: string, ...tasks: string[]) =>
  settle(
    '/connectors/NAME/status',
    (status) => [status.connector, ...status.tasks].map(({ state }) => state).join() === [connector, ...tasks].join(),
  );

/** For errors whose wording is each side's own. */
const anyMessage: View = ({ message, ...rest }) => ({ ...rest, message: typeof message });
/** Connect answers before it has made the tasks. */
const anyTasks: View = ({ tasks, ...rest }) => ({ ...rest, tasks: Array.isArray(tasks) });
const keys = (object: object) => Object.keys(object).sort();

test('an empty worker', async () => {
  await agree(200, 'GET', '/');
  await agree(200, 'GET', '/health');
  for (const path of ['/connectors', '/connectors/', '/connectors?expand=status']) await agree(200, 'GET', path);
  await agree(404, 'GET', '/nothing');
  await agree(405, 'DELETE', '/connectors');
});

test('calls about a connector that does not exist', async () => {
  for (const path of ['', '/config', '/tasks', '/offsets']) await agree(404, 'GET', `/connectors/NAME${path}`);
  for (const path of ['/status', '/tasks/0/status'])
    await agree(404, 'GET', `/connectors/NAME${path}`, undefined, anyMessage);
  for (const path of ['pause', 'resume', 'stop'])
    await agree(404, 'PUT', `/connectors/NAME/${path}`, undefined, anyMessage);
  for (const path of ['restart', 'restart?includeTasks=true', 'tasks/0/restart'])
    await agree(404, 'POST', `/connectors/NAME/${path}`, undefined, anyMessage);
  await agree(404, 'DELETE', '/connectors/NAME');
  await agree(404, 'DELETE', '/connectors/NAME/offsets');
  await agree(404, 'PATCH', '/connectors/NAME/config', {});
  await agree(200, 'GET', '/connectors/NAME/topics');
});

test('bad configurations', async () => {
  await agree(400, 'POST', '/connectors', { name: 'NAME', config: { ...config, name: 'other' } });
  await agree(400, 'PUT', '/connectors/NAME/config', { ...config, name: 'other' });
  const outline: View = ({ message, ...rest }) => ({ ...rest, message: message.replace(/\n.*\n/s, '\n') });
  for (const change of [{ 'tasks.max': '0' }, { 'errors.tolerance': 'some' }])
    await agree(400, 'POST', '/connectors', { name: 'NAME', config: { ...config, ...change } }, outline);
  for (const change of [{ 'topics.regex': 'a.*' }, { 'errors.deadletterqueue.topic.name': topic }, { topics: '' }])
    await agree(400, 'POST', '/connectors', { name: 'NAME', config: { ...config, ...change } }, anyMessage);
  for (const name of ['', 'a\u0001b']) await agree(400, 'POST', '/connectors', { name, config }, anyMessage);
});

test('creating and showing a connector', async () => {
  await agree(201, 'POST', '/connectors', { name: ' NAME ', config }, anyTasks);
  await reach('RUNNING', 'RUNNING', 'RUNNING');
  await agree(409, 'POST', '/connectors', { name: 'NAME', config });
  const paths = ['', '?expand=status&expand=info', '?expand=info', '/NAME', '/NAME/config', '/NAME/tasks/1/status'];
  for (const path of paths) await agree(200, 'GET', `/connectors${path}`);
  const ids: View = (tasks) => tasks.map((task: Json) => [keys(task), task.id, task.config.topics]);
  await agree(200, 'GET', '/connectors/NAME/tasks', undefined, ids);
  await agree(404, 'GET', '/connectors/NAME/tasks/2/status', undefined, anyMessage);
  await settle('/connectors/NAME/topics', ({ NAME }) => NAME.topics[0] === topic);
  await settle('/connectors/NAME/offsets', ({ offsets }) => offsets[0]?.offset.kafka_offset === 3);
  await agree(202, 'PUT', '/connectors/NAME/topics/reset');
  await settle('/connectors/NAME/topics', ({ NAME }) => NAME.topics.length === 0);
});

test('changing its configuration', async () => {
  await agree(200, 'PUT', '/connectors/NAME/config', { ...config, note: 'a', other: 'b' });
  await settle('/connectors/NAME/config', ({ note }) => note === 'a');
  await agree(200, 'PATCH', '/connectors/NAME/config', { note: null, 'tasks.max': 1 }, anyTasks);
  await reach('RUNNING', 'RUNNING');
});

test('pausing and restarting', async () => {
  await agree(202, 'PUT', '/connectors/NAME/pause');
  await reach('PAUSED', 'PAUSED');
  await agree(202, 'PUT', '/connectors/NAME/resume');
  await reach('RUNNING', 'RUNNING');
  const restarts = [
    [204, 'restart'],
    [204, 'restart?includeTasks=False&onlyFailed=False'],
    [202, 'restart?includeTasks=True'],
    [202, 'restart?onlyFailed=true'],
    [202, 'restart?includeTasks=true&onlyFailed=true'],
    [204, 'tasks/0/restart'],
  ] as const;
  for (const [status, path] of restarts) {
    await until(() => agree(status, 'POST', `/connectors/NAME/${path}`));
    await reach('RUNNING', 'RUNNING');
  }
  await agree(404, 'POST', '/connectors/NAME/tasks/7/restart');
});

test('stopping, and changing offsets', async () => {
  const move = (offset: unknown) => ({ offsets: [{ partition: { kafka_topic: topic, kafka_partition: 0 }, offset }] });
  await agree(400, 'PATCH', '/connectors/NAME/offsets', move({ kafka_offset: 5 }));
  await agree(400, 'DELETE', '/connectors/NAME/offsets');
  await agree(204, 'PUT', '/connectors/NAME/stop');
  await reach('STOPPED');
  await agree(200, 'GET', '/connectors/NAME');
  await agree(400, 'PATCH', '/connectors/NAME/offsets', { offsets: [] });
  await agree(400, 'PATCH', '/connectors/NAME/offsets', move({ kafka_offset: 'x' }), anyMessage);
  await send(topic, numbered(3));
  await until(() => agree(200, 'PATCH', '/connectors/NAME/offsets', move({ kafka_offset: 5 })));
  await settle('/connectors/NAME/offsets', ({ offsets }) => offsets[0]?.offset.kafka_offset === 5);
  await agree(200, 'DELETE', '/connectors/NAME/offsets', undefined, anyMessage);
  await agree(202, 'PUT', '/connectors/NAME/resume');
  await reach('RUNNING', 'RUNNING');
  await settle('/connectors/NAME/offsets', ({ offsets }) => offsets[0]?.offset.kafka_offset === 6);
});

test('a task that fails', async () => {
  await agree(200, 'PATCH', '/connectors/NAME/config', {
    'value.converter': 'org.apache.kafka.connect.json.JsonConverter',
  });
  await until(async () => {
    await send(topic, ['not json']);
    const { tasks } = await agree(200, 'GET', '/connectors/NAME/status');
    assert.deepEqual([tasks[0].state, tasks[0].trace], ['FAILED', 'string']);
  });
  await agree(202, 'POST', '/connectors/NAME/restart?includeTasks=true&onlyFailed=true');
});

test('deleting it, and creating one that is stopped', async () => {
  await agree(204, 'DELETE', '/connectors/NAME');
  await settle('/connectors', (names) => names.length === 0);
  await agree(201, 'POST', '/connectors', { name: 'NAME', config, initial_state: 'STOPPED' });
  await reach('STOPPED');
  await agree(204, 'DELETE', '/connectors/NAME');
  await agree(201, 'PUT', '/connectors/NAME/config', config, anyTasks);
});

test('plug-ins and validation', async () => {
  const own: View = (plugins) => plugins.find((plugin: Json) => plugin.class === 'PLUGIN');
  await agree(200, 'GET', '/connector-plugins', undefined, own);
  await agree(200, 'GET', '/connector-plugins/PLUGIN/config', undefined, ([first]) => keys(first));
  await agree(404, 'GET', '/connector-plugins/Nothing/config', undefined, anyMessage);
  const outline: View = ({ configs, groups, ...rest }) => {
    const { definition, value } = configs.find((it: Json) => it.value.name === 'errors.tolerance');
    const { name, type, required, default_value, importance, group } = definition;
    const about = [keys(definition), name, type, required, default_value, importance, group];
    const verdict = [keys(value), value.visible, value.errors.length > 0];
    return { ...rest, error_count: rest.error_count > 0, common: groups.includes('Common'), about, verdict };
  };
  for (const tolerance of ['all', 'some']) {
    const given = { ...config, name: 'NAME', 'errors.tolerance': tolerance };
    await agree(200, 'PUT', '/connector-plugins/PLUGIN/config/validate', given, outline);
  }
  await agree(400, 'PUT', '/connector-plugins/Other/config/validate', config, anyMessage);
});
