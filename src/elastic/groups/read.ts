import type { Target } from '../search.js';
import type { Group, GroupSearch } from './buckets.js';
import { compositeAggregation, readComposite } from './composite.js';
import { countPartitions, nestedAggregations, readNested } from './nested.js';

/** The first request that `readGroups` sends. */
export function groupSearchBody(search: GroupSearch): object {
  const partitions = countPartitions(search);
  return {
    size: 0,
    query: search.query,
    aggs: partitions ? nestedAggregations(search, 0, partitions) : compositeAggregation(search),
  };
}

/** Every non-empty group, the groups of documents that lack a key included. */
export async function* readGroups(target: Target, search: GroupSearch): AsyncGenerator<Group[]> {
  const partitions = countPartitions(search);
  const groups = partitions && (await readNested(target, search, partitions));
  if (groups) yield groups;
  else yield* readComposite(target, search);
}
