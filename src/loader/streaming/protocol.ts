// What the loader and its mappers tell each other. Each line of the job's input is a `Task`, and each line of its
// output an `Output`. The mappers read the files themselves, because Hadoop's line reader would cut quoted cells and
// UTF-16, and could not keep the rows of one key in order.
import type { ClusterSettings } from '../../config/cluster-settings.js';
import type { Delegation } from '../../hdfs/contract.js';
import type { InputFile, Job, JobCounts, Reject } from '../contract.js';

/** The files that are shipped to each task, in one directory. */
export const Shipped = {
  directory: 'elastigres',
  mapper: 'mapper.cjs',
  orders: 'orders.json',
  keytab: 'user.keytab',
  kerberos: 'krb5.conf',
} as const;

export interface Access extends Delegation {
  readonly url: string;
}

/** Holds secrets, so it is shipped as a private file and is no part of the job's configuration. */
export interface Orders {
  readonly job: Pick<Job, 'index' | 'format' | 'batch'>;
  /** The `dfs.*` settings, which say where the NameNodes are. */
  readonly hadoop: Readonly<Record<string, string>>;
  readonly input: Access;
  /** A directory for the reasons why attempts failed, which Hadoop's client does not pass on. */
  readonly errors: Access;
  readonly cluster: ClusterSettings;
  /** Present where the cluster wants Kerberos. */
  readonly principal?: string;
}

/** The rows of a file that start at byte `start` or later, and before byte `end`. */
export interface Part {
  readonly file: InputFile;
  readonly start: number;
  readonly end: number;
}

export interface Task {
  readonly number: number;
  readonly parts: readonly Part[];
}

/** A task's output opens with `task` and closes with `done`. Lines are counted from the start of their part. */
export type Output =
  | { readonly kind: 'task'; readonly number: number }
  | { readonly kind: 'reject'; readonly reject: Reject }
  | { readonly kind: 'warning'; readonly message: string }
  | { readonly kind: 'done'; readonly counts: JobCounts; readonly lines: Readonly<Record<string, number>> };
