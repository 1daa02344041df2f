import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { StatementContext } from '../sql/result.js';
import type { EngineJob, Engines, Execution } from './contract.js';
import { Engine, type Request } from './engine.js';
import type { ExecuteTask, Metadata, Task, TaskResults } from './messages.js';
import { Scheduler, type PoolLimits } from './scheduler.js';
import { ScratchDirectory } from './scratch-directory.js';
import { watchesSessions } from './session-sql.js';
import { Spool } from './spool.js';
import { SpooledStream } from './spooled-stream.js';
import { OidRegistry, TableLedger } from './table-ledger.js';
import { ensureTemplate, readMetadata } from './template.js';

export interface EngineOptions extends PoolLimits {
  /** The most bytes of one statement's rows that may wait for the client. */
  readonly spoolLimit: number;
  /** Where engines keep their data directories, sort files and spools. It should be on a disk. */
  readonly temporaryDirectory: string;
}

function withDefaults(options: Partial<EngineOptions>): EngineOptions {
  const {
    maxEngines = 6,
    idleTimeoutMs = 60_000,
    jobsPerEngine = 20_000,
    spoolLimit = 8 * 2 ** 30,
    temporaryDirectory = tmpdir(),
  } = options;
  const limits = { maxEngines, idleTimeoutMs, jobsPerEngine, spoolLimit };
  for (const [name, value] of Object.entries(limits)) {
    if (!Number.isSafeInteger(value) || value < 1) throw new RangeError(`${name} must be a positive integer`);
  }
  return { ...limits, temporaryDirectory };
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

function engineFactory(directory: string, firstTemplate: string): () => Promise<Engine> {
  const oids = new OidRegistry();
  let template = Promise.resolve(firstTemplate);
  let compiled: object | undefined;
  let count = 0;
  return async () => {
    // The cache is safe to delete, even under a running server.
    const rebuild = (): Promise<string> => ensureTemplate(directory);
    template = template.then(rebuild, rebuild);
    const setup = { template: await template, dataDirectory: join(directory, String(++count)), compiled };
    const engine = new Engine(setup, new TableLedger(oids));
    engine.ready.then(
      (module) => (compiled ??= module),
      () => {},
    );
    return engine;
  };
}

function metadataLookups(
  metadata: Metadata,
): Pick<Engines, 'functions' | 'typeName' | 'isSystemRelation' | 'defaultSettings'> {
  const functions = new Map(metadata.functions);
  const typeNames = new Map(metadata.typeNames);
  const systemRelations = new Set(metadata.systemRelations);
  const settings = new Map(metadata.settings.map((setting) => [setting.name.toLowerCase(), setting]));
  return {
    functions: () => functions,
    typeName: (oid) => typeNames.get(oid),
    isSystemRelation: (name) => systemRelations.has(name),
    defaultSettings: () => settings,
  };
}

/** Resolves when the first engine is up. The first start on a machine also builds the template, in a few seconds. */
export async function startEngines(options: Partial<EngineOptions> = {}): Promise<Engines> {
  const { spoolLimit, temporaryDirectory, ...limits } = withDefaults(options);
  const scratch = new ScratchDirectory(temporaryDirectory);
  const template = await ensureTemplate(scratch.path);
  const scheduler = new Scheduler(limits, engineFactory(scratch.path, template));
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
      new SpooledStream(new Spool(scratch.path, spoolLimit), job.context.signal, (signal, onRows) =>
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
    ...metadataLookups(readMetadata(template)),
    close,
  };
}
