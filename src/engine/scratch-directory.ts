import { lstatSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { digest } from '../bytes/digest.js';

/** A process ID means nothing on another host or in another container that shares the parent directory. */
const PREFIX = `elastigres-engine-${digest(hostname()).slice(0, 8)}-`;

const inUse = new Set<string>();

function remove(path: string): void {
  inUse.delete(path);
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    // What is left is swept at a later start.
  }
}

process.on('exit', () => inUse.forEach(remove));

function isRunning(processId: number): boolean {
  try {
    return process.kill(processId, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}

function sweep(parent: string): void {
  for (const name of readdirSync(parent)) {
    if (!name.startsWith(PREFIX)) continue;
    const path = join(parent, name);
    const processId = Number.parseInt(name.slice(PREFIX.length), 10);
    // A restarted container gets the same process ID again.
    const isAbandoned = processId === process.pid ? !inUse.has(path) : !isRunning(processId);
    const owner = lstatSync(path, { throwIfNoEntry: false })?.uid;
    if (isAbandoned && owner === (process.getuid?.() ?? owner)) remove(path);
  }
}

/** A private directory that goes when the process does. Making one sweeps away those of killed processes. */
export class ScratchDirectory {
  readonly path: string;

  constructor(parent: string) {
    sweep(parent);
    this.path = mkdtempSync(join(parent, `${PREFIX}${process.pid}-`));
    inUse.add(this.path);
  }

  remove(): void {
    remove(this.path);
  }
}
