import { mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

function cacheRoot(): string {
  const { ELASTIGRES_CACHE, XDG_CACHE_HOME } = process.env;
  if (ELASTIGRES_CACHE) return resolve(ELASTIGRES_CACHE);
  // Servers that refuse to run as root are started as another user, who cannot enter root's home.
  if (process.getuid?.() === 0) return '/var/cache/elastigres';
  return join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'elastigres');
}

/** A directory, created if need be, for what is slow to make and safe to delete. */
export function cacheDirectory(name: string): string {
  const directory = join(cacheRoot(), name);
  mkdirSync(directory, { recursive: true });
  return directory;
}
