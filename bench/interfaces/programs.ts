// Real clients, each a process that is started once and then sent one statement a line.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { log } from '#src/cli/output.js';
import { environmentFor } from '../../test/clients/support/environment.js';
import { java, python } from '../../test/clients/support/drivers.js';
import { installPostgres } from '../../test/support/postgres.js';
import type { Opener, Reader } from './reader.js';

const beside = (name: string) => fileURLToPath(new URL(name, import.meta.url));

/** The program answers a line with a number of rows, or with the rows themselves and then an empty line. */
function converse([file, ...args]: string[], url: string, lineFor = (sql: string) => sql): Reader {
  const env = { ...environmentFor(url), PGSSLMODE: 'disable' };
  const child = spawn(file!, args, { env, stdio: ['pipe', 'pipe', 'inherit'] });
  const closed = once(child, 'close');
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  child.stdin.on('error', () => {});
  return {
    async read(sql) {
      child.stdin.write(`${lineFor(sql)}\n`);
      for (let count = 0; ; count++) {
        const { done, value } = await lines.next();
        if (done) throw new Error('the client ended');
        if (/^\d*$/.test(value)) return value === '' ? count : Number(value);
      }
    },
    async close() {
      child.stdin.end();
      await closed;
    },
  };
}

export function psql(fetchCount = 0): Opener {
  const flags = ['-XAtq', '--set=ON_ERROR_STOP=1', `--set=FETCH_COUNT=${fetchCount}`];
  const lineFor = (sql: string) =>
    sql.startsWith('\\') ? `${sql}\n\\echo` : `${sql} \\g /dev/null\n\\echo :ROW_COUNT`;
  return async (url) => converse([join(await installPostgres(log), 'psql'), ...flags], url, lineFor);
}

export function jdbc(fetchSize = 0): Opener {
  return async (url) => converse([...(await java(beside('Read.java'), '-XX:+UseSerialGC')), String(fetchSize)], url);
}

export function inPython(way: 'psycopg' | 'psycopg-cursor' | 'odbc' | 'odbc-cursor'): Opener {
  return async (url) => converse([...(await python(beside('read.py'))), way], url);
}
