// The modes `append` and `periodic`.
import { planIncremental, stalePaths } from './incremental-plan.js';
import { loadRound, roundsOf } from './rounds.js';
import { StaleRows } from './stale-rows.js';
import { Status } from './status.js';
import type { Step, TableLoad } from './table-load.js';

/** Reads each index once, however many of its dates have stale rows. */
async function noteStaleRows(load: TableLoad, steps: readonly Step[], stale: StaleRows): Promise<void> {
  const datesByIndex = new Map<string, Map<string, string>>();
  for (const step of steps) {
    const { directory, index } = step;
    for (const path of stalePaths(step))
      datesByIndex.set(index, (datesByIndex.get(index) ?? new Map<string, string>()).set(path, directory.date));
  }
  for (const [index, dates] of datesByIndex) if (await load.indices.uuidOf(index)) await stale.note(index, dates);
}

export async function loadIncrementally(load: TableLoad): Promise<void> {
  const status = await Status.read(load.status);
  const { steps, notes } = await planIncremental(load, status);
  const stale = new StaleRows(load.indices);
  try {
    await status.write(notes);
    await noteStaleRows(load, steps, stale);
    for (const round of roundsOf(steps)) if (!(await loadRound(load, status, round, stale))) break;
  } finally {
    await stale.close();
  }
}
