import { BulkBody, sendBulk, type Refusal } from '../elastic/bulk.js';
import type { Cluster } from '../elastic/cluster.js';

/** Enough to keep the cluster busy while the next batch is encoded. */
export const BULKS_IN_FLIGHT = 3;

/** Rows on their way. Batches are reused, so a steady load allocates nothing. */
export class Batch {
  readonly body = new BulkBody();
  /** Of those ids that another row may have too. */
  readonly idHashes = new Set<number>();

  clear(): void {
    this.body.clear();
    this.idHashes.clear();
  }

  sharesIdWith({ idHashes }: Batch): boolean {
    for (const hash of idHashes) if (this.idHashes.has(hash)) return true;
    return false;
  }
}

/** Keeps several bulk requests under way, and hands each batch to `settle` in the order in which they were filled. */
export class Pipeline<Rows extends Batch> {
  /** The one to fill. */
  batch: Rows;
  /** A failure is held as a value, since nobody awaits it until the earlier batches are settled. */
  readonly #inFlight: { readonly batch: Rows; readonly outcome: Promise<Refusal[] | Error> }[] = [];
  readonly #spare: Rows[] = [];

  /** Without an index, each row names its own. */
  constructor(
    private readonly cluster: Cluster,
    private readonly index: string | undefined,
    private readonly Rows: new () => Rows,
    private readonly settle: (batch: Rows, refusals: readonly Refusal[]) => Promise<void> | void,
  ) {
    this.batch = new Rows();
  }

  async flush(): Promise<void> {
    const { batch } = this;
    // Of two rows with one key the later must win, so it may not overtake.
    while (this.#inFlight.length >= BULKS_IN_FLIGHT || this.#inFlight.some((sent) => sent.batch.sharesIdWith(batch)))
      await this.#settleOldest();
    const outcome = sendBulk(this.cluster, this.index, batch.body).catch((error: Error) => error);
    this.#inFlight.push({ batch, outcome });
    this.batch = this.#spare.pop() ?? new this.Rows();
    // Lets the request leave before encoding takes the thread.
    await new Promise(setImmediate);
  }

  async finish(): Promise<void> {
    await this.flush();
    while (this.#inFlight.length > 0) await this.#settleOldest();
  }

  /** After a failure, waits until nothing is being written any more. */
  async abandon(): Promise<void> {
    for (const { outcome } of this.#inFlight.splice(0)) await outcome;
  }

  async #settleOldest(): Promise<void> {
    const { batch, outcome } = this.#inFlight.shift()!;
    const refusals = await outcome;
    if (refusals instanceof Error) throw refusals;
    await this.settle(batch, refusals);
    batch.clear();
    this.#spare.push(batch);
  }
}
