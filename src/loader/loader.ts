import { Cluster } from '../elastic/cluster.js';
import type { FileSystem } from '../hdfs/contract.js';
import { LocalFileSystem } from '../hdfs/local.js';
import { openFileSystem } from '../hdfs/open.js';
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
import { streamingRunner, usesYarn } from './streaming/runner.js';
import type { TableLoad } from './table-load.js';

/** Holds the connections that one basicConf describes. */
export class Loader {
  readonly #indices: Indices;
  readonly #negotiate: ((host: string) => Promise<string>) | undefined;
  readonly #fileSystems = new Map<string, FileSystem>();

  constructor(
    private readonly settings: BasicSettings,
    private readonly report: Report,
  ) {
    const { cluster, login, usesKerberosForCluster } = settings;
    this.#negotiate = login && spnego(login);
    const authorization = usesKerberosForCluster ? this.#negotiate : cluster.authorization;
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

  async close(): Promise<void> {
    await Promise.all([this.#indices.cluster, ...this.#fileSystems.values()].map((part) => part.close()));
  }

  #open(url: string): FileSystem {
    const { hadoop, usesKerberosForHadoop } = this.settings;
    const authorization = usesKerberosForHadoop ? this.#negotiate : undefined;
    if (!this.#fileSystems.has(url)) this.#fileSystems.set(url, openFileSystem(url, hadoop, { authorization }));
    return this.#fileSystems.get(url)!;
  }

  #runnerOf(input: FileSystem, report: TableReport): JobRunner {
    // Other machines cannot read this one's files.
    if (!usesYarn(this.settings.hadoop) || input instanceof LocalFileSystem)
      return localRunner(this.#indices.cluster, input);
    return streamingRunner(this.settings, this.#negotiate, (message) => report.note(message));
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
