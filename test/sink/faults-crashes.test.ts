// Workers that die, come, go and fall asleep, over real HDFS. Every offset must end in exactly one committed file.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { sharedHadoop } from '../support/hadoop.js';
import { Archive, identity, java, startWorker, unique, until } from './connect-support.js';
import { Ledger } from './faults-support.js';

const hadoop = await sharedHadoop();
after(hadoop.stop);
const archive = new Archive(`${hadoop.url}/${unique('crashes')}`, hadoop.confDirectory);
const onHadoop = { 'hadoop.conf.dir': hadoop.confDirectory };

async function committed(ledger: Ledger, before: number) {
  await until(async () => assert.ok((await ledger.fileCount()) > before));
}

test('kill -9 at 50 random moments', async () => {
  const seed = Number(process.env.SEED ?? 8);
  const moment = fc.record({ afterCommit: fc.nat(2), delayMs: fc.noBias(fc.nat(300)) });
  const [self, ledger] = await Promise.all([identity(), Ledger.create(2, archive)]);
  // Each partition always has a record more than fills whole files, so no kill can come after the work is done.
  await ledger.send(2);
  let name = '';
  for (const { afterCommit, delayMs } of fc.sample(moment, { seed, numRuns: 50 })) {
    const before = await ledger.fileCount();
    const [worker] = await Promise.all([
      startWorker({ ...self, ...onHadoop }),
      ledger.send(8 * ledger.config['flush.size']),
    ]);
    name ||= await worker.create({ ...ledger.config, 'tasks.max': 2, 'rotate.interval.ms': -1 });
    // The others fall while the worker joins its groups and recovers.
    if (afterCommit) await committed(ledger, before);
    await sleep(afterCommit ? delayMs / 3 : delayMs);
    await worker.kill();
    const stored = (await archive.read(ledger.topic)).flatMap(({ values }) => values).length;
    assert.ok(stored < ledger.places.length, `seed ${seed}`);
  }
  const worker = await startWorker({ ...self, ...onHadoop });
  assert.equal((await worker.call('PATCH', `/connectors/${name}/config`, ledger.config)).status, 200);
  await ledger.check();
  await worker.stop();
});

test('rebalances between two workers while records flow', async () => {
  const group = { 'group.id': unique('workers'), ...onHadoop };
  const ledger = await Ledger.create(4, archive);
  const workers = [await startWorker(group)];
  const name = await workers[0].create({ ...ledger.config, 'tasks.max': 2 });
  let flowing = true;
  const flow = (async () => {
    while (flowing) await Promise.all([ledger.send(8), sleep(300)]);
  })();
  try {
    for (const tasks of [3, 2, 4, 2]) {
      workers.push(await startWorker(group));
      await workers[1].call('PATCH', `/connectors/${name}/config`, { 'tasks.max': tasks });
      await until(async () => {
        const states = await workers[1].tasksAre(name, ...Array(tasks).fill('RUNNING'));
        assert.equal(new Set(states.map((task: { worker_id: string }) => task.worker_id)).size, 2);
      });
      await committed(ledger, await ledger.fileCount());
      assert.equal((await workers.shift()!.stop()).status, 0);
    }
  } finally {
    flowing = false;
    await flow;
  }
  await ledger.check();
  await workers[0].stop();
});

test('a worker that wakes after losing its partitions adds nothing, and gets work again', async () => {
  const sessions = { 'session.timeout.ms': 4000, 'consumer.session.timeout.ms': 4000 };
  const group = { 'group.id': unique('workers'), ...sessions, ...onHadoop };
  const [ledger, ...workers] = await Promise.all([Ledger.create(2, archive), startWorker(group), startWorker(group)]);
  // It falls asleep with open files whose time is up when it wakes, so it tries at once to commit them.
  const name = await workers[0].create({ ...ledger.config, 'tasks.max': 2, 'rotate.interval.ms': 1500 });
  for (const [sleeper, other] of [workers, workers.toReversed()]) {
    await until(async () => {
      const tasks = await other.tasksAre(name, 'RUNNING', 'RUNNING');
      assert.notEqual(tasks[0].worker_id, tasks[1].worker_id);
      const members = await java.run('members', { group: `connect-${name}` });
      assert.deepEqual(members.sort(), [[`${ledger.topic}-0`], [`${ledger.topic}-1`]]);
    });
    await ledger.send(2);
    await ledger.check();
    const before = await ledger.fileCount();
    await ledger.send(20);
    await committed(ledger, before);
    sleeper.child.kill('SIGSTOP');
    await ledger.send(30);
    await ledger.check();
    await ledger.send(20);
    sleeper.child.kill('SIGCONT');
    await until(() => assert.match(sleeper.log(), /has gone on without this worker/));
    await ledger.send(20);
    await ledger.check();
  }
  await Promise.all(workers.map(({ stop }) => stop()));
  await ledger.check();
});
