import type { ContainerFormat } from '../avro/container-writer.js';
import { AvroError } from '../avro/contract.js';
import { AvroInput } from '../avro/input.js';
import { AvroOutput } from '../avro/output.js';
import { BadRecord, type PartitionWriter, type SinkRecord, type WriterHooks } from './contract.js';
import { encodedIn, type Converter, type Encoded, type RecordSchema } from './convert/converter.js';
import { rethrow } from './failures.js';
import type { HiveSync } from './hive-sync.js';
import { fileNameOf } from './names.js';
import { nextScheduledTime, type Partitioner } from './partition/partitioner.js';
import type { SinkSettings } from './settings.js';
import type { CommitLog } from './store/commit-log.js';
import { FileGroup } from './store/file-group.js';
import type { TableSchemas } from './store/table-schemas.js';
import type { TopicStore } from './store/topic-store.js';
import { Turns } from './store/turns.js';

/** Files rotate early past these, whatever flush.size says. */
const MAX_OPEN_FILES = 2000;
const MAX_SPOOLED_BYTES = 1 << 30;
/** Files that one batch completes share a commit, up to these. */
const MAX_COMMIT_FILES = 200;
const MAX_COMMIT_BYTES = 256 << 10;

const input = new AvroInput();
const projected = new AvroOutput();

/** What the writers of a topic's partitions share. */
export interface Topic {
  readonly settings: SinkSettings;
  readonly store: TopicStore;
  readonly schemas: TableSchemas;
  readonly partitioner: Partitioner;
  readonly convert: Converter;
  readonly formatOf: (schema: RecordSchema) => ContainerFormat;
  readonly hive: HiveSync | undefined;
}

export class Writer<Input extends SinkRecord> implements PartitionWriter<Input> {
  /** Every record before this one is in a group or was skipped. */
  private position: number;
  private open: FileGroup | undefined;
  /** Where a commit would resume, were the open group dropped. */
  private openedAt = 0;
  private readonly complete: FileGroup[] = [];
  private completeFiles = 0;
  private completeBytes = 0;
  private readonly deadLetters: Promise<void>[] = [];
  /** The last commit. It goes on while the next files are filled, and whoever next waits for it gets its failure. */
  private committing: Promise<void> = Promise.resolve();
  private spent: { readonly error: unknown } | undefined;
  private readonly turns = new Turns(1);
  private readonly place: (value: Encoded, time: number) => string;
  private readonly flushSize: number;
  private readonly interval: number;

  constructor(
    private readonly topic: Topic,
    private readonly partition: number,
    private readonly log: CommitLog,
    private readonly hooks: WriterHooks<Input>,
  ) {
    this.position = log.nextOffset ?? -1;
    this.place = topic.partitioner.placer(partition);
    this.flushSize = topic.settings['flush.size'];
    this.interval = topic.settings['rotate.interval.ms'] ?? Infinity;
  }

  get committedOffset(): number | undefined {
    return this.log.nextOffset;
  }

  write(records: readonly Input[], nextOffset = -1): Promise<void> {
    return this.inTurn(async () => {
      let now = Date.now();
      this.rotateIfDue(now);
      for (let i = 0; i < records.length;) {
        const record = records[i]!;
        const wait = record.offset < this.position ? undefined : this.take(record, now);
        if (record.offset < this.position) i++;
        if (wait) await wait;
        if (this.completeFiles < MAX_COMMIT_FILES && this.completeBytes < MAX_COMMIT_BYTES) continue;
        await this.startCommit();
        this.rotateIfDue((now = Date.now()));
      }
      this.position = Math.max(this.position, nextOffset);
      if (this.complete.length > 0) await this.startCommit();
      // Holding on to the promises of a long run of bad records would take memory without limit.
      await this.settleDeadLetters();
    });
  }

  tick(): Promise<void> {
    return this.inTurn(async () => {
      this.rotateIfDue(Date.now());
      await this.commitAndWait();
    });
  }

  flush(): Promise<void> {
    return this.inTurn(async () => {
      this.rotate();
      await this.commitAndWait();
    });
  }

  abandon(): Promise<void> {
    this.spent ??= { error: new Error('The writer was abandoned.') };
    return this.turns.take(async () => {
      await this.committing.catch(() => {});
      this.rotate();
      await Promise.all(this.complete.splice(0).map((group) => group.discard()));
      await this.log.release();
    });
  }

  private inTurn(job: () => Promise<void>): Promise<void> {
    return this.turns.take(async () => {
      if (this.spent) throw this.spent.error;
      try {
        this.topic.hive?.throwIfRefused();
        await job().catch(rethrow);
      } catch (error) {
        this.spent ??= { error };
        throw error;
      }
    });
  }

  /** Moves `position` past the record, unless it must be given again once the returned promise has settled. */
  private take(record: Input, now: number): Promise<void> | undefined {
    const { convert, schemas, partitioner, settings } = this.topic;
    try {
      let value = record.value && convert(record.value, record);
      if (value instanceof Promise) return value;
      if (value === null) {
        if (settings['behavior.on.null.values'] === 'fail') throw new BadRecord('The value is null.', 'TASK_PUT');
        this.position = record.offset + 1;
        return undefined;
      }
      const plan = schemas.planFor(value.schema);
      if (!plan) return schemas.admit(value.schema);
      if (plan instanceof BadRecord) throw plan;
      if (plan.project) {
        projected.clear();
        plan.project(input.load(value.bytes, value.start, value.end), projected);
        value = encodedIn(projected, plan.schema);
      }
      const time = partitioner.timeOf?.(record, value) ?? now;
      return this.add(record.offset, plan.schema, value, this.place(value, time), time, now);
    } catch (error) {
      if (!(error instanceof BadRecord || error instanceof AvroError)) throw error;
      return this.skip(record, error instanceof BadRecord ? error : new BadRecord(`In the value, ${error.message}.`));
    }
  }

  private skip(record: Input, error: BadRecord): undefined {
    const delivery = this.hooks.badRecord(record, error);
    if (delivery) {
      // It may fail before we come to wait for it.
      delivery.catch(() => {});
      this.deadLetters.push(delivery);
    }
    this.position = record.offset + 1;
  }

  private add(
    offset: number,
    schema: RecordSchema,
    value: Encoded,
    directory: string,
    time: number,
    now: number,
  ): Promise<void> | undefined {
    if (this.open && (this.open.schema.text !== schema.text || time - this.open.firstTime >= this.interval))
      this.rotate();
    const group = (this.open ??= this.openGroup(offset, schema, time, now));
    const wait = group.add(directory, offset, value);
    this.position = offset + 1;
    if (group.records >= this.flushSize || group.files.size >= MAX_OPEN_FILES || group.spooled >= MAX_SPOOLED_BYTES)
      this.rotate();
    return wait;
  }

  private openGroup(offset: number, schema: RecordSchema, time: number, now: number): FileGroup {
    const { 'rotate.schedule.interval.ms': schedule, timezone } = this.topic.settings;
    const deadline = Math.min(now + this.interval, schedule ? nextScheduledTime(now, schedule, timezone) : Infinity);
    this.openedAt = offset;
    return new FileGroup(schema, this.topic.formatOf(schema), time, deadline);
  }

  private rotateIfDue(now: number): void {
    if (this.open && now >= this.open.deadline) this.rotate();
  }

  private rotate(): void {
    if (!this.open) return;
    this.complete.push(this.open);
    this.completeFiles += this.open.files.size;
    this.completeBytes += this.open.held + this.open.spooled;
    this.open = undefined;
  }

  private async settleDeadLetters(): Promise<void> {
    await Promise.all(this.deadLetters.splice(0));
  }

  private async commitAndWait(): Promise<void> {
    await this.startCommit();
    await this.committing;
  }

  /** Also records progress past records that were all skipped. */
  private async startCommit(): Promise<void> {
    await this.committing;
    const nextOffset = this.open ? this.openedAt : this.position;
    if (this.complete.length === 0 && (this.open || nextOffset <= (this.committedOffset ?? -1))) return;
    await this.settleDeadLetters();
    const groups = this.complete.splice(0);
    this.completeFiles = this.completeBytes = 0;
    this.committing = this.commit(groups, nextOffset).finally(() =>
      Promise.all(groups.map((group) => group.discard())),
    );
    this.committing.catch(() => {});
  }

  private async commit(groups: readonly FileGroup[], nextOffset: number): Promise<void> {
    const { store, settings, hive } = this.topic;
    const { partition } = this;
    const width = settings['filename.offset.zero.pad.width'];
    const files = groups.flatMap((group) =>
      [...group.files.values()].map((file) => ({
        directory: file.directory,
        path: `${file.directory}/${fileNameOf(store.table, { partition, first: file.first, last: file.last }, width)}`,
        content: group.contentOf(file),
      })),
    );
    await this.log.commit(files, nextOffset);
    if (files.length > 0) hive?.add(files.map(({ directory }) => directory));
  }
}
