import { SqlError, SqlState } from '../sql/error.js';
import type { FrontendMessage } from '../wire/frontend.js';
import { bind, close, describe, execute, parse } from './extended-protocol.js';
import { toSqlError } from './failures.js';
import type { Session } from './session.js';
import type { Values } from './settings.js';
import { runScript } from './simple-protocol.js';

/** The settings that clients are told of, at login and whenever they change. */
const REPORTED = [
  'application_name',
  'client_encoding',
  'datestyle',
  'default_transaction_read_only',
  'in_hot_standby',
  'integer_datetimes',
  'intervalstyle',
  'is_superuser',
  'scram_iterations',
  'search_path',
  'server_encoding',
  'server_version',
  'session_authorization',
  'standard_conforming_strings',
  'timezone',
];

const IDLE_TIMEOUTS = {
  outside: { setting: 'idle_session_timeout', code: SqlState.idleSessionTimeout, name: 'idle-session' },
  inside: {
    setting: 'idle_in_transaction_session_timeout',
    code: SqlState.idleInTransactionTimeout,
    name: 'idle-in-transaction',
  },
};

function awaitsReady(message: FrontendMessage): boolean {
  if (message.kind === 'malformed') return message.awaitsReady;
  return message.kind === 'query' || message.kind === 'sync' || message.kind === 'functionCall';
}

/** Answers a session's messages, one at a time. */
export class Conversation {
  /** After an error in the extended protocol, all is ignored up to the next Sync. */
  private isSkipping = false;
  private readonly reported: (string | undefined)[] = [];
  private reportedFrom: Values | undefined;
  private idleTimer: NodeJS.Timeout | undefined;

  /** `onReady` is called whenever the client has been told that it is its turn. */
  constructor(
    private readonly session: Session,
    private readonly onReady: () => void,
  ) {}

  reportSettings(): void {
    const { settings, connection } = this.session;
    if (settings.snapshot.current === this.reportedFrom) return;
    this.reportedFrom = settings.snapshot.current;
    for (const [i, name] of REPORTED.entries()) {
      const value = settings.get(name);
      if (value === undefined || value === this.reported[i]) continue;
      this.reported[i] = value;
      connection.send({ kind: 'parameterStatus', name: settings.spelling(name), value });
    }
  }

  /** Resolves when the connection ends, and rejects if the client breaks the protocol beyond repair. */
  async run(): Promise<void> {
    const { connection } = this.session;
    this.becomeReady();
    try {
      // Each turn is a call of its own, so that an idle session does not keep its last message alive.
      while (await this.takeTurn()) if (connection.isCongested) await connection.drained();
    } finally {
      clearTimeout(this.idleTimer);
      this.session.interrupter.end();
    }
  }

  private async takeTurn(): Promise<boolean> {
    const { connection, transaction, interrupter, activity, services } = this.session;
    const message = await connection.receive();
    clearTimeout(this.idleTimer);
    if (!message || message.kind === 'terminate') return false;
    if (this.isSkipping && message.kind !== 'sync') return true;
    this.isSkipping = false;
    const start = performance.now();
    let sqlState: string | undefined =
      message.kind === 'query' || message.kind === 'execute' ? SqlState.success : undefined;
    try {
      await this.answer(message);
    } catch (error) {
      interrupter.end();
      const failure = toSqlError(error, services.log);
      sqlState = failure.code;
      connection.sendError('ERROR', failure);
      transaction.fail();
      this.isSkipping = !awaitsReady(message);
      // The Flush that the client may be counting on will be skipped.
      if (this.isSkipping) connection.flush();
    }
    activity.busyMs += performance.now() - start;
    if (sqlState) this.report(sqlState);
    if (awaitsReady(message)) this.becomeReady();
    return true;
  }

  private report(sqlState: string): void {
    const { activity, services, processId, user, settings, connection } = this.session;
    services.onStatement({
      processId,
      user,
      application: settings.get('application_name'),
      client: connection.peer.address,
      text: activity.query,
      durationMs: activity.busyMs,
      rows: activity.rows,
      sqlState,
    });
    activity.busyMs = activity.rows = 0;
  }

  private answer(message: FrontendMessage): void | Promise<void> {
    const { session } = this;
    switch (message.kind) {
      case 'query':
        return runScript(session, message.text);
      case 'parse':
        return parse(session, message);
      case 'bind':
        return bind(session, message);
      case 'describe':
        return describe(session, message);
      case 'execute':
        return execute(session, message);
      case 'close':
        return close(session, message);
      case 'flush':
        session.interrupter.end();
        return session.connection.flush();
      case 'functionCall':
        throw new SqlError(SqlState.featureNotSupported, 'fast-path function calls are not supported');
      case 'malformed':
        throw message.error;
      // A client may still send data for a COPY FROM that was refused.
      case 'copyInput':
      case 'sync':
      case 'terminate':
        return undefined;
    }
  }

  private becomeReady(): void {
    const { connection, transaction, interrupter, settings, activity } = this.session;
    interrupter.end();
    transaction.commitUnlessExplicit();
    activity.rest(transaction.status);
    this.reportSettings();
    connection.send({ kind: 'ready', status: transaction.status });
    connection.flush();
    this.onReady();
    const { setting, code, name } = transaction.isExplicit ? IDLE_TIMEOUTS.inside : IDLE_TIMEOUTS.outside;
    const timeoutMs = settings.milliseconds(setting);
    if (timeoutMs === 0) return;
    this.idleTimer = setTimeout(
      () => connection.end(new SqlError(code, `terminating connection due to ${name} timeout`)),
      timeoutMs,
    );
  }
}
