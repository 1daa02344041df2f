// A short run of the differential generator.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runCampaign } from '../differential/campaign.js';

test('generated queries get the answers of PostgreSQL', async (t) => {
  const failures: string[] = [];
  const onFailure = (description: string) => failures.push(description);
  const options = { queries: 150, queriesPerWorld: 50, explainEvery: 10, keepGoing: true, shrink: false };
  const tally = await runCampaign({ ...options, seed: 1, onFailure });
  t.diagnostic(tally.toString());
  assert.equal(tally.mismatches, 0, failures.join('\n'));
});
