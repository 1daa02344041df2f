import { Char } from '../../rows/ascii.js';
import { decodeString, JsonScanner } from '../../rows/json-scanner.js';
import { BadRecord } from '../contract.js';

/** Scans a record's JSON, which may have no comments. */
export class RecordScanner extends JsonScanner {
  /** Returns where the value starts. */
  protected open(bytes: Buffer): number {
    this.load(bytes);
    if (!this.isValidUtf8) throw new BadRecord('The value is not JSON: it is not UTF-8 text.');
    return this.skipSpace(0);
  }

  protected expectEnd(at: number): void {
    at = this.skipBlanks(at);
    if (at < this.bytes.length) this.fail(at);
  }

  protected override fail(at: number): never {
    const problem = at >= this.bytes.length ? 'it is cut short' : `it goes wrong at byte ${at}`;
    throw new BadRecord(`The value is not JSON: ${problem}.`);
  }

  protected override skipComment(at: number): number {
    return this.fail(at);
  }

  /** Visits the items of the array or object at `at`. `visit` returns the offset after each. */
  protected eachItem(at: number, visit: (at: number) => number): number {
    const closer = this.bytes[at] === Char.openBrace ? Char.closeBrace : Char.closeBracket;
    at = this.skipSpace(at + 1);
    if (this.bytes[at] === closer) return at + 1;
    for (;;) {
      at = this.skipSpace(visit(at));
      if (this.bytes[at] !== Char.comma) return this.bytes[at] === closer ? at + 1 : this.fail(at);
      at = this.skipSpace(at + 1);
    }
  }

  protected hasAt(at: number, expected: Buffer): boolean {
    const { bytes } = this;
    for (let i = 0; i < expected.length; i++) if (bytes[at + i] !== expected[i]) return false;
    return true;
  }

  protected stringAt(at: number): string {
    const before = this.irregularities;
    const end = this.skipString(at);
    return before === this.irregularities
      ? this.bytes.toString('utf8', at + 1, end - 1)
      : decodeString(this.bytes, at, end);
  }
}
