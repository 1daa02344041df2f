import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, posix } from 'node:path';
import type { HadoopSettings } from '../../config/hadoop.js';
import { readSetting, wholeNumber } from '../../config/values.js';
import type { FileSystem, FileSystemOptions } from '../../hdfs/contract.js';
import { readWhole } from '../../hdfs/files.js';
import { openFileSystem } from '../../hdfs/open.js';
import { WebHdfs } from '../../hdfs/webhdfs.js';
import type { Job, JobCounts, JobEvents } from '../contract.js';
import { sizeOf } from '../directories.js';
import type { BasicSettings } from '../settings/basic.js';
import { HadoopCommand } from './hadoop-command.js';
import { writePayload } from './payload.js';
import { Shipped, type Access, type Orders } from './protocol.js';
import { collectResults } from './results.js';
import { planTasks } from './tasks.js';

type YarnSettings = Pick<
  BasicSettings,
  'hadoop' | 'cluster' | 'login' | 'usesKerberosForHadoop' | 'usesKerberosForCluster'
>;

const DEFAULT_TASK_SIZE = 128 * 2 ** 20;

function taskSize(hadoop: HadoopSettings): number {
  const name = 'elastigres.yarn.task-bytes';
  return readSetting(name, hadoop.get(name) ?? String(DEFAULT_TASK_SIZE), wholeNumber(1024, 2 ** 50));
}

async function accessTo(files: FileSystem, path: string): Promise<Access> {
  return { url: files.urlOf(path), ...(files instanceof WebHdfs && (await files.delegation())) };
}

/** One job, with file systems of its own, so that the tokens that its tasks get end with it. */
export class StreamingJob {
  readonly #input: FileSystem;
  readonly #scratch: FileSystem;
  /** As Hadoop names it, which differs from `base` where `fs.SCHEME.url` moves a file system's root. */
  readonly #scratchName: string;

  constructor(
    private readonly job: Job,
    private readonly settings: YarnSettings,
    options: FileSystemOptions,
  ) {
    const { hadoop } = settings;
    this.#scratchName = `${hadoop.get('elastigres.yarn.directory') ?? '/tmp'}/elastigres-${randomUUID()}`;
    this.#input = openFileSystem(job.input, hadoop, options);
    this.#scratch = openFileSystem(this.#scratchName, hadoop.with({ 'fs.permissions.umask-mode': '077' }), options);
  }

  /** `log` is told the job's id, its failed attempts and its counters. The signal kills it. */
  async run(events: JobEvents, log: (message: string) => void, signal: AbortSignal): Promise<JobCounts> {
    const { job, settings } = this;
    const command = new HadoopCommand(settings.hadoop, settings.usesKerberosForHadoop ? settings.login : undefined);
    const tasks = planTasks(job, taskSize(settings.hadoop));
    const directory = await mkdtemp(join(tmpdir(), 'elastigres-'));
    const remove = (path: string): void => rmSync(path, { recursive: true, force: true });
    const size = sizeOf(job.files);
    let read = 0;
    const onLine = (line: string): void => {
      // Hadoop has its copy by now, and the secrets should not be left behind if we are killed.
      if (line.startsWith('Running job')) remove(join(directory, Shipped.directory));
      if (/^(Running job|The url to track|Task Id|\s+Rows )/.test(line)) log(line.trim());
      const percent = /^ map (\d+)%/.exec(line)?.[1];
      const advance = percent === undefined ? 0 : Math.round((size * Number(percent)) / 100) - read;
      read += advance;
      events.onProgress(0, advance);
    };
    try {
      await this.#scratch.mkdirs(this.#scratch.base);
      await this.#scratch.create(this.#pathOf('tasks'), tasks.map((task) => `${JSON.stringify(task)}\n`).join(''));
      const login = settings.usesKerberosForCluster ? settings.login : undefined;
      await writePayload(directory, await this.#orders(login?.principal), login);
      const name = `elastigres ${job.table} ${job.files[0]?.date}`;
      const paths = { tasks: `${this.#scratchName}/tasks`, output: `${this.#scratchName}/output` };
      await command.run({ name, directory, ...paths }, onLine, signal).catch(async (error: Error) => {
        if (signal.aborted) {
          log(error.message);
          throw new Error('its job on YARN did not finish');
        }
        throw new Error(`the job on YARN failed: ${(await this.#lastTaskError()) ?? error.message}`);
      });
      return await collectResults(this.#scratch, this.#pathOf('output'), tasks, events);
    } finally {
      remove(directory);
      await this.#scratch.delete(this.#scratch.base, { recursive: true }).catch((error: Error) => log(error.message));
      await Promise.all([this.#input.close(), this.#scratch.close()]);
    }
  }

  #pathOf(name: string): string {
    return posix.join(this.#scratch.base, name);
  }

  async #orders(principal: string | undefined): Promise<Orders> {
    const { index, format, batch } = this.job;
    const { hadoop, cluster } = this.settings;
    const names = Object.keys(hadoop.values).filter((name) => name.startsWith('dfs.') || name === 'fs.defaultFS');
    return {
      job: { index, format, batch },
      hadoop: Object.fromEntries(names.map((name) => [name, hadoop.get(name) ?? ''])),
      input: await accessTo(this.#input, '/'),
      errors: await accessTo(this.#scratch, this.#pathOf('errors')),
      cluster,
      principal,
    };
  }

  async #lastTaskError(): Promise<string | undefined> {
    const reports = await this.#scratch.list(this.#pathOf('errors')).catch(() => []);
    const last = reports.sort((first, second) => first.modified - second.modified).at(-1);
    return last && `${last.name}: ${(await readWhole(this.#scratch, last.path)).toString()}`;
  }
}
