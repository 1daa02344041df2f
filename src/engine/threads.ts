import { Worker, type MessagePort } from 'node:worker_threads';

export function startThread(script: string, workerData: unknown, transferList: MessagePort[] = []): Worker {
  return new Worker(new URL(`./worker/${script}`, import.meta.url), {
    workerData,
    transferList,
    // Loaders and flags meant for the main program would only slow the start.
    execArgv: [],
    resourceLimits: {
      // With Node's default, the real stack overflows before PostgreSQL notices and raises 54001.
      stackSizeMb: 64,
      // Frequent collections free the chunks that a scan has read.
      maxYoungGenerationSizeMb: 4,
    },
  });
}
