import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Budget } from '../bytes/budget.js';
import { operationSettings } from '../config/operation.js';
import type { Usage } from '../monitor/contract.js';
import type { StatementContext } from '../sql/result.js';
import type { EngineJob, Engines, Execution } from './contract.js';
import { Engine, type Request } from './engine.js';
import { createHeaps, openAccount, recordHeap, totalBytes, type MemoryLimits } from './memory-account.js';
import type { ExecuteTask, Metadata, Task, TaskResults, WorkerSetup } from './messages.js';
import { Scheduler, type PoolLimits } from './scheduler.js';
import { ScratchDirectory } from './scratch-directory.js';
import { watchesSessions } from './session-sql.js';
import { Spool, SPOOLS_IN_MEMORY_BYTES } from './spool.js';
import { SpooledStream } from './spooled-stream.js';
import { OidRegistry, TableLedger } from './table-ledger.js';
import { ensureTemplate, readMetadata } from './template.js';

export interface EngineOptions extends PoolLimits, MemoryLimits {
  /** How long a canceled job may take to stop by itself before its worker is ended. */
  readonly cancelGraceMs: number;
  /** The most bytes of one statement's rows that may wait for the client. */
  readonly spoolLimit: number;
  /** For the waiting rows of all statements together. */
  readonly spoolBudget: Budget;
  /** For the files of one statement's sorts and joins. */
  readonly statementTemporaryBytes: number;
  /** Where engines keep their data directories, sort files and spools. It should be on a disk. */
  readonly temporaryDirectory: string;
}

export interface EnginePool extends Engines {
  usage(): Omit<Usage, 'sessions'>;
}

function withDefaults(options: Partial<EngineOptions>): EngineOptions {
  const defaults = operationSettings().limits;
  const {
    maxEngines = defaults.runningStatements + 1,
    idleTimeoutMs = 60_000,
    jobsPerEngine = 20_000,
    cancelGraceMs = 200,
    spoolLimit = 8 * 2 ** 30,
    spoolBudget = new Budget(defaults.spoolBytes),
    temporaryDirectory = tmpdir(),
  } = options;
  const limits = { maxEngines, idleTimeoutMs, jobsPerEngine, cancelGraceMs, spoolLimit };
  for (const [name, value] of Object.entries(limits)) {
    if (!Number.isSafeInteger(value) || value < 1) throw new RangeError(`${name} must be a positive integer`);
  }
  return { ...defaults, ...options, ...limits, spoolBudget, temporaryDirectory };
}

/** Copies out just what the worker needs: posting a Buffer would copy all of the memory that it is a part of. */
function executeTask({ sql, parameters, resultFormats, scans }: Execution): ExecuteTask {
  return {
    kind: 'execute',
    sql,
    parameters: parameters.map(({ typeOid, format, value }) => ({
      typeOid,
      format,
      value: value && new Uint8Array(value),
    })),
    resultFormats,
    scans: scans.map(({ columns, rowEstimate }) => ({
      columns: columns.map(({ type, isArray }) => ({ type, isArray })),
      rowEstimate,
    })),
  };
}

function engineFactory(
  directory: string,
  firstTemplate: string,
  cancelGraceMs: number,
  allowance: () => Pick<WorkerSetup, 'memory' | 'settings'>,
): () => Promise<Engine> {
  const oids = new OidRegistry();
  let template = Promise.resolve(firstTemplate);
  let compiled: object | undefined;
  let count = 0;
  return async () => {
    // The cache is safe to delete, even under a running server.
    const rebuild = (): Promise<string> => ensureTemplate(directory);
    template = template.then(rebuild, rebuild);
    const setup = {
      template: await template,
      dataDirectory: join(directory, String(++count)),
      compiled,
      ...allowance(),
    };
    const engine = new Engine(setup, new TableLedger(oids), cancelGraceMs);
    void engine.exited.then(() => recordHeap(setup.memory, 0));
    engine.ready.then(
      (module) => (compiled ??= module),
      () => {},
    );
    return engine;
  };
}

/** As SHOW would give it, in whole megabytes. */
function sizeSetting(bytes: number): string {
  const megabytes = Math.ceil(bytes / 2 ** 20);
  return megabytes % 1024 === 0 ? `${megabytes / 1024}GB` : `${megabytes}MB`;
}

function metadataLookups(
  metadata: Metadata,
  ownSettings: WorkerSetup['settings'],
): Pick<Engines, 'functions' | 'typeName' | 'isSystemRelation' | 'defaultSettings'> {
  const functions = new Map(metadata.functions);
  const typeNames = new Map(metadata.typeNames);
  const systemRelations = new Set(metadata.systemRelations);
  const settings = new Map(metadata.settings.map((setting) => [setting.name.toLowerCase(), setting]));
  for (const [name, value] of Object.entries(ownSettings)) settings.set(name, { name, value });
  return {
    functions: () => functions,
    typeName: (oid) => typeNames.get(oid),
    isSystemRelation: (name) => systemRelations.has(name),
    defaultSettings: () => settings,
  };
}

/** Resolves when the first engine is up. The first start on a machine also builds the template, in a few seconds. */
export async function startEngines(options: Partial<EngineOptions> = {}): Promise<EnginePool> {
  const { spoolLimit, spoolBudget, statementTemporaryBytes, temporaryDirectory, ...limits } = withDefaults(options);
  const spoolSpace = { limit: spoolLimit, total: spoolBudget, inMemory: new Budget(SPOOLS_IN_MEMORY_BYTES) };
  const heaps = createHeaps();
  const settings = { temp_file_limit: sizeSetting(statementTemporaryBytes) };
  const scratch = new ScratchDirectory(temporaryDirectory);
  const template = await ensureTemplate(scratch.path);
  const scheduler = new Scheduler(
    limits,
    engineFactory(scratch.path, template, limits.cancelGraceMs, () => ({
      memory: openAccount(heaps, limits),
      settings,
    })),
  );
  const close = async (): Promise<void> => {
    await scheduler.close();
    scratch.remove();
  };
  await scheduler.start().catch(async (error: unknown) => {
    await close();
    throw error;
  });

  const run = <T extends Task>(job: EngineJob, task: T, rest?: Partial<Request>): Promise<TaskResults[T['kind']]> =>
    scheduler.run({ job, task, isBrief: true, signal: job.context.signal, ...rest }) as Promise<TaskResults[T['kind']]>;

  return {
    describe: (job, sql, parameterTypes) => run(job, { kind: 'describe', sql, parameterTypes }),
    bind: (job, sql) => run(job, { kind: 'bind', sql }),
    execute: (job, execution) =>
      new SpooledStream(new Spool(scratch.path, spoolSpace), job.context.signal, (signal, onRows) =>
        run(job, executeTask(execution), {
          isBrief: execution.isBrief ?? false,
          isUrgent: execution.scans.length === 0 && watchesSessions(execution.sql),
          feeds: execution.scans,
          signal,
          onRows,
        }),
      ),
    trySettings: (context: StatementContext, commands, names) =>
      run({ context, tables: [] }, { kind: 'trySettings', commands, names }),
    ...metadataLookups(readMetadata(template), settings),
    usage: () => ({ ...scheduler.usage, engineMemoryBytes: totalBytes(heaps), spoolBytes: spoolBudget.used }),
    close,
  };
}
