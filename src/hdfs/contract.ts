// What the loader, the sink and the Hive reader know of storage. `openFileSystem` in open.ts gives one.
// Paths are absolute, with `/` between names, and are never percent-encoded.
import type { ClientIdentity, Trust } from '../config/key-stores.js';

export interface FileStatus {
  readonly path: string;
  /** The last name of the path. */
  readonly name: string;
  readonly type: 'file' | 'directory';
  /** In bytes; 0 for a directory. On HDFS it lags while a writer has the file open. */
  readonly length: number;
  /** Milliseconds since 1970. */
  readonly modified: number;
}

export interface ReadOptions {
  readonly offset?: number;
  /** At most this many bytes. By default, up to the length that `stat` gives. */
  readonly length?: number;
}

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** A function is called once for each try, and must give the same bytes each time. */
export type Content = string | Uint8Array | (() => Chunks);

/** Every call outlasts a passing outage by itself, for as long as `patience` allows. */
export interface FileSystem {
  /** The path named by the URL that was opened. */
  readonly base: string;
  /** Undefined where nothing has that path. */
  stat(path: string): Promise<FileStatus | undefined>;
  /** A directory's entries, hidden ones too, by name; a file lists itself. Fails with `not-found`. */
  list(path: string): Promise<FileStatus[]>;
  /** Resumes after a cut connection, so each byte comes once. The chunks are the caller's to keep. */
  read(path: string, options?: ReadOptions): AsyncIterable<Buffer>;
  /**
   * Writes a file and its missing parents, checks that all of it was stored, and returns its length. It replaces
   * a file of that path and is not atomic: write under a name of your own and `rename`, as `publish` does.
   */
  create(path: string, content: Content): Promise<number>;
  /**
   * Moves a file or directory, and never replaces or enters the target: of callers who race for one target, one
   * wins and the others fail with `exists`. Fails with `not-found` without the source or the target's parent.
   * A lost reply is settled before this returns; only after `unavailable` is the outcome unknown.
   */
  rename(from: string, to: string): Promise<void>;
  /** With its parents. A directory that is already there is no error. */
  mkdirs(path: string): Promise<void>;
  /** A path that is not there is no error. A directory with entries needs `recursive`. */
  delete(path: string, options?: { readonly recursive?: boolean }): Promise<void>;
  /** The path as Hadoop and Hive name it, such as `hdfs://nameservice/a b` or `file:///a b`. */
  urlOf(path: string): string;
  /** Ends the calls under way, which fail with `unavailable`, and frees the connections. */
  close(): Promise<void>;
}

/** All that a process on another machine needs in order to act for us. It is plain data, and secret. */
export interface Delegation {
  /** Who we are without Kerberos. By default HADOOP_USER_NAME, or else the account's name. */
  readonly user?: string;
  readonly token?: string;
  /** By default, the stores that ssl-client.xml names. */
  readonly tls?: Partial<Trust & ClientIdentity>;
}

export interface FileSystemOptions extends Delegation {
  /** Gives the Authorization header for a host, where Hadoop asks for Kerberos. */
  readonly authorization?: (host: string) => Promise<string>;
  /** How long a call keeps trying during an outage, in milliseconds. Two minutes by default. */
  readonly patience?: number;
  /** Told, once for each call, of an outage that has lasted some seconds. */
  readonly onOutage?: (error: Error) => void;
}

/** `unavailable` is an outage that may pass. `refused` is any other failure, which trying again will not mend. */
export type FailureKind = 'not-found' | 'exists' | 'unavailable' | 'denied' | 'refused';

export class FileSystemError extends Error {
  constructor(
    readonly kind: FailureKind,
    message: string,
  ) {
    super(message);
  }
}

export function failedWith(error: unknown, kind: FailureKind): boolean {
  return error instanceof FileSystemError && error.kind === kind;
}
