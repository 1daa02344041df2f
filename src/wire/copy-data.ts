import type { RowBatch } from '../sql/result.js';
import { encodeCopyData } from './backend.js';
import { ROW_HEADER_BYTES } from './data-rows.js';

/** Turns DataRow messages into CopyData messages, one a row as clients expect. */
export interface CopyEncoder {
  /** May write over the batch. */
  rows(batch: RowBatch): Buffer;
  end(): Buffer;
}

export interface TextLayout {
  readonly delimiter: number;
  readonly nullText: Buffer;
  readonly csv?: { readonly quote: number; readonly escape: number; readonly isForced: readonly boolean[] };
}

const COPY_DATA = 0x64;
const BACKSLASH = 0x5c;
const NEWLINE = 0x0a;
const RETURN = 0x0d;
const END_MARKER = Buffer.from('\\.');
const NOTHING = Buffer.alloc(0);
const BINARY_HEADER = Buffer.from('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0', 'latin1');
const BINARY_TRAILER = Buffer.of(0xff, 0xff);

/** A binary tuple is a DataRow's body, so only the type bytes change. The header shares the first message. */
export function binaryCopyEncoder(): CopyEncoder {
  let header = BINARY_HEADER;
  return {
    rows({ bytes }) {
      for (let at = 0; at < bytes.length; at += 1 + bytes.readInt32BE(at + 1)) bytes[at] = COPY_DATA;
      if (header === NOTHING) return bytes;
      const firstEnd = 1 + bytes.readInt32BE(1);
      const first = encodeCopyData(header, bytes.subarray(5, firstEnd));
      header = NOTHING;
      return Buffer.concat([first, bytes.subarray(firstEnd)]);
    },
    end: () => encodeCopyData(header, BINARY_TRAILER),
  };
}

/** Writes `source[start..end]` to `out` at `at`, in at most twice its size plus two, and returns where it stopped. */
type ValueWriter = (source: Buffer, start: number, end: number, out: Buffer, at: number, column: number) => number;

function escapingWriter(delimiter: number): ValueWriter {
  const escapes = new Uint8Array(256);
  escapes[delimiter] = delimiter;
  escapes[BACKSLASH] = BACKSLASH;
  escapes.set(Buffer.from('btnvfr'), 0x08);
  return (source, start, end, out, at) => {
    for (let i = start; i < end; i++) {
      const byte = source[i] ?? 0;
      const escape = escapes[byte];
      if (escape) out[at++] = BACKSLASH;
      out[at++] = escape || byte;
    }
    return at;
  };
}

function quotingWriter({ delimiter, nullText }: TextLayout, csv: NonNullable<TextLayout['csv']>): ValueWriter {
  const { quote, escape, isForced } = csv;
  const isSpecial = new Uint8Array(256);
  for (const byte of [delimiter, quote, NEWLINE, RETURN]) isSpecial[byte] = 1;
  const holds = (source: Buffer, start: number, end: number, text: Buffer): boolean =>
    end - start === text.length && text.compare(source, start, end) === 0;
  return (source, start, end, out, at, column) => {
    const mustQuote =
      isForced[column] ||
      holds(source, start, end, nullText) ||
      (isForced.length === 1 && holds(source, start, end, END_MARKER));
    if (!mustQuote) {
      let i = start;
      let to = at;
      for (; i < end && !isSpecial[source[i] ?? 0]; i++) out[to++] = source[i] ?? 0;
      if (i === end) return to;
    }
    out[at++] = quote;
    for (let i = start; i < end; i++) {
      const byte = source[i] ?? 0;
      if (byte === quote || byte === escape) out[at++] = escape;
      out[at++] = byte;
    }
    out[at++] = quote;
    return at;
  };
}

export function textCopyEncoder(layout: TextLayout, columnCount: number): CopyEncoder {
  const { delimiter, nullText, csv } = layout;
  const writeValue = csv ? quotingWriter(layout, csv) : escapingWriter(delimiter);
  return {
    rows({ bytes, count }) {
      const out = Buffer.allocUnsafe(2 * bytes.length + count * columnCount * nullText.length);
      let at = 0;
      for (let from = 0; from < bytes.length;) {
        const messageStart = at;
        out[at] = COPY_DATA;
        at += 5;
        from += ROW_HEADER_BYTES;
        for (let column = 0; column < columnCount; column++) {
          if (column > 0) out[at++] = delimiter;
          const size = bytes.readInt32BE(from);
          from += 4;
          if (size >= 0) at = writeValue(bytes, from, (from += size), out, at, column);
          else for (const byte of nullText) out[at++] = byte;
        }
        out[at++] = NEWLINE;
        out.writeInt32BE(at - messageStart - 1, messageStart + 1);
      }
      return out.subarray(0, at);
    },
    end: () => NOTHING,
  };
}
