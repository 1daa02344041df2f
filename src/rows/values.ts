/** Takes one converted value. Implementations write it in one of PostgreSQL's formats, or take note of it. */
export interface ValueSink {
  /** Valid UTF-8 without NUL. */
  utf8(view: DataView, start: number, end: number): void;
  string(value: string): void;
  /** A safe integer, in decimal digits with no sign and no zero in front. */
  digits(view: DataView, start: number, end: number): void;
  /** A safe integer. */
  integer(value: number): void;
  bigint(value: bigint): void;
  float(value: number): void;
  /** The float `digits / 10 ** scale`, where `digits` is not zero and has at most 15 digits. */
  decimal(digits: number, scale: number): void;
  boolean(value: boolean): void;
  /** Whole seconds since 1970, within PostgreSQL's range, and the microseconds after them. */
  timestamp(seconds: number, micros: number): void;
  /** 4 or 16 bytes, which the sink may not keep. */
  inet(address: Uint8Array): void;
  bytea(value: Buffer): void;
}

/** What the current row holds for one column. */
export interface ValueSource {
  count(): number;
  /** Gives a value to the sink, or returns false if it reads as NULL. */
  emit(index: number, sink: ValueSink): boolean;
}
