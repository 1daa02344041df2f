import assert from 'node:assert/strict';
import { linkSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { HadoopSettings } from '#src/config/hadoop.js';
import { openFileSystem } from '#src/hdfs/open.js';
import { testFileSystem } from './file-system-contract.js';

const directory = mkdtempSync(join(tmpdir(), 'elastigres-'));
const files = openFileSystem(`file://${directory}`, new HadoopSettings());
after(() => rmSync(directory, { recursive: true }));

testFileSystem(() => files);

test('finishes a rename that was killed halfway', async () => {
  await files.create(`${directory}/killed/from`, 'x');
  linkSync(`${directory}/killed/from`, `${directory}/killed/to`);
  await files.rename(`${directory}/killed/from`, `${directory}/killed/to`);
  assert.deepEqual(readdirSync(`${directory}/killed`), ['to']);
});
