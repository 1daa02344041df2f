import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { ScriptShape } from '#src/session/script-shape.js';
import { cachingParser } from '#src/session/statement-cache.js';
import { parseScript } from '#src/sql/parser.js';

/** Each # stands for any digit. */
const patterns = [
  "SELECT a FROM t WHERE id = ### AND at >= '202#-0#-1#' LIMIT #",
  'SELECT #, -#, - -#, -(#), +#, #.#, #e#, #_###, 0x#, ##########, $#',
  "SELECT '', '#''#', E'\\t#', U&'\\004#', $$#$$, N'#', X'#', 'a#'\n'b#', '#'\n''",
  'SELECT c#, "#" FROM t# /* # */ WHERE a IN (#, ##) -- #',
  "SELECT a::char(#), a::float(#), a::int[#], a[#], interval(#) '#', interval '#' second(#), current_time(#)",
  "SELECT substring(a FOR #), extract('#' FROM a), a BETWEEN # AND # FROM t ORDER BY # FETCH FIRST # ROWS ONLY",
  "SELECT 'é', #, '#é'",
  'SELECT #; SELECT #',
  'FETCH # FROM c#',
];

function outcome(parse: () => unknown) {
  try {
    return parse();
  } catch (error) {
    return error;
  }
}

for (const pattern of patterns) {
  test(`the cache gives what the parser does for ${JSON.stringify(pattern)}`, () => {
    const parse = cachingParser(Infinity);
    const characters = Array.from(pattern);
    const places = characters.flatMap((character, i) => (character === '#' ? [i] : []));
    for (const place of places) characters[place] = '1';
    // One digit changes at a time, so that most scripts can be made from the one before.
    fc.assert(
      fc.property(fc.constantFrom(...places), fc.nat(9), (place, digit) => {
        characters[place] = String(digit);
        const script = characters.join('');
        assert.deepEqual(
          outcome(() => parse(script, assert.fail)),
          outcome(() => parseScript(script)),
        );
      }),
      { seed: 1, numRuns: 300 },
    );
  });
}

test('other constants need no parsing, and leave the first tree as it was', () => {
  const [first, second] = ["SELECT a1 WHERE b = 17 AND c < '2026'", "SELECT a1 WHERE b = 40 AND c < '1999'"];
  const shape = new ScriptShape(first, parseScript(first));
  assert.deepEqual(shape.statementsOf(second), parseScript(second));
  assert.deepEqual(shape.statementsOf(first), parseScript(first));
  assert.equal(shape.statementsOf(second.replace('a1', 'a2')), undefined);
});
