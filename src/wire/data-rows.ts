import { SqlError, SqlState } from '../sql/error.js';
import { formatAt, type Field, type Format, type Parameter, type RowBatch } from '../sql/result.js';
import { encodeDataRow } from './backend.js';
import type { Encoding } from './encoding.js';

export type Row = readonly (Buffer | null)[];

/** A DataRow's first value follows its type, its length and its column count. */
export const ROW_HEADER_BYTES = 7;
const ARRAY_HEADER_BYTES = 20;

/** Where each row of a batch starts, and then where the last one ends. */
export function rowOffsets({ bytes, count }: RowBatch): Uint32Array {
  const offsets = new Uint32Array(count + 1);
  for (let row = 1, at = 0; row <= count; row++) offsets[row] = at += 1 + bytes.readInt32BE(at + 1);
  return offsets;
}

/** The rows from `start` up to `end`, given the batch's `rowOffsets`. */
export function sliceRows({ bytes }: RowBatch, offsets: Uint32Array, start: number, end: number): RowBatch {
  return { bytes: bytes.subarray(offsets[start], offsets[end]), count: end - start };
}

export function reverseRows({ bytes, count }: RowBatch): RowBatch {
  const out = Buffer.allocUnsafe(bytes.length);
  for (let start = 0, end; start < bytes.length; start = end) {
    end = start + 1 + bytes.readInt32BE(start + 1);
    bytes.copy(out, bytes.length - end, start, end);
  }
  return { bytes: out, count };
}

/** For short ranges, several times as fast as Buffer's `copy`. Returns where it stopped. */
function copyBytes(source: Buffer, start: number, end: number, out: Buffer, at: number): number {
  for (let i = start; i < end; i++) out[at++] = source[i]!;
  return at;
}

/** Calls `visit` with the range of each value, its length included. */
function forEachValue({ bytes }: RowBatch, visit: (column: number, start: number, end: number) => void): void {
  for (let at = 0; at < bytes.length;) {
    const columnCount = bytes.readUInt16BE(at + 5);
    at += ROW_HEADER_BYTES;
    for (let column = 0; column < columnCount; column++)
      visit(column, at, (at += 4 + Math.max(bytes.readInt32BE(at), 0)));
  }
}

/** Each column's values as one array in binary format, which holds them just as a DataRow does. */
export function encodeColumnArrays(batch: RowBatch, elementOids: readonly number[]): Buffer[] {
  const sizes = elementOids.map(() => ARRAY_HEADER_BYTES);
  forEachValue(batch, (column, start, end) => (sizes[column]! += end - start));
  const arrays = elementOids.map((oid, column) => {
    const array = Buffer.allocUnsafeSlow(sizes[column]!);
    const [dimensions, mayHaveNulls, lowerBound] = [1, 1, 1];
    [dimensions, mayHaveNulls, oid, batch.count, lowerBound].forEach((word, i) => array.writeUInt32BE(word, 4 * i));
    return array;
  });
  sizes.fill(ARRAY_HEADER_BYTES);
  forEachValue(batch, (column, start, end) => {
    sizes[column] = copyBytes(batch.bytes, start, end, arrays[column]!, sizes[column]!);
  });
  return arrays;
}

export function decodeRows({ bytes, count }: RowBatch): Row[] {
  let at = 0;
  return Array.from({ length: count }, () => {
    const length = bytes.readUInt16BE(at + 5);
    at += ROW_HEADER_BYTES;
    return Array.from({ length }, () => {
      const size = bytes.readInt32BE(at);
      at += 4 + Math.max(size, 0);
      return size < 0 ? null : bytes.subarray(at - size, at);
    });
  });
}

export function encodeRows(rows: readonly Row[]): RowBatch {
  return { bytes: Buffer.concat(rows.map(encodeDataRow)), count: rows.length };
}

/** name, text, json, xml, unknown, bpchar, varchar, jsonb and jsonpath, whose binary form is their text. */
const TEXT_TYPES = new Set([19, 25, 114, 142, 705, 1042, 1043, 3802, 4072]);
/** Arrays of those, records, tsvector and tsquery, whose binary form mixes text with lengths. */
const TEXT_CONTAINERS = new Set([1003, 1009, 199, 143, 1014, 1015, 3807, 4073, 2249, 2287, 3614, 3615, 3643, 3645]);

function isText(typeOid: number, format: Format, encoding: Encoding): boolean {
  if (format === 'text') return true;
  if (encoding.converts && TEXT_CONTAINERS.has(typeOid)) {
    throw new SqlError(
      SqlState.featureNotSupported,
      `binary arrays and records of text are not supported with client encoding "${encoding.name}"`,
      { hint: 'Use the text format, or set client_encoding to UTF8.' },
    );
  }
  return TEXT_TYPES.has(typeOid);
}

export function rowsForClient(
  batch: RowBatch,
  fields: readonly Field[],
  formats: readonly Format[],
  encoding: Encoding,
): RowBatch {
  if (!encoding.converts) return batch;
  const converts = fields.map((field, i) => isText(field.typeOid, formatAt(formats, i), encoding));
  const { bytes, count } = batch;
  const out = Buffer.allocUnsafe(bytes.length);
  let at = 0;
  for (let from = 0; from < bytes.length;) {
    const rowStart = at;
    at = copyBytes(bytes, from, (from += ROW_HEADER_BYTES), out, at);
    for (const isConverted of converts) {
      const size = bytes.readInt32BE(from);
      const [start, valueStart] = [from + 4, at + 4];
      from = start + Math.max(size, 0);
      at = (isConverted ? encoding.writeForClient : copyBytes)(bytes, start, from, out, valueStart);
      out.writeInt32BE(size < 0 ? size : at - valueStart, valueStart - 4);
    }
    out.writeInt32BE(at - rowStart - 1, rowStart + 1);
  }
  return { bytes: out.subarray(0, at), count };
}

export function parameterForServer({ typeOid, format, value }: Parameter, encoding: Encoding): Parameter {
  return { typeOid, format, value: value && isText(typeOid, format, encoding) ? encoding.toServer(value) : value };
}
