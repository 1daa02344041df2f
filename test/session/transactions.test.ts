import { test } from 'node:test';
import fc from 'fast-check';
import { bind, execute, extended, parse, synced, testEach } from './transcript.ts';

const modes = 'SHOW transaction_isolation; SHOW transaction_read_only; SHOW transaction_deferrable';

const agrees = testEach({
  'tags and warnings': [
    'COMMIT',
    'ABORT',
    'START TRANSACTION',
    'BEGIN',
    'END',
    'SAVEPOINT a',
    'RELEASE a',
    'ROLLBACK TO a',
    'COMMIT AND CHAIN',
  ],
  'modes are reported back': [
    `BEGIN ISOLATION LEVEL READ UNCOMMITTED, READ WRITE, DEFERRABLE; ${modes}`,
    "SELECT current_setting('transaction_deferrable')",
    `COMMIT AND CHAIN; ${modes}`,
    `ROLLBACK; ${modes}`,
    'SET TRANSACTION ISOLATION LEVEL SERIALIZABLE',
    `SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ WRITE; ${modes}`,
    'SHOW TRANSACTION ISOLATION LEVEL; SHOW default_transaction_isolation',
    "SELECT current_setting('default_transaction_read_only')",
    'BEGIN; SELECT 1; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE',
    'ROLLBACK; RESET transaction_isolation',
  ],
  'now() stands still in a transaction': [
    "BEGIN; SELECT set_config('my.start', now()::text, true) IS NULL",
    'SELECT pg_sleep(0.01)',
    "SELECT current_setting('my.start')::timestamptz = now()",
  ],
  'settings are checked and spelled alike': [
    "SET TIME ZONE 'europe/berlin'; SHOW timezone; SELECT '2026-07-01Z'::timestamptz",
    "SET TIME ZONE INTERVAL '-03:30' HOUR TO MINUTE; SHOW TIME ZONE",
    'SET TIME ZONE -7',
    'SET TIME ZONE LOCAL',
    "SET timezone = 'Nowhere'",
    "SET datestyle = 'German'",
    'SET datestyle = ISO',
    'RESET datestyle; SET datestyle = ISO',
    'SET search_path = "A b", public, \'x,y\'; SHOW search_path',
    "SET SCHEMA 'x'",
    'SET statement_timeout = 120000; SHOW statement_timeout',
    "SET application_name = 'é'",
    'SET application_name = a, b',
    'SET default_transaction_read_only = maybe',
    "SET default_transaction_isolation = 'any'",
    'SET escape_string_warning = off',
    'SET nope = 1',
    'SET timezone = $1',
    synced(...extended('SET application_name = $1', { values: ['x'] })),
    'RESET nope',
    'SHOW nope',
    'SET server_version = 1',
    'SET is_superuser = on',
    'SET ROLE NONE; RESET ROLE; SHOW role; SHOW session_authorization',
    'SET client_min_messages = error; COMMIT',
    'RESET ALL',
  ],
  "a user's variables": [
    "SET my.var = 'it''s \\'; SHOW my.var; SELECT current_setting('my.var')",
    'RESET my.var; SHOW my.var',
    synced(...extended('SHOW my.var', { binary: true })),
    "BEGIN; SET my.undone = 1; ROLLBACK; SELECT set_config('my.local', 'a', true)",
    "SELECT current_setting('my.undone'), current_setting('my.local'), current_setting('my.never', true)",
  ],
  'a setting that pg_settings leaves out is reset': [
    'SET plpgsql.check_asserts = off; SET default_with_oids = off; RESET ssl_renegotiation_limit',
    'SELECT 1',
    'RESET ALL',
    'SELECT 1',
  ],
  set_config: [
    "SELECT set_config('TimeZone', 'asia/tokyo', false), set_config('application_name', 'local', true)",
    "BEGIN; SELECT set_config('search_path', 'a,\"B\"', true)",
    'SHOW search_path; COMMIT',
    synced(parse("SELECT set_config('application_name', 'one row', false)"), bind(), execute('', 1)),
  ],
  'client encodings': [
    "SET NAMES 'win1252'",
    "SELECT current_setting('Client_Encoding'), pg_client_encoding()",
    'SELECT chr(8364) || chr(233)',
    'COPY (SELECT chr(233)) TO STDOUT',
    "SELECT NULL, '', repeat(chr(233) || 'a', g * 50), NULL::int, g FROM generate_series(1, 4) g",
    synced(...extended('SELECT ascii($1), chr(233), 200', { values: [Buffer.of(0x80)], binary: true })),
    'SELECT length(\'é\') AS "é"',
    'SELECT chr(1046)',
    "SET client_encoding = 'nope'",
    "SET client_encoding = 'sql_ascii'; SELECT chr(1046)",
  ],
});

test('start-up parameters and options', async () => {
  const parameters = {
    options: '-c search_path=a,\\ b --extra-float-digits=2 -cTimeZone=Asia/Tokyo',
    TimeZone: 'GMT-02:00',
    DateStyle: 'ISO',
    client_encoding: "'utf-8'",
    application_name: 'app',
  };
  await agrees(['SET extra_float_digits = 0; SET timezone = UTC', 'RESET ALL; SHOW extra_float_digits'], parameters);
  for (const faulty of [{ TimeZone: 'Nowhere' }, { nope: '1' }, { user: '' }]) {
    await agrees([], faulty as Record<string, string>);
  }
});

test('any mix of transactions, savepoints, settings and cursors', () => {
  const statement = fc.oneof(
    fc.constantFrom(
      'BEGIN',
      'BEGIN',
      'COMMIT',
      'ROLLBACK',
      'ROLLBACK AND CHAIN',
      'RESET ALL',
      'SHOW nope',
      'SHOW application_name',
    ),
    fc
      .tuple(
        fc.constantFrom(
          'SAVEPOINT #',
          'RELEASE #',
          'ROLLBACK TO #',
          'SET application_name = #',
          'SET LOCAL application_name = #',
          'DECLARE # CURSOR FOR VALUES (1), (2)',
          'DECLARE # CURSOR WITH HOLD FOR VALUES (1), (2)',
          'FETCH #',
          'CLOSE #',
        ),
        fc.constantFrom('a', 'b'),
      )
      .map(([sql, name]) => sql.replace('#', name)),
  );
  const step = fc
    .tuple(fc.array(statement, { minLength: 1, maxLength: 3 }), fc.boolean())
    .map(([all, isSimple]) => (isSimple ? all.join('; ') : synced(...all.flatMap((sql) => extended(sql)))));
  return fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 30, size: 'max' }), (steps) => agrees(steps)),
    { seed: 1, numRuns: 60 },
  );
});
