import assert from 'node:assert/strict';
import { test } from 'node:test';
import { operationReaders, operationSettings } from '#src/config/operation.js';
import { setLogFormat, writeLog } from '#src/monitor/log.js';
import { withoutConstants } from '#src/monitor/slow-queries.js';
import '#src/sql/parser.js';

for (const [sql, shown] of [
  [
    'SELECT a, "B c" FROM t WHERE p = \'hunter2\' AND n >= 4111 + $1',
    'SELECT a, "B c" FROM t WHERE p = ? AND n >= ? + $1',
  ],
  ["SELECT E'\\'hunter2', U&'hunter2', x'4111', 4.111e3, 'é'::text", 'SELECT ?, ?, ?, ?, ?::text'],
  ["SELECT $a$ $$ hunter2 $a$, 'a''hunter2'\n'hunter2'", 'SELECT ?, ?'],
  ['SELECT /* a /* b */ hunter2 */ 1 -- hunter2\n, a --!!', 'SELECT ? ? ? , a ?'],
  ["SELECT 4111, a ->> 'hunter2", 'SELECT ?, a ->>'],
  ['SELECT $1, $$hunter2', 'SELECT $1,'],
  ['SELECT a /* hunter2', 'SELECT a'],
  ['SELECT 4111hunter2', ''],
  ['', ''],
] as const) {
  test(`the slow-query log shows ${JSON.stringify(sql)} without constants`, () =>
    assert.equal(withoutConstants(sql), shown));
}

test('an event is one line in either format, without the credentials of URLs', (t) => {
  const { mock } = t.mock.method(console, 'error', () => {});
  for (const format of ['text', 'json'] as const) {
    setLogFormat(format);
    writeLog('warn', 'elastigres: no http://u:hunter2@h', {
      user: 'a\nb',
      cause: 'http://u:hunter2@h',
      n: 1,
      no: undefined,
    });
  }
  const [text, json] = mock.calls.map(({ arguments: [line] }) => line);
  assert.equal(text, 'elastigres: no http://***@h user="a\\nb" cause="http://***@h" n=1');
  const { time, ...rest } = JSON.parse(json);
  assert.equal(new Date(time).toISOString(), time);
  assert.deepEqual(rest, { level: 'warn', message: 'no http://***@h', user: 'a\nb', cause: 'http://***@h', n: 1 });
});

test('sizes and times need their units and bounds', () => {
  const readSize = operationReaders['elastigres.max-memory-per-statement'];
  assert.deepEqual(['1.5GB', '256 mb'].map(readSize), [1.5 * 2 ** 30, 2 ** 28]);
  for (const text of ['512', '3GB', '1MB', '-1GB', '', '1 constructor'])
    assert.throws(() => readSize(text), /from 128MB to 2GB/);
  const readTime = operationReaders['elastigres.log.slow-query-time'];
  assert.deepEqual(['off', '0', '250ms'].map(readTime), [Infinity, 0, 250]);
  assert.throws(() => readTime('5'), /unit/);
});

test('there is no monitor unless it is given a port, and then it is on loopback', () => {
  assert.equal(operationSettings().monitor, undefined);
  assert.deepEqual(operationSettings({ monitorPort: '1' }, { 'elastigres.monitor.port': 2 }).monitor, {
    host: '127.0.0.1',
    port: 1,
  });
  assert.throws(() => operationSettings({ monitorHost: '::1' }), /no port/);
});
