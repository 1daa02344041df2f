import assert from 'node:assert/strict';
import { EventEmitter } from 'node:events';
import { after, test } from 'node:test';
import { Worker } from 'node:worker_threads';
import { startServer } from '#src/cli/server.js';
import { clusterAt } from '#src/config/cluster-settings.js';
import { operationSettings } from '#src/config/operation.js';
import { LONG_SCRIPT } from '#src/sql/long-scripts.js';
import { eventually } from '../support/processes.js';
import { clusterUrl } from '../support/services.js';
import { WireClient } from '../support/wire-client.js';
import { ask } from './workload.js';

const MEGABYTE = 2 ** 20;
const operation = operationSettings(
  {},
  {
    'elastigres.max-connections': 2,
    'elastigres.max-running-statements': 2,
    'elastigres.max-memory': 700 * MEGABYTE,
    'elastigres.max-memory-per-statement': 400 * MEGABYTE,
    'elastigres.max-spool-size': 8 * MEGABYTE,
    'elastigres.max-temporary-size-per-statement': 2 * MEGABYTE,
  },
);
const server = await startServer({ cluster: clusterAt(clusterUrl()), host: '127.0.0.1', port: 0, log() {}, operation });
after(() => server.close());
const login = () => WireClient.login(`postgres://127.0.0.1:${server.port}`);
const [client, other] = [await login(), await login()];

async function requireRefusal(sql: string, refusal: RegExp) {
  assert.match((await ask(client, sql)).error ?? 'no error', refusal);
  assert.deepEqual((await ask(client, 'SELECT 1')).rows, ['D ["1"]']);
}

/** A text of so many megabytes, which the planner cannot make in advance. */
const text = (megabytes: number) => `repeat(repeat('x', ${MEGABYTE}), ${megabytes} + (random() * 0)::int)`;
const rows = (megabytes: number) => `SELECT repeat('x', 1000) FROM generate_series(1, ${megabytes * 1000})`;

/** An engine that has grown keeps its memory until its thread has ended, and one that is starting has none yet. */
const whenMemoryIsBack = () =>
  eventually(() => server.usage().engines.idle === 2 && server.usage().engineMemoryBytes < 300 * MEGABYTE);

test('connections', async () => assert.match((await login()).greeting[0]!, /^FATAL 53300/));

test("one statement's memory", async () => {
  await requireRefusal(
    `SELECT octet_length(${text(500)})`,
    /^ERROR 53200 .*400 MB \(elastigres.max-memory-per-statement\)/,
  );
  assert.deepEqual((await ask(client, `SELECT octet_length(${text(150)})`)).rows, [`D ["${150 * MEGABYTE}"]`]);
});

test("all statements' memory, which is given back when they end", async () => {
  await whenMemoryIsBack();
  const hungry = `SELECT octet_length(${text(330)})`;
  const holding = other.query(`DO $$ BEGIN RAISE NOTICE 'held %', ${hungry.slice(7)}; PERFORM pg_sleep(600); END $$`);
  await eventually(() => server.usage().engineMemoryBytes > 450 * MEGABYTE && server.usage().engines.idle > 0);
  await requireRefusal(hungry, /^ERROR 53200 .*700 MB together \(elastigres.max-memory\)/);
  await other.cancel();
  await holding;
  await whenMemoryIsBack();
  assert.equal((await ask(client, hungry)).error, undefined);
});

test('temporary files', async () => {
  assert.deepEqual((await ask(client, 'SHOW temp_file_limit')).rows, ['D ["2MB"]']);
  const sort = "SET LOCAL work_mem = '64kB'; SELECT count(DISTINCT n::text) FROM generate_series(1, 1000000) n";
  await requireRefusal(sort, /^ERROR 53400 temporary file size exceeds/);
  await requireRefusal("SET temp_file_limit = '1TB'", /^ERROR 42501/);
});

test('unread results and scrollable cursors share one spool, and give it back', async () => {
  await other.query(`BEGIN; DECLARE c CURSOR FOR ${rows(6)}; FETCH c`);
  await eventually(() => server.usage().engines.busy === 0);
  const full = /^ERROR 53400 .*8 MB \(elastigres.max-spool-size\)/;
  await requireRefusal(`DECLARE d SCROLL CURSOR FOR ${rows(4)}; MOVE ALL d`, full);
  await client.query(`BEGIN; DECLARE c CURSOR FOR ${rows(4)}; FETCH c`);
  await eventually(() => server.usage().engines.busy === 0);
  assert.match((await client.query('MOVE ALL c')).at(-2)!, full);
  await client.query('ROLLBACK');
  assert.equal((await other.query('MOVE ALL c; ROLLBACK'))[0], 'C MOVE 5999');
  assert.equal(server.usage().spoolBytes, 0);
});

test('a long script is parsed beside other sessions, with the same results and errors', async (t) => {
  const padding = ' '.repeat(LONG_SCRIPT);
  assert.deepEqual((await ask(client, `SELECT 'é';${padding}SELECT 2`)).rows.length, 2);
  await requireRefusal(`SELECT${padding}FROM FROM`, new RegExp(`^ERROR 42601 .* at ${LONG_SCRIPT + 12}$`));
  await requireRefusal(`SELECT ${'1+'.repeat(LONG_SCRIPT)}1`, /^ERROR 54001/);

  // The parser's thread reports the mistake to nobody, so the script is being parsed until it is cancelled.
  t.mock.method(Worker.prototype, 'emit', function (this: Worker, event: string, message?: { code?: string }) {
    return message?.code !== '42601' && EventEmitter.prototype.emit.call(this, event, message);
  });
  const parsing = client.query(`SELECT${padding}FROM FROM`);
  await eventually(() => server.usage().sessions.active === 1);
  await client.cancel();
  assert.match((await parsing)[0]!, /^ERROR 57014/);
});
