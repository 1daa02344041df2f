import { POWERS_OF_TEN } from './ascii.js';
import type { FieldSpec } from './contract.js';
import { createFieldReader } from './field-reader.js';
import { HitWalker } from './hit-walker.js';
import { shortestFloat32, splitExponential } from './numbers.js';
import type { ValueSink, ValueSource } from './values.js';

export interface FieldAudit {
  /** How many documents hold a value that does not read as NULL. */
  readonly documents: number;
  /** Some document holds more than one. */
  readonly hasSeveral: boolean;
  /** Floats: every value is the shortest decimal of its 32-bit rounding, so a `float` doc value gives it back. */
  readonly survivesFloat32: boolean;
  /** Floats: the most decimal places that any value needs. */
  readonly decimals: number;
}

export interface HitAuditor {
  /** Takes in a reply's hits, and returns how many there were. */
  add(reply: Buffer, hitsStart: number): number;
  /** In the order of the fields. */
  results(): FieldAudit[];
}

/** Gathers facts about fields from the `_source` of hits, reading values exactly as rows do. */
export function createHitAuditor(fields: readonly FieldSpec[]): HitAuditor {
  const walker = new HitWalker();
  const tallies = fields.map((field) => new Tally(createFieldReader(walker, { kind: 'source', field })));
  const visit = (): void => {
    for (const tally of tallies) tally.addHit();
  };
  return {
    add: (reply, hitsStart) => walker.walk(reply, hitsStart, visit),
    results: () => tallies.map(({ audit }) => ({ ...audit })),
  };
}

class Tally implements ValueSink {
  readonly audit = { documents: 0, hasSeveral: false, survivesFloat32: true, decimals: 0 };

  constructor(private readonly source: ValueSource) {}

  addHit(): void {
    let found = 0;
    for (let i = 0; i < this.source.count(); i++) if (this.source.emit(i, this)) found++;
    if (found > 0) this.audit.documents++;
    if (found > 1) this.audit.hasSeveral = true;
  }

  float(value: number): void {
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
