import { rm } from 'node:fs/promises';
import { MessageChannel, Worker, type MessagePort } from 'node:worker_threads';
import { SqlError, SqlState } from '../sql/error.js';
import type { RowBatch } from '../sql/result.js';
import type { EngineJob, ScanFeed } from './contract.js';
import { FeedPump } from './feed-pump.js';
import { asBuffer, Cell } from './messages.js';
import type {
  AnswerMessage,
  FeedMessage,
  Job,
  JobEnd,
  SentRows,
  Task,
  TaskResult,
  WorkerMessage,
  WorkerSetup,
} from './messages.js';
import { answerSessionRequest } from './session-requests.js';
import type { TableLedger } from './table-ledger.js';

export interface Request {
  readonly job: EngineJob;
  readonly task: Task;
  readonly isBrief: boolean;
  /** It may be long, but must not wait for long statements: it may be meant to stop one. */
  readonly isUrgent?: boolean;
  readonly signal: AbortSignal;
  readonly feeds?: readonly ScanFeed[];
  readonly onRows?: (batch: RowBatch) => void;
}

interface Running {
  readonly request: Request;
  readonly pumps: readonly FeedPump[];
  readonly settle: (end: JobEnd | SqlError) => void;
}

function startWorker(workerData: WorkerSetup): Worker {
  return new Worker(new URL('./worker/main.js', import.meta.url), {
    workerData,
    transferList: [workerData.feedPort, workerData.answerPort],
    // Loaders and flags meant for the main program would only slow the start.
    execArgv: [],
    resourceLimits: {
      // With Node's default, the real stack overflows before PostgreSQL notices and raises 54001.
      stackSizeMb: 64,
      // Frequent collections free the chunks that a scan has read.
      maxYoungGenerationSizeMb: 4,
    },
  });
}

function deathError({ message }: Error): SqlError {
  // PostgreSQL's own check misses a recursion that keeps all its variables in WebAssembly's registers.
  return message === 'Maximum call stack size exceeded'
    ? new SqlError(SqlState.statementTooComplex, 'stack depth limit exceeded')
    : new SqlError(SqlState.internalError, `the SQL engine failed: ${message}`);
}

/** The main thread's handle on one worker, which runs one job at a time. */
export class Engine {
  /** Resolves to the compiled WebAssembly module. */
  readonly ready: Promise<object>;
  /** Resolves when the thread has ended and its files are gone. */
  readonly exited: Promise<void>;
  jobCount = 0;
  isUsable = true;
  readonly #worker: Worker;
  readonly #feedPort: MessagePort;
  readonly #answerPort: MessagePort;
  readonly #cells = new Int32Array(new SharedArrayBuffer(4 * Object.keys(Cell).length));
  #running: Running | undefined;
  #death: SqlError | undefined;

  constructor(
    setup: Omit<WorkerSetup, 'cells' | 'feedPort' | 'answerPort'>,
    readonly tables: TableLedger,
    private readonly cancelGraceMs: number,
  ) {
    const [feeds, answers] = [new MessageChannel(), new MessageChannel()];
    this.#feedPort = feeds.port1;
    this.#answerPort = answers.port1;
    const worker = startWorker({ ...setup, cells: this.#cells, feedPort: feeds.port2, answerPort: answers.port2 });
    this.#worker = worker;
    worker.on('error', (error: Error) => this.#noteDeath(error));
    this.ready = new Promise((resolve, reject) => {
      worker.on('message', (message: WorkerMessage) =>
        message.kind === 'ready' ? resolve(message.compiled) : this.#onMessage(message),
      );
      worker.on('exit', () => {
        const death = this.#noteDeath(new Error('its thread exited'));
        reject(death);
        this.#running?.settle(death);
      });
    });
    this.exited = new Promise((resolve) => worker.on('exit', resolve))
      .then(() => rm(setup.dataDirectory, { recursive: true, force: true }))
      // Its parent directory is removed when the pool closes.
      .catch(() => {});
  }

  /** Settles when the worker is free again or dead, which may be a little after a cancel. */
  async run(request: Request): Promise<TaskResult> {
    const { job, task, signal, feeds = [] } = request;
    const { user, database, processId, settings, transactionStart } = job.context;
    signal.throwIfAborted();
    if (this.#death) throw this.#death;
    const id = ++this.jobCount;
    const update = this.tables.update(job);
    const pumps = feeds.map((feed, slot) => new FeedPump(feed, (item) => this.#sendFeed({ jobId: id, slot, item })));

    let graceTimer: NodeJS.Timeout | undefined;
    const cancel = (): void => {
      Atomics.store(this.#cells, Cell.canceledJob, id);
      this.#ring();
      for (const pump of pumps) pump.stop();
      graceTimer = setTimeout(() => this.stop(), this.cancelGraceMs);
    };
    const end = await new Promise<JobEnd | SqlError>((settle) => {
      const session = { user, database, processId, settings, transactionStart };
      this.#worker.postMessage({
        id,
        session,
        tableChanges: update?.changes,
        isWholeCatalog: job.isWholeCatalog,
        task,
      } satisfies Job);
      this.#running = { request, pumps, settle };
      signal.addEventListener('abort', cancel);
    });
    this.#running = undefined;
    signal.removeEventListener('abort', cancel);
    clearTimeout(graceTimer);
    for (const pump of pumps) pump.stop();

    if (end instanceof SqlError) throw signal.aborted ? signal.reason : end;
    if (!end.hasAppliedTables) update?.markUncertain();
    if (end.isWornOut) this.isUsable = false;
    signal.throwIfAborted();
    const { outcome } = end;
    if (outcome.kind === 'result') return outcome.result;
    if (outcome.kind === 'scanFailed') throw pumps[outcome.slot]?.error;
    throw new SqlError(outcome.failure.code, outcome.failure.message, outcome.failure.diagnostics);
  }

  /** Ends the worker at once. A job that it is running fails with `reason`. */
  stop(reason?: SqlError): void {
    this.isUsable = false;
    this.#death ??= reason;
    void this.#worker.terminate();
  }

  #noteDeath(cause: Error): SqlError {
    this.isUsable = false;
    return (this.#death ??= deathError(cause));
  }

  #onMessage(message: Exclude<WorkerMessage, { kind: 'ready' }>): void {
    if (!this.#running) return;
    const { request, pumps, settle } = this.#running;
    const deliver = ({ bytes, count }: SentRows): void => request.onRows?.({ bytes: asBuffer(bytes), count });
    if ('weight' in message) {
      Atomics.sub(this.#cells, Cell.outputInFlight, message.weight);
      this.#ring();
    }
    switch (message.kind) {
      case 'rows':
        return deliver(message.rows);
      case 'notice':
        return request.signal.aborted ? undefined : request.job.context.notify(message.notice);
      case 'askSessions':
        return request.signal.aborted
          ? undefined
          : this.#answer(answerSessionRequest(message.request, request.job.context));
      case 'openScan':
        return pumps[message.slot]?.advance(0);
      case 'scanProgress':
        return pumps[message.slot]?.advance(message.bytes);
      case 'end':
        if (message.lastRows) deliver(message.lastRows);
        return settle(message);
    }
  }

  #sendFeed(message: FeedMessage): void {
    this.#feedPort.postMessage(message, typeof message.item === 'string' ? [] : [message.item.buffer as ArrayBuffer]);
    this.#ring();
  }

  #answer(answer: string): void {
    this.#answerPort.postMessage({ jobId: this.jobCount, answer } satisfies AnswerMessage);
    this.#ring();
  }

  #ring(): void {
    Atomics.add(this.#cells, Cell.doorbell, 1);
    Atomics.notify(this.#cells, Cell.doorbell);
  }
}
