import type { Field, Format, RowBatch } from '../sql/result.js';
import { rowsForClient } from '../wire/data-rows.js';
import type { Action } from './action.js';
import { Portal } from './portal.js';
import { inFormats } from './reformat.js';
import type { Session } from './session.js';

/** Lends a portal that lasts for one statement. */
export async function withPortal<T>(session: Session, action: Action, use: (portal: Portal) => Promise<T>): Promise<T> {
  const portal = new Portal(session, { name: '', action, parameters: [], formats: [], text: '' });
  try {
    return await use(portal);
  } finally {
    portal.close();
  }
}

/** Sends what `encode` makes of each batch, at the client's pace, and returns the number of rows. */
export async function sendBatches(
  session: Session,
  batches: AsyncIterable<RowBatch>,
  encode: (batch: RowBatch) => Buffer,
): Promise<number> {
  const { connection, activity, interrupter } = session;
  let count = 0;
  for await (const batch of batches) {
    count += batch.count;
    activity.rows += batch.count;
    connection.sendBytes(encode(batch));
    if (connection.isCongested) await interrupter.wait(connection.drained());
  }
  return count;
}

/** Sends up to `limit` rows, and then says whether the portal is suspended or complete. */
export async function sendRows(
  session: Session,
  portal: Portal,
  formats: readonly Format[],
  limit: number,
  expectedFields?: readonly Field[],
): Promise<void> {
  const { connection } = session;
  let count: number;
  try {
    const result = await portal.open(formats, expectedFields);
    count = await sendBatches(
      session,
      inFormats(session, result, formats, result.cursor.forward(limit)),
      (batch) => rowsForClient(batch, result.fields, formats, connection.encoding).bytes,
    );
    // Settings change only on completion, which a client that asks for one row and gets it would never reach.
    if (count === limit && /set_config/i.test(portal.definition.prepared?.statement?.text ?? '')) {
      await result.cursor.lookAhead();
    }
  } catch (error) {
    portal.close();
    throw error;
  }
  if (count === limit || portal.tag === undefined) connection.send({ kind: 'portalSuspended' });
  // A tag counts the rows of this Execute only.
  else connection.send({ kind: 'commandComplete', tag: portal.tag.replace(/\d+$/, String(count)) });
}
