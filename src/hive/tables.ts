import { AvroError } from '../avro/contract.js';
import { retrying, type RetryPolicy } from '../config/backoff.js';
import {
  MetastoreError,
  type AvroTable,
  type HiveTables,
  type MetastoreSettings,
  type TablePartition,
} from './contract.js';
import { FailedCall, Metastore } from './metastore.js';
import { partitionName } from './partition-names.js';
import { AVRO_SERDE, changedTableStruct, externalAvroTableStruct, partitionStruct, type HiveTable } from './records.js';
import { sameColumn, SCHEMA_DIGEST, schemaParameters, shouldTakeSchema } from './schema-change.js';
import { hasKeys, layOutTable, type TableLayout } from './table-layout.js';

/** After this a table is looked at again, in case it was dropped, or a slower writer put an older schema back. */
const TRUST_MS = 60_000;
/** The loser of a race gets all kinds of errors, and finds the work done when it looks again. */
const AFTER_A_RACE: RetryPolicy = { retries: 3, firstDelay: 100, maxDelay: 300 };
const MAX_LOOKS = 5;

/** What a call needs to be true of the table. */
function demandOf({ location, partitionKeys, schemaVersion, schema }: AvroTable): string {
  return JSON.stringify([location, partitionKeys, schemaVersion]) + schema;
}

/** The metastore fills in ports, and writes file:/a for file:///a. */
function placeOf(location: string): string {
  return location
    .replace(/^[^:/]+:(?:\/\/([^/]*?)(?::\d+)?(?=\/|$))?/, (_, host = '') => String(host).toLowerCase())
    .replace(/\/+$/, '');
}

function mismatchOf(table: HiveTable, wanted: AvroTable): string | undefined {
  const names = (keys: readonly { name: string }[]): string => `(${keys.map(({ name }) => name).join(', ')})`;
  if (table.serde !== AVRO_SERDE) return 'is not an Avro table';
  if (placeOf(table.location) !== placeOf(wanted.location))
    return `has its files in ${table.location}, not in ${wanted.location}`;
  if (!hasKeys(wanted, table.partitionKeys))
    return `is partitioned by ${names(table.partitionKeys)}, not by ${names(wanted.partitionKeys)}`;
  return undefined;
}

interface Knowledge {
  table: HiveTable;
  readonly until: number;
  readonly demands: Set<string>;
  partitions?: Set<string>;
}

/** Works on one table, a call at a time. */
class TableKeeper {
  private known: Knowledge | undefined;
  private last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly metastore: Metastore,
    private readonly owner: string,
  ) {}

  ensure(wanted: AvroTable, partitions: readonly TablePartition[]): Promise<void> {
    const persist = (): Promise<void> => this.persist(wanted, partitions);
    const done = this.last
      .then(persist, (error: unknown) => {
        // Those who wait behind a call that met an outage share its fate, and not one time-out after another.
        if (error instanceof MetastoreError && error.kind === 'outage') throw error;
        return persist();
      })
      .finally(() => {
        if (this.last === done) this.last = Promise.resolve();
      });
    this.last = done;
    return done;
  }

  private persist(wanted: AvroTable, partitions: readonly TablePartition[]): Promise<void> {
    const attempt = async (): Promise<void> => {
      try {
        await this.addPartitions(await this.settle(wanted), partitions);
      } catch (error) {
        this.known = undefined;
        if (!(error instanceof AvroError)) throw error;
        const table = `${wanted.database}.${wanted.name}`;
        throw new MetastoreError('refusal', `the Hive table ${table} cannot take the schema: ${error.message}.`);
      }
    };
    return retrying(AFTER_A_RACE, attempt, { isPassing: (error) => error instanceof FailedCall });
  }

  private async settle(wanted: AvroTable): Promise<Knowledge> {
    const demand = demandOf(wanted);
    const known = this.known && this.known.until > Date.now() ? this.known : undefined;
    if (known?.demands.has(demand)) return known;
    const table = await this.settledTable(wanted);
    this.known = known ?? { table, until: Date.now() + TRUST_MS, demands: new Set() };
    this.known.table = table;
    this.known.demands.add(demand);
    return this.known;
  }

  /** Looks again after each change, because another writer may have got there first. */
  private async settledTable(wanted: AvroTable): Promise<HiveTable> {
    const { database, name } = wanted;
    for (let look = 0; look < MAX_LOOKS; look++) {
      const table = await this.metastore.table(database, name);
      const mismatch = table && mismatchOf(table, wanted);
      if (mismatch)
        throw new MetastoreError(
          'refusal',
          `the Hive table ${database}.${name} exists, and ${mismatch}. Drop or rename it, or use another database.`,
        );
      const layout = layOutTable(wanted, table?.partitionKeys);
      if (!table) await this.create(wanted, layout);
      else if (shouldTakeSchema(table, wanted, layout)) await this.alter(table, wanted, layout);
      else return table;
    }
    throw new MetastoreError('outage', `the Hive table ${database}.${name} keeps being changed by others.`);
  }

  private async create(wanted: AvroTable, layout: TableLayout): Promise<void> {
    const parameters = await schemaParameters(wanted, layout);
    await this.metastore.ensureDatabase(wanted.database);
    await this.metastore.createTable(externalAvroTableStruct({ ...wanted, ...layout, parameters }, this.owner));
  }

  private async alter(table: HiveTable, wanted: AvroTable, layout: TableLayout): Promise<void> {
    // Avro finds fields by name, but the metastore compares types by position. So columns that move are first dropped.
    const firstMoved = layout.columns.findIndex(
      (column, i) => i < table.columns.length && !sameColumn(column, table.columns[i]),
    );
    const columns = firstMoved < 0 ? layout.columns : layout.columns.slice(0, firstMoved);
    const changed = changedTableStruct(table, columns, await schemaParameters(wanted, layout, table.parameters));
    // Hive 2.3.10 and 4 refuse the change if the schema is no longer the one that we saw.
    const seen = table.parameters[SCHEMA_DIGEST];
    const guard = { expected_parameter_key: SCHEMA_DIGEST, expected_parameter_value: seen ?? '' };
    await this.metastore.alterTable(table, changed, seen ? guard : {});
  }

  private async addPartitions(known: Knowledge, partitions: readonly TablePartition[]): Promise<void> {
    const { table } = known;
    const keys = table.partitionKeys.map(({ name }) => name);
    if (partitions.length === 0 || keys.length === 0) return;
    const present = (known.partitions ??= new Set(await this.metastore.partitionNames(table)));
    const named = partitions.map((partition) => [partitionName(keys, partition.values), partition] as const);
    const missing = [...new Map(named.filter(([name]) => !present.has(name)))];
    const add = async (some: typeof missing): Promise<FailedCall | undefined> => {
      try {
        await this.metastore.addPartitions(
          table,
          some.map(([, partition]) => partitionStruct(table, partition)),
        );
      } catch (error) {
        if (error instanceof FailedCall) return error;
        throw error;
      }
      for (const [name] of some) present.add(name);
      return undefined;
    };
    let failure = await add(missing);
    if (failure && missing.length > 1) {
      // One partition that the metastore's database cannot store must not keep out the others.
      failure = undefined;
      for (const one of missing) failure = (await add([one])) ?? failure;
    }
    if (failure) throw failure;
  }
}

export function openHiveTables(settings: MetastoreSettings): HiveTables {
  const metastore = new Metastore(settings);
  const keepers = new Map<string, TableKeeper>();
  const ensureTable = (table: AvroTable, partitions: readonly TablePartition[] = []): Promise<void> => {
    const wanted = { ...table, database: table.database.toLowerCase(), name: table.name.toLowerCase() };
    const key = `${wanted.database}.${wanted.name}`;
    if (!keepers.has(key)) keepers.set(key, new TableKeeper(metastore, settings.user));
    return keepers.get(key)!.ensure(wanted, partitions);
  };
  return { ensureTable, close: () => metastore.close() };
}
