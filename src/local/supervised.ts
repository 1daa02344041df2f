import { spawn } from 'node:child_process';
import { closeSync, fstatSync, mkdirSync, mkdtempSync, openSync, readFileSync, readSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { handOver, type Account } from './account.js';

export interface Launch {
  /** What error messages call the program. */
  readonly name: string;
  readonly command: readonly string[];
  /** Put in the program's working directory, which is removed when the program ends. */
  readonly files?: Readonly<Record<string, string>>;
  readonly env?: NodeJS.ProcessEnv;
  readonly account?: Account;
  readonly stopSignal?: 'TERM' | 'INT';
}

// The shell's input is a pipe from this process. The kernel closes it however this process ends, even by
// SIGKILL, so one mechanism serves stop(), exit and every signal, and no handler is needed here.
const supervisor = `
signal=$1 directory=$2
shift 2
exec 3<&0
"$@" </dev/null 3<&- &
program=$!
echo $program >pid
(
  read -r _ <&3
  kill -s $signal $program
  waited=0
  while [ $((waited += 1)) -le 30 ]; do sleep 1; done
  kill -s KILL $program
) >/dev/null 2>&1 &
watcher=$!
wait $program
status=$?
kill $watcher
cd / && rm -rf "$directory"
exit $status`;

const logTailBytes = 4000;

export function createWorkingDirectory(): string {
  return mkdtempSync(join(tmpdir(), 'elastigres-'));
}

function furnish(directory: string, { files = {}, account }: Launch): void {
  handOver(directory, account);
  for (const [name, content] of Object.entries(files)) {
    const path = join(directory, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    for (let owned = path; owned !== directory; owned = dirname(owned)) handOver(owned, account);
  }
}

function readTail(descriptor: number): string {
  const start = Math.max(0, fstatSync(descriptor).size - logTailBytes);
  const buffer = Buffer.alloc(logTailBytes);
  const text = buffer.toString('utf8', 0, readSync(descriptor, buffer, 0, logTailBytes, start));
  return (start > 0 ? text.slice(text.indexOf('\n') + 1) : text).trim();
}

/** A program that never outlives this process. */
export class Supervised {
  /** Settles when the program has ended and its directory is gone. */
  readonly ended: Promise<number>;
  private readonly name: string;
  private readonly hangUp: () => void;
  private status: number | undefined;
  private logTail = '';

  constructor(
    launch: Launch,
    private readonly directory = createWorkingDirectory(),
  ) {
    this.name = launch.name;
    furnish(directory, launch);
    // A file, because a pipe would break when this process dies and the program still has to shut down.
    const log = openSync(join(this.directory, 'output.log'), 'a+');
    const parameters = [launch.stopSignal ?? 'TERM', this.directory, ...launch.command];
    const shell = spawn('/bin/sh', ['-c', supervisor, 'elastigres', ...parameters], {
      cwd: this.directory,
      env: { ...process.env, ...launch.env },
      stdio: ['pipe', log, log],
      // Out of reach of the terminal's Ctrl-C, so that its users can finish with it first.
      detached: true,
      ...launch.account,
    });
    this.hangUp = () => shell.stdin?.destroy();
    this.ended = new Promise((resolve) => {
      const finish = (status: number, output: string): void => {
        closeSync(log);
        this.logTail = output;
        resolve((this.status = status));
      };
      shell.once('exit', (code) => finish(code ?? 1, readTail(log)));
      shell.once('error', (error) => finish(127, error.message));
    });
  }

  /** The program's own process id, once it is running. */
  get pid(): number {
    return Number(readFileSync(join(this.directory, 'pid'), 'utf8'));
  }

  /** Waits for a program that is meant to finish. */
  async succeeded(): Promise<void> {
    const status = await this.ended;
    if (status !== 0) throw this.failure(`failed with status ${status}`);
  }

  /** Repeats `attempt` until it succeeds. If it never does, the program is stopped and its log is in the error. */
  async ready<T>(attempt: () => Promise<T>, { timeoutMs = 300_000, intervalMs = 100 } = {}): Promise<T> {
    const deadline = Date.now() + timeoutMs;
    while (this.status === undefined) {
      try {
        return await attempt();
      } catch (error) {
        if (Date.now() > deadline) {
          await this.stop();
          throw this.failure(`was not ready after ${timeoutMs / 1000} s (${String(error)})`);
        }
      }
      await sleep(intervalMs);
    }
    throw this.failure(`ended with status ${this.status} while starting`);
  }

  async stop(): Promise<void> {
    this.hangUp();
    await this.ended;
  }

  private failure(what: string): Error {
    return new Error(`${this.name} ${what}.${this.logTail && ` The end of its log:\n${this.logTail}`}`);
  }
}
