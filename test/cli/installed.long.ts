// The package as users install it, away from the checkout. It needs npm's registry, so it runs only when it is named.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import pg from 'pg';
import { runNode, temporaryDirectory } from '../support/processes.js';
import { clusterUrl, createIndex } from '../support/services.js';

const npm = (...args: string[]) => promisify(execFile)('npm', [...args, '--prefer-offline', '--loglevel=error']);

await createIndex('cli_installed', {}, [{ word: 'hello' }]);
const packed = temporaryDirectory();
await npm('pack', '--ignore-scripts', '--pack-destination', packed);
const sources = {
  'the tarball': join(packed, readdirSync(packed)[0]!),
  'a git URL, as last committed': `git+${pathToFileURL('.').href}`,
};
process.chdir(temporaryDirectory());

for (const [name, source] of Object.entries(sources)) {
  test(`installed from ${name}, it answers queries`, async () => {
    const prefix = temporaryDirectory();
    await npm('install', '--global', '--prefix', prefix, source);
    const server = runNode([join(prefix, 'bin/elastigres'), 'serve', '--port', '0', '--es', clusterUrl()]);
    const [, host, port] = await server.printed(/psql -h (\S+) -p (\d+)\n/);
    const client = new pg.Client({ host, port: Number(port), user: 'anyone', ssl: { rejectUnauthorized: false } });
    await client.connect();
    assert.deepEqual((await client.query('SELECT upper(word) FROM cli_installed')).rows, [{ upper: 'HELLO' }]);
    await client.end();
    server.child.kill('SIGINT');
    assert.equal((await server.ended).status, 0);
  });
}
