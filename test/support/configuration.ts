import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { serveSettings } from '#src/config/serve-settings.js';

const root = mkdtempSync(join(tmpdir(), 'elastigres-configuration-'));
process.on('exit', () => rmSync(root, { recursive: true, force: true }));

/** Writes an `etc` directory. An object is saved as JSON. */
export function writeConfiguration(files: Record<string, string | object>, directory?: string) {
  directory ??= join(mkdtempSync(join(root, 'home-')), 'etc');
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), typeof content === 'string' ? content : JSON.stringify(content, undefined, 2));
  }
  return directory;
}

export const settingsOf = (config: string, es?: string) =>
  serveSettings({ config, es, host: '127.0.0.1', port: '0' }, {});
