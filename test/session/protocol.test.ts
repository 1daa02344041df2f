import { serialize } from 'pg-protocol';
import { rawMessage } from '../support/wire-client.ts';
import { bind, describePortal, describeStatement, execute, extended, parse, synced, testEach } from './transcript.ts';

const series = 'SELECT g FROM generate_series(1, 5) g';
const failing = 'SELECT 1 / (g - 1) FROM generate_series(1, 2) g';
const thousands = Array.from({ length: 2000 }, (_, i) => i + 1);
const raw = (type: string, body: string, until = 'Z') => ({ send: [rawMessage(type, body)], until });
const writes = [
  'INSERT INTO pg_description VALUES (1, 1, 1, 1)',
  'CREATE TEMP TABLE t (a int)',
  'CREATE TABLE t AS SELECT 1',
  'CREATE OR REPLACE VIEW v AS SELECT 1',
  'CREATE UNIQUE INDEX ON t (a)',
  'CREATE MATERIALIZED VIEW v AS SELECT 1',
  'create /* ( */ foreign table t () server s',
  'CREATE USER u',
  'ALTER TABLE t RENAME TO u',
  'DROP SCHEMA IF EXISTS s',
  'TRUNCATE t',
  'GRANT SELECT ON t TO u',
  'REVOKE r FROM u',
  "COMMENT ON TABLE t IS 'x'",
  'COPY pg_description FROM STDIN',
];

testEach({
  'empty queries': ['', ';', '-- ping', ' ; ; ', synced(...extended('')), synced(parse(';'), describeStatement())],
  'several statements in one query': [`SELECT 1; VALUES (1, 'é'), (2, NULL); ${series} WHERE false;; SELECT`],
  'an error ends a script and undoes it': [
    "SET work_mem = '7MB'; SELECT 1; SELECT nope; SELECT 2",
    "SELECT current_setting('work_mem') = '7MB'",
  ],
  'a syntax error runs nothing': ["SELECT 1; SELECT '😀' FROM FROM", 'SELEC', "SELECT 'open"],
  'a Query has no parameters': ["SELECT 'é'; SELECT '$1', $2::int", 'COPY (SELECT $1) TO STDOUT'],
  'positions count from the start of the script': [
    "SELECT '😀é'; /* é */ SELECT nope",
    'BEGIN; SELECT \'é\'; DECLARE "é" CURSOR FOR SELECT nope',
    'ROLLBACK; PREPARE p (int) AS SELECT $1, nope',
    "SELECT 'é'; COPY (SELECT nope) TO STDOUT",
  ],
  'errors of the grammar keep their SQLSTATE': [
    'SELECT 1::float(99)',
    'SELECT sum(1) OVER (ROWS UNBOUNDED FOLLOWING)',
    'SELECT 1 LIMIT 1, 2',
    "SELECT E'\\xff'",
    "SELECT E'\\u12'",
    'SELECT UNIQUE (SELECT 1)',
    "SET CATALOG 'x'",
  ],
  notices: ["DO $$ BEGIN RAISE NOTICE 'hello'; END $$", synced(...extended('DO $$ BEGIN END $$'))],
  writes,
  'parameters in text and binary': [
    synced(...extended('SELECT $1::int + 1, $2::text, $3::bool', { values: ['41', 'é', null] })),
    synced(...extended('SELECT $1::int + 1, 1.5::float8', { values: [Buffer.of(0, 0, 0, 7)], binary: true })),
    synced(parse('SELECT $1, $2 + 1', 's', [1043]), describeStatement('s')),
    synced(
      bind({ statement: 's', values: ['a', '1'] }),
      execute(),
      bind({ statement: 's', values: ['b', '2'] }),
      execute(),
    ),
  ],
  'faulty Parse and Bind': [
    synced(parse('SELECT 1; SELECT 2')),
    synced(parse('SELECT $1::int', 's'), parse('SELECT 2', 's')),
    synced(bind({ statement: 's' }), execute()),
    synced(bind({ statement: 'nope' })),
    synced(bind()),
    synced(execute('nope')),
    synced(describePortal('nope')),
    synced(describeStatement('nope')),
    synced(bind({ statement: 's', portal: 'p', values: ['1'] }), bind({ statement: 's', portal: 'p', values: ['1'] })),
    synced(bind({ statement: 's', values: ['a\0b'] })),
    synced(rawMessage('B', '\0s\0\0\x02\0\0\0\0\0\x01\0\0\0\x011\0\0')),
  ],
  'Close takes any name': [
    synced(
      parse(series, 's'),
      bind({ statement: 's', portal: 'p' }),
      serialize.close({ type: 'P', name: 'p' }),
      execute('p'),
    ),
    synced(
      serialize.close({ type: 'S', name: 's' }),
      serialize.close({ type: 'S', name: 's' }),
      bind({ statement: 's' }),
    ),
  ],
  'a Query drops the unnamed statement': [
    synced(parse('SELECT 1')),
    synced(bind(), execute()),
    'SELECT 2',
    synced(bind()),
  ],
  'suspended portals': [
    'BEGIN',
    synced(parse(series), bind({ portal: 'a' }), bind({ portal: 'b' }), execute('a', 2), execute('b', 5)),
    synced(execute('a', 2), describePortal('a'), execute('b', 1), execute('a', 2), execute('a', 2)),
    'COMMIT',
    synced(execute('a')),
  ],
  'Sync ends a portal outside a transaction': [synced(parse(series), bind(), execute('', 1)), synced(execute('', 1))],
  'a command runs once': [
    synced(parse('RESET ALL'), describeStatement(), bind(), describePortal(), execute(), execute()),
  ],
  'Flush sends without Sync': [
    { send: [parse(series), describeStatement(), serialize.flush()], until: 'T' },
    { send: [parse('SELECT nope'), describeStatement(), serialize.flush()], until: 'E' },
    synced(),
  ],
  'an error skips to Sync': [
    synced(
      ...extended("SET application_name = 'x'"),
      parse(failing),
      bind(),
      execute(),
      serialize.query('SELECT 1'),
      ...extended(series),
    ),
    'SHOW application_name',
  ],
  'DISCARD ALL may lead a pipeline': [
    "SET application_name = 'x'",
    synced(...extended('DISCARD ALL'), ...extended('SHOW application_name')),
    synced(...extended('SELECT 1'), ...extended('DISCARD ALL')),
  ],
  'a failed transaction refuses all but its end': [
    synced(parse(series, 's'), ...extended('BEGIN'), bind({ statement: 's', portal: 'p' }), parse('SELECT nope')),
    synced(parse('SELECT 1')),
    synced(bind({ statement: 's' })),
    synced(describeStatement('s')),
    synced(execute('p')),
    '',
    synced(...extended('COMMIT')),
  ],
  'a malformed body ends only its statement': [
    raw('Q', 'SELECT 1'),
    raw('Q', 'SELECT 1\0x'),
    raw('Q', "SELECT '\xe2\x28\xa1'\0"),
    synced(rawMessage('D', 'X\0')),
    synced(rawMessage('E', '\0\0')),
    { send: [serialize.copyData(Buffer.from('x')), serialize.copyDone(), serialize.query('SELECT 1')], until: 'Z' },
  ],
  'an unknown message ends the connection': [raw('?', '', '')],
  'PREPARE and EXECUTE': [
    "PREPARE p (int, /* , */ numeric(5, 1), char(3)) AS SELECT $1 + 1 AS a, $2, $3, $4 || 'x'",
    "EXECUTE p (1.6, (1 + 2) * 1.25, 'abc', 'a,b')",
    synced(
      parse("EXECUTE p (1, NULL, ARRAY[1, 2]::text, ')')"),
      describeStatement(),
      bind({ binary: true }),
      execute(),
    ),
    synced(bind({ statement: 'p', values: ['1', '2', '3', '4'] }), execute()),
    'EXECUTE p (1)',
    'PREPARE p AS SELECT 1',
    synced(parse(series, 'Q')),
    'EXECUTE "Q"; DEALLOCATE "Q"; EXECUTE "Q"',
    'DEALLOCATE nope',
    'BEGIN; PREPARE kept AS VALUES (1); ROLLBACK; EXECUTE kept',
    'DEALLOCATE ALL; EXECUTE p',
  ],
  'EXECUTE with constants': [
    'PREPARE p (text, varchar, int, bigint, numeric, float8) AS SELECT $1, $2, $3, $4, $5, $6',
    "EXECUTE p ('', E'\\u00e9''', 0, -2147483647, 0x10, 1_000)",
    "EXECUTE p ('a', 'b', 2147483648, 1, 1, 1)",
    'PREPARE small (smallint) AS SELECT 1; EXECUTE small (40000)',
  ],
  'EXECUTE with more arguments than a select list holds': [
    `PREPARE p AS SELECT ARRAY[${thousands.map((n) => `$${n}::int`).join()}]`,
    `EXECUTE p (${thousands.map((n) => `${n} + 1`).join()})`,
  ],
  'what pools send between users': [
    'SET SESSION AUTHORIZATION DEFAULT; RESET ALL; CLOSE ALL; UNLISTEN *; DISCARD SEQUENCES; DISCARD TEMP; DISCARD PLANS',
    'PREPARE p AS SELECT 1; DECLARE c CURSOR WITH HOLD FOR SELECT 1',
    'DISCARD ALL',
    'EXECUTE p',
    'FETCH c',
    'BEGIN; DISCARD ALL',
  ],
});
