// The modes `append` and `periodic`.
import { planIncremental, stalePaths } from './incremental-plan.js';
import { loadRound, roundsOf } from './rounds.js';
import { StaleRows } from './stale-rows.js';
import { Status, type DatedRecord } from './status.js';
import type { Step, TableLoad } from './table-load.js';

/** Reads each index once, however many of its dates have stale rows. */
async function noteStaleRows(load: TableLoad, status: Status, steps: readonly Step[], stale: StaleRows): Promise<void> {
  const datesByIndex = new Map<string, Map<string, string>>();
  const records: DatedRecord[] = [];
  for (const step of steps) {
    const { directory, index, files } = step;
    for (const path of stalePaths(step))
      datesByIndex.set(index, (datesByIndex.get(index) ?? new Map<string, string>()).set(path, directory.date));
    // Without a status any file may be stale, which the next scan could not tell once one record exists.
    if (stalePaths(step).length > 0 && !status.records.has(directory.date))
      records.push([directory.date, { state: 'loading', input: load.input.base, files }]);
  }
  await status.write(records);
  for (const [index, dates] of datesByIndex) if (await load.indices.uuidOf(index)) await stale.note(index, dates);
}

export async function loadIncrementally(load: TableLoad): Promise<void> {
  const status = await Status.read(load.status);
  const { steps, newlySkipped } = await planIncremental(load, status);
  const stale = new StaleRows(load.indices);
  try {
    await status.write(newlySkipped.map((date) => [date, { state: 'skipped', input: load.input.base, files: {} }]));
    await noteStaleRows(load, status, steps, stale);
    for (const round of roundsOf(steps)) if (!(await loadRound(load, status, round, stale))) break;
  } finally {
    await stale.close();
  }
}
