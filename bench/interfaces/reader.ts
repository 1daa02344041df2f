/** An open connection that runs statements in one particular way. */
export interface Reader {
  /** Receives every row, keeping none, and returns how many there were. */
  read(this: void, sql: string): Promise<number>;
  close(this: void): Promise<void>;
}

export type Opener = (url: string) => Promise<Reader>;
