import type { ClusterRequest } from './cluster.js';
import { ClusterError } from './error.js';
import { PageStore } from './page-store.js';
import { releaseReply } from './reply-buffer.js';
import {
  fetchPage,
  keepAliveOf,
  renewalInterval,
  requireComplete,
  requireCount,
  searchRequest,
  totalOf,
  type Page,
  type Target,
} from './search.js';

/** An abandoned request gets this long to return the id of its scroll, before it is cut off. */
const GRACE_MILLISECONDS = 500;

export interface Counted {
  readonly count: number;
  /** Further hits that were only padding. */
  readonly skipped?: number;
}

/** With `isPadded`, only the hits that name a query are wanted. */
export type Decoder<Batch> = (reply: Buffer, hitsStart: number, isPadded?: boolean) => Batch;

/** A page that has come, and is in memory or on disk. */
type Held = () => Page | Promise<Page>;

const isEmpty = ({ bytes, hitsStart }: Page): boolean => bytes[hitsStart + 1] === ']'.charCodeAt(0);

/**
 * One scroll, which keeps its next page in flight. Only a fetch keeps a scroll alive, so while the reader pauses, a
 * page is fetched now and then and put on disk.
 */
class Slice {
  /** Settles to this slice when its next page has come or failed. Absent after the last page. */
  arrival: Promise<Slice> | undefined;
  readonly #pages: Promise<Held>[] = [];
  readonly #store = new PageStore();
  #renewal: NodeJS.Timeout | undefined;
  #isOver = false;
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
    this.#fetch({ ...request, query: { ...request.query, scroll: keepAliveOf(target) } });
    this.#expectPage();
  }

  async take<Batch extends Counted>(decode: Decoder<Batch>): Promise<Batch> {
    const held = await this.#pages.shift()!.catch((error: unknown) => explainKeepAlive(error, this.target));
    const { envelope, bytes, hitsStart } = await held();
    requireComplete(envelope);
    const total = (this.#total ??= totalOf(envelope));
    this.arrival = undefined;
    if (this.#received + this.pageSize < total) {
      this.#expectPage();
      // Lets the request leave before decoding takes the thread.
      await new Promise(setImmediate);
    }
    const batch = decode(bytes, hitsStart);
    releaseReply(bytes);
    const hits = batch.count + (batch.skipped ?? 0);
    this.#received += hits;
    if (hits === 0 || this.#received >= total) {
      requireCount(this.#received, total);
      this.#isOver = true;
    } else if (!this.arrival) this.#expectPage();
    return batch;
  }

  /** Waits for the request in flight, and returns the id to clear. */
  async abandon(): Promise<string | undefined> {
    this.#isOver = true;
    const timer = setTimeout(() => this.#cutOff.abort(), GRACE_MILLISECONDS);
    await Promise.allSettled(this.#pages);
    clearTimeout(timer);
    clearTimeout(this.#renewal);
    this.#store.close();
    return this.#scrollId;
  }

  #expectPage(): void {
    if (this.#pages.length === 0) this.#fetchNext();
    const arrived = (): Slice => this;
    this.arrival = this.#pages[0]!.then(arrived, arrived);
  }

  #fetchNext(): void {
    const body = { scroll: keepAliveOf(this.target), scroll_id: this.#scrollId };
    this.#fetch({ method: 'POST', path: '_search/scroll', body, isRepeatable: false });
  }

  #fetch(request: ClusterRequest): void {
    clearTimeout(this.#renewal);
    const isAhead = this.#pages.length > 0;
    const held = fetchPage(this.target, { ...request, signal: this.#cutOff.signal }).then((page) => {
      this.#scrollId = page.envelope._scroll_id ?? this.#scrollId;
      return this.#hold(page, isAhead);
    });
    // It fails the read only when its turn comes.
    held.catch(() => {});
    this.#pages.push(held);
  }

  async #hold(page: Page, isAhead: boolean): Promise<Held> {
    const readBack = isAhead ? await this.#store.put(page.bytes) : undefined;
    // With no room on disk, the scroll is left to expire, rather than to fill the memory.
    if (!isEmpty(page) && (readBack || !isAhead)) {
      this.#renewal = setTimeout(() => {
        if (!this.#isOver && !this.target.signal?.aborted) this.#fetchNext();
      }, renewalInterval(this.target)).unref();
    }
    return readBack ? onDisk(page, readBack) : inMemory(page);
  }
}

// Made out here, so that a page on disk shares no scope with its bytes.
const inMemory =
  (page: Page): Held =>
  () =>
    page;
const onDisk =
  ({ envelope, hitsStart }: Page, readBack: () => Promise<Buffer>): Held =>
  async () => ({ envelope, hitsStart, bytes: await readBack() });

function explainKeepAlive(error: unknown, target: Target): never {
  if (!(error instanceof ClusterError)) throw error;
  const { status, type } = error;
  if (type !== 'search_context_missing_exception') throw error;
  const reason = `its index or node is gone, or it could not be renewed for ${keepAliveOf(target)}`;
  throw new ClusterError(`the scroll has expired in the cluster: ${reason}`, status, type);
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

/** Slices of the shards, or whole indices to a slice, named with commas between. */
export type Slicing = number | readonly string[];

function openSlices(target: Target, body: object, pageSize: number, slicing: Slicing): Slice[] {
  if (typeof slicing !== 'number') return slicing.map((index) => new Slice({ ...target, index }, body, pageSize));
  const max = slicing;
  return Array.from(
    { length: max },
    (_, id) => new Slice(target, max > 1 ? { ...body, slice: { id, max } } : body, pageSize),
  );
}

/** Every hit of a search, page by page as the slices deliver them. It fails rather than give fewer. */
export async function* scroll<Batch extends Counted>(
  target: Target,
  body: object,
  { pageSize, slices: slicing }: { pageSize: number; slices: Slicing },
  decode: Decoder<Batch>,
): AsyncGenerator<Batch> {
  const slices = openSlices(target, body, pageSize, slicing);
  const release = target.cluster.holdSnapshot();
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
    void clear(target, slices).then(release);
  }
}
