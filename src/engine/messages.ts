// What the main thread and a worker say to each other.
import type { MessagePort } from 'node:worker_threads';
import type { Diagnostics, Notice } from '../sql/error.js';
import type { Completion, Description, Format, StatementContext } from '../sql/result.js';
import type { ColumnType } from '../sql/types.js';
import type { FunctionTraits, TableDefinition } from './contract.js';
import type { MemoryAccount } from './memory-account.js';

/** Cells of the Int32Array that the two threads share, since a worker inside PostgreSQL runs no event loop. */
export const Cell = {
  /** Raised whenever the main thread has done something that the worker may be waiting for. */
  doorbell: 0,
  canceledJob: 1,
  /** The weight, in bytes, of the output that the worker has posted and the main thread has yet to receive. */
  outputInFlight: 2,
} as const;

export const TEMPLATE_DATA = 'data';
export const TEMPLATE_METADATA = 'metadata.json';

export interface Metadata {
  readonly functions: readonly (readonly [string, FunctionTraits])[];
  readonly typeNames: readonly (readonly [number, string])[];
  readonly systemRelations: readonly string[];
  readonly settings: readonly { readonly name: string; readonly value: string }[];
}

export interface WorkerSetup {
  readonly template: string;
  readonly dataDirectory: string;
  /** The compiled WebAssembly module of an earlier worker. Sharing it shares its machine code. */
  readonly compiled: object | undefined;
  readonly memory: MemoryAccount;
  /** PostgreSQL's settings, on top of those of the template. */
  readonly settings: Readonly<Record<string, string>>;
  readonly cells: Int32Array;
  readonly feedPort: MessagePort;
  readonly answerPort: MessagePort;
}

export type Session = Pick<StatementContext, 'user' | 'database' | 'processId' | 'settings' | 'transactionStart'>;

export interface PlacedTable extends TableDefinition {
  readonly oid: number;
  readonly schemaOid: number;
}

/** Applied in this order. A table that is redefined is both dropped and created. */
export interface TableChanges {
  /** The scan tables are dropped as well, since they show the types of the columns that were read. */
  readonly isNewRealm: boolean;
  readonly drop: readonly number[];
  readonly create: readonly PlacedTable[];
  readonly estimates: readonly { readonly oid: number; readonly rowEstimate: number | undefined }[];
}

export interface ScanShape {
  readonly columns: readonly ColumnType[];
  readonly rowEstimate: number;
}

export interface SentParameter {
  readonly typeOid: number;
  readonly format: Format;
  readonly value: Uint8Array | null;
}

export interface ExecuteTask {
  readonly kind: 'execute';
  readonly sql: string;
  readonly parameters: readonly SentParameter[];
  readonly resultFormats: readonly Format[];
  readonly scans: readonly ScanShape[];
}

export type Task =
  | { readonly kind: 'describe'; readonly sql: string; readonly parameterTypes: readonly number[] }
  | { readonly kind: 'bind'; readonly sql: string }
  | { readonly kind: 'trySettings'; readonly commands: readonly string[]; readonly names: readonly string[] }
  | ExecuteTask;

export interface TaskResults {
  readonly describe: Description;
  readonly bind: string;
  readonly trySettings: Map<string, string>;
  readonly execute: Completion;
}

export type TaskResult = TaskResults[Task['kind']];

export interface Job {
  readonly id: number;
  readonly session: Session;
  readonly tableChanges: TableChanges | undefined;
  /** The task can list tables, and so would show the scan tables of earlier ones. */
  readonly isWholeCatalog: boolean | undefined;
  readonly task: Task;
}

export interface SentRows {
  readonly bytes: Uint8Array;
  readonly count: number;
}

export interface Failure {
  readonly code: string;
  readonly message: string;
  readonly diagnostics: Diagnostics;
}

export type Outcome =
  | { readonly kind: 'result'; readonly result: TaskResult }
  | { readonly kind: 'error'; readonly failure: Failure }
  | { readonly kind: 'scanFailed'; readonly slot: number };

export interface JobEnd {
  readonly kind: 'end';
  readonly outcome: Outcome;
  readonly lastRows: SentRows | undefined;
  readonly hasAppliedTables: boolean;
  /** The worker should be replaced. */
  readonly isWornOut: boolean;
}

export type ScanRequest =
  | { readonly kind: 'openScan'; readonly slot: number }
  | { readonly kind: 'scanProgress'; readonly slot: number; readonly bytes: number };

export type WorkerMessage =
  | { readonly kind: 'ready'; readonly compiled: object }
  | { readonly kind: 'rows'; readonly rows: SentRows; readonly weight: number }
  | { readonly kind: 'notice'; readonly notice: Notice; readonly weight: number }
  | { readonly kind: 'askSessions'; readonly request: string }
  | ScanRequest
  | JobEnd;

export interface FeedMessage {
  readonly jobId: number;
  readonly slot: number;
  readonly item: Uint8Array | 'end' | 'failure';
}

export interface AnswerMessage {
  readonly jobId: number;
  readonly answer: string;
}

export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}
