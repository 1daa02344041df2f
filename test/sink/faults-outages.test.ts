// The NameNode, the metastore and the broker each go away and come back. The task must not fail, lose or repeat.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { findMetastore } from '#src/config/hive-settings.js';
import { Metastore } from '#src/hive/metastore.js';
import { startHadoop } from '../support/hadoop.js';
import { startKafka, startJavaClient } from '../support/kafka.js';
import { startMetastore } from '../support/metastore.js';
import { Archive, numbered, startWorker, strings, until } from './connect-support.js';
import { Ledger } from './faults-support.js';

test('HDFS and the metastore', async () => {
  const [hadoop, metastore] = await Promise.all([startHadoop(), startMetastore()]);
  after(() => Promise.all([hadoop.stop(), metastore.stop()]));
  const archive = new Archive(hadoop.url, hadoop.confDirectory);
  const [ledger, worker] = await Promise.all([
    Ledger.create(2, archive),
    startWorker({ 'hadoop.conf.dir': hadoop.confDirectory }),
  ]);
  const hive = { 'hive.integration': true, 'hive.metastore.uris': metastore.uri, 'schema.compatibility': 'BACKWARD' };
  const name = await worker.create({ ...ledger.config, ...hive });
  const client = new Metastore(findMetastore({ uris: metastore.uri }));
  after(() => client.close());
  const partitionsAre = (...names: string[]) =>
    until(async () =>
      assert.deepEqual(await client.partitionNames((await client.table('default', ledger.topic))!), names),
    );
  await ledger.send(4);
  await partitionsAre('kind=k0');

  await metastore.halt();
  await ledger.send(40);
  await ledger.check();
  await until(() => assert.match(worker.log(), /metastore/i));
  await metastore.resume();
  await partitionsAre('kind=k0', 'kind=k1');

  for (let outage = 0; outage < 2; outage++) {
    await ledger.send(150);
    await hadoop.stopNameNode();
    await ledger.send(50);
    await worker.tasksAre(name, 'RUNNING');
    await hadoop.startNameNode();
    await ledger.check();
  }
  await worker.tasksAre(name, 'RUNNING');
  await worker.stop();
});

test('a broker that is killed and started again, and a leader and a coordinator that move', async () => {
  const kafka = await startKafka();
  const [java, archive] = [await startJavaClient(kafka.url), new Archive()];
  after(() => (java.stop(), kafka.stop()));
  const send = (values: string[]) => java.run('send', { topic: 'events', records: values.map((value) => ({ value })) });
  await java.run('create', { topic: 'events' });
  const worker = await startWorker({ 'bootstrap.servers': kafka.url });
  const name = await worker.create(strings(archive, 'events', 4));
  await send(numbered(6));
  await archive.holds('events', numbered(4));
  await kafka.crashAndRestart();
  await send(numbered(6, 6));
  await archive.holds('events', numbered(12));
  const second = await kafka.addBroker();
  for (const topic of ['events', '__consumer_offsets']) await until(() => java.run('move', { topic, broker: 2 }));
  await send(numbered(4, 12));
  await archive.holds('events', numbered(16));
  await until(async () => assert.deepEqual(await worker.offsets(name), [16]));
  await worker.call('PUT', `/connectors/${name}/pause`);
  await worker.tasksAre(name, 'PAUSED');
  await Promise.all([worker.stop(), second.stop()]);
});
