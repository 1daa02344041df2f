import type { Completion, Field, Format, Parameter, RowBatch, RowStream } from '../sql/result.js';
import { rowsForClient } from '../wire/data-rows.js';
import type { Action } from './action.js';
import { Portal } from './portal.js';
import { inFormats } from './reformat.js';
import type { Session } from './session.js';

/** Serves rows that the session makes itself. */
export function streamOf(rows: Iterator<RowBatch> | AsyncIterator<RowBatch>, tag: string): RowStream {
  return {
    async next(): Promise<RowBatch | Completion> {
      const next = await rows.next();
      return next.done ? { tag, settingChanges: [] } : next.value;
    },
    // They are in memory, or belong to a portal that closes them.
    close() {},
  };
}

/** Lends a portal that lasts for one statement. */
export async function withPortal<T>(
  session: Session,
  action: Action,
  parameters: readonly Parameter[],
  use: (portal: Portal) => Promise<T>,
): Promise<T> {
  const portal = new Portal(session, { name: '', action, parameters, formats: [], text: '' });
  try {
    return await use(portal);
  } finally {
    portal.close();
  }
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
  let count = 0;
  try {
    const result = await portal.open(formats, expectedFields);
    for await (const batch of inFormats(session, result, formats, result.cursor.forward(limit))) {
      count += batch.count;
      session.activity.rows += batch.count;
      await session.deliver(rowsForClient(batch, result.fields, formats, connection.encoding).bytes);
    }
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
