import type { DiscardStmt } from 'libpg-query';
import { SqlError, SqlState } from '../sql/error.js';
import type { Statement } from '../sql/parser.js';
import { command, type Action } from './action.js';
import { copyAction } from './copy-action.js';
import { closeAction, declareAction, fetchAction } from './cursor-actions.js';
import { deallocateAction, deallocateAll, executeAction, prepareAction } from './prepare-actions.js';
import { doAction, queryAction } from './query-actions.js';
import { refusal } from './refusals.js';
import type { Session } from './session.js';
import { setAction, showAction } from './setting-actions.js';
import { transactionAction } from './transaction-actions.js';
import { createViewAction, dropViewAction, isTemporaryView } from './view-actions.js';

/** A session has no plans or sequences of its own. */
function discard(session: Session, { target = 'DISCARD_ALL' }: DiscardStmt): string {
  if (target === 'DISCARD_ALL') {
    if (session.transaction.state !== 'single') {
      throw new SqlError(SqlState.activeSqlTransaction, 'DISCARD ALL cannot run inside a transaction block');
    }
    session.portals.deleteWhere(() => true);
    deallocateAll(session);
    session.settings.resetAll();
    session.transaction.commit();
  }
  if (target === 'DISCARD_ALL' || target === 'DISCARD_TEMP') session.transaction.views = new Map();
  return target.replace('_', ' ');
}

export function actionFor(session: Session, statement: Statement): Action {
  const { tree } = statement;
  if ('SelectStmt' in tree) return queryAction(session, statement);
  if ('ExplainStmt' in tree) {
    const { query } = tree.ExplainStmt;
    if (query && 'ExecuteStmt' in query) return executeAction(session, query.ExecuteStmt, statement);
    return queryAction(session, statement);
  }
  if ('DoStmt' in tree) return doAction(session, statement);
  if ('TransactionStmt' in tree) return transactionAction(session, tree.TransactionStmt);
  if ('VariableSetStmt' in tree) return setAction(session, tree.VariableSetStmt, statement);
  if ('VariableShowStmt' in tree) return showAction(session, tree.VariableShowStmt, statement);
  if ('PrepareStmt' in tree) return prepareAction(session, tree.PrepareStmt, statement);
  if ('ExecuteStmt' in tree) return executeAction(session, tree.ExecuteStmt, statement);
  if ('DeallocateStmt' in tree) return deallocateAction(session, tree.DeallocateStmt);
  if ('DeclareCursorStmt' in tree) return declareAction(session, tree.DeclareCursorStmt, statement);
  if ('FetchStmt' in tree) return fetchAction(session, tree.FetchStmt);
  if ('ClosePortalStmt' in tree) return closeAction(session, tree.ClosePortalStmt);
  if ('CopyStmt' in tree) return copyAction(session, tree.CopyStmt, statement);
  if ('ViewStmt' in tree && isTemporaryView(tree.ViewStmt)) return createViewAction(session, tree.ViewStmt, statement);
  if ('DropStmt' in tree && tree.DropStmt.removeType === 'OBJECT_VIEW')
    return dropViewAction(session, tree.DropStmt, statement);
  if ('DiscardStmt' in tree) return command(() => discard(session, tree.DiscardStmt));
  if ('UnlistenStmt' in tree) return command(() => 'UNLISTEN');
  // Parse refuses it already: its parameters cannot be inferred, and a Bind error would hide the real cause.
  const refuse = (): never => {
    throw refusal(statement);
  };
  return { kind: 'command', describe: refuse, run: refuse };
}
