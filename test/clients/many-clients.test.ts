import assert from 'node:assert/strict';
import { test } from 'node:test';
import pg from 'pg';
import { requestCount } from '#src/demo/sample.js';
import { oracleUrl } from '../support/services.js';
import { connected, elastigresUrl } from './support/compare.js';
import { panelQueries } from './support/grafana.js';

const zones = ['UTC', 'Asia/Tokyo', 'Europe/Berlin', 'America/St_Johns', 'Asia/Kathmandu'];
const scans = ['SELECT id, message FROM weblogs', 'SELECT id, upper(message) FROM weblogs'];

/** What a viewer sees depends on its own settings and parameters. */
async function refresh(client: pg.Client, viewer: number) {
  await client.query(`SET TIME ZONE '${zones[viewer % zones.length]}'; SET application_name = 'viewer ${viewer}'`);
  const panel = await client.query(panelQueries[viewer % panelQueries.length]!.sql);
  const own = "SELECT id, at::text, current_setting('application_name') FROM things WHERE id = $1";
  return [panel.rows, (await client.query(own, [viewer + 1])).rows];
}

test('100 dashboards and two open scans leave room for others, and share nothing', { timeout: 600_000 }, async (t) => {
  const viewers = Array.from({ length: 100 }, (_, viewer) => viewer);
  const expected = await connected(oracleUrl(), async (client) => {
    const results = [];
    for (const viewer of viewers) results.push(await refresh(client, viewer));
    return results;
  });

  const open = async () => {
    const client = new pg.Client(elastigresUrl());
    await client.connect();
    t.after(() => client.end());
    return client;
  };
  const scanners = await Promise.all(
    scans.map(async (sql) => {
      const client = await open();
      await client.query(`BEGIN; DECLARE scan NO SCROLL CURSOR FOR ${sql}`);
      return { client, first: (await client.query('FETCH 10 FROM scan')).rows };
    }),
  );
  const clients = await Promise.all(viewers.map(open));

  const progress = { isDone: false };
  const refreshing = Promise.all(clients.map(refresh)).finally(() => (progress.isDone = true));
  const probing = connected(elastigresUrl(), async (client) => {
    do {
      assert.deepEqual((await client.query('SELECT 1 AS one')).rows, [{ one: 1 }]);
      assert.deepEqual((await client.query('SELECT name FROM things WHERE id = 5')).rows, [{ name: 'thing-1' }]);
      assert.deepEqual((await client.query('SHOW application_name')).rows, [{ application_name: '' }]);
    } while (!progress.isDone);
  });
  const [seen] = await Promise.all([refreshing, probing]);
  for (const viewer of viewers) assert.deepEqual(seen[viewer], expected[viewer], `viewer ${viewer}`);

  for (const { client, first } of scanners) {
    const rows = [...first, ...(await client.query('FETCH ALL FROM scan')).rows];
    assert.deepEqual([rows.length, new Set(rows.map(({ id }) => id)).size], [requestCount, requestCount]);
  }
});
