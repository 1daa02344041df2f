import iconv from 'iconv-lite';
import { Char } from '../../rows/ascii.js';
import type { Bytes } from '../content.js';
import { isUtf16, type RowFormat } from '../contract.js';
import { UnreadableFile } from './other-formats.js';

export const MAX_ROW_BYTES = 8 << 20;
export const BYTE_ORDER_MARK = [0xef, 0xbb, 0xbf] as const;

const { newline: LF, return: CR } = Char;
const EMPTY: Buffer = Buffer.alloc(0);

function find(chunk: Buffer, byte: number, start: number): number {
  const at = chunk.indexOf(byte, start);
  return at < 0 ? chunk.length : at;
}

/** Cuts a file's chunks into records. As in Hadoop, a line ends with LF, CRLF or CR. */
export class RecordReader {
  /** After `next` gave true, the record is these bytes from `start` to `end`. One over the limit is cut just past it. */
  bytes = EMPTY;
  start = 0;
  end = 0;
  offset = 0;
  line = 0;

  readonly #quote: number;
  readonly #delimiter: number;
  #chunk = EMPTY;
  #chunkOffset = 0;
  #byteBefore: number | undefined;
  #at = 0;
  #nextFeed = -1;
  #nextReturn = -1;
  #pieces: Buffer[] = [];
  #piecesLength = 0;
  #nextOffset = 0;
  #nextLine = 1;
  #lineEnds = 0;
  #followsReturn = false;
  #isEnded = false;
  #state: 'cell-start' | 'plain' | 'quoted' | 'after-quote' = 'cell-start';

  constructor(
    readonly format: Pick<RowFormat, 'quote' | 'delimiter' | 'encoding'>,
    readonly path: string,
  ) {
    this.#quote = format.quote?.charCodeAt(0) ?? -1;
    this.#delimiter = format.delimiter.charCodeAt(0);
  }

  push(chunk: Buffer): void {
    this.#chunkOffset += this.#chunk.length;
    this.#byteBefore = this.#chunk.at(-1) ?? this.#byteBefore;
    this.#chunk = chunk;
    this.#at = 0;
    this.#nextFeed = this.#nextReturn = -1;
  }

  /** False once the chunk is used up. */
  next(): boolean {
    const chunk = this.#chunk;
    if (this.#followsReturn && this.#at < chunk.length) {
      this.#followsReturn = false;
      if (chunk[this.#at] === LF) this.#nextOffset = this.#chunkOffset + ++this.#at;
    }
    const start = this.#at;
    const end = this.#quote < 0 ? this.#lineEnd(chunk, start) : this.#recordEnd(chunk, start);
    if (end === chunk.length) {
      this.#keep(start, end);
      this.#at = end;
      if (!this.#isEnded || this.#piecesLength === 0) return false;
      this.#give(end, end);
      return true;
    }
    this.#give(start, end);
    this.#followsReturn = chunk[end] === CR;
    this.#at = end + 1;
    this.#nextOffset = this.#chunkOffset + this.#at;
    return true;
  }

  /** After this, `next` also gives what follows the last line end. */
  close(): void {
    this.#isEnded = true;
  }

  #give(start: number, end: number): void {
    this.bytes = this.#chunk;
    this.start = start;
    this.end = end;
    if (this.#piecesLength > 0) {
      this.#keep(start, end);
      this.bytes = Buffer.concat(this.#pieces);
      this.start = 0;
      this.end = this.bytes.length;
      this.#pieces = [];
      this.#piecesLength = 0;
    }
    this.offset = this.#nextOffset;
    this.line = this.#nextLine;
    this.#nextLine = ++this.#lineEnds + 1;
  }

  #keep(start: number, end: number): void {
    const piece = this.#chunk.subarray(start, Math.min(end, start + MAX_ROW_BYTES + 1 - this.#piecesLength));
    if (piece.length > 0) this.#pieces.push(piece);
    this.#piecesLength += piece.length;
    // Setting it aside as one long row would drop every row that the quote swallowed.
    if (this.#piecesLength > MAX_ROW_BYTES && this.#lineEnds >= this.#nextLine)
      throw new UnreadableFile(
        this.path,
        `a quote in the row on line ${this.#nextLine} is not closed within ${MAX_ROW_BYTES >> 20} MB`,
      );
  }

  /** Each search is remembered, or a file that lacks one of the two bytes would be searched to its end for each line. */
  #lineEnd(chunk: Buffer, start: number): number {
    if (this.#nextFeed < start) this.#nextFeed = find(chunk, LF, start);
    if (this.#nextReturn < start) this.#nextReturn = find(chunk, CR, start);
    return Math.min(this.#nextFeed, this.#nextReturn);
  }

  #recordEnd(chunk: Buffer, start: number): number {
    let state = this.#state;
    let at = start;
    for (; at < chunk.length; at++) {
      const byte = chunk[at]!;
      if (state === 'quoted') {
        if (byte === this.#quote) state = 'after-quote';
        else if (byte === CR || (byte === LF && (at > 0 ? chunk[at - 1] : this.#byteBefore) !== CR)) this.#lineEnds++;
      } else if (byte === LF || byte === CR) break;
      else if (byte === this.#delimiter) state = 'cell-start';
      else if (byte === this.#quote && state !== 'plain') state = 'quoted';
      else if (state !== 'cell-start' || !this.#isInMark(byte, at)) state = 'plain';
    }
    this.#state = at < chunk.length ? 'cell-start' : state;
    return at;
  }

  #isInMark(byte: number, at: number): boolean {
    const position = this.#chunkOffset + at - this.#nextOffset;
    return position < BYTE_ORDER_MARK.length && byte === BYTE_ORDER_MARK[position];
  }
}

/** Feeds a reader, and pauses whenever it may have records. Pausing at each record would cost a promise for each. */
export async function* feed(reader: RecordReader, chunks: Bytes): AsyncGenerator<void> {
  // In UTF-16 the line ends cannot be found before decoding.
  const decode = isUtf16(reader.format) ? toUtf8(reader.format.encoding!, reader.path) : undefined;
  for await (const chunk of chunks) yield reader.push(decode?.(chunk) ?? chunk);
  if (decode) reader.push(decode());
  yield reader.close();
}

/** The function is called without a chunk at the end. */
function toUtf8(encoding: string, path: string): (chunk?: Buffer) => Buffer {
  const decoder = iconv.getDecoder(encoding, { fatal: true });
  return (chunk) => {
    try {
      return Buffer.from(chunk ? decoder.write(chunk) : (decoder.end() ?? ''));
    } catch {
      throw new UnreadableFile(path, `it is not whole ${encoding} text`);
    }
  };
}
