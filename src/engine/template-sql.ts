// What makes a fresh PostgreSQL cluster an engine. Any change here gives the cached template a new key.
import { INTERNAL_SCHEMA } from './contract.js';
import { SEARCH_SQL } from './search-sql.js';
import { SESSION_SQL } from './session-sql.js';

/** The role that users' SQL runs as. It is renamed after each session's user. */
export const CLIENT_ROLE_OID = 16384;

/** The SQLSTATE of the message by which `set_config` tells the worker what it has set. */
export const SETTING_REPORT = 'EG001';

/** A hidden setting that holds the session's process ID. */
export const PROCESS_ID_SETTING = `${INTERNAL_SCHEMA}.process_id`;

export const SWITCHES = [
  { name: 'elastigres.pushdown', isOn: true, description: 'Lets the cluster filter, sort and aggregate.' },
  { name: 'elastigres.approximate', isOn: false, description: 'Lets the cluster answer with its own estimates.' },
] as const;

export const INITDB_ARGUMENTS = [
  '--locale=C',
  '--lc-ctype=C.UTF-8',
  '--locale-provider=builtin',
  '--builtin-locale=C.UTF-8',
  '--wal-segsize=1',
  '--no-data-checksums',
];

export const SERVER_SETTINGS = {
  search_path: '"$user", public',
  TimeZone: 'UTC',
  DateStyle: 'ISO, MDY',
  default_text_search_config: 'pg_catalog.english',
  default_transaction_read_only: 'on',
  shared_buffers: '4MB',
  work_mem: '32MB',
  temp_file_limit: '16GB',
  // The data directory is thrown away, so nothing need survive a crash.
  fsync: 'off',
  synchronous_commit: 'off',
  full_page_writes: 'off',
  wal_level: 'minimal',
  max_wal_senders: '0',
  min_wal_size: '2MB',
  max_wal_size: '16MB',
  // An engine is a single process, whose errors go to the client alone.
  exit_on_error: 'off',
  io_method: 'sync',
  max_worker_processes: '0',
  max_parallel_workers: '0',
  max_parallel_workers_per_gather: '0',
  max_parallel_maintenance_workers: '0',
  // The catalogs' counters would tell one realm how many tables and columns another has used.
  track_counts: 'off',
  log_checkpoints: 'off',
  log_min_messages: 'fatal',
  log_min_error_statement: 'panic',
};

// The role comes first, so that it gets CLIENT_ROLE_OID. It needs CREATE in order to bind, which is the only time
// that its transaction is not read-only.
const PRIVILEGES = `
CREATE ROLE client LOGIN;
CREATE SCHEMA ${INTERNAL_SCHEMA};
GRANT USAGE, CREATE ON SCHEMA ${INTERNAL_SCHEMA} TO client;
REVOKE TEMPORARY ON DATABASE postgres FROM PUBLIC;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO client;
ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO client;
CREATE EXTENSION file_fdw SCHEMA ${INTERNAL_SCHEMA};
CREATE SERVER scans FOREIGN DATA WRAPPER file_fdw;`;

const MARKERS = [
  ['_id', 'anyelement', 'varchar'],
  ['_index', 'anyelement', 'varchar'],
  ['_score', 'anyelement', 'float8'],
  ['_source', 'anyelement', 'jsonb'],
  ['parameter', 'int4, anyelement', 'anyelement'],
].map(
  ([name, parameters, result]) => `
CREATE FUNCTION ${INTERNAL_SCHEMA}.${name}(${parameters}) RETURNS ${result} LANGUAGE plpgsql STABLE AS $$
BEGIN
  RAISE feature_not_supported USING MESSAGE = '${name} cannot be used here';
END $$;`,
);

// A built-in function is found by its OID, so the original is moved aside rather than replaced.
const SESSION_FUNCTIONS = `
UPDATE pg_proc SET pronamespace = '${INTERNAL_SCHEMA}'::regnamespace WHERE proname IN ('set_config', 'pg_backend_pid');

CREATE FUNCTION pg_catalog.pg_backend_pid() RETURNS int4 LANGUAGE sql STABLE
RETURN current_setting('${PROCESS_ID_SETTING}')::int4;

CREATE FUNCTION pg_catalog.set_config(text, text, boolean) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  shown pg_catalog.text := ${INTERNAL_SCHEMA}.set_config($1, $2, $3);
BEGIN
  IF ${INTERNAL_SCHEMA}.pg_client_encoding() NOT IN ('UTF8', 'SQL_ASCII') THEN
    RAISE feature_not_supported USING MESSAGE = 'client_encoding must be UTF8';
  END IF;
  -- INFO is sent whatever client_min_messages is. What is shown may be rounded, so the given value is reported.
  RAISE INFO USING ERRCODE = '${SETTING_REPORT}', MESSAGE = pg_catalog.json_build_object(
    'name', $1, 'value', COALESCE($2, shown), 'isLocal', COALESCE($3, false));
  RETURN shown;
END $$;`;

/** Each function is one expression, so that PostgreSQL inlines it and keeps one branch when the width is constant. */
function timeBucket(parameters: string, result: string, body: string): string {
  return `
CREATE FUNCTION pg_catalog.time_bucket(${parameters}) RETURNS ${result} LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ${body};`;
}

const monthsOf = (value: string): string => `(date_part('year', ${value}) * 12 + date_part('month', ${value}))`;
/** There is no year 0. */
const monthNumber = (time: string): string =>
  `(${monthsOf(time)} + CASE WHEN ${time} < '0001-01-01' THEN 12 ELSE 0 END)`;
const refuse = (width: string, reason: string): string =>
  `${INTERNAL_SCHEMA}.refuse_bucket_width(${width}, '${reason}')`;
const IS_IN_MONTHS = `bucket_width > interval '0' AND date_trunc('month', bucket_width) = bucket_width`;

// date_bin refuses a width that is not positive, or that mixes months with smaller units.
const TIME_BUCKETS = [
  timeBucket(
    'bucket_width interval, ts timestamp, origin timestamp',
    'timestamp',
    `CASE WHEN ${IS_IN_MONTHS} AND isfinite(ts) THEN date_trunc('month', origin) + bucket_width
       * floor((${monthNumber('ts')} - ${monthNumber('origin')}) / ${monthsOf('bucket_width')})
     ELSE date_bin(bucket_width, ts, origin) END`,
  ),
  timeBucket(
    'bucket_width interval, ts timestamptz, origin timestamptz',
    'timestamptz',
    `CASE WHEN ${IS_IN_MONTHS}
     THEN timezone(interval '0', time_bucket(bucket_width, timezone(interval '0', ts), timezone(interval '0', origin)))
     ELSE date_bin(bucket_width, ts, origin) END`,
  ),
  timeBucket(
    'bucket_width interval, ts date, origin date',
    'date',
    `CASE WHEN date_trunc('day', justify_hours(bucket_width)) <> bucket_width
     THEN origin + ${refuse('bucket_width', 'a whole number of days')}
     ELSE time_bucket(bucket_width, ts::timestamp, origin::timestamp)::date END`,
  ),
  // A Monday, so that weeks start on one. Buckets of months use only the origin's year and month.
  ...['timestamp', 'timestamptz', 'date'].map((type) =>
    timeBucket(
      `bucket_width interval, ts ${type}`,
      type,
      `time_bucket(bucket_width, ts, '2000-01-03 00:00Z'::${type})`,
    ),
  ),
  ...['int2', 'int4', 'int8'].map((type) =>
    timeBucket(
      `bucket_width ${type}, ts ${type}`,
      type,
      `CASE WHEN bucket_width <= 0 THEN ${refuse('bucket_width', 'greater than zero')}::${type}
       WHEN ts % bucket_width < 0 THEN ts - ts % bucket_width - bucket_width ELSE ts - ts % bucket_width END`,
    ),
  ),
];

// Taking the width keeps PostgreSQL from calling it while it plans a branch that is never reached.
const BUCKET_WIDTH_ERROR = `
CREATE FUNCTION ${INTERNAL_SCHEMA}.refuse_bucket_width(anyelement, text) RETURNS int4 LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  RAISE invalid_parameter_value USING MESSAGE = pg_catalog.format('bucket width %s must be %s', $1, $2);
END $$;`;

// Some clients list all that information_schema shows, which would include the scan tables.
const HIDE_INTERNAL_SCHEMA = `
DO $$
DECLARE
  listing record;
BEGIN
  FOR listing IN
    SELECT DISTINCT ON (c.oid) c.oid::regclass AS name, a.attname
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.relnamespace = 'information_schema'::regnamespace AND c.relkind = 'v'
      AND a.attname IN ('table_schema', 'schema_name', 'specific_schema', 'foreign_table_schema')
  LOOP
    EXECUTE format('CREATE OR REPLACE VIEW %s AS SELECT * FROM (%s) listed WHERE %I <> %L',
      listing.name, rtrim(pg_get_viewdef(listing.name), ';'), listing.attname, '${INTERNAL_SCHEMA}');
  END LOOP;
END $$;`;

// psql 15 and 16 ask for columns that have since been renamed, and `row.name` also finds a function of the row.
// The grants serve \db+ and \dRs+: there are no subscriptions, and no transaction of the client's creates a table.
const DESCRIBE_COMMANDS = `
CREATE FUNCTION pg_catalog.daticulocale(pg_database) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE ($1).datlocprovider WHEN 'i' THEN ($1).datlocale END;
CREATE FUNCTION pg_catalog.colliculocale(pg_collation) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE ($1).collprovider WHEN 'i' THEN ($1).colllocale END;
GRANT CREATE ON TABLESPACE pg_global TO client;
GRANT SELECT ON pg_subscription TO client;`;

// Leaves every ordinary name free for the session's user and database.
const FREE_NAMES = `
DELETE FROM pg_shdescription WHERE classoid = 'pg_database'::regclass;
DELETE FROM pg_database WHERE datname <> current_database();
UPDATE pg_authid SET rolname = '${INTERNAL_SCHEMA}' WHERE rolsuper;`;

export const TEMPLATE_SQL = [
  'BEGIN READ WRITE; SET LOCAL allow_system_table_mods = on;',
  PRIVILEGES,
  ...MARKERS,
  SESSION_FUNCTIONS,
  SESSION_SQL,
  BUCKET_WIDTH_ERROR,
  ...TIME_BUCKETS,
  SEARCH_SQL,
  HIDE_INTERNAL_SCHEMA,
  DESCRIBE_COMMANDS,
  FREE_NAMES,
  'COMMIT;',
].join('\n');

/** Gives the template's `Metadata` as JSON. */
export const METADATA_SQL = `
SELECT json_build_object(
  'functions', (
    SELECT json_agg(json_build_array(proname, traits)) FROM (
      SELECT proname, json_build_object(
        'volatility', CASE max(provolatile::text) WHEN 'i' THEN 'immutable' WHEN 's' THEN 'stable' ELSE 'volatile' END,
        'isAggregate', bool_or(prokind = 'a'),
        'returnsSet', bool_or(proretset)) AS traits
      FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace GROUP BY proname) named),
  'typeNames', (SELECT json_agg(json_build_array(oid::int8, format_type(oid, -1))) FROM pg_type),
  'systemRelations', (
    SELECT json_agg(relname) FROM pg_class WHERE relnamespace = 'pg_catalog'::regnamespace AND relkind IN ('r', 'v')),
  'settings', (SELECT json_agg(json_build_object('name', name, 'value', ${INTERNAL_SCHEMA}.current_setting(name)))
    FROM pg_settings))`;
