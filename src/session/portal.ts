import { SqlError, SqlState } from '../sql/error.js';
import type { Field, Format, Parameter, RowBatch, RowStream, StatementContext } from '../sql/result.js';
import type { Action } from './action.js';
import { Cursor } from './cursor.js';
import { logUnexpected } from './failures.js';
import { RowFile } from './row-file.js';
import type { PreparedStatement, Session } from './session.js';

export interface PortalDefinition {
  readonly name: string;
  /** Absent for an empty query. */
  readonly action: Action | undefined;
  readonly parameters: readonly Parameter[];
  /** Those of its Bind message or DECLARE statement. */
  readonly formats: readonly Format[];
  readonly text: string;
  /** What it was bound from. A portal without one is a cursor, or lasts for one statement. */
  readonly prepared?: PreparedStatement;
  readonly cursor?: { readonly isScrollable: boolean; readonly isHeld: boolean };
}

export interface OpenResult {
  readonly fields: readonly Field[];
  /** The formats that the cursor's rows are in. */
  readonly formats: readonly Format[];
  readonly cursor: Cursor;
}

/** A statement with its parameters, and then its result. The work starts when the rows or their columns are needed. */
export class Portal {
  readonly serial: number;
  readonly size: number;
  readonly creationTime = Date.now();
  /** The command tag, once the last row has been read. */
  tag: string | undefined;
  private promisedFields: readonly Field[] | undefined;
  private result: OpenResult | undefined;
  private stream: RowStream | undefined;
  private file: RowFile | undefined;
  private isClosed = false;
  private readonly controller = new AbortController();
  private readonly context: StatementContext;

  constructor(
    private readonly session: Session,
    readonly definition: PortalDefinition,
  ) {
    this.serial = session.transaction.nextPortalSerial();
    this.size = definition.parameters.reduce((sum, { value }) => sum + (value?.length ?? 0), definition.text.length);
    this.promisedFields = definition.prepared?.promisedFields;
    this.context = session.contextWith(this.controller);
  }

  get isHeld(): boolean {
    return this.definition.cursor?.isHeld ?? false;
  }

  get isSpent(): boolean {
    return this.isClosed || this.tag !== undefined;
  }

  /** Tells the columns without choosing their formats, which for a cursor is up to the first FETCH. */
  async peekFields(): Promise<readonly Field[] | undefined> {
    const { action, parameters } = this.definition;
    if (this.result || action?.kind !== 'rows') return this.result?.fields;
    const types = parameters.map(({ typeOid }) => typeOid);
    return (this.promisedFields ??= (await action.describe(types, true)).fields);
  }

  /** Starts the work unless it has started, and ties it to the running statement. */
  async open(resultFormats: readonly Format[], expectedFields?: readonly Field[]): Promise<OpenResult> {
    const { action, parameters, cursor } = this.definition;
    if (this.controller.signal.aborted) this.close();
    if (this.isClosed || action?.kind !== 'rows') throw this.cannotRun();
    this.session.interrupter.watch(this.controller);
    if (this.result) return this.result;
    try {
      const promisedFields = this.promisedFields ?? expectedFields;
      const { fields = [], rows } = await action.open({ parameters, resultFormats, promisedFields }, this.context);
      this.stream = rows;
      if (this.isClosed) throw this.cannotRun();
      if (resultFormats.length > 1 && resultFormats.length !== fields.length) {
        throw new SqlError(
          SqlState.protocolViolation,
          `bind message has ${resultFormats.length} result formats but query has ${fields.length} columns`,
        );
      }
      if (cursor?.isScrollable) this.file = new RowFile(this.session.diskBudget);
      return (this.result = { fields, formats: resultFormats, cursor: new Cursor(() => this.pull(), this.file) });
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** A command runs once only. */
  async runCommand(): Promise<string> {
    const { action, parameters } = this.definition;
    if (this.isClosed || action?.kind !== 'command') throw this.cannotRun();
    this.isClosed = true;
    return action.run(parameters);
  }

  close(): void {
    this.isClosed = true;
    this.file?.close();
    try {
      this.stream?.close();
    } catch (error) {
      // This also runs from socket events, where an exception would end the process.
      logUnexpected(error, this.session.services.log);
    }
    this.stream = this.file = undefined;
  }

  private async pull(): Promise<RowBatch | undefined> {
    if (this.tag !== undefined) return undefined;
    if (!this.stream) throw this.cannotRun();
    const { interrupter } = this.session;
    interrupter.watch(this.controller);
    const next = await interrupter.wait(this.stream.next());
    if ('bytes' in next) return next;
    this.tag = next.tag;
    this.stream?.close();
    this.stream = undefined;
    for (const change of next.settingChanges) await this.session.changeSetting(change);
    return undefined;
  }

  private cannotRun(): SqlError {
    return new SqlError(SqlState.objectNotInPrerequisiteState, `portal "${this.definition.name}" cannot be run`);
  }
}
