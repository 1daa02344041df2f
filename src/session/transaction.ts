import type { DefinedView } from '../query/contract.js';
import { SqlError, SqlState } from '../sql/error.js';
import type { TransactionStatus } from '../wire/backend.js';
import type { Namespace } from './namespace.js';
import type { Portal } from './portal.js';
import type { Settings, SettingsSnapshot } from './settings.js';

/**
 * `single` wraps one statement, and `implicit` several that came in one Query or before one Sync. Both end by
 * themselves. `block` began with BEGIN, and is `failed` after an error.
 */
type State = 'none' | 'single' | 'implicit' | 'block' | 'failed';

/** By name. Never changed in place. */
type Views = ReadonlyMap<string, DefinedView>;

const NO_VIEWS: Views = new Map();

/** A point to roll back to: a savepoint, or the start of the transaction. */
interface Mark {
  readonly name?: string;
  readonly settings: SettingsSnapshot;
  readonly views: Views;
  /** Portals with this serial number or a later one were made after it. */
  readonly portalSerial: number;
}

/** Nothing is ever written, so a transaction governs only settings, temporary views, portals and `now()`. */
export class Transaction {
  state: State = 'none';
  startTime = Date.now();
  /** Whether a query has run, after which the isolation level is fixed. */
  hasQueried = false;
  views = NO_VIEWS;
  private marks: Mark[] = [];
  private portalSerial = 0;

  constructor(
    private readonly settings: Settings,
    private readonly portals: Namespace<Portal>,
    private readonly maxSavepoints: number,
  ) {}

  get status(): TransactionStatus {
    if (this.state === 'failed') return 'E';
    return this.state === 'block' ? 'T' : 'I';
  }

  get isExplicit(): boolean {
    return this.state === 'block' || this.state === 'failed';
  }

  get hasSavepoint(): boolean {
    return this.marks.length > 1;
  }

  nextPortalSerial(): number {
    return this.portalSerial++;
  }

  ensureStarted(): void {
    if (this.state !== 'none') return;
    this.state = 'single';
    this.startTime = Date.now();
    this.hasQueried = false;
    this.settings.begin();
    this.marks = [this.mark()];
  }

  /** More statements may share this transaction. */
  widen(): void {
    if (this.state === 'single') this.state = 'implicit';
  }

  begin(): void {
    this.ensureStarted();
    this.state = 'block';
  }

  commit(): void {
    this.settings.commit();
    this.portals.deleteWhere((portal) => !portal.isHeld);
    this.state = 'none';
  }

  commitUnlessExplicit(): void {
    if (this.state === 'single' || this.state === 'implicit') this.commit();
  }

  rollback(): void {
    this.undoTo(0);
    this.state = 'none';
  }

  /** After an error. Work stops at once, though the portals keep their names until the client rolls back. */
  fail(): void {
    const mark = this.marks.at(-1);
    if (this.state === 'none' || !mark) return;
    if (!this.isExplicit) return this.rollback();
    this.state = 'failed';
    this.settings.restore(mark.settings);
    for (const portal of this.portals.values()) if (portal.serial >= mark.portalSerial) portal.close();
  }

  savepoint(name: string): void {
    if (this.marks.length > this.maxSavepoints) {
      throw new SqlError(
        SqlState.programLimitExceeded,
        `a transaction cannot hold more than ${this.maxSavepoints} savepoints`,
        {
          hint: 'Release those that are no longer needed.',
        },
      );
    }
    this.marks.push(this.mark(name));
  }

  release(name: string): void {
    this.marks.length = this.findSavepoint(name);
  }

  rollbackTo(name: string): void {
    this.undoTo(this.findSavepoint(name));
    this.state = 'block';
  }

  private mark(name?: string): Mark {
    return { name, settings: this.settings.snapshot, views: this.views, portalSerial: this.portalSerial };
  }

  private findSavepoint(name: string): number {
    const index = this.marks.findLastIndex((mark) => mark.name === name);
    if (index < 0) throw new SqlError(SqlState.invalidSavepoint, `savepoint "${name}" does not exist`);
    return index;
  }

  private undoTo(index: number): void {
    const mark = this.marks[index];
    if (!mark) return;
    this.marks.length = index + 1;
    this.settings.restore(mark.settings);
    this.views = mark.views;
    this.portals.deleteWhere((portal) => portal.serial >= mark.portalSerial);
  }
}
