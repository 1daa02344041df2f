import { isDeepStrictEqual } from 'node:util';
import { tlsPolicy } from '../auth/tls-policy.js';
import { Budget } from '../bytes/budget.js';
import { operationSettings, type OperationSettings } from '../config/operation.js';
import type { TlsSettings } from '../config/security.js';
import { startEngines } from '../engine/pool.js';
import type { StatementReport, Usage } from '../monitor/contract.js';
import { logIfSlow } from '../monitor/slow-queries.js';
import { listen } from '../session/listener.js';
import { searchPathFor } from '../sql/search-path.js';
import { startAccess, type AccessOptions, type ClosableAccess } from './access.js';

export interface ServerOptions extends AccessOptions {
  readonly host: string;
  readonly port: number;
  readonly approximate?: boolean;
  /** By default it is offered, with a self-signed certificate. */
  readonly tls?: TlsSettings;
  readonly operation?: OperationSettings;
  readonly onStatement?: (report: StatementReport) => void;
}

export interface Server {
  readonly port: number;
  usage(this: void): Usage;
  /** Changes nothing if it rejects. Resolves to the names of the changed settings that need a restart. */
  reload(options: ServerOptions): Promise<string[]>;
  /** Running statements get `graceMs` to end. */
  close(graceMs?: number): Promise<void>;
}

function fixedSettings({
  authentication,
  approximate,
  defaultSchema,
  operation = operationSettings(),
}: ServerOptions): object {
  const { monitor, limits } = operation;
  return {
    'elasticsearch.default-schema': defaultSchema,
    'elastigres.auth': authentication,
    'elastigres.approximate': approximate,
    'elastigres.monitor.host': monitor?.host,
    'elastigres.monitor.port': monitor?.port,
    'elastigres.max-connections': limits.connections,
    'elastigres.max-running-statements': limits.runningStatements,
    'elastigres.max-memory': limits.memoryBytes,
    'elastigres.max-memory-per-statement': limits.statementMemoryBytes,
    'elastigres.max-spool-size': limits.spoolBytes,
    'elastigres.max-temporary-size-per-statement': limits.statementTemporaryBytes,
  };
}

function startingSettings({ approximate, defaultSchema }: ServerOptions): Map<string, string> {
  const settings = new Map<string, string>(approximate ? [['elastigres.approximate', 'on']] : []);
  return defaultSchema === undefined ? settings : settings.set('search_path', searchPathFor(defaultSchema));
}

function needingRestart(first: ServerOptions, latest: ServerOptions): string[] {
  const running = new Map(Object.entries(fixedSettings(first)));
  return Object.entries(fixedSettings(latest)).flatMap(([key, value]) =>
    isDeepStrictEqual(value, running.get(key)) ? [] : [key],
  );
}

/** Wires the layers together. */
export async function startServer(options: ServerOptions): Promise<Server> {
  const { host, port, log, operation = operationSettings() } = options;
  const { connections, runningStatements, spoolBytes, ...engineLimits } = operation.limits;
  let { slowQueries } = operation;
  const loadTls = ({ tls = { mode: 'on' } }: ServerOptions): ReturnType<typeof tlsPolicy> => tlsPolicy(tls, log);
  const tls = await loadTls(options);
  const spoolBudget = new Budget(spoolBytes);
  const engines = await startEngines({ ...engineLimits, maxEngines: runningStatements + 1, spoolBudget });
  let access: ClosableAccess | undefined;
  const release = async (): Promise<void> => {
    await engines.close();
    await access?.close();
  };
  try {
    access = await startAccess(options, engines);
    const listener = await listen({
      host,
      port,
      access,
      tls,
      engines,
      log,
      spoolBudget,
      settings: startingSettings(options),
      limits: { connections },
      onStatement(report) {
        logIfSlow(report, slowQueries);
        options.onStatement?.(report);
      },
    });
    return {
      port: listener.port,
      usage: () => ({ ...engines.usage(), sessions: listener.sessionCounts() }),
      async reload(latest) {
        const latestTls = await loadTls(latest);
        // A users file that has gone must not turn passwords off.
        await access?.reload({
          ...latest,
          authentication: options.authentication,
          defaultSchema: options.defaultSchema,
        });
        listener.useTls(latestTls);
        slowQueries = latest.operation?.slowQueries ?? slowQueries;
        return needingRestart(options, latest);
      },
      close: (graceMs) => listener.close(graceMs).then(release),
    };
  } catch (error) {
    await release();
    throw error;
  }
}
