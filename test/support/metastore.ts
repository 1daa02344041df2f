// A real Hive metastore on loopback, over Derby.
import { rmSync } from 'node:fs';
import { delimiter } from 'node:path';
import { findMetastore } from '#src/config/hive-settings.js';
import { Metastore } from '#src/hive/metastore.js';
import { loopback, reservePort } from '#src/local/port.js';
import { createWorkingDirectory, Supervised } from '#src/local/supervised.js';
import { siteXml } from './hadoop/sites.js';
import { classpathOf, compileJava, javaCommand } from './maven.js';
import { javaSource, openModules, sparkClasspath } from './spark.js';

/** Hadoop's shaded client, and what Hive would otherwise get from the plain one. */
const hadoop = [
  'org.apache.hadoop:hadoop-client-api:3.4.2',
  'org.apache.hadoop:hadoop-client-runtime:3.4.2',
  'commons-cli:commons-cli:1.9.0',
  'commons-collections:commons-collections:3.2.2',
];
const exclude = ['jdk.tools:*', 'org.apache.hbase:*', 'co.cask.tephra:*', 'org.apache.hadoop:*', 'org.apache.tez:*'];

async function launcher(classpath: string, transportPackage: string, port: number) {
  const transport = `org.apache.hadoop.hive.${transportPackage}.TUGIContainingTransport$Factory`;
  return [
    await compileJava([javaSource('LoopbackMetastore')], classpath),
    'LoopbackMetastore',
    String(port),
    transport,
  ];
}

/** The classpath of each version, then its main class and arguments. */
const recipes = {
  '2.3.9': async (port: number) => launcher(await sparkClasspath(), 'thrift', port),
  '3.1.3': async (port: number) => {
    const classpath = await classpathOf('hive-3', ['org.apache.hive:hive-metastore:3.1.3', ...hadoop], { exclude });
    return launcher(classpath, 'metastore.security', port);
  },
  '4.0.1': async (port: number) => {
    const server = [
      'org.apache.hive:hive-standalone-metastore-server:4.0.1',
      'org.apache.derby:derby:10.14.2.0',
      'org.apache.hadoop:hadoop-client-minicluster:3.4.2',
    ];
    const classpath = await classpathOf('hive-4', [...server, ...hadoop], { exclude });
    return [classpath, 'org.apache.hadoop.hive.metastore.HiveMetaStore', '-p', String(port)];
  },
};

export type HiveVersion = keyof typeof recipes;
export const hiveVersions = Object.keys(recipes) as HiveVersion[];

export interface MetastoreOptions {
  /** Spark reads through 2.3.9, the default, and through 3.1.3. */
  version?: HiveVersion;
  port?: number;
  /** Added to its hive-site.xml. */
  settings?: Record<string, string | number | boolean>;
}

export async function startMetastore({ version = '2.3.9', port, settings = {} }: MetastoreOptions = {}) {
  port ??= await reservePort();
  const uri = `thrift://${loopback}:${port}`;
  const [classpath, ...main] = await recipes[version](port);
  const data = createWorkingDirectory();
  const site = siteXml({
    'javax.jdo.option.ConnectionURL': `jdbc:derby:${data}/derby;create=true`,
    'datanucleus.schema.autoCreateAll': true,
    'hive.metastore.schema.verification': false,
    'hive.metastore.warehouse.dir': `file://${data}/warehouse`,
    'hive.metastore.thrift.bind.host': loopback,
    // The defaults of these name classes of the query engine, which is not there.
    'metastore.expression.proxy': 'org.apache.hadoop.hive.metastore.DefaultPartitionExpressionProxy',
    'metastore.task.threads.always': 'org.apache.hadoop.hive.metastore.events.EventCleanerTask',
    // Without it, a file system that is down holds a call for a quarter of an hour.
    'ipc.client.connect.max.retries': 1,
    ...settings,
  });
  const framed = settings['hive.metastore.thrift.framed.transport.enabled'] === true;
  const probe = new Metastore({ ...findMetastore({ uris: uri }), framed });
  let program: Supervised;
  const resume = async () => {
    const options = [...openModules, '-Dderby.system.durability=test'];
    program = new Supervised({
      name: `The Hive ${version} metastore`,
      files: { 'conf/hive-site.xml': site },
      command: javaCommand(`conf${delimiter}${classpath}`, 400, ...options, ...main),
    });
    await program.ready(() => probe.databaseNames(), { intervalMs: 300 });
  };
  await resume();
  return {
    uri,
    port,
    /** Ends the server, and keeps its tables for `resume`. */
    halt: () => program.stop(),
    resume,
    async stop() {
      probe.close();
      await program.stop();
      rmSync(data, { recursive: true, force: true });
    },
  };
}

/** The one that METASTORE_URI names, or else a new one. */
export async function sharedMetastore() {
  const uri = process.env.METASTORE_URI;
  return uri ? { uri, stop: async () => {} } : startMetastore();
}
