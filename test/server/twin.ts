import assert from 'node:assert/strict';
import { createIndex, oracleUrl } from '../support/services.js';
import { connect, fields, range, serve, type Connection } from './support.js';

export const EVENTS = 4000;

const mappings = fields({
  at: 'date',
  bytes: 'long',
  folded: { type: 'keyword', normalizer: 'lowercase' },
  host: 'keyword',
  id: 'integer',
  ip: 'ip',
  message: 'text',
  ok: 'boolean',
  parts: 'nested',
  path: { type: 'text', fields: { keyword: { type: 'keyword', ignore_above: 12 } } },
  price: 'float',
  status: 'short',
  tags: 'keyword',
  took: 'double',
  visitor: 'keyword',
});

/** Some rules apply only to a table of several pages. */
const settings = { number_of_shards: 2, max_result_window: 2000 };

const EVENT_COLUMNS = `at timestamptz, bytes bigint, folded varchar, host varchar, id integer, ip inet, message varchar,
  ok boolean, parts jsonb, path varchar, price float8, status smallint, tags varchar[], took float8, visitor varchar`;

/** Eight days around the end of summer time in Europe. Fractions are binary, so sums do not depend on their order. */
const events = range(EVENTS).map((id) => ({
  at: new Date(Date.UTC(2024, 9, 24) + id * 172_801).toISOString(),
  bytes: id % 11 === 0 ? null : (id * 37) % 1000,
  folded: ['Web', 'WEB', 'db'][id % 3],
  host: id % 13 === 0 ? null : `web-${id % 8}`,
  id,
  ip: `10.0.${id % 4}.${id % 200}`,
  message: ['Disk is full', 'all is well', 'Connection timed out'][id % 3],
  ok: id % 7 !== 0,
  parts: [{ sku: `s${id % 3}`, qty: id % 5 }, { sku: 'bag' }],
  path: id % 100 === 0 ? `/a/rather/long/path/${id % 3}` : `/p/${id % 5}`,
  price: (id % 40) / 4,
  status: [200, 200, 200, 404, 500][id % 5],
  tags: [`t${id % 2}`, `u${id % 3}`],
  took: (id % 64) / 8,
  visitor: id <= 300 ? `regular-${Math.floor(Math.sqrt(id))}` : `once-${id}`,
}));
const hosts = range(7, 2).map((i) => ({ host: `web-${i}`, region: i < 4 ? 'eu' : 'us' }));

/** The same two tables in the cluster and in PostgreSQL. In SQL they are written `$events` and `$hosts`. */
export async function loadTwin(prefix: string) {
  const [url] = await Promise.all([
    serve(),
    createIndex(`${prefix}_events`, { mappings, settings }, events),
    createIndex(`${prefix}_hosts`, { mappings: fields({ host: 'keyword', region: 'keyword' }) }, hosts),
  ]);
  const [db, postgres] = await Promise.all([connect(url), connect(oracleUrl())]);
  for (const [name, columns, rows] of [
    ['events', EVENT_COLUMNS, events],
    ['hosts', 'host varchar, region varchar', hosts],
  ] as const) {
    const create = `CREATE TEMP TABLE ${prefix}_${name} AS SELECT * FROM jsonb_to_recordset($1) AS r(${columns})`;
    await postgres.run(create, [JSON.stringify(rows)]);
  }

  const named = (sql: string) => sql.replace(/\$(events|hosts)\b/g, `${prefix}_$1`);

  async function answer(connection: Connection, sql: string, values?: unknown[]) {
    const result = await connection.run(named(sql), values);
    const rows = result.rows.map((row) => JSON.stringify(row));
    return {
      columns: result.fields.map(({ name, dataTypeID }) => `${name} ${dataTypeID}`),
      // Only an ORDER BY outside all parentheses orders the answer.
      rows: /ORDER BY(?:[^()]|\([^()]*\))*$/.test(sql) ? rows : rows.sort(),
    };
  }

  return {
    db,
    postgres,
    named,
    plan: (sql: string, values?: unknown[]) => db.plan(named(sql), values),
    /** `reference` is for what PostgreSQL spells in another way. */
    compare: async (sql: string, values?: unknown[], reference = sql) => {
      const [actual, expected] = await Promise.all([answer(db, sql, values), answer(postgres, reference, values)]);
      assert.ok(expected.rows.length > 0, 'a query without rows shows little');
      assert.deepEqual(actual, expected);
    },
    withSettings: async (changes: Record<string, string>, run: () => Promise<void>) => {
      const onBoth = (sql: string) => Promise.all([db.run(sql), postgres.run(sql)]);
      for (const [name, value] of Object.entries(changes)) await onBoth(`SET ${name} = '${value}'`);
      await run().finally(() => onBoth('RESET ALL'));
    },
  };
}
