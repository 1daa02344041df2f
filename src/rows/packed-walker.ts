import { Char } from './ascii.js';
import { Form, type Scalars, splitPath } from './hit-paths.js';
import { HitWalker } from './hit-walker.js';
import { writeUnescaped } from './json-escapes.js';
import { Output } from './output.js';

/** See `elastic/packed.ts` for the format. */
const END = 0x7f;
const PRESENT = Char.plus;
const KEPT_END = 0x21;

const unescaped = new Output();

/** Also reads doc values that a script has packed into one string for each shard, and shows them as hits would. */
export class PackedWalker extends HitWalker {
  private readonly cells: readonly Scalars[];

  constructor(fields: readonly string[]) {
    super();
    this.cells = fields.map((field) => this.scalarsAt(['fields', ...splitPath(field)]));
  }

  override walk(reply: Buffer, start: number, visit: () => void): number {
    if (reply[start + 1] !== Char.quote) return super.walk(reply, start, visit);
    this.load(reply);
    unescaped.clear();
    let at = start;
    do {
      if (reply[++at] !== Char.quote) this.fail(at);
      const end = this.skipString(at);
      writeUnescaped(unescaped, reply, at + 1, end - 1);
      at = end;
    } while (reply[at] === Char.comma);
    if (reply[at] !== Char.closeBracket) this.fail(at);

    this.load(unescaped.bytes.subarray(0, unescaped.length));
    let count = 0;
    for (at = 0; at < this.bytes.length; count++) {
      for (let i = 0; i < this.cells.length; i++) at = this.readCell(this.cells[i]!, at);
      visit();
    }
    return count;
  }

  private readCell(cell: Scalars, start: number): number {
    const { bytes } = this;
    let at = start + 1;
    let written = at;
    for (; bytes[at] !== END || bytes[at + 1] === KEPT_END; at += bytes[at] === END ? 2 : 1) {
      if (at >= bytes.length) this.fail(at);
      bytes[written++] = bytes[at]!;
    }
    cell.count = 0;
    // The marks on either side stand where a string's quotes would.
    if (bytes[start] === PRESENT) cell.add(start, written + 1, Form.plainString);
    return at + 1;
  }
}
