import { SqlError, SqlState } from '../sql/error.js';
import { formatAt, type Field, type Format, type Parameter, type RowBatch } from '../sql/result.js';
import { encodeDataRow } from './backend.js';
import type { Encoding } from './encoding.js';

export type Row = readonly (Buffer | null)[];

/** A DataRow's first value follows its type, its length and its column count. */
export const ROW_HEADER_BYTES = 7;

/** Where each row of a batch starts, and then where the last one ends. */
export function rowOffsets({ bytes, count }: RowBatch): Uint32Array {
  const offsets = new Uint32Array(count + 1);
  for (let row = 1, at = 0; row <= count; row++) offsets[row] = at += 1 + bytes.readInt32BE(at + 1);
  return offsets;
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
  return encodeRows(
    decodeRows(batch).map((row) => row.map((value, i) => (value && converts[i] ? encoding.toClient(value) : value))),
  );
}

export function parameterForServer({ typeOid, format, value }: Parameter, encoding: Encoding): Parameter {
  return { typeOid, format, value: value && isText(typeOid, format, encoding) ? encoding.toServer(value) : value };
}
