import type { FileSystem } from '../hdfs/contract.js';
import type { Counts, InputFile, JobRunner } from './contract.js';
import { fingerprintOf, groupIntoJobs, listDates, sizeOf, type Directory } from './directories.js';
import { Failures } from './failures.js';
import type { Indices } from './indices.js';
import type { TableReport } from './report.js';
import type { TableSettings } from './settings/tables.js';
import type { FileRecord, Status } from './status.js';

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
  if (others.length > 0) report.ignored(others, 'only directories named yyyyMMdd are');
  return dates;
}

/** Runs a step's jobs, and records each as it ends. Gives what is then known of the files. */
export async function runStep(load: TableLoad, status: Status, step: Step, indexUuid: string): Promise<Step['files']> {
  const { table, indices, report } = load;
  const { directory, index } = step;
  const { date } = directory;
  const files = { ...step.files };
  const record = { state: step.isLate ? 'loaded' : 'loading', input: load.input.base, index, indexUuid } as const;
  const failures = new Failures(load.failures, index + fingerprintOf(directory));
  const pending = pendingFiles(step);
  await status.write(date, { ...record, files: step.files });
  if (!step.isLate) report.resumed(date, totalOf(files));
  report.starting(date, sizeOf(pending));
  for (const group of groupIntoJobs(pending, load.jobSize)) {
    const counts = await load.run(
      { table: table.name, index, format: table.format, batch: load.batch, input: table.input, files: group },
      { onRejects: (rejects) => failures.add(rejects), onProgress: (rows, bytes) => report.progress(rows, bytes) },
    );
    await failures.flush();
    await indices.requireSame(index, indexUuid);
    for (const { path } of group) {
      files[path] = { ...files[path]!, counts: counts[path] ?? { indexed: 0, rejected: 0 } };
      report.file(path, index, files[path].counts!);
    }
    await status.write(date, { ...record, files: { ...files } });
  }
  if (failures.url) report.warn(`${date}: the rejected rows are in ${failures.url}`);
  return files;
}
