import { posix } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { digest } from '../bytes/digest.js';
import type { FileStatus, FileSystem } from '../hdfs/contract.js';
import { listIfAny } from '../hdfs/files.js';
import type { InputFile } from './contract.js';
import { isDate } from './periods.js';

export interface Directory {
  readonly date: string;
  readonly files: readonly InputFile[];
  /** Why it seems to be still being written. */
  readonly unfinished?: string;
}

/** What `hdfs dfs -put`, MapReduce, Spark, Hive, DistCp and Flume leave in a directory while they write. */
const IN_PROGRESS = /^_temporary$|\._COPYING_$|^\.(hive|spark)-staging|^\.distcp\.tmp|\.tmp$/;
/** A file changed this recently is looked at twice, since most writers leave no sign. */
const SETTLING_TIME = 1000;

export const isHidden = (name: string): boolean => /^[_.]/.test(name);

/** Every entry under a path, in order. Hidden directories are given, but not entered. */
export async function* walk(files: FileSystem, path: string): AsyncGenerator<FileStatus> {
  for (const entry of await listIfAny(files, path)) {
    yield entry;
    if (entry.type === 'directory' && !isHidden(entry.name)) yield* walk(files, entry.path);
  }
}

/** Oldest first. `others` are the visible entries that will never be loaded. */
export async function listDates(input: FileSystem): Promise<{ dates: string[]; others: string[] }> {
  if ((await input.stat(input.base))?.type !== 'directory')
    throw new Error(
      `the InputPath ${input.urlOf(input.base)} is not a directory. It is to hold one for each date, such as 20190102`,
    );
  const entries = (await input.list(input.base)).filter(({ name }) => !isHidden(name));
  const isDated = ({ name, type }: FileStatus): boolean => type === 'directory' && isDate(name);
  return {
    dates: entries.filter(isDated).map(({ name }) => name),
    others: entries.filter((entry) => !isDated(entry)).map(({ name }) => name),
  };
}

async function listDirectory(input: FileSystem, date: string): Promise<Directory> {
  const files: InputFile[] = [];
  for await (const { path, name, type, length, modified } of walk(input, posix.join(input.base, date))) {
    if (IN_PROGRESS.test(name)) return { date, files: [], unfinished: `it holds ${name}` };
    if (type === 'file' && !isHidden(name)) files.push({ path, date, length, modified });
  }
  return { date, files };
}

export function fingerprintOf({ files, unfinished }: Directory): string {
  return digest(JSON.stringify([unfinished, files.map(({ path, length, modified }) => [path, length, modified])]));
}

export async function hasChanged(input: FileSystem, directory: Directory): Promise<boolean> {
  return fingerprintOf(await listDirectory(input, directory.date)) !== fingerprintOf(directory);
}

export async function readDirectory(input: FileSystem, date: string): Promise<Directory> {
  const directory = await listDirectory(input, date);
  const age = directory.files.reduce(
    (least, { modified }) => Math.min(least, Math.abs(Date.now() - modified)),
    Infinity,
  );
  if (age >= SETTLING_TIME) return directory;
  await sleep(SETTLING_TIME - age);
  return (await hasChanged(input, directory)) ? { date, files: [], unfinished: 'its files are changing' } : directory;
}

export const sizeOf = (files: readonly InputFile[]): number => files.reduce((sum, { length }) => sum + length, 0);

/** A job takes files until it reaches the size. */
export function groupIntoJobs(files: readonly InputFile[], jobSize: number): InputFile[][] {
  const jobs: InputFile[][] = [];
  let size = Infinity;
  for (const file of files) {
    if (size >= jobSize) {
      jobs.push([]);
      size = 0;
    }
    jobs.at(-1)!.push(file);
    size += file.length;
  }
  return jobs;
}
