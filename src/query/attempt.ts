import { setMaxListeners } from 'node:events';
import type { RangeVar } from 'libpg-query';
import type { SourceTable } from '../catalog/catalog.js';
import { Reliance } from '../catalog/reliance.js';
import type { Table } from '../catalog/table.js';
import { INTERNAL_SCHEMA, type EngineJob, type Engines } from '../engine/contract.js';
import { scanTableName } from '../engine/scan-tables.js';
import type { PlanContext } from '../planner/context.js';
import type { NormalQuery } from '../planner/normalize.js';
import type { Plan } from '../planner/plan.js';
import { planQuery } from '../planner/planner.js';
import { SqlError, SqlState } from '../sql/error.js';
import type { Format, Parameter, RowStream } from '../sql/result.js';
import type { ColumnType } from '../sql/types.js';
import { rowOffsets } from '../wire/data-rows.js';
import { schemaOf } from './binder.js';
import { openDirect } from './direct.js';
import { Evaluator } from './evaluator.js';
import { SourceReader } from './sources.js';
import { batchesOf } from './streams.js';
import type { Zones } from './zones.js';

/** What the cluster has not been seen to refuse. */
export interface Capabilities {
  allowsPatterns: boolean;
  allowsScripts: boolean;
}

export interface AttemptOptions {
  readonly engines: Engines;
  readonly zones: Zones;
  readonly capabilities: Capabilities;
  readonly job: EngineJob;
  readonly tables: readonly SourceTable[];
  readonly wantsAllColumns: boolean;
  readonly mayBeQuiet: boolean;
  readonly parameters: readonly Parameter[];
}

/** A DataRow is a COPY tuple after its type and length. */
const MESSAGE_HEADER_BYTES = 5;
const ENDED = new SqlError(SqlState.queryCanceled, 'the statement has ended');

function scanTable(slot: number, columns: readonly ColumnType[]): RangeVar {
  return { schemaname: INTERNAL_SCHEMA, relname: scanTableName(slot, columns), inh: true };
}

/** One try at planning and running a query, on the tables as they are known at its start. */
export class Attempt {
  readonly reader = new SourceReader();
  readonly #ending = new AbortController();
  readonly #reliances: Map<Table, Reliance>;
  readonly #context: PlanContext;
  readonly #cancel = (): void => this.#ending.abort(this.options.job.context.signal.reason);

  constructor(private readonly options: AttemptOptions) {
    const { engines, zones, capabilities, job, tables, wantsAllColumns, mayBeQuiet, parameters } = options;
    const { signal } = this.#ending;
    const { settings } = job.context;
    job.context.signal.throwIfAborted();
    job.context.signal.addEventListener('abort', this.#cancel);
    setMaxListeners(0, signal);
    const lives = tables.flatMap((source) => (source.kind === 'index' ? [source.live] : []));
    this.#reliances = new Map(
      lives.map((live) => [live.table, new Reliance(live, { ...live.target, signal }, wantsAllColumns, mayBeQuiet)]),
    );
    const evaluator = new Evaluator(engines, job, parameters);
    this.#context = {
      ...schemaOf(tables, engines),
      ...capabilities,
      signal,
      parameters,
      isApproximate: settings.get('elastigres.approximate') === 'on',
      relianceOn: (table) => this.#reliances.get(table)!,
      scanTable,
      evaluate: (sql) => evaluator.attempt(sql),
      zoneOffsets: (name) => zones.offsets(evaluator, settings.get('timezone') ?? 'UTC', name),
      run: (plan) => this.#tuplesOf(plan),
      rowsRead: ({ sources }) => sources.reduce((sum, source) => sum + (this.reader.usage.get(source)?.rows ?? 0), 0),
    };
  }

  plan(query: NormalQuery): Promise<Plan> {
    return planQuery(query, this.#context);
  }

  async isDirect(plan: Plan): Promise<boolean> {
    return (await this.#openDirect(plan, [])) !== undefined;
  }

  /** Its rows may be shown only after `confirmed`. */
  async open(plan: Plan, resultFormats: readonly Format[]): Promise<RowStream> {
    const { engines, job, parameters } = this.options;
    const direct = await this.#openDirect(plan, resultFormats);
    if (direct) return direct;
    const scans = plan.sources.map((source) => ({
      columns: source.columns.map(({ type, isArray }) => ({ type, isArray })),
      rowEstimate: source.rowEstimate,
      open: () => this.reader.tuples(source),
    }));
    return engines.execute(job, { sql: plan.finishingSql(), parameters, resultFormats, scans });
  }

  confirmed(): Promise<void> {
    return this.reader.confirmed(this.#reliances.values());
  }

  /** Stops whatever requests are still under way. */
  close(): void {
    this.options.job.context.signal.removeEventListener('abort', this.#cancel);
    this.#ending.abort(ENDED);
  }

  /** Nothing is sent until the stream is read. */
  async #openDirect({ shortcut }: Plan, formats: readonly Format[]): Promise<RowStream | undefined> {
    return shortcut && openDirect(shortcut, formats, this.options.job.context.settings, this.#context, this.reader);
  }

  async #tuplesOf(plan: Plan): Promise<Buffer> {
    const tuples: Buffer[] = [];
    for await (const batch of batchesOf(await this.open(plan, ['binary']))) {
      const offsets = rowOffsets(batch);
      for (let row = 0; row < batch.count; row++)
        tuples.push(batch.bytes.subarray(offsets[row]! + MESSAGE_HEADER_BYTES, offsets[row + 1]));
    }
    return Buffer.concat(tuples);
  }
}
