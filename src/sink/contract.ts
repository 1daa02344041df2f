// What a worker sees of the sink: raw Kafka records go in, committed files and Hive tables come out.
// settings.ts has `sinkSettings`, config.ts has `checkSinkConfig`, and sink.ts has `openSink`.

export type FlatConfig = Readonly<Record<string, string>>;

export interface SettingDefinition<Value = unknown> {
  readonly type: 'BOOLEAN' | 'STRING' | 'INT' | 'LONG' | 'LIST' | 'CLASS' | 'PASSWORD';
  /** The text that stands in when the setting is absent. Without one the value is undefined, unless `required`. */
  readonly default?: string;
  readonly required?: boolean;
  readonly importance: 'HIGH' | 'MEDIUM' | 'LOW';
  readonly group: string;
  readonly doc: string;
  readonly recommended?: readonly string[];
  /** Throws InvalidValue, whose message completes a sentence that starts with the setting's name. */
  readonly read: (text: string) => Value;
}

/** `checkSinkConfig(config, workerDefaults)`: whole sentences by setting name, empty if all is well. Contacts nothing. */
export type ConfigProblems = ReadonlyMap<string, readonly string[]>;

/** `openSink(config, environment): Promise<Sink>` takes this. It throws SinkFailure for a config with problems. */
export interface SinkEnvironment {
  /**
   * The worker's own properties. They supply `value.converter` and its options to a connector that names no converter,
   * a default `hadoop.conf.dir`, and Hadoop settings: `fs.*` and `dfs.*`, such as `fs.maprfs.url=hdfs://namenode`.
   */
  readonly workerDefaults: FlatConfig;
  /** For trouble that the sink outlives by itself, such as a metastore that is down. */
  readonly warn: (message: string) => void;
}

/** Offsets are plain numbers: no partition comes near 2^53 records. */
export interface SinkRecord {
  readonly offset: number;
  /** Milliseconds since 1970, or -1. */
  readonly timestamp: number;
  /** Null for a tombstone. The bytes are not kept once `write` has returned. */
  readonly value: Buffer | null;
  /** Only `__value_schema_id` is looked for, by the Avro converter. */
  readonly headers?: Iterable<readonly [key: Buffer | string, value: Buffer | null]>;
}

export interface WriterHooks<Input extends SinkRecord> {
  /**
   * A record that can never be stored. Return to skip it; a returned promise (the dead letter's delivery) is awaited
   * before any commit passes the record. What is thrown or rejected comes out of `write`, `tick` or `flush` unchanged.
   */
  badRecord(record: Input, error: BadRecord): void | Promise<void>;
}

/**
 * Writes one Kafka partition. Calls may overlap: they run in turn.
 *
 * After any rejection the writer is spent and must be abandoned. SinkFailure needs a person. Fenced means that another
 * writer has opened the partition: open it again only if it is still assigned here. Anything else is an outage of the
 * file system or the registry: wait `retryBackoffMs`, open the partition again and read from its `committedOffset`.
 */
export interface PartitionWriter<Input extends SinkRecord = SinkRecord> {
  /**
   * The offset to read next after a crash: all before it is in committed files or was skipped. Right after opening it
   * is where to start, and undefined if nothing was ever committed. Group offsets may follow it, never lead it.
   */
  readonly committedOffset: number | undefined;
  /**
   * Takes records in offset order, ignoring any that it has had, and starts to commit the files that they
   * complete. That commit's failure comes out of a later call. Larger batches are cheaper.
   * `nextOffset` is the consumer's position after them, if that is past transaction markers.
   */
  write(records: readonly Input[], nextOffset?: number): Promise<void>;
  /** Waits for the commit under way, and commits if a rotation interval has run out. Call it about once a second. */
  tick(): Promise<void>;
  /** Commits what has been written, however little. */
  flush(): Promise<void>;
  /** Drops what is not committed, after any call under way has ended. Never rejects. */
  abandon(): Promise<void>;
}

/** Kafka's own topic names: `/stream:topic` has been translated. */
export type Subscription = { readonly topics: readonly string[] } | { readonly pattern: RegExp };

/** One for each connector on a worker, or one for each task: the memory limit is the process's either way. */
export interface Sink {
  readonly subscription: Subscription;
  readonly retryBackoffMs: number;
  /** Finishes any interrupted commit and fences earlier writers. Fails as a writer's calls do. */
  openPartition<Input extends SinkRecord>(
    topic: string,
    partition: number,
    hooks: WriterHooks<Input>,
  ): Promise<PartitionWriter<Input>>;
  /** Reads the committed offset without disturbing the partition's writer. */
  readOffset(topic: string, partition: number): Promise<number | undefined>;
  /**
   * Sets where the partition resumes, and fences its writer. Undefined resets it: to just after the files that are
   * still there, or to nothing. An offset inside those files would store records twice, and is a SinkFailure.
   */
  moveOffset(topic: string, partition: number, offset: number | undefined): Promise<void>;
  /** Call it after abandoning the writers. Never rejects. */
  close(): Promise<void>;
}

/** Trying again will not help: the task fails with this message. */
export class SinkFailure extends Error {}

export class Fenced extends Error {}

export class BadRecord extends Error {
  /** Connect's name for the step, as in the dead letter's `__connect.errors.stage` header. */
  readonly stage: 'VALUE_CONVERTER' | 'TASK_PUT';

  constructor(message: string, stage: BadRecord['stage'] = 'VALUE_CONVERTER') {
    super(message);
    this.stage = stage;
  }
}
