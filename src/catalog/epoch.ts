import { randomUUID } from 'node:crypto';
import { pathOf } from '../elastic/cluster.js';
import { allOf, anyOf, matchAll, type Query } from '../elastic/dsl.js';
import { optional } from '../elastic/error.js';
import { count, summarize, type Target } from '../elastic/search.js';
import { lacksSequenceNumbers } from '../elastic/traits.js';
import type { Table } from './table.js';

interface ShardCopy {
  readonly index: string;
  readonly shard: number;
  /** The index's uuid and the shard's number. */
  readonly id: string;
  readonly node: string;
  /** Changes whenever searches start to see something else. */
  readonly signature: string;
  /** Documents that were deleted or replaced, and still take their place among the others. */
  readonly deleted: number;
  /** Those that made writes visible. Always 0 on version 6, which counts them together with others. */
  readonly refreshes: number;
  /** Every write up to this sequence number is done, though perhaps not yet visible. */
  readonly checkpoint: number;
  /** The highest sequence number. Under an asynchronous translog, the checkpoint trails it by seconds. */
  readonly latest: number;
}

interface TrackedCopy extends ShardCopy {
  /** Every write up to this sequence number is visible. */
  readonly visible: number;
  /** An earlier reading, whose checkpoint becomes visible once a whole refresh has followed it. */
  readonly awaited: Pick<ShardCopy, 'refreshes' | 'checkpoint'>;
}

/** A stretch of time in which searches of a table saw the same documents. */
export interface Epoch {
  readonly signature: string;
  readonly documents: number;
  /** Empty where the user may not read statistics. */
  readonly copies: readonly TrackedCopy[];
}

interface CopyStats {
  readonly routing?: { readonly node?: string };
  readonly docs?: { readonly count: number; readonly deleted: number };
  readonly refresh?: { readonly total: number; readonly external_total?: number };
  readonly seq_no?: { readonly local_checkpoint: number; readonly max_seq_no: number };
}

interface Stats {
  readonly _shards?: { readonly failed: number };
  readonly indices?: Record<string, { readonly uuid?: string; readonly shards?: Record<string, CopyStats[]> }>;
}

const STATS_FILTER = [
  'routing.node',
  'docs.count',
  'docs.deleted',
  'refresh.total',
  'refresh.external_total',
  'seq_no.local_checkpoint',
  'seq_no.max_seq_no',
]
  .map((path) => `indices.*.shards.*.${path}`)
  .concat('indices.*.uuid', '_shards.failed')
  .join();

/** For so few, filtering the reply costs the cluster more than it saves. */
const FEW_COPIES = 6;

/** Writes reach a shard slightly out of order. */
const REORDERING_MARGIN = 10_000;

async function readCopies({ cluster, index: name }: Target, isSmall: boolean): Promise<ShardCopy[]> {
  const query = { level: 'shards', ...(!isSmall && { filter_path: STATS_FILTER }) };
  const stats = await optional(
    cluster.json<Stats>({ method: 'GET', path: `${pathOf(name, '_stats')}/docs,refresh`, query }),
  );
  if (stats?._shards?.failed !== 0) return [];
  return Object.entries(stats.indices ?? {}).flatMap(([index, { uuid = index, shards = {} }]) =>
    Object.entries(shards).flatMap(([shard, copies]) =>
      copies.map(({ routing, docs, refresh, seq_no }) => {
        const id = `${uuid}/${shard}`;
        const node = routing?.node ?? '';
        const refreshes = refresh?.external_total ?? 0;
        const signature = `${id}/${node}/${refresh?.external_total ?? refresh?.total}/${docs?.count}/${docs?.deleted}`;
        return {
          index,
          shard: Number(shard),
          id,
          node,
          signature,
          deleted: docs?.deleted ?? 0,
          refreshes,
          checkpoint: seq_no?.local_checkpoint ?? -1,
          latest: seq_no?.max_seq_no ?? -1,
        };
      }),
    ),
  );
}

/** Slower than statistics, but needs only the right to search: any write changes the count or the sum. */
async function epochBySearch(target: Target, previous: Epoch): Promise<Epoch> {
  const aggs = { writes: { sum: { field: '_seq_no' } } };
  const { total, aggregations } = await summarize(target, matchAll, { aggs }).catch(async (error: unknown) => {
    if (!lacksSequenceNumbers(error)) throw error;
    // Nothing would show an update, so every reading is taken for one.
    return { total: await count(target, matchAll), aggregations: randomUUID() };
  });
  const signature = JSON.stringify([total, aggregations]);
  return signature === previous.signature ? previous : { signature, documents: total, copies: [] };
}

/** Returns `previous` itself if nothing has changed. */
export async function readEpoch(target: Target, previous: Epoch): Promise<Epoch> {
  const copies = await readCopies(target, previous.copies.length > 0 && previous.copies.length <= FEW_COPIES);
  if (copies.length === 0) return epochBySearch(target, previous);
  const signature = copies
    .map((copy) => copy.signature)
    .sort()
    .join();
  if (signature === previous.signature) return previous;

  const documents = await count(target, matchAll);
  // Each write that left no visible document may be one that awaits a refresh.
  const writes = [...new Map(copies.map((copy) => [copy.id, copy.checkpoint + 1])).values()].reduce((a, b) => a + b);
  const unseen = writes === documents ? 0 : Math.abs(writes - documents) + REORDERING_MARGIN;
  const earlier = new Map(previous.copies.map((copy) => [`${copy.id}/${copy.node}`, copy]));
  const track = (copy: ShardCopy): TrackedCopy => {
    const before = earlier.get(`${copy.id}/${copy.node}`);
    const visible = Math.max(before?.visible ?? -1, copy.checkpoint - unseen);
    if (!before || copy.refreshes < before.refreshes) return { ...copy, visible, awaited: copy };
    // The first refresh to end may have begun before the reading.
    if (copy.refreshes < before.awaited.refreshes + 2) return { ...copy, visible, awaited: before.awaited };
    return { ...copy, visible: Math.max(visible, before.awaited.checkpoint), awaited: copy };
  };
  return { signature, documents, copies: copies.map(track) };
}

/** Part of a table's documents. */
export interface Tail {
  readonly shard: Target['shard'];
  readonly query: Query;
}

/** Covers every document that `now` shows and `then` did not. Absent if that takes the whole table. */
export function tailsSince(then: Epoch, now: Epoch, { indices }: Table): Tail[] | undefined {
  const unchanged = new Set(then.copies.map((copy) => copy.signature));
  const visible = new Map<string, number>();
  for (const copy of then.copies) visible.set(copy.id, Math.min(copy.visible, visible.get(copy.id) ?? Infinity));
  if (!now.copies.some((copy) => visible.has(copy.id))) return undefined;

  const isNumbered = indices.every(({ hasSequenceNumbers }) => hasSequenceNumbers);
  const recent = (id: string): Query => (isNumbered ? { range: { _seq_no: { gt: visible.get(id) ?? -1 } } } : matchAll);
  // Sequence numbers are counted by each shard, and only a preference can name a shard.
  const groups = new Map<string, TrackedCopy[]>();
  for (const copy of now.copies.filter(({ signature }) => !unchanged.has(signature))) {
    const key = `${copy.shard}/${copy.node}`;
    groups.set(key, [...(groups.get(key) ?? []), copy]);
  }
  return [...groups.values()].map((copies) => ({
    shard: { number: copies[0]!.shard, node: copies[0]!.node },
    query: anyOf(copies.map(({ id, index }) => allOf([{ term: { _index: index } }, recent(id)]))),
  }));
}

/** Covers what another copy of a shard may show beyond the copy that searches prefer. Any search can fall back on it. */
export function tailsOfReplicas(epoch: Epoch, table: Table): Tail[] {
  const shards = new Map<string, TrackedCopy[]>();
  for (const copy of epoch.copies) shards.set(copy.id, [...(shards.get(copy.id) ?? []), copy]);
  const copies = [...shards.values()]
    .filter((all) => all.length > 1 && all.some((a) => all.some((b) => a.visible < b.latest)))
    .flat();
  const unexamined = copies.map((copy) => ({ ...copy, signature: '' }));
  return tailsSince({ ...epoch, copies: unexamined }, { ...epoch, copies }, table) ?? [];
}
