import type { RecordType } from '../avro/contract.js';
import { stringifyExactJson } from '../avro/exact-json.js';
import { digest } from '../bytes/digest.js';
import type { ExternalColumn, ExternalRead, ExternalTable, Partition } from '../catalog/external.js';
import { sqlNames } from '../catalog/names.js';
import { requestEach } from '../hdfs/ahead.js';
import { SqlError, SqlState } from '../sql/error.js';
import { schemaOfColumns } from './column-schema.js';
import { failureOf } from './failures.js';
import { columnTypeOf } from './fields.js';
import { hiveColumnsOf } from './hive-types.js';
import { keyField, keyTypeOf, type KeyType } from './key-values.js';
import type { Metastore } from './metastore.js';
import { partitionValues } from './partition-names.js';
import { AVRO_SERDE, schemaSourceOf, type HivePartition, type HiveTable } from './records.js';
import { scan, type ScannedFile } from './scan.js';
import type { Storage } from './storage.js';
import { parseRecord } from './table-layout.js';
import { TupleEncoder, type Source } from './tuple-encoder.js';
import { unlessAborted, untilAborted } from './aborting.js';

const MAX_COLUMNS = 1600;
const BYTES_PER_FIELD = 8;

interface NamedPartition extends Partition {
  readonly name: string;
}

export interface Services {
  readonly metastore: Metastore;
  readonly storage: Storage;
}

export interface SqlName {
  readonly schema: string;
  readonly name: string;
}

function unsupported(reason: string): SqlError {
  return new SqlError(SqlState.featureNotSupported, reason);
}

function checkIsAvro({ serde }: { readonly serde: string }, subject: string): void {
  if (serde !== AVRO_SERDE) throw unsupported(`${subject} is not stored as Avro${serde && `, but with ${serde}`}`);
}

class AvroTableReader implements ExternalTable<NamedPartition> {
  readonly schema: string;
  readonly name: string;
  readonly version: string;
  readonly comment?: string;
  readonly columns: readonly ExternalColumn[];
  private readonly keys: readonly KeyType[];
  private readonly sources: ReadonlyMap<string, Source>;

  constructor(
    private readonly services: Services,
    private readonly table: HiveTable,
    { schema, name }: SqlName,
    private readonly record: RecordType,
    private readonly headerBytes: number,
  ) {
    const { partitionKeys } = table;
    const all = [...hiveColumnsOf(record), ...partitionKeys].map((column) => column.name);
    const names = sqlNames(all);
    if (names.size < all.length) throw unsupported('a partition key has the name of a column');
    if (all.length > MAX_COLUMNS) throw unsupported(`it has more than ${MAX_COLUMNS} columns`);
    const comments = new Map([...table.columns, ...partitionKeys].map((column) => [column.name, column.comment]));
    // Hive's own placeholder.
    for (const [column, comment] of comments) if (comment === 'from deserializer') comments.delete(column);
    this.keys = partitionKeys.map((key) => keyTypeOf(key.type));
    const sources = [...record.fields, ...partitionKeys.keys()];
    this.columns = sources.map((source, i) => ({
      name: names.get(all[i]!)!,
      ...(typeof source === 'number'
        ? { type: this.keys[source]!.type, isArray: false, isPartitionKey: true, comment: comments.get(all[i]!) }
        : { ...columnTypeOf(source.type), isPartitionKey: false, comment: source.doc ?? comments.get(all[i]!) }),
    }));
    this.sources = new Map(this.columns.map((column, i) => [column.name, sources[i]!]));
    this.schema = schema;
    this.name = name;
    this.comment = table.parameters.comment;
    this.version = digest(JSON.stringify([this.columns, this.comment]));
  }

  async partitions(signal: AbortSignal): Promise<NamedPartition[]> {
    if (this.keys.length === 0) return [{ name: '', values: [] }];
    const names = await unlessAborted(
      this.services.metastore.partitionNames(this.table).catch(failureOfTable(this.table)),
      signal,
    );
    return names.map((name) => ({ name, values: this.normalized(partitionValues(name)) }));
  }

  async read(
    partitions: readonly NamedPartition[],
    columns: readonly ExternalColumn[],
    signal: AbortSignal,
  ): Promise<ExternalRead> {
    const files = await unlessAborted(this.filesOf(partitions, signal).catch(failureOfTable(this.table)), signal);
    const sources = columns.map(({ name }) => this.sources.get(name)!);
    const { literal, url } = schemaSourceOf(this.table);
    const rowBytes = BYTES_PER_FIELD * this.record.fields.length;
    return {
      rowEstimate: files.reduce(
        (rows, { length }) => rows + Math.max(1, Math.round((length - this.headerBytes) / rowBytes)),
        0,
      ),
      summary: `${files.length} file${files.length === 1 ? '' : 's'}`,
      tuples: () => untilAborted(scan(files, new TupleEncoder(sources, !literal && !url), signal), signal),
    };
  }

  private normalized(values: readonly (string | null)[]): (string | null)[] {
    return this.keys.map((key, i) => (values[i] ? key.normalize(values[i]) : null));
  }

  private async filesOf(wanted: readonly NamedPartition[], signal: AbortSignal): Promise<ScannedFile[]> {
    const { metastore, storage } = this.services;
    const partitions: HivePartition[] =
      this.keys.length > 0
        ? await metastore.partitions(
            this.table,
            wanted.map(({ name }) => name),
          )
        : wanted.map(() => ({ ...this.table, values: [] }));
    const list = async (partition: HivePartition): Promise<ScannedFile[]> => {
      signal.throwIfAborted();
      checkIsAvro(partition, `its partition in ${partition.location}`);
      const keys = this.normalized(partition.values).map((value, i) => keyField(this.keys[i]!, value));
      return (await storage.files(partition.location)).map((file) => ({ ...file, keys }));
    };
    return (await requestEach(partitions, list)).flat();
  }
}

function failureOfTable({ database, name }: HiveTable): (error: unknown) => never {
  return failureOf(`Hive table ${database}.${name}`);
}

/** Throws SqlError for a table that cannot be read. */
export async function openTable(services: Services, table: HiveTable, sqlName: SqlName): Promise<ExternalTable> {
  try {
    checkIsAvro(table, 'it');
    // Its directories also hold the rows of aborted and open transactions.
    if (table.parameters.transactional?.toLowerCase() === 'true') throw unsupported('it is transactional');
    const { literal, url } = schemaSourceOf(table);
    const text =
      literal ?? (url ? await services.storage.text(url) : stringifyExactJson(schemaOfColumns(table.columns)));
    return new AvroTableReader(services, table, sqlName, parseRecord(text), text.length);
  } catch (error) {
    return failureOfTable(table)(error);
  }
}
