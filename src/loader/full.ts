// The mode `full`: load a new index, check it, and move the table's alias to it.
import { count } from '../elastic/search.js';
import { hasChanged, sizeOf } from './directories.js';
import { isSuperseded, planFull, readGenerations, type Generations } from './full-plan.js';
import { Status } from './status.js';
import { pendingFiles, recordOf, runStep, totalOf, type BegunStep, type Step, type TableLoad } from './table-load.js';

/** The cluster refuses this unless the alias is still as we saw it, since an alias has only one write index. */
function swapActions({ table }: TableLoad, { current, live }: Generations, index: string): object[] {
  const alias = table.index;
  const removals = current.map((name) =>
    name === alias
      ? { remove_index: { index: name } }
      : { remove: { index: name, alias: name === live?.name ? '*' : alias } },
  );
  const aliases = { ...table.definition.aliases, [alias]: { is_write_index: true } };
  return [
    ...removals,
    ...Object.entries(aliases).map(([name, options]) => ({ add: { ...options, index, alias: name } })),
  ];
}

async function requireWhole({ table, indices }: TableLoad, { index, directory }: Step, indexed: number): Promise<void> {
  if (indexed === 0) throw new Error(`no row of ${directory.date} could be indexed, so the old data stays`);
  await indices.refresh(index);
  const found = await count({ cluster: indices.cluster, index }, { match_all: {} });
  // Rows that share a key make one document.
  if (table.format.idField === undefined ? found === indexed : found > 0 && found <= indexed) return;
  await indices.delete(index);
  throw new Error(`${index} had ${found} documents after ${indexed} rows were indexed, so the old data stays`);
}

async function replace(load: TableLoad, generations: Generations): Promise<void> {
  const { table, input, indices, report } = load;
  const status = await Status.read(load.status);
  const step = await planFull(load, generations, status);
  if (!step) return;
  const { directory, index } = step;
  // The definition's own aliases come with the swap, so that they never show a part of the rows.
  const indexUuid = await indices.ensure(index, { ...table.definition, aliases: undefined });
  const save = (soFar: BegunStep): Promise<void> => status.write([recordOf(load, soFar)]);
  await save({ ...step, indexUuid });
  report.starting(directory.date, sizeOf(pendingFiles(step)));
  const loaded = await runStep(load, { ...step, indexUuid }, save);
  if (index !== generations.live?.name) {
    if (await hasChanged(input, directory)) return report.waiting(directory.date, 'it changed during the load');
    await requireWhole(load, step, totalOf(loaded.files).indexed);
    await indices.requireSame(index, indexUuid);
    await indices.changeAliases(swapActions(load, generations, index));
    report.note(`${table.index} is now ${index}`);
  }
  await status.advance(directory.date);
  await status.write([recordOf(load, loaded, 'loaded')]);
  if (generations.live && index !== generations.live.name) await indices.retire(generations.live.name);
}

export async function loadFully(load: TableLoad): Promise<void> {
  // Read before the directories, so that a loader with an old listing holds an old alias too, and cannot swap.
  let generations = await readGenerations(load);
  for (;;) {
    const failure = await replace(load, generations).then(
      () => undefined,
      (error: Error) => error,
    );
    const before = generations;
    generations = await readGenerations(load).catch((error: unknown) => Promise.reject(failure ?? error));
    if (!failure) break;
    if (generations.current.join() === before.current.join()) throw failure;
    load.report.note(`${load.table.index} has moved to ${generations.current.join()} meanwhile. Looking again`);
  }
  for (const other of generations.others) if (isSuperseded(other, generations)) await load.indices.delete(other.name);
}
