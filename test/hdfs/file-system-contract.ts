// What every file system must do. Local files run it here, and a real HDFS in test/loader.
import assert from 'node:assert/strict';
import { createHash, randomUUID } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import type { FileSystem } from '#src/hdfs/contract.js';
import { publish, readWhole } from '#src/hdfs/files.js';

export const awkwardNames = [
  'topic+1+0000000078+0000000080.avro',
  'partition=1',
  'a b',
  '100%',
  'a%20b%2Fc',
  'größe 数据 😀',
  'q?x=1&y#z',
  "a;b,c'd[e]{f}*\\",
];

export const noise = (length: number) => createHash('shake256', { outputLength: length }).update('seed').digest();

export function testFileSystem(opened: () => FileSystem) {
  const check = (name: string, body: (files: FileSystem, home: string) => Promise<void>) =>
    test(name, async () => {
      const files = opened();
      const home = `${files.base}/${randomUUID()}`;
      await files.mkdirs(home);
      await body(files, home);
      await files.delete(home, { recursive: true });
      assert.equal(await files.stat(home), undefined);
    });
  const textOf = async (files: FileSystem, path: string) => (await readWhole(files, path)).toString();
  const namesIn = async (files: FileSystem, path: string) => (await files.list(path)).map(({ name }) => name);

  check('writes a file with its parents, and replaces it', async (files, home) => {
    const path = `${home}/a/b/c`;
    assert.equal(await files.create(path, 'größe'), 7);
    const { modified, ...status } = (await files.stat(path))!;
    assert.deepEqual(status, { path, name: 'c', type: 'file', length: 7 });
    assert.ok(Math.abs(modified - Date.now()) < 600_000);
    assert.equal((await files.stat(`${home}/a`))?.type, 'directory');
    assert.equal(await files.create(path, ''), 0);
    assert.equal(await textOf(files, path), '');
  });

  check('streams a file in, from a buffer that is used again, and any range of it out', async (files, home) => {
    const bytes = noise(3_000_000);
    await files.create(`${home}/big`, function* () {
      const window = Buffer.alloc(100_000);
      for (let start = 0; start < bytes.length; start += window.length) {
        bytes.copy(window, 0, start);
        yield window;
      }
    });
    const ranges = [[0], [1_234_567], [10, 1], [2_999_990, 100], [3_000_000], [4_000_000], [5, 0]];
    for (const [offset, length] of ranges) {
      const read = await buffer(files.read(`${home}/big`, { offset, length }));
      assert.ok(read.equals(bytes.subarray(offset, offset + (length ?? Infinity))), `${offset}+${length}`);
    }
  });

  check("passes on the failure of a file's source", async (files, home) => {
    const failing = function* () {
      yield Buffer.from('half');
      throw new Error('no more');
    };
    await assert.rejects(publish(files, `${home}/file`, failing), { message: 'no more' });
    assert.equal(await files.stat(`${home}/file`), undefined);
  });

  for (const name of awkwardNames)
    check(`keeps the name ${name}`, async (files, home) => {
      const directory = `${home}/${name}`;
      await files.create(`${directory}/${name}`, name);
      await files.rename(`${directory}/${name}`, `${directory}/${name}${name}`);
      assert.deepEqual(await namesIn(files, home), [name]);
      assert.deepEqual(await namesIn(files, directory), [name + name]);
      assert.equal(await textOf(files, `${directory}/${name}${name}`), name);
      await files.delete(`${directory}/${name}${name}`);
      assert.deepEqual(await namesIn(files, directory), []);
    });

  check('lists a long directory by name, and a file as itself', async (files, home) => {
    const names = Array.from({ length: 120 }, (_, index) => `${index}+ %é=`).concat('.hidden', '_SUCCESS');
    await Promise.all(names.map((name) => files.mkdirs(`${home}/many/${name}`)));
    assert.deepEqual(await namesIn(files, `${home}/many`), names.toSorted());
    await files.create(`${home}/file`, 'x');
    assert.deepEqual(await files.list(`${home}/file`), [await files.stat(`${home}/file`)]);
  });

  check('tells what is missing', async (files, home) => {
    await files.create(`${home}/file`, 'x');
    assert.equal(await files.stat(`${home}/missing`), undefined);
    assert.equal(await files.stat(`${home}/file/below`), undefined);
    await files.delete(`${home}/missing`);
    await assert.rejects(files.list(`${home}/missing`), { kind: 'not-found' });
    await assert.rejects(readWhole(files, `${home}/missing`), { kind: 'not-found' });
    await assert.rejects(files.rename(`${home}/missing`, `${home}/new`), { kind: 'not-found' });
    await assert.rejects(files.rename(`${home}/file`, `${home}/missing/new`), { kind: 'not-found' });
  });

  check('does not take a file for a directory, or the reverse', async (files, home) => {
    await files.create(`${home}/full/file`, 'x');
    await assert.rejects(files.mkdirs(`${home}/full/file`), { kind: 'exists' });
    await assert.rejects(files.mkdirs(`${home}/full/file/below`), { kind: 'refused' });
    await assert.rejects(readWhole(files, `${home}/full`), { kind: 'refused' });
    await assert.rejects(files.delete(`${home}/full`), { kind: 'refused' });
    assert.equal(await textOf(files, `${home}/full/file`), 'x');
  });

  check('renames onto nothing that exists', async (files, home) => {
    for (const name of ['file', 'other', 'full/inside']) await files.create(`${home}/${name}`, name);
    await files.mkdirs(`${home}/empty`);
    for (const from of ['file', 'full'])
      for (const to of ['other', 'empty', from])
        await assert.rejects(files.rename(`${home}/${from}`, `${home}/${to}`), { kind: 'exists' }, `${from} to ${to}`);
    await files.rename(`${home}/full`, `${home}/moved`);
    assert.deepEqual(await namesIn(files, home), ['empty', 'file', 'moved', 'other']);
    assert.deepEqual(await namesIn(files, `${home}/empty`), []);
    assert.equal(await textOf(files, `${home}/other`), 'other');
    assert.equal(await textOf(files, `${home}/moved/inside`), 'full/inside');
  });

  check('lets one of many writers have a name', async (files, home) => {
    const writers = Array.from({ length: 8 }, (_, index) => `writer ${index}`);
    const outcomes = await Promise.all(
      writers.map((writer) =>
        publish(files, `${home}/prize`, writer).then(
          () => writer,
          (error) => error.kind,
        ),
      ),
    );
    assert.deepEqual(
      outcomes.filter((outcome) => outcome !== 'exists'),
      [await textOf(files, `${home}/prize`)],
    );
    assert.deepEqual(await namesIn(files, home), ['prize']);
  });
}
