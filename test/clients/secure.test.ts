// Each driver logs in with a SCRAM password, over TLS with the certificate verified.
import assert from 'node:assert/strict';
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { generateSelfSigned } from '#src/auth/certificate.js';
import { runCli, temporaryDirectory } from '../support/processes.js';
import { clusterUrl, oracleUrl } from '../support/services.js';
import { connected, runProgram } from './support/compare.js';
import { go, jdbcChecks, python } from './support/drivers.js';
import { importTables } from './support/foreign-tables.js';

const password = "tea's ready @ 5";
const login = 'SELECT current_user::text, count(*) FROM things';

const directory = temporaryDirectory();
const [certificateFile, keyFile] = [join(directory, 'certificate.pem'), join(directory, 'key.pem')];
const [certificate, key] = (await generateSelfSigned()).split(/^(?=-----BEGIN)/m);
writeFileSync(certificateFile, certificate!);
writeFileSync(keyFile, key!, { mode: 0o600 });
// PostgreSQL may run as another user, and postgres_fdw reads the certificate.
chmodSync(directory, 0o755);

function program(command: string[], check = 'login') {
  return (url: string) => runProgram(command, url, { env: { CHECK: check }, input: JSON.stringify([[check, login]]) });
}

const printed = (rows: Promise<{ rows: object[] }>) => rows.then((result) => JSON.stringify(result.rows), String);

const clients: Record<string, (url: string) => Promise<string>> = {
  psql: (url) => runProgram(['psql', '--no-psqlrc', '--dbname=channel_binding=require', `--command=${login}`], url),
  pgjdbc: program(await jdbcChecks()),
  psqlODBC: program(await python('odbc_checks.py')),
  psycopg: program(await python('psycopg_checks.py')),
  asyncpg: program(await python('asyncpg_checks.py')),
  SQLAlchemy: program(await python('sqlalchemy_checks.py'), 'login through psycopg2'),
  pgx: program(go('pgx')),
  'lib/pq': program(go('pq')),
  'node-postgres': (url) => printed(connected(url, (client) => client.query(login))),
  postgres_fdw: (url) =>
    printed(
      connected(oracleUrl(), async (client) => {
        // Or libpq would look for a client certificate in a home that PostgreSQL's user may not read.
        await importTables(client, `${url}&sslcertmode=disable`).catch((error) =>
          Promise.reject(error.detail ?? error),
        );
        return client.query('SELECT $1::text, count(*) FROM remote.things', [new URL(url).username]);
      }),
    ),
};

// A user for each, since wrong passwords for one user would add up to the limit on failed logins.
const logins = Object.entries(clients).map(([client, run], index) => ({ client, run, user: `reader${index}` }));
for (const { user } of logins) {
  const adding = runCli(['user', 'add', user, '--config', directory]);
  adding.child.stdin.end(`${password}\n`);
  assert.equal((await adding.ended).status, 0);
}

const tls = ['--tls', 'required', '--tls-cert', certificateFile, '--tls-key', keyFile];
const server = runCli(['serve', '--es', clusterUrl(), '--port', '0', '--config', directory, ...tls]);
const [, port] = await server.printed(/ -p (\d+)/);
after(() => server.child.kill());

const urlWith = (user: string, secret: string) =>
  `postgres://${user}:${encodeURIComponent(secret)}@127.0.0.1:${port}/postgres?sslmode=verify-full&sslrootcert=${certificateFile}`;

for (const { client, run, user } of logins) {
  test(`${client} logs in over TLS with the right password only`, async () => {
    const [right, wrong] = await Promise.all([run(urlWith(user, password)), run(urlWith(user, 'coffee'))]);
    assert.match(right, new RegExp(`${user}\\b.*\\b250\\b`));
    assert.match(wrong, new RegExp(`password authentication failed for user .*${user}`));
  });
}
