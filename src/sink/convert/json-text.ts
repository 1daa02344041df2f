import type { AvroValue } from '../../avro/contract.js';
import { Char } from '../../rows/ascii.js';
import { decodeString, JsonScanner } from '../../rows/json-scanner.js';
import { BadRecord } from '../contract.js';

/** Where a value starts and ends. */
export type Span = readonly [start: number, end: number];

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

  /** Notes where each member of the object at `at` is. Of two with one name, the last counts. */
  protected findMembers(at: number, members: Map<string, Span>): number {
    return this.eachItem(at, (key) => {
      const start = this.skipSpace(this.skipKey(key));
      const end = this.skipValue(start);
      members.set(this.stringAt(key), [start, end]);
      return end;
    });
  }

  protected stringAt(at: number): string {
    const before = this.irregularities;
    const end = this.skipString(at);
    return before === this.irregularities
      ? this.bytes.toString('utf8', at + 1, end - 1)
      : decodeString(this.bytes, at, end);
  }
}

export class JsonFinder extends RecordScanner {
  /** A field of a valid document, with dots between nested names. Null if it is not there. */
  find(document: Buffer, path: string): AvroValue {
    return this.findIn(this.open(document), path);
  }

  private findIn(at: number, path: string): AvroValue {
    if (this.bytes[at] !== Char.openBrace) return null;
    const members = new Map<string, Span>();
    this.findMembers(at, members);
    const span = members.get(path);
    if (span) return this.valueAt(span);
    const dot = path.indexOf('.');
    const outer = dot < 0 ? undefined : members.get(path.slice(0, dot));
    return outer ? this.findIn(outer[0], path.slice(dot + 1)) : null;
  }

  private valueAt([start, end]: Span): AvroValue {
    if (this.bytes[start] === Char.quote) return this.stringAt(start);
    const text = this.bytes.toString('utf8', start, end);
    if (/^[[{]/.test(text)) return [];
    return /^-?\d{1,255}$/.test(text) ? BigInt(text) : (JSON.parse(text) as AvroValue);
  }
}
