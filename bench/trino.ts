import { totalmem } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { request } from 'undici';
import { install, type Log } from '#src/local/conda.js';
import { loopback, reservePort } from '#src/local/port.js';
import { startService, type Service } from '#src/local/service.js';

interface Page {
  readonly data?: readonly unknown[];
  readonly error?: { readonly message: string };
}

const headers = {
  'x-trino-user': 'bench',
  'x-trino-catalog': 'elasticsearch',
  'x-trino-schema': 'default',
  'x-trino-time-zone': 'UTC',
};

// The options that Trino's deployment guide gives for Java 17.
const jvmOptions = [
  '-server',
  '-XX:G1HeapRegionSize=32M',
  '-XX:+UseG1GC',
  '-XX:+ExplicitGCInvokesConcurrent',
  '-XX:+ExitOnOutOfMemoryError',
  '-XX:-OmitStackTraceInFastThrow',
  '-XX:ReservedCodeCacheSize=512M',
  '-XX:PerMethodRecompilationCutoff=10000',
  '-XX:PerBytecodeRecompilationCutoff=10000',
  '-Djdk.attach.allowAttachSelf=true',
  '-Djdk.nio.maxCachedBufferSize=2000000',
  '-XX:+UnlockDiagnosticVMOptions',
  '-XX:+UseAESCTRIntrinsics',
  '-XX:-G1UsePreventiveGC',
];

async function fetchPage(url: string, sql?: string): Promise<string> {
  const { statusCode, body } = await request(url, { method: sql ? 'POST' : 'GET', headers, body: sql });
  const text = await body.text();
  if (statusCode !== 200) throw new Error(`Trino answered ${statusCode}: ${text.slice(0, 200)}`);
  return text;
}

/** Receives and decodes every row of a query, keeping none, and returns how many there were. */
export async function trinoRows(trinoUrl: string, sql: string): Promise<number> {
  let count = 0;
  let pending: Promise<string> | undefined = fetchPage(`${trinoUrl}/v1/statement`, sql);
  while (pending) {
    const text: string = await pending;
    // The next page is asked for before this one is decoded, so that Trino never waits for its client.
    const next = /"nextUri":"([^"]+)"/.exec(text.slice(0, 2000))?.[1];
    pending = next ? fetchPage(next) : undefined;
    await Promise.race([pending, setImmediate()]);
    const page = JSON.parse(text) as Page;
    if (page.error) throw new Error(`Trino: ${page.error.message}`);
    count += page.data?.length ?? 0;
  }
  return count;
}

function properties(values: Record<string, string | number | boolean>): string {
  return Object.entries(values)
    .map(([key, value]) => `${key}=${value}\n`)
    .join('');
}

function catalog(clusterUrl: string): string {
  const { protocol, hostname, port, username, password } = new URL(clusterUrl);
  const isSecure = protocol === 'https:';
  return properties({
    'connector.name': 'elasticsearch',
    'elasticsearch.host': hostname,
    'elasticsearch.port': port || (isSecure ? 443 : 80),
    'elasticsearch.tls.enabled': isSecure,
    'elasticsearch.scroll-size': 10_000,
    'elasticsearch.request-timeout': '2m',
    'elasticsearch.ignore-publish-address': true,
    ...(username && {
      'elasticsearch.security': 'PASSWORD',
      'elasticsearch.auth.user': decodeURIComponent(username),
      'elasticsearch.auth.password': decodeURIComponent(password),
    }),
  });
}

// Loading the forty other connectors would only cost memory and start-up time.
const withOnePlugin = 'mkdir plugin && ln -s "$1" plugin/ && shift && exec "$@"';

export async function startTrino(clusterUrl: string, log: Log): Promise<Service> {
  const prefix = await install({ name: 'Trino', packages: ['trino-server=434', 'openjdk=17'] }, log);
  const home = join(prefix, 'opt/trino-server');
  const port = await reservePort();
  const url = `http://${loopback}:${port}`;
  const heapMb = Math.floor(Math.min(8192, totalmem() / 2 ** 20 / 3));
  const config = {
    coordinator: true,
    'node-scheduler.include-coordinator': true,
    'node.environment': 'bench',
    'node.bind-ip': loopback,
    'node.internal-address': loopback,
    'http-server.http.port': port,
    'http-server.log.enabled': false,
    'discovery.uri': url,
  };
  const java = [join(prefix, 'lib/jvm/bin/java'), `-Xms${heapMb}m`, `-Xmx${heapMb}m`, ...jvmOptions];
  const server = ['-Dconfig=etc/config.properties', '-cp', join(home, 'lib/*'), 'io.trino.server.TrinoServer'];
  return startService(
    {
      launch: () => ({
        name: 'Trino',
        files: {
          'etc/config.properties': properties(config),
          'etc/catalog/elasticsearch.properties': catalog(clusterUrl),
        },
        command: ['/bin/sh', '-c', withOnePlugin, 'trino', join(home, 'plugin/elasticsearch'), ...java, ...server],
      }),
      probe: async () => {
        if (JSON.parse(await fetchPage(`${url}/v1/info`)).starting) throw new Error('Trino is starting');
        await trinoRows(url, 'SELECT count(*) FROM hosts');
        return url;
      },
    },
    { log },
  );
}
