import type { Statement } from '../sql/parser.js';
import type { Format } from '../sql/result.js';
import { actionFor } from './dispatch.js';
import { sendRows, withPortal } from './results.js';
import type { Session } from './session.js';
import { throwShifted } from './statement-text.js';

/** Results are text, except those of a FETCH from a binary cursor. */
function formatsFor(session: Session, { tree }: Statement): readonly Format[] {
  const source = 'FetchStmt' in tree ? session.portals.get(tree.FetchStmt.portalname ?? '')?.definition : undefined;
  return source?.cursor ? source.formats : [];
}

async function runStatement(session: Session, statement: Statement): Promise<void> {
  const { connection } = session;
  const action = actionFor(session, statement);
  session.admit(action);
  if (action.kind === 'command') return connection.send({ kind: 'commandComplete', tag: await action.run([]) });
  const formats = formatsFor(session, statement);
  await withPortal(session, action, async (portal) => {
    const { fields } = await portal.open(formats);
    connection.send({ kind: 'rowDescription', fields, formats });
    await sendRows(session, portal, formats, Infinity);
  });
}

/** Runs the statements of a Query message, up to the first that fails. */
export async function runScript(session: Session, script: string): Promise<void> {
  const { connection, transaction } = session;
  session.activity.begin(script);
  session.statements.delete('');
  session.portals.delete('');
  const statements = await session.parse(script);
  if (statements.length === 0) connection.send({ kind: 'emptyQuery' });
  for (const statement of statements) {
    session.beginStatement();
    if (statements.length > 1) transaction.widen();
    try {
      if (connection.isCongested) await session.interrupter.wait(connection.drained());
      await runStatement(session, statement);
    } catch (error) {
      throwShifted(error, statement.offset);
    }
    session.interrupter.end();
  }
}
