import { spawnSync } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { unprivilegedAccount } from './account.js';
import { install, installerAdvice, isInstallable, type CondaProgram } from './conda.js';
import { loopback, reservePort } from './port.js';
import { startService, type Service, type ServiceOptions } from './service.js';
import { Supervised } from './supervised.js';

export interface OpenSearchOptions extends ServiceOptions {
  readonly heapMb?: number;
  readonly version?: keyof typeof versions;
  /** In place of ours, as a node of a larger cluster needs. They rule out Docker. */
  readonly settings?: Readonly<Record<string, unknown>>;
}

const home = 'libexec/opensearch';
const name = 'OpenSearch';
const versions = {
  '2.19': {
    image: 'opensearchproject/opensearch:2.19.1',
    ownOptions: (): string[] => [
      '-Djava.locale.providers=SPI,COMPAT',
      '-Djava.security.manager=allow',
      '-Djava.util.concurrent.ForkJoinPool.common.threadFactory=org.opensearch.secure_sm.SecuredForkJoinWorkerThreadFactory',
    ],
  },
  '3.5': {
    image: 'opensearchproject/opensearch:3.5.0',
    ownOptions: (directory: string): string[] => [
      '-Djava.locale.providers=SPI,CLDR',
      `-javaagent:${join(directory, 'agent/opensearch-agent.jar')}`,
    ],
  },
};
const defaultVersion = '2.19';

function programOf({ version = defaultVersion }: OpenSearchOptions): CondaProgram {
  // OpenSearch 2 needs the security manager, which later Javas have dropped.
  return { name, packages: [`opensearch=${version}`, 'openjdk=21'], directories: [`${home}/plugins`] };
}

const commonSettings = {
  'discovery.type': 'single-node',
  // A nearly full disk would otherwise make every index read-only.
  'cluster.routing.allocation.disk.threshold_enabled': false,
  'cluster.max_shards_per_node': 5000,
};

/** For a node that runs on this machine, not in a container. */
export const localNodeSettings = {
  ...commonSettings,
  'node.name': 'local',
  'network.host': loopback,
  // The kernel picks the ports, so that no one can take them during the seconds of start-up.
  'http.port': 0,
  'transport.port': 0,
  'node.portsfile': true,
};

// What bin/opensearch would pass, after starting four other JVMs to work it out. Left out: touching the
// whole heap in advance, and the GC log, which goes into the installation.
const jvmOptions = [
  '-Xss1m',
  '-XX:+UseG1GC',
  '-XX:G1ReservePercent=25',
  '-XX:InitiatingHeapOccupancyPercent=30',
  '-Dfile.encoding=UTF-8',
  '-Djava.awt.headless=true',
  '-Djna.nosys=true',
  '-Dio.netty.noUnsafe=true',
  '-Dio.netty.noKeySetOptimization=true',
  '-Dio.netty.recycler.maxCapacityPerThread=0',
  '-Dio.netty.allocator.numDirectArenas=0',
  '-Dlog4j.shutdownHookEnabled=false',
  '-Dlog4j2.disable.jmx=true',
  '-Dopensearch.distribution.type=tar',
];

export const logToConsole = `
appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = [%d{ISO8601}][%p][%c{1.}] %m%n%ex{3}
rootLogger.level = warn
rootLogger.appenderRef.console.ref = console
`;

function heapOptions({ heapMb = 1024 }: OpenSearchOptions): string[] {
  return [`-Xms${heapMb}m`, `-Xmx${heapMb}m`];
}

export async function healthy(address: string): Promise<string> {
  const url = `http://${address}`;
  const health = `${url}/_cluster/health?wait_for_status=yellow&timeout=1s`;
  const response = await fetch(health, { signal: AbortSignal.timeout(10_000) });
  const reply = await response.text();
  if (!response.ok) throw new Error(reply);
  return url;
}

async function startInstalled(options: OpenSearchOptions): Promise<Service> {
  const prefix = await install(programOf(options), options.log);
  return startService(
    {
      account: unprivilegedAccount(),
      launch: ({ directory, data }) => ({
        name,
        files: {
          'config/opensearch.yml': JSON.stringify({
            ...localNodeSettings,
            'path.data': data,
            'path.logs': join(directory, 'logs'),
            ...options.settings,
          }),
          'config/log4j2.properties': logToConsole,
        },
        command: [
          join(prefix, 'lib/jvm/bin/java'),
          ...heapOptions(options),
          ...jvmOptions,
          ...versions[options.version ?? defaultVersion].ownOptions(join(prefix, home)),
          `-Djava.io.tmpdir=${directory}`,
          `-Dopensearch.path.home=${join(prefix, home)}`,
          `-Dopensearch.path.conf=${join(directory, 'config')}`,
          '-cp',
          join(prefix, home, 'lib/*'),
          'org.opensearch.bootstrap.OpenSearch',
        ],
      }),
      probe: async ({ directory }) => healthy((await readFile(join(directory, 'logs/http.ports'), 'utf8')).trim()),
    },
    options,
  );
}

async function startContainer(options: OpenSearchOptions): Promise<Service> {
  const { log, version = defaultVersion } = options;
  const { image } = versions[version];
  if (spawnSync('docker', ['image', 'inspect', image], { stdio: 'ignore' }).status !== 0) {
    log(`Pulling ${image} (first run only)...`);
    await new Supervised({ name: `Pulling ${image}`, command: ['docker', 'pull', '--quiet', image] }).succeeded();
  }
  const address = `${loopback}:${await reservePort()}`;
  const environment = Object.entries({
    ...commonSettings,
    DISABLE_SECURITY_PLUGIN: true,
    DISABLE_INSTALL_DEMO_CONFIG: true,
    OPENSEARCH_JAVA_OPTS: heapOptions(options).join(' '),
  }).flatMap(([key, value]) => ['--env', `${key}=${value}`]);
  // The client stays attached and passes the stop signal on to the container.
  const command = ['docker', 'run', '--rm', '--init', '--publish', `${address}:9200`, ...environment, image];
  return startService({ launch: () => ({ name, command }), probe: () => healthy(address) }, { log });
}

/** Starts a one-node OpenSearch from conda-forge, or else in Docker, where its data is never kept. */
export async function startOpenSearch(options: OpenSearchOptions): Promise<Service> {
  const ownCluster =
    'set ES_URL to a cluster of your own, as in ES_URL=http://localhost:9200 (and run serve in place of demo)';
  if (process.platform === 'win32')
    throw new Error(`A local OpenSearch needs WSL on Windows. Use WSL, or ${ownCluster}.`);
  if (isInstallable(programOf(options))) return startInstalled(options);
  const docker = spawnSync('docker', ['version', '--format', '{{.Server.Version}}'], {
    stdio: 'ignore',
    timeout: 20_000,
  });
  if (docker.status === 0 && !options.settings) return startContainer(options);
  const hasClient = (docker.error as NodeJS.ErrnoException | undefined)?.code !== 'ENOENT';
  const dockerAdvice = hasClient
    ? 'start the Docker engine (its client is here, but no engine answers)'
    : 'install Docker';
  throw new Error(
    `Nothing here can run a local OpenSearch. Do one of these:\n- ${installerAdvice};\n- ${dockerAdvice};\n- ${ownCluster}.`,
  );
}
