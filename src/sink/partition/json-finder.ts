import type { AvroValue } from '../../avro/contract.js';
import { Char } from '../../rows/ascii.js';
import { RecordScanner } from '../convert/json-text.js';

interface Name {
  readonly text: string;
  readonly quoted: Buffer;
}

const nameOf = (text: string): Name => ({ text, quoted: Buffer.from(JSON.stringify(text)) });

/** Finds one field in documents that are known to be valid. */
export class JsonFinder extends RecordScanner {
  /** At each depth, the rest of the path may be one name, or start with that of an object. */
  private readonly levels: readonly { readonly whole: Name; readonly first: Name }[];

  /** The path has dots between nested names. */
  constructor(path: string) {
    super();
    this.levels = path
      .split('.')
      .map((first, i, all) => ({ whole: nameOf(all.slice(i).join('.')), first: nameOf(first) }));
  }

  /** Null if it is not there. Of two members with one name, the last counts. */
  find(document: Buffer): AvroValue {
    let object = this.open(document);
    for (const { whole, first } of this.levels) {
      if (document[object] !== Char.openBrace) break;
      let [found, inner] = [-1, -1];
      this.eachItem(object, (key) => {
        const before = this.irregularities;
        const start = this.skipSpace(this.skipKey(key));
        const decoded = before === this.irregularities ? undefined : this.stringAt(key);
        if (decoded === whole.text || this.hasAt(key, whole.quoted)) found = start;
        else if (decoded === first.text || this.hasAt(key, first.quoted)) inner = start;
        return this.skipValue(start);
      });
      if (found >= 0) return this.valueAt(found);
      object = inner;
    }
    return null;
  }

  private valueAt(at: number): AvroValue {
    const first = this.bytes[at];
    if (first === Char.quote) return this.stringAt(at);
    if (first === Char.openBrace || first === Char.openBracket) return [];
    const text = this.bytes.toString('latin1', at, this.skipLiteral(at));
    return /^-?\d{1,255}$/.test(text) ? BigInt(text) : (JSON.parse(text) as AvroValue);
  }
}
