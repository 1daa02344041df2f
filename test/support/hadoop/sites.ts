// The settings of the test cluster, which its daemons and its clients share.
import { delimiter, join } from 'node:path';
import { reservePort } from '#src/local/port.js';
import type { Kdc } from '../kdc.js';
import { quickJvm } from '../maven.js';

type Site = Record<string, string | number | boolean>;

export const nameService = 'cluster';
export const storePassword = 'store-secret';
export const loopbackOptions = ['-Djava.net.preferIPv4Stack=true', '--add-opens=java.base/java.net=ALL-UNNAMED'];

export const freeAddress = async () => `localhost:${await reservePort()}`;

export function siteXml(site: Site) {
  const escaped = (value: Site[string]) => String(value).replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  const properties = Object.entries(site).map(
    ([name, value]) => `  <property><name>${name}</name><value>${escaped(value)}</value></property>\n`,
  );
  return `<?xml version="1.0"?>\n<configuration>\n${properties.join('')}</configuration>\n`;
}

export function hdfsSite(nameNodes: { rpc: string; web: string }[], data: string, tls: boolean) {
  const site: Site = {
    'dfs.replication': 1,
    'dfs.http.policy': tls ? 'HTTPS_ONLY' : 'HTTP_ONLY',
    'dfs.datanode.data.dir': `file://${join(data, 'blocks')}`,
    'dfs.datanode.hostname': 'localhost',
    'dfs.datanode.address': 'localhost:0',
    'dfs.datanode.ipc.address': 'localhost:0',
    'dfs.datanode.http.address': 'localhost:0',
    'dfs.datanode.https.address': 'localhost:0',
    'dfs.heartbeat.interval': 1,
    'dfs.namenode.safemode.extension': 0,
    'dfs.namenode.safemode.min.datanodes': 1,
    'dfs.namenode.edits.noeditlogchannelflush': true,
    'dfs.namenode.resource.du.reserved': 0,
    // A writer's first wait for its last block, 400 ms by default, would be most of a small file's time.
    'dfs.client.block.write.locateFollowingBlock.initial.delay.ms': 10,
    'dfs.client.block.write.locateFollowingBlock.retries': 12,
    // So that listings have several pages.
    'dfs.ls.limit': 50,
  };
  for (const [index, { rpc, web }] of nameNodes.entries()) {
    const suffix = nameNodes.length > 1 ? `.${nameService}.nn${index}` : '';
    site[`dfs.namenode.rpc-address${suffix}`] = rpc;
    site[`dfs.namenode.${tls ? 'https' : 'http'}-address${suffix}`] = web;
  }
  if (nameNodes.length === 1) return site;
  return {
    ...site,
    'dfs.nameservices': nameService,
    [`dfs.ha.namenodes.${nameService}`]: nameNodes.map((_, index) => `nn${index}`).join(','),
    [`dfs.client.failover.proxy.provider.${nameService}`]:
      'org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider',
    'dfs.namenode.shared.edits.dir': `file://${join(data, 'edits')}`,
  };
}

export async function yarnSite(data: string): Promise<Site> {
  return {
    'yarn.resourcemanager.hostname': 'localhost',
    'yarn.resourcemanager.address': await freeAddress(),
    'yarn.resourcemanager.scheduler.address': await freeAddress(),
    'yarn.resourcemanager.resource-tracker.address': await freeAddress(),
    'yarn.resourcemanager.admin.address': await freeAddress(),
    'yarn.resourcemanager.webapp.address': await freeAddress(),
    'yarn.resourcemanager.scheduler.class':
      'org.apache.hadoop.yarn.server.resourcemanager.scheduler.fifo.FifoScheduler',
    'yarn.resourcemanager.nodemanagers.heartbeat-interval-ms': 200,
    'yarn.scheduler.minimum-allocation-mb': 256,
    'yarn.nodemanager.hostname': 'localhost',
    'yarn.nodemanager.localizer.address': await freeAddress(),
    'yarn.nodemanager.webapp.address': await freeAddress(),
    'yarn.nodemanager.local-dirs': join(data, 'containers'),
    'yarn.nodemanager.log-dirs': join(data, 'logs'),
    'yarn.nodemanager.aux-services': 'mapreduce_shuffle',
    // The master and two tasks.
    'yarn.nodemanager.resource.memory-mb': 1536,
    'yarn.nodemanager.container-monitor.enabled': false,
    'yarn.nodemanager.disk-health-checker.enable': false,
    'mapreduce.shuffle.port': 0,
  };
}

export function mapredSite(classpath: string, directory: string, jvmOptions: string[]): Site {
  const options = ['-Xmx256m', ...quickJvm, ...loopbackOptions, ...jvmOptions].join(' ');
  return {
    'mapreduce.framework.name': 'yarn',
    'mapreduce.application.classpath': classpath.split(delimiter).join(','),
    'mapreduce.map.memory.mb': 512,
    'mapreduce.map.java.opts': options,
    'yarn.app.mapreduce.am.resource.mb': 512,
    'yarn.app.mapreduce.am.command-opts': `${options} -javaagent:${join(directory, 'loopback.jar')}`,
    'yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms': 200,
    'mapreduce.client.completion.pollinterval': 200,
    'mapreduce.client.progressmonitor.pollinterval': 200,
    'mapreduce.client.submit.file.replication': 1,
    // There is no history server to ask.
    'mapreduce.jobhistory.address': '',
  };
}

export function kerberosSite({ realm, serviceKeytab }: Kdc): Site {
  const daemon = `hadoop/localhost@${realm}`;
  return {
    'hadoop.security.authentication': 'kerberos',
    'hadoop.security.auth_to_local': 'RULE:[1:$1] RULE:[2:$1]',
    'hadoop.http.authentication.type': 'kerberos',
    'hadoop.http.authentication.kerberos.principal': `HTTP/localhost@${realm}`,
    'hadoop.http.authentication.kerberos.keytab': serviceKeytab,
    'hadoop.http.filter.initializers': 'org.apache.hadoop.hdfs.web.AuthFilterInitializer',
    'dfs.web.authentication.kerberos.principal': `HTTP/localhost@${realm}`,
    'dfs.web.authentication.kerberos.keytab': serviceKeytab,
    'dfs.block.access.token.enable': true,
    'ignore.secure.ports.for.testing': true,
    'dfs.namenode.kerberos.principal': daemon,
    'dfs.namenode.keytab.file': serviceKeytab,
    'dfs.datanode.kerberos.principal': daemon,
    'dfs.datanode.keytab.file': serviceKeytab,
    'yarn.resourcemanager.principal': daemon,
    'yarn.resourcemanager.keytab': serviceKeytab,
    'yarn.nodemanager.principal': daemon,
    'yarn.nodemanager.keytab': serviceKeytab,
  };
}

export function sslSite(side: 'client' | 'server', stores: string): Site {
  const trust = {
    [`ssl.${side}.truststore.location`]: join(stores, 'trust.jks'),
    [`ssl.${side}.truststore.password`]: storePassword,
  };
  if (side === 'client') return trust;
  return {
    ...trust,
    'ssl.server.keystore.location': join(stores, 'server.jks'),
    'ssl.server.keystore.password': storePassword,
    'ssl.server.keystore.keypassword': storePassword,
  };
}
