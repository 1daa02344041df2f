import { SqlState } from '../sql/error.js';
import type { Statement } from '../sql/parser.js';
import type { CommandAction, RowsAction } from './action.js';
import { withPortal } from './results.js';
import type { Session } from './session.js';
import { refuseParameters } from './statement-text.js';

/** Hands a statement that reads to the query layer. */
export function queryAction(session: Session, statement: Statement): RowsAction {
  const { grant, interrupter, transaction } = session;
  return {
    kind: 'rows',
    describe: (types, isBinding) =>
      session.ask((context) => grant.queries.describe(statement, types, context, isBinding)),
    async open({ parameters, resultFormats, promisedFields }, context) {
      if (parameters.length === 0)
        refuseParameters(statement, SqlState.undefinedParameter, (name) => `there is no parameter ${name}`);
      transaction.hasQueried = true;
      const running = grant.queries.run({ statement, parameters, resultFormats, promisedFields }, context);
      try {
        return await interrupter.wait(running);
      } catch (error) {
        // After a cancel, the result may still arrive, and nobody else would close it.
        running.then(({ rows }) => rows.close()).catch(() => {});
        throw error;
      }
    },
  };
}

export function doAction(session: Session, statement: Statement): CommandAction {
  return {
    kind: 'command',
    run: () =>
      withPortal(session, queryAction(session, statement), async (portal) => {
        const { cursor } = await portal.open([]);
        await cursor.forward(1).next();
        return 'DO';
      }),
  };
}
