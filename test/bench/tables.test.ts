import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { test } from 'node:test';
import { tablesOf } from '../../bench/tables.js';

test('the generated rows stay those that the published figures were measured on', () => {
  const [weblogs] = tablesOf({ rows: 20_000, seed: 1 });
  const text = [...weblogs.rows()].map((row) => `${Object.values(row).join('\t')}\n`).join('');
  assert.equal(hash('sha1', text), '8e158eda21e5031563ebf1101d114de20de72c56');
});
