import { accessSync, constants, mkdirSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

function cacheRoot(): string {
  const { ELASTIGRES_CACHE, XDG_CACHE_HOME } = process.env;
  if (ELASTIGRES_CACHE) return resolve(ELASTIGRES_CACHE);
  // Servers that refuse to run as root are started as another user, who cannot enter root's home.
  if (process.getuid?.() === 0) return '/var/cache/elastigres';
  return join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'elastigres');
}

function unwritable(directory: string, variable: string, error: unknown): Error {
  const { code } = error as NodeJS.ErrnoException;
  return new Error(`cannot write to ${directory} (${code}). Set ${variable} to a directory that you may write to.`);
}

/** A directory, created if need be, for what is slow to make and safe to delete. */
export function cacheDirectory(name: string): string {
  const directory = join(cacheRoot(), name);
  try {
    mkdirSync(directory, { recursive: true });
  } catch (error) {
    throw unwritable(directory, 'ELASTIGRES_CACHE', error);
  }
  return directory;
}

/** Engines and local servers cannot start without one. */
export function requireTemporaryDirectory(): void {
  try {
    accessSync(tmpdir(), constants.W_OK);
  } catch (error) {
    throw unwritable(tmpdir(), 'TMPDIR', error);
  }
}
