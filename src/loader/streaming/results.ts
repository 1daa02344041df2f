import { posix } from 'node:path';
import type { FileSystem } from '../../hdfs/contract.js';
import { readWhole } from '../../hdfs/files.js';
import type { JobCounts, JobEvents, Reject } from '../contract.js';
import type { Output, Task } from './protocol.js';

const HEADING_LENGTH = 64;

/** A list for each chunk that is read. */
async function* outputsIn(files: FileSystem, path: string): AsyncGenerator<Output[]> {
  const decoder = new TextDecoder();
  let unfinished = '';
  for await (const chunk of files.read(path)) {
    const lines = decoder.decode(chunk, { stream: true }).split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop()!;
    yield lines.map((line) => JSON.parse(line) as Output);
  }
}

/** Hadoop numbers its outputs in an order of its own. */
async function outputsByTask(files: FileSystem, directory: string): Promise<Map<number, string>> {
  const paths = new Map<number, string>();
  for (const { name } of await files.list(directory)) {
    if (!name.startsWith('part-')) continue;
    const path = posix.join(directory, name);
    const [heading] = (await readWhole(files, path, { length: HEADING_LENGTH })).toString().split('\n');
    if (heading) paths.set((JSON.parse(heading) as Extract<Output, { kind: 'task' }>).number, path);
  }
  return paths;
}

/** Hands on the rejects of a job that has succeeded, in the order of its rows, and adds up its counts. */
export async function collectResults(
  files: FileSystem,
  directory: string,
  tasks: readonly Task[],
  { onRejects, onWarning, onProgress }: JobEvents,
): Promise<JobCounts> {
  const paths = await outputsByTask(files, directory);
  const totals: JobCounts = {};
  const linesBefore = new Map<string, number>();
  const placed = (reject: Reject): Reject => ({ ...reject, line: reject.line + (linesBefore.get(reject.file) ?? 0) });
  for (const { number } of tasks) {
    const path = paths.get(number);
    let last: Output | undefined;
    for await (const outputs of path ? outputsIn(files, path) : []) {
      const rejects = outputs.flatMap((output) => (output.kind === 'reject' ? [placed(output.reject)] : []));
      if (rejects.length > 0) await onRejects(rejects);
      for (const output of outputs) if (output.kind === 'warning') await onWarning(output.message);
      last = outputs.at(-1) ?? last;
    }
    // A site may let a job succeed although some of its tasks failed.
    if (last?.kind !== 'done') throw new Error(`task ${number} of the job did not finish`);
    for (const [file, { indexed, rejected }] of Object.entries(last.counts)) {
      const total = (totals[file] ??= { indexed: 0, rejected: 0 });
      total.indexed += indexed;
      total.rejected += rejected;
      linesBefore.set(file, (linesBefore.get(file) ?? 0) + last.lines[file]!);
      onProgress(indexed + rejected, 0);
    }
  }
  return totals;
}
