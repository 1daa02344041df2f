// The entry point of an engine's thread.
import { constants, copyFileSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parentPort, workerData } from 'node:worker_threads';
import { TEMPLATE_DATA, type Job, type WorkerSetup } from '../messages.js';
import { Backend, compileBackend } from './backend.js';
import { JobRunner } from './job-runner.js';
import { Link } from './link.js';

/** `fs.cpSync` is experimental in Node 20, and several times slower. */
function copyDirectory(from: string, to: string): void {
  mkdirSync(to, { mode: 0o700 });
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    if (entry.isDirectory()) copyDirectory(join(from, entry.name), join(to, entry.name));
    else copyFileSync(join(from, entry.name), join(to, entry.name), constants.COPYFILE_FICLONE);
  }
}

if (!parentPort) throw new Error('an engine runs in a worker thread');
const setup = workerData as WorkerSetup;
copyDirectory(join(setup.template, TEMPLATE_DATA), setup.dataDirectory);
const compiled = setup.compiled ?? (await compileBackend());
const link = new Link(parentPort, setup.feedPort, setup.answerPort, setup.cells);
const backend = await Backend.start(setup.dataDirectory, compiled, setup.settings);
backend.limitMemory(setup.memory);
const runner = new JobRunner(backend, link);
parentPort.on('message', (job: Job) => runner.run(job));
link.post({ kind: 'ready', compiled });
