import { SqlError, SqlState } from '../sql/error.js';
import { POWERS_OF_TEN } from './ascii.js';
import { createFieldReader, type FieldPlace } from './field-reader.js';
import { HitWalker } from './hit-walker.js';
import { shortestFloat32, splitExponential } from './numbers.js';
import { Output } from './output.js';
import { TextSink } from './text-output.js';
import type { ValueSink, ValueSource } from './values.js';

export interface FieldAudit {
  /** How many documents hold a value that does not read as NULL. */
  readonly documents: number;
  /** How many such values there are, counting each once in a document. */
  readonly values: number;
  /** Some document holds more than one. */
  readonly hasSeveral: boolean;
  /** Some document holds a value twice. */
  readonly hasRepeats: boolean;
  /** The most bytes in the text of a value that has others beside it. */
  readonly longestAmongSeveral: number;
  /** Floats: some value is -0. */
  readonly hasNegativeZero: boolean;
  /** Floats: every value is the shortest decimal of its 32-bit rounding, so a `float` doc value gives it back. */
  readonly survivesFloat32: boolean;
  /** Floats: the most decimal places that any value needs. */
  readonly decimals: number;
}

export const NO_VALUES: FieldAudit = {
  documents: 0,
  values: 0,
  hasSeveral: false,
  hasRepeats: false,
  longestAmongSeveral: 0,
  hasNegativeZero: false,
  survivesFloat32: true,
  decimals: 0,
};

/** The audit of two sets of documents together. */
export function combineAudits(a: FieldAudit, b: FieldAudit): FieldAudit {
  return {
    documents: a.documents + b.documents,
    values: a.values + b.values,
    hasSeveral: a.hasSeveral || b.hasSeveral,
    hasRepeats: a.hasRepeats || b.hasRepeats,
    longestAmongSeveral: Math.max(a.longestAmongSeveral, b.longestAmongSeveral),
    hasNegativeZero: a.hasNegativeZero || b.hasNegativeZero,
    survivesFloat32: a.survivesFloat32 && b.survivesFloat32,
    decimals: Math.max(a.decimals, b.decimals),
  };
}

export interface HitAuditor {
  /** Takes in a reply's hits, and returns how many there were. */
  add(reply: Buffer, hitsStart: number): number;
  /** In the order of the fields. */
  results(): FieldAudit[];
}

/** Texts of more UTF-16 units than `maxLength` are passed over, as `ignore_above` passes over them. */
export type AuditedField = FieldPlace & { readonly maxLength?: number };

/** Gathers facts about fields from hits, reading values exactly as rows do. */
export function createHitAuditor(fields: readonly AuditedField[]): HitAuditor {
  const walker = new HitWalker();
  const tallies = fields.map((field) => new Tally(createFieldReader(walker, field), field.maxLength));
  const visit = (): void => {
    for (const tally of tallies) tally.addHit();
  };
  return {
    add: (reply, hitsStart) => walker.walk(reply, hitsStart, visit),
    results: () => tallies.map(({ audit }) => ({ ...audit })),
  };
}

const UNREADABLE_DATE = new Set<string>([SqlState.datetimeFieldOverflow, SqlState.featureNotSupported]);

const spelling = new Output();
const speller = new TextSink(spelling, 'varchar', undefined);

class Tally implements ValueSink {
  readonly audit = { ...NO_VALUES };
  private isUnreadable = false;

  constructor(
    private readonly source: ValueSource,
    private readonly maxLength: number | undefined,
  ) {}

  addHit(): void {
    let found = 0;
    for (let i = 0; i < this.source.count(); i++) if (this.fits(i) && this.emit(i, this)) found++;
    if (found > 0) this.audit.documents++;
    if (found > 1) this.addSeveral(found);
    else this.audit.values += found;
  }

  /** A date that no row can show must fail only the queries that read it. From then on, every value counts as one. */
  private emit(index: number, sink: ValueSink): boolean {
    try {
      return this.isUnreadable || this.source.emit(index, sink);
    } catch (error) {
      if (!(error instanceof SqlError && UNREADABLE_DATE.has(error.code))) throw error;
      return (this.isUnreadable = true);
    }
  }

  private fits(index: number): boolean {
    if (this.maxLength === undefined) return true;
    spelling.clear();
    this.emit(index, speller);
    const { bytes, length } = spelling;
    return length <= this.maxLength || bytes.toString('utf8', 0, length).length <= this.maxLength;
  }

  private addSeveral(count: number): void {
    const { audit, source } = this;
    const texts = new Set<string>();
    for (let i = 0; i < source.count(); i++) {
      if (!this.fits(i)) continue;
      spelling.clear();
      if (!this.emit(i, speller)) continue;
      texts.add(spelling.bytes.toString('latin1', 0, spelling.length));
      audit.longestAmongSeveral = Math.max(audit.longestAmongSeveral, spelling.length);
    }
    audit.values += texts.size;
    audit.hasSeveral = true;
    audit.hasRepeats ||= texts.size < count;
  }

  float(value: number): void {
    this.audit.hasNegativeZero ||= Object.is(value, -0);
    const { digits, exponent } = splitExponential(Math.abs(value).toExponential());
    this.note(value, digits.length - 1 - exponent);
  }

  decimal(digits: number, scale: number): void {
    const value = digits / POWERS_OF_TEN[scale]!;
    for (; scale > this.audit.decimals && digits % 10 === 0; scale--) digits /= 10;
    this.note(value, scale);
  }

  private note(value: number, decimals: number): void {
    this.audit.survivesFloat32 &&= shortestFloat32(value) === value;
    this.audit.decimals = Math.max(this.audit.decimals, decimals);
  }

  // Of other values it matters only that they exist.
  utf8(): void {}
  string(): void {}
  digits(): void {}
  integer(): void {}
  bigint(): void {}
  boolean(): void {}
  timestamp(): void {}
  inet(): void {}
  bytea(): void {}
}
