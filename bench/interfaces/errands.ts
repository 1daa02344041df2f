import { jdbc, psql } from './programs.js';
import { byProtocol, logIn, simple } from './protocol.js';
import type { Opener } from './reader.js';

/** Work with a small result, which should have as many rows as PostgreSQL's. */
export interface Errand {
  readonly name: string;
  readonly open: Opener;
  readonly sql: string;
  readonly isSecured?: boolean;
}

const KEYS = 5000;
const keys = Array.from({ length: KEYS }, (_, i) => 7 * i);
const byKey = (condition: string) => `SELECT id, host FROM weblogs WHERE ${condition}`;

const connecting: Opener = async (url) => ({
  async read(sql) {
    const client = await logIn(url);
    const { rows } = await client.query(sql);
    await client.end();
    return rows.length;
  },
  close: async () => {},
});

function withValues(values: unknown[]): Opener {
  return async (url) => {
    const client = await logIn(url);
    return { read: async (sql) => (await client.query(sql, values)).rows.length, close: () => client.end() };
  };
}

export const errands: readonly Errand[] = [
  { name: 'connect', open: connecting, sql: 'SELECT 1' },
  { name: 'connect, TLS and SCRAM', open: connecting, sql: 'SELECT 1', isSecured: true },
  { name: String.raw`psql \dt`, open: psql(), sql: String.raw`\dt weblogs` },
  { name: String.raw`psql \d`, open: psql(), sql: String.raw`\d weblogs` },
  { name: 'JDBC getTables', open: jdbc(), sql: 'getTables' },
  { name: 'JDBC getColumns', open: jdbc(), sql: 'getColumns' },
  {
    name: 'information_schema',
    open: byProtocol(simple),
    sql: "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'weblogs'",
  },
  {
    name: 'EXECUTE a lookup',
    open: byProtocol(simple, 'PREPARE p AS SELECT * FROM hosts WHERE host = $1'),
    sql: "EXECUTE p('web-0007')",
  },
  { name: `array of ${KEYS} keys`, open: withValues([keys]), sql: byKey('id = ANY($1)') },
  {
    name: `${KEYS} parameters`,
    open: withValues(keys),
    sql: byKey(`id IN (${keys.map((_, i) => `$${i + 1}`).join()})`),
  },
  { name: `IN list of ${KEYS}`, open: byProtocol(simple), sql: byKey(`id IN (${keys.join()})`) },
];
