// Jars from Maven Central, and the command that runs them.
import { createHash, randomUUID } from 'node:crypto';
import { existsSync, readFileSync, renameSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import which from 'which';
import { cacheDirectory } from '#src/config/cache-directory.js';
import { Supervised } from '#src/local/supervised.js';

const tools = { mvn: 'Maven (Debian: maven)', javac: 'a JDK, 17 or later (Debian: default-jdk-headless)' };

function required(tool: keyof typeof tools) {
  const path = which.sync(tool, { nothrow: true });
  if (!path) throw new Error(`These tests need ${tools[tool]} on PATH.`);
  return path;
}

function cachedAs(name: string, inputs: string) {
  return join(cacheDirectory('maven'), `${name}-${createHash('sha256').update(inputs).digest('hex').slice(0, 12)}`);
}

function elements(names: string[], coordinates: string) {
  return coordinates
    .split(':')
    .map((value, index) => `<${names[index]}>${value}</${names[index]}>`)
    .join('');
}

function pomOf(artifacts: string[], exclude: string[]) {
  const parts = ['groupId', 'artifactId', 'version', 'classifier', 'type'];
  const exclusions = exclude.map((excluded) => `<exclusion>${elements(parts, excluded)}</exclusion>`).join('');
  const dependencies = artifacts.map(
    (artifact) => `<dependency>${elements(parts, artifact)}<exclusions>${exclusions}</exclusions></dependency>`,
  );
  return `<project><modelVersion>4.0.0</modelVersion>${elements(parts, 'elastigres:tests:1')}
    <dependencies>${dependencies.join('\n')}</dependencies></project>`;
}

/**
 * The classpath of artifacts and what they need, in Maven's order. An artifact is
 * `GROUP:NAME:VERSION[:CLASSIFIER[:TYPE]]`; an exclusion is `GROUP:NAME`, where either may be `*`.
 */
export async function classpathOf(name: string, artifacts: string[], { exclude = [] as string[] } = {}) {
  const pom = pomOf(artifacts, exclude);
  const record = cachedAs(name, pom);
  const recorded = () => readFileSync(record, 'utf8').trim();
  if (existsSync(record) && recorded().split(delimiter).every(existsSync)) return recorded();
  console.error(`Fetching ${name} from Maven Central (first run only)...`);
  const draft = `${record}.${randomUUID()}`;
  await new Supervised({
    name: `Fetching ${name}`,
    files: { 'pom.xml': pom },
    env: { MAVEN_OPTS: `${process.env.MAVEN_OPTS ?? ''} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC` },
    command: [
      required('mvn'),
      '--batch-mode',
      '--quiet',
      'org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath',
      '-DincludeScope=runtime',
      `-Dmdep.outputFile=${draft}`,
    ],
  }).succeeded();
  renameSync(draft, record);
  return recorded();
}

/** Compiles source files once, and returns the classpath with their classes first. */
export async function compileJava(sources: string[], classpath: string) {
  const classes = cachedAs('classes', classpath + sources.map((source) => readFileSync(source, 'utf8')).join(''));
  if (!existsSync(classes)) {
    const draft = `${classes}.${randomUUID()}`;
    const command = [required('javac'), '-proc:none', '-cp', classpath, '-d', draft, ...sources];
    await new Supervised({ name: 'javac', command }).succeeded();
    if (!existsSync(classes)) renameSync(draft, classes);
  }
  return `${classes}${delimiter}${classpath}`;
}

/** For a JVM that should start soon and stay small. */
export const quickJvm = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-XX:-UsePerfData', '-Dfile.encoding=UTF-8'];

export function javaCommand(classpath: string, heapMb: number, ...args: string[]) {
  return ['java', `-Xmx${heapMb}m`, ...quickJvm, '-cp', classpath, ...args];
}
