import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runCampaign } from './campaign.js';
import type { Pushed } from './tally.js';

/** Well under what this run reaches. Agreement would prove little if the cluster did none of the work. */
const LEAST_SHARES: Record<Pushed, number> = {
  filter: 0.25,
  aggregate: 0.2,
  'time buckets': 0.02,
  'numeric bins': 0.002,
  'paged groups': 0.03,
  'leading groups': 0.002,
  sort: 0.03,
  limit: 0.03,
  'read first': 0.01,
  'doc values': 0.04,
};

test('generated queries get the answers of PostgreSQL, with pushdown on and off', async (t) => {
  const failures: string[] = [];
  const onFailure = (description: string) => failures.push(description);
  const tally = await runCampaign({
    seed: 1,
    queries: 800,
    queriesPerWorld: 100,
    explainEvery: 2,
    shrink: true,
    onFailure,
  });
  t.diagnostic(tally.toString());
  assert.equal(tally.mismatches, 0, failures.join('\n'));
  assert.ok(tally.refused < 0.03 * tally.queries, 'PostgreSQL refuses too many of the queries');
  assert.ok(tally.empty < 0.3 * tally.queries, 'too many queries have no rows');
  for (const [kind, least] of Object.entries(LEAST_SHARES))
    assert.ok(tally.share(kind as Pushed) >= least, `too few queries push down: ${kind}`);
});
