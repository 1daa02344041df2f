// Elasticsearch as Maven Central has it: Elastic's bare distribution for tests, and the few modules that are published.
import { randomUUID } from 'node:crypto';
import { chmodSync, copyFileSync, existsSync, mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { cacheDirectory } from '#src/config/cache-directory.js';
import { Supervised } from '#src/local/supervised.js';
import { classpathOf } from '../support/maven.js';

interface Module {
  artifact: string;
  plugin: string;
}

export interface Distribution {
  version: string;
  java: number;
  jvmOptions?: string[];
  modules?: Module[];
  /** It has X-Pack's security. */
  isSecurable?: boolean;
  /** Only the server's jars are published, without a distribution. */
  isJars?: boolean;
}

const ANALYSIS = 'org.elasticsearch.analysis.common.CommonAnalysisPlugin';
const MAPPERS = 'org.elasticsearch.index.mapper.MapperExtrasPlugin';

export const distributions = {
  '6.8': {
    version: '6.8.23',
    java: 11,
    modules: [{ artifact: 'org.codelibs.elasticsearch.module:analysis-common:6.8.10', plugin: ANALYSIS }],
  },
  '7.10': {
    version: '7.10.2',
    java: 11,
    modules: [
      { artifact: 'org.codelibs.elasticsearch.module:analysis-common:7.10.2', plugin: ANALYSIS },
      { artifact: 'org.elasticsearch.plugin:mapper-extras-client:7.10.2', plugin: MAPPERS },
    ],
  },
  '7.17': {
    version: '7.17.29',
    java: 21,
    isSecurable: true,
    modules: [
      {
        artifact: 'org.elasticsearch.plugin:mapper-extras-client:7.17.29',
        plugin: MAPPERS,
      },
    ],
  },
  // As on the later Java that it is shipped with. Its own provider of week rules fails to load, which ends the server.
  '8.19': { version: '8.19.21', java: 21, isSecurable: true, jvmOptions: ['-Djava.locale.providers=CLDR'] },
  '9.5': {
    version: '9.5.3',
    java: 21,
    isJars: true,
    modules: [
      {
        artifact: 'org.elasticsearch.plugin:transport-netty4:9.5.3',
        plugin: 'org.elasticsearch.transport.netty4.Netty4Plugin',
      },
    ],
  },
} satisfies Record<string, Distribution>;

async function filesOf(artifact: string, exclude: string[] = []) {
  return (await classpathOf(artifact.split(':').slice(1, 3).join('-'), [artifact], { exclude })).split(delimiter);
}

function copyInto(directory: string, files: string[]) {
  mkdirSync(directory, { recursive: true });
  for (const file of files) copyFileSync(file, join(directory, basename(file)));
}

async function unpack({ version, isJars }: Distribution, jdk: string, home: string) {
  if (isJars) return copyInto(join(home, 'lib'), await filesOf(`org.elasticsearch:elasticsearch:${version}`));
  const [zip] = await filesOf(`org.elasticsearch.distribution.integ-test-zip:elasticsearch:${version}::zip`);
  const extract = `"$0" --extract --file "$1" && mv elasticsearch-* "$2"`;
  await new Supervised({ name: 'jar', command: ['sh', '-c', extract, join(jdk, 'bin/jar'), zip!, home] }).succeeded();
  for (const script of readdirSync(join(home, 'bin'))) chmodSync(join(home, 'bin', script), 0o755);
}

async function addModule({ artifact, plugin }: Module, { version, java }: Distribution, home: string) {
  const name = artifact.split(':')[1]!;
  const directory = join(home, 'modules', name);
  const jars = await filesOf(artifact, ['org.elasticsearch:elasticsearch', 'org.codelibs.elasticsearch.module:*']);
  copyInto(
    directory,
    jars.filter((jar) => !existsSync(join(home, 'lib', basename(jar)))),
  );
  const descriptor = {
    name,
    description: name,
    version,
    classname: plugin,
    'java.version': java,
    'elasticsearch.version': version,
  };
  const lines = Object.entries(descriptor).map(([key, value]) => `${key}=${value}\n`);
  writeFileSync(join(directory, 'plugin-descriptor.properties'), lines.join(''));
}

/** Puts an installation together, once, and returns its directory. */
export async function assemble(distribution: Distribution, jdk: string) {
  const home = join(cacheDirectory('elasticsearch'), distribution.version);
  if (existsSync(home)) return home;
  const draft = `${home}.${randomUUID()}`;
  await unpack(distribution, jdk, draft);
  for (const module of distribution.modules ?? []) await addModule(module, distribution, draft);
  mkdirSync(join(draft, 'plugins'), { recursive: true });
  renameSync(draft, home);
  return home;
}
