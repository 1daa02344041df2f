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

/** Stops waiting at once, though the work may sit out an outage. */
export function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

export async function* untilAborted<Item>(items: AsyncGenerator<Item>, signal: AbortSignal): AsyncGenerator<Item> {
  try {
    for (;;) {
      const next = await unlessAborted(items.next(), signal);
      if (next.done) return;
      yield next.value;
    }
  } finally {
    const ended = items.return(undefined).catch(() => {});
    if (!signal.aborted) await ended;
  }
}
