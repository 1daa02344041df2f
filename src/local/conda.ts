import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import which from 'which';
import { cacheDirectory } from '../config/cache-directory.js';
import { tryLock, type Release } from './lock.js';
import { Supervised } from './supervised.js';

export type Log = (message: string) => void;

export interface CondaProgram {
  readonly name: string;
  readonly packages: readonly string[];
  /** Directories that the program needs and its package lacks. */
  readonly directories?: readonly string[];
}

export const installerAdvice = 'Install micromamba (https://mamba.readthedocs.io), mamba or conda';

function findInstaller(): string | undefined {
  // Where the installers are shell functions, only these variables lead to them.
  const { MAMBA_EXE, CONDA_EXE } = process.env;
  return ['micromamba', 'mamba', MAMBA_EXE, 'conda', CONDA_EXE]
    .map((name) => name && which.sync(name, { nothrow: true }))
    .find((path): path is string => Boolean(path));
}

function prefixOf({ packages }: CondaProgram): string {
  return join(cacheDirectory('programs'), packages.join('_').replaceAll('=', '-'));
}

// An environment cannot be moved into place when finished, as it holds its own path. So this is written last.
function markerOf(program: CondaProgram): string {
  return join(prefixOf(program), '.installed');
}

export function isInstallable(program: CondaProgram): boolean {
  return existsSync(markerOf(program)) || findInstaller() !== undefined;
}

/** One lock for all programs, as their installations share the installer's package cache. */
async function waitForTurn(log: Log): Promise<Release> {
  for (let attempt = 0; ; attempt++) {
    const release = await tryLock(join(cacheDirectory('programs'), 'install'));
    if (release) return release;
    if (attempt === 0) log('Waiting for another installation to finish...');
    await sleep(250);
  }
}

async function create(program: CondaProgram, log: Log): Promise<void> {
  const installer = findInstaller();
  if (!installer) throw new Error(`${program.name} comes from conda-forge. ${installerAdvice}, and try again.`);
  const prefix = prefixOf(program);
  log(`Installing ${program.name} from conda-forge into ${prefix} (first run only)...`);
  rmSync(prefix, { recursive: true, force: true });
  const options = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  const command = [installer, 'create', ...options, ...program.packages];
  await new Supervised({ name: `Installing ${program.name}`, command }).succeeded();
  for (const directory of program.directories ?? []) mkdirSync(join(prefix, directory), { recursive: true });
  writeFileSync(markerOf(program), '');
}

/** Installs a program from conda-forge, once, and returns the directory of its environment. */
export async function install(program: CondaProgram, log: Log): Promise<string> {
  if (!existsSync(markerOf(program))) {
    const release = await waitForTurn(log);
    try {
      if (!existsSync(markerOf(program))) await create(program, log);
    } finally {
      await release();
    }
  }
  return prefixOf(program);
}
