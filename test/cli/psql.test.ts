import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import pg from 'pg';
import which from 'which';
import { installPostgres } from '../support/postgres.js';
import { startServer } from '../support/server.js';
import { createIndex } from '../support/services.js';

await createIndex('cli_psql', {}, [{ word: 'hello' }]);
const server = await startServer();
after(() => server.close());

const listings = `d da dA dAc dAf dAo dAp db dc dconfig dC dd dD ddp dE des det deu dew df dF dFd dFp dFt dg di dl dL dm
  dn do dO dp dP drds dRp dRs ds dt dT du dv dx dX dy l z`.split(/\s+/);
const takesNoPlus = new Set(['da', 'dd', 'ddp', 'dp', 'drds', 'dX', 'z']);
const commands = [
  ...listings.flatMap((name) => (takesNoPlus.has(name) ? [name] : [name, `${name}+`])),
  'sf pg_backend_pid',
  'sv pg_roles',
  'd+ cli_psql',
];

// The machine's own psql may be older than the one that the tests install.
const installed = join(await installPostgres(console.error), 'psql');
for (const psql of new Set([installed, which.sync('psql', { nothrow: true }) ?? installed])) {
  test(`every describe command of ${psql} works`, async () => {
    const options = commands.flatMap((command) => ['-c', `\\${command}`]);
    const { stdout, stderr } = await promisify(execFile)(psql, ['-XAt', server.url, ...options]);
    assert.doesNotMatch(stderr, /error|invalid/i);
    assert.match(stdout, /^word\|character varying\|/m);
  });
}

test('the locale columns that psql 15 and 16 read are there', async (t) => {
  const client = new pg.Client(server.url);
  await client.connect();
  t.after(() => client.end());
  const sql = "SELECT d.daticulocale, c.colliculocale FROM pg_database d, pg_collation c WHERE collname = 'unicode'";
  assert.deepEqual((await client.query(sql)).rows, [{ daticulocale: null, colliculocale: 'und' }]);
});
