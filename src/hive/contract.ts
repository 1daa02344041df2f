// What a writer of Avro files needs from Hive.
//   findMetastore({ uris, confDirectory })   in ../config/hive-settings.js, gives MetastoreSettings or throws
//   openHiveTables(settings): HiveTables     in ./tables.js, connects when first used
//   escapePartitionValue(value)              in ./partition-names.js, for directory names

export type { MetastoreSettings } from '../config/hive-settings.js';

export interface PartitionKey {
  readonly name: string;
  /**
   * The values are those of the records' top-level field of this name, so the key stands in for that column.
   * Any other key that repeats a column's name gets `_partition` added.
   */
  readonly isField: boolean;
}

export interface AvroTable {
  readonly database: string;
  readonly name: string;
  /** A URL that Hive can open, such as hdfs://namenode/topics/orders. Nothing in it is percent-encoded. */
  readonly location: string;
  readonly partitionKeys: readonly PartitionKey[];
  /** The JSON of the files' schema, which must be a record. */
  readonly schema: string;
  /** Orders the schemas of one table. Without it, the newer of two schemas is the one with fields the other lacks. */
  readonly schemaVersion?: number;
  /**
   * Keeps a schema that is too long for the metastore in a file, outside `location`, and gives its URL for Hive.
   * `fileName` depends on the text alone, so a file that exists needs no writing.
   */
  storeSchema(this: void, fileName: string, text: string): Promise<string>;
}

export interface TablePartition {
  /** One for each key, not escaped. Hive reads an empty value as null. */
  readonly values: readonly (string | null)[];
  /** The partition's directory, written like `AvroTable.location`. */
  readonly location: string;
}

/** Any call may be repeated, and several processes may race. What is known to be done costs no request. */
export interface HiveTables {
  /**
   * Creates the database and the table, or brings the table's schema up to date, and adds the partitions that are
   * missing. Refuses a table of other files.
   */
  ensureTable(table: AvroTable, partitions?: readonly TablePartition[]): Promise<void>;
  close(): void;
}

/** An outage may pass, so the call is worth repeating. A refusal stands until somebody acts on its message. */
export class MetastoreError extends Error {
  constructor(
    readonly kind: 'outage' | 'refusal',
    message: string,
  ) {
    super(message);
  }
}
