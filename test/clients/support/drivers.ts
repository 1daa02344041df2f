// Each driver is installed once. Versions are pinned here, in requirements.txt and in go.mod.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import which from 'which';
import { cacheDirectory } from '#src/config/cache-directory.js';
import { install } from '#src/local/conda.js';
import { classpathOf, compileJava, quickJvm } from '../../support/maven.js';

const log = console.error;
const pgjdbc = 'org.postgresql:postgresql:42.7.15';
const odbc = { name: 'psqlODBC', packages: ['psqlodbc=17_00_0002', 'unixodbc=2.3.14', 'pyodbc=5.3.0', 'python=3.12'] };

const program = (name: string) => fileURLToPath(new URL(`../programs/${name}`, import.meta.url));

function run(command: string, args: string[], cwd = cacheDirectory('clients')) {
  const { status } = spawnSync(command, args, { cwd, stdio: ['ignore', 2, 2] });
  if (status !== 0) throw new Error(`"${command} ${args.join(' ')}" failed.`);
}

function installOnce(name: string, pins: string, create: (directory: string) => void) {
  const directory = join(
    cacheDirectory('clients'),
    `${name}-${createHash('sha256').update(pins).digest('hex').slice(0, 12)}`,
  );
  const marker = join(directory, '.installed');
  if (!existsSync(marker)) {
    log(`Installing the ${name} drivers into ${directory} (first run only)...`);
    rmSync(directory, { recursive: true, force: true });
    create(directory);
    writeFileSync(marker, '');
  }
  return directory;
}

/** The command that runs a Python program, by its path from programs/python, with psqlODBC's library as its argument. */
export async function python(name: string) {
  const prefix = await install(odbc, log);
  const requirements = program('python/requirements.txt');
  const environment = installOnce('python', prefix + readFileSync(requirements, 'utf8'), (directory) => {
    // pyodbc stays conda-forge's, which is linked to the same unixODBC as the driver.
    run(join(prefix, 'bin/python'), ['-m', 'venv', '--system-site-packages', directory]);
    run(join(directory, 'bin/pip'), ['install', '--quiet', '--only-binary=:all:', '--requirement', requirements]);
  });
  return [
    join(environment, 'bin/python'),
    '-B',
    '-Xutf8',
    resolve(program('python'), name),
    join(prefix, 'lib/psqlodbcw.so'),
  ];
}

/** The command that runs a Java program with pgjdbc. */
export async function java(source: string, ...jvmOptions: string[]) {
  const classpath = await compileJava([source], await classpathOf('pgjdbc', [pgjdbc]));
  return ['java', ...jvmOptions, '-cp', classpath, basename(source, '.java')];
}

export const jdbcChecks = (...jvmOptions: string[]) => java(program('Jdbc.java'), ...quickJvm, ...jvmOptions);

export function go(driver: 'pgx' | 'pq') {
  const sources = ['go.sum', 'main.go', 'pgx.go', 'pq.go'].map((name) => readFileSync(program(`go/${name}`), 'utf8'));
  const directory = installOnce('go', sources.join(''), (target) =>
    run('go', ['build', '-buildvcs=false', '-o', join(target, 'client'), '.'], program('go')),
  );
  return [join(directory, 'client'), driver];
}

export async function installDrivers() {
  if (!which.sync('go', { nothrow: true }))
    throw new Error('These tests need Go (https://go.dev/doc/install) on PATH.');
  await jdbcChecks();
  await python('');
  go('pgx');
}
