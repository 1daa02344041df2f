import { isGzip } from '../content.js';
import { hasRowPerLine, type InputFile, type Job } from '../contract.js';
import type { Part, Task } from './protocol.js';

function partsOf(file: InputFile, size: number): Part[] {
  const count = Math.max(1, Math.round(file.length / size));
  const border = (index: number): number => Math.floor((file.length / count) * index);
  return Array.from({ length: count }, (_, index) => ({
    file,
    start: border(index),
    end: index === count - 1 ? file.length : border(index + 1),
  }));
}

/** Shares a job out in tasks of about `size` bytes, keeping the order of its rows. */
export function planTasks({ files, format }: Pick<Job, 'files' | 'format'>, size: number): Task[] {
  // Of two rows with one key the later must win, and tasks run in any order.
  const limit = format.idField === undefined ? size : Infinity;
  const tasks: { number: number; parts: Part[] }[] = [];
  let filled = 0;
  for (const file of files) {
    const isSplittable = hasRowPerLine(format) && !isGzip(file);
    for (const part of partsOf(file, isSplittable ? limit : Infinity)) {
      const length = part.end - part.start;
      if (tasks.length === 0 || part.start > 0 || filled + length > limit) {
        tasks.push({ number: tasks.length, parts: [] });
        filled = 0;
      }
      tasks.at(-1)!.parts.push(part);
      filled += length;
    }
  }
  return tasks;
}
