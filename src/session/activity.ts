import type { TransactionStatus } from '../wire/backend.js';

/** PostgreSQL's track_activity_query_size, though in characters. */
const QUERY_LENGTH = 1024;
const IDLE_STATES = { I: 'idle', T: 'idle in transaction', E: 'idle in transaction (aborted)' };

/** What a session is doing, for pg_stat_activity. Times are in milliseconds since 1970. */
export class Activity {
  readonly start = Date.now();
  state = 'idle';
  stateChange = this.start;
  query = '';
  queryStart: number | undefined;
  /** Spent on, and sent by, the statement that has yet to be reported. */
  busyMs = 0;
  rows = 0;

  begin(text: string): void {
    // A slice would keep the whole text alive, and might end in half a character.
    this.query = text.length > QUERY_LENGTH ? Buffer.from(text.slice(0, QUERY_LENGTH)).toString() : text;
    this.state = 'active';
    this.queryStart = this.stateChange = Date.now();
  }

  rest(status: TransactionStatus): void {
    this.state = IDLE_STATES[status];
    this.busyMs = 0;
    this.stateChange = Date.now();
  }
}
