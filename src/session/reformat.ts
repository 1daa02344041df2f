import { batchesOf } from '../query/streams.js';
import { formatAt, type Field, type Format, type Parameter, type RowBatch } from '../sql/result.js';
import { INFERRED, TEXT_OID } from '../sql/types.js';
import { decodeRows, encodeColumnArrays, rowOffsets, sliceRows, type Row } from '../wire/data-rows.js';
import type { OpenResult } from './portal.js';
import type { Session } from './session.js';
import { castName } from './type-names.js';

/** Each may take a parameter, of which a statement can have 65,535. */
const VALUES_PER_STATEMENT = 60_000;

/** A statement that reads the rows as parameters and returns them. One array for a column is far the fastest way. */
function echo(session: Session, from: OpenResult, batch: RowBatch): { sql: string; parameters: Parameter[] } {
  const parameters: Parameter[] = [];
  const add = (typeOid: number, value: Buffer | null): string =>
    `$${parameters.push({ typeOid, format: 'binary', value })}`;
  const isText = (column: number): boolean => formatAt(from.formats, column) === 'text';
  const arrays = encodeColumnArrays(
    batch,
    from.fields.map(({ typeOid }, i) => (isText(i) ? TEXT_OID : typeOid)),
  );
  let rows: Row[] | undefined;
  const arrayOf = ({ typeOid }: Field, type: string, i: number): string => {
    if (isText(i)) return `${add(INFERRED, arrays[i]!)}::pg_catalog.text[]`;
    if (!type.endsWith('[]')) return `${add(INFERRED, arrays[i]!)}::${type}[]`;
    // There are no arrays of arrays.
    return `ARRAY[${(rows ??= decodeRows(batch)).map((row) => `${add(typeOid, row[i] ?? null)}::pg_catalog.text`).join()}]`;
  };
  const columns = from.fields.map((field, i) => {
    const type = castName(session, field.typeOid);
    return `pg_catalog.unnest(${arrayOf(field, type, i)})::${type}`;
  });
  return { sql: `SELECT ${columns.join()}`, parameters };
}

function convert(session: Session, from: OpenResult, to: readonly Format[], batch: RowBatch): Promise<RowBatch[]> {
  const execution = { ...echo(session, from, batch), resultFormats: to, scans: [], isBrief: true };
  return session.ask(async (context) => {
    const stream = session.services.engines.execute({ context, tables: [] }, execution);
    const converted: RowBatch[] = [];
    for await (const rows of batchesOf(stream)) converted.push(rows);
    return converted;
  });
}

async function* convertAll(
  session: Session,
  from: OpenResult,
  to: readonly Format[],
  batches: AsyncIterable<RowBatch>,
): AsyncGenerator<RowBatch> {
  const step = Math.floor(VALUES_PER_STATEMENT / from.fields.length);
  for await (const batch of batches) {
    const offsets = rowOffsets(batch);
    for (let start = 0; start < batch.count; start += step) {
      yield* await convert(session, from, to, sliceRows(batch, offsets, start, Math.min(start + step, batch.count)));
    }
  }
}

/**
 * A result's formats are fixed when it starts, yet each FETCH may ask for others: pgjdbc turns to binary once it has
 * run the same FETCH five times.
 */
export function inFormats(
  session: Session,
  result: OpenResult,
  formats: readonly Format[],
  batches: AsyncGenerator<RowBatch>,
): AsyncGenerator<RowBatch> {
  const isSame =
    formats === result.formats || result.fields.every((_, i) => formatAt(formats, i) === formatAt(result.formats, i));
  return isSame ? batches : convertAll(session, result, formats, batches);
}
