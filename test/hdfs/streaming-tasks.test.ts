import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { HadoopSettings } from '#src/config/hadoop.js';
import { Cluster } from '#src/elastic/cluster.js';
import { openFileSystem } from '#src/hdfs/open.js';
import { Shipper } from '#src/loader/shipper.js';
import { shipPart } from '#src/loader/streaming/parts.js';
import { planTasks } from '#src/loader/streaming/tasks.js';
import { temporaryDirectory } from '../support/processes.js';

const format = { fields: [], delimiter: ',', hasHeader: false };
const fileOf = (path: string, length: number) => ({ path, length, date: '20190101', modified: 0 });

test('however a file is cut into tasks, each line comes once, with its offset and number', async () => {
  const path = join(temporaryDirectory(), 'rows');
  const files = openFileSystem(path, new HadoopSettings());
  const pieces = fc.array(fc.constantFrom('a', 'bcd', '\n', '\r', '\r\n'), { maxLength: 25 });
  const property = fc.asyncProperty(pieces, fc.integer({ min: 1, max: 12 }), async (chosen, size) => {
    const content = chosen.join('');
    writeFileSync(path, content);
    const expected = [...content.matchAll(/([^\r\n]*)(?:\r\n|\r|\n)|([^\r\n]+)$/g)];
    const found: unknown[] = [];
    let linesBefore = 0;
    const shipper = {
      open() {},
      async skipTo() {},
      async flush() {},
      add: (bytes: Buffer, start: number, end: number, offset: number, line = 0) =>
        found.push([bytes.toString('utf8', start, end), offset, linesBefore + line]) < 0,
    };
    for (const { parts } of planTasks({ files: [fileOf(path, content.length)], format }, size))
      for (const part of parts) {
        const lines = await shipPart(shipper, files, format, part);
        linesBefore += lines;
      }
    assert.deepEqual(
      found,
      expected.map((line, at) => [line[1] ?? line[2], line.index, at + 1]),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test('a task in the middle of a file heeds its header', async () => {
  const path = join(temporaryDirectory(), 'rows');
  writeFileSync(path, 'b,a\n1,2\n3,4\n');
  const twoFields = { ...format, fields: ['a', 'b'].map((name) => ({ name, kind: 'string' as const })) };
  const events = { onRejects: async () => {}, onWarning() {}, onProgress() {} };
  const shipper = new Shipper(new Cluster({ nodes: [] }), { index: 'unused', format: twoFields, batch: 10 }, events);
  const part = { file: fileOf(path, 12), start: 8, end: 12 };
  await assert.rejects(
    shipPart(shipper, openFileSystem(path, new HadoopSettings()), twoFields, part),
    /has the order b,a/,
  );
});

test('small files share a task, and only plain lines without keys are cut', () => {
  const files = [fileOf('a', 40), fileOf('b', 50), fileOf('c', 200), fileOf('d.gz', 300)];
  const plan = (more: object) =>
    planTasks({ files, format: { ...format, ...more } }, 100).map(({ parts }) =>
      parts.map(({ file, start, end }) => `${file.path} ${start}-${end}`).join(', '),
    );
  assert.deepEqual(plan({}), ['a 0-40, b 0-50', 'c 0-100', 'c 100-200', 'd.gz 0-300']);
  for (const whole of [{ quote: '"' }, { encoding: 'UTF-16' }])
    assert.deepEqual(plan(whole), ['a 0-40, b 0-50', 'c 0-200', 'd.gz 0-300']);
  assert.deepEqual(plan({ idField: 'id' }), ['a 0-40, b 0-50, c 0-200, d.gz 0-300']);
});
