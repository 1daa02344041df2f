import { SqlError, SqlState } from '../sql/error.js';
import type { Format } from '../sql/result.js';
import { Char } from './ascii.js';
import { JSONB_VERSION } from './binary-output.js';
import { writeUnescaped } from './json-escapes.js';
import { JsonScanner } from './json-scanner.js';
import { Output } from './output.js';
import { TextSink } from './text-output.js';

const { quote, comma, colon, space, minus, zero, nine, openBrace, closeBrace, openBracket, closeBracket } = Char;
/** The limits of PostgreSQL's numeric. */
const MAX_WHOLE_DIGITS = 131_072;
const MAX_DECIMALS = 16_383;
const MAX_DEPTH = 2000;
/** Up to this many members are sorted by insertion. */
const FEW_MEMBERS = 24;
const NUMBER = /^(-?)(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i;

const unescaped = new Output();

interface Member {
  /** Holds the name without escapes, from `nameStart`. */
  readonly names: Buffer;
  readonly nameStart: number;
  readonly nameLength: number;
  readonly keyAt: number;
  readonly valueAt: number;
}

/** Shorter names come first. */
function compareMembers(a: Member, b: Member): number {
  let order = a.nameLength - b.nameLength;
  for (let i = 0; order === 0 && i < a.nameLength; i++) order = a.names[a.nameStart + i]! - b.names[b.nameStart + i]!;
  return order;
}

/** Keeps equal names in their order. */
function sortMembers(members: Member[]): void {
  if (members.length > FEW_MEMBERS) return void members.sort(compareMembers);
  for (let i = 1; i < members.length; i++) {
    const member = members[i]!;
    let place = i;
    for (; place > 0 && compareMembers(members[place - 1]!, member) > 0; place--) members[place] = members[place - 1]!;
    members[place] = member;
  }
}

/** As numeric prints it: with no exponent, and with as many decimals as were written. */
function plainNumber(text: string): string {
  const [, sign, whole = '', fraction = '', exponent = '0'] = NUMBER.exec(text)!;
  const digits = (whole + fraction).replace(/^0+/, '');
  const scale = fraction.length - Number(exponent);
  if (scale > MAX_DECIMALS || -scale >= 2 ** 30 || (digits !== '' && digits.length - scale > MAX_WHOLE_DIGITS))
    throw new SqlError(SqlState.numericValueOutOfRange, 'value overflows numeric format');
  if (scale <= 0) return digits === '' ? '0' : sign + digits + '0'.repeat(-scale);
  const padded = digits.padStart(scale + 1, '0');
  return `${digits === '' ? '' : sign}${padded.slice(0, -scale)}.${padded.slice(-scale)}`;
}

/** Writes JSON that jsonb accepts as jsonb would print it: keys in order and once each, numbers and strings respelt. */
class JsonbPrinter extends JsonScanner {
  constructor(private readonly out: Output) {
    super();
  }

  print(source: DataView, start: number, end: number): void {
    this.bytes = Buffer.from(source.buffer, source.byteOffset, end);
    this.view = source;
    this.lastWord = end - 4;
    this.#value(this.skipSpace(start), 0);
  }

  #value(at: number, depth: number): number {
    const byte = this.bytes[at]!;
    if (byte === quote) return this.#string(at);
    if (byte !== openBrace && byte !== openBracket) return this.#literal(at);
    if (depth === MAX_DEPTH) throw new SqlError(SqlState.statementTooComplex, 'stack depth limit exceeded');
    return byte === openBrace ? this.#object(at, depth + 1) : this.#array(at, depth + 1);
  }

  #string(start: number): number {
    const { irregularities } = this;
    const end = this.skipString(start);
    if (irregularities === this.irregularities) this.out.copy(this.view, start, end);
    // JSON.stringify escapes what PostgreSQL does, and in the same way.
    else this.out.string(JSON.stringify(this.#unescape(start, end).toString()));
    return end;
  }

  #unescape(start: number, end: number): Buffer {
    unescaped.clear();
    writeUnescaped(unescaped, this.bytes, start + 1, end - 1);
    return unescaped.bytes.subarray(0, unescaped.length);
  }

  #literal(start: number): number {
    const { bytes } = this;
    const end = this.skipLiteral(start);
    // A negative zero loses its sign.
    let isPlain = bytes[start] !== minus || bytes[start + 1] !== zero;
    if (bytes[start]! <= nine) for (let at = start; at < end; at++) isPlain &&= bytes[at]! <= nine;
    if (isPlain) this.out.copy(this.view, start, end);
    else this.out.ascii(plainNumber(bytes.toString('latin1', start, end)));
    return end;
  }

  #array(start: number, depth: number): number {
    const { bytes, out } = this;
    out.byte(openBracket);
    let at = this.skipSpace(start + 1);
    while (bytes[at] !== closeBracket) {
      at = this.skipSpace(this.#value(at, depth));
      if (bytes[at] !== comma) continue;
      this.#separator(comma);
      at = this.skipSpace(at + 1);
    }
    out.byte(closeBracket);
    return at + 1;
  }

  #object(start: number, depth: number): number {
    const { bytes, out } = this;
    const members: Member[] = [];
    let at = this.skipSpace(start + 1);
    while (bytes[at] !== closeBrace) {
      const member = this.#memberAt(at);
      members.push(member);
      at = this.skipSpace(this.skipValue(member.valueAt));
      if (bytes[at] === comma) at = this.skipSpace(at + 1);
    }
    sortMembers(members);
    out.byte(openBrace);
    for (let i = 0; i < members.length; i++) {
      const member = members[i]!;
      const next = members[i + 1];
      // Of equal names, the last counts.
      if (next && compareMembers(member, next) === 0) continue;
      this.#string(member.keyAt);
      this.#separator(colon);
      this.#value(member.valueAt, depth);
      if (next) this.#separator(comma);
    }
    out.byte(closeBrace);
    return at + 1;
  }

  #memberAt(keyAt: number): Member {
    const { irregularities } = this;
    const end = this.skipString(keyAt);
    const name = irregularities === this.irregularities ? undefined : Buffer.from(this.#unescape(keyAt, end));
    const valueAt = this.skipSpace(this.skipSpace(end) + 1);
    return name
      ? { names: name, nameStart: 0, nameLength: name.length, keyAt, valueAt }
      : { names: this.bytes, nameStart: keyAt + 1, nameLength: end - keyAt - 2, keyAt, valueAt };
  }

  #separator(byte: number): void {
    this.out.int16((byte << 8) | space);
  }
}

/** Writes jsonb for a client, whose binary form is its text after a version. */
export class JsonbSink extends TextSink {
  readonly #printer: JsonbPrinter;

  constructor(
    out: Output,
    private readonly format: Format,
  ) {
    super(out, 'jsonb', undefined);
    this.#printer = new JsonbPrinter(out);
  }

  override utf8(view: DataView, start: number, end: number): void {
    if (this.format === 'binary') this.out.byte(JSONB_VERSION);
    this.#printer.print(view, start, end);
  }

  override string(value: string): void {
    const { buffer, byteOffset, length } = Buffer.from(value);
    this.utf8(new DataView(buffer), byteOffset, byteOffset + length);
  }
}
