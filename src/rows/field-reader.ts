import { SqlError, SqlState } from '../sql/error.js';
import { Char, isDigit } from './ascii.js';
import type { FieldSpec } from './contract.js';
import { DateReader } from './dates/date-reader.js';
import { docValueFormat, type Family, fieldType, type IntegerRange } from './field-types.js';
import { Form, type Scalars, splitPath } from './hit-paths.js';
import type { HitWalker } from './hit-walker.js';
import { parseAddress } from './ip-address.js';
import { writeUnescaped } from './json-escapes.js';
import { JsonReader } from './json-reader.js';
import { decodeString } from './json-scanner.js';
import { docValueRounding, parseJavaDouble, toInteger } from './numbers.js';
import { Output } from './output.js';
import type { ValueSink, ValueSource } from './values.js';

const { plainString, escapedString, digits: onlyDigits } = Form;

/** Any decimal of this many digits is told apart from all others by its nearest double. */
const EXACT_DIGITS = 15;
const SHOWN_BYTES = 80;
const BOOLEANS = new Map([
  ['true', true],
  ['false', false],
  ['', false],
]);

const unescaped = new Output();

export type FieldPlace =
  | { readonly kind: 'source'; readonly field: FieldSpec }
  | { readonly kind: 'docValue' | 'stored'; readonly field: FieldSpec; readonly name: string }
  /** Beside `_source`, as `_id` is. */
  | { readonly kind: 'hit'; readonly field: FieldSpec };

/** Unless `isStrict`, a value that is not of the field's type reads as NULL. */
export function createFieldReader(walker: HitWalker, place: FieldPlace, isStrict = false): ValueSource {
  let { field } = place;
  let path = splitPath(field.path);
  if (place.kind === 'source') path = ['_source', ...path];
  else if (place.kind !== 'hit') {
    path = ['fields', ...splitPath(place.name)];
    field = { ...field, coerce: true, format: place.kind === 'docValue' ? docValueFormat(field) : field.format };
  }
  if (fieldType(field.type).family === 'json') return new JsonReader(walker, path);
  const round = place.kind === 'docValue' ? docValueRounding(field) : undefined;
  return new ScalarReader(walker, walker.scalarsAt(path), field, round, isStrict);
}

/** Converts values as their field's type does. Ordinary spellings go from the reply's bytes straight to the sink. */
class ScalarReader implements ValueSource {
  private readonly family: Family;
  private readonly range: IntegerRange;
  /** Numbers with a whole part below this are certain to be in range. */
  private readonly safeLimit: number;
  /** So are integers of this many digits. */
  private readonly safeWidth: number = 0;
  private readonly isText: boolean;
  private readonly overflow: number;
  private readonly dates: DateReader | undefined;

  constructor(
    private readonly walker: HitWalker,
    private readonly scalars: Scalars,
    private readonly field: FieldSpec,
    private readonly round: ((value: number) => number) | undefined,
    private readonly isStrict: boolean,
  ) {
    const { family, range, overflow = Infinity } = fieldType(field.type);
    this.family = family;
    this.range = range ?? { min: 0n, max: 0n };
    this.overflow = overflow;
    this.safeLimit = range ? Number(range.max) : round ? 0 : overflow;
    this.safeWidth = range ? Math.min(String(range.max).length - 1, EXACT_DIGITS) : 0;
    this.isText = family === 'string';
    this.dates = family === 'date' ? new DateReader(field) : undefined;
  }

  count(): number {
    return this.scalars.count;
  }

  emit(index: number, sink: ValueSink): boolean {
    const { scalars, walker } = this;
    if (scalars.count > 1) scalars.select(index);
    const { start, end, form } = scalars;
    if (form === plainString && this.isText) sink.utf8(walker.view, start + 1, end - 1);
    else if (form === onlyDigits && end - start <= this.safeWidth) sink.digits(walker.view, start, end);
    else return this.emitOther(start, end, form, sink) || (this.isStrict && this.refuse(start, end));
    return true;
  }

  /** To the cluster, an empty string is no value. */
  private refuse(start: number, end: number): false {
    const value = this.walker.bytes.toString('utf8', start, Math.min(end, start + SHOWN_BYTES));
    if (value === '""') return false;
    const { path, type } = this.field;
    throw new SqlError(SqlState.invalidTextRepresentation, `field "${path}" holds ${value}, which is no ${type}`, {
      hint: "Correct the column's type in the table file.",
    });
  }

  private emitOther(start: number, end: number, form: number, sink: ValueSink): boolean {
    const { bytes, view } = this.walker;
    if (form === plainString) return this.convert(bytes, start + 1, end - 1, true, sink);
    if (form === escapedString) return this.emitUnescaped(start + 1, end - 1, sink);
    if (!this.isText) return this.convert(bytes, start, end, false, sink);
    sink.utf8(view, start, end);
    return true;
  }

  private emitUnescaped(start: number, end: number, sink: ValueSink): boolean {
    const { bytes, isValidUtf8 } = this.walker;
    unescaped.clear();
    if (isValidUtf8) writeUnescaped(unescaped, bytes, start, end);
    else unescaped.string(decodeString(bytes, start - 1, end + 1));
    if (!this.isText) return this.convert(unescaped.bytes, 0, unescaped.length, true, sink);
    sink.utf8(unescaped.view, 0, unescaped.length);
    return true;
  }

  private convert(bytes: Buffer, start: number, end: number, isString: boolean, sink: ValueSink): boolean {
    switch (this.family) {
      case 'integer':
      case 'float':
        if (isString && !this.field.coerce) return false;
        if (this.emitPlainNumber(bytes, start, end, sink)) return true;
        return this.emitNumber(bytes.toString('latin1', start, end), isString, sink);
      case 'date':
        return this.dates!.emit(bytes, start, end, sink);
      case 'boolean': {
        const first = bytes[start]!;
        if (!isString && first <= Char.nine) return false;
        const value = isString ? BOOLEANS.get(bytes.toString('latin1', start, end)) : first === Char.t;
        if (value !== undefined) sink.boolean(value);
        return value !== undefined;
      }
      case 'ip': {
        const address = parseAddress(bytes, start, end);
        if (address) sink.inet(address);
        return address !== undefined;
      }
      default: {
        const value = isString ? decodeBase64(bytes.toString('latin1', start, end)) : undefined;
        if (value) sink.bytea(value);
        return value !== undefined;
      }
    }
  }

  /** Takes a few digits, with a point if the field is a float. Returns false to leave the value to `emitNumber`. */
  private emitPlainNumber(bytes: Buffer, start: number, end: number, sink: ValueSink): boolean {
    const isNegative = bytes[start] === Char.minus;
    if (isNegative) start++;
    if (end <= start || end - start > EXACT_DIGITS) return false;
    let at = start;
    let digits = 0;
    for (; at < end && isDigit(bytes[at]!); at++) digits = digits * 10 + (bytes[at]! - Char.zero);
    if (at === start || digits >= this.safeLimit) return false;
    if (this.family === 'integer') {
      if (at < end || (isNegative && this.range.min === 0n)) return false;
      sink.integer(isNegative ? 0 - digits : digits);
      return true;
    }
    if (digits + 1 >= this.safeLimit || (at < end && bytes[at++] !== Char.dot)) return false;
    const scale = end - at;
    for (; at < end && isDigit(bytes[at]!); at++) digits = digits * 10 + (bytes[at]! - Char.zero);
    if (at < end || (digits === 0 && isNegative)) return false;
    if (digits === 0) sink.float(0);
    else sink.decimal(isNegative ? -digits : digits, scale);
    return true;
  }

  private emitNumber(text: string, isString: boolean, sink: ValueSink): boolean {
    if (this.family === 'integer') {
      const value = toInteger(text, isString, this.field.type, this.range, this.field.coerce);
      if (value !== undefined) sink.bigint(value);
      return value !== undefined;
    }
    // The number -0 is an integer to the cluster, and integers have one zero.
    const value = isString ? parseJavaDouble(text) : text === '-0' ? 0 : Number(text);
    if (value === undefined || !(Math.abs(value) < this.overflow)) return false;
    sink.float(this.round ? this.round(value) : value);
    return true;
  }
}

/** Also takes base64 without padding, as doc values have it, and the URL alphabet, which a plain field lets through. */
export function decodeBase64(text: string): Buffer | undefined {
  const runs = text.replace(/[ \t\r\n]/g, '').split(/(?<==)(?!=)/);
  const isValid = runs.every((run) => {
    const data = run.replace(/==?$/, '');
    return !/[^\w+/-]/.test(data) && data.length % 4 !== 1 && (data === run || run.length % 4 === 0);
  });
  return isValid ? Buffer.concat(runs.map((run) => Buffer.from(run, 'base64'))) : undefined;
}
