// The modes `append` and `periodic`.
import { hasChanged } from './directories.js';
import { planIncremental, stalePaths } from './incremental-plan.js';
import { StaleRows } from './stale-rows.js';
import { Status } from './status.js';
import { runStep, type Step, type TableLoad } from './table-load.js';

/** Reads each index once, however many of its dates have stale rows. */
async function noteStaleRows(load: TableLoad, status: Status, steps: readonly Step[], stale: StaleRows): Promise<void> {
  const datesByIndex = new Map<string, Map<string, string>>();
  for (const step of steps) {
    const { directory, index, files } = step;
    for (const path of stalePaths(step))
      datesByIndex.set(index, (datesByIndex.get(index) ?? new Map<string, string>()).set(path, directory.date));
    // Without a status any file may be stale, which the next scan could not tell once one record exists.
    if (stalePaths(step).length > 0 && !status.records.has(directory.date))
      await status.write(directory.date, { state: 'loading', input: load.input.base, files });
  }
  for (const [index, dates] of datesByIndex) if (await load.indices.uuidOf(index)) await stale.note(index, dates);
}

/** False if the directory changed meanwhile. */
async function loadStep(load: TableLoad, status: Status, step: Step, stale: StaleRows): Promise<boolean> {
  const { table, input, indices } = load;
  const { directory, index } = step;
  const { date } = directory;
  if (directory.files.length === 0) {
    // Noted, so that files that come once later dates are loaded are known to be late.
    await status.write(date, { state: 'loading', input: input.base, files: {} });
    return true;
  }
  const indexUuid = await indices.ensure(index, table.definition);
  const loaded = await runStep(load, status, step, indexUuid);
  if (await hasChanged(input, directory)) {
    load.report.waiting(date, 'it changed during the load');
    return false;
  }
  await stale.remove(date);
  await indices.refresh(index);
  await status.advance(date);
  const kept = Object.entries(loaded).filter(([, { counts, hasStaleRows }]) => counts ?? !hasStaleRows);
  const files = Object.fromEntries(kept.map(([path, file]) => [path, { ...file, hasStaleRows: undefined }]));
  await status.write(date, { state: 'loaded', input: input.base, index, indexUuid, files });
  return true;
}

export async function loadIncrementally(load: TableLoad): Promise<void> {
  const status = await Status.read(load.status);
  const { lastDate = '' } = status;
  const { steps, newlySkipped } = await planIncremental(load, status);
  const stale = new StaleRows(load.indices);
  try {
    for (const date of newlySkipped) await status.write(date, { state: 'skipped', input: load.input.base, files: {} });
    await noteStaleRows(load, status, steps, stale);
    for (const step of steps) if (!(await loadStep(load, status, step, stale)) && step.directory.date > lastDate) break;
  } finally {
    await stale.close();
  }
}
