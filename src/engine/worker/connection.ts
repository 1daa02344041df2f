import { serialize } from 'pg-protocol';
import type { BackendMessage, DatabaseError, DataRowMessage } from 'pg-protocol/dist/messages.js';
import { Parser } from 'pg-protocol/dist/parser.js';
import { SqlError, SqlState, type Diagnostics } from '../../sql/error.js';
import type { Backend } from './backend.js';

export interface RowSink {
  /** Takes the next bytes of a run of DataRow messages, of which `ended` end within these bytes. */
  write(bytes: Uint8Array, ended: number): void;
}

export interface Listeners {
  /** Without it, rows are parsed like any other message. */
  readonly rows?: RowSink;
  readonly onNotice?: (notice: DatabaseError) => void;
}

const DATA_ROW = 'D'.charCodeAt(0);
const HEADER_BYTES = 5;
/** The functions that these stand in for add no line to an error's context. */
const STAND_IN_FRAMES =
  /^(PL\/pgSQL function (pg_\w+\.)?(set_config|signal_session)\(|SQL function "pg_(cancel|terminate)_backend").*\n?/gm;

/** Splits the backend's output, which comes cut anywhere, into DataRow bytes and all the rest. */
export class RowSplitter {
  readonly #header = Buffer.alloc(HEADER_BYTES);
  #headerLength = 0;
  #bodyLeft = 0;
  #isRow = false;

  constructor(
    private readonly rows: RowSink,
    private readonly onOther: (bytes: Uint8Array) => void,
  ) {}

  write(bytes: Uint8Array): void {
    let runStart = 0;
    let ended = 0;
    let position = 0;
    const endRun = (): void => {
      if (position === runStart) return;
      const run = bytes.subarray(runStart, position);
      if (this.#isRow) this.rows.write(run, ended);
      else this.onOther(run);
      runStart = position;
      ended = 0;
    };
    while (position < bytes.length) {
      if (this.#headerLength === 0 && (bytes[position] === DATA_ROW) !== this.#isRow) {
        endRun();
        this.#isRow = !this.#isRow;
      }
      while (this.#headerLength < HEADER_BYTES && position < bytes.length) {
        this.#header[this.#headerLength++] = bytes[position++] ?? 0;
        if (this.#headerLength === HEADER_BYTES) this.#bodyLeft = this.#header.readUInt32BE(1) - 4;
      }
      const taken = Math.min(this.#bodyLeft, bytes.length - position);
      position += taken;
      this.#bodyLeft -= taken;
      if (this.#headerLength === HEADER_BYTES && this.#bodyLeft === 0) {
        this.#headerLength = 0;
        ended++;
      }
    }
    endRun();
  }
}

export function diagnosticsOf(report: DatabaseError): Diagnostics {
  const { detail, hint, position, routine } = report;
  const where = report.where?.replaceAll(STAND_IN_FRAMES, '') || undefined;
  const all = { detail, hint, position: position === undefined ? undefined : Number(position), where, routine };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
}

/** Sends messages that end in a Query or a Sync, and returns the replies. Throws the first error among them. */
export function send(backend: Backend, messages: readonly Uint8Array[], listeners: Listeners = {}): BackendMessage[] {
  const replies: BackendMessage[] = [];
  const parser = new Parser();
  const parse = (bytes: Uint8Array): void =>
    parser.parse(Buffer.from(bytes), (reply) => {
      if (reply.name === 'notice') listeners.onNotice?.(reply as DatabaseError);
      else replies.push(reply);
    });
  const splitter = listeners.rows && new RowSplitter(listeners.rows, parse);
  backend.exchange(Buffer.concat(messages), splitter ? (bytes) => splitter.write(bytes) : parse);

  if (replies.at(-1)?.name !== 'readyForQuery') throw new Error('PostgreSQL did not finish its reply');
  const error = replies.find(({ name }) => name === 'error') as DatabaseError | undefined;
  if (error) throw new SqlError(error.code ?? SqlState.internalError, error.message, diagnosticsOf(error));
  return replies;
}

/** Runs the engine's own SQL, and returns the first value of its last row. */
export function query(backend: Backend, sql: string): string | undefined {
  const row = send(backend, [serialize.query(sql)]).findLast(({ name }) => name === 'dataRow');
  return (row as DataRowMessage | undefined)?.fields[0] as string | undefined;
}

/** Runs the engine's own SQL in a transaction that may write, and commits it. */
export function commit(backend: Backend, sql: string): void {
  try {
    query(backend, `BEGIN READ WRITE; ${sql}; COMMIT`);
  } catch (error) {
    if (error instanceof SqlError) query(backend, 'ROLLBACK');
    throw error;
  }
}
