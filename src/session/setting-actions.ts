import type { VariableSetStmt, VariableShowStmt } from 'libpg-query';
import { streamOf } from '../query/streams.js';
import { SqlError, SqlState } from '../sql/error.js';
import { constantText } from '../sql/options.js';
import type { Statement } from '../sql/parser.js';
import type { Field } from '../sql/result.js';
import { TEXT_OID } from '../sql/types.js';
import { encodeRows } from '../wire/data-rows.js';
import { command, type CommandAction, type RowsAction } from './action.js';
import { findOwnSetting, TRANSACTION_MODES } from './own-settings.js';
import { queryAction } from './query-actions.js';
import type { Session } from './session.js';
import { refuseParameters } from './statement-text.js';
import { checkModeChange, modesOf, outsideBlock, setModes } from './transaction-actions.js';

const TEXT_COLUMN = { tableOid: 0, columnNumber: 0, typeOid: TEXT_OID, typeSize: -1, typeModifier: -1 };

function warnOutsideBlock(session: Session, what: string): void {
  if (session.transaction.state !== 'single') return;
  const { code, message } = outsideBlock(what);
  session.warn(code, message);
}

function setSeveral(session: Session, { name, args, is_local = false }: VariableSetStmt): void {
  if (name === 'TRANSACTION') {
    warnOutsideBlock(session, 'SET TRANSACTION');
    setModes(session, modesOf(args));
  } else if (name === 'SESSION CHARACTERISTICS') {
    for (const [mode, value] of modesOf(args)) session.settings.set(`default_${mode}`, value, is_local);
  } else {
    throw new SqlError(SqlState.featureNotSupported, `SET ${name} is not supported`);
  }
}

async function newValue(
  session: Session,
  name: string,
  node: VariableSetStmt,
  text: string,
): Promise<string | undefined> {
  const { settings, services } = session;
  const { kind, args = [] } = node;
  const own = findOwnSetting(name);
  const isReset = kind === 'VAR_RESET' || kind === 'VAR_SET_DEFAULT';
  if (!own) {
    // A reset goes to the engine too, which refuses names that are unknown or not for users to change.
    const value = await session.ask((context) => services.settingChecker.checkCommand(name, text, context));
    return isReset ? settings.resetValue(name) : value;
  }
  if (isReset && TRANSACTION_MODES.has(name)) {
    throw new SqlError(SqlState.featureNotSupported, `parameter "${name}" cannot be reset`);
  }
  if (args.length > 1) throw new SqlError(SqlState.invalidParameterValue, `SET ${name} takes only one argument`);
  if (kind === 'VAR_SET_CURRENT') return settings.get(name) ?? '';
  return own.canonical(isReset ? settings.resetValue(name)! : constantText(args[0]), name, session.user);
}

export function setAction(session: Session, node: VariableSetStmt, statement: Statement): CommandAction {
  // The parser takes a parameter here, which PostgreSQL does not.
  refuseParameters(statement, SqlState.syntaxError, (name) => `syntax error at or near "${name}"`);
  const { kind, is_local = false } = node;
  const name = (node.name ?? '').toLowerCase();
  return command(async () => {
    if (kind === 'VAR_RESET_ALL') session.settings.resetAll();
    else if (kind === 'VAR_SET_MULTI') setSeveral(session, node);
    else {
      if (is_local) warnOutsideBlock(session, 'SET LOCAL');
      const value = await newValue(session, name, node, statement.text);
      checkModeChange(session, name, value);
      session.settings.set(name, value, is_local);
    }
    return kind === 'VAR_RESET' || kind === 'VAR_RESET_ALL' ? 'RESET' : 'SET';
  });
}

export function showAction(session: Session, node: VariableShowStmt, statement: Statement): RowsAction {
  const { settings } = session;
  const name = (node.name ?? '').toLowerCase();
  const fields: Field[] = [{ ...TEXT_COLUMN, name: settings.spelling(name) }];
  // The engine has SHOW ALL, and the right error for an unknown name.
  const fallback = queryAction(session, statement);
  const isKnown = (): boolean => findOwnSetting(name) !== undefined || settings.get(name) !== undefined;
  return {
    kind: 'rows',
    describe: async (parameterTypes, isBinding) =>
      isKnown() ? { parameterTypes, fields } : fallback.describe(parameterTypes, isBinding),
    async open(request, context) {
      if (!isKnown()) return fallback.open(request, context);
      return {
        fields,
        rows: streamOf([encodeRows([[Buffer.from(settings.get(name) ?? '')]])].values(), { tag: 'SHOW' }),
      };
    },
  };
}
