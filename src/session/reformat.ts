import { formatAt, type Format, type RowBatch } from '../sql/result.js';
import { decodeRows, type Row } from '../wire/data-rows.js';
import type { OpenResult } from './portal.js';
import type { Session } from './session.js';

const VALUES_PER_STATEMENT = 10_000;

/** Has an engine read the rows as parameters and return them. */
async function* convert(
  session: Session,
  from: OpenResult,
  to: readonly Format[],
  rows: Row[],
): AsyncGenerator<RowBatch> {
  let number = 0;
  const sql = `VALUES ${rows.map((row) => `(${row.map(() => `$${++number}`).join()})`).join()}`;
  const parameters = rows.flatMap((row) =>
    from.fields.map(({ typeOid }, i) => ({ typeOid, format: formatAt(from.formats, i), value: row[i] ?? null })),
  );
  yield* await session.ask(async (context) => {
    const stream = session.services.engines.execute(
      { context, tables: [] },
      { sql, parameters, resultFormats: to, scans: [], isBrief: true },
    );
    try {
      const batches: RowBatch[] = [];
      for (let next = await stream.next(); 'bytes' in next; next = await stream.next()) batches.push(next);
      return batches;
    } finally {
      stream.close();
    }
  });
}

async function* convertAll(
  session: Session,
  from: OpenResult,
  to: readonly Format[],
  batches: AsyncIterable<RowBatch>,
): AsyncGenerator<RowBatch> {
  const step = Math.ceil(VALUES_PER_STATEMENT / from.fields.length);
  for await (const batch of batches) {
    const rows = decodeRows(batch);
    for (let i = 0; i < rows.length; i += step) yield* convert(session, from, to, rows.slice(i, i + step));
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
