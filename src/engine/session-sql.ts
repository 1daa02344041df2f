// The views and functions that describe and act on the server's sessions, in place of the engine's one backend.
import { INTERNAL_SCHEMA } from './contract.js';

/** The SQLSTATE of the message that carries a SessionRequest, as JSON, to the worker. */
export const SESSION_REQUEST = 'EG002';
/** Holds the answer to the last request, as JSON. */
export const SESSION_DEVICE = '/dev/sessions';

/** Whether a statement may be meant to find or stop another, and so must not queue behind it. */
export function watchesSessions(sql: string): boolean {
  return /pg_(cancel_backend|terminate_backend|stat_activity)/i.test(sql);
}

// Reading a file takes the superuser. INFO is sent at once, whatever client_min_messages is.
const ASK = `
CREATE FUNCTION ${INTERNAL_SCHEMA}.ask_sessions(kind text, pid int4 DEFAULT NULL) RETURNS json LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RAISE INFO USING ERRCODE = '${SESSION_REQUEST}', MESSAGE = json_build_object('kind', kind, 'processId', pid);
  RETURN pg_read_file('${SESSION_DEVICE}');
END $$;`;

const SIGNALS = `
UPDATE pg_proc SET pronamespace = '${INTERNAL_SCHEMA}'::regnamespace
WHERE proname IN ('pg_cancel_backend', 'pg_terminate_backend');

CREATE FUNCTION ${INTERNAL_SCHEMA}.signal_session(kind text, pid int4) RETURNS boolean LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  outcome text := ${INTERNAL_SCHEMA}.ask_sessions(kind, pid) #>> '{}';
BEGIN
  IF outcome = 'done' THEN
    RETURN true;
  ELSIF outcome = 'denied' THEN
    RAISE insufficient_privilege USING
      MESSAGE = 'permission denied to ' || CASE kind WHEN 'cancel' THEN 'cancel query' ELSE 'terminate process' END,
      DETAIL = 'The session is another user''s.';
  END IF;
  RAISE WARNING 'PID % is not a PostgreSQL backend process', pid;
  RETURN false;
END $$;

CREATE FUNCTION pg_catalog.pg_cancel_backend(int4) RETURNS boolean LANGUAGE sql STRICT
RETURN ${INTERNAL_SCHEMA}.signal_session('cancel', $1);

CREATE FUNCTION pg_catalog.pg_terminate_backend(pid int4, timeout int8 DEFAULT 0) RETURNS boolean LANGUAGE sql STRICT
RETURN ${INTERNAL_SCHEMA}.signal_session('terminate', pid);`;

const CONNECTION_FUNCTIONS = Object.entries({
  inet_client_addr: 'inet',
  inet_client_port: 'int4',
  inet_server_addr: 'inet',
  inet_server_port: 'int4',
  pg_client_encoding: 'name',
}).map(
  ([name, type]) => `
UPDATE pg_proc SET pronamespace = '${INTERNAL_SCHEMA}'::regnamespace WHERE proname = '${name}';
CREATE FUNCTION pg_catalog.${name}() RETURNS ${type} LANGUAGE sql STABLE
RETURN (${INTERNAL_SCHEMA}.ask_sessions('connection') -> 0 ->> '${name}')::${type};`,
);

// The engine's own encoding is always UTF8. PostgreSQL inlines this, and keeps one branch when the name is constant.
const CURRENT_SETTING = `
UPDATE pg_proc SET pronamespace = '${INTERNAL_SCHEMA}'::regnamespace WHERE proname = 'current_setting';
CREATE FUNCTION pg_catalog.current_setting(text, boolean DEFAULT false) RETURNS text LANGUAGE sql STABLE
RETURN CASE lower($1) WHEN 'client_encoding' THEN pg_client_encoding()::text COLLATE "default"
  ELSE ${INTERNAL_SCHEMA}.current_setting($1, $2) END;`;

/** `defaults` is the arguments of json_build_object for columns that only the engine knows. */
function view(name: string, kind: string, defaults = ''): string {
  return `
CREATE OR REPLACE VIEW pg_catalog.${name} AS SELECT * FROM json_populate_recordset(
  json_populate_record(NULL::pg_catalog.${name}, json_build_object(${defaults})), ${INTERNAL_SCHEMA}.ask_sessions('${kind}'));`;
}

export const SESSION_SQL = [
  ASK,
  SIGNALS,
  ...CONNECTION_FUNCTIONS,
  CURRENT_SETTING,
  view(
    'pg_stat_activity',
    'activity',
    "'datid', (SELECT oid FROM pg_database), 'usesysid', to_regrole(quote_ident(current_user))::oid",
  ),
  view('pg_stat_ssl', 'activity'),
  view('pg_cursors', 'cursors'),
  view('pg_prepared_statements', 'preparedStatements'),
].join('\n');
