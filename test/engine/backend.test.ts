// PGlite's internals that no statement's result shows. The other files here test the rest through the pool.
import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { TEMPLATE_DATA } from '#src/engine/messages.js';
import { ScratchDirectory } from '#src/engine/scratch-directory.js';
import { ensureTemplate } from '#src/engine/template.js';
import { Backend, compileBackend } from '#src/engine/worker/backend.js';
import { query } from '#src/engine/worker/connection.js';

const { path } = new ScratchDirectory(tmpdir());
cpSync(join(await ensureTemplate(path), TEMPLATE_DATA), join(path, 'copy'), { recursive: true });
const backend = await Backend.start(join(path, 'copy'), await compileBackend());

test('onSleep is called in pg_sleep alone, which an interrupt ends', () => {
  backend.onSleep = () => backend.interrupt();
  assert.match(query(backend, 'EXPLAIN ANALYZE SELECT generate_series(1, 100)') ?? '', /Execution Time/);
  assert.throws(() => query(backend, 'SELECT pg_sleep(5)'), { code: '57014' });
});

test('an interrupt can be withdrawn', () => {
  backend.interrupt();
  backend.withdrawInterrupt();
  assert.equal(query(backend, 'SELECT 1'), '1');
});

test('PostgreSQL sets no timers', (context) => {
  const setTimeout = context.mock.method(globalThis, 'setTimeout');
  query(backend, "BEGIN; SET LOCAL statement_timeout = '1s'; SELECT 1; ROLLBACK");
  assert.equal(setTimeout.mock.callCount(), 0);
});

test('heapBytes follows what PostgreSQL allocates', () => {
  const before = backend.heapBytes();
  query(backend, "SELECT length(repeat('xxxxxxxxxx', n)) FROM abs(-2000000) n");
  assert.ok(backend.heapBytes() - before > 15_000_000);
});

test('only custom settings are forgotten', () => {
  query(backend, 'SET my.name = 1');
  for (const name of ['MY.name', 'elastigres.pushdown', 'never.set']) backend.forgetCustomSetting(name);
  assert.equal(query(backend, "SELECT current_setting('my.name', true)"), null);
  assert.equal(query(backend, 'SHOW elastigres.pushdown'), 'on');
});
