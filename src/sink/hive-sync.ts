// Keeps a topic's Hive table in step with its files. It works in the background, so an outage holds up no commit.
import { setTimeout as sleep } from 'node:timers/promises';
import { failedWith } from '../hdfs/contract.js';
import { offer } from '../hdfs/files.js';
import { seldom } from '../hdfs/outage.js';
import { MetastoreError, type AvroTable, type HiveTables, type TablePartition } from '../hive/contract.js';
import { partitionValues, unescapePartitionValue } from '../hive/partition-names.js';
import { SinkFailure } from './contract.js';
import { avroFieldNames } from './convert/connect-schema.js';
import { positionOf } from './partition/fields.js';
import type { Partitioner } from './partition/partitioner.js';
import type { SinkSettings } from './settings.js';
import type { TableSchema, TableSchemas } from './store/table-schemas.js';
import type { TopicStore } from './store/topic-store.js';

const MIN_BACKOFF_MS = 100;
const CLOSING_MS = 10_000;

export class HiveSync {
  private refusal: SinkFailure | undefined;
  private readonly waiting = new Set<string>();
  private isStale = false;
  private needsScan = false;
  private running: Promise<void> | undefined;
  private readonly closing = new AbortController();

  constructor(
    private readonly hive: HiveTables,
    private readonly store: TopicStore,
    private readonly schemas: TableSchemas,
    private readonly partitioner: Partitioner,
    private readonly settings: SinkSettings,
    private readonly warn: (message: string) => void,
  ) {}

  /** Looks for directories that an earlier writer did not live to register, and tries again after a refusal. */
  catchUp(): void {
    this.refusal = undefined;
    this.needsScan = true;
    this.add([]);
  }

  add(directories: readonly string[]): void {
    for (const directory of directories) this.waiting.add(directory);
    this.isStale = true;
    this.running ??= this.run();
  }

  throwIfRefused(): void {
    if (this.refusal) throw this.refusal;
  }

  /** Gives the calls under way a moment to end. */
  async close(): Promise<void> {
    this.closing.abort();
    await Promise.race([this.running, sleep(CLOSING_MS, undefined, { ref: false })]);
  }

  private async run(): Promise<void> {
    const { signal } = this.closing;
    const tell = seldom(({ message }) => this.warn(message));
    do {
      this.isStale = false;
      try {
        await this.sync();
      } catch (error) {
        const failure = new SinkFailure(
          `The Hive table of ${this.store.topic} is not up to date: ${(error as Error).message}`,
        );
        tell(failure);
        const isOutage = error instanceof MetastoreError ? error.kind === 'outage' : failedWith(error, 'unavailable');
        if (!isOutage) this.refusal = failure;
        if (!isOutage || signal.aborted) break;
        const backoff = Math.max(MIN_BACKOFF_MS, this.settings['retry.backoff.ms']);
        await sleep(backoff, undefined, { signal }).catch(() => {});
        this.isStale = true;
      }
    } while (this.isStale);
    this.running = undefined;
  }

  private async sync(): Promise<void> {
    if (this.needsScan) {
      this.needsScan = false;
      await this.scan().catch((error: unknown) => {
        this.needsScan = true;
        throw error;
      });
    }
    const schema = this.schemas.current;
    if (!schema) return;
    const directories = [...this.waiting];
    const partitions = directories.map((directory): TablePartition => ({
      values: partitionValues(directory),
      location: this.store.files.urlOf(`${this.store.directory}/${directory}`),
    }));
    await this.hive.ensureTable(this.tableOf(schema), partitions);
    for (const directory of directories) this.waiting.delete(directory);
  }

  private async scan(): Promise<void> {
    const { keys } = this.partitioner;
    await this.schemas.refresh();
    await this.store.eachLevel(({ type, name, path }, depth) => {
      const [key = '', value] = name.split('=');
      if (type !== 'directory' || value === undefined || unescapePartitionValue(key) !== keys[depth]) return false;
      if (depth < keys.length - 1) return true;
      this.waiting.add(path.slice(this.store.directory.length + 1));
      return false;
    });
  }

  private tableOf(schema: TableSchema): AvroTable {
    const { files, stateDirectory, directory, table } = this.store;
    const { keys, isByField } = this.partitioner;
    return {
      database: this.settings['hive.database'],
      name: table,
      location: files.urlOf(directory),
      partitionKeys: avroFieldNames(keys).map((name, i) => {
        const field = isByField ? schema.type.fields[positionOf(schema.type, keys[i]!)] : undefined;
        return { name: field?.name ?? name, isField: field !== undefined };
      }),
      schema: schema.text,
      // The stored history has applied schema.compatibility already, so its latest entry always wins.
      schemaVersion: schema.adopted,
      storeSchema: async (fileName, text) => {
        const path = `${stateDirectory}/hive/${fileName}`;
        if (!(await files.stat(path))) await offer(files, path, text);
        return files.urlOf(path);
      },
    };
  }
}
