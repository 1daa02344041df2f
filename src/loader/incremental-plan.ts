// What `append` and `periodic` have to load. Planning changes nothing.
import { posix } from 'node:path';
import { ahead, CONCURRENT_REQUESTS } from '../hdfs/ahead.js';
import { readDirectory, type Directory } from './directories.js';
import { periodOf } from './periods.js';
import type { TableSettings } from './settings/tables.js';
import { isSameFile, type DatedRecord, type DateRecord, type FileRecord, type Status } from './status.js';
import { datesOf, pendingFiles, type Step, type TableLoad } from './table-load.js';

export interface Plan {
  readonly steps: readonly Step[];
  /** What a later scan could no longer tell: that a date was skipped, or that its index is older than the status. */
  readonly notes: readonly DatedRecord[];
}

export const stalePaths = ({ files }: Step): string[] => Object.keys(files).filter((path) => files[path]!.hasStaleRows);
export const indexOf = ({ index, period }: TableSettings, date: string): string =>
  period ? `${index}_${periodOf(date, period)}` : index;
const stampOf = ({ length, modified }: FileRecord): FileRecord => ({ length, modified });

/** Files that are gone while others have come may have been rewritten under new names, or cleared away once loaded. */
function replacedFiles(load: TableLoad, { date, files }: Directory, known: Step['files']): Step['files'] {
  const { table } = load;
  const present = new Set(files.map(({ path }) => path));
  const gone = Object.entries(known).filter(([path]) => !present.has(path));
  const added = files.find(({ path }) => !known[path]);
  if (table.format.idField !== undefined) return {};
  if (!added || gone.length === 0)
    return Object.fromEntries(gone.map(([path, file]) => [path, { ...file, counts: undefined }]));
  if (table.replacedFiles === 'keep') return {};
  if (table.replacedFiles === 'remove')
    return Object.fromEntries(gone.map(([path, file]) => [path, { ...stampOf(file), hasStaleRows: true }]));
  throw new Error(
    `in ${date}, ${posix.basename(gone[0]![0])} is gone and ${posix.basename(added.path)} is new, so the same rows may ` +
      "come twice. Set ReplacedFiles to remove if new files stand for the old, or to keep to leave the old files' rows",
  );
}

interface History {
  readonly record: DateRecord | undefined;
  readonly isPast: boolean;
  readonly indexUuid: string | undefined;
}

function filesOf(load: TableLoad, directory: Directory, history: History): Step['files'] {
  const { record, isPast, indexUuid } = history;
  const known = record?.files ?? {};
  // A loaded date after the last date means that the user moved the status back, perhaps to read the files another way.
  const isReset = record?.state === 'loaded' && !isPast;
  const isTrusted = record?.state === 'loaded' || record?.indexUuid === indexUuid;
  const hasPositionIds = load.table.format.idField === undefined;
  const files = { ...replacedFiles(load, directory, known) };
  for (const file of directory.files) {
    const before = known[file.path];
    const isIntact = isSameFile(before, file) && !before.hasStaleRows && !isReset;
    if (isIntact && isTrusted) files[file.path] = before;
    else
      files[file.path] = {
        ...stampOf(file),
        hasStaleRows: (hasPositionIds && (before ? !isIntact : record?.hasStaleRows)) || undefined,
      };
  }
  return files;
}

function repeatsUnderOtherIds({ format }: TableSettings, step: Step, record: DateRecord | undefined): boolean {
  if (record?.idField === undefined || record.idField === (format.idField ?? '')) return false;
  return pendingFiles(step).some(({ path }) => path in record.files);
}

export async function planIncremental(load: TableLoad, status: Status): Promise<Plan> {
  const { table, input, indices, report } = load;
  const { lastDate = '', records } = status;
  const ours = [...records].flatMap(([date, { state }]) => (state === 'skipped' ? [] : date)).sort();
  const notes = new Map<string, DateRecord>();
  const recordOf = (date: string): DateRecord | undefined => {
    const found = notes.get(date) ?? records.get(date);
    // Ids follow from paths, so the files of a moved InputPath would all seem new.
    return found?.input === input.base && found.state !== 'skipped' ? found : undefined;
  };
  const fillsGap = (date: string): boolean =>
    !records.has(date) && ours.length > 0 && ours[0]! < date && date < ours.at(-1)!;
  const isSkipped = (date: string): boolean => date <= lastDate && !recordOf(date) && !fillsGap(date);
  const dates = await datesOf(load);
  const skipped = dates.filter(isSkipped);
  const wanted = dates.filter((date) => !isSkipped(date));
  const uuids = new Map<string, string | undefined>();
  const uuidOf = async (index: string): Promise<string | undefined> => {
    if (!uuids.has(index)) uuids.set(index, await indices.uuidOf(index));
    return uuids.get(index);
  };
  const blank = { input: input.base, files: {} };
  for (const date of skipped) if (!records.has(date)) notes.set(date, { ...blank, state: 'skipped' });
  for (const date of records.size === 0 && table.format.idField === undefined ? wanted : [])
    if (await uuidOf(indexOf(table, date))) notes.set(date, { ...blank, state: 'loading', hasStaleRows: true });
  const steps: Step[] = [];
  for await (const directory of ahead(wanted, CONCURRENT_REQUESTS, (date) => readDirectory(input, date))) {
    const { date } = directory;
    const isPast = date <= lastDate;
    const record = recordOf(date);
    if (directory.unfinished) {
      report.waiting(date, directory.unfinished);
      if (isPast) continue;
      break;
    }
    const index = indexOf(table, date);
    const indexUuid = record?.state === 'loaded' ? undefined : await uuidOf(index);
    const files = filesOf(load, directory, { record, isPast, indexUuid });
    const step = { directory, index, files, isLate: isPast && record?.state === 'loaded' };
    if (repeatsUnderOtherIds(table, step, record) && record?.indexUuid === (await uuidOf(index)))
      throw new Error(
        `${date} was loaded with another IdField, so its rows would come twice. Set it back, or delete ${index} and load its dates again`,
      );
    const hasWork = !step.isLate || pendingFiles(step).length > 0 || stalePaths(step).length > 0;
    if (directory.files.length === 0 ? !record : hasWork) steps.push(step);
  }
  if (skipped.length > 0) report.ignored(skipped, `StatusConfig was already at ${lastDate}. Move it back to load more`);
  return { steps, notes: [...notes] };
}
