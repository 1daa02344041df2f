// Starts a one-node Elasticsearch.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unprivilegedAccount } from '#src/local/account.js';
import { install } from '#src/local/conda.js';
import { localNodeSettings, healthy, logToConsole } from '#src/local/opensearch.js';
import { startService } from '#src/local/service.js';
import { quickJvm } from '../support/maven.js';
import { assemble, type Distribution } from './distributions.js';

const HEAP_MB = 768;
const log = console.error;

function commandOf({ isJars }: Distribution, home: string, jdk: string, jvm: string[], config: string) {
  if (!isJars) return [join(home, 'bin/elasticsearch')];
  const options = ['--enable-native-access=ALL-UNNAMED', '--enable-preview', '-Des.distribution.type=tar'];
  // The distribution's native libraries are not published. conda-forge's Java comes with the one for zstd.
  options.push(`-Des.nativelibs.path=${join(jdk, '..')}`, '-Dorg.elasticsearch.nativeaccess.enableVectorLibrary=false');
  const source = ['--source', '21', join(config, 'StartNode.java')];
  return [join(jdk, 'bin/java'), ...jvm, ...options, '-cp', join(home, 'lib/*'), ...source, home, config];
}

/** `files` go into its configuration directory. */
export async function startElasticsearch(
  distribution: Distribution,
  ownSettings: object = {},
  files: Record<string, string> = {},
) {
  const jdk = join(await install({ name: 'Java', packages: [`openjdk=${distribution.java}`] }, log), 'lib/jvm');
  const home = await assemble(distribution, jdk);
  const launch = ({ directory, data }: { directory: string; data: string }) => {
    const config = join(directory, 'config');
    const temporary = join(directory, 'tmp');
    const jvm = [
      `-Xms${HEAP_MB}m`,
      `-Xmx${HEAP_MB}m`,
      ...quickJvm,
      ...(distribution.jvmOptions ?? []),
      `-Djava.io.tmpdir=${temporary}`,
    ];
    const settings = {
      ...localNodeSettings,
      'path.data': data,
      'path.logs': join(directory, 'logs'),
      ...(distribution.isSecurable && { 'xpack.security.enabled': false }),
      ...ownSettings,
    };
    const configuration = {
      'elasticsearch.yml': JSON.stringify(settings),
      'jvm.options': [...jvm, '-Dlog4j2.disable.jmx=true', '-Dio.netty.noUnsafe=true'].join('\n'),
      'log4j2.properties': logToConsole,
      ...files,
      ...(distribution.isJars && {
        'StartNode.java': readFileSync(new URL('StartNode.java', import.meta.url), 'utf8'),
      }),
    };
    return {
      name: `Elasticsearch ${distribution.version}`,
      files: {
        'tmp/.keep': '',
        'logs/.keep': '',
        ...Object.fromEntries(Object.entries(configuration).map(([name, text]) => [`config/${name}`, text])),
      },
      env: { JAVA_HOME: jdk, ES_JAVA_HOME: jdk, ES_PATH_CONF: config, ES_TMPDIR: temporary },
      command: commandOf(distribution, home, jdk, jvm, config),
    };
  };
  const probe = async ({ directory }: { directory: string }) =>
    healthy(readFileSync(join(directory, 'logs/http.ports'), 'utf8').trim());
  return startService({ account: unprivilegedAccount(), launch, probe }, { log });
}
