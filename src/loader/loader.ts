import { setMaxListeners } from 'node:events';
import { Cluster } from '../elastic/cluster.js';
import type { FileSystem, FileSystemOptions } from '../hdfs/contract.js';
import { LocalFileSystem } from '../hdfs/local.js';
import { openFileSystem } from '../hdfs/open.js';
import { seldom } from '../hdfs/outage.js';
import { spnego } from '../kerberos/spnego.js';
import type { JobRunner } from './contract.js';
import { describePlan } from './dry-run.js';
import { loadFully } from './full.js';
import { loadIncrementally } from './incremental.js';
import { Indices } from './indices.js';
import { localRunner } from './local-runner.js';
import { Reload } from './reload.js';
import { TableReport, type Report } from './report.js';
import type { BasicSettings } from './settings/basic.js';
import type { TableSettings } from './settings/tables.js';
import type { TableLoad } from './table-load.js';

/** Holds the connections that one basicConf describes. */
export class Loader {
  readonly #indices: Indices;
  readonly #access: FileSystemOptions;
  readonly #fileSystems = new Map<string, FileSystem>();
  readonly #stopping = new AbortController();
  readonly #yarnJobs = new Set<Promise<unknown>>();

  constructor(
    private readonly settings: BasicSettings,
    private readonly report: Report,
  ) {
    const { cluster, login, usesKerberosForCluster, usesKerberosForHadoop } = settings;
    const negotiate = login && spnego(login);
    const authorization = usesKerberosForCluster ? negotiate : cluster.authorization;
    this.#access = {
      authorization: usesKerberosForHadoop ? negotiate : undefined,
      onOutage: seldom((error) => this.#noticeOutage(error)),
    };
    setMaxListeners(0, this.#stopping.signal);
    this.#indices = new Indices(new Cluster({ ...cluster, authorization }));
  }

  /** A table that fails is reported, and the others go on. */
  async scan(tables: readonly TableSettings[]): Promise<void> {
    const queue = tables.values();
    const work = async (): Promise<void> => {
      for (const table of queue) {
        const load = this.#loadOf(table);
        await (table.mode === 'full' ? loadFully(load) : loadIncrementally(load)).catch((error: Error) =>
          load.report.failed(error),
        );
        load.report.ended();
      }
    };
    await Promise.all(Array.from({ length: this.settings.tablesAtOnce }, work));
  }

  async dryRun(tables: readonly TableSettings[]): Promise<string[]> {
    const plans: string[][] = [];
    for (const load of tables.map((table) => this.#loadOf(table))) {
      await describePlan(load).then(
        (lines) => plans.push(lines),
        (error: Error) => load.report.failed(error),
      );
    }
    return plans.flat();
  }

  reload(url: string, batch = this.settings.batch): Promise<void> {
    return new Reload(this.#open(url), this.#indices, batch, this.report).run();
  }

  /** Kills the jobs on YARN, which alone would outlive this process. */
  async stopJobs(): Promise<void> {
    this.#stopping.abort();
    await Promise.allSettled(this.#yarnJobs);
  }

  async close(): Promise<void> {
    await Promise.all([this.#indices.cluster, ...this.#fileSystems.values()].map((part) => part.close()));
  }

  #noticeOutage({ message }: Error): void {
    const advice = 'If that is the wrong address, correct fs.defaultFS or dfs.namenode.http-address in basicConf';
    this.report.write('warn', `waiting for HDFS: ${message}. ${advice}`);
  }

  #open(url: string): FileSystem {
    if (!this.#fileSystems.has(url))
      this.#fileSystems.set(url, openFileSystem(url, this.settings.hadoop, this.#access));
    return this.#fileSystems.get(url)!;
  }

  #runnerOf(input: FileSystem, report: TableReport): JobRunner {
    const usesYarn = this.settings.hadoop.get('mapreduce.framework.name')?.toLowerCase() === 'yarn';
    // Other machines cannot read this one's files.
    if (!usesYarn || input instanceof LocalFileSystem) return localRunner(this.#indices.cluster, input);
    return async (job, events) => {
      const { StreamingJob } = await import('./streaming/job.js');
      const { signal } = this.#stopping;
      signal.throwIfAborted();
      const running = new StreamingJob(job, this.settings, this.#access).run(
        events,
        (line) => report.note(line),
        signal,
      );
      this.#yarnJobs.add(running);
      return running.finally(() => this.#yarnJobs.delete(running));
    };
  }

  #loadOf(table: TableSettings): TableLoad {
    const input = this.#open(table.input);
    const report = new TableReport(this.report, table.name);
    return {
      table,
      input,
      status: this.#open(table.status),
      failures: this.#open(table.failures),
      indices: this.#indices,
      run: this.#runnerOf(input, report),
      batch: this.settings.batch,
      jobSize: this.settings.jobSize,
      report,
    };
  }
}
