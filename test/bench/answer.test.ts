import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { difference, readAnswer } from '../../bench/answer.js';
import { connect } from '../../bench/client.js';
import { needsLoading } from '../../bench/load.js';
import { oracleUrl } from '../support/services.js';

const postgres = await connect(oracleUrl());
after(() => postgres.end());

const cases = [
  ['VALUES (1), (2)', 'VALUES (2), (1)', 'same'],
  ['VALUES (1), (2) ORDER BY 1', 'VALUES (1), (2) ORDER BY 1 DESC', 'different'],
  ['VALUES (1), (1), (2)', 'VALUES (1), (2), (2)', 'different'],
  ['VALUES (1), (2)', 'VALUES (1)', 'different'],
  ['VALUES (1), (2)', 'VALUES (1, 1), (2, 2)', 'different'],
  ['VALUES (0::float8), (1)', 'VALUES (NULL::float8), (1)', 'different'],
  ['VALUES (1::float8), (2)', 'VALUES (2::float8), (1.0000000001)', 'close'],
  ['VALUES (1::float8), (2)', 'VALUES (2::float8), (1.00000001)', 'different'],
  ['VALUES (1.0), (2)', 'VALUES (1.0000000001), (2)', 'different'],
];

for (const [expected, actual, verdict] of cases) {
  test(`${expected} and ${actual} are ${verdict}`, async () => {
    const agrees = async (maxRows: number) =>
      difference(await readAnswer(postgres, actual, maxRows), await readAnswer(postgres, expected, maxRows)) ===
      undefined;
    assert.equal(await agrees(10), verdict !== 'different');
    assert.equal(await agrees(1), verdict === 'same');
  });
}

test('the benchmark replaces only its own data', () => {
  const stamp = 'elastigres benchmark, seed 1';
  assert.equal(needsLoading('index', undefined, 10, 1), true);
  assert.equal(needsLoading('index', { stamp, count: 10 }, 10, 1), false);
  assert.equal(needsLoading('index', { stamp, count: 9 }, 10, 1), true);
  assert.equal(needsLoading('index', { stamp, count: 10 }, 10, 2), true);
  assert.throws(() => needsLoading('index', { count: 9 }, 10, 1), /did not load/);
});
