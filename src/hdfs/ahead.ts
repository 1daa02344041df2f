import { collect } from './files.js';

/** Enough to hide the round trips to a NameNode and its DataNodes. */
export const CONCURRENT_REQUESTS = 16;

/** The results of `start` for each item, in order, with up to `width` of them under way. */
export async function* ahead<Item, Result>(
  items: Iterable<Item>,
  width: number,
  start: (item: Item) => Promise<Result>,
): AsyncGenerator<Result> {
  const started: Promise<Result>[] = [];
  for (const item of items) {
    const result = start(item);
    // Its turn may never come.
    result.catch(() => {});
    if (started.push(result) >= width) yield await started.shift()!;
  }
  for (const result of started) yield await result;
}

/** Makes a request for each item, several at a time, and gives the results in order. */
export function requestEach<Item, Result>(
  items: Iterable<Item>,
  request: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  return collect(ahead(items, CONCURRENT_REQUESTS, request));
}
