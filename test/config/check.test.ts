import assert from 'node:assert/strict';
import { test } from 'node:test';
import { writeConfiguration } from '../support/configuration.js';
import { runCli } from '../support/processes.js';
import { clusterUrl, createIndex } from '../support/services.js';

await createIndex('config_check', {}, [{ word: 'hello' }]);
const { hostname: host, port } = new URL(clusterUrl());
const table = (rest: object) =>
  JSON.stringify({ tableName: 'words', host, port: Number(port), index: 'config_check', ...rest });

function check(files: Record<string, string>) {
  const etc = writeConfiguration({ 'catalog/elasticsearch.properties': 'connector.name=elasticsearch', ...files });
  return runCli(['check', '--config', etc], { ES_URL: '' }).ended;
}

test('table files, their hosts and views are checked', async () => {
  const { status, stdout } = await check({
    'elasticsearch/a.json': table({}),
    'views/v.sql': 'CREATE VIEW v AS TABLE words',
  });
  assert.match(stdout, new RegExp(`^ok +http://${host}:${port}: `, 'm'));
  assert.match(stdout, /^ok .*a.json: default.words reads config_check/m);
  assert.match(stdout, /^ok .*v.sql:1: default.v has 1 column/m);
  assert.equal(status, 0);
});

test('each table or view that fails is named, with the cause', async () => {
  const { status, stdout, stderr } = await check({
    'elasticsearch/a.json': table({ index: 'config_absent' }),
    'elasticsearch/b.json': table({ tableName: 'b', clusterName: 'elsewhere' }),
    'elasticsearch/c.json': table({ tableName: 'c' }),
    'views/v.sql': 'CREATE VIEW v AS SELECT colour FROM c',
  });
  assert.match(stdout, /^FAILED .*a.json: .*no index matches/m);
  assert.match(stdout, /^FAILED .*b.json: .*"elsewhere"/m);
  assert.match(stdout, /^FAILED .*v.sql:1: column "colour" does not exist/m);
  assert.match(stderr, /3 of the checks failed/);
  assert.equal(status, 1);
});

for (const [files, message] of [
  [{ 'elasticsearch/a.json': table({ port: 9300 }) }, /a.json:1.*HTTP port/],
  [{ 'elasticsearch/a.json': table({}), users: 'nonsense' }, /FAILED +logins: .*users:1/],
] as const) {
  test(`a bad file fails the check: ${message.source}`, async () => {
    const { status, stdout, stderr } = await check(files);
    assert.match(stdout + stderr, message);
    assert.equal(status, 1);
  });
}
