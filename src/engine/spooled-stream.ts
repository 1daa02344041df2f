import { SqlError, SqlState } from '../sql/error.js';
import type { Completion, RowBatch, RowStream } from '../sql/result.js';
import type { Spool } from './spool.js';

type Run = (signal: AbortSignal, onRows: (batch: RowBatch) => void) => Promise<Completion>;

/** Takes a statement's rows as fast as they come, and gives them out as they are asked for. */
export class SpooledStream implements RowStream {
  readonly #controller = new AbortController();
  readonly #onCancel = (): void => this.#abort(this.signal.reason);
  #ending: { completion: Completion } | { error: unknown } | undefined;
  #wake: (() => void)[] = [];

  constructor(
    private readonly spool: Spool,
    private readonly signal: AbortSignal,
    run: Run,
  ) {
    if (signal.aborted) this.#onCancel();
    else signal.addEventListener('abort', this.#onCancel);
    run(this.#controller.signal, (batch) => this.#push(batch)).then(
      (completion) => this.#end({ completion }),
      (error: unknown) => this.#end({ error }),
    );
  }

  async next(): Promise<RowBatch | Completion> {
    for (;;) {
      const batch = this.spool.shift();
      if (batch) return batch;
      if (this.#ending) {
        this.signal.removeEventListener('abort', this.#onCancel);
        if ('error' in this.#ending) throw this.#ending.error;
        return this.#ending.completion;
      }
      await new Promise<void>((resolve) => this.#wake.push(resolve));
    }
  }

  close(): void {
    if (this.#ending && this.spool.isEmpty) this.signal.removeEventListener('abort', this.#onCancel);
    else this.#abort(new SqlError(SqlState.queryCanceled, 'the statement was closed'));
  }

  #push(batch: RowBatch): void {
    if (this.#ending) return;
    try {
      this.spool.push(batch);
      this.#wakeReaders();
    } catch (error) {
      this.#abort(error);
    }
  }

  #end(ending: { completion: Completion } | { error: unknown }): void {
    this.#ending ??= ending;
    this.#wakeReaders();
  }

  /** Unread rows are dropped, so even a statement that has completed must now fail. */
  #abort(error: unknown): void {
    if (this.#controller.signal.aborted) return;
    this.signal.removeEventListener('abort', this.#onCancel);
    this.spool.clear();
    this.#ending = { error };
    this.#controller.abort(error);
    this.#wakeReaders();
  }

  #wakeReaders(): void {
    for (const wake of this.#wake.splice(0)) wake();
  }
}
