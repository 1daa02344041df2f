import { ClusterError } from './error.js';
import { releaseReply } from './reply-buffer.js';
import {
  fetchPage,
  KEEP_ALIVE,
  requireComplete,
  requireCount,
  searchRequest,
  totalOf,
  type Page,
  type Target,
} from './search.js';

/** An abandoned request gets this long to return the id of its scroll, before it is cut off. */
const GRACE_MILLISECONDS = 500;

export type Decoder<Batch> = (reply: Buffer, hitsStart: number) => Batch;

/** One scroll, which keeps its next page in flight. */
class Slice {
  /** Settles to this slice when its page has come or failed. Absent after the last page. */
  arrival: Promise<Slice> | undefined;
  #page!: Promise<Page>;
  #scrollId: string | undefined;
  #total: number | undefined;
  #received = 0;
  readonly #cutOff = new AbortController();

  constructor(
    private readonly target: Target,
    body: object,
    private readonly pageSize: number,
  ) {
    const request = searchRequest(target, { ...body, size: pageSize, track_total_hits: true });
    this.#fetch({ ...request, query: { ...request.query, scroll: KEEP_ALIVE } });
  }

  async take<Batch extends { count: number }>(decode: Decoder<Batch>): Promise<Batch> {
    const { envelope, bytes, hitsStart } = await this.#page.catch(explainExpiry);
    requireComplete(envelope);
    const total = (this.#total ??= totalOf(envelope));
    this.arrival = undefined;
    if (this.#received + this.pageSize < total) {
      this.#fetchNext();
      // Lets the request leave before decoding takes the thread.
      await new Promise(setImmediate);
    }
    const batch = decode(bytes, hitsStart);
    releaseReply(bytes);
    this.#received += batch.count;
    if (batch.count === 0 || this.#received >= total) requireCount(this.#received, total);
    else if (!this.arrival) this.#fetchNext();
    return batch;
  }

  /** Waits for the request in flight, and returns the id to clear. */
  async abandon(): Promise<string | undefined> {
    const timer = setTimeout(() => this.#cutOff.abort(), GRACE_MILLISECONDS);
    await this.arrival;
    clearTimeout(timer);
    return this.#scrollId;
  }

  #fetchNext(): void {
    const body = { scroll: KEEP_ALIVE, scroll_id: this.#scrollId };
    this.#fetch({ method: 'POST', path: '_search/scroll', body, isRepeatable: false });
  }

  #fetch(request: Parameters<typeof fetchPage>[1]): void {
    this.#page = fetchPage(this.target, { ...request, signal: this.#cutOff.signal });
    this.arrival = this.#page.then(
      ({ envelope }) => {
        this.#scrollId = envelope._scroll_id ?? this.#scrollId;
        return this;
      },
      () => this,
    );
  }
}

function explainExpiry(error: unknown): never {
  if (!(error instanceof ClusterError) || error.type !== 'search_context_missing_exception') throw error;
  const reason = `it was not read for ${KEEP_ALIVE}, or its index or node is gone`;
  throw new ClusterError(`the scroll has expired in the cluster: ${reason}`, error.status, error.type);
}

async function clear({ cluster }: Target, slices: readonly Slice[]): Promise<void> {
  const ids = (await Promise.all(slices.map((slice) => slice.abandon()))).filter((id) => id !== undefined);
  if (ids.length === 0) return;
  // A scroll that cannot be cleared expires by itself.
  await cluster.bytes({ method: 'DELETE', path: '_search/scroll', body: { scroll_id: ids } }).catch(() => {});
}

/** Unlike Promise.race, leaves nothing attached to a promise that outlives the call. */
function firstArrival(arrivals: readonly Promise<Slice>[], signal: AbortSignal | undefined): Promise<Slice> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => reject(signal?.reason);
    signal?.addEventListener('abort', abort);
    for (const arrival of arrivals) {
      void arrival.then((slice) => {
        signal?.removeEventListener('abort', abort);
        resolve(slice);
      });
    }
  });
}

/** Every hit of a search, page by page as the slices deliver them. It fails rather than give fewer. */
export async function* scroll<Batch extends { count: number }>(
  target: Target,
  body: object,
  { pageSize, slices: max }: { pageSize: number; slices: number },
  decode: Decoder<Batch>,
): AsyncGenerator<Batch> {
  const slices = Array.from(
    { length: max },
    (_, id) => new Slice(target, max > 1 ? { ...body, slice: { id, max } } : body, pageSize),
  );
  try {
    // Once a page is out, every slice has taken its snapshot.
    for (const { arrival } of slices) await firstArrival([arrival!], target.signal);
    for (;;) {
      const arrivals = slices.flatMap(({ arrival }) => arrival ?? []);
      if (arrivals.length === 0) return;
      const slice = await firstArrival(arrivals, target.signal);
      // The slice just served goes last, so that none is left to expire behind a slow reader.
      slices.push(...slices.splice(slices.indexOf(slice), 1));
      const batch = await slice.take(decode);
      if (batch.count > 0) yield batch;
    }
  } finally {
    void clear(target, slices);
  }
}
