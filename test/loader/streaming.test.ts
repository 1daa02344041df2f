import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { readWhole } from '#src/hdfs/files.js';
import { walk } from '#src/loader/directories.js';
import { hold, isBulk, range, rowsOf, Site, startProxy } from '../rowload/support.js';
import { sharedHadoop } from '../support/hadoop.js';
import { siteXml } from '../support/hadoop/sites.js';
import { refuse } from '../support/proxy.js';
import { cluster } from '../support/services.js';

const hadoop = await sharedHadoop({ yarn: true });
after(hadoop.stop);
Object.assign(process.env, hadoop.env);

function setJobSettings(site: Site, settings: Parameters<typeof siteXml>[0]) {
  const file = join(site.directory, 'basicConf/mapred-site.xml');
  const added = siteXml(settings).replace(/^[^]*<configuration>/, '');
  writeFileSync(file, readFileSync(file, 'utf8').replace('</configuration>', added));
}

test('a job with a failed attempt gives the documents, ids and rejects of a local load', async (t) => {
  const proxy = await startProxy(t);
  const password = 'never-in-the-job';
  const EsNodes = proxy.url.replace('//', `//loader:${password}@`);
  const site = new Site(t, { hadoop, parameters: { EsNodes, batch: 100 } });
  const staging = site.pathOf('staging');
  setJobSettings(site, {
    'elastigres.yarn.task-bytes': 10_000,
    'elastigres.yarn.directory': site.pathOf('scratch'),
    'yarn.app.mapreduce.am.staging-dir': staging,
  });
  await site.put({
    '20190101/a, b+%[1].csv': `\ufeffbad,w\n${rowsOf(range(0, 2000))}\nworse,w\n2000,last`.replaceAll('\n', '\r\n'),
    '20190101/parts/b.gz': gzipSync(`${rowsOf(range(2001, 2100))}3\n`),
    '20190101/parts/empty': '',
  });
  let configuration = '';
  const failure = proxy.inject(
    (request) => isBulk(request) && request.body.includes('"w1500"'),
    async (forward, request) => {
      for await (const { name, path } of walk(site.files, `${staging}/${userInfo().username}/.staging`))
        if (name === 'job.xml') configuration += (await readWhole(site.files, path)).toString();
      await forward();
      return refuse(403, 'security_exception', 'not just now')(forward, request);
    },
    1,
  );

  const { status, stderr } = await site.command().ended;
  assert.deepEqual([status, failure.hits], [2, 1], stderr);
  assert.match(site.log(), /Running job: job_[^]*Task Id : attempt_\w+_0, Status : FAILED/);
  assert.match(site.log(), /Rows indexed=2100\n.*Rows rejected=3\n[^]*files=3 indexed=2100 rejected=3/);
  assert.match(configuration, /stream.map.streamprocessor/);
  for (const secret of [password, btoa(`loader:${password}`)]) assert.ok(!configuration.includes(secret));
  assert.deepEqual(await site.files.list(site.pathOf('scratch')), []);
  assert.deepEqual(await site.numbers(), range(0, 2100));
  const onYarn = [await site.hits(), await site.rejects()];
  assert.deepEqual(
    (await site.rejects()).map(({ line }) => line),
    [1, 2003, 100],
  );

  await cluster('DELETE', site.name);
  for (const directory of ['status', 'failed']) await site.remove(directory);
  rmSync(join(site.directory, 'basicConf/mapred-site.xml'));
  assert.doesNotMatch(await site.load(2), /Running job/);
  assert.deepEqual([await site.hits(), await site.rejects()], onYarn);
});

test("a job that fails gives its task's reason, and the date is not marked as loaded", async (t) => {
  const site = new Site(t, { hadoop });
  setJobSettings(site, { 'mapreduce.map.maxattempts': 1 });
  await site.put({ '20190101/cut.gz': gzipSync(rowsOf(range(0, 1000))).subarray(0, 500) });
  assert.match(await site.load(1), /the job on YARN failed: attempt_\w+: cannot read .*cut.gz: it is not whole gzip/);
  assert.deepEqual(await site.lastDates(), []);
});

test('stopping the loader kills its job, and clears its directory away', async (t) => {
  const proxy = await startProxy(t);
  const site = new Site(t, { hadoop, parameters: { EsNodes: proxy.url } });
  setJobSettings(site, { 'elastigres.yarn.directory': site.pathOf('scratch') });
  await site.put({ '20190101/a': rowsOf([1]) });
  const { reached, release } = hold(proxy, isBulk);
  const { child, ended } = site.command();
  await reached;
  child.kill('SIGTERM');
  const { status, stderr } = await ended;
  release();
  assert.equal(status, 143, stderr);
  const [, id] = /has killed (job_\w+)/.exec(site.log())!;
  const command = [
    join(hadoop.env.HADOOP_HOME, 'bin/hadoop'),
    ['org.apache.hadoop.mapred.JobClient', '-list', 'all'],
  ] as const;
  assert.match((await promisify(execFile)(...command)).stdout, new RegExp(`${id}.*KILLED`));
  assert.deepEqual([await site.files.list(site.pathOf('scratch')), await site.lastDates()], [[], []]);
});
