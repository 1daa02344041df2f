// The sink and the server's reader of tables, against an HDFS of their own that demands Kerberos.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { readHiveSettings } from '#src/config/hive-settings.js';
import { Storage } from '#src/hive/storage.js';
import { openSink } from '#src/sink/sink.js';
import { scratchDirectory } from '../hive/support.js';
import { recordsOf, strings } from '../sinkfiles/support.js';
import { startHadoop } from '../support/hadoop.js';
import { startKdc } from '../support/kdc.js';

const kdc = await startKdc();
const hadoop = await startHadoop({ kdc });
after(() => Promise.all([hadoop.stop(), kdc.stop()]));
process.env.KRB5_CONFIG = kdc.configuration;
process.env.HADOOP_CONF_DIR = hadoop.confDirectory;

function storageWith(...lines: string[]) {
  const directory = scratchDirectory();
  mkdirSync(join(directory, 'catalog'));
  writeFileSync(join(directory, 'catalog/hive.properties'), lines.join('\n'));
  return new Storage(readHiveSettings(directory, 'thrift://localhost')!);
}

test('what the sink stores with a keytab is read with one, and not without', async () => {
  const login = {
    'hdfs.authentication.kerberos': 'true',
    'connect.hdfs.principal': kdc.principal,
    'connect.hdfs.keytab': kdc.keytab,
  };
  const sink = await openSink(
    { ...strings, ...login, topics: 't', 'hdfs.url': hadoop.url, 'flush.size': '1' },
    { workerDefaults: { 'hadoop.conf.dir': hadoop.confDirectory }, warn: assert.fail },
  );
  const writer = await sink.openPartition('t', 0, { badRecord: () => assert.fail() });
  await writer.write(recordsOf(['guarded']));
  await writer.flush();
  await sink.close();

  const anonymous = storageWith();
  await assert.rejects(anonymous.files(`${hadoop.url}/topics/t`), { kind: 'denied' });
  await anonymous.close();
  const storage = storageWith(
    'hive.hdfs.authentication.type=KERBEROS',
    `hive.hdfs.presto.principal=${kdc.principal}`,
    `hive.hdfs.presto.keytab=${kdc.keytab}`,
  );
  const [file] = await storage.files(`${hadoop.url}/topics/t`);
  assert.match(await storage.text(hadoop.url + file.path), /guarded/);
  await storage.close();
});
