import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { startEngines } from '#src/engine/pool.js';
import { ScratchDirectory } from '#src/engine/scratch-directory.js';
import { SqlError } from '#src/sql/error.js';
import { deferred, drain, feed, integers, scanName, startPool, table } from './support.js';

const { stream, rows, value } = await startPool({ maxEngines: 1, spoolLimit: 8 << 20, cancelGraceMs: 600_000 });
const reason = new SqlError('57014', 'canceled by the test');
const isReason = (thrown: unknown) => thrown === reason;
/** Only the engine that was given the table has it. */
const marker = { tables: [table('marker', [])] };
const HAS_MARKER = "SELECT to_regclass('marker') IS NOT NULL";
const manyRows = (count: number) => `SELECT n, repeat('x', 1000) FROM generate_series(1, ${count}) n`;

function temporaryDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'engine-test-'));
  process.on('exit', () => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

function stalledScan() {
  const [opened, released] = [deferred(), deferred()];
  const scan = feed(async function* () {
    opened.resolve();
    await released.promise;
    yield integers(1, 1);
  });
  return { scans: [scan], opened: opened.promise, release: released.resolve };
}

test('an unread result frees the engine, and is spooled in order', async () => {
  const unread = stream(manyRows(5000));
  assert.equal(await value('SELECT 1'), '1');
  const { rows: spooled, tag } = await drain(unread);
  assert.equal(tag, 'SELECT 5000');
  assert.deepEqual(
    spooled.map(([n]) => Number(n)),
    Array.from({ length: 5000 }, (_, index) => index + 1),
  );
});

test('the spool limit counts unread rows only', async () => {
  const unread = stream(manyRows(20_000));
  await rows('SELECT 1');
  await assert.rejects(drain(unread), { code: '53400' });
  assert.equal((await rows(manyRows(20_000))).length, 20_000);
});

test('canceling a statement that waits for input, or sleeps, keeps its engine', async () => {
  const controller = new AbortController();
  const { scans, opened } = stalledScan();
  const reading = rows(`TABLE ${scanName()}`, { ...marker, scans, signal: controller.signal });
  await opened;
  controller.abort(reason);
  await assert.rejects(reading, isReason);

  const sleeper = new AbortController();
  const notify = () => void delay(30).then(() => sleeper.abort(reason));
  const sql = "DO $$ BEGIN RAISE NOTICE 'started'; PERFORM pg_sleep(1000); END $$";
  await assert.rejects(rows(sql, { signal: sleeper.signal, notify }), isReason);
  assert.equal(await value(HAS_MARKER), 't');
});

test('closing a stream stops its statement and keeps its engine', async () => {
  const endless = stream('SELECT generate_series(1, 1e15::int8)', marker);
  await endless.next();
  endless.close();
  endless.close();
  assert.equal(await value(HAS_MARKER), 't');
});

test('canceling a busy loop replaces its engine', async () => {
  const pool = await startPool({ maxEngines: 1 });
  const controller = new AbortController();
  const sql = "DO $$ BEGIN RAISE NOTICE 'started'; LOOP END LOOP; END $$";
  const looping = pool.rows(sql, { ...marker, signal: controller.signal, notify: () => controller.abort(reason) });
  await assert.rejects(looping, isReason);
  assert.equal(await pool.value(HAS_MARKER), 'f');
});

test('a cancel drops rows that were spooled, and a canceled context runs nothing', async () => {
  const controller = new AbortController();
  const unread = stream('SELECT 1', { signal: controller.signal });
  await rows('SELECT 1');
  controller.abort(reason);
  await assert.rejects(unread.next(), isReason);
  await assert.rejects(rows('SELECT 1', { signal: controller.signal }), isReason);
});

test('a crash fails its statement alone', async () => {
  const crashing = rows('SELECT 1 / 0', { settings: new Map([['exit_on_error', 'on']]) });
  const queued = value('SELECT 1');
  await assert.rejects(
    crashing,
    ({ code, message }) => code === 'XX000' && /engine failed.*division by zero/.test(message),
  );
  assert.equal(await queued, '1');
});

test('an engine that has grown is replaced', async () => {
  assert.equal(await value("SELECT length(repeat('xxxxxxxxxx', n)) FROM abs(-12000000) n", marker), '120000000');
  assert.equal(await value(HAS_MARKER), 'f');
});

test('an engine is replaced after its share of jobs', async () => {
  const pool = await startPool({ maxEngines: 1, jobsPerEngine: 2 });
  assert.deepEqual(
    [await pool.value(HAS_MARKER, marker), await pool.value(HAS_MARKER), await pool.value(HAS_MARKER)],
    ['t', 't', 'f'],
  );
});

test('the pool grows, keeps an engine for brief jobs, queues the rest, and shrinks', async () => {
  const directory = temporaryDirectory();
  const pool = await startPool({ maxEngines: 3, idleTimeoutMs: 100, temporaryDirectory: directory });
  const engineCount = () => readdirSync(join(directory, readdirSync(directory)[0] ?? '')).length;
  const stalled = [stalledScan(), stalledScan()];
  const running = stalled.map(({ scans }) => pool.value(`TABLE ${scanName()}`, { scans }));
  await Promise.all(stalled.map(({ opened }) => opened));

  const controller = new AbortController();
  const abandoned = pool.value('SELECT 2', { signal: controller.signal });
  const queued = pool.value('SELECT 3');
  assert.equal(await Promise.race([abandoned, queued, pool.value('SELECT 4', { isBrief: true })]), '4');
  assert.equal(engineCount(), 3);
  controller.abort(reason);
  await assert.rejects(abandoned, isReason);
  for (const { release } of stalled) release();
  assert.deepEqual(await Promise.all([...running, queued]), ['1', '1', '3']);
  while (engineCount() > 2) await delay(20);
});

test('closing fails running and queued statements, and removes every file', async () => {
  const directory = temporaryDirectory();
  const pool = await startPool({ maxEngines: 1, temporaryDirectory: directory });
  const { scans, opened } = stalledScan();
  const failures = [pool.rows(`TABLE ${scanName()}`, { scans }), pool.rows('SELECT 1')].map((statement) =>
    assert.rejects(statement, { code: '57P01' }),
  );
  await opened;
  await pool.engines.close();
  await Promise.all(failures);
  await assert.rejects(pool.rows('SELECT 1'), { code: '57P01' });
  assert.deepEqual(readdirSync(directory), []);
});

test("a dead process's directory is swept, and a live one's is kept", () => {
  const parent = temporaryDirectory();
  const own = basename(new ScratchDirectory(parent).path);
  const [dead, live] = [spawnSync(process.execPath, ['-v']).pid, process.ppid].map((id) =>
    own.replace(`-${process.pid}-`, `-${id}-`),
  );
  for (const name of [dead, live]) mkdirSync(join(parent, name ?? ''));
  const next = basename(new ScratchDirectory(parent).path);
  assert.deepEqual(new Set(readdirSync(parent)), new Set([own, live, next]));
});

test('starts without a usable cache', async () => {
  const file = join(temporaryDirectory(), 'file');
  writeFileSync(file, '');
  const { env } = process;
  after(() => (process.env = env));
  process.env = { ...env, ELASTIGRES_CACHE: file };
  assert.equal(await (await startPool({ maxEngines: 1 })).value('SELECT 1'), '1');
});

test('refuses limits that make no sense', () => assert.rejects(startEngines({ maxEngines: 0 }), /maxEngines/));
