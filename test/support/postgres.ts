import { join } from 'node:path';
import pg from 'pg';
import { unprivilegedAccount } from '#src/local/account.js';
import { install, type Log } from '#src/local/conda.js';
import { loopback, reservePort } from '#src/local/port.js';
import { startService, type ServiceOptions } from '#src/local/service.js';

/** The directory that holds postgres, initdb and psql. */
export async function installPostgres(log: Log) {
  return join(await install({ name: 'PostgreSQL', packages: ['postgresql=18'] }, log), 'bin');
}

// The rename comes last, so that an interrupted initdb is never taken for a database.
const initialiseAndServe = `
set -e
bin=$1 data=$2
shift 2
if [ ! -d "$data/cluster" ]; then
  rm -rf "$data/new"
  "$bin/initdb" -D "$data/new" -U postgres --auth=trust --no-sync --encoding=UTF8 --locale=C --lc-ctype=C.UTF-8
  mv "$data/new" "$data/cluster"
fi
exec "$bin/postgres" -D "$data/cluster" "$@"`;

/** Starts a real PostgreSQL that sorts and folds case as elastigres does, with default settings for queries. */
export async function startPostgres(options: ServiceOptions) {
  const bin = await installPostgres(options.log);
  const port = await reservePort();
  const url = `postgres://postgres@${loopback}:${port}/postgres`;
  const settings = { port, listen_addresses: loopback, unix_socket_directories: '', timezone: 'UTC', fsync: 'off' };
  const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  return startService(
    {
      account: unprivilegedAccount(),
      launch: ({ data }) => ({
        name: 'PostgreSQL',
        command: ['/bin/sh', '-c', initialiseAndServe, 'postgres', bin, data, ...flags],
        // TERM would wait for every client to leave.
        stopSignal: 'INT',
      }),
      probe: async () => {
        const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: 10_000 });
        await client.connect();
        await client.end();
        return url;
      },
    },
    options,
  );
}
