import { randomBytes } from 'node:crypto';
import { Budget } from '../bytes/budget.js';
import type { Engines } from '../engine/contract.js';
import type { StatementReport } from '../monitor/contract.js';
import { SqlError, SqlState, type Notice } from '../sql/error.js';
import type { PlacedStatement } from '../sql/parser.js';
import type { Description, Field, SettingChange, StatementContext } from '../sql/result.js';
import { connectionLost, type Connection } from '../wire/connection.js';
import { findEncoding, utf8 } from '../wire/encoding.js';
import type { Login } from '../wire/handshake.js';
import type { Grant } from './access.js';
import type { Action } from './action.js';
import { Activity } from './activity.js';
import { Interrupter } from './interrupter.js';
import type { Limits } from './limits.js';
import { Namespace } from './namespace.js';
import type { Portal } from './portal.js';
import type { DiskBudget } from './row-file.js';
import { answerAboutSessions } from './session-views.js';
import type { SettingChecker } from './setting-checker.js';
import { Settings } from './settings.js';
import type { Parser } from './statement-cache.js';
import { Transaction } from './transaction.js';

/** The size that protocol 3.0 fixes. */
const SECRET_BYTES = 4;

/** What all sessions share. */
export interface Services {
  readonly engines: Engines;
  readonly settingChecker: SettingChecker;
  readonly parse: Parser;
  readonly limits: Limits;
  readonly spoolBudget: Budget;
  readonly onStatement: (report: StatementReport) => void;
  /** By process ID. */
  readonly sessions: Map<number, Session>;
  readonly log: (message: string) => void;
}

/** Made by Parse or by PREPARE. */
interface StatementSource {
  /** As the client sent it. */
  readonly text: string;
  readonly isFromSql: boolean;
  /** Absent, like the action, for an empty query. */
  readonly statement: PlacedStatement | undefined;
  readonly action: Action | undefined;
}

export interface PreparedStatement extends StatementSource {
  readonly parameterTypes: readonly number[];
  readonly resultTypes: readonly number[] | undefined;
  readonly size: number;
  readonly creationTime: number;
  runCount: number;
  /** What Describe said of the statement. */
  promisedFields?: readonly Field[];
  /** What Describe last said of one of its portals. pgjdbc asks once, and reads later results by that answer. */
  portalFields?: readonly Field[];
}

/** The state of one client's session. */
export class Session {
  readonly interrupter = new Interrupter();
  readonly activity = new Activity();
  /** What a CancelRequest must show. */
  readonly secret = randomBytes(SECRET_BYTES);
  readonly settings: Settings;
  readonly transaction: Transaction;
  readonly statements: Namespace<PreparedStatement>;
  readonly portals: Namespace<Portal>;
  readonly diskBudget: DiskBudget;
  readonly user: string;
  readonly database: string;
  private timeoutMs = 0;

  constructor(
    readonly services: Services,
    readonly connection: Connection,
    { user, database }: Login,
    readonly grant: Grant,
    readonly processId: number,
  ) {
    const { limits, engines } = services;
    this.user = user;
    this.database = database;
    this.settings = new Settings(engines.defaultSettings(), user, limits.settings, () => {
      connection.encoding = findEncoding(this.settings.get('client_encoding') ?? '') ?? utf8;
      this.timeoutMs = this.settings.milliseconds('statement_timeout');
    });
    this.statements = new Namespace('prepared statements', limits.preparedStatements, limits.retainedBytes);
    this.portals = new Namespace('portals and cursors', limits.portals, limits.retainedBytes, (portal) =>
      portal.close(),
    );
    this.transaction = new Transaction(this.settings, this.portals, limits.savepoints);
    this.diskBudget = { session: new Budget(limits.scrollBytes), server: services.spoolBudget };
  }

  /** Between statements, with no result left to fetch. */
  get isAtRest(): boolean {
    return this.activity.state !== 'active' && [...this.portals.values()].every(({ isSpent }) => isSpent);
  }

  parse(script: string): readonly PlacedStatement[] | Promise<readonly PlacedStatement[]> {
    return this.services.parse(script, (work) => {
      this.beginStatement();
      return this.ask(({ signal }) => work(signal));
    });
  }

  /** Starts the transaction and the clock, unless they are running. */
  beginStatement(): void {
    if (!this.connection.isOpen) throw connectionLost();
    this.transaction.ensureStarted();
    this.interrupter.begin(this.timeoutMs);
  }

  /** In a failed transaction, refuses all but what ends it. */
  admit(action: Action | undefined): void {
    if (this.transaction.state !== 'failed' || (action?.kind === 'command' && action.isRecovery)) return;
    throw new SqlError(
      SqlState.inFailedSqlTransaction,
      'current transaction is aborted, commands ignored until end of transaction block',
    );
  }

  contextWith(controller: AbortController): StatementContext {
    return {
      user: this.user,
      database: this.database,
      processId: this.processId,
      realm: this.grant.realm,
      settings: this.settings.forStatements,
      views: this.transaction.views,
      transactionStart: this.transaction.startTime,
      signal: controller.signal,
      notify: this.notify,
      askSessions: (request) => answerAboutSessions(this, request),
    };
  }

  /** Runs work that ends with the running statement, or when that is cancelled. */
  ask<T>(work: (context: StatementContext) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    this.interrupter.watch(controller);
    return this.interrupter.wait(work(this.contextWith(controller)));
  }

  async changeSetting({ name, value, isLocal }: SettingChange): Promise<void> {
    const key = name.toLowerCase();
    const checked = await this.ask((context) => this.services.settingChecker.checkValue(key, value, context));
    this.settings.set(key, checked, isLocal);
  }

  findStatement(name: string): PreparedStatement {
    const prepared = this.statements.get(name);
    if (prepared) return prepared;
    const subject = name === '' ? 'unnamed prepared statement' : `prepared statement "${name}"`;
    throw new SqlError(SqlState.invalidSqlStatementName, `${subject} does not exist`);
  }

  addStatement(name: string, source: StatementSource, { parameterTypes, fields }: Description): void {
    if (name !== '' && this.statements.get(name)) {
      throw new SqlError(SqlState.duplicatePreparedStatement, `prepared statement "${name}" already exists`);
    }
    const resultTypes = fields?.map(({ typeOid }) => typeOid);
    this.statements.set(name, {
      ...source,
      parameterTypes,
      resultTypes,
      size: source.text.length,
      creationTime: Date.now(),
      runCount: 0,
    });
  }

  findPortal(name: string, noun: 'portal' | 'cursor'): Portal {
    const portal = this.portals.get(name);
    if (!portal) throw new SqlError(SqlState.invalidCursorName, `${noun} "${name}" does not exist`);
    return portal;
  }

  addPortal(portal: Portal): void {
    const { name } = portal.definition;
    if (name !== '' && this.portals.get(name)) {
      throw new SqlError(SqlState.duplicateCursor, `cursor "${name}" already exists`);
    }
    this.portals.set(name, portal);
  }

  warn(code: string, message: string, severity: 'WARNING' | 'NOTICE' = 'WARNING'): void {
    const least = this.settings.get('client_min_messages');
    if (least === 'error' || (least === 'warning' && severity === 'NOTICE')) return;
    this.connection.send({ kind: 'notice', report: { severity, code, message } });
  }

  /** Stops all work, once the connection has ended. */
  close(reason: SqlError = connectionLost()): void {
    this.interrupter.interrupt(reason);
    this.portals.deleteWhere(() => true);
  }

  readonly notify = (report: Notice): void => {
    // A client that is not reading must not make notices pile up without bound.
    if (this.connection.isSwamped) return;
    this.connection.send({ kind: 'notice', report });
    this.connection.flush();
  };
}
