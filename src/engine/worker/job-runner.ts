import type { DatabaseError } from 'pg-protocol/dist/messages.js';
import { SqlError, SqlState } from '../../sql/error.js';
import type { SettingChange } from '../../sql/result.js';
import type { Job, Outcome, Task, TaskResult } from '../messages.js';
import { SESSION_REQUEST } from '../session-sql.js';
import { SETTING_REPORT } from '../template-sql.js';
import type { Backend } from './backend.js';
import { diagnosticsOf, type Listeners } from './connection.js';
import type { Link } from './link.js';
import { Placeholders } from './placeholders.js';
import { RowBatcher } from './row-batcher.js';
import { Sandbox } from './sandbox.js';
import { Scans } from './scans.js';
import { SessionDevice } from './session-device.js';
import { bind, describe, execute, trySettings } from './tasks.js';

/** Not counting what the placeholder tables take, which a fresh worker would need as well. */
const MAX_HEAP_GROWTH_BYTES = 96 << 20;
const SLEEP_STEP_MS = 2;

function beginSql(task: Task): string {
  // Binding creates a function, but runs none of the user's SQL.
  if (task.kind === 'bind') return 'BEGIN READ WRITE; SET LOCAL check_function_bodies = off';
  // Scans have no index and no statistics, without which the planner takes nested loops and sorts for cheap.
  if (task.kind === 'execute' && task.scans.length > 0) {
    return 'BEGIN READ ONLY; SET LOCAL enable_nestloop = off; SET LOCAL enable_mergejoin = off';
  }
  return 'BEGIN READ ONLY';
}

/** A DO block can raise anything under the report's code, so this trusts nothing. */
function parseSettingReport(message: string): SettingChange | undefined {
  try {
    const { name, value, isLocal } = JSON.parse(message) as Record<string, unknown>;
    const isValid = typeof name === 'string' && typeof value === 'string' && typeof isLocal === 'boolean';
    return isValid ? { name, value, isLocal } : undefined;
  } catch {
    return undefined;
  }
}

/** Runs jobs one at a time. Whatever it throws leaves the backend unusable, and ends the worker. */
export class JobRunner {
  readonly #placeholders: Placeholders;
  readonly #sandbox: Sandbox;
  readonly #scans: Scans;
  readonly #sessions: SessionDevice;
  readonly #batcher: RowBatcher;
  #heapLimit: number;
  #isInTask = false;

  constructor(
    private readonly backend: Backend,
    private readonly link: Link,
  ) {
    this.#placeholders = new Placeholders(backend);
    this.#sandbox = new Sandbox(backend);
    this.#sessions = new SessionDevice(backend, link);
    this.#batcher = new RowBatcher((rows) => {
      link.postRows(rows);
      this.#heedCancel();
    });
    this.#scans = new Scans(backend, link, () => {
      backend.flushOutput();
      this.#batcher.flush();
    });
    this.#heapLimit = backend.heapBytes() + MAX_HEAP_GROWTH_BYTES;
    backend.clock = () => {
      this.#heedCancel();
      return Date.now();
    };
    backend.onSleep = () => {
      link.waitUntil(() => false, SLEEP_STEP_MS);
      this.#heedCancel();
    };
  }

  run({ id, session, tableChanges, isWholeCatalog, task }: Job): void {
    this.link.jobId = id;
    this.#batcher.reset();
    let hasAppliedTables = false;
    let outcome: Outcome;
    try {
      if (isWholeCatalog || tableChanges?.isNewRealm) this.#scans.dropTables();
      if (tableChanges) {
        const heapBefore = this.backend.heapBytes();
        this.#placeholders.apply(tableChanges);
        this.#heapLimit += this.backend.heapBytes() - heapBefore;
      }
      hasAppliedTables = true;
      if (task.kind === 'execute') this.#scans.begin(task.scans);
      this.#sandbox.enter(session, beginSql(task));
      this.#isInTask = true;
      outcome = { kind: 'result', result: this.#perform(task) };
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      outcome = this.#failure(error);
    }
    this.#isInTask = false;
    this.#sessions.request = undefined;
    this.backend.withdrawInterrupt();

    const isOutOfMemory = outcome.kind === 'error' && outcome.failure.code === SqlState.outOfMemory;
    const isWornOut = isOutOfMemory || this.backend.heapBytes() > this.#heapLimit;
    const lastRows = this.#batcher.take();
    this.link.post({ kind: 'end', outcome, lastRows, hasAppliedTables, isWornOut }, lastRows);
    this.#sandbox.leave();
    this.#scans.end();
  }

  #perform(task: Task): TaskResult {
    const settingChanges: SettingChange[] = [];
    const listeners: Listeners = { onNotice: (notice) => this.#onNotice(notice, settingChanges) };
    switch (task.kind) {
      case 'describe':
        return describe(this.backend, task.sql, task.parameterTypes, listeners);
      case 'bind':
        return bind(this.backend, task.sql, listeners);
      case 'trySettings':
        for (const command of task.commands) this.#sandbox.noteSettingsIn(command);
        return trySettings(this.backend, task.commands, task.names, listeners);
      case 'execute':
        if (/\bset\b/i.test(task.sql)) this.#sandbox.noteSettingsIn(task.sql);
        return { tag: execute(this.backend, task, { ...listeners, rows: this.#batcher }), settingChanges };
    }
  }

  #onNotice(notice: DatabaseError, settingChanges: SettingChange[]): void {
    const { severity = 'NOTICE', code = SqlState.warning, message } = notice;
    const change = code === SETTING_REPORT ? parseSettingReport(message) : undefined;
    if (change) {
      settingChanges.push(change);
      this.#sandbox.noteSettingsIn(change.name);
    } else if (code === SESSION_REQUEST) {
      this.#sessions.request = message;
    } else {
      this.link.postNotice({ severity, code, message, ...diagnosticsOf(notice) });
    }
  }

  /** To PostgreSQL every fault of a scan is an I/O error. */
  #failure(error: SqlError): Outcome {
    const cause = this.#scans.fault ?? error;
    if (typeof cause === 'number') return { kind: 'scanFailed', slot: cause };
    const { code, diagnostics } = cause;
    const limit = code === SqlState.outOfMemory && this.backend.memoryRefusal;
    return {
      kind: 'error',
      failure: { code, message: limit ? `out of memory: ${limit}` : cause.message, diagnostics },
    };
  }

  /** Called wherever PostgreSQL calls out. A statement that never does is stopped by ending the worker. */
  #heedCancel(): void {
    if (this.#isInTask && this.link.isCanceled) this.backend.interrupt();
  }
}
