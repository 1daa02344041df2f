import type { ColumnType } from '../sql/types.js';

export interface ExternalColumn extends ColumnType {
  /** At most 63 bytes, like the names of schemas and tables: see `sqlNames`. */
  readonly name: string;
  readonly comment?: string;
  /** Its value is the same throughout a partition. */
  readonly isPartitionKey: boolean;
}

export interface Partition {
  /** One for each partition key, in the order of the columns, as text that PostgreSQL casts to the column's type. */
  readonly values: readonly (string | null)[];
}

export interface ExternalRead {
  /** Rough, but of the right magnitude: PostgreSQL chooses the order of joins by it. */
  readonly rowEstimate: number;
  /** For EXPLAIN, such as "12 files". */
  readonly summary: string;
  /** Chunks of whole binary COPY tuples, each handed over for good. Ending the iteration frees all that it holds. */
  tuples(): AsyncGenerator<Buffer>;
}

/** A table that is not in a cluster, as it was defined at one moment. Its failures are SqlErrors. */
export interface ExternalTable<Part extends Partition = Partition> {
  readonly schema: string;
  readonly name: string;
  /** Differs whenever the columns or comments do. */
  readonly version: string;
  readonly comment?: string;
  readonly columns: readonly ExternalColumn[];
  /** As they are now. A table without partition keys has one. */
  partitions(signal: AbortSignal): Promise<Part[]>;
  /** Plans a read of these columns, in this order. There may be none. */
  read(partitions: readonly Part[], columns: readonly ExternalColumn[], signal: AbortSignal): Promise<ExternalRead>;
}

/** A second source of tables. Schemas that are PostgreSQL's own, `public` among them, are never asked for or shown. */
export interface ExternalCatalog {
  /** What EXPLAIN calls it. */
  readonly name: string;
  /** Asked for each statement that lists tables, so it should keep its answer for a moment. */
  list(): Promise<ExternalTable[]>;
  /** By SQL names, as it is now. */
  find(schema: string, name: string): Promise<ExternalTable | undefined>;
  close(): Promise<void>;
}
