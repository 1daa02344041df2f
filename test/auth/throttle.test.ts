import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import { LoginThrottle } from '#src/auth/throttle.js';

const limits = { perUser: 3, perAddress: 5, recovery: 3_600_000 };
const [right, wrong] = [() => turn(true), () => turn(false)];
const throttled = { code: '28000', message: /too many failed logins/ };

test('wrong passwords stop the checks of that user from that address, and then of the address', async () => {
  const throttle = new LoginThrottle(limits);
  for (let i = 0; i < 3; i++) assert.equal(await throttle.attempt('192.0.2.1', 'ann', wrong), false);
  await assert.rejects(throttle.attempt('192.0.2.1', 'ann', right), throttled);
  assert.equal(await throttle.attempt('192.0.2.2', 'ann', right), true);
  assert.equal(await throttle.attempt('192.0.2.1', 'bob', right), true);
  for (const user of ['bob', 'cy']) await throttle.attempt('192.0.2.1', user, wrong);
  await assert.rejects(throttle.attempt('192.0.2.1', 'di', right), throttled);
});

test('an IPv6 network counts as one address', async () => {
  const throttle = new LoginThrottle(limits);
  for (const address of ['2001:db8::1', '2001:db8::2:3', '2001:db8:0:0:1:2:3:4'])
    await throttle.attempt(address, 'ann', wrong);
  await assert.rejects(throttle.attempt('2001:db8::9', 'ann', right), throttled);
  assert.equal(await throttle.attempt('2001:db8:0:1::9', 'ann', right), true);
});

test('logins at once all pass if right, and get no more checks if wrong', async () => {
  const throttle = new LoginThrottle(limits);
  const passed = async (verify: typeof right) =>
    (await Promise.allSettled(Array.from({ length: 20 }, () => throttle.attempt('::1', 'ann', verify)))).filter(
      ({ status }) => status === 'fulfilled',
    ).length;
  assert.deepEqual([await passed(right), await passed(wrong)], [20, 3]);
});

test('the allowance comes back', async (t) => {
  let now = 0;
  t.mock.method(performance, 'now', () => now);
  const throttle = new LoginThrottle({ ...limits, recovery: 300 });
  for (let i = 0; i < 3; i++) await throttle.attempt('::1', 'ann', wrong);
  now = 99;
  await assert.rejects(throttle.attempt('::1', 'ann', right), throttled);
  now = 100;
  assert.equal(await throttle.attempt('::1', 'ann', right), true);
});
