import { BulkBody, sendBulk, type Refusal } from '../elastic/bulk.js';
import type { Cluster } from '../elastic/cluster.js';
import { type InputFile, type Job, type JobCounts, type JobEvents, type Reject } from './contract.js';
import { ACTION_START, RowEncoder, type Unfit } from './rows/encoder.js';
import { feed, RecordReader } from './rows/records.js';

/** Enough to keep the cluster busy while the next batch is encoded. */
export const BULKS_IN_FLIGHT = 3;

/** Rows on their way, with where each came from. Batches are reused, so a steady load allocates nothing. */
class Batch {
  readonly body = new BulkBody();
  readonly paths: string[] = [];
  readonly offsets: number[] = [];
  readonly lines: (number | undefined)[] = [];
  readonly idHashes = new Set<number>();
  /** `before` is the position of the next row that is sent. */
  unfit: { readonly before: number; readonly reject: Reject }[] = [];
  unfitSize = 0;
  /** Holds a failure as a value, since nobody awaits it until the earlier batches are settled. */
  outcome: Promise<Refusal[] | Error> = Promise.resolve([]);

  clear(): void {
    this.body.clear();
    this.idHashes.clear();
    this.unfit = [];
    this.unfitSize = 0;
  }

  sharesIdWith({ idHashes }: Batch): boolean {
    for (const hash of idHashes) if (this.idHashes.has(hash)) return true;
    return false;
  }
}

/** Encodes rows and sends them in bulk. Each row ends up counted as indexed, or given to `onRejects`. */
export class Shipper {
  readonly #encoder: RowEncoder;
  readonly #counts: JobCounts = {};
  readonly #inFlight: Batch[] = [];
  readonly #spare: Batch[] = [];
  #batch = new Batch();
  #path = '';

  constructor(
    private readonly cluster: Cluster,
    private readonly job: Pick<Job, 'index' | 'format' | 'batch'>,
    private readonly events: JobEvents,
  ) {
    this.#encoder = new RowEncoder(job.format);
  }

  open(file: InputFile, isAtStart: boolean): void {
    this.#path = file.path;
    this.#counts[file.path] ??= { indexed: 0, rejected: 0 };
    this.#encoder.open(file, isAtStart);
  }

  /** Takes a line without its line end, and keeps no hold on the bytes. True means: await `flush` now. */
  add(bytes: Buffer, start: number, end: number, offset: number, line?: number): boolean {
    const batch = this.#batch;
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

  /** Reads a whole file, given its bytes after gunzip. */
  async ship(file: InputFile, chunks: AsyncIterable<Buffer>): Promise<void> {
    const reader = new RecordReader(this.job.format, file.path);
    this.open(file, true);
    for await (const _ of feed(reader, chunks)) {
      while (reader.next())
        if (this.add(reader.bytes, reader.start, reader.end, reader.offset, reader.line)) await this.flush();
    }
  }

  async flush(): Promise<void> {
    const batch = this.#batch;
    // Of two rows with one key the later must win, so it may not overtake.
    while (this.#inFlight.length >= BULKS_IN_FLIGHT || this.#inFlight.some((sent) => sent.sharesIdWith(batch)))
      await this.#settleOldest();
    batch.outcome = sendBulk(this.cluster, this.job.index, batch.body).catch((error: Error) => error);
    this.#inFlight.push(batch);
    this.#batch = this.#spare.pop() ?? new Batch();
    // Lets the request leave before encoding takes the thread.
    await new Promise(setImmediate);
  }

  async finish(): Promise<JobCounts> {
    await this.flush();
    while (this.#inFlight.length > 0) await this.#settleOldest();
    return this.#counts;
  }

  /** After a failure, waits until nothing is being written any more. */
  async abandon(): Promise<void> {
    for (const { outcome } of this.#inFlight.splice(0)) await outcome;
  }

  #reject(file: string, offset: number, line: number | undefined, { reason, bulk, base64 }: Unfit): Reject {
    const action = `${ACTION_START}"_index":${JSON.stringify(this.job.index)},`;
    return { file, offset, line, reason, bulk: action + bulk.slice(ACTION_START.length), base64 };
  }

  async #settleOldest(): Promise<void> {
    const batch = this.#inFlight.shift()!;
    const { body, paths, offsets, lines, unfit } = batch;
    const refusals = await batch.outcome;
    if (refusals instanceof Error) throw refusals;
    for (let position = 0; position < body.count; position++) this.#counts[paths[position]!]!.indexed++;
    const refused = refusals.map(({ position, reason }) => {
      const bulk = body.item(position).toString();
      this.#counts[paths[position]!]!.indexed--;
      const reject = this.#reject(paths[position]!, offsets[position]!, lines[position], { reason, bulk });
      return { before: position + 0.5, reject };
    });
    const rejects = [...unfit, ...refused].sort((a, b) => a.before - b.before).map(({ reject }) => reject);
    for (const { file } of rejects) this.#counts[file]!.rejected++;
    if (rejects.length > 0) await this.events.onRejects(rejects);
    this.events.onProgress(body.count + unfit.length, 0);
    batch.clear();
    this.#spare.push(batch);
  }
}
