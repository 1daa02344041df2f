// The kinds of statement that tools which cannot run here send on connecting and while listing tables.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import pg from 'pg';
import { eventually } from '../support/processes.js';
import { compareSession, connected, elastigresUrl, endlessQuery } from './support/compare.js';

const inPublic = "JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = 'public'";
const things = "'public.things'::regclass";

const tools = {
  DBeaver: {
    session: [
      'SELECT current_schema(),session_user',
      'SHOW search_path',
      'SET search_path = public,"$user"',
      'SHOW search_path',
    ],
    'the default path': ["SELECT boot_val, reset_val FROM pg_settings WHERE name = 'search_path'"],
    databases: [
      'SELECT datname, pg_encoding_to_char(encoding) FROM pg_catalog.pg_database WHERE datallowconn AND NOT datistemplate',
    ],
    schemas: [
      `SELECT n.nspname, d.description FROM pg_catalog.pg_namespace n LEFT OUTER JOIN pg_catalog.pg_description d
       ON d.objoid = n.oid AND d.objsubid = 0 AND d.classoid = 'pg_namespace'::regclass
       WHERE nspname <> 'pg_elastigres' ORDER BY nspname`,
    ],
    types: [
      `SELECT t.oid, t.typname, c.relkind, format_type(nullif(t.typbasetype, 0), t.typtypmod), d.description
       FROM pg_catalog.pg_type t LEFT OUTER JOIN pg_catalog.pg_class c ON c.oid = t.typrelid
       LEFT OUTER JOIN pg_catalog.pg_description d ON t.oid = d.objoid WHERE t.typname IN ('inet', '_varchar') ORDER BY 1`,
    ],
    columns: [
      `SELECT a.attname, a.atttypid, a.attnotnull, pg_catalog.pg_get_expr(ad.adbin, ad.adrelid, true), d.description
       FROM pg_catalog.pg_attribute a LEFT OUTER JOIN pg_catalog.pg_attrdef ad ON a.attrelid = ad.adrelid AND a.attnum = ad.adnum
       LEFT OUTER JOIN pg_catalog.pg_description d ON a.attrelid = d.objoid AND a.attnum = d.objsubid
       WHERE NOT a.attisdropped AND a.attrelid = ${things} ORDER BY a.attnum`,
    ],
    sizes: [`SELECT pg_catalog.pg_total_relation_size(${things}) >= 0, pg_catalog.pg_relation_size(${things}) >= 0`],
  },
  Metabase: {
    session: [
      'SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ UNCOMMITTED',
      "SET SESSION TIMEZONE TO 'America/New_York'",
      'BEGIN READ ONLY',
      'show timezone',
      'SHOW TRANSACTION ISOLATION LEVEL',
      'SELECT 1',
      `SELECT CAST(ts AS date), CAST(extract(hour from TIMEZONE('Asia/Kolkata', ts)) AS integer), count(*)
       FROM "public"."weblogs" GROUP BY 1, 2 ORDER BY 1, 2`,
      'COMMIT',
    ],
    tables: [
      `SELECT c.relname, c.relkind, obj_description(c.oid), s.relid IS NOT NULL FROM pg_catalog.pg_class c
       LEFT JOIN pg_stat_user_tables s ON s.relid = c.oid ${inPublic} AND c.relkind IN ('r', 'p', 'v', 'f', 'm') ORDER BY 1`,
    ],
    privileges: [
      `SELECT schemaname, tablename FROM pg_catalog.pg_tables
       WHERE schemaname !~ '^pg_' AND schemaname <> 'information_schema'
         AND pg_catalog.has_schema_privilege(current_user, schemaname, 'USAGE')
         AND pg_catalog.has_any_column_privilege(current_user, format('%I.%I', schemaname, tablename), 'SELECT') ORDER BY 2`,
    ],
    columns: [
      `SELECT column_name, udt_name, is_nullable, column_default, is_identity,
         col_description(format('%I.%I', table_schema, table_name)::regclass, ordinal_position)
       FROM information_schema.columns WHERE table_schema !~ '^information_schema|pg_' AND table_name = 'things'
       ORDER BY ordinal_position`,
    ],
  },
  Superset: {
    catalogs: ['SELECT datname FROM pg_database WHERE datistemplate = false'],
    chart: [
      'set search_path = "public"',
      `SELECT DATE_TRUNC('hour', ts) + INTERVAL '5 minutes' * FLOOR(EXTRACT(MINUTE FROM ts) / 5) AS ts, host, COUNT(*)
       FROM (SELECT * FROM weblogs) AS virtual_table
       JOIN (SELECT host AS host__, COUNT(*) AS n FROM weblogs GROUP BY 1 ORDER BY n DESC, 1 LIMIT 3) AS series ON host = host__
       WHERE ts >= TO_TIMESTAMP('2026-03-29 00:00:00.000000', 'YYYY-MM-DD HH24:MI:SS.US') GROUP BY 1, 2 ORDER BY 1, 2`,
    ],
  },
  Npgsql: {
    types: [
      "SELECT version() LIKE 'PostgreSQL %'",
      `SELECT t.oid, t.typname, t.typtype, t.typnotnull, p.proname, t.typelem, r.rngsubtype, c.relkind FROM pg_type t
       JOIN pg_proc p ON p.oid = t.typreceive LEFT JOIN pg_range r ON r.rngtypid = t.oid LEFT JOIN pg_class c ON c.oid = t.typrelid
       WHERE t.oid < 4000 AND t.typtype IN ('b', 'r') ORDER BY 1`,
      'SELECT t.oid, enumlabel FROM pg_enum JOIN pg_type t ON t.oid = enumtypid ORDER BY t.oid, enumsortorder',
    ],
    'pool reset': ["SET application_name = 'used'", 'DISCARD ALL', 'SHOW application_name'],
    'pool reset that keeps prepared statements': [
      'PREPARE kept AS SELECT count(*) FROM things',
      'SET SESSION AUTHORIZATION DEFAULT',
      'RESET ALL',
      'CLOSE ALL',
      'UNLISTEN *',
      'SELECT pg_advisory_unlock_all()',
      'DISCARD SEQUENCES',
      'DISCARD TEMP',
      'EXECUTE kept',
    ],
    'tables and constraints': [
      `SELECT table_catalog, table_schema, table_name, table_type FROM information_schema.tables
       WHERE table_schema NOT IN ('information_schema', 'pg_catalog') ORDER BY 3`,
      `SELECT * FROM information_schema.table_constraints JOIN information_schema.key_column_usage k USING (constraint_name)
       LEFT JOIN information_schema.referential_constraints USING (constraint_name) WHERE k.table_name = 'things'`,
    ],
  },
};

async function outcome(client: pg.Client, text: string, values: unknown[] = []) {
  const query = { text, values, rowMode: 'array' as const, queryMode: 'extended' };
  const { command, fields, rows } = await client.query(query);
  return { command, fields: fields.map(({ name, dataTypeID }) => `${name} ${dataTypeID}`), rows };
}

for (const [tool, steps] of Object.entries(tools)) {
  for (const [step, statements] of Object.entries(steps)) {
    compareSession(`as ${tool}: ${step}`, async (client) => {
      const outcomes = [];
      for (const statement of statements) outcomes.push(await outcome(client, statement));
      return outcomes;
    });
  }
}

compareSession('as DBeaver: tables by an OID bound as bigint', async (client) => {
  const { rows: schemas } = await client.query(
    "SELECT n.oid, n.* FROM pg_catalog.pg_namespace n WHERE nspname = 'public'",
  );
  const { rows } = await client.query(
    `SELECT c.oid, c.*, pg_catalog.pg_get_partkeydef(c.oid) AS key FROM pg_catalog.pg_class c
     WHERE c.relnamespace = $1::int8 AND c.relkind NOT IN ('i', 'I', 'c') ORDER BY relname`,
    [schemas[0].oid],
  );
  return rows.map(({ relname, relkind, relnatts, key }) => [relname, relkind, relnatts, key]);
});

compareSession('as Metabase: a sample, by TABLESAMPLE if statistics count live rows', async (client) => {
  const { rows } = await client.query("SELECT n_live_tup FROM pg_stat_user_tables WHERE relname = 'things'");
  const table = rows[0].n_live_tup > 0 ? 'things TABLESAMPLE SYSTEM (100)' : 'things';
  return outcome(client, `SELECT count(*) FROM (SELECT substring(name, 1, 1234) FROM ${table} LIMIT 10000) s`);
});

compareSession('as Superset: stopping a query from another connection', async (client, url) => {
  const busy = new pg.Client(url).on('error', () => {});
  await busy.connect();
  try {
    const { pid } = (await busy.query('SELECT pg_backend_pid() AS pid')).rows[0];
    const failure = busy.query(endlessQuery).catch(({ severity, code }) => ({ severity, code }));
    const activity = `FROM pg_stat_activity WHERE pid='${pid}'`;
    await eventually(async () => (await client.query(`SELECT query ${activity}`)).rows[0]?.query === endlessQuery);
    return [await outcome(client, `SELECT pg_terminate_backend(pid) ${activity}`), await failure];
  } finally {
    await busy.end();
  }
});

test("as Superset: a cost on EXPLAIN's first line", async () => {
  for (const sql of ['SELECT * FROM things', 'SELECT host, count(*) FROM weblogs GROUP BY 1']) {
    const { rows } = await connected(elastigresUrl(), (client) => outcome(client, `EXPLAIN ${sql}`));
    assert.match(rows[0]![0], /cost=[\d.]+\.\.[\d.]+/);
  }
});
