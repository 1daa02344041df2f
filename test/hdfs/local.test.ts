import assert from 'node:assert/strict';
import { linkSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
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

test('leaves out of a listing no entry that it cannot read', async () => {
  await files.mkdirs(`${directory}/odd`);
  symlinkSync('nowhere', `${directory}/odd/link`);
  assert.deepEqual(
    (await files.list(`${directory}/odd`)).map(({ name }) => name),
    ['link'],
  );
  writeFileSync(Buffer.from(`${directory}/odd/größe`, 'latin1'), 'x');
  await assert.rejects(files.list(`${directory}/odd`), { kind: 'refused', message: /not UTF-8/ });
});
