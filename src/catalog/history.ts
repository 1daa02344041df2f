import { pathOf } from '../elastic/cluster.js';
import { allOf, anyOf, matchAll, not, type Query } from '../elastic/dsl.js';
import { optional } from '../elastic/error.js';
import { summarize, type Target } from '../elastic/search.js';
import type { Epoch } from './epoch.js';
import type { Scope } from './facts.js';
import { inIndices } from './table.js';

/** A mapping does not tell what it once was. These find the documents that may have been indexed under another. */

/** A write that is under way while the mapping changes may get a later number than one that began after it. */
const OVERTAKING_MARGIN = 100;
/** Older indices began to count the changes of their mappings only when they were upgraded. */
const VERSION_6_5 = 6_050_000;

interface IndexState {
  readonly mapping_version?: number;
  readonly settings?: { readonly index: { readonly version?: { readonly created: string } } };
}

async function fetchUnchanged({ cluster, index, signal }: Target): Promise<string[]> {
  const state = await optional(
    cluster.json<{ metadata?: { indices: Record<string, IndexState> } }>({
      method: 'GET',
      path: `_cluster/state/metadata/${pathOf(index)}`,
      query: { filter_path: 'metadata.indices.*.mapping_version,metadata.indices.*.settings.index.version.created' },
      signal,
    }),
  );
  return Object.entries(state?.metadata?.indices ?? {})
    .filter(([, found]) => found.mapping_version === 1 && Number(found.settings?.index.version?.created) >= VERSION_6_5)
    .map(([name]) => name);
}

/** The master answers by going through every mapping, so it is asked once for all columns. */
const UNCHANGED = new WeakMap<Epoch, Promise<string[]>>();

/** The documents of those indices whose mapping has ever changed; all, for a user who may not ask. */
export async function inChangedIndices({ target, table, epoch }: Scope): Promise<Query> {
  const unchanged = UNCHANGED.get(epoch) ?? fetchUnchanged(target);
  UNCHANGED.set(epoch, unchanged);
  unchanged.catch(() => UNCHANGED.delete(epoch));
  return not(inIndices(table, await unchanged));
}

interface FirstWrites {
  readonly indices?: { readonly buckets: readonly { key: string; first: { value: number } }[] };
}

/** The documents that came before the first witness in their shard, and a few more. */
export async function beforeWitnesses({ target, query, table }: Scope, witnesses: Query): Promise<Query> {
  const first = { min: { field: '_seq_no' } };
  const aggs = { indices: { terms: { field: '_index', size: table.indices.length }, aggs: { first } } };
  // Sequence numbers are counted by each shard, and only a preference can name a shard.
  const shards = target.shard
    ? [target.shard]
    : Array.from({ length: Math.max(...table.indices.map((index) => index.shards)) }, (_, number) => ({ number }));
  const firsts = new Map<string, number[]>();
  for (const shard of shards) {
    const reply = await optional(summarize<FirstWrites>({ ...target, shard }, allOf([query, witnesses]), { aggs }));
    for (const { key, first: found } of reply?.aggregations?.indices?.buckets ?? [])
      firsts.set(key, [...(firsts.get(key) ?? []), found.value]);
  }
  const byEnd = new Map<number, string[]>();
  for (const index of table.indices) {
    const found = firsts.get(index.name) ?? [];
    const isWitnessed = index.hasSequenceNumbers && found.length === (target.shard ? 1 : index.shards);
    // Rounded up, so that any number of indices take few clauses.
    const end = isWitnessed ? 2 ** Math.ceil(Math.log2(Math.max(...found) + OVERTAKING_MARGIN)) : Infinity;
    byEnd.set(end, [...(byEnd.get(end) ?? []), index.name]);
  }
  return anyOf(
    Array.from(byEnd, ([lt, names]) =>
      allOf([inIndices(table, names), lt === Infinity ? matchAll : { range: { _seq_no: { lt } } }]),
    ),
  );
}
