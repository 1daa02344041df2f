import type { FileSystem } from '../hdfs/contract.js';
import type { Counts, InputFile, JobEvents, JobRunner } from './contract.js';
import { fingerprintOf, groupIntoJobs, listDates, sizeOf, type Directory } from './directories.js';
import { Failures } from './failures.js';
import type { Indices } from './indices.js';
import type { TableReport } from './report.js';
import type { TableSettings } from './settings/tables.js';
import type { DatedRecord, DateRecord, FileRecord } from './status.js';

/** What one scan of one table works with. */
export interface TableLoad {
  readonly table: TableSettings;
  readonly input: FileSystem;
  readonly status: FileSystem;
  readonly failures: FileSystem;
  readonly indices: Indices;
  readonly run: JobRunner;
  readonly batch: number;
  readonly jobSize: number;
  readonly report: TableReport;
}

/** A dated directory that needs loading, in whole or in part. */
export interface Step {
  readonly directory: Directory;
  readonly index: string;
  /** What the status is to say of its files at the start. Those without counts are to be loaded. */
  readonly files: Readonly<Record<string, FileRecord>>;
  /** Its date was loaded before, and these files came or changed since. */
  readonly isLate: boolean;
}

export function pendingFiles({ directory, files }: Step): InputFile[] {
  return directory.files.filter(({ path }) => !files[path]!.counts);
}

export function totalOf(files: Step['files']): Counts {
  const total = { indexed: 0, rejected: 0 };
  for (const { counts } of Object.values(files)) {
    total.indexed += counts?.indexed ?? 0;
    total.rejected += counts?.rejected ?? 0;
  }
  return total;
}

export async function datesOf({ input, report }: TableLoad): Promise<string[]> {
  const { dates, others } = await listDates(input);
  if (others.length > 0)
    report.ignored(others, 'only directories named yyyyMMdd are. Put the files in one, such as 20190102');
  return dates;
}

/** A step whose index exists. */
export interface BegunStep extends Step {
  readonly indexUuid: string;
}

/** By default, the record of a step that is under way. */
export function recordOf(
  { input, table }: TableLoad,
  { directory, index, indexUuid, files, isLate }: BegunStep,
  state: DateRecord['state'] = isLate ? 'loaded' : 'loading',
): DatedRecord {
  return [directory.date, { state, input: input.base, index, indexUuid, idField: table.format.idField ?? '', files }];
}

/** Runs a step's jobs, once its record is written, and gives it back with its files' counts. So does `onJob`. */
export async function runStep(
  load: TableLoad,
  step: BegunStep,
  onJob: (soFar: BegunStep, size: number) => Promise<void>,
): Promise<BegunStep> {
  const { table, indices, report } = load;
  const { directory, index, indexUuid } = step;
  const { date } = directory;
  const files = { ...step.files };
  const failures = new Failures(load.failures, index + fingerprintOf(directory));
  const events: JobEvents = {
    onRejects: (rejects) => failures.add(rejects),
    onWarning: (message) => report.warn(message),
    onProgress: (rows, bytes) => report.progress(rows, bytes),
  };
  if (!step.isLate) report.resumed(date, totalOf(files));
  for (const group of groupIntoJobs(pendingFiles(step), load.jobSize)) {
    const job = { table: table.name, index, format: table.format, batch: load.batch, input: table.input, files: group };
    const counts = await load.run(job, events);
    await failures.flush();
    await indices.requireSame(index, indexUuid);
    for (const { path } of group) {
      files[path] = { ...files[path]!, counts: counts[path] ?? { indexed: 0, rejected: 0 } };
      report.file(path, index, files[path].counts!);
    }
    await onJob({ ...step, files: { ...files } }, sizeOf(group));
  }
  if (failures.first) report.setAside(date, failures.url!, failures.first);
  return { ...step, files };
}
