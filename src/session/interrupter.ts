import { SqlError, SqlState } from '../sql/error.js';

/** Stops the statement that a session is running. Between statements, an interruption is ignored. */
export class Interrupter {
  private isRunning = false;
  private reason: SqlError | undefined;
  private readonly watched = new Set<AbortController>();
  private timer: NodeJS.Timeout | undefined;
  private rejectWait: ((reason: SqlError) => void) | undefined;

  /** Does nothing if the statement has begun: its time runs from Parse through Execute. */
  begin(timeoutMs: number): void {
    if (this.reason) throw this.reason;
    if (this.isRunning) return;
    this.isRunning = true;
    if (timeoutMs > 0) this.timer = setTimeout(() => this.cancel('statement timeout'), timeoutMs);
  }

  end(): void {
    clearTimeout(this.timer);
    this.isRunning = false;
    this.reason = this.timer = this.rejectWait = undefined;
    if (this.watched.size > 0) this.watched.clear();
  }

  cancel(cause: 'user request' | 'statement timeout'): void {
    this.interrupt(new SqlError(SqlState.queryCanceled, `canceling statement due to ${cause}`));
  }

  interrupt(reason: SqlError): void {
    if (!this.isRunning || this.reason) return;
    this.reason = reason;
    this.rejectWait?.(reason);
    for (const controller of this.watched) controller.abort(reason);
  }

  /** Ties work to the running statement. A portal's work outlives a statement, and is tied to each that reads it. */
  watch(controller: AbortController): void {
    if (this.reason) throw this.reason;
    this.watched.add(controller);
  }

  /** Waits for the work, but not past an interruption, however long the work takes to notice. Waits do not nest. */
  wait<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      work.then(resolve, reject);
      if (this.reason) reject(this.reason);
      this.rejectWait = reject;
    });
  }
}
