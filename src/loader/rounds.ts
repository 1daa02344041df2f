// Loads several dates in one round. Small dates share a refresh and the status's listings, and are sent side by side,
// since each would otherwise spend longer waiting than sending.
import { ahead } from '../hdfs/ahead.js';
import { hasChanged, sizeOf } from './directories.js';
import { BULKS_IN_FLIGHT } from './pipeline.js';
import type { StaleRows } from './stale-rows.js';
import type { DatedRecord, Status } from './status.js';
import { pendingFiles, recordOf, runStep, type BegunStep, type Step, type TableLoad } from './table-load.js';

const MAX_DATES = 50;
const MAX_BYTES = 32 << 20;
/** About one bulk request, which is quicker to send again than to record. */
const SMALL_JOB = 1 << 20;

const pendingSize = (step: Step): number => sizeOf(pendingFiles(step));

export function* roundsOf(steps: readonly Step[]): Generator<Step[]> {
  let round: Step[] = [];
  let size = 0;
  for (const step of steps) {
    const own = pendingSize(step);
    if (round.length === MAX_DATES || (round.length > 0 && size + own > MAX_BYTES)) {
      yield round;
      [round, size] = [[], 0];
    }
    round.push(step);
    size += own;
  }
  if (round.length > 0) yield round;
}

/** Creates the indices and writes the records. Gives the steps that have files. */
async function begin(load: TableLoad, status: Status, round: readonly Step[]): Promise<BegunStep[]> {
  const uuids = new Map<string, string>();
  const begun: BegunStep[] = [];
  const empty: DatedRecord[] = [];
  for (const step of round) {
    const { directory, index } = step;
    if (directory.files.length === 0) {
      // Noted, so that files that come once later dates are loaded are known to be late.
      empty.push([directory.date, { state: 'loading', input: load.input.base, files: {} }]);
      continue;
    }
    if (!uuids.has(index)) uuids.set(index, await load.indices.ensure(index, load.table.definition));
    begun.push({ ...step, indexUuid: uuids.get(index)! });
  }
  await status.write([...empty, ...begun.map((step) => recordOf(load, step))]);
  return begun;
}

function withoutStaleRows(step: BegunStep): BegunStep {
  const kept = Object.entries(step.files).filter(([, { counts, hasStaleRows }]) => counts ?? !hasStaleRows);
  return {
    ...step,
    files: Object.fromEntries(kept.map(([path, file]) => [path, { ...file, hasStaleRows: undefined }])),
  };
}

async function conclude(load: TableLoad, status: Status, loaded: readonly BegunStep[]): Promise<void> {
  const last = loaded.at(-1);
  if (!last) return;
  for (const index of new Set(loaded.map((step) => step.index))) await load.indices.refresh(index);
  await status.advance(last.directory.date);
  await status.write(loaded.map((step) => recordOf(load, withoutStaleRows(step), 'loaded')));
}

/** Undefined if the directory changed meanwhile. */
async function loadDate(
  load: TableLoad,
  status: Status,
  step: BegunStep,
  stale: StaleRows,
): Promise<BegunStep | undefined> {
  const { directory } = step;
  const loaded = await runStep(load, step, async (soFar, size) => {
    if (size >= SMALL_JOB) await status.write([recordOf(load, soFar)]);
  });
  if (await hasChanged(load.input, directory)) {
    // Another loader may have recorded the new files, before our rows of the old ones landed.
    await status.write([recordOf(load, step)]);
    load.report.waiting(directory.date, 'it changed during the load');
    return undefined;
  }
  await stale.remove(directory.date);
  return loaded;
}

/** False if a new date changed meanwhile, so that later ones must wait. The dates before one that fails are loaded. */
export async function loadRound(
  load: TableLoad,
  status: Status,
  round: readonly Step[],
  stale: StaleRows,
): Promise<boolean> {
  const { lastDate = '' } = status;
  const steps = await begin(load, status, round);
  const loaded: BegunStep[] = [];
  let failure: Error | undefined;
  let isStopped = false;
  function* untilStopped(): Generator<BegunStep> {
    for (const step of steps) if (!isStopped) yield step;
  }
  const attempt = async (step: BegunStep): Promise<readonly [string, BegunStep | Error | undefined]> => [
    step.directory.date,
    await loadDate(load, status, step, stale).catch((error: Error) => error),
  ];
  load.report.starting(round[0]!.directory.date, sizeOf(round.flatMap(pendingFiles)));
  const width = steps.every((step) => pendingSize(step) < SMALL_JOB) ? BULKS_IN_FLIGHT : 1;
  for await (const [date, outcome] of ahead(untilStopped(), width, attempt)) {
    // The dates under way are awaited, but the status may not pass the one that stopped us.
    if (isStopped) continue;
    if (outcome instanceof Error) failure = outcome;
    else if (outcome) loaded.push(outcome);
    isStopped = failure !== undefined || (!outcome && date > lastDate);
  }
  await conclude(load, status, loaded).catch((error: Error) => (failure ??= error));
  if (failure) throw failure;
  return !isStopped;
}
