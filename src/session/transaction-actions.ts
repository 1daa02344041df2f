import type { Node, TransactionStmt } from 'libpg-query';
import { SqlError, SqlState } from '../sql/error.js';
import { constantText, definitionsOf } from '../sql/options.js';
import { command, type CommandAction } from './action.js';
import { TRANSACTION_MODES } from './own-settings.js';
import type { Session } from './session.js';

export function outsideBlock(what: string): SqlError {
  return new SqlError(SqlState.noActiveSqlTransaction, `${what} can only be used in transaction blocks`);
}

/** Refuses the changes of mode that PostgreSQL refuses in mid-transaction. */
export function checkModeChange({ transaction, settings }: Session, name: string, value: string | undefined): void {
  const { hasQueried, hasSavepoint } = transaction;
  if (!hasQueried && !hasSavepoint) return;
  const refuse = (message: string): never => {
    throw new SqlError(SqlState.activeSqlTransaction, message);
  };
  const isChange = settings.get(name) !== value;
  if (name === 'transaction_isolation' && isChange) {
    refuse(
      `SET TRANSACTION ISOLATION LEVEL must ${hasQueried ? 'be called before any query' : 'not be called in a subtransaction'}`,
    );
  } else if (name === 'transaction_deferrable') {
    refuse(
      `SET TRANSACTION [NOT] DEFERRABLE ${hasSavepoint ? 'cannot be called within a subtransaction' : 'must be called before any query'}`,
    );
  } else if (name === 'transaction_read_only' && isChange && value === 'off') {
    refuse(
      hasSavepoint
        ? 'cannot set transaction read-write mode inside a read-only transaction'
        : 'transaction read-write mode must be set before any query',
    );
  }
}

/** The settings that a list such as `READ ONLY, ISOLATION LEVEL SERIALIZABLE` stands for. */
export function modesOf(options: readonly Node[] | undefined): [name: string, value: string][] {
  return definitionsOf(options).map(({ defname = '', arg }) => {
    const text = constantText(arg);
    if (defname === 'transaction_isolation') return [defname, text];
    return [defname, text === '1' ? 'on' : 'off'];
  });
}

export function setModes(session: Session, modes: readonly (readonly [string, string])[]): void {
  for (const [name, value] of modes) {
    checkModeChange(session, name, value);
    session.settings.set(name, value, true);
  }
}

function begin(session: Session, { kind, options }: TransactionStmt): string {
  if (session.transaction.isExplicit) {
    session.warn(SqlState.activeSqlTransaction, 'there is already a transaction in progress');
  }
  setModes(session, modesOf(options));
  session.transaction.begin();
  return kind === 'TRANS_STMT_START' ? 'START TRANSACTION' : 'BEGIN';
}

function finish(session: Session, verb: 'COMMIT' | 'ROLLBACK', isChained = false): string {
  const { transaction, settings } = session;
  if (!transaction.isExplicit) {
    if (isChained) throw outsideBlock(`${verb} AND CHAIN`);
    session.warn(SqlState.noActiveSqlTransaction, 'there is no transaction in progress');
  }
  const modes = isChained ? [...TRANSACTION_MODES].map((name) => [name, settings.get(name) ?? ''] as const) : [];
  const outcome = transaction.state === 'failed' ? 'ROLLBACK' : verb;
  if (outcome === 'COMMIT') transaction.commit();
  else transaction.rollback();
  if (isChained) {
    transaction.begin();
    setModes(session, modes);
  }
  return outcome;
}

export function transactionAction(session: Session, node: TransactionStmt): CommandAction {
  const { transaction } = session;
  const onSavepoint = (what: string, tag: string, change: (name: string) => void): CommandAction =>
    command(() => {
      if (!transaction.isExplicit) throw outsideBlock(what);
      change(node.savepoint_name ?? '');
      return tag;
    });
  switch (node.kind) {
    case 'TRANS_STMT_BEGIN':
    case 'TRANS_STMT_START':
      return command(() => begin(session, node));
    case 'TRANS_STMT_COMMIT':
      return { ...command(() => finish(session, 'COMMIT', node.chain)), isRecovery: true };
    case 'TRANS_STMT_ROLLBACK':
      return { ...command(() => finish(session, 'ROLLBACK', node.chain)), isRecovery: true };
    case 'TRANS_STMT_SAVEPOINT':
      return onSavepoint('SAVEPOINT', 'SAVEPOINT', (name) => transaction.savepoint(name));
    case 'TRANS_STMT_RELEASE':
      return onSavepoint('RELEASE SAVEPOINT', 'RELEASE', (name) => transaction.release(name));
    case 'TRANS_STMT_ROLLBACK_TO':
      return {
        ...onSavepoint('ROLLBACK TO SAVEPOINT', 'ROLLBACK', (name) => transaction.rollbackTo(name)),
        isRecovery: true,
      };
    default:
      return command(() => {
        throw new SqlError(SqlState.featureNotSupported, 'prepared transactions are not supported');
      });
  }
}
