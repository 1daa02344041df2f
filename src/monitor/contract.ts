/** A Query message, or an Execute with the Parse, Bind and Describe before it. */
export interface StatementReport {
  readonly processId: number;
  readonly user: string;
  readonly application: string | undefined;
  readonly client: string | undefined;
  /** Its start, as pg_stat_activity shows it. */
  readonly text: string;
  /** Includes waiting for the client to take the rows. */
  readonly durationMs: number;
  readonly rows: number;
  /** 00000 for success. */
  readonly sqlState: string;
}

/** What the server holds at one moment. */
export interface Usage {
  readonly sessions: Readonly<Record<'active' | 'idle', number>>;
  readonly engines: Readonly<Record<'busy' | 'idle', number>>;
  readonly waitingStatements: number;
  readonly engineMemoryBytes: number;
  readonly spoolBytes: number;
}
