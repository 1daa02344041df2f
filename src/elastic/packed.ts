import { parseReply, pathOf } from './cluster.js';
import { allOf, type Query } from './dsl.js';
import { ClusterError, optional } from './error.js';
import { releaseReply } from './reply-buffer.js';
import type { Counted, Decoder } from './scroll.js';
import {
  keepAliveOf,
  renewalInterval,
  requireComplete,
  requireCount,
  totalOf,
  type Envelope,
  type Target,
} from './search.js';
import { learnKeepAlive } from './traits.js';

/**
 * Hits cost the cluster over twice as much as their doc values do. Where OpenSearch allows scripts, one packs the values
 * into a string, for a range of sequence numbers at a time. A point in time gives all ranges the same documents.
 */

export interface Packing {
  readonly fields: readonly string[];
  readonly shards: number;
  /** The most documents that one reply may hold. */
  readonly size: number;
}

/** A value is `+` and its text, or `-` for none, and then DEL. A DEL within the text is followed by `!`. */
const PACK = `StringBuilder out = state.out;
for (String field : (List) params.fields) {
  List values = doc[field];
  if (values.isEmpty()) { out.append('-\x7f'); continue; }
  Object value = values.get(0);
  if (value instanceof String) value = ((String) value).replace('\x7f', '\x7f!');
  else if (!(value instanceof Number || value instanceof Boolean)) value = ((def) value).toInstant().toEpochMilli();
  out.append((char) '+').append(value).append((char) 127);
}`;
const PACKED_KEY = '"packed":{"value":[';
const EXTENT = { first: { min: { field: '_seq_no' } }, last: { max: { field: '_seq_no' } } };
const IN_FLIGHT = 2;
/** Ranges that are emptier than this take more requests than a scroll would. */
const MIN_FILL = 0.05;

type Search = (query: Query, aggs: object) => Promise<Buffer>;

function packing(fields: readonly string[]): object {
  const scripts = {
    init_script: 'state.out = new StringBuilder()',
    map_script: PACK,
    combine_script: 'state.out.toString()',
  };
  // A shard that the query cannot match has no state.
  return {
    packed: {
      scripted_metric: { params: { fields }, ...scripts, reduce_script: 'states.removeIf(Objects::isNull); states' },
    },
  };
}

function unpack<Batch extends Counted>(bytes: Buffer, decode: Decoder<Batch>): Batch {
  const key = bytes.indexOf(PACKED_KEY);
  if (key < 0) throw new ClusterError('the reply to a search lacks its packed values');
  const start = key + PACKED_KEY.length - 1;
  const envelope = parseReply<Envelope>(`${bytes.toString('utf8', 0, start)}[]}}}`);
  requireComplete(envelope);
  const batch = decode(bytes, start);
  releaseReply(bytes);
  requireCount(batch.count, totalOf(envelope));
  return batch;
}

async function* readRanges<Batch extends Counted>(
  search: Search,
  query: Query,
  extent: Buffer,
  { fields, shards, size }: Packing,
  decode: Decoder<Batch>,
): AsyncGenerator<Batch, boolean> {
  const reply = parseReply<Envelope & { aggregations?: Record<'first' | 'last', { value: number | null }> }>(
    extent.toString(),
  );
  requireComplete(reply);
  const [total, last] = [totalOf(reply), reply.aggregations?.last.value ?? 0];
  let next = reply.aggregations?.first.value ?? 0;
  // No two documents of a shard have the same sequence number.
  const width = Math.max(1, Math.floor(size / shards));
  if (total < (last - next) * shards * MIN_FILL) return false;

  const requests: Promise<Buffer>[] = [];
  let received = 0;
  while (next <= last || requests.length > 0) {
    for (; next <= last && requests.length < IN_FLIGHT; next += width) {
      requests.push(search(allOf([query, { range: { _seq_no: { gte: next, lt: next + width } } }]), packing(fields)));
      // If the reader stops, nobody will await it.
      requests.at(-1)!.catch(() => {});
    }
    const batch = unpack(await requests.shift()!, decode);
    received += batch.count;
    if (batch.count > 0) yield batch;
  }
  requireCount(received, total);
  return true;
}

/** Returns false, having read nothing, where a scroll must do. */
export async function* readPacked<Batch extends Counted>(
  target: Target,
  query: Query,
  options: Packing,
  decode: Decoder<Batch>,
): AsyncGenerator<Batch, boolean> {
  const { cluster, index, signal, onReply } = target;
  const opening = {
    keep_alive: keepAliveOf(target),
    preference: cluster.preference,
    allow_partial_pit_creation: 'false',
  };
  const release = cluster.holdSnapshot();
  // It is never cut off, or its id would be lost.
  const id = (
    await optional(
      cluster.json<{ pit_id?: string }>({
        method: 'POST',
        path: pathOf(index, '_search', 'point_in_time'),
        query: opening,
      }),
    ).catch((error: unknown) => {
      release();
      throw error;
    })
  )?.pit_id;
  if (id === undefined) {
    release();
    return false;
  }
  const search: Search = async (part, aggs) => {
    const body = { size: 0, track_total_hits: true, pit: { id, keep_alive: keepAliveOf(target) }, query: part, aggs };
    const settings = { allow_partial_search_results: 'false', request_cache: 'false' };
    const bytes = await cluster.bytes({ method: 'POST', path: '_search', query: settings, body, signal });
    onReply?.(bytes.length);
    return bytes;
  };
  const first = (): Promise<Buffer> => search(query, EXTENT);
  // Searches have a limit on the keep-alive of their own, which may be lower than that of the opening.
  const extent = first().catch((error: unknown) => (learnKeepAlive(cluster, error) ? first() : Promise.reject(error)));
  // The reader may pause for longer than the keep-alive. If this fails, so does the next range.
  const renew = (): void => void search({ match_none: {} }, {}).catch(() => {});
  let renewal: NodeJS.Timeout | undefined;
  try {
    const reply = await extent;
    renewal = setInterval(renew, renewalInterval(target)).unref();
    return yield* readRanges(search, query, reply, options, decode);
  } finally {
    clearInterval(renewal);
    // One that cannot be deleted expires by itself.
    cluster.bytes({ method: 'DELETE', path: '_search/point_in_time', body: { pit_id: [id] } }).then(release, release);
  }
}
