// Who reads a real metastore's tables, and what "elastigres check" says of them.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { findMetastore } from '#src/config/hive-settings.js';
import { openHiveTables } from '#src/hive/tables.js';
import { column, startSecured } from '../auth/support.js';
import { avroFile, avroTable, record } from '../hive/support.js';
import { settingsOf, writeConfiguration } from '../support/configuration.js';
import { sharedMetastore } from '../support/metastore.js';
import { runCli, temporaryDirectory } from '../support/processes.js';
import { clusterUrl } from '../support/services.js';

const metastore = await sharedMetastore();
after(() => metastore.stop());
const database = `access_${randomUUID().slice(0, 8)}`;
const schema = record({ amount: 'int' });
const directory = temporaryDirectory();
writeFileSync(join(directory, 'a.avro'), await avroFile(schema, [{ amount: 5 }]));
const hive = openHiveTables(findMetastore({ uris: metastore.uri }));
await hive.ensureTable(avroTable(schema, { database, name: 'pay', location: `file://${directory}` }));
hive.close();

const files = {
  'catalog/hive.properties': `hive.metastore.uri=${metastore.uri}`,
  'views/pay.sql': `CREATE VIEW wages AS TABLE ${database}.pay`,
};

test('check counts the tables, and binds a view of one', async () => {
  const { status, stdout } = await runCli(['check', '--config', writeConfiguration(files)]).ended;
  assert.match(stdout, /^ok +Hive: [1-9]\d* table/m);
  assert.match(stdout, /^ok .*pay.sql:1: public.wages has 1 column/m);
  assert.equal(status, 0);
});

test("of the cluster's users, only those that are named read them, also through a view", async () => {
  const catalog = 'elastigres.auth=cluster\nelastigres.hive.users=bob, cy';
  const config = writeConfiguration({ ...files, 'catalog/elasticsearch.properties': catalog });
  const server = await startSecured(settingsOf(config, clusterUrl()));
  const [bob, ann] = [await server.connect('bob', 'any'), await server.connect('ann', 'any')];
  const listing = `SELECT tablename FROM pg_tables WHERE schemaname = '${database}'`;
  assert.deepEqual(await column(bob, 'TABLE wages'), [5]);
  assert.deepEqual(await column(bob, listing), ['pay']);
  assert.deepEqual(await column(ann, listing), []);
  for (const table of ['wages', `${database}.pay`])
    await assert.rejects(ann.query(`TABLE ${table}`), { code: '42P01' });
});
