// The seam between deciding what to load and loading it, here (local-runner.ts) or on YARN (streaming/).
// All but the functions are plain data that survives JSON, so a job can be shipped to a mapper as a file.
import type { Family } from '../rows/field-types.js';

/** How a cell is spelled in JSON. Addresses and base64 are strings. */
export type CellKind = Exclude<Family, 'ip' | 'binary'>;

export interface Field {
  readonly name: string;
  readonly kind: CellKind;
}

export interface RowFormat {
  readonly fields: readonly Field[];
  /** One character. */
  readonly delimiter: string;
  /** One ASCII character. A quoted cell may hold line ends. */
  readonly quote?: string;
  /** The user has said that quotes are ordinary text. */
  readonly hasLiteralQuotes?: true;
  /** How many delimiters follow the last field of a row, in a file whose header does not say. */
  readonly trailingDelimiters?: number;
  readonly hasHeader: boolean;
  /** A name that iconv-lite knows; absent for UTF-8. */
  readonly encoding?: string;
  /** A cell that means the same as an empty one. */
  readonly nullValue?: string;
  readonly idField?: string;
}

export interface InputFile {
  /** Absolute, without scheme or host, and not escaped. Ids derive from it. */
  readonly path: string;
  /** Of its dated directory, as yyyyMMdd. */
  readonly date: string;
  readonly length: number;
  readonly modified: number;
}

export interface Job {
  readonly table: string;
  /** Exists already. */
  readonly index: string;
  readonly format: RowFormat;
  /** Rows in each bulk request. */
  readonly batch: number;
  /** The table's InputPath as it was written, which tells the file system that holds the files. */
  readonly input: string;
  /** A name that ends in `.gz` is gzip. */
  readonly files: readonly InputFile[];
}

export interface Reject {
  /** The `path` of its file. */
  readonly file: string;
  /** In bytes, after gunzip. */
  readonly offset: number;
  /** From 1. */
  readonly line: number;
  readonly reason: string;
  /** The action line and the document, each with its newline. */
  readonly bulk: string;
  /** The row's bytes in base64, if they are not text. */
  readonly base64?: string;
}

export interface Counts {
  indexed: number;
  rejected: number;
}

export interface JobEvents {
  /** Give each file's rejects once, in the order of their offsets, and await each call. */
  onRejects(this: void, rejects: readonly Reject[]): Promise<void>;
  onWarning(this: void, message: string): Promise<void> | void;
  /** How many more rows are settled, and how many more bytes of the files as stored are read. */
  onProgress(this: void, rows: number, bytes: number): void;
}

/** By each file's `path`. A file without rows may be left out. */
export type JobCounts = Record<string, Counts>;

/** Resolves only when every row is indexed or given to `onRejects`. Running a job again does no harm. */
export type JobRunner = (job: Job, events: JobEvents) => Promise<JobCounts>;

export const isUtf16 = ({ encoding }: Pick<RowFormat, 'encoding'>): boolean =>
  /^(utf-?16|ucs-?2)/i.test(encoding ?? '');

/** Whether a reader that cuts bytes at every line end, as Hadoop's does, finds the rows. */
export const hasRowPerLine = (format: RowFormat): boolean => format.quote === undefined && !isUtf16(format);
