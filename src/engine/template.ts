import { execFile } from 'node:child_process';
import { accessSync, constants, existsSync, readFileSync, renameSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { digest } from '../bytes/digest.js';
import { cacheDirectory } from '../config/cache-directory.js';
import { TEMPLATE_METADATA, type Metadata } from './messages.js';
import { ScratchDirectory } from './scratch-directory.js';
import * as templateSql from './template-sql.js';

const BUILDER = fileURLToPath(new URL('./worker/build-template.js', import.meta.url));

function templateName(): string {
  const entry = createRequire(import.meta.url).resolve('@electric-sql/pglite');
  const { version } = JSON.parse(readFileSync(join(dirname(entry), '../package.json'), 'utf8')) as { version: string };
  return `pglite-${version}-${digest(JSON.stringify(templateSql)).slice(0, 16)}`;
}

function isBuilt(template: string): boolean {
  return existsSync(join(template, TEMPLATE_METADATA));
}

/** A cache that cannot be written still serves if it already holds the template, as in a container image. */
function templatePath(fallback: string): string {
  const name = templateName();
  try {
    const cache = cacheDirectory('engine');
    if (!isBuilt(join(cache, name))) accessSync(cache, constants.W_OK);
    return join(cache, name);
  } catch {
    return join(fallback, name);
  }
}

/** The directory that workers copy their database from, built first if need be: in the cache, or else in `fallback`. */
export async function ensureTemplate(fallback: string): Promise<string> {
  const template = templatePath(fallback);
  if (isBuilt(template)) return template;
  const scratch = new ScratchDirectory(dirname(template));
  try {
    await promisify(execFile)(process.execPath, [BUILDER, scratch.path]);
    renameSync(scratch.path, template);
  } catch (error) {
    // Another process may have finished first.
    if (!isBuilt(template)) throw error;
  } finally {
    scratch.remove();
  }
  return template;
}

export function readMetadata(template: string): Metadata {
  return JSON.parse(readFileSync(join(template, TEMPLATE_METADATA), 'utf8')) as Metadata;
}
