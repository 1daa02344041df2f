import { parseReply, pathOf, type Cluster, type ClusterRequest } from './cluster.js';
import type { Query } from './dsl.js';
import { ClusterError, describeCause, type Cause } from './error.js';
import { traitsOf } from './traits.js';

/** Where searches go, and on whose behalf. */
export interface Target {
  readonly cluster: Cluster;
  /** An index, alias, data stream or pattern. */
  readonly index: string;
  /** Only the shards of one number, and of those perhaps the copies on one node. */
  readonly shard?: { readonly number: number; readonly node?: string };
  readonly signal?: AbortSignal;
  /** Told the size of each reply. */
  readonly onReply?: (bytes: number) => void;
}

function allowedKeepAlive({ cluster }: Target): number {
  return Math.min(cluster.keepAlive, traitsOf(cluster).maxKeepAlive);
}

/** How long the cluster is to keep a snapshot between two requests, as it spells a time. */
export function keepAliveOf(target: Target): string {
  const keepAlive = allowedKeepAlive(target);
  if (keepAlive % 60_000 === 0) return `${keepAlive / 60_000}m`;
  return keepAlive % 1000 === 0 ? `${keepAlive / 1000}s` : `${keepAlive}ms`;
}

/** A snapshot whose reader has paused is renewed this often, which leaves time for a slow request. */
export function renewalInterval(target: Target): number {
  return allowedKeepAlive(target) / 3;
}

export interface Envelope {
  readonly _scroll_id?: string;
  readonly timed_out?: boolean;
  readonly _shards?: {
    readonly total: number;
    readonly successful: number;
    readonly failed: number;
    readonly failures?: readonly { readonly index?: string; readonly reason?: Cause }[];
  };
  readonly _clusters?: { readonly total: number; readonly successful: number };
  /** Version 6 gives the total as a bare number. */
  readonly hits?: { readonly total?: number | { readonly value: number } };
}

export function searchRequest({ cluster, index, shard, signal }: Target, body: object): ClusterRequest {
  const copies = shard?.node === undefined ? '' : `|_prefer_nodes:${shard.node}`;
  const preference = shard ? `_shards:${shard.number}${copies}` : cluster.preference;
  const frozen = traitsOf(cluster).hasFrozenIndices ? { ignore_throttled: 'false' } : undefined;
  const query = { allow_partial_search_results: 'false', preference, ...frozen };
  return { method: 'POST', path: pathOf(index, '_search'), query, body, signal };
}

/** The cluster reports a partial result as a success. */
export function requireComplete({ timed_out, _shards, _clusters }: Envelope): void {
  if (!_shards) throw new ClusterError('the reply to a search does not say which shards answered');
  if (timed_out) throw new ClusterError('the search timed out in the cluster, so its result is partial');
  if (_shards.failed > 0 || _shards.successful < _shards.total) {
    const cause = _shards.failures?.[0]?.reason;
    const lost = Math.max(_shards.failed, _shards.total - _shards.successful);
    throw new ClusterError(`${lost} of ${_shards.total} shards failed${cause ? `: ${describeCause(cause)}` : ''}`);
  }
  if (_clusters && _clusters.successful < _clusters.total) throw new ClusterError('a remote cluster did not answer');
}

export function requireCount(received: number, expected: number): void {
  if (received !== expected) throw new ClusterError(`the cluster returned ${received} of ${expected} documents`, 200);
}

export function totalOf({ hits }: Envelope): number {
  const total = typeof hits?.total === 'object' ? hits.total.value : hits?.total;
  if (total === undefined) throw new ClusterError('the reply to a search lacks its total');
  return total;
}

/** A search for aggregations and a total, without hits. */
export async function summarize<Aggregations>(
  target: Target,
  query: Query,
  rest?: { aggs?: object; terminate_after?: number },
): Promise<{ total: number; aggregations: Aggregations | undefined }> {
  const bytes = await target.cluster.bytes(searchRequest(target, { size: 0, track_total_hits: true, query, ...rest }));
  target.onReply?.(bytes.length);
  const reply = parseReply<Envelope & { aggregations?: Aggregations }>(bytes.toString());
  requireComplete(reply);
  // A table is counted before its hits are read.
  traitsOf(target.cluster).isVersion6 = typeof reply.hits?.total === 'number';
  return { total: totalOf(reply), aggregations: reply.aggregations };
}

export async function count(target: Target, query: Query): Promise<number> {
  return (await summarize(target, query)).total;
}

/** A reply whose hits are left as bytes. */
export interface Page {
  readonly envelope: Envelope;
  readonly bytes: Buffer;
  /** The offset of the `[` that opens the hits. */
  readonly hitsStart: number;
}

const HITS_KEY = '"hits":[';

/** Parses only what precedes the hits. Inside a JSON string the quotes of HITS_KEY would be escaped. */
export async function fetchPage(target: Target, request: ClusterRequest): Promise<Page> {
  const bytes = await target.cluster.bytes(request);
  target.onReply?.(bytes.length);
  const key = bytes.indexOf(HITS_KEY);
  if (key < 0) throw new ClusterError('the reply to a search lacks its hits');
  const hitsStart = key + HITS_KEY.length - 1;
  return { envelope: parseReply<Envelope>(`${bytes.toString('utf8', 0, hitsStart)}[]}}`), bytes, hitsStart };
}
