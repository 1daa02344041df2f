/** The parts that a format can read. */
export const Unit = {
  era: 0,
  year: 1,
  yearOfEra: 2,
  quarter: 3,
  month: 4,
  dayOfMonth: 5,
  dayOfYear: 6,
  weekYear: 7,
  week: 8,
  /** Monday is 1. */
  dayOfWeek: 9,
  /** The locale's first day is 1. */
  localDayOfWeek: 10,
  isAfternoon: 11,
  hour: 12,
  clockHour: 13,
  halfDayHour: 14,
  halfDayClockHour: 15,
  minute: 16,
  second: 17,
  nano: 18,
  milliOfDay: 19,
  nanoOfDay: 20,
  offset: 21,
  /** The value is in `zone`. */
  zone: 22,
} as const;

export type Unit = (typeof Unit)[keyof typeof Unit];

/** Gives the seconds east of UTC for a wall-clock time, itself in seconds since 1970. */
export type Zone = (localSeconds: number) => number;

/** The text being read, and the parts found in it so far. */
export class ParsedDate {
  bytes: Buffer = Buffer.alloc(0);
  end = 0;
  /** A bit for each unit. Putting back an earlier value undoes what was read since. */
  found = 0;
  zone: Zone | undefined = undefined;
  private readonly values = new Float64Array(32);

  has(unit: Unit): boolean {
    return (this.found & (1 << unit)) !== 0;
  }

  get(unit: Unit, fallback = 0): number {
    return this.has(unit) ? this.values[unit]! : fallback;
  }

  /** Returns false if the unit already has another value. */
  set(unit: Unit, value: number): boolean {
    if (this.has(unit)) return this.values[unit] === value;
    this.found |= 1 << unit;
    this.values[unit] = value;
    return true;
  }

  byteAt(at: number): number {
    return at < this.end ? this.bytes[at]! : -1;
  }

  /** The text from an offset on, as far as any name could reach. */
  textAt(at: number): string {
    return this.bytes.toString('utf8', at, Math.min(this.end, at + 64));
  }
}

/** The cluster may well read this date, but we cannot tell how. */
export class UnsupportedDateError extends Error {}
