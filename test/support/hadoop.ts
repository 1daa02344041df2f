// A real HDFS, and YARN if asked, on loopback ports.
import { execFile } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { readHadoopSettings } from '#src/config/hadoop.js';
import { loopback, reservePort } from '#src/local/port.js';
import { createWorkingDirectory, Supervised } from '#src/local/supervised.js';
import * as sites from './hadoop/sites.js';
import type { Kdc } from './kdc.js';
import { classpathOf, compileJava, javaCommand, quickJvm } from './maven.js';

export interface HadoopOptions {
  readonly yarn?: boolean;
  /** Two NameNodes behind a name service; number 0 is active at first. */
  readonly failover?: boolean;
  readonly tls?: boolean;
  /** Turns Kerberos on. */
  readonly kdc?: Kdc;
  /** More settings for hdfs-site.xml. */
  readonly settings?: Record<string, string | number | boolean>;
}

const version = '3.4.2';
const logging = `log4j.rootLogger=WARN,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
`;

/** Hadoop's client, daemons and Streaming. */
export async function hadoopClasspath() {
  const modules = [
    'common',
    'hdfs',
    'hdfs-client',
    'yarn-server-resourcemanager',
    'yarn-server-nodemanager',
    'yarn-server-timelineservice',
    'mapreduce-client-app',
    'mapreduce-client-jobclient',
    'streaming',
  ];
  const jars = await classpathOf(
    'Hadoop',
    modules.map((name) => `org.apache.hadoop:hadoop-${name}:${version}`),
  );
  const sources = ['Daemons', 'Loopback'].map((name) => fileURLToPath(new URL(`hadoop/${name}.java`, import.meta.url)));
  return compileJava(sources, jars);
}

async function createStores(directory: string) {
  mkdirSync(directory);
  const keytool = (store: string, ...args: string[]) =>
    promisify(execFile)(
      'keytool',
      [...args, '-alias', 'server', '-keystore', store, '-storetype', 'JKS', '-storepass', sites.storePassword],
      { cwd: directory },
    );
  const subject = ['-dname', 'CN=localhost', '-ext', 'SAN=dns:localhost'];
  await keytool('server.jks', '-genkeypair', '-keyalg', 'RSA', '-keypass', sites.storePassword, ...subject);
  await keytool('server.jks', '-exportcert', '-rfc', '-file', 'server.pem');
  await keytool('trust.jks', '-importcert', '-noprompt', '-file', 'server.pem');
}

/** Maven Central has the jars but not the launch scripts, so this stands for `hadoop jar`, `fs` and `CLASSNAME`. */
function hadoopScript(classpath: string) {
  return `#!/bin/sh
case $1 in jar) main=org.apache.hadoop.util.RunJar ;; fs) main=org.apache.hadoop.fs.FsShell ;; org.*) main=$1 ;; *) exit 2 ;; esac
shift
exec java -Xmx256m ${quickJvm.join(' ')} $HADOOP_OPTS -cp "$HADOOP_CONF_DIR${delimiter}"'${classpath}' $main "$@"
`;
}

/** The cluster whose settings are in a directory. It may have been started by another process. */
export function hadoopAt(confDirectory: string) {
  const settings = readHadoopSettings(confDirectory);
  const home = join(confDirectory, '..');
  const order = async (command: string, nameNode: number) => {
    const response = await fetch(`${readFileSync(join(home, 'control'), 'utf8')}/${command}/${nameNode}`);
    if (!response.ok) throw new Error(await response.text());
  };
  return {
    /** `fs.defaultFS`, such as `hdfs://localhost:41234`. */
    url: settings.get('fs.defaultFS')!,
    confDirectory,
    settings,
    /** What a program needs in order to find the `hadoop` command and this cluster. */
    env: { HADOOP_HOME: home, HADOOP_CONF_DIR: confDirectory },
    ping: () => order('ping', 0),
    stopNameNode: (index = 0) => order('stop', index),
    /** Returns while the NameNode is still in safe mode. One of a pair starts as a standby. */
    startNameNode: (index = 0) => order('start', index),
    activate: (index: number) => order('activate', index),
  };
}

export type Hadoop = Awaited<ReturnType<typeof startHadoop>>;

export async function startHadoop({ yarn = false, failover = false, tls = false, kdc, settings }: HadoopOptions = {}) {
  const classpath = await hadoopClasspath();
  const directory = createWorkingDirectory();
  const [conf, data, stores] = [join(directory, 'conf'), join(directory, 'data'), join(directory, 'stores')];
  if (tls) await createStores(stores);
  const nameNodes = [];
  while (nameNodes.length < (failover ? 2 : 1))
    nameNodes.push({ rpc: await sites.freeAddress(), web: await sites.freeAddress() });
  const control = await reservePort();
  const kerberosOptions = kdc ? [`-Djava.security.krb5.conf=${kdc.configuration}`] : [];
  const siteFiles = {
    'core-site': {
      'fs.defaultFS': `hdfs://${failover ? sites.nameService : nameNodes[0]!.rpc}`,
      'hadoop.tmp.dir': join(data, 'tmp'),
      'ipc.client.connect.retry.interval': 200,
      ...(kdc && sites.kerberosSite(kdc)),
    },
    'hdfs-site': {
      ...sites.hdfsSite(nameNodes, data, tls),
      ...(kdc && sites.kerberosSite(kdc)),
      'dfs.permissions.enabled': false,
      ...settings,
    },
    ...(yarn && {
      'yarn-site': { ...(await sites.yarnSite(data)), ...(kdc && sites.kerberosSite(kdc)) },
      'mapred-site': sites.mapredSite(classpath, directory, kerberosOptions),
    }),
    ...(tls && { 'ssl-client': sites.sslSite('client', stores), 'ssl-server': sites.sslSite('server', stores) }),
  };
  const streamingJar = classpath.split(delimiter).find((jar) => jar.includes('hadoop-streaming'))!;
  console.error(`Starting HDFS${yarn ? ' and YARN' : ''}...`);
  const daemons = new Supervised(
    {
      name: 'Hadoop',
      files: {
        ...Object.fromEntries(
          Object.entries(siteFiles).map(([name, site]) => [`conf/${name}.xml`, sites.siteXml(site)]),
        ),
        'resources/log4j.properties': logging,
        // The jars lack the status pages, whose directories the web servers insist on.
        'resources/webapps/hdfs/index.html': '',
        'resources/webapps/datanode/index.html': '',
        'bin/hadoop': hadoopScript(`${join(directory, 'resources')}${delimiter}${classpath}`),
        control: `http://${loopback}:${control}`,
      },
      env: { JAVA_HOME: await javaHome() },
      command: javaCommand(
        [conf, join(directory, 'resources'), classpath].join(delimiter),
        512,
        ...sites.loopbackOptions,
        ...kerberosOptions,
        '--add-opens=java.base/java.lang=ALL-UNNAMED',
        `-Djava.io.tmpdir=${directory}`,
        'Daemons',
        ...[control, nameNodes.length, yarn].map(String),
      ),
    },
    directory,
  );
  chmodSync(join(directory, 'bin/hadoop'), 0o755);
  const tools = join(directory, 'share/hadoop/tools/lib');
  mkdirSync(tools, { recursive: true });
  symlinkSync(streamingJar, join(tools, basename(streamingJar)));
  const hadoop = hadoopAt(conf);
  await daemons.ready(hadoop.ping, { intervalMs: 250 });
  return { ...hadoop, pid: daemons.pid, stop: () => daemons.stop() };
}

async function javaHome() {
  const { stderr } = await promisify(execFile)('java', ['-XshowSettings:properties', '-version']);
  return /java\.home = (.*)/.exec(stderr)?.[1];
}

/** The plain cluster that the suite's runner started and named in TEST_HADOOP_CONF, or else a new one. */
export async function sharedHadoop({ yarn = false } = {}) {
  const running = process.env.TEST_HADOOP_CONF && hadoopAt(process.env.TEST_HADOOP_CONF);
  if (!running || (yarn && !running.settings.get('mapreduce.framework.name'))) return startHadoop({ yarn });
  return { ...running, stop: async () => {} };
}
