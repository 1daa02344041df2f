import { BulkBody, type Refusal } from '../elastic/bulk.js';
import type { Cluster } from '../elastic/cluster.js';
import type { Bytes } from './content.js';
import type { InputFile, Job, JobCounts, JobEvents, Reject } from './contract.js';
import { Batch, Pipeline } from './pipeline.js';
import { ACTION_START, RowEncoder, type Unfit } from './rows/encoder.js';
import { feed, RecordReader } from './rows/records.js';

/** Also knows where each row came from, and which rows between them were not sent. */
class RowBatch extends Batch {
  readonly paths: string[] = [];
  readonly offsets: number[] = [];
  readonly lines: number[] = [];
  /** `before` is the position of the next row that is sent. */
  unfit: { readonly before: number; readonly reject: Reject }[] = [];
  unfitSize = 0;

  override clear(): void {
    super.clear();
    this.unfit = [];
    this.unfitSize = 0;
  }
}

/** Encodes rows and sends them in bulk. Each row ends up counted as indexed, or given to `onRejects`. */
export class Shipper {
  readonly #encoder: RowEncoder;
  readonly #pipeline: Pipeline<RowBatch>;
  readonly #counts: JobCounts = {};
  #path = '';

  constructor(
    cluster: Cluster,
    private readonly job: Pick<Job, 'index' | 'format' | 'batch'>,
    private readonly events: JobEvents,
  ) {
    this.#encoder = new RowEncoder(job.format);
    this.#pipeline = new Pipeline(cluster, job.index, RowBatch, (batch, refusals) => this.#settle(batch, refusals));
  }

  open(file: InputFile): void {
    this.#path = file.path;
    this.#counts[file.path] ??= { indexed: 0, rejected: 0 };
    this.#encoder.open(file);
  }

  /** Before starting at byte `start` of the open file, learns what its first rows say of the rest. Sends nothing. */
  async skipTo(start: number, content: Bytes): Promise<void> {
    const [reader, discarded] = [new RecordReader(this.job.format, this.#path), new BulkBody()];
    for await (const _ of feed(reader, content)) {
      while (reader.next()) {
        if (reader.offset >= start || this.#encoder.layout.isKnown) return;
        this.#encoder.encode(reader.bytes, reader.start, reader.end, reader.offset, discarded);
      }
    }
  }

  /** Takes a line without its line end, and keeps no hold on the bytes. True means: await `flush` now. */
  add(bytes: Buffer, start: number, end: number, offset: number, line: number): boolean {
    const { batch } = this.#pipeline;
    const { body } = batch;
    const position = body.count;
    const unfit = this.#encoder.encode(bytes, start, end, offset, body);
    if (unfit) {
      batch.unfit.push({ before: position, reject: this.#reject(this.#path, offset, line, unfit) });
      batch.unfitSize += unfit.bulk.length;
    } else if (body.count > position) {
      batch.paths[position] = this.#path;
      batch.offsets[position] = offset;
      batch.lines[position] = line;
      if (this.job.format.idField !== undefined) batch.idHashes.add(this.#encoder.idHash);
    }
    return body.isFull(this.job.batch - batch.unfit.length, batch.unfitSize);
  }

  /** Reads a whole file. */
  async ship(file: InputFile, content: Bytes): Promise<void> {
    const reader = new RecordReader(this.job.format, file.path);
    this.open(file);
    for await (const _ of feed(reader, content)) {
      while (reader.next())
        if (this.add(reader.bytes, reader.start, reader.end, reader.offset, reader.line)) await this.flush();
    }
  }

  flush(): Promise<void> {
    return this.#pipeline.flush();
  }

  async finish(): Promise<JobCounts> {
    await this.#pipeline.finish();
    const { warning } = this.#encoder.layout;
    if (warning) await this.events.onWarning(warning);
    return this.#counts;
  }

  abandon(): Promise<void> {
    return this.#pipeline.abandon();
  }

  #reject(file: string, offset: number, line: number, { reason, bulk, base64 }: Unfit): Reject {
    const action = `${ACTION_START}"_index":${JSON.stringify(this.job.index)},`;
    return { file, offset, line, reason, bulk: action + bulk.slice(ACTION_START.length), base64 };
  }

  async #settle({ body, paths, offsets, lines, unfit }: RowBatch, refusals: readonly Refusal[]): Promise<void> {
    for (let position = 0; position < body.count; position++) this.#counts[paths[position]!]!.indexed++;
    const refused = refusals.map(({ position, reason }) => {
      const bulk = body.item(position).toString();
      this.#counts[paths[position]!]!.indexed--;
      const reject = this.#reject(paths[position]!, offsets[position]!, lines[position]!, { reason, bulk });
      return { before: position + 0.5, reject };
    });
    const rejects = [...unfit, ...refused].sort((a, b) => a.before - b.before).map(({ reject }) => reject);
    for (const { file } of rejects) this.#counts[file]!.rejected++;
    if (rejects.length > 0) await this.events.onRejects(rejects);
    this.events.onProgress(body.count + unfit.length, 0);
  }
}
