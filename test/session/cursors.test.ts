import { test } from 'node:test';
import fc from 'fast-check';
import { bind, describePortal, describeStatement, execute, extended, parse, synced, testEach } from './transcript.ts';

const series = 'SELECT g, g::text AS t FROM generate_series(1, 5) g';
const manyTypes = `SELECT g, nullif(g, 3) * 0.1::float8, g % 2 = 0, repeat('é"{,', g * 20), 'a'::char(3), 'x'::"char",
  B'0110', '10.0.0.1'::inet, '\\x00ff'::bytea, '1 mon 2 s'::interval, '{"b": 1.10, "a": 2}'::json, '{"b": 1}'::jsonb, '1 2'::int2vector,
  ARRAY[ARRAY[g, NULL]], ARRAY['a'::char(2), NULL], CASE WHEN g > 2 THEN '{}'::text[] END, 'pg_class'::regclass
  FROM generate_series(1, 4) g`;

const agrees = testEach({
  'a cursor needs a transaction': [
    `DECLARE c CURSOR FOR ${series}`,
    `DECLARE c CURSOR FOR ${series}; FETCH c`,
    'FETCH c',
    'CLOSE c',
  ],
  'a held cursor outlives COMMIT but not ROLLBACK': [
    `BEGIN; DECLARE c CURSOR WITH HOLD FOR ${series}; FETCH 2 IN c; COMMIT`,
    'BEGIN; FETCH c; ROLLBACK',
    'MOVE c; FETCH ALL c; CLOSE c',
    `BEGIN; DECLARE c CURSOR WITH HOLD FOR ${series}; ROLLBACK; FETCH c`,
  ],
  'a binary cursor': [
    `BEGIN; DECLARE c BINARY CURSOR FOR (${series}) ORDER BY 1; FETCH c`,
    synced(...extended('FETCH c')),
    'FETCH c',
  ],
  'each FETCH chooses its formats': [
    "BEGIN; DECLARE c CURSOR FOR SELECT g, g / 3.0, ARRAY[g], NULL::date, 'a'::char(3), '2026-01-01Z'::timestamptz FROM generate_series(1, 9) g",
    synced(describePortal('c')),
    synced(parse('FETCH 2 FROM c', 'f'), describeStatement('f'), bind({ statement: 'f', binary: true }), execute()),
    synced(bind({ statement: 'f' }), describePortal(), execute('', 1), execute()),
  ],
  'a cursor turns from text to binary': [
    `BEGIN; DECLARE c CURSOR FOR ${manyTypes}; FETCH c`,
    synced(...extended('FETCH ALL c', { binary: true })),
  ],
  'a cursor turns from binary to text': [
    `BEGIN; DECLARE c BINARY CURSOR FOR ${manyTypes}; FETCH c`,
    synced(...extended('FETCH ALL c')),
  ],
  'a cursor turns to binary for more values than a statement has parameters': [
    `BEGIN; DECLARE c SCROLL CURSOR FOR SELECT g, ${Array(500).fill('NULL::int[]').join()} FROM generate_series(1, 200) g`,
    'MOVE ALL c',
    synced(...extended('FETCH BACKWARD ALL c', { binary: true })),
  ],
  'DECLARE with parameters': [
    'BEGIN',
    synced(
      parse(`DECLARE c CURSOR FOR ${series} WHERE g > $1`),
      describeStatement(),
      bind({ values: ['3'] }),
      execute(),
    ),
    'FETCH 100 FROM c',
  ],
  'cursors and portals share their names': [
    'BEGIN',
    synced(parse(series), bind({ portal: 'p' }), execute('p', 1)),
    'MOVE FORWARD 2 p; FETCH p',
    `DECLARE c CURSOR FOR ${series}`,
    synced(execute('c', 2), execute('p')),
    `DECLARE p CURSOR FOR ${series}`,
  ],
  'a cursor that failed stays unusable': [
    'BEGIN; DECLARE c CURSOR FOR SELECT 1 / (g - 1) FROM generate_series(1, 2) g; SAVEPOINT s',
    'FETCH c',
    'ROLLBACK TO s; FETCH c',
  ],
  'a FETCH moves all the way though few of its rows are taken': [
    "BEGIN; DECLARE c CURSOR FOR SELECT g, repeat('x', 500) FROM generate_series(1, 5000) g",
    synced(parse('FETCH 4000 c'), bind(), execute('', 1)),
    'FETCH c',
  ],
  'options that conflict': [`BEGIN; DECLARE c SCROLL NO SCROLL CURSOR FOR ${series}`],
  'scrolling over many batches': [
    "BEGIN; DECLARE c SCROLL CURSOR FOR SELECT g, repeat('x', 500) FROM generate_series(1, 5000) g",
    'FETCH LAST c; MOVE BACKWARD 3000 c; FETCH BACKWARD 600 c; FETCH 700 c; FETCH ABSOLUTE 4000 c; FETCH FIRST c',
  ],
});

for (const scroll of ['SCROLL', 'NO SCROLL']) {
  test(`any moves of a ${scroll} cursor`, () => {
    const direction = fc.oneof(
      fc.constantFrom('NEXT', 'PRIOR', 'FIRST', 'LAST', 'ALL', 'BACKWARD ALL'),
      fc
        .tuple(fc.constantFrom('FORWARD', 'BACKWARD', 'ABSOLUTE', 'RELATIVE'), fc.integer({ min: -6, max: 6 }))
        .map((words) => words.join(' ')),
    );
    const move = fc
      .tuple(fc.constantFrom('FETCH', 'MOVE'), direction, fc.constant('c'))
      .map((words) => words.join(' '));
    return fc.assert(
      fc.asyncProperty(fc.nat(5), fc.array(move, { maxLength: 20, size: 'max' }), (count, moves) =>
        agrees([`BEGIN; DECLARE c ${scroll} CURSOR FOR SELECT g FROM generate_series(1, ${count}) g`, ...moves]),
      ),
      { seed: 1, numRuns: 80 },
    );
  });
}
