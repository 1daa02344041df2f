import assert from 'node:assert/strict';
import { test } from 'node:test';
import pg from 'pg';
import { demoGreeting } from '#src/demo/greeting.js';
import { loadSample } from '#src/demo/sample.js';
import { isGone, runCli } from '../support/processes.js';

const hour = 3_600_000;

test('the demo', async (t) => {
  const demo = runCli(['demo', '--port', '0']);
  const [greeting, clusterUrl, host, port] = await demo.printed(
    /OpenSearch at (\S+)\. .*psql -h (\S+) -p (\d+).*Ctrl-C/s,
  );
  const [join, window, details] = greeting.match(/^-- .*?;$/gms) ?? [];
  const client = new pg.Client({ host, port: Number(port), user: 'anyone' }).on('error', () => {});
  await client.connect();
  const rows = async (sql = '') => (await client.query(sql)).rows;

  await t.test('its sample ends at the present, and is busier by day', async () => {
    const [{ total, latest, day, night }] = await rows(`
      SELECT count(*) AS total, max(ts) AS latest,
        count(*) FILTER (WHERE extract(hour FROM ts AT TIME ZONE 'UTC') = 15) AS day,
        count(*) FILTER (WHERE extract(hour FROM ts AT TIME ZONE 'UTC') = 3) AS night
      FROM weblogs`);
    assert.equal(total, '100000');
    assert.ok(Math.abs(Date.now() - latest) < hour);
    assert.ok(day > 3 * night);
  });

  await t.test('the first query finds the failing region', async () => {
    const [worst, next] = await rows(join);
    assert.deepEqual([worst.region, worst.release], ['eu-west', '2.4.0']);
    assert.ok(worst.percent_failed > 2 * next.percent_failed);
  });

  await t.test('the second query finds the hour', async () => {
    const [worst] = await rows(window);
    assert.ok(Math.abs((Date.now() - worst.hour) / hour - 52) < 3);
    assert.ok(worst.errors > 5 * worst.usual);
  });

  await t.test('the third query finds the cause', async () => {
    const [worst] = await rows(details);
    assert.match(worst.message, /pool exhausted/);
    assert.ok(worst.signed_in > 0 && worst.over_ipv6 > 0);
  });

  await t.test('the sample is reused while it is fresh, and no longer', async () => {
    const load = async (now: number) => {
      const messages: string[] = [];
      await loadSample(clusterUrl, (message) => messages.push(message), now);
      return messages.join('\n');
    };
    const [{ latest }] = await rows('SELECT max(ts) AS latest FROM weblogs');
    assert.equal(await load(latest.getTime() + hour / 4), 'Using the sample from the last run.');
    assert.match(await load(latest.getTime() - hour), /100,000 of 100,000 rows/);
  });

  await t.test('Ctrl-C stops its OpenSearch too', async () => {
    demo.child.kill('SIGINT');
    assert.equal((await demo.ended).status, 0);
    assert.ok(await isGone(clusterUrl));
  });
});

test('the demo says how to get psql only where it is missing', () => {
  const greeting = (hasPsql: boolean) => demoGreeting({ clusterUrl: 'http://localhost', psql: 'psql', hasPsql });
  assert.match(greeting(false), /apt install postgresql-client/);
  assert.doesNotMatch(greeting(true), /apt install/);
});
