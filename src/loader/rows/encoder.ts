import { isUtf8 } from 'node:buffer';
import iconv from 'iconv-lite';
import { MAX_ID_BYTES, type BulkBody } from '../../elastic/bulk.js';
import { Char } from '../../rows/ascii.js';
import { isUtf16, type InputFile, type RowFormat } from '../contract.js';
import { Cells } from './cells.js';
import { fileKey, hashId, OFFSET_LENGTH, writeOffset } from './ids.js';
import { Constant, isJsonNumber, MAX_ESCAPED_WIDTH, ViewCache, viewOf, writePlain, writeString } from './json-bytes.js';
import { Layout } from './layout.js';
import { otherFormat, UnreadableFile } from './other-formats.js';
import { BYTE_ORDER_MARK, MAX_ROW_BYTES } from './records.js';
import { spell } from './spellings.js';

/** A row that is not sent. */
export interface Unfit {
  readonly reason: string;
  /** Its action and document. */
  readonly bulk: string;
  readonly base64?: string;
}

export const ACTION_START = '{"index":{';
const ID_START = new Constant(`${ACTION_START}"_id":`);
const POSITION_END = new Constant('"}}\n');
/** The cluster refuses a document with this key, so that an unfit row cannot be sent again until it is mended. */
export const GUARD = '_source';
const KEPT_OF_LONG_ROW = 1024;
/** More than a value can grow by being respelled. */
const SLACK = 16;

/** What a spreadsheet makes of a long number. Rows with different keys would replace each other. */
const ROUNDED_NUMBER = /^\d([.,]\d+)?E\+\d\d$/;

const startsWithMark = (row: Buffer): boolean => BYTE_ORDER_MARK.every((byte, at) => row[at] === byte);

/** Turns rows into the lines of a bulk request. It does no input or output. */
export class RowEncoder {
  /** Of the last row's IdField. */
  idHash = 0;
  readonly layout: Layout;

  readonly #cells: Cells;
  readonly #keys: readonly Constant[];
  readonly #sources = new ViewCache();
  readonly #targets = new ViewCache();
  readonly #overhead: number;
  readonly #idCell: number;
  readonly #nullValue: Buffer | undefined;
  readonly #encoding: string | undefined;
  #positionStart = ID_START;
  #idEnd = POSITION_END;
  #path = '';

  constructor(private readonly format: RowFormat) {
    const { fields, idField, nullValue, encoding } = format;
    this.#cells = new Cells(format);
    this.layout = new Layout(format, this.#cells);
    this.#keys = fields.map(({ name }) => new Constant(`,${JSON.stringify(name)}:`));
    this.#overhead = this.#keys.reduce((sum, key) => sum + key.length + SLACK, 256 + MAX_ESCAPED_WIDTH * MAX_ID_BYTES);
    this.#idCell = fields.findIndex(({ name }) => name === idField);
    this.#nullValue = nullValue === undefined ? undefined : Buffer.from(nullValue);
    // UTF-16 was decoded before its line ends could be found.
    this.#encoding = isUtf16(format) ? undefined : encoding;
  }

  open({ path, date }: InputFile): void {
    this.#positionStart = new Constant(`${ACTION_START}"_id":"${fileKey(path)}`);
    // With the date as its version, a key's row from a later directory wins, in whatever order they are sent.
    this.#idEnd = new Constant(`,"version":${Number(date)},"version_type":"external_gte"}}\n`);
    this.layout.open(path);
    this.#path = path;
  }

  /** Adds the row to the body, unless it is blank, a header or unfit. Throws if the whole file would be misread. */
  encode(bytes: Buffer, start: number, end: number, offset: number, body: BulkBody): Unfit | undefined {
    const problem = offset === 0 && otherFormat(bytes.subarray(start, end));
    if (problem) this.#refuseFile(problem);
    if (end - start > MAX_ROW_BYTES) {
      const reason = `the row is longer than ${MAX_ROW_BYTES >> 20} MB. Only its first ${KEPT_OF_LONG_ROW} bytes are kept`;
      return this.#unreadable(reason, bytes.subarray(start, start + KEPT_OF_LONG_ROW), offset);
    }
    if (bytes[start] === BYTE_ORDER_MARK[0] && startsWithMark(bytes.subarray(start, end))) {
      if (this.#encoding) this.#refuseFile(`it has the byte order mark of UTF-8, but Encoding is ${this.#encoding}`);
      start += BYTE_ORDER_MARK.length;
    }
    if (this.#encoding === undefined) return this.#encodeUtf8(bytes, start, end, offset, body);
    const row = bytes.subarray(start, end);
    const text = iconv.decode(row, this.#encoding);
    if (text.includes('\ufffd')) return this.#unreadable(`the row is not ${this.#encoding} text`, row, offset);
    const utf8 = Buffer.from(text);
    return this.#encodeUtf8(utf8, 0, utf8.length, offset, body);
  }

  #encodeUtf8(bytes: Buffer, start: number, end: number, offset: number, body: BulkBody): Unfit | undefined {
    const cells = this.#cells;
    let problem = cells.split(bytes, start, end);
    // A header whose quoting is wrong may have swallowed rows.
    if (problem === undefined && (this.layout.isBlank() || this.layout.isHeading(bytes, start, end))) return undefined;
    if (!cells.isAscii && !isUtf8(bytes.subarray(start, end)))
      problem =
        'the row is not UTF-8 text. If the file is in another encoding, name it in Encoding, as in windows-1252';
    problem ??= this.layout.problem() ?? this.#idProblem();
    if (problem !== undefined) return this.#unreadable(problem, bytes.subarray(start, end), offset);
    return this.#write(offset, body);
  }

  #refuseFile(problem: string): never {
    throw new UnreadableFile(this.#path, problem);
  }

  #isAbsent(position: number): boolean {
    const cells = this.#cells;
    if (cells.starts[position] === cells.ends[position]) return true;
    return this.#nullValue !== undefined && cells.equals(position, this.#nullValue);
  }

  #idProblem(): string | undefined {
    const id = this.#idCell;
    if (id < 0) return undefined;
    const { bytes, starts, ends } = this.#cells;
    const { idField } = this.format;
    const isBlank = bytes[starts[id]!]! <= Char.space && this.#cells.text(id).trim() === '';
    if (isBlank || this.#isAbsent(id)) return `the IdField ${idField} is empty`;
    if (ends[id]! - starts[id]! > MAX_ID_BYTES) return `the IdField ${idField} is over ${MAX_ID_BYTES} bytes`;
    if (bytes[ends[id]! - 3] === Char.plus && ROUNDED_NUMBER.test(this.#cells.text(id)))
      return `the IdField ${idField} is a number that a spreadsheet has rounded. Export that column as text`;
    return undefined;
  }

  #writePosition(out: DataView, at: number, offset: number): number {
    return POSITION_END.write(out, writeOffset(out, this.#positionStart.write(out, at), offset));
  }

  #writeId(out: DataView, at: number): number {
    const { bytes, starts, ends } = this.#cells;
    const id = this.#idCell;
    const source = this.#sources.of(bytes);
    const idStart = ID_START.write(out, at);
    // 7, 007 and 7.0 are one key.
    const isRespelled =
      this.format.fields[id]!.kind === 'integer' && !isJsonNumber(source, starts[id]!, ends[id]!, false);
    const digits = isRespelled ? spell('integer', this.#cells.text(id))?.json : undefined;
    const idEnd =
      digits && !digits.startsWith('"')
        ? writeString(out, idStart, viewOf(digits), 0, digits.length)
        : writeString(out, idStart, source, starts[id]!, ends[id]!);
    this.idHash = hashId(out, idStart, idEnd);
    return this.#idEnd.write(out, idEnd);
  }

  #write(offset: number, body: BulkBody): Unfit | undefined {
    const { bytes, starts, ends, size } = this.#cells;
    const { fields } = this.format;
    const out = body.reserve(MAX_ESCAPED_WIDTH * size + this.#overhead);
    const source = this.#sources.of(bytes);
    const view = this.#targets.of(out);
    const brace = this.#idCell < 0 ? this.#writePosition(view, body.length, offset) : this.#writeId(view, body.length);
    let at = brace;
    let reason: string | undefined;
    for (let position = 0; position < fields.length; position++) {
      if (this.#isAbsent(position)) continue;
      const { name, kind } = fields[position]!;
      const valueStart = this.#keys[position]!.write(view, at);
      const plainEnd = writePlain(view, valueStart, kind, source, starts[position]!, ends[position]!);
      if (plainEnd >= 0 || kind === 'string') {
        at = plainEnd;
        continue;
      }
      const spelling = spell(kind, this.#cells.text(position));
      if (spelling) at = valueStart + out.write(spelling.json, valueStart);
      if (spelling?.doubt) reason ??= `${name}: ${spelling.json.slice(0, 100)} ${spelling.doubt}`;
    }
    if (reason !== undefined) {
      const guard = `{"${GUARD}":"Mend this row, then remove this key."`;
      return {
        reason,
        bulk: `${out.toString('utf8', body.length, brace)}${guard}${out.toString('utf8', brace, at)}}\n`,
      };
    }
    // The first key's comma becomes the opening brace.
    out[brace] = Char.openBrace;
    at = Math.max(at, brace + 1);
    out[at++] = Char.closeBrace;
    out[at++] = Char.newline;
    body.endItem(at);
    return undefined;
  }

  #unreadable(reason: string, row: Buffer, offset: number): Unfit {
    // If this was the header, the next row must not be skipped in its place.
    this.layout.isKnown = true;
    const action = Buffer.alloc(this.#positionStart.length + OFFSET_LENGTH + POSITION_END.length + SLACK);
    const length = this.#writePosition(viewOf(action), 0, offset);
    const bulk = `${action.toString('utf8', 0, length)}{"${GUARD}":${JSON.stringify(row.toString())}}\n`;
    return isUtf8(row) ? { reason, bulk } : { reason, bulk, base64: row.toString('base64') };
  }
}
