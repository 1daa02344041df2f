import type { Query } from '../dsl.js';

export interface FieldKey {
  readonly kind: 'terms' | 'histogram' | 'date_histogram';
  readonly field: string;
  /** The width of a bucket; in milliseconds for dates. */
  readonly interval?: number;
  /** What the field is taken for in an index that lacks it. */
  readonly valueType: string;
  /** Whether some documents may lack the field. */
  readonly hasGaps: boolean;
  /** A document is in the bucket of each of its values. */
  readonly isMultiValued?: boolean;
  /** About how many buckets it makes. */
  readonly buckets: number;
}

/** Groups by the truth value of a condition. Documents that match neither query have the key null. */
export interface ConditionKey {
  readonly kind: 'condition';
  readonly whenTrue: Query;
  readonly whenFalse: Query;
  readonly buckets: number;
}

/** Of the documents that match `whenTrue`, `whenFalse` and neither. */
export const TRUTH_VALUES = [true, false, null];

export type GroupKey = FieldKey | ConditionKey;

export interface GroupSearch {
  readonly query: Query;
  /** The one with the most buckets last. */
  readonly keys: readonly GroupKey[];
  /** Bodies of single-value aggregations, or of `top_hits`, which gives the first sort value of each hit. */
  readonly metrics: readonly object[];
  readonly pageSize?: number;
  /** False for a cluster from before `fixed_interval`. */
  readonly hasFixedInterval?: boolean;
}

export type KeyValue = string | number | boolean | null;

export interface Group {
  readonly keys: readonly KeyValue[];
  readonly documents: number;
  readonly metrics: readonly (number | null)[];
}

interface Metric {
  readonly value?: number | null;
  readonly values?: readonly { readonly value: number | null }[];
  readonly hits?: { readonly hits: readonly { readonly sort: readonly [number] }[] };
}

export interface Bucket {
  readonly key?: KeyValue | Record<string, KeyValue>;
  readonly doc_count: number;
  readonly groups?: {
    readonly buckets: Bucket[];
    readonly after_key?: object;
    readonly sum_other_doc_count?: number;
    readonly doc_count_error_upper_bound?: number;
  };
  readonly gaps?: Bucket;
  readonly [metric: `m${number}`]: Metric;
}

export function sourceOf({ kind, field, interval }: FieldKey, { hasFixedInterval = true }: GroupSearch): object {
  if (kind === 'date_histogram') return { field, [hasFixedInterval ? 'fixed_interval' : 'interval']: `${interval}ms` };
  return kind === 'histogram' ? { field, interval } : { field };
}

export function metricsOf({ metrics }: GroupSearch): object {
  return Object.fromEntries(metrics.map((metric, i) => [`m${i}`, metric]));
}

export function toGroup(bucket: Bucket, keys: readonly KeyValue[], search: GroupSearch): Group {
  const metrics: (number | null)[] = [];
  for (let i = 0; i < search.metrics.length; i++) {
    const { value, values, hits } = bucket[`m${i}`] ?? {};
    if (hits) metrics.push(...hits.hits.map(({ sort }) => sort[0]));
    else metrics.push(value ?? values?.[0]?.value ?? null);
  }
  return { keys, documents: bucket.doc_count, metrics };
}

export function countDocuments(groups: readonly Group[]): number {
  return groups.reduce((sum, group) => sum + group.documents, 0);
}

/** Whether each document is in one group, so that the groups can be checked against the total. */
export function isPartition({ keys }: GroupSearch): boolean {
  return keys.every((key) => key.kind === 'condition' || !key.isMultiValued);
}
