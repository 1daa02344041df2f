import { Backoff, type RetryPolicy } from '../config/backoff.js';
import { parseReply, pathOf, type Cluster } from './cluster.js';
import { ClusterError, describeCause, type Cause } from './error.js';
import { traitsOf } from './traits.js';

export const MAX_ID_BYTES = 512;
/** Nobody waits at a prompt for a load. A full disk answers 429 too, so the wait has an end. */
export const PATIENT_RETRY: RetryPolicy = { retries: Infinity, firstDelay: 100, maxDelay: 10_000, maxTime: 300_000 };
const MAX_BODY_BYTES = 8 << 20;

/** The lines of a bulk request, and where each item ends. It can be cleared and filled again. */
export class BulkBody {
  length = 0;
  count = 0;
  #bytes = Buffer.allocUnsafe(1 << 16);
  readonly #ends: number[] = [];

  get bytes(): Buffer {
    return this.#bytes.subarray(0, this.length);
  }

  /** Gives a buffer with that much room after `length`. What is written there counts once `endItem` is called. */
  reserve(size: number): Buffer {
    if (this.length + size > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(Math.max(this.length + size, 2 * this.#bytes.length));
      larger.set(this.bytes);
      this.#bytes = larger;
    }
    return this.#bytes;
  }

  endItem(end: number): void {
    this.#ends[this.count++] = this.length = end;
  }

  /** The lines end with their newlines. */
  add(lines: string): void {
    this.endItem(this.length + this.reserve(Buffer.byteLength(lines)).write(lines, this.length));
  }

  item(position: number): Buffer {
    return this.#bytes.subarray(position === 0 ? 0 : this.#ends[position - 1], this.#ends[position]);
  }

  /** `otherBytes` are held along with the body. */
  isFull(maxCount: number, otherBytes = 0): boolean {
    return this.count >= maxCount || this.length + otherBytes >= MAX_BODY_BYTES;
  }

  clear(): void {
    this.length = this.count = 0;
  }
}

/** An item that the cluster will never take as it is. */
export interface Refusal {
  readonly position: number;
  readonly reason: string;
}

interface ItemResult {
  readonly status: number;
  readonly error?: Cause;
}

interface BulkReply {
  readonly errors?: boolean;
  readonly items?: readonly Record<string, ItemResult>[];
}

function verdictOf({ status, error }: ItemResult): 'done' | 'again' | 'refused' | 'stop' {
  // A conflict means that the cluster holds a later version than the item knew of.
  if (!error || status === 409) return 'done';
  if (status === 429 || status >= 500) return 'again';
  // These are faults of the index or of our rights, which every row would meet.
  return status === 400 && error.type !== 'index_closed_exception' ? 'refused' : 'stop';
}

/** The outer cause names the field, and the innermost says what is wrong with it. */
function reasonOf(error: Cause): string {
  const reason = error.caused_by ? `${error.reason}: ${describeCause(error)}` : describeCause(error);
  return reason.slice(0, 1000);
}

class Delivery {
  readonly refusals: Refusal[] = [];

  constructor(
    private readonly cluster: Cluster,
    private readonly path: string,
    private readonly body: BulkBody,
  ) {}

  /** Without positions, sends every item. */
  async send(positions?: readonly number[]): Promise<void> {
    const backoff = new Backoff(PATIENT_RETRY);
    for (;;) {
      const results = await this.#post(positions);
      const again: number[] = [];
      let failure: ClusterError | undefined;
      for (const [at, result] of results.entries()) {
        const position = positions?.[at] ?? at;
        const verdict = verdictOf(result);
        if (verdict === 'done') continue;
        if (verdict === 'refused') this.refusals.push({ position, reason: reasonOf(result.error!) });
        else failure ??= itemError(result);
        if (verdict === 'stop') throw itemError(result);
        if (verdict === 'again') again.push(position);
      }
      if (!failure) return;
      if (!(await backoff.wait())) throw failure;
      positions = again;
    }
  }

  /** Gives the items' results, or none if all are settled. */
  async #post(positions?: readonly number[]): Promise<ItemResult[]> {
    const { cluster, path, body } = this;
    const traits = traitsOf(cluster);
    const type = traits.isVersion6 ? { type: '_doc' } : undefined;
    let reply: Buffer;
    try {
      reply = await cluster.bytes({
        method: 'POST',
        path,
        query: { filter_path: 'errors,items.*.status,items.*.error', ...type },
        body: positions ? Buffer.concat(positions.map((position) => body.item(position))) : body.bytes,
        contentType: 'application/x-ndjson',
        retry: PATIENT_RETRY,
      });
    } catch (error) {
      if (!type && error instanceof ClusterError && error.message.includes('type is missing')) {
        traits.isVersion6 = true;
        return this.#post(positions);
      }
      if (!(error instanceof ClusterError) || error.status !== 413) throw error;
      await this.#sendHalves(positions ?? Array.from({ length: body.count }, (_, position) => position));
      return [];
    }
    if (reply.toString('latin1', 0, 16) === '{"errors":false,') return [];
    const { items } = parseReply<BulkReply>(reply.toString());
    const count = positions?.length ?? body.count;
    if (items?.length !== count)
      throw new ClusterError(`the cluster answered for ${items?.length ?? 0} of ${count} rows`);
    return items.map((item) => Object.values(item)[0]!);
  }

  async #sendHalves(positions: readonly number[]): Promise<void> {
    if (positions.length === 1) {
      this.refusals.push({ position: positions[0]!, reason: 'the row is larger than the cluster takes in a request' });
      return;
    }
    await this.send(positions.slice(0, positions.length >> 1));
    await this.send(positions.slice(positions.length >> 1));
  }
}

function itemError({ status, error = {} }: ItemResult): ClusterError {
  return new ClusterError(`the cluster answered ${status} for a row: ${describeCause(error)}`, status, error.type);
}

/**
 * Resolves once every item is stored or refused for good. Items may be sent more than once, so each needs its id.
 * Without an index, each names its own.
 */
export async function sendBulk(cluster: Cluster, index: string | undefined, body: BulkBody): Promise<Refusal[]> {
  const delivery = new Delivery(cluster, index === undefined ? '_bulk' : pathOf(index, '_bulk'), body);
  if (body.count > 0) await delivery.send();
  return delivery.refusals.sort((a, b) => a.position - b.position);
}
