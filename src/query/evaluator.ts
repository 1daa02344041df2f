import type { EngineJob, Engines } from '../engine/contract.js';
import { SqlError } from '../sql/error.js';
import type { Parameter } from '../sql/result.js';
import { EXPRESSIONS_PER_STATEMENT } from '../sql/types.js';
import { decodeRows } from '../wire/data-rows.js';
import { batchesOf } from './streams.js';

interface Request {
  readonly sql: string;
  readonly resolve: (value: Promise<string | null | undefined>) => void;
}

/** Has an engine evaluate expressions of type text for one statement, those asked for together in one trip. */
export class Evaluator {
  #waiting: Request[] = [];

  constructor(
    private readonly engines: Engines,
    private readonly job: EngineJob,
    private readonly parameters: readonly Parameter[],
  ) {}

  /** Undefined if PostgreSQL rejects the expression or one beside it. */
  attempt(sql: string): Promise<string | null | undefined> {
    if (this.#waiting.length === 0) setImmediate(() => this.#flush());
    return new Promise((resolve) => this.#waiting.push({ sql, resolve }));
  }

  async evaluate(expressions: readonly string[]): Promise<(string | null)[]> {
    const execution = {
      sql: `SELECT ${expressions.join(', ')}`,
      parameters: this.parameters,
      resultFormats: [],
      scans: [],
      isBrief: true,
    };
    const values: (string | null)[] = [];
    for await (const batch of batchesOf(this.engines.execute(this.job, execution))) {
      values.push(...decodeRows(batch)[0]!.map((value) => value && value.toString()));
    }
    return values;
  }

  #flush(): void {
    while (this.#waiting.length > 0) {
      const requests = this.#waiting.splice(0, EXPRESSIONS_PER_STATEMENT);
      const values = this.evaluate(requests.map(({ sql }) => sql)).catch((error: unknown) => {
        if (error instanceof SqlError && !this.job.context.signal.aborted) return [];
        throw error;
      });
      requests.forEach(({ resolve }, i) => resolve(values.then((list) => list[i])));
    }
  }
}
