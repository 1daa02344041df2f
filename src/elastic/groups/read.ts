import type { Target } from '../search.js';
import { learnInterval, traitsOf } from '../traits.js';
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

async function* readInDialect(target: Target, wanted: GroupSearch): AsyncGenerator<Group[]> {
  const search = { ...wanted, hasFixedInterval: traitsOf(target.cluster).hasFixedInterval };
  const partitions = countPartitions(search);
  const groups = partitions && (await readNested(target, search, partitions));
  if (groups) yield groups;
  else yield* readComposite(target, search);
}

/** Every non-empty group, the groups of documents that lack a key included. */
export async function* readGroups(target: Target, search: GroupSearch): AsyncGenerator<Group[]> {
  let hasGroups = false;
  try {
    for await (const groups of readInDialect(target, search)) {
      hasGroups = true;
      yield groups;
    }
  } catch (error) {
    if (!learnInterval(target.cluster, error) || hasGroups) throw error;
    yield* readInDialect(target, search);
  }
}
