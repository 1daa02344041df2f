import { once } from 'node:events';
import { createServer } from 'node:net';
import { Budget } from '../bytes/budget.js';
import type { Engines } from '../engine/contract.js';
import type { StatementReport, Usage } from '../monitor/contract.js';
import type { StatementContext } from '../sql/result.js';
import { isLoopback } from '../wire/loopback.js';
import type { TlsPolicy } from '../wire/tls.js';
import { listeningAddress, type Access } from './access.js';
import { Clients } from './clients.js';
import { defaultLimits, type Limits } from './limits.js';
import type { Session } from './session.js';
import { SettingChecker } from './setting-checker.js';
import type { Values } from './settings.js';
import { cachingParser } from './statement-cache.js';

export interface ListenOptions {
  readonly host: string;
  /** 0 picks a free one. */
  readonly port: number;
  readonly access: Access;
  /** Without it, TLS is declined. */
  readonly tls?: TlsPolicy;
  readonly engines: Engines;
  /** What every session starts with, and what RESET goes back to. */
  readonly settings?: ReadonlyMap<string, string>;
  readonly log: (message: string) => void;
  readonly limits?: Partial<Limits>;
  /** For the scrollable cursors of all sessions together. */
  readonly spoolBudget?: Budget;
  readonly onStatement?: (report: StatementReport) => void;
}

export interface Listener {
  readonly port: number;
  /** For the connections that come from now on. */
  useTls(tls: TlsPolicy | undefined): void;
  sessionCounts(): Usage['sessions'];
  /** Ends every session with 57P01. One that is running a statement or has a result to fetch gets `graceMs` for it. */
  close(graceMs?: number): Promise<void>;
}

async function checkDefaults(checker: SettingChecker, settings: Values): Promise<Values> {
  const context: StatementContext = {
    user: 'elastigres',
    database: 'elastigres',
    processId: 0,
    settings: new Map(),
    transactionStart: Date.now(),
    signal: new AbortController().signal,
    notify() {},
  };
  const checked = new Map<string, string>();
  for (const [name, value] of settings) {
    checked.set(name.toLowerCase(), await checker.checkValue(name.toLowerCase(), value, context));
  }
  return checked;
}

/** Serves PostgreSQL's protocol. Rejects if the address cannot be used or a setting is invalid. */
export async function listen(options: ListenOptions): Promise<Listener> {
  const { access, tls, engines, log, spoolBudget = new Budget(Infinity), onStatement = () => {} } = options;
  const host = await listeningAddress(options.host, access);
  const limits = { ...defaultLimits, ...options.limits };
  const settingChecker = new SettingChecker(engines);
  const sessions = new Map<number, Session>();
  const clients = new Clients(
    {
      engines,
      log,
      limits,
      settingChecker,
      sessions,
      spoolBudget,
      onStatement,
      parse: cachingParser(limits.queryLength),
    },
    await checkDefaults(settingChecker, options.settings ?? new Map()),
    { access, tls, isExposed: !isLoopback(host) },
  );
  const server = createServer((socket) => void clients.serve(socket));
  await once(server.listen({ host, port: options.port, backlog: limits.connections }), 'listening');
  server.on('error', (error) => log(`could not accept a connection: ${error.message}`));
  const address = server.address();
  return {
    port: typeof address === 'object' && address ? address.port : options.port,
    useTls: (latest) => clients.useTls(latest),
    sessionCounts() {
      const active = [...sessions.values()].filter(({ activity }) => activity.state === 'active').length;
      return { active, idle: sessions.size - active };
    },
    async close(graceMs = 0) {
      const closed = new Promise((resolve) => server.close(resolve));
      const deadline = setTimeout(() => clients.shutDown(), graceMs);
      clients.drain();
      await closed;
      clearTimeout(deadline);
    },
  };
}
