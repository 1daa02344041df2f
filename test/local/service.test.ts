import assert from 'node:assert/strict';
import { test } from 'node:test';
import { nextFreePort, probePort, reservePort } from '#src/local/port.js';
import { startService } from '#src/local/service.js';
import { occupyPort, runModule, temporaryDirectory } from '../support/processes.js';

test('kept data serves one run at a time, and then the next', async () => {
  process.env.ELASTIGRES_CACHE = temporaryDirectory();
  const start = () =>
    startService(
      { launch: () => ({ name: 'sleep', command: ['sleep', '600'] }), probe: async ({ data }) => data },
      { keepDataAs: 'sample', log() {} },
    );
  const first = await start();
  const second = await start();
  await Promise.all([first.stop(), second.stop()]);
  const third = await start();
  await third.stop();
  assert.notEqual(second.url, first.url);
  assert.equal(third.url, first.url);
});

test('a port in use is passed over', async () => {
  const port = await occupyPort();
  await assert.rejects(probePort(port), { code: 'EADDRINUSE' });
  assert.ok((await nextFreePort(port)) > port);
});

test('a reserved port is free, and goes to no other caller in any process', async () => {
  const ours = await Promise.all(Array.from({ length: 300 }, reservePort));
  const { stdout } = await runModule(`import { reservePort } from '#src/local/port.js';
    console.log(JSON.stringify(await Promise.all(Array.from({ length: 300 }, reservePort))));`).ended;
  assert.equal(new Set([...ours, ...JSON.parse(stdout)]).size, 600);
  await Promise.all(ours.map(probePort));
});
