import type { Cluster } from './cluster.js';
import { ClusterError } from './error.js';

/**
 * What a cluster's replies have shown of its version and its limits. A user who may only read can ask for neither, and
 * a proxy or a hosted service may name another version than it runs.
 */
export interface Traits {
  /** Version 6 takes no number for `track_total_hits`, and no document without a type. */
  isVersion6: boolean;
  /** Before 7.2 it was called `interval`, which version 8 refuses. */
  hasFixedInterval: boolean;
  /** A search leaves these out unless it says otherwise, which later versions warn of. */
  hasFrozenIndices: boolean;
  /** In milliseconds. */
  maxKeepAlive: number;
}

const MILLISECONDS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const known = new WeakMap<Cluster, Traits>();

export function traitsOf(cluster: Cluster): Traits {
  if (!known.has(cluster))
    known.set(cluster, { isVersion6: false, hasFixedInterval: true, hasFrozenIndices: false, maxKeepAlive: Infinity });
  return known.get(cluster)!;
}

/** Elasticsearch 9 can keep an index without them, and then refuses any search that names `_seq_no`. */
export function lacksSequenceNumbers(error: unknown): boolean {
  return error instanceof ClusterError && error.message.includes('index.disable_sequence_numbers');
}

/** Whether the error is a refusal of our keep-alive. If so, later requests ask for one that is allowed. */
export function learnKeepAlive(cluster: Cluster, error: unknown): boolean {
  const limit = /less than \(([\d.]+)(ms|[smhd])\).*\[search\.max_keep_alive\]/;
  const [, amount, unit] = (error instanceof ClusterError && limit.exec(error.message)) || [];
  if (!unit) return false;
  traitsOf(cluster).maxKeepAlive = Math.floor(Number(amount) * MILLISECONDS[unit]!);
  return true;
}

/** Whether the error is a refusal of our name for the width of a date bucket. If so, later requests use the other. */
export function learnInterval(cluster: Cluster, error: unknown): boolean {
  const [, name] =
    (error instanceof ClusterError && /unknown field \[((?:fixed_)?interval)\]/.exec(error.message)) || [];
  if (name) traitsOf(cluster).hasFixedInterval = name === 'interval';
  return name !== undefined;
}
