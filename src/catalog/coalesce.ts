/**
 * Lets concurrent callers share runs of a task. A caller never gets a run that began before its call, as that could
 * miss what the caller has already seen.
 */
export function coalesce<Result>(task: () => Promise<Result>): () => Promise<Result> {
  let running: Promise<Result> | undefined;
  let queued: Promise<Result> | undefined;
  const start = (): Promise<Result> => {
    queued = undefined;
    running = task().finally(() => (running = undefined));
    return running;
  };
  return () => queued ?? (running ? (queued = running.then(start, start)) : start());
}
