import { LRUCache } from 'lru-cache';
import { SqlError, SqlState } from '../../sql/error.js';
import { typeSql } from '../../sql/types.js';
import { INTERNAL_SCHEMA } from '../contract.js';
import { freeBytes } from '../../bytes/free.js';
import type { FeedMessage, ScanShape } from '../messages.js';
import { scanTableName } from '../scan-tables.js';
import type { Backend } from './backend.js';
import { commit } from './connection.js';
import type { Link } from './link.js';

const COPY_HEADER = Buffer.from('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0', 'latin1');
const COPY_TRAILER = Buffer.from([0xff, 0xff]);
const MAX_TABLES = 256;
const PAGE_BYTES = 8192;
/** file_fdw estimates rows as the file's pages times the table's recorded density. */
const ROWS_PER_PAGE = 50;
const MAX_PAGES = 2 ** 31;
const PROGRESS_STEP_BYTES = 256 * 1024;
/** How long input may keep PostgreSQL waiting before the rows that it has produced so far are sent on. */
const STALL_MS = 10;

interface Scan {
  readonly rowEstimate: number;
  readonly arrived: FeedMessage['item'][];
  unread: Uint8Array;
  unreportedBytes: number;
  state: 'new' | 'open' | 'ended';
}

/** The foreign tables through which PostgreSQL reads the current statement's feeds, and the devices behind them. */
export class Scans {
  /** The slot whose feed failed under a read, or the misuse that made an open fail. */
  fault: number | SqlError | undefined;
  readonly #tables = new LRUCache<string, true>({ max: MAX_TABLES, dispose: (_, name) => this.#evicted.add(name) });
  readonly #evicted = new Set<string>();
  #deviceCount = 0;
  #current: Scan[] = [];

  constructor(
    private readonly backend: Backend,
    private readonly link: Link,
    private readonly onStall: () => void,
  ) {}

  /** Needs the superuser. */
  begin(shapes: readonly ScanShape[]): void {
    while (this.#deviceCount < shapes.length) this.#addDevice(this.#deviceCount++);
    this.#current = shapes.map(({ columns, rowEstimate }, slot) => {
      this.#ensureTable(slot, columns);
      return { rowEstimate, arrived: [], unread: COPY_HEADER, unreportedBytes: 0, state: 'new' };
    });
  }

  /** Needs the superuser. Evicted tables go only now, as a statement may use more than are kept. */
  end(): void {
    this.#receive();
    this.#current = [];
    this.fault = undefined;
    this.#dropEvicted();
  }

  /** Needs the superuser. */
  dropTables(): void {
    this.#tables.clear();
    this.#dropEvicted();
  }

  #dropEvicted(): void {
    for (const name of this.#evicted) commit(this.backend, `DROP FOREIGN TABLE ${INTERNAL_SCHEMA}.${name}`);
    this.#evicted.clear();
  }

  #ensureTable(slot: number, columns: ScanShape['columns']): void {
    const name = scanTableName(slot, columns);
    if (this.#tables.get(name)) return;
    if (!this.#evicted.delete(name)) {
      const table = `${INTERNAL_SCHEMA}.${name}`;
      commit(
        this.backend,
        `CREATE FOREIGN TABLE ${table} (${columns.map((column, index) => `c${index + 1} ${typeSql(column)}`).join()})
           SERVER scans OPTIONS (filename '/dev/scan${slot}', format 'binary');
         UPDATE pg_catalog.pg_class SET relpages = 1, reltuples = ${ROWS_PER_PAGE}
           WHERE oid = '${table}'::pg_catalog.regclass`,
      );
    }
    this.#tables.set(name, true);
  }

  #addDevice(slot: number): void {
    this.backend.addDevice(`/dev/scan${slot}`, {
      size: () => Math.min(Math.ceil((this.#current[slot]?.rowEstimate || 1) / ROWS_PER_PAGE), MAX_PAGES) * PAGE_BYTES,
      open: () => this.#open(slot),
      read: (target) => this.#read(slot, target),
    });
  }

  #open(slot: number): boolean {
    const scan = this.#current[slot];
    if (scan?.state !== 'new') {
      this.fault ??= scan
        ? new SqlError(SqlState.internalError, 'the plan reads a scan a second time')
        : new SqlError(SqlState.insufficientPrivilege, 'the scan belongs to another statement');
      return false;
    }
    scan.state = 'open';
    this.link.post({ kind: 'openScan', slot });
    return true;
  }

  #read(slot: number, target: Uint8Array): number | undefined {
    const scan = this.#current[slot];
    if (!scan || this.link.isCanceled) return undefined;
    if (scan.unread.length === 0 && scan.state === 'open' && !this.#advance(slot, scan)) return undefined;
    const part = scan.unread.subarray(0, target.length);
    target.set(part);
    scan.unread = scan.unread.subarray(part.length);
    return part.length;
  }

  #advance(slot: number, scan: Scan): boolean {
    const hasArrived = (): boolean => {
      this.#receive();
      return scan.arrived.length > 0;
    };
    if (!this.link.waitUntil(hasArrived, STALL_MS)) {
      this.onStall();
      this.link.waitUntil(hasArrived);
    }
    const item = scan.arrived[0];
    if (item === 'failure') this.fault ??= slot;
    if (item === 'failure' || item === undefined) return false;
    scan.arrived.shift();
    if (scan.unread.buffer !== COPY_HEADER.buffer) freeBytes(scan.unread);
    if (item === 'end') {
      scan.unread = COPY_TRAILER;
      scan.state = 'ended';
      return true;
    }
    scan.unread = item;
    scan.unreportedBytes += item.length;
    if (scan.unreportedBytes >= PROGRESS_STEP_BYTES) {
      this.link.post({ kind: 'scanProgress', slot, bytes: scan.unreportedBytes });
      scan.unreportedBytes = 0;
    }
    return true;
  }

  #receive(): void {
    for (let message = this.link.receiveFeed(); message; message = this.link.receiveFeed()) {
      this.#current[message.slot]?.arrived.push(message.item);
    }
  }
}
